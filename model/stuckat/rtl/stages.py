"""An output stage as the parameters of hdl/stuckat_activation.v. No other file of this group tells stages apart."""

from collections.abc import Iterable
from enum import IntEnum
from typing import NamedTuple

from stuckat.errors import InputError
from stuckat.spec.fixedpoint.constants import UNBOUNDED
from stuckat.spec.fixedpoint.rounding import Overflow
from stuckat.spec.fixedpoint.stages import LEAK_BITS, Lookup, Narrowing, Rescaling, Stage, Thresholding


class Circuit(IntEnum):
    """The Verilog's STAGE: what the accumulator passes first."""

    NARROWS = 0
    CLAMPS = 1
    SCALES = 2
    COMPARES = 3


_EXTRA_LATENCY = {Circuit.NARROWS: 0, Circuit.CLAMPS: 2, Circuit.SCALES: 5, Circuit.COMPARES: 2}


class StageParameters(NamedTuple):
    """One layer's entries in the parameters STAGE, LOW, HIGH, OUT_SHIFT, RELU, NARROW, LEAK and INDEX_BITS."""

    circuit: Circuit
    low: int = 0
    high: int = 0
    shift: int = 0
    relu: bool = False
    narrow: bool = False
    leak: int = 0
    index_bits: int = 0  # of a table that follows


def _of_narrowing(stage: Narrowing) -> StageParameters:
    narrows = StageParameters(
        Circuit.NARROWS,
        shift=stage.shift,
        relu=stage.floor == 0,
        narrow=stage.narrow and stage.overflow is Overflow.SATURATE,
    )
    if stage.floor in (-UNBOUNDED, 0) and stage.ceiling == UNBOUNDED and stage.leak is None:
        return narrows
    leak = 1 << LEAK_BITS if stage.leak is None else stage.leak
    return narrows._replace(circuit=Circuit.CLAMPS, low=stage.floor, high=stage.ceiling, leak=leak)


def stage_parameters(stage: Stage) -> StageParameters | None:
    """None for a stage that the RTL lacks. That includes any subclass, which may compute anything."""
    if type(stage) is Narrowing:
        return _of_narrowing(stage)
    if type(stage) is Rescaling:
        return StageParameters(Circuit.SCALES, *stage.bounds)
    if type(stage) is Thresholding:
        steps = stage.thresholds.values.shape[1]
        return StageParameters(Circuit.COMPARES, low=stage.first, high=stage.first + stage.stride * steps)
    if type(stage) is Lookup and (bins := stage_parameters(stage.bins)):
        return bins._replace(index_bits=len(stage.entries).bit_length() - 1)
    return None


def built_stages(stages: Iterable[Stage]) -> list[StageParameters]:
    """For each layer in turn. It refuses a stage that the RTL lacks."""
    built = []
    for k, stage in enumerate(stages):
        parameters = stage_parameters(stage)
        if parameters is None:
            raise InputError(f"the RTL cannot compute layer {k}'s output stage, {type(stage).__name__}")
        built.append(parameters)
    return built


def extra_latency(stages: Iterable[Stage], is_guarded: bool) -> int:
    """The cycles that an activation of these stages takes past the usual two. Each decoder on its way adds one."""
    stage_cycles = table_cycles = 0
    for stage in built_stages(stages):
        has_decoder = is_guarded and stage.circuit in (Circuit.SCALES, Circuit.COMPARES)
        stage_cycles = max(stage_cycles, _EXTRA_LATENCY[stage.circuit] + has_decoder)
        table_cycles = max(table_cycles, int(is_guarded and stage.index_bits > 0))
    return stage_cycles + table_cycles
