"""The operators that quantise: QONNX's, QuantizeLinear and its kin, and ONNX Runtime's integer operators."""

import logging
from collections.abc import Callable
from dataclasses import replace

import numpy as np
import onnx

from stuckat.arrays import Array
from stuckat.errors import InputError
from stuckat.formats.onnx import activations, decisions
from stuckat.formats.onnx.node import NO_BRANCHES, OnnxNode, Operands
from stuckat.formats.onnx.pointwise import ROUNDINGS, QuantizedArray, Quantizer
from stuckat.formats.onnx.products import gemm_product, mat_mul
from stuckat.formats.onnx.quantized_tensor import QuantizedTensor
from stuckat.formats.onnx.tensor import TracedTensor
from stuckat.spec.fixedpoint.formats import MAX_BITS, Encoding, Format

log = logging.getLogger(__name__)
_BIPOLAR = Format(1, 0, Encoding.BIPOLAR)
_QONNX_DOMAINS = ("onnx.brevitas", "finn.custom_op.general", "qonnx.custom_op.general")


def _format_of(dtype: np.dtype[np.generic]) -> Format:
    unsigned_prefix, _, bits = dtype.name.partition("int")
    if not bits or int(bits) > MAX_BITS:
        raise InputError(f"its words are {dtype.name}; stuckat reads integers of up to {MAX_BITS} bits")
    return Format(int(bits), 0, Encoding.UNSIGNED if unsigned_prefix else Encoding.SIGNED)


def _steps_and_zeros(step: Array, zero: Array | None) -> tuple[Array, Array]:
    """A node's scales and zero points, checked."""
    steps = np.asarray(step, np.float64)
    zeros = np.asarray(0 if zero is None else zero).astype(np.float64)
    if not (np.isfinite(steps) & (steps > 0)).all() or not (zeros == np.rint(zeros)).all():
        raise InputError("its scales must be above zero, and its zero points whole numbers")
    return steps, zeros.astype(np.int64)


def _per_tensor(step: Array, zero: Array | None) -> tuple[float, int]:
    steps, zeros = _steps_and_zeros(step, zero)
    if np.ptp(steps) or np.ptp(zeros):
        raise InputError(
            "its values have a scale or zero point for each channel; quantise activations per tensor"
        )
    return float(steps.flat[0]), int(zeros.flat[0])


def _with_grid(format: Format, step: Array, zero: Array | None) -> Format:
    one_step, one_zero = _per_tensor(step, zero)
    return replace(format, zero=one_zero).with_step(one_step)


def _require_traced(value: object) -> QuantizedTensor:
    if not isinstance(value, QuantizedTensor):
        raise InputError("its first input must come from the patterns")
    return value


def _finite(constant: Array) -> Array:
    if not np.isfinite(constant).all():
        raise InputError("its constant holds NaN or infinity")
    return constant if constant.dtype == np.float64 else constant.astype(np.float32)


def _left_unrounded(probabilities: TracedTensor) -> TracedTensor:
    """A quantiser after the softmax is left out with it."""
    log.info("the class is chosen on the scores before the softmax; the file's rounded probabilities may tie")
    return probabilities


def _qonnx_quant(node: OnnxNode, format: Format, zero: Array | None) -> TracedTensor | QuantizedArray:
    rounding = node.attribute("rounding_mode", b"ROUND").decode().upper().replace("HALF_EVEN", "ROUND")
    if rounding not in ROUNDINGS:
        raise InputError(f"its rounding mode {rounding!r} is none of {', '.join(ROUNDINGS)}")
    if format == _BIPOLAR and np.any(zero):
        raise InputError("a +-1 word has no zero point")
    if isinstance(node.inputs[0], TracedTensor):
        quantizer = Quantizer.into(_with_grid(format, node.inputs[1], zero), rounding)
        tensor = _require_traced(node.tensor)
        if tensor.decision:
            return _left_unrounded(tensor)
        return tensor.then(replace(quantizer, adds_zero_first=True))
    steps, zeros = _steps_and_zeros(node.inputs[1], zero)
    quantizer = Quantizer(format, steps, zeros, (format.min, format.max), rounding, adds_zero_first=True)
    return QuantizedArray.of(quantizer.raw(_finite(node.inputs[0])), zeros, steps, format)


def _qonnx_int_quant(node: OnnxNode) -> TracedTensor | QuantizedArray:
    widths = np.unique(node.inputs[3])
    if len(widths) != 1 or widths[0] not in range(1, MAX_BITS + 1):
        raise InputError(f"its bit width must be one whole number, from 1 to {MAX_BITS}")
    encoding = Encoding.SIGNED if node.attribute("signed", 1) else Encoding.UNSIGNED
    if widths[0] == 1 and encoding is Encoding.SIGNED:
        return _qonnx_quant(node, _BIPOLAR, node.inputs[2])
    format = Format(int(widths[0]), 0, encoding, narrow=bool(node.attribute("narrow")))
    return _qonnx_quant(node, format, node.inputs[2])


def _grid_along_axis(node: OnnxNode, constant: Array) -> tuple[Array, Array]:
    """The scales and zero points of QuantizeLinear or DequantizeLinear, shaped to broadcast."""
    axis = node.attribute("axis", 1)

    def shaped(values: Array) -> Array:
        if values.size == 1:
            return values.reshape(())
        if block_size := node.attribute("block_size"):
            return np.asarray(values.take(np.arange(constant.shape[axis]) // block_size, axis))
        return values.reshape(-1, *[1] * (constant.ndim - 1 - axis % constant.ndim))

    steps, zeros = _steps_and_zeros(node.inputs[1], node.optional_input(2))
    return shaped(steps), shaped(zeros)


def _quantize(value: object, step: Array, zero: Array | None, dtype: np.dtype[np.integer]) -> QuantizedTensor:
    reals = replace(_require_traced(value), integer_type=None)
    quantizer = Quantizer.into(_with_grid(_format_of(dtype), step, zero))
    return replace(reals.then(quantizer), integer_type=dtype)


def _dequantize(node: OnnxNode, index: int = 0) -> QuantizedTensor:
    """The node's input at `index`, by the scale and zero point that follow it."""
    step = node.inputs[index + 1]
    zero = node.optional_input(index + 2)
    tensor = _require_traced(node.inputs[index])
    one_step, one_zero = _per_tensor(step, zero)
    if (dtype := tensor.integer_type) is None:
        raise InputError("its input holds no integers")
    if quantizer := tensor.quantizer:
        tensor = tensor.with_quantizer(replace(quantizer, format=_with_grid(quantizer.format, step, zero)))
    else:  # the graph's input holds the raw integers themselves
        tensor = _quantize(tensor.affine(one_step, -one_zero * one_step), step, zero, dtype)
    return replace(tensor, integer_type=None)


def _quantize_linear(node: OnnxNode) -> TracedTensor | QuantizedArray:
    value, step, *_ = node.inputs
    zero = node.optional_input(2)
    output_type = node.attribute("output_dtype") or onnx.TensorProto.UINT8
    dtype = onnx.helper.tensor_dtype_to_np_dtype(output_type) if zero is None else zero.dtype
    if isinstance(value, TracedTensor):
        return _left_unrounded(value) if node.tensor.decision else _quantize(value, step, zero, dtype)
    format = _format_of(dtype)
    quantizer = Quantizer(format, *_grid_along_axis(node, value), (format.min, format.max))
    return QuantizedArray.of(quantizer.raw(_finite(value)), 0, 1.0, format)


def _integer_constant(node: OnnxNode, index: int) -> tuple[Array, Format]:
    if isinstance(node.inputs[index], TracedTensor):
        raise InputError(NO_BRANCHES)
    if quantized := node.quantized[index]:
        return quantized.raw, quantized.format
    return node.inputs[index], _format_of(node.inputs[index].dtype)


def _dequantize_linear(node: OnnxNode) -> TracedTensor | QuantizedArray:
    if isinstance(node.inputs[0], TracedTensor):
        return node.tensor if node.tensor.decision else _dequantize(node)
    raw, format = _integer_constant(node, 0)
    steps, zeros = _grid_along_axis(node, raw)
    return QuantizedArray.of(raw, zeros, steps, format)


def _clipped_format(format: Format, low: int, high: int) -> Format:
    """The narrowest that holds these raw integers and its zero point. QCDQ writes a width as such a clip."""
    least = min(low, format.zero)
    bits = max(max(high, format.zero).bit_length(), 1)
    if least < 0:
        bits = max((~least).bit_length(), bits) + 1
        return replace(format, bits=bits, narrow=low == 1 - 2 ** (bits - 1))
    return replace(format, bits=bits, encoding=Encoding.UNSIGNED, narrow=bits > 1 and high == 2**bits - 2)


def _clip_reals(node: OnnxNode, low: float, high: float) -> QuantizedArray | Array:
    """A dequantised constant keeps its integers, if the bounds lie on its grid."""
    clipped = np.minimum(np.maximum(node.inputs[0], low), high).astype(node.inputs[0].dtype)
    if quantized := node.quantized[0]:
        on_grid = replace(quantized, raw=np.rint(clipped / quantized.step).astype(np.int64) + quantized.zero)
        is_in_range = quantized.format.min <= on_grid.raw.min() and on_grid.raw.max() <= quantized.format.max
        if is_in_range and np.allclose(on_grid.real, clipped, rtol=1e-6, atol=0):
            return on_grid
    return np.asarray(clipped)


def clip(node: OnnxNode) -> TracedTensor | QuantizedArray | Array:
    """On raw integers it narrows their format. On the patterns' reals it is an activation."""
    value = node.inputs[0]
    low, high = activations.clip_bounds(node)
    if isinstance(value, QuantizedTensor) and value.integer_type is not None and value.quantizer:
        least, most = map(int, np.clip(value.quantizer.bounds, low, high))
        format = _clipped_format(value.quantizer.format, least, most)
        return value.with_quantizer(replace(value.quantizer, format=format, bounds=(least, most)))
    if isinstance(value, TracedTensor):
        return activations.activated(node)
    bounds = [bound for bound in node.inputs[1:] if bound is not None]
    if not (bounds and all(bound.dtype.kind in "iu" for bound in bounds)):
        return _clip_reals(node, low, high)
    raw, format = _integer_constant(node, 0)
    least, most = map(int, np.clip((format.min, format.max), low, high))
    return QuantizedArray.of(np.clip(raw, least, most), 0, 1.0, _clipped_format(format, least, most))


def _constant_operand(node: OnnxNode, index: int, by_row: bool = False) -> QuantizedArray:
    """In ONNX Runtime's integer operators, an operand is three inputs: raw integers, scales and zero points."""
    raw, format = _integer_constant(node, index)
    steps, zeros = _steps_and_zeros(node.inputs[index + 1], node.optional_input(index + 2))
    shape = (-1, 1) if by_row else (-1,)
    return QuantizedArray.of(raw, zeros.reshape(shape), steps.reshape(shape), format)


def _quantize_output(node: OnnxNode, real: TracedTensor, scale_at: int, input_at: int = 0) -> QuantizedTensor:
    """Without a zero point to give its type, the output has that of the input."""
    zero = node.optional_input(scale_at + 1)
    dtype = node.inputs[input_at].integer_type if zero is None else zero.dtype
    return _quantize(real, node.inputs[scale_at], zero, dtype)


def _requantize(node: OnnxNode, sums: TracedTensor, scale_at: int, bias: Array | None = None) -> TracedTensor:
    """The runtime multiplies the integer sum once, by a binary32 number that holds all the scales."""
    tensor = _require_traced(sums)
    assert tensor.product
    input_gain = np.float32(node.attribute("alpha", 1.0)) * np.float32(tensor.product.source_format.step)
    gain = input_gain * tensor.product.weights.step[:, 0].astype(np.float32)
    output_scale = node.optional_input(scale_at)
    if output_scale is not None:
        output_step, _ = _per_tensor(output_scale, None)
        gain = gain / np.float32(output_step)
    product = replace(tensor.product, gain=gain.astype(np.float64), sums_in_int32=True)
    tensor = replace(tensor, product=product)
    if bias is not None:
        quantized = QuantizedArray.of(bias, 0, gain, _format_of(bias.dtype))
        tensor = tensor.biased(quantized.real, quantized)
    if output_scale is None:
        return tensor
    tensor = _quantize_output(node, tensor, scale_at)
    assert tensor.quantizer
    return tensor.with_quantizer(replace(tensor.quantizer, divisor=1.0))  # the gain has divided already


def _q_gemm(node: OnnxNode) -> TracedTensor:
    weights = _constant_operand(node, 3, by_row=bool(node.attribute("transB")))
    sums = gemm_product(node, Operands(_dequantize(node), weights.real, weights))
    return _requantize(node, sums, scale_at=7, bias=node.optional_input(6))


def _q_mat_mul(node: OnnxNode) -> TracedTensor:
    weights = _constant_operand(node, 3)
    return _requantize(node, mat_mul(Operands(_dequantize(node), weights.real, weights)), scale_at=6)


def _q_add(node: OnnxNode) -> TracedTensor:
    input_at, bias_at = (0, 3) if isinstance(node.inputs[0], TracedTensor) else (3, 0)
    bias = _constant_operand(node, bias_at)
    sums = _dequantize(node, input_at).biased(bias.real, bias)
    return _quantize_output(node, sums, scale_at=6, input_at=input_at)


def _q_activation(node: OnnxNode) -> TracedTensor:
    activation = activations.ACTIVATION_OF[node.operator.removeprefix("QLinear")](node)
    return _quantize_output(node, _dequantize(node).activated(activation), scale_at=3)


def _q_softmax(node: OnnxNode) -> TracedTensor:
    on_reals = replace(node, inputs=[_dequantize(node)], opset=node.attribute("opset", 13))
    return _left_unrounded(decisions.softmax(on_reals))


#: A graph in which one of these reads the patterns' values is read as a fixed-point network.
QUANTIZERS: dict[str, Callable[[OnnxNode], TracedTensor | QuantizedArray]] = {
    **{f"{domain}.{name}": _qonnx_int_quant for domain in _QONNX_DOMAINS for name in ("Quant", "IntQuant")},
    **{
        f"{domain}.BipolarQuant": lambda node: _qonnx_quant(node, _BIPOLAR, None) for domain in _QONNX_DOMAINS
    },
    **dict.fromkeys(("QuantizeLinear", "com.microsoft.QuantizeLinear"), _quantize_linear),
    **dict.fromkeys(("DequantizeLinear", "com.microsoft.DequantizeLinear"), _dequantize_linear),
    **dict.fromkeys(("com.microsoft.QLinearSigmoid", "com.microsoft.QLinearLeakyRelu"), _q_activation),
    "QLinearMatMul": _q_mat_mul,
    "com.microsoft.QGemm": _q_gemm,
    "com.microsoft.QLinearAdd": _q_add,
    "com.microsoft.QLinearSoftmax": _q_softmax,
}
