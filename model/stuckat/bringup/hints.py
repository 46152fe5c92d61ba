"""What would fit, when a user's design differs from the model without any fault."""

from collections.abc import Iterator
from dataclasses import replace

import numpy as np

from stuckat.arrays import Array
from stuckat.bringup.mistakes import MISTAKES
from stuckat.bringup.scene import Scene
from stuckat.design.design import Design
from stuckat.fixedpoint.rounding import Overflow, Rounding
from stuckat.readers.capture import Holds
from stuckat.targets.base import Target
from stuckat.targets.simulator import Simulator
from stuckat.targets.tally import Mismatch

_MOST_ROWS = 256
_MOST_HINTS = 3
_MOST_SHIFT = 8  # patterns
_VERBS = {"floor": "floors", "saturate": "saturates", "wrap": "wraps"}


def _does(mode: Rounding | Overflow) -> str:
    return _VERBS.get(mode, f"rounds {mode.replace('_', ' ').replace('-', ' ')}")


def _wordings(scene: Scene) -> dict[str, str]:
    network, found = scene.network, {}
    for kind, own in (("rounding", network.rounding), ("overflow", network.overflow)):
        for mode in type(own):
            found[f"another {kind} mode: {mode}"] = (
                f"your design {_does(mode)} where the network {_does(own)}"
            )
    return found


def _in_transit(scene: Scene, seen: Array) -> Iterator[str]:
    """Mistakes in the description of its ports."""
    healthy, rows = scene.healthy, len(seen)
    for shift in range(1, min(_MOST_SHIFT, rows // 4) + 1):
        if np.array_equal(seen[shift:], healthy[:-shift]):
            yield f"its results come {shift} pattern(s) late: its latency or its valid is wrong"
        if np.array_equal(seen[:-shift], healthy[shift:]):
            yield f"its results come {shift} pattern(s) early: its latency or its valid is wrong"
    for inputs, outputs, which in ((1, -1, "outputs"), (-1, 1, "inputs"), (-1, -1, "inputs and outputs")):
        if np.array_equal(seen[:, ::outputs], scene.outputs(scene.x[:, ::inputs])):
            yield f"its {which} are in reverse order: the first must come first, or lie in the lowest bits"
            break


def likely_mistakes(design: Design, x: Array, target: Target, first: Mismatch | None) -> list[str]:
    """Sentences for a verdict, from one more run of the first real patterns `x`."""
    if not (first and not first.faults and isinstance(target, Simulator) and target.dut):
        return []
    start = max(first.difference.pattern + 1 - _MOST_ROWS, 0)
    scaled = design.fixed.scaled(x[start : start + _MOST_ROWS])
    (run,) = replace(target, waves=None).run(design, design.fixed.converted(scaled), [()])
    scene = Scene(design, scaled, next(holds for holds in Holds if holds in run.shown))
    seen, wordings = scene.seen(run), _wordings(scene)
    if np.array_equal(seen, scene.healthy):
        is_decision = "decisions" in run.shown and first.difference.quantity == "decision"
        return [
            "Its scores are right, so look at how it decides: a tie goes to the lowest class."
        ] * is_decision
    fitting = list(_in_transit(scene, seen))
    for name, predict in (outcome for mistake in MISTAKES for outcome in mistake(scene)):
        if (values := predict()) is not None and np.array_equal(values, seen):
            fitting.append(wordings.get(name, name))
    fits = f"This would fit its {scene.holds} on all {len(seen):,} patterns tried"
    hints = [f"{fits}: {hint}." for hint in list(dict.fromkeys(fitting))[:_MOST_HINTS]]
    return hints or [f"None of the usual mistakes gives its {scene.holds}."]
