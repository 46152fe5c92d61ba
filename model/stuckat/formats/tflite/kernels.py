"""What TFLite's int8 kernels compute. A product of NumPy scalars is in binary32 where theirs is."""

import logging
import math

import numpy as np

from stuckat.arrays import Array
from stuckat.errors import InputError
from stuckat.formats.runtimes import Runtime
from stuckat.spec.fixedpoint.activations import Activation, Clamp, Leaky, activation_named
from stuckat.spec.fixedpoint.constants import Scale
from stuckat.spec.fixedpoint.formats import Format
from stuckat.spec.fixedpoint.rounding import Rounding, round_reals

log = logging.getLogger(__name__)
INT8 = np.arange(-128, 128)
#: The relative error of a runtime's own exp, tanh or erf.
_CURVE_ERROR = 3e-7


def _split(real: float, above: bool = False) -> tuple[int, int]:
    """A multiplier of 31 bits, and the exponent of two that goes with it."""
    if not 0 <= real < 2**30:
        raise InputError(f"the scales give a multiplier of {real:g}, which TFLite cannot apply")
    mantissa, exponent = math.frexp(real)
    multiplier = math.floor(math.ldexp(mantissa, 31) + (1 if above else 0.5))
    if multiplier == 1 << 31:
        multiplier, exponent = multiplier // 2, exponent + 1
    return (0, 0) if exponent < -31 or not real else (multiplier, exponent)


def _scale(reals: Array | np.float32, once: bool = False) -> Scale:
    """LiteRT rounds a float64 product `once`, away from zero. So does half up, with the next multiplier above."""
    multipliers, exponents = np.array([_split(real, once) for real in np.ravel(reals).tolist()]).T
    return Scale(multipliers, 31 - exponents, rounding=Rounding.HALF_UP if once else Rounding.DOUBLE)


def dense_scale(source: Format, weight_scales: Array, output: Format, runtime: Runtime) -> Scale:
    """In float64. Before 13 October 2026, tflite-micro took a per-tensor product of the scales in float32."""
    return _scale(source.scale * weight_scales.astype(np.float64) / output.scale, runtime is Runtime.LITERT)


def bounds(clamp: Clamp, format: Format) -> tuple[int, int]:
    low, high = format.raw([clamp.low, clamp.high], Rounding.HALF_AWAY).tolist()
    return low, high


def _shifted(values: Array, bits: int) -> Array:
    return np.asarray(round_reals(np.ldexp(values, -bits), Rounding.HALF_AWAY), np.int64)


def _hard_swish(x: Array, source: Format, output: Format) -> Array:
    """In 16-bit fixed point, on inputs with 7 more bits."""

    def times(values: Array, multiplier: int) -> Array:
        return np.asarray((values * min(multiplier + (1 << 15) >> 16, 32767) + (1 << 14)) >> 15)

    def doubled(values: Array, times: int) -> Array:
        return np.asarray(np.clip(values << max(times, 0), -32768, 32767))

    fine = np.float32(source.scale) / np.float32(128)
    to_output, output_exponent = _split(float(fine / np.float32(output.scale)))
    to_gate, exponent = _split(float(fine / np.float32(3 / 32768)))
    if output_exponent > 0:
        raise InputError("the output scale of HARD_SWISH is too fine for TFLite to run it")
    gate = times(doubled(x * 128, exponent - 1), to_gate)
    gate = doubled(gate, 1) if exponent > 0 else _shifted(gate, -exponent)
    product = (gate + (1 << 15) >> 1) * times(x * 128, to_output)
    return _shifted(np.trunc(product / (1 << 15)), -output_exponent)


def _sampled(name: str, curve: Activation, x: Array, source: Format, output: Format) -> Array:
    steps = curve(x * source.scale) / output.scale
    doubt = _CURVE_ERROR * np.maximum(np.abs(steps), 1 / output.scale)
    inside = (steps + output.zero > output.min) & (steps + output.zero < output.max)
    if close := np.count_nonzero(inside & (np.abs(steps % 1 - 0.5) < doubt)):
        log.warning(
            "%d of the 256 values of a %s lie so near a tie that the runtime's may be one step away",
            close,
            name,
        )
    return _shifted(steps, 0)


def activation_table(name: str, source: Format, output: Format, runtime: Runtime) -> Array:
    """An activation operator's raw output for each of `INT8`."""
    curve, x, micro = activation_named(name), INT8 - source.zero, runtime is Runtime.MICRO
    step, output_step = np.float32(source.scale), np.float32(output.scale)
    if isinstance(curve, Clamp):
        if name == "relu6" and micro:  # it takes the output's format to be the input's
            return np.asarray(np.clip(INT8, *bounds(curve, source)))
        rescaled = _scale(step / output_step)(x)
        return np.asarray(np.clip(rescaled + output.zero, *bounds(curve, output)))
    if isinstance(curve, Leaky):
        if not micro:
            log.warning(
                "LEAKY_RELU is as in LiteRT's reference kernels; its XNNPACK delegate rounds otherwise"
            )
        above, below = (_scale(step * np.float32(slope) / output_step)(x) for slope in (1, curve.leak))
        steps = np.where(x >= 0, above, below)
    elif name == "hard_swish":
        steps = _hard_swish(x, source, output)
    else:
        fixed = {"sigmoid": (1 / 256, -128), "tanh": (1 / 128, 0)}.get(name)
        if fixed and ((output.scale, output.zero) != fixed or source.scale >= 4):
            raise InputError(
                f"an int8 {name} needs an input scale below 4, and outputs of scale {fixed[0]} and zero point "
                f"{fixed[1]}; convert the model again"
            )
        if micro and name.startswith("gelu"):
            log.warning("tflite-micro has no GELU, so its table is LiteRT's")
        steps = _sampled(name, curve, x, source, output)
    return np.asarray(np.clip(steps + output.zero, output.min, output.max))
