"""`cosim --dut` on the Verilog that da4ml generates for a quantised 16-16-8-5 ReLU network."""

import json
import subprocess
import sys
import tempfile
from dataclasses import replace
from pathlib import Path

import numpy as np
from da4ml.codegen import RTLModel
from da4ml.trace import FixedVariableArrayInput, comb_trace, to_pipeline

import stuckat

DESCRIPTION = """top = "mlp_wrapper"
sources = ["src/*.v", "src/static/*.v"]
input.data = "model_inp"
output.data = "model_out"
"""


def da4ml_format(format):
    """Its sign bits, integer bits and fraction bits."""
    return 1, format.bits - 1 - format.frac, format.frac


def generate(network, folder, is_pipelined, rounding="RND"):
    """da4ml gets real weights and formats, and does its own arithmetic."""
    inputs = FixedVariableArrayInput(network.inputs)
    values = inputs.quantize(*da4ml_format(network.input_format))
    for layer in network.layers:
        values = values @ (layer.weights.T * layer.weight_format.step) + layer.bias * layer.bias_format.step
        values = values.relu() if layer.activation == "relu" else values
        values = values.quantize(*da4ml_format(layer.output_format), "SAT", rounding)
    logic = comb_trace(inputs, values)
    description = DESCRIPTION
    if is_pipelined:
        logic = to_pipeline(logic, 4, verbose=False)
        # It has a register before the first stage, and one after each.
        description += f'clock = "clk"\noutput.latency = {len(logic.solutions) + 1}\n'
    RTLModel(logic, "mlp", folder).write()
    (folder / "mlp.toml").write_text(description)
    return folder / "mlp.toml"


def cosim(about, network, dut, on):
    stuckat.save_network(network, dut.parent / "net.json")
    files = [dut.parent / "net.json", dut.parents[1] / "data.npz"]
    command = [sys.executable, "-m", "stuckat", "cosim", *files, "--dut", dut, "--on", on, "--json"]
    run = subprocess.run(command, capture_output=True, text=True, check=False)
    if not run.stdout:
        sys.exit(run.stderr)
    result = json.loads(run.stdout)
    inferences = result["patterns"] + result["drill"]["inferences"]
    print(
        f"{about}, {on}: {result['mismatches']} of {inferences:,} inferences differ",
        *result["hints"],
        sep="\n  ",
    )
    return result


def main():
    rng = np.random.default_rng(0)
    shapes = ((16, 16, "relu"), (8, 16, "relu"), (5, 8, "linear"))
    real = stuckat.Network(
        [stuckat.Layer(rng.normal(0, 0.4, (n, m)), rng.normal(0, 0.3, n), name) for n, m, name in shapes]
    )
    x = rng.normal(size=(1000, 16))
    network = stuckat.quantize(real, x, bits=8).network
    weights = network.layers[-1].weights.copy()
    weights[0, 3] ^= 1
    altered = replace(network, layers=[*network.layers[:-1], replace(network.layers[-1], weights=weights)])
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        np.savez(folder / "data.npz", x=x * rng.choice([1, 1, 1, 4], (1000, 1)))  # some saturate
        duts = {
            about: generate(network, folder / about, about == "pipelined")
            for about in ("combinational", "pipelined")
        }
        results = [
            cosim(about, network, dut, on) for about, dut in duts.items() for on in ("icarus", "verilator")
        ]
        off_by_one = cosim("control, one weight off by one step", altered, duts["pipelined"], "verilator")
        truncated = cosim(
            "control, truncating", network, generate(network, folder / "floor", True, "TRN"), "icarus"
        )
    controls_fail = off_by_one["mismatches"] and any(
        "your design floors" in hint for hint in truncated["hints"]
    )
    return int(any(result["mismatches"] for result in results) or not controls_fail)


if __name__ == "__main__":
    sys.exit(main())
