"""What TFLite's int8 kernels compute. Where they work in binary32, so does this, with NumPy scalars."""

import logging
import math

import numpy as np

from stuckat.arrays import Array
from stuckat.errors import InputError
from stuckat.formats.runtimes import Runtime
from stuckat.spec.fixedpoint.activations import Clamp, Leaky, activation_named
from stuckat.spec.fixedpoint.constants import Scale
from stuckat.spec.fixedpoint.formats import Format
from stuckat.spec.fixedpoint.rounding import Rounding, round_reals

log = logging.getLogger(__name__)
INT8_VALUES = np.arange(-128, 128)
_INT16_MAX = 32767
_CURVE_ERROR = 3e-7  # the relative error of a runtime's own exp, tanh or erf
#: The output scale and zero point that these kernels require.
_REQUIRED_OUTPUTS = {"sigmoid": (1 / 256, -128), "tanh": (1 / 128, 0)}


def _quantize_multiplier(real: float, next_above: bool = False) -> tuple[int, int]:
    """A multiplier of 31 bits, and the exponent of two that goes with it."""
    if not 0 <= real < 2**30:
        raise InputError(f"the scales give a multiplier of {real:g}, which TFLite cannot apply")
    mantissa, exponent = math.frexp(real)
    multiplier = math.floor(math.ldexp(mantissa, 31) + (1 if next_above else 0.5))
    if multiplier == 1 << 31:
        multiplier //= 2
        exponent += 1
    return (0, 0) if exponent < -31 or not real else (multiplier, exponent)


def _scale(reals: Array | np.float32, rounds_once: bool = False) -> Scale:
    """LiteRT rounds a float64 product once, away from zero. Half up does the same with the next multiplier above."""
    pairs = [_quantize_multiplier(real, next_above=rounds_once) for real in np.ravel(reals).tolist()]
    multipliers, exponents = np.array(pairs).T
    return Scale(multipliers, 31 - exponents, rounding=Rounding.HALF_UP if rounds_once else Rounding.DOUBLE)


def dense_scale(source: Format, weight_scales: Array, output: Format, runtime: Runtime) -> Scale:
    """In float64. Before 13 October 2026, tflite-micro took a per-tensor product of the scales in float32."""
    reals = source.scale * weight_scales.astype(np.float64) / output.scale
    return _scale(reals, rounds_once=runtime is Runtime.LITERT)


def clamp_bounds(clamp: Clamp, format: Format) -> tuple[int, int]:
    low, high = format.raw([clamp.low, clamp.high], Rounding.HALF_AWAY).tolist()
    return low, high


def _rounding_shift(values: Array, bits: int) -> Array:
    return np.asarray(round_reals(np.ldexp(values, -bits), Rounding.HALF_AWAY), np.int64)


def _hard_swish(x: Array, source: Format, output: Format) -> Array:
    """In 16-bit fixed point, on inputs with 7 more bits."""

    def times(values: Array, multiplier: int) -> Array:
        top_half = min((multiplier + (1 << 15)) >> 16, _INT16_MAX)
        return np.asarray((values * top_half + (1 << 14)) >> 15)

    def saturating_shift(values: Array, bits: int) -> Array:
        return np.asarray(np.clip(values << max(bits, 0), -_INT16_MAX - 1, _INT16_MAX))

    fine_x = x * 128
    fine_step = np.float32(source.scale) / np.float32(128)
    to_output, output_exponent = _quantize_multiplier(float(fine_step / np.float32(output.scale)))
    to_gate, gate_exponent = _quantize_multiplier(float(fine_step / np.float32(3 / 32768)))
    if output_exponent > 0:
        raise InputError("the output scale of HARD_SWISH is too fine for TFLite to run it")
    gate = times(saturating_shift(fine_x, gate_exponent - 1), to_gate)
    gate = saturating_shift(gate, 1) if gate_exponent > 0 else _rounding_shift(gate, -gate_exponent)
    product = ((gate + (1 << 15)) >> 1) * times(fine_x, to_output)
    return _rounding_shift(np.trunc(product / (1 << 15)), -output_exponent)


def _float_curve(name: str, x: Array, source: Format, output: Format, runtime: Runtime) -> Array:
    """An activation whose kernel gives the rounded value of the exact curve."""
    required = _REQUIRED_OUTPUTS.get(name)
    if required and ((output.scale, output.zero) != required or source.scale >= 4):
        scale, zero = required
        raise InputError(
            f"an int8 {name} needs an input scale below 4, and outputs of scale {scale} and zero point "
            f"{zero}; convert the model again"
        )
    if runtime is Runtime.MICRO and name.startswith("gelu"):
        log.warning("tflite-micro has no GELU, so its table is LiteRT's")
    steps = activation_named(name)(x * source.scale) / output.scale
    uncertainty = _CURVE_ERROR * np.maximum(np.abs(steps), 1 / output.scale)
    is_unsaturated = (steps + output.zero > output.min) & (steps + output.zero < output.max)
    if ties := np.count_nonzero(is_unsaturated & (np.abs(steps % 1 - 0.5) < uncertainty)):
        log.warning(
            "%d of the 256 values of a %s lie so near a tie that the runtime's may be one step away",
            ties,
            name,
        )
    return _rounding_shift(steps, 0)


def activation_table(name: str, source: Format, output: Format, runtime: Runtime) -> Array:
    """An activation operator's raw output for each of `INT8_VALUES`."""
    curve = activation_named(name)
    x = INT8_VALUES - source.zero

    def rescaled(slope: float) -> Array:
        return _scale(np.float32(source.scale) * np.float32(slope) / np.float32(output.scale))(x)

    if isinstance(curve, Clamp):
        if name == "relu6" and runtime is Runtime.MICRO:  # it takes the output's format to be the input's
            return np.asarray(np.clip(INT8_VALUES, *clamp_bounds(curve, source)))
        return np.asarray(np.clip(rescaled(1) + output.zero, *clamp_bounds(curve, output)))
    if isinstance(curve, Leaky):
        if runtime is Runtime.LITERT:
            log.warning(
                "LEAKY_RELU is as in LiteRT's reference kernels; its XNNPACK delegate rounds otherwise"
            )
        steps = np.where(x >= 0, rescaled(1), rescaled(curve.leak))
    elif name == "hard_swish":
        steps = _hard_swish(x, source, output)
    else:
        steps = _float_curve(name, x, source, output, runtime)
    return np.asarray(np.clip(steps + output.zero, output.min, output.max))
