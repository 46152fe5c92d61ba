"""The peers' faults per second, on one thread: PyTorchFI, and PyTorch changing the weight in place."""

import gc
import itertools
import time

import numpy as np
import torch
from mrfi import MRFI, EasyConfig
from pytorchfi.core import fault_injection

import stuckat

SECONDS, WRONG = 0.7, 100.0
_CURVES = {
    "sigmoid": torch.nn.Sigmoid,
    "tanh": torch.nn.Tanh,
    "relu": torch.nn.ReLU,
    "linear": torch.nn.Identity,
}


def _model(network):
    """Of a fixed network it takes the shape alone: weights do not change how long a product takes."""
    torch.manual_seed(0)
    modules = []
    for layer in network.layers:
        linear = torch.nn.Linear(layer.fan_in, layer.units)
        if not isinstance(network, stuckat.FixedNetwork):
            linear.load_state_dict({"weight": torch.tensor(layer.weights), "bias": torch.tensor(layer.bias)})
        modules += [linear, _CURVES[layer.activation]()]
    return torch.nn.Sequential(*modules).eval()


def _rate(network, outputs_under, healthy):
    """Random weights, each set to a wrong value and judged on every pattern. The best of three spells."""
    rng, sizes = np.random.default_rng(0), np.array([layer.weights.size for layer in network.layers])
    faults = [
        (int(k), *map(int, rng.integers(network.layers[k].weights.shape)))
        for k in rng.choice(len(sizes), 5_000, p=sizes / sizes.sum())
    ]
    is_regression, decisions = network.decision == "none", healthy.argmax(dim=1)
    outputs_under(*faults.pop())
    gc.freeze()  # or each copy of the model would make Python search all that this benchmark holds
    rates, harm, waiting = [], 0, itertools.cycle(faults)
    for _ in range(3):
        start, done = time.process_time(), 0
        while time.process_time() - start < SECONDS:
            outputs, done = outputs_under(*next(waiting)), done + 1
            if is_regression or network.outputs == 1:
                harm += float(torch.nn.functional.mse_loss(outputs, healthy))
            else:
                harm += int((outputs.argmax(dim=1) != decisions).sum())
        rates.append(done / (time.process_time() - start))
    assert harm > 0, "the peer's faults changed nothing"
    return max(rates)


@torch.no_grad()
def rates(network, x):
    """Those of PyTorchFI, and of PyTorch in place, per second of processor time."""
    torch.set_num_threads(1)
    model, inputs = _model(network), torch.tensor(network.scaled(x), dtype=torch.float32)
    injector = fault_injection(
        model, len(x), input_shape=[network.inputs], layer_types=[torch.nn.Linear], use_cuda=False
    )

    def pytorchfi(k, unit, input_):
        faulty = injector.declare_weight_fi(
            layer_num=[k], k=[unit], dim1=[input_], dim2=[None], dim3=[None], value=[WRONG]
        )
        return faulty(inputs)

    def in_place(k, unit, input_):
        weights = model[2 * k].weight
        stored = weights[unit, input_].item()
        weights[unit, input_] = WRONG
        outputs = model(inputs)
        weights[unit, input_] = stored
        return outputs

    return [_rate(network, way, model(inputs)) for way in (pytorchfi, in_place)]


@torch.no_grad()
def mrfi_trials(network, fixed, x, rate, seconds):
    """BitErrorTrials per second, and their mean agreement. A stuck bit differs from the stored one half the time."""
    torch.set_num_threads(1)
    model, inputs = _model(network), torch.tensor(network.scaled(x), dtype=torch.float32)
    healthy, injectors = model(inputs).argmax(dim=1), []
    for k, layer in enumerate(fixed.layers):
        for name, word in (("weight", layer.weight_format), ("bias", layer.bias_format)):
            point = {"integer_bit": word.bits - 1 - word.frac, "decimal_bit": word.frac}
            injectors.append(
                {
                    "type": "weight",
                    "name": [name],
                    "module_fullname": [str(2 * k)],
                    "quantization": {"method": "FixPointQuantization", **point},
                    "selector": {"method": "RandomPositionByRate", "rate": min(rate / 2 * word.bits, 0.999)},
                    "error_mode": {"method": "IntRandomBitFlip", "bit_width": word.bits},
                }
            )
    faulty = MRFI(model, EasyConfig({"faultinject": injectors}))
    faulty(inputs)
    start, agreements = time.process_time(), []
    while time.process_time() - start < seconds:
        agreements.append(float((faulty(inputs).argmax(dim=1) == healthy).float().mean()))
    return len(agreements) / (time.process_time() - start), np.mean(agreements)
