"""Writes the .onnx files beside it, with PyTorch's old and new exporters. Needs torch and onnxscript."""

from pathlib import Path

import onnx
import torch
from torch import nn


class Viewed(nn.Module):
    """Scales its inputs, reshapes by a size that it looks up, and uses one layer twice."""

    def __init__(self):
        super().__init__()
        self.twice, self.last = nn.Linear(6, 6), nn.Linear(6, 3, bias=False)

    def forward(self, x):
        x = ((x - 0.5) / 2).permute(0, 2, 1).reshape(x.size(0), -1)
        return torch.log_softmax(self.last(torch.tanh(self.twice(torch.relu(self.twice(x))))), dim=1)


def batch_norm(size):
    layer = nn.BatchNorm1d(size)
    for tensor in (layer.weight, layer.bias, layer.running_mean, layer.running_var):
        tensor.data.uniform_(0.5, 2)
    return layer


def main():
    torch.manual_seed(0)
    normed = (
        batch_norm(4),
        nn.Linear(4, 5),
        batch_norm(5),
        nn.ReLU(),
        batch_norm(5),
        nn.Dropout(),
        nn.Linear(5, 2),
    )
    models = {
        "scores": (nn.Sequential(nn.Flatten(), nn.Linear(6, 5), nn.ReLU(), nn.Linear(5, 3)), (2, 3)),
        "normed": (nn.Sequential(*normed, nn.Sigmoid()), (4,)),
        "viewed": (Viewed(), (2, 3)),
        "stacked": (nn.Sequential(nn.Linear(4, 3), nn.Linear(3, 3), nn.Sigmoid(), nn.Linear(3, 1)), (1, 4)),
    }
    for name, (model, shape) in models.items():
        for exporter in ("old", "new"):
            path = Path(__file__).with_name(f"torch-{exporter}-{name}.onnx")
            free = (
                {"input_names": ["x"], "dynamic_axes": {"x": {0: "n"}}}
                if (exporter, name) == ("old", "viewed")
                else {}
            )
            torch.onnx.export(
                model.eval(),
                (torch.zeros(7, *shape),),
                path,
                dynamo=exporter == "new",
                external_data=False,
                **free,
            )
            saved = onnx.load(path)
            for part in (saved.graph, *saved.graph.node, *saved.graph.input, *saved.graph.value_info):
                part.ClearField("metadata_props")  # stack traces
                part.ClearField("doc_string")
            onnx.save(saved, path)


if __name__ == "__main__":
    main()
