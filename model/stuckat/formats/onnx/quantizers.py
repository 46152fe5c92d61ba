"""The operators that quantise: QONNX's, QuantizeLinear and its kin, and ONNX Runtime's integer operators."""

import logging
from collections.abc import Callable
from dataclasses import replace

import numpy as np

from stuckat.arrays import Array
from stuckat.errors import InputError
from stuckat.formats.onnx import curves, decisions
from stuckat.formats.onnx.chain import ROUNDINGS, Quantizer, Words
from stuckat.formats.onnx.flow import Flow
from stuckat.formats.onnx.node import BRANCHES, Node
from stuckat.formats.onnx.products import gemm_product, product
from stuckat.formats.onnx.quantized import QuantizedFlow
from stuckat.spec.fixedpoint.formats import MAX_BITS, Encoding, Format

log = logging.getLogger(__name__)
_BIPOLAR = Format(1, 0, Encoding.BIPOLAR)
_QONNX_DOMAINS = ("onnx.brevitas", "finn.custom_op.general", "qonnx.custom_op.general")


def _word(dtype: np.dtype[np.generic]) -> Format:
    sign, _, bits = dtype.name.partition("int")
    if not bits or int(bits) > MAX_BITS:
        raise InputError(f"its words are {dtype.name}; stuckat reads integers of up to {MAX_BITS} bits")
    return Format(int(bits), 0, Encoding.UNSIGNED if sign else Encoding.SIGNED)


def _checked(step: Array, zero: Array | None) -> tuple[Array, Array]:
    steps, zeros = np.asarray(step, np.float64), np.asarray(0 if zero is None else zero).astype(np.float64)
    if not (np.isfinite(steps) & (steps > 0)).all() or not (zeros == np.rint(zeros)).all():
        raise InputError("its scales must be above zero, and its zero points whole numbers")
    return steps, zeros.astype(np.int64)


def _one(step: Array, zero: Array | None) -> tuple[float, int]:
    steps, zeros = _checked(step, zero)
    if np.ptp(steps) or np.ptp(zeros):
        raise InputError(
            "its values have a scale or zero point for each channel; quantise activations per tensor"
        )
    return float(steps.flat[0]), int(zeros.flat[0])


def _quantized_flow(value: object) -> QuantizedFlow:
    if not isinstance(value, QuantizedFlow):
        raise InputError("its first input must come from the patterns")
    return value


def _quantizer(word: Format, step: Array, zero: Array | None) -> Quantizer:
    divisor, offset = _one(step, zero)
    return Quantizer.into(replace(word, zero=offset).with_step(divisor))


def _quant(node: Node, word: Format, zero: Array | None) -> Flow | Words:
    rounding = node.attribute("rounding_mode", b"ROUND").decode().upper().replace("HALF_EVEN", "ROUND")
    if rounding not in ROUNDINGS:
        raise InputError(f"its rounding mode {rounding!r} is none of {', '.join(ROUNDINGS)}")
    if word == _BIPOLAR and np.any(zero):
        raise InputError("a +-1 word has no zero point")
    if isinstance(node.inputs[0], Flow):
        quantizer = _quantizer(word, node.inputs[1], zero)
        flow = _quantized_flow(node.flow)
        return _after_softmax(flow) or flow.then(replace(quantizer, rounding=rounding, adds_zero_first=True))
    steps, zeros = _checked(node.inputs[1], zero)
    raw = Quantizer(word, steps, zeros, (word.min, word.max), rounding, True).raw(_finite(node.inputs[0]))
    return Words.of(raw, zeros, steps, word)


def _finite(constant: Array) -> Array:
    if not np.isfinite(constant).all():
        raise InputError("its constant holds NaN or infinity")
    return constant if constant.dtype == np.float64 else constant.astype(np.float32)


def _int_quant(node: Node) -> Flow | Words:
    widths, is_signed = np.unique(node.inputs[3]), node.attribute("signed", 1)
    if len(widths) != 1 or widths[0] not in range(1, MAX_BITS + 1):
        raise InputError(f"its bit width must be one whole number, from 1 to {MAX_BITS}")
    if widths[0] == 1 and is_signed:
        return _quant(node, _BIPOLAR, node.inputs[2])
    encoding, narrow = Encoding.SIGNED if is_signed else Encoding.UNSIGNED, bool(node.attribute("narrow", 0))
    return _quant(node, Format(int(widths[0]), 0, encoding, narrow=narrow), node.inputs[2])


def _after_softmax(flow: Flow) -> Flow | None:
    if not flow.decision:
        return None
    log.info("the class is chosen on the scores before the softmax; the file's rounded probabilities may tie")
    return flow


def _along(node: Node, constant: Array) -> tuple[Array, Array]:
    """The scales and zero points of QuantizeLinear or DequantizeLinear, shaped to broadcast."""
    axis, block = node.attribute("axis", 1), node.attribute("block_size", 0)

    def shaped(values: Array) -> Array:
        if values.size == 1:
            return values.reshape(())
        if block:
            return np.asarray(values.take(np.arange(constant.shape[axis]) // block, axis))
        return values.reshape(-1, *[1] * (constant.ndim - 1 - axis % constant.ndim))

    steps, zeros = _checked(node.inputs[1], node.constant(2))
    return shaped(steps), shaped(zeros)


def _to_integers(flow: Flow, step: Array, zero: Array | None, dtype: np.dtype[np.integer]) -> QuantizedFlow:
    real = replace(_quantized_flow(flow), integer_type=None)
    return replace(real.then(_quantizer(_word(dtype), step, zero)), integer_type=dtype)


def _to_reals(flow: Flow, step: Array, zero: Array | None) -> QuantizedFlow:
    flow, (size, offset) = _quantized_flow(flow), _one(step, zero)
    if flow.integer_type is None:
        raise InputError("its input holds no integers")
    if not (end := flow.quantizer):  # the graph's input holds the words themselves
        flow = _to_integers(flow.affine(size, -offset * size), step, zero, flow.integer_type)
        return replace(flow, integer_type=None)
    end = replace(end, format=replace(end.format, zero=offset).with_step(size))
    return replace(flow, steps=(*flow.steps[:-1], end), integer_type=None)


def _quantize_linear(node: Node) -> Flow | Words:
    value, zero = node.inputs[0], node.constant(2)
    dtype = node.type_of("output_dtype", np.dtype(np.uint8)) if zero is None else zero.dtype
    if isinstance(value, Flow):
        return _after_softmax(node.flow) or _to_integers(value, node.inputs[1], zero, dtype)
    word = _word(dtype)
    return Words.of(
        Quantizer(word, *_along(node, value), (word.min, word.max)).raw(_finite(value)), 0, 1.0, word
    )


def _stored(node: Node, place: int) -> tuple[Array, Format]:
    """An integer constant, and the format of its words."""
    if isinstance(node.inputs[place], Flow):
        raise InputError(BRANCHES)
    words = node.words[place]
    return (words.raw, words.format) if words else (node.inputs[place], _word(node.inputs[place].dtype))


def _dequantize_linear(node: Node) -> Flow | Words:
    if isinstance(node.inputs[0], Flow):
        return node.flow if node.flow.decision else _to_reals(node.flow, node.inputs[1], node.constant(2))
    raw, word = _stored(node, 0)
    steps, zeros = _along(node, raw)
    return Words.of(raw, zeros, steps, word)


def _narrowest(word: Format, low: int, high: int) -> Format:
    """The format of a word that is clipped, which is how QCDQ writes a width."""
    held = (min(low, word.zero), max(high, word.zero))
    if held[0] < 0:
        bits = max((-1 - held[0]).bit_length(), held[1].bit_length(), 1) + 1
        return replace(word, bits=bits, narrow=low == 1 - (1 << bits - 1))
    bits = max(held[1].bit_length(), 1)
    return replace(word, bits=bits, encoding=Encoding.UNSIGNED, narrow=bits > 1 and high == (1 << bits) - 2)


def _clipped_reals(value: Array, words: Words | None, low: float, high: float) -> Words | Array:
    """Dequantised constants keep their words, if the bounds lie on their grid."""
    clipped = np.minimum(np.maximum(value, low), high).astype(value.dtype)
    if words:
        kept = replace(words, raw=np.rint(clipped / words.step).astype(np.int64) + words.zero)
        is_in_range = words.format.min <= kept.raw.min() and kept.raw.max() <= words.format.max
        if is_in_range and np.allclose(kept.real, clipped, rtol=1e-6, atol=0):
            return kept
    return np.asarray(clipped)


def clip(node: Node) -> Flow | Words | Array:
    value, (low, high) = node.inputs[0], curves.clip_bounds(node)
    if isinstance(value, QuantizedFlow) and value.integer_type is not None and (end := value.quantizer):
        least, most = (int(bound) for bound in np.clip(end.bounds, low, high))
        end = replace(end, format=_narrowest(end.format, least, most), bounds=(least, most))
        return replace(value, steps=(*value.steps[:-1], end))
    if isinstance(value, Flow):
        return curves.activated(node)
    bounds = [bound for bound in node.inputs[1:] if bound is not None]
    if not (bounds and all(bound.dtype.kind in "iu" for bound in bounds)):
        return _clipped_reals(value, node.words[0], low, high)
    raw, word = _stored(node, 0)
    least, most = (int(bound) for bound in np.clip((word.min, word.max), low, high))
    return Words.of(np.clip(raw, least, most), 0, 1.0, _narrowest(word, least, most))


def _operand(node: Node, place: int, axis: int = -1) -> Words:
    """The constant at `place`, with the scales and zero points that follow it, which run along `axis`."""
    raw, word = _stored(node, place)
    shape = (-1, 1) if axis == 0 else (-1,)
    steps, zeros = _checked(node.inputs[place + 1], node.constant(place + 2))
    return Words.of(raw, zeros.reshape(shape), steps.reshape(shape), word)


def _real_input(node: Node, place: int = 0) -> QuantizedFlow:
    return _to_reals(node.inputs[place], node.inputs[place + 1], node.constant(place + 2))


def _integer_output(node: Node, flow: Flow, place: int, source: int = 0) -> QuantizedFlow:
    zero = node.constant(place + 1)
    dtype = node.inputs[source].integer_type if zero is None else zero.dtype
    return _to_integers(flow, node.inputs[place], zero, dtype)


def _requantized(node: Node, flow: Flow, place: int, bias: Array | None = None) -> Flow:
    """The runtime multiplies the integer sum once, by a binary32 number that holds all the scales."""
    flow = _quantized_flow(flow)
    assert flow.product
    alpha, output = np.float32(node.attribute("alpha", 1.0)), node.constant(place)
    gain = alpha * np.float32(flow.product.source.step) * flow.product.weights.step[:, 0].astype(np.float32)
    gain = (gain if output is None else gain / np.float32(_one(output, None)[0])).astype(np.float64)
    flow = replace(flow, product=replace(flow.product, gain=gain, is_integer=True))
    if bias is not None:
        words = Words.of(bias, 0, gain, _word(bias.dtype))
        flow = flow.biased(words.real, words)
    if output is None:
        return flow
    flow = _integer_output(node, flow, place)
    assert flow.quantizer
    return replace(flow, steps=(*flow.steps[:-1], replace(flow.quantizer, divisor=1.0)))


def _q_gemm(node: Node) -> Flow:
    weights = _operand(node, 3, 0 if node.attribute("transB", 0) else -1)
    return _requantized(
        node, gemm_product(node, _real_input(node), weights.real, True, weights), 7, node.constant(6)
    )


def _q_mat_mul(node: Node) -> Flow:
    weights = _operand(node, 3)
    return _requantized(node, product(_real_input(node), weights.real, True, weights), 6)


def _q_add(node: Node) -> Flow:
    of_flow, of_bias = (0, 3) if isinstance(node.inputs[0], Flow) else (3, 0)
    bias = _operand(node, of_bias)
    return _integer_output(node, _real_input(node, of_flow).biased(bias.real, bias), 6, of_flow)


def _q_curve(node: Node) -> Flow:
    name = curves.NAMES[node.proto.op_type.removeprefix("QLinear")](node)
    return _integer_output(node, _real_input(node).activated(name), 3)


def _q_softmax(node: Node) -> Flow:
    flow = decisions.softmax(replace(node, inputs=[_real_input(node)], opset=node.attribute("opset", 13)))
    return _after_softmax(flow) or flow


#: A graph in which one of these reads the patterns' values is read as a fixed-point network.
QUANTIZERS: dict[str, Callable[[Node], Flow | Words]] = {
    **{f"{domain}.{name}": _int_quant for domain in _QONNX_DOMAINS for name in ("Quant", "IntQuant")},
    **{f"{domain}.BipolarQuant": lambda node: _quant(node, _BIPOLAR, None) for domain in _QONNX_DOMAINS},
    **dict.fromkeys(("QuantizeLinear", "com.microsoft.QuantizeLinear"), _quantize_linear),
    **dict.fromkeys(("DequantizeLinear", "com.microsoft.DequantizeLinear"), _dequantize_linear),
    **dict.fromkeys(("com.microsoft.QLinearSigmoid", "com.microsoft.QLinearLeakyRelu"), _q_curve),
    "QLinearMatMul": _q_mat_mul,
    "com.microsoft.QGemm": _q_gemm,
    "com.microsoft.QLinearAdd": _q_add,
    "com.microsoft.QLinearSoftmax": _q_softmax,
}
