"""An output stage as hdl/stuckat_activation.v builds it."""

from collections.abc import Iterable
from enum import IntEnum

from stuckat.fixedpoint.stages import UNBOUNDED, FixedStage, Lookup, Narrowing, Rescaling, Thresholding


class Form(IntEnum):
    """The Verilog's STAGE."""

    NARROWS = 0
    CLAMPS = 1
    SCALES = 2
    COMPARES = 3


_LEAD = {Form.NARROWS: 0, Form.CLAMPS: 2, Form.SCALES: 5, Form.COMPARES: 2}


def front(stage: FixedStage) -> Narrowing | Rescaling | Thresholding:
    """What takes the accumulator: the stage, or its table's bins."""
    return stage.bins if isinstance(stage, Lookup) else stage


def is_built(stage: FixedStage) -> bool:
    """A subclass may compute anything, so it is not."""
    return {type(stage), type(front(stage))} <= {Narrowing, Rescaling, Thresholding, Lookup}


def form(stage: FixedStage) -> Form:
    if not isinstance(first := front(stage), Narrowing):
        return Form.SCALES if isinstance(first, Rescaling) else Form.COMPARES
    is_bare = first.floor in (-UNBOUNDED, 0) and first.ceiling == UNBOUNDED and first.leak is None
    return Form.NARROWS if is_bare else Form.CLAMPS


def lead(stages: Iterable[FixedStage]) -> int:
    """The cycles that an activation of these stages takes past the usual two."""
    return max((_LEAD[form(stage)] for stage in stages), default=0)


def limits(stage: FixedStage) -> tuple[int, int]:
    """The Verilog's LOW and HIGH."""
    if isinstance(first := front(stage), Rescaling):
        return first.bounds
    if isinstance(first, Thresholding):
        return first.first, first.first + first.stride * first.thresholds.values.shape[1]
    return (first.floor, first.ceiling) if form(stage) is Form.CLAMPS else (0, 0)
