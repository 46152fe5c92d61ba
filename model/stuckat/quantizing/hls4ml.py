"""hls4ml's arithmetic, where one type serves for the inputs, weights, biases, accumulators and results."""

import logging

import numpy as np

from stuckat.arrays import Array
from stuckat.errors import InputError
from stuckat.fixedpoint.formats import AccumulatorFormat, Format
from stuckat.fixedpoint.hls import parse_hls_type
from stuckat.fixedpoint.rounding import InputRounding, Overflow, Rounding, shift_right
from stuckat.golden.model import forward
from stuckat.networks.fixed import FixedLayer, FixedNetwork, interface_of
from stuckat.networks.network import DecidesOn, Layer, Network
from stuckat.quantizing.accumulators import layer_sums

log = logging.getLogger(__name__)
_ROUNDINGS = {"TRN": Rounding.FLOOR, "RND": Rounding.HALF_UP, "RND_CONV": Rounding.HALF_EVEN}
_OVERFLOWS = {"WRAP": Overflow.WRAP, "SAT": Overflow.SATURATE}


def _parse(text: str) -> tuple[Format, Rounding, Overflow]:
    if not (named := parse_hls_type(text)):
        raise InputError(f"{text!r} is no hls4ml type; write ap_fixed<16,6> or fixed<16,6,RND,SAT>")
    if not named.is_signed or named.frac < 0 or named.saturation_bits:
        raise InputError(
            f"{text}: the type must be signed, with no more integer bits than bits, and no saturation bits"
        )
    rounding, overflow = named.rounding or "TRN", named.overflow or "WRAP"
    for mode, known in ((rounding, _ROUNDINGS), (overflow, _OVERFLOWS)):
        if mode not in known:
            raise InputError(
                f"{text}: AP_{mode} is not supported; use {' or '.join(f'AP_{n}' for n in known)}"
            )
    return Format(named.bits, named.frac), _ROUNDINGS[rounding], _OVERFLOWS[overflow]


def _own_layers(network: Network) -> list[Layer]:
    """Without the one that a reader adds to choose a class after a ReLU, whose weights of 1 might not fit."""
    for k, layer in enumerate(network.layers):
        if layer.activation not in ("linear", "relu"):
            raise InputError(
                f"--hls4ml covers dense and ReLU layers, and layer {k} has {layer.activation}; "
                "export the model without it, or use --format"
            )
    *hidden, last = network.layers
    passes_on = np.array_equal(last.weights, np.eye(last.units)) and not last.bias.any()
    return hidden if hidden and hidden[-1].activation == "relu" and passes_on else [*hidden, last]


def saturation_differences(network: FixedNetwork, x: Array) -> int:
    """The raw patterns on which some layer's outputs change if each product and partial sum saturates."""
    trace, format = forward(network, x), network.input_format
    values, differs = np.hstack([x, trace.hidden]), np.zeros(len(x), np.bool_)
    for k, layer in enumerate(network.layers):
        acc = np.tile(layer.bias, (len(x), 1))
        for inputs, column in zip(values[:, network.sources(k)].T, layer.weights.T, strict=True):
            product = shift_right(inputs[:, None] * column, format.frac, network.product_rounding)
            acc = np.clip(acc + np.clip(product, format.min, format.max), format.min, format.max)
        ours = network.activate(k, trace.accumulators[:, network.units_of(k)])
        differs |= (network.activate(k, acc) != ours).any(axis=1)
    return int(differs.sum())


def convert(network: Network, x: Array, name: str) -> tuple[FixedNetwork, dict[str, int]]:
    """The network, and how many values of each format do not fit. `x` is scaled."""
    format, rounding, overflow = _parse(name)
    of_reals = InputRounding.parse(str(rounding))
    misfits, layers = {"input": format.count_saturated(x, of_reals)}, []
    for k, layer in enumerate(_own_layers(network)):
        raw = []
        for part, values in (("weight", layer.weights), ("bias", layer.bias)):
            # hls4ml hands them to C++ as text, with a decimal for each fraction bit.
            printed = np.reshape(
                [round(value, format.frac) for value in values.ravel().tolist()], values.shape
            )
            misfits[f"layer{k}.{part}"] = format.count_saturated(printed, of_reals)
            raw.append(format.raw(printed, of_reals, overflow))
        never_wraps = max(2 * format.bits - format.frac, format.bits) + layer.fan_in.bit_length()
        bits = format.bits if overflow is Overflow.WRAP else never_wraps
        layers.append(
            FixedLayer(
                raw[0],
                raw[1],
                layer.activation,
                layer.reads,
                weight_format=format,
                bias_format=format,
                output_format=format,
                accumulator_format=AccumulatorFormat(bits, format.frac),
            )
        )
    fixed = FixedNetwork(
        layers,
        input_format=format,
        rounding=rounding,
        overflow=overflow,
        input_rounding=of_reals,
        input_overflow=overflow,
        product_rounding=rounding,
        decides_on=DecidesOn.OUTPUTS,
        **interface_of(network),
    )
    for k, sums in enumerate(layer_sums(fixed, fixed.converted(x))):
        fitted = layers[k].curve(sums)
        misfits[f"layer{k}.output"] = int(np.count_nonzero((fitted < format.min) | (fitted > format.max)))
    if overflow is Overflow.SATURATE:
        log.warning(
            "with AP_SAT hls4ml saturates every product and partial sum, and this network saturates each whole "
            "sum once; that changes a layer's outputs on %d of %d patterns, and may under a fault",
            saturation_differences(fixed, fixed.converted(x)),
            len(x),
        )
    return fixed, misfits
