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


def _parse_type(text: str) -> tuple[Format, Rounding]:
    if not (hls_type := parse_hls_type(text)):
        raise InputError(f"{text!r} is no hls4ml type; write ap_fixed<16,6> or fixed<16,6,RND,SAT>")
    if not hls_type.is_signed or hls_type.frac < 0 or hls_type.saturation_bits:
        raise InputError(
            f"{text}: the type must be signed, with no more integer bits than bits, and no saturation bits"
        )
    if (rounding := hls_type.rounding or "TRN") not in _ROUNDINGS:
        raise InputError(f"{text}: AP_{rounding} is not supported; use AP_{', AP_'.join(_ROUNDINGS)}")
    if hls_type.overflow not in (None, "WRAP"):
        raise InputError(
            f"{text}: AP_{hls_type.overflow} is not supported, since hls4ml then saturates each product and partial "
            "sum, and stuckat's hardware cannot; use AP_WRAP, or --format for sums that saturate once"
        )
    return Format(hls_type.bits, hls_type.frac), _ROUNDINGS[rounding]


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


def _as_printed(values: Array, decimals: int) -> Array:
    """hls4ml hands its parameters to C++ as text, with a decimal for each fraction bit."""
    return np.reshape([round(value, decimals) for value in values.ravel().tolist()], values.shape)


def quantize_as_hls4ml(network: Network, x: Array, type_name: str) -> tuple[FixedNetwork, dict[str, int]]:
    """The fixed network, and how many values do not fit each of its formats. The patterns `x` are scaled."""
    format, rounding = _parse_type(type_name)
    _check_layers(network)
    misfits = {"input": format.count_saturated(x, rounding)}
    layers = []
    for k, layer in enumerate(network.layers):
        weights = _as_printed(layer.weights, format.frac)
        bias = _as_printed(layer.bias, format.frac)
        misfits[f"layer{k}.weight"] = format.count_saturated(weights, rounding)
        misfits[f"layer{k}.bias"] = format.count_saturated(bias, rounding)
        layers.append(
            FixedLayer(
                format.raw(weights, rounding, Overflow.WRAP),
                format.raw(bias, rounding, Overflow.WRAP),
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
        outputs = layers[k].curve(sums)
        misfits[f"layer{k}.output"] = int(np.count_nonzero((outputs < format.min) | (outputs > format.max)))
    return fixed, misfits
