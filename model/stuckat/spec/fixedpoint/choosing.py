"""Which output stage a fixed-point layer has, from its activation, its formats and its constants."""

import math

from stuckat.spec.fixedpoint.activations import Activation, Clamp, Leaky
from stuckat.spec.fixedpoint.constants import UNBOUNDED, Scale, Table, Thresholds
from stuckat.spec.fixedpoint.formats import Encoding, Format
from stuckat.spec.fixedpoint.rounding import Overflow, Rounding
from stuckat.spec.fixedpoint.stages import LEAK_BITS, Lookup, Narrowing, Rescaling, Stage, Thresholding


def needs_table(activation: Activation) -> bool:
    return not isinstance(activation, Clamp | Leaky)


def _as_accumulator(real: float, acc_frac: int) -> int:
    return round(max(-UNBOUNDED, min(real * 2.0**acc_frac, UNBOUNDED)))


def narrowing(
    activation: Activation, acc_frac: int, output: Format, rounding: Rounding, overflow: Overflow
) -> Narrowing:
    """The stage of a layer without a scale, thresholds or a table."""
    clamp = activation if isinstance(activation, Clamp) else Clamp()
    return Narrowing(
        shift=acc_frac - output.frac,
        bits=output.bits,
        rounding=rounding,
        overflow=overflow,
        floor=_as_accumulator(clamp.low, acc_frac),
        ceiling=_as_accumulator(clamp.high, acc_frac),
        leak=round(math.ldexp(activation.leak, LEAK_BITS)) if isinstance(activation, Leaky) else None,
        unsigned=output.encoding is Encoding.UNSIGNED,
        narrow=output.narrow,
    )


def fixed_stage(
    activation: Activation,
    acc_frac: int,
    output: Format,
    rounding: Rounding,
    overflow: Overflow,
    table: Table | None = None,
    scale: Scale | None = None,
    thresholds: Thresholds | None = None,
) -> Stage:
    """The stage of a layer whose accumulators have `acc_frac` fraction bits."""
    if thresholds:
        return Thresholding(thresholds, output.min, output.stride)
    if table:
        bins = Narrowing(acc_frac - table.frac, table.index_bits)
        return Lookup(Rescaling(scale, 0, bins.bounds) if scale else bins, table.values)
    if scale:
        assert isinstance(activation, Clamp)
        low, high = output.raw([activation.low, activation.high]).tolist()
        return Rescaling(scale, output.zero, (low, high))
    return narrowing(activation, acc_frac, output, rounding, overflow)
