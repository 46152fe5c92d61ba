"""A stage's bounds hold for every accumulator of a range, and are tight enough to be of use."""

import numpy as np
import pytest

from stuckat.spec.fixedpoint.activations import ACTIVATIONS
from stuckat.spec.fixedpoint.rounding import Overflow, Rounding
from stuckat.spec.fixedpoint.stages import Lookup, Narrowing

WRAPPING = {"rounding": Rounding.HALF_EVEN, "overflow": Overflow.WRAP}
STAGES = {
    "saturating": Narrowing(2, 5),
    "wrapping": Narrowing(2, 5, **WRAPPING),
    "unsigned": Narrowing(1, 6, unsigned=True, **WRAPPING),
    "leaky": Narrowing(0, 6, leak=20_000, **WRAPPING),
    "shifted left": Narrowing(-2, 8, ceiling=100, **WRAPPING),
    "table": Lookup(Narrowing(3, 6), np.random.default_rng(0).integers(-99, 99, 64)),
    **{name: ACTIVATIONS[name] for name in ("gelu", "hard_swish", "tanh")},
}


@pytest.mark.parametrize("name", STAGES)
def test_the_bounds_hold_for_every_range(name):
    stage = STAGES[name]
    acc = np.arange(-300, 300) / 64 if name in ACTIVATIONS else np.arange(-300, 300)
    outputs = stage(acc)
    for first in range(0, len(acc), 3):
        least, greatest = stage.output_bounds(np.full_like(acc[first:], acc[first]), acc[first:])
        assert (least <= np.minimum.accumulate(outputs[first:])).all()
        assert (greatest >= np.maximum.accumulate(outputs[first:])).all()
        assert least[0] == greatest[0]
    least, greatest = stage.output_bounds(acc[:-1], acc[1:])
    assert np.mean(greatest - least <= np.abs(np.diff(outputs)) + 0.02) > 0.9
