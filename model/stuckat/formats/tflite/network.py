"""A TFLite model as a network: an int8 one with its own integers, or a float one."""

import logging
from dataclasses import replace
from pathlib import Path

import numpy as np

from stuckat.arrays import Array
from stuckat.errors import InputError
from stuckat.formats.deciding import with_decision_or_guess
from stuckat.formats.runtimes import Runtime
from stuckat.formats.tflite.chain import HYBRID, TO_INT8, FullyConnected, LayerChain, UnaryOp, layer_chain
from stuckat.formats.tflite.kernels import INT8_VALUES, activation_table, clamp_bounds, dense_scale
from stuckat.formats.tflite.schema import TfliteTensor, parse
from stuckat.spec.fixedpoint.activations import Clamp, activation_name, activation_named
from stuckat.spec.fixedpoint.constants import Table
from stuckat.spec.fixedpoint.formats import NO_BIAS, AccumulatorFormat, Encoding, Format
from stuckat.spec.fixedpoint.rounding import Rounding
from stuckat.spec.networks.fixed import FixedLayer, FixedNetwork
from stuckat.spec.networks.network import DecidesOn, Decision, Layer, Network

log = logging.getLogger(__name__)
_FLOAT_TYPES = ("float32", "float16")
_MIXED = f"it mixes float and integer operators; {TO_INT8}"


def _format_of(tensor: TfliteTensor) -> Format:
    if tensor.type not in ("int8", "uint8"):
        raise InputError(_MIXED)
    if len(tensor.scales) != 1 or len(tensor.zeros) != 1:
        raise InputError(f"a tensor of {tensor.type} values lacks its one scale and zero point; {TO_INT8}")
    encoding = Encoding.SIGNED if tensor.type == "int8" else Encoding.UNSIGNED
    return Format(8, 0, encoding, scale=float(tensor.scales[0]), zero=int(tensor.zeros[0]))


def _cast_offset(cast: UnaryOp) -> int:
    """What a cast between int8 and uint8 adds. Any other cast is refused."""
    source = _format_of(cast.source)
    output = _format_of(cast.output)
    if source.scale != output.scale or source.zero - source.min != output.zero - output.min:
        raise InputError("a QUANTIZE changes the scale of integers; convert it with int8 inputs and outputs")
    return output.zero - source.zero


def _parameters(dense: FullyConnected) -> tuple[Array, Array]:
    """The weights and the biases."""
    weights = dense.weights.values()
    return weights, dense.bias.values().ravel() if dense.bias else np.zeros(len(weights))


def _check_int8(dense: FullyConnected) -> None:
    weights = dense.weights
    if dense.source.type == "float32":
        raise InputError(_MIXED if weights.type in _FLOAT_TYPES else HYBRID)
    is_int8 = dense.source.type == weights.type == dense.output.type == "int8"
    if not is_int8 or (dense.bias and dense.bias.type != "int32"):
        raise InputError(
            f"a layer with {dense.source.type} values and {weights.type} weights is not supported, only int8 with "
            f"int32 biases; {TO_INT8}"
        )
    if len(weights.scales) not in (1, weights.shape[0]) or weights.zeros.any() or weights.channel_axis:
        raise InputError(f"int8 weights need one scale, or one for each unit, and no zero point; {TO_INT8}")


def _with_table(layer: FixedLayer, followers: list[UnaryOp], fused: Clamp, runtime: Runtime) -> FixedLayer:
    """One table for the fused activation and all the operators that follow it.

    Its 512 entries leave room for any zero point, since one that the scale added would change TFLite's rounding.
    """
    raw = np.clip(np.arange(-256, 256) + layer.output_format.zero, *clamp_bounds(fused, layer.output_format))
    activation = layer.activation
    for op in followers:
        if op.is_cast:
            raw = raw + _cast_offset(op)
        elif op.source.type == op.output.type == "int8":
            activation = op.name
            table = activation_table(activation, _format_of(op.source), _format_of(op.output), runtime)
            raw = table[raw - INT8_VALUES[0]]
        else:
            raise InputError(_MIXED)
    output = _format_of(followers[-1].output)
    return replace(layer, activation=activation, output_format=output, table=Table(0, raw))


def _int8_layer(dense: FullyConnected, is_last: bool, runtime: Runtime) -> FixedLayer:
    _check_int8(dense)
    source = _format_of(dense.source)
    output = _format_of(dense.output)
    activation = dense.fused_activation
    fused = activation_named(activation)
    assert isinstance(fused, Clamp)
    # TFLite rounds a bound that is a tie away from zero, and a layer rounds it to even.
    bounds = list(clamp_bounds(fused, output))
    if bounds != output.raw([fused.low, fused.high]).tolist():
        activation = activation_name(Clamp(*output.real(bounds)))
    # Where each unit has its own weight scale, the formats have none, and the layer's `scale` holds them all.
    is_per_tensor = len(dense.weights.scales) == 1
    weight_scale = float(dense.weights.scales[0]) if is_per_tensor else 1.0
    bias_scale = weight_scale * source.scale if is_per_tensor else 1.0
    layer = FixedLayer(
        *_parameters(dense),
        activation=activation,
        weight_format=Format(8, 0, scale=weight_scale),
        bias_format=Format(32, 0, scale=bias_scale) if dense.bias else NO_BIAS,
        output_format=output,
        scale=dense_scale(source, dense.weights.scales, output, runtime),
        accumulator_format=AccumulatorFormat(32, 0),
    )
    followers = dense.followers
    if is_last and followers and followers[-1].name == "DEQUANTIZE":
        followers = followers[:-1]
    return _with_table(layer, followers, fused, runtime) if followers else layer


def _float_layer(dense: FullyConnected) -> Layer:
    if dense.weights.type not in _FLOAT_TYPES:
        raise InputError(HYBRID if dense.source.type in _FLOAT_TYPES else _MIXED)
    has_integer_bias = dense.bias and dense.bias.type not in _FLOAT_TYPES
    if has_integer_bias or any(operator.is_cast for operator in dense.followers):
        raise InputError(_MIXED)
    names = [dense.fused_activation, *(operator.name for operator in dense.followers)]
    activation, *others = [name for name in names if name != "linear"] or ["linear"]
    if others:
        raise InputError(f"{others[0]} follows {activation}, and a float layer has one activation")
    return Layer(*_parameters(dense), activation)


def _int8_network(chain: LayerChain, runtime: Runtime | None) -> FixedNetwork:
    rounds_as = runtime or Runtime.MICRO
    layers = [_int8_layer(dense, dense is chain.layers[-1], rounds_as) for dense in chain.layers]
    for position, cast in enumerate(chain.input_casts):
        if position > 0 or cast.source.type != "float32":  # only the first may quantise real inputs
            _cast_offset(cast)
    network = FixedNetwork(
        layers,
        input_format=_format_of(chain.layers[0].source),
        input_rounding=Rounding.HALF_AWAY,
        decides_on=DecidesOn.OUTPUTS,
    )
    if rounds_as is Runtime.MICRO and any(layer.scale and layer.scale.shift.min() < 31 for layer in layers):
        log.warning(
            "a layer's multiplier is above 1: where a fault takes accumulator x multiplier past 30 bits, "
            "tflite-micro may overflow, and this network saturates"
        )
    if runtime is None:
        log.info("rounding as tflite-micro does, twice; --runtime litert rounds once, as LiteRT does")
    elif runtime is Runtime.LITERT:
        log.info(
            "rounding as LiteRT's reference kernels do; its XNNPACK delegate can differ by a step at a tie"
        )
    return network


def _float_network(chain: LayerChain, runtime: Runtime | None) -> Network:
    layers = [_float_layer(dense) for dense in chain.layers]
    if chain.input_casts:
        raise InputError(_MIXED)
    if runtime:
        raise InputError("--runtime has no effect on a float model")
    return Network(layers)


def read_tflite(path: Path, decision: Decision | None, runtime: Runtime | None) -> Network:
    with np.errstate(all="ignore"):  # scales that overflow are refused by their results
        chain = layer_chain(parse(path.read_bytes()))
        is_float = chain.layers[0].source.type in _FLOAT_TYPES
        network = _float_network(chain, runtime) if is_float else _int8_network(chain, runtime)
    if not chain.has_softmax:
        return with_decision_or_guess(network, decision)
    log.info("the last SOFTMAX is left out: the outputs are the scores that it reads")
    return with_decision_or_guess(replace(network, left_out=("softmax",)), decision or Decision.ARGMAX)
