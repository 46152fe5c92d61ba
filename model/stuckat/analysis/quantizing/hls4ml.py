"""hls4ml's arithmetic, where one type serves for the inputs, weights, biases, accumulators and results."""

from dataclasses import replace

import numpy as np

from stuckat.analysis.quantizing.accumulators import layer_sums
from stuckat.arrays import Array
from stuckat.errors import InputError
from stuckat.spec.fixedpoint.formats import AccumulatorFormat, Format
from stuckat.spec.fixedpoint.hls import parse_hls_type
from stuckat.spec.fixedpoint.rounding import Overflow, Rounding
from stuckat.spec.networks.fixed import FixedLayer, FixedNetwork, interface_of
from stuckat.spec.networks.network import DecidesOn, Network

_ROUNDINGS = {"TRN": Rounding.FLOOR, "RND": Rounding.HALF_UP, "RND_CONV": Rounding.HALF_EVEN}


def _parse(text: str) -> tuple[Format, Rounding]:
    if not (named := parse_hls_type(text)):
        raise InputError(f"{text!r} is no hls4ml type; write ap_fixed<16,6> or fixed<16,6,RND,SAT>")
    if not named.is_signed or named.frac < 0 or named.saturation_bits:
        raise InputError(
            f"{text}: the type must be signed, with no more integer bits than bits, and no saturation bits"
        )
    if (rounding := named.rounding or "TRN") not in _ROUNDINGS:
        raise InputError(f"{text}: AP_{rounding} is not supported; use AP_{', AP_'.join(_ROUNDINGS)}")
    if named.overflow not in (None, "WRAP"):
        raise InputError(
            f"{text}: AP_{named.overflow} is not supported, since hls4ml then saturates each product and partial "
            "sum, and stuckat's hardware cannot; use AP_WRAP, or --format for sums that saturate once"
        )
    return Format(named.bits, named.frac), _ROUNDINGS[rounding]


def _check_layers(network: Network) -> None:
    if network.left_out:
        raise InputError(
            f"--hls4ml covers dense and ReLU layers, and hls4ml computes the model's {network.left_out[0]} as a "
            "layer of its own; export the model without it, or use --format"
        )
    for k, layer in enumerate(network.layers):
        if layer.activation not in ("linear", "relu"):
            raise InputError(
                f"--hls4ml covers dense and ReLU layers, and layer {k} has {layer.activation}; "
                "export the model without it, or use --format"
            )


def convert(network: Network, x: Array, name: str) -> tuple[FixedNetwork, dict[str, int]]:
    """The network, and how many values of each format do not fit. `x` is scaled."""
    format, rounding = _parse(name)
    _check_layers(network)
    misfits, layers = {"input": format.count_saturated(x, rounding)}, []
    for k, layer in enumerate(network.layers):
        raw = []
        for part, values in (("weight", layer.weights), ("bias", layer.bias)):
            # hls4ml hands them to C++ as text, with a decimal for each fraction bit.
            printed = np.reshape(
                [round(value, format.frac) for value in values.ravel().tolist()], values.shape
            )
            misfits[f"layer{k}.{part}"] = format.count_saturated(printed, rounding)
            raw.append(format.raw(printed, rounding, Overflow.WRAP))
        layers.append(
            FixedLayer(
                raw[0],
                raw[1],
                layer.activation,
                layer.reads,
                weight_format=format,
                bias_format=format,
                output_format=format,
                accumulator_format=AccumulatorFormat(format.bits, format.frac),
            )
        )
    fixed = FixedNetwork(
        layers,
        input_format=format,
        rounding=rounding,
        overflow=Overflow.WRAP,
        input_rounding=rounding,
        input_overflow=Overflow.WRAP,
        product_rounding=rounding,
        **interface_of(replace(network, decides_on=DecidesOn.OUTPUTS)),
    )
    for k, sums in enumerate(layer_sums(fixed, fixed.converted(x))):
        fitted = layers[k].curve(sums)
        misfits[f"layer{k}.output"] = int(np.count_nonzero((fitted < format.min) | (fitted > format.max)))
    return fixed, misfits
