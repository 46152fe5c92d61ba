"""What would fit, when a user's design differs from the model."""

from collections.abc import Iterator
from dataclasses import replace
from functools import partial

import numpy as np

from stuckat.analysis.bringup.mistakes import MISTAKES, Outcomes
from stuckat.analysis.bringup.scene import Scene
from stuckat.arrays import Array
from stuckat.errors import CheckError
from stuckat.faults.names import resolve
from stuckat.faults.targets import Target
from stuckat.formats.captures.capture import Holds
from stuckat.hardware.simulation.simulator import Simulator
from stuckat.spec.compare import Mismatch
from stuckat.spec.design import Design
from stuckat.spec.fixedpoint.rounding import Overflow, Rounding
from stuckat.spec.networks.network import DecidesOn, Decision

_MOST_ROWS = 256
_MOST_HINTS = 3
_MOST_SHIFT = 8  # patterns
_IGNORED = (
    "It gave the fault-free results under that fault: its logic may read another copy of the word than "
    "[registers] names, or something that it worked out from the word earlier."
)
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


def _deciding(scene: Scene) -> Outcomes:
    own = scene.network.decides_on
    for other in [each for each in DecidesOn if each is not own and scene.holds is Holds.DECISIONS]:
        changed = replace(
            scene, design=replace(scene.design, network=replace(scene.network, decides_on=other))
        )
        name = f"your design decides on the {other} where the network decides on the {own}"
        yield name, partial(changed.outputs, scene.x)


def _fitting(scene: Scene, seen: Array, outcomes: Outcomes) -> Iterator[str]:
    wordings = _wordings(scene)
    for name, predict in outcomes:
        if (values := predict()) is not None and np.array_equal(values, seen):
            yield wordings.get(name, name)


def _of_decisions(scene: Scene, seen: Array) -> list[str]:
    """Where the scores that it shows are right."""
    if np.array_equal(seen, scene.healthy):
        return []
    own = scene.network.decides_on
    fitting = list(_fitting(scene, seen, _deciding(scene)))
    rule = f"the network decides on its {own}, " + (
        "and 0 is not positive"
        if scene.network.decision is Decision.SIGN
        else "and a tie goes to the lowest class"
    )
    return [f"Its scores are right, so look at how it decides: {fitting[0] if fitting else rule}."]


def likely_mistakes(design: Design, x: Array, target: Target, first: Mismatch | None) -> list[str]:
    """Sentences for a verdict, from one more run of the real patterns `x` up to the first mismatch."""
    if not (first and isinstance(target, Simulator) and target.dut):
        return []
    start = max(first.difference.pattern + 1 - _MOST_ROWS, 0)
    scaled, faults = design.fixed.scaled(x[start : start + _MOST_ROWS]), resolve(design, first.faults)
    try:
        (run,) = replace(target, waves=None).run(design, design.fixed.converted(scaled), [faults])
    except CheckError as error:  # it must not take the place of the verdict
        return [f"On other patterns, {error}."]
    scene = Scene(design, scaled, next(holds for holds in Holds if holds in run.shown))
    seen = scene.seen(run)
    if faults:
        return [_IGNORED] * (
            np.array_equal(seen, scene.healthy) and not np.array_equal(seen, scene.under(faults))
        )
    if np.array_equal(seen, scene.healthy):
        return (
            _of_decisions(replace(scene, holds=Holds.DECISIONS), run.decisions)
            if "decisions" in run.shown
            else []
        )
    usual = (outcome for mistake in (_deciding, *MISTAKES) for outcome in mistake(scene))
    fitting = dict.fromkeys([*_in_transit(scene, seen), *_fitting(scene, seen, usual)])
    fits = f"This would fit its {scene.holds} on all {len(seen):,} patterns tried"
    hints = [f"{fits}: {hint}." for hint in list(fitting)[:_MOST_HINTS]]
    return hints or [f"None of the usual mistakes gives its {scene.holds}."]
