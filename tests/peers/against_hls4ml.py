"""`quantize --hls4ml` against hls4ml's own C++ simulation, on a 16-32-16-5 ReLU network."""

import sys
import tempfile

import numpy as np
from hls4ml.model import ModelGraph

import stuckat

TYPES = ("ap_fixed<16,6>", "ap_fixed<10,3,AP_RND>", "ap_fixed<12,4,AP_RND_CONV>")


def simulate(network, x, precision):
    layers = [{"class_name": "InputLayer", "name": "x", "input_shape": [network.inputs]}]
    for k, layer in enumerate(network.layers):
        sizes = {"n_in": layer.fan_in, "n_out": layer.units}
        data = {"weight_data": layer.weights.T, "bias_data": layer.bias}
        layers.append({"class_name": "Dense", "name": f"dense{k}", **sizes, **data})
        if layer.activation == "relu":
            layers.append({"class_name": "Activation", "name": f"relu{k}", "activation": "relu"})
    with tempfile.TemporaryDirectory() as folder:
        settings = {"Model": {"Precision": precision, "ReuseFactor": 1, "Strategy": "Latency"}}
        config = {"OutputDir": folder, "ProjectName": "peer", "Backend": "Vitis", "IOType": "io_parallel"}
        model = ModelGraph.from_layer_list(config | {"HLSConfig": settings, "ClockPeriod": 5}, layers)
        model.compile()
        return model.predict(x)


def main():
    rng = np.random.default_rng(0)
    shapes = ((32, 16, "relu"), (16, 32, "relu"), (5, 16, "linear"))
    network = stuckat.Network(
        [stuckat.Layer(rng.normal(0, 0.3, (n, m)), rng.normal(0, 0.3, n), name) for n, m, name in shapes]
    )
    x, failed = rng.normal(size=(1000, 16)) * rng.choice([1, 1, 1, 12], (1000, 1)), False
    for precision in TYPES:
        result = stuckat.quantize(network, x, hls4ml=precision)
        fixed = result.network
        differs = fixed.real_outputs(stuckat.predict(fixed, x).outputs) != simulate(network, x, precision)
        wraps = sum(width.wraps for width in result.accumulator_widths)
        print(f"{precision}: {differs.sum()} of {differs.size} outputs differ; {wraps} sums wrap", flush=True)
        failed |= differs.any()
    return int(failed)


if __name__ == "__main__":
    sys.exit(main())
