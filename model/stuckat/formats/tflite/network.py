"""A TFLite model as a network: an int8 one with its own integers, or a float one."""

import logging
from dataclasses import replace
from pathlib import Path

import numpy as np

from stuckat.errors import InputError
from stuckat.formats.deciding import decided
from stuckat.formats.runtimes import Runtime
from stuckat.formats.tflite.chain import HYBRID, TO_INT8, Chain, Dense, Step, follow
from stuckat.formats.tflite.kernels import INT8, activation_table, bounds, dense_scale
from stuckat.formats.tflite.schema import Tensor, parse
from stuckat.spec.fixedpoint.activations import Clamp, activation_name, activation_named
from stuckat.spec.fixedpoint.constants import Table
from stuckat.spec.fixedpoint.formats import NO_BIAS, AccumulatorFormat, Encoding, Format
from stuckat.spec.fixedpoint.rounding import Rounding
from stuckat.spec.networks.fixed import FixedLayer, FixedNetwork
from stuckat.spec.networks.network import DecidesOn, Decision, Layer, Network

log = logging.getLogger(__name__)
_FLOATS = ("float32", "float16")
_MIXED = f"it mixes float and integer operators; {TO_INT8}"


def _format(tensor: Tensor) -> Format:
    if tensor.type not in ("int8", "uint8"):
        raise InputError(_MIXED)
    if len(tensor.scales) != 1 or len(tensor.zeros) != 1:
        raise InputError(f"a tensor of {tensor.type} values lacks its one scale and zero point; {TO_INT8}")
    encoding = Encoding.SIGNED if tensor.type == "int8" else Encoding.UNSIGNED
    return Format(8, 0, encoding, scale=float(tensor.scales[0]), zero=int(tensor.zeros[0]))


def _offset(cast: Step) -> int:
    """What a cast between int8 and uint8 adds."""
    source, output = _format(cast.source), _format(cast.output)
    if (source.scale, source.zero - source.min) != (output.scale, output.zero - output.min):
        raise InputError("a QUANTIZE changes the scale of integers; convert it with int8 inputs and outputs")
    return output.zero - source.zero


def _check_types(dense: Dense) -> None:
    types = (
        dense.source.type,
        dense.weights.type,
        dense.bias.type if dense.bias else "int32",
        dense.output.type,
    )
    if dense.source.type == "float32":
        raise InputError(_MIXED if dense.weights.type in _FLOATS else HYBRID)
    if types != ("int8", "int8", "int32", "int8"):
        raise InputError(
            f"a layer with {types[0]} values and {types[1]} weights is not supported, only int8 with int32 "
            f"biases; {TO_INT8}"
        )
    weights = dense.weights
    if len(weights.scales) not in (1, weights.shape[0]) or weights.zeros.any() or weights.axis:
        raise InputError(f"int8 weights need one scale, or one for each unit, and no zero point; {TO_INT8}")


def _with_table(layer: FixedLayer, steps: list[Step], fused: Clamp, runtime: Runtime) -> FixedLayer:
    """The table has room for any zero point, since one added before TFLite's rounding would change that."""
    raw = np.clip(np.arange(-256, 256) + layer.output_format.zero, *bounds(fused, layer.output_format))
    name = layer.activation
    for step in steps:
        if step.is_cast:
            raw = raw + _offset(step)
        elif {step.source.type, step.output.type} != {"int8"}:
            raise InputError(_MIXED)
        else:
            name = step.name
            raw = activation_table(name, _format(step.source), _format(step.output), runtime)[raw - INT8[0]]
    return replace(layer, activation=name, output_format=_format(steps[-1].output), table=Table(0, raw))


def _int8_layer(dense: Dense, is_last: bool, runtime: Runtime) -> FixedLayer:
    _check_types(dense)
    source, output, scales = _format(dense.source), _format(dense.output), dense.weights.scales
    step = float(scales[0]) if len(scales) == 1 else None
    fused = activation_named(dense.fused)
    assert isinstance(fused, Clamp)
    low, high = bounds(fused, output)
    # TFLite rounds a bound that is a tie away from zero, and a layer rounds it to even.
    is_tied = [low, high] != output.raw([fused.low, fused.high]).tolist()
    layer = FixedLayer(
        dense.weights.values(),
        dense.bias.values().reshape(-1) if dense.bias else np.zeros(dense.weights.values().shape[0]),
        activation_name(Clamp(*output.real([low, high]))) if is_tied else dense.fused,
        weight_format=Format(8, 0, scale=1.0 if step is None else step),
        bias_format=Format(32, 0, scale=step * source.scale if step else 1.0) if dense.bias else NO_BIAS,
        output_format=output,
        scale=dense_scale(source, scales, output, runtime),
        accumulator_format=AccumulatorFormat(32, 0),
    )
    steps = (
        dense.after[:-1] if is_last and dense.after and dense.after[-1].name == "DEQUANTIZE" else dense.after
    )
    return _with_table(layer, steps, fused, runtime) if steps else layer


def _float_layer(dense: Dense) -> Layer:
    if dense.weights.type not in _FLOATS:
        raise InputError(HYBRID if dense.source.type in _FLOATS else _MIXED)
    if any(step.is_cast for step in dense.after) or (dense.bias and dense.bias.type not in _FLOATS):
        raise InputError(_MIXED)
    names = [name for name in (dense.fused, *(step.name for step in dense.after)) if name != "linear"]
    if len(names) > 1:
        raise InputError(f"{names[1]} follows {names[0]}, and a float layer has one activation")
    weights = dense.weights.values()
    bias = dense.bias.values().reshape(-1) if dense.bias else np.zeros(len(weights))
    return Layer(weights, bias, names[0] if names else "linear")


def _int8_network(chain: Chain, runtime: Runtime | None) -> FixedNetwork:
    layers = tuple(_int8_layer(n, n is chain.layers[-1], runtime or Runtime.MICRO) for n in chain.layers)
    for cast in chain.before:
        if cast.source.type != "float32" or cast is not chain.before[0]:
            _offset(cast)
    network = FixedNetwork(
        layers,
        input_format=_format(chain.layers[0].source),
        input_rounding=Rounding.HALF_AWAY,
        decides_on=DecidesOn.OUTPUTS,
    )
    if runtime is not Runtime.LITERT and any(n.scale and n.scale.shift.min() < 31 for n in layers):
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


def _float_network(chain: Chain, runtime: Runtime | None) -> Network:
    layers = tuple(map(_float_layer, chain.layers))
    if chain.before:
        raise InputError(_MIXED)
    if runtime:
        raise InputError("--runtime has no effect on a float model")
    return Network(layers)


def read_tflite(path: Path, decision: Decision | None, runtime: Runtime | None) -> Network:
    with np.errstate(all="ignore"):  # scales that overflow are refused by their results
        chain = follow(parse(path.read_bytes()))
        is_float = chain.layers[0].source.type in _FLOATS
        network = _float_network(chain, runtime) if is_float else _int8_network(chain, runtime)
    if not chain.has_softmax:
        return decided(network, decision)
    log.info("the last SOFTMAX is left out: the outputs are the scores that it reads")
    return decided(replace(network, left_out=("softmax",)), decision or Decision.ARGMAX)
