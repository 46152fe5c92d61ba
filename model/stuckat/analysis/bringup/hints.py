"""What would fit, when a user's design differs from the model."""

from collections.abc import Iterable, Iterator
from dataclasses import replace
from functools import partial

import numpy as np

from stuckat.analysis.bringup.context import CaptureContext
from stuckat.analysis.bringup.mistakes import Mistake, usual_mistakes
from stuckat.analysis.campaign.cosim import Cosim
from stuckat.arrays import Array
from stuckat.errors import CheckError
from stuckat.faults.names import resolve
from stuckat.faults.targets import Target
from stuckat.formats.captures.capture import Holds
from stuckat.hardware.simulation.simulator import Simulator
from stuckat.spec.compare import Mismatch
from stuckat.spec.design import Design
from stuckat.spec.fixedpoint.rounding import Overflow, Rounding
from stuckat.spec.networks.network import DecidesOn, Decision, Network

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


def _wordings(context: CaptureContext) -> dict[str, str]:
    """Some mistakes' names, as they are said of a user's design."""
    wordings = {}
    for kind, actual in (("rounding", context.network.rounding), ("overflow", context.network.overflow)):
        for mode in type(actual):
            wordings[f"another {kind} mode: {mode}"] = (
                f"your design {_does(mode)} where the network {_does(actual)}"
            )
    return wordings


def _port_mistakes(context: CaptureContext, values: Array) -> Iterator[str]:
    """Mistakes in the description of its ports."""
    fault_free = context.fault_free
    for shift in range(1, min(_MOST_SHIFT, len(values) // 4) + 1):
        if np.array_equal(values[shift:], fault_free[:-shift]):
            yield f"its results come {shift} pattern(s) late: its latency or its valid is wrong"
        if np.array_equal(values[:-shift], fault_free[shift:]):
            yield f"its results come {shift} pattern(s) early: its latency or its valid is wrong"
    for input_step, output_step, what in (
        (1, -1, "outputs"),
        (-1, 1, "inputs"),
        (-1, -1, "inputs and outputs"),
    ):
        if np.array_equal(values[:, ::output_step], context.of_inputs(context.x[:, ::input_step])):
            yield f"its {what} are in reverse order: the first must come first, or lie in the lowest bits"
            break


def _decision_mistakes(context: CaptureContext) -> list[Mistake]:
    if context.holds is not Holds.DECISIONS:
        return []
    actual = context.network.decides_on
    other = DecidesOn.OUTPUTS if actual is DecidesOn.ACCUMULATORS else DecidesOn.ACCUMULATORS
    changed = context.with_network(replace(context.network, decides_on=other))
    name = f"your design decides on the {other} where the network decides on the {actual}"
    return [Mistake(name, partial(changed.of_inputs, context.x))]


def _fitting(context: CaptureContext, values: Array, mistakes: Iterable[Mistake]) -> Iterator[str]:
    wordings = _wordings(context)
    for name, predict in mistakes:
        predicted = predict()
        if predicted is not None and np.array_equal(predicted, values):
            yield wordings.get(name, name)


def _decision_rule(network: Network) -> str:
    ties = "0 is not positive" if network.decision is Decision.SIGN else "a tie goes to the lowest class"
    return f"the network decides on its {network.decides_on}, and {ties}"


def _look_at_decisions(hint: str) -> str:
    return f"Its scores are right, so look at how it decides: {hint}."


def _decision_hints(context: CaptureContext, decisions: Array) -> list[str]:
    """For a design whose scores are right."""
    if np.array_equal(decisions, context.fault_free):
        return []
    hint = next(_fitting(context, decisions, _decision_mistakes(context)), _decision_rule(context.network))
    return [_look_at_decisions(hint)]


def likely_mistakes(design: Design, x: Array, target: Target, first: Mismatch | None) -> list[str]:
    """Sentences for a verdict, from one more run of the real patterns `x` up to the first mismatch."""
    if not (first and isinstance(target, Simulator) and target.dut):
        return []
    start = max(first.difference.pattern + 1 - _MOST_ROWS, 0)
    scaled = design.fixed.scaled(x[start : start + _MOST_ROWS])
    faults = resolve(design, first.faults)
    try:
        (run,) = replace(target, waves=None).run(design, design.fixed.converted(scaled), [faults])
    except CheckError as error:  # it must not take the place of the verdict
        return [f"On other patterns, {error}."]
    context = CaptureContext(design, scaled, next(holds for holds in Holds if holds in run.shown))
    values = context.captured(run)
    is_fault_free = np.array_equal(values, context.fault_free)
    if faults:
        if not np.array_equal(values, context.under_faults(faults)):
            return [_IGNORED] if is_fault_free else []
        only_decisions_differ = (
            first.difference.quantity == "decision" and context.holds is not Holds.DECISIONS
        )
        return [_look_at_decisions(_decision_rule(design.fixed))] if only_decisions_differ else []
    if is_fault_free:
        if "decisions" not in run.shown:
            return []
        return _decision_hints(replace(context, holds=Holds.DECISIONS), run.decisions)
    mistakes = [*_decision_mistakes(context), *usual_mistakes(context)]
    fitting = dict.fromkeys([*_port_mistakes(context, values), *_fitting(context, values, mistakes)])
    tried = f"all {len(values):,} patterns" if len(values) > 1 else "the one pattern"
    fits = f"This would fit its {context.holds} on {tried} tried"
    hints = [f"{fits}: {hint}." for hint in list(fitting)[:_MOST_HINTS]]
    return hints or [f"None of the usual mistakes gives its {context.holds}."]


def likely_mistakes_on_raw(design: Design, x: Array, target: Target, first: Mismatch | None) -> list[str]:
    """The same for raw patterns, which are past the input scaling."""
    unscaled = replace(design, network=replace(design.fixed, scaling=None))
    return likely_mistakes(unscaled, design.fixed.real_inputs(x), target, first)


def cosim_hints(result: Cosim, x: Array) -> list[str]:
    """For its first mismatch on the real patterns `x`, or else on the drill's."""
    design, drill = result.fault_list.design, result.drill
    if result.first_mismatch or not drill or drill.failed_x is None:
        return likely_mistakes(design, x, result.target, result.first_mismatch)
    return likely_mistakes_on_raw(design, drill.failed_x, result.target, drill.first_mismatch)
