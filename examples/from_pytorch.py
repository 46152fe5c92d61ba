"""From a PyTorch model to an assessed, hardened and co-simulated design.

It needs `pip install torch onnxscript pandas`, Icarus and Yosys. It writes into the current folder.
"""

import numpy as np
import torch

import stuckat

LANES = 2  # multipliers in the RTL

# Your own model and data go here. This one learns Sonar, with a quarter of the rows held out.
torch.manual_seed(0)
sonar = stuckat.load_data("sonar")
inputs = torch.tensor(sonar.x, dtype=torch.float32)
classes = torch.tensor(np.unique(sonar.y, return_inverse=True)[1])
is_held_out = torch.arange(len(inputs)) % 4 == 0

model = torch.nn.Sequential(torch.nn.Linear(60, 8), torch.nn.ReLU(), torch.nn.Linear(8, 2))
optimizer = torch.optim.Adam(model.parameters(), lr=0.01)
for _ in range(300):
    optimizer.zero_grad()
    torch.nn.functional.cross_entropy(model(inputs[~is_held_out]), classes[~is_held_out]).backward()
    optimizer.step()

torch.onnx.export(model.eval(), (inputs[:1],), "model.onnx", verbose=False)
network = stuckat.load_network("model.onnx", decision="argmax")
data = stuckat.Dataset(inputs[is_held_out].numpy(), classes[is_held_out].numpy())

with stuckat.ProgressDisplay():
    # What do 8 bits cost?
    quantized = stuckat.quantize(network, data, bits=8)
    print(quantized, end="\n\n")

    # What do faults do to the plain design?
    assessment = stuckat.assess(quantized.network, data, lanes=LANES)
    print(assessment, end="\n\n")
    assessment.save_page("assessment.html")

    # Which protection is the cheapest?
    hardening = stuckat.harden(quantized.network, data, lanes=LANES)
    print(hardening, end="\n\n")
    hardening.to_frame().to_csv("schemes.csv", index=False)
    hardening.figures()["cost"].savefig("cost.png")
    hardened = hardening.hardened()

    # Does the protected RTL equal the model, also under faults?
    checked = stuckat.cosim(hardened, data, lanes=LANES, sample=8, patterns=range(4))
    print(checked)

if checked.mismatches:
    raise SystemExit(1)
stuckat.export(hardened, "rtl", data, lanes=LANES)
