"""Counting what each set of faults does."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from typing import Any, Protocol

import numpy as np

from stuckat.arrays import Array
from stuckat.faults.names import listed
from stuckat.faults.sources import FaultSets, Indices
from stuckat.spec.compare import Mismatch, check_run, differing_patterns
from stuckat.spec.design import Design
from stuckat.spec.golden import Run, forward, run_design, verdicts
from stuckat.spec.networks.network import Decision
from stuckat.threads import raise_if_stopped

MAX_CONFUSED = 256  # classes
#: Every per-fault column that a campaign can have.
COLUMNS = {
    "active": np.bool_,  # the fault changes the word that is read
    "wrong": np.int32,  # decisions that differ from the fault-free network's
    "correct": np.int32,  # patterns decided as labelled
    "mse": np.float64,  # of the real outputs, against the fault-free ones
    "mape": np.float64,  # likewise, in percent
    "max_error": np.float64,  # the farthest that any real output moves
    "mismatches": np.int32,  # patterns on which the target and the model differ in any value
    "visible": np.bool_,  # the fault changed some value that the target shows, so a dead saboteur would show
    "noticed": np.bool_,  # one of the design's own assertions failed, where it has any
}


@dataclass(frozen=True, eq=False)
class Tally:
    """Columns with a row per set of faults, and the first mismatch among them."""

    columns: dict[str, Array]
    mismatch: Mismatch | None = None
    totals: dict[str, Array] = field(default_factory=dict)  # summed over the faults
    assertion: str | None = None  # the first of the design's own that failed, with its faults


class Job(Protocol):
    """Work on any chunk of one fault source: a dataclass of its inputs, whose results do not depend on the cut."""

    @property
    def chunk_size(self) -> int: ...

    @property
    def parallel(self) -> bool: ...

    def fault_free(self) -> Tally: ...

    def __call__(self, indices: Indices) -> Tally: ...


def output_errors(healthy: Array, faulty: Array) -> tuple[float, float]:
    """MSE and MAPE. A percentage of zero has no meaning, so MAPE leaves out outputs that should be zero."""
    error, nonzero = faulty - healthy, healthy != 0
    mape = 100 * np.abs(error[nonzero] / healthy[nonzero]).sum() / max(nonzero.sum(), 1)
    return float(np.mean(error**2)), float(mape)


def tally_runs(
    design: Design,
    x: Array,
    fault_sets: FaultSets,
    runs: Sequence[Run],
    expected: Array | None,
    errors: bool,
    check: bool,
) -> Tally:
    """Score a target's run under each set of faults. With `check`, compare each with the golden model too."""
    network, trace = design.network, forward(design.network, x)
    healthy = run_design(design, x, (), trace)
    rows: list[dict[str, float]] = []
    mismatch = assertion = None
    confused = np.zeros(confused_classes(design) ** 2, np.int64)
    for faults, run in zip(fault_sets, runs, strict=True):
        raise_if_stopped()
        model = run_design(design, x, faults, trace) if check else run
        row = score(design, x, healthy, whole := run.completed_by(model), expected, errors)
        if row["wrong"]:
            confused += confusions(design, x, healthy, whole)
        if check:
            row["mismatches"], found = check_run(network, faults, model, run)
            seen = replace(healthy, copies=healthy.copies if run.copies else (), shown=run.shown)
            row["visible"] = bool(differing_patterns(network, model, seen).any())
            mismatch = mismatch or found
        if run.failed_assertions is not None:
            row["noticed"] = bool(run.failed_assertions)
        if run.failed_assertions and not assertion:
            assertion = f"with {listed(faults)}: {run.failed_assertions[0]}"
        rows.append(row)
    return Tally(columns_of(rows), mismatch, {"confusions": confused}, assertion)


def columns_of(rows: Sequence[Mapping[str, Any]]) -> dict[str, Array]:
    return {name: np.array([row[name] for row in rows], COLUMNS.get(name)) for name in rows[0]}


def confused_classes(design: Design) -> int:
    """Among how many values a decision's confusions are counted: 0 for none, or for too many."""
    if design.network.decision is Decision.ARGMAX:
        return design.network.outputs if design.network.outputs <= MAX_CONFUSED else 0
    return 2 if design.decisions_per_pattern else 0


def confusions(
    design: Design, x: Array, healthy: Run, run: Run, patterns: Array | slice = slice(None)
) -> Array:
    """The wrong decisions, counted by `fault-free * classes + faulty`."""
    classes, (before, after) = (
        confused_classes(design),
        (verdicts(design, x, healthy, r)[patterns] for r in (healthy, run)),
    )
    return np.bincount((before * classes + after)[(before != after) & (classes > 0)], minlength=classes**2)


def score(
    design: Design, x: Array, healthy: Run, run: Run, expected: Array | None, errors: bool
) -> dict[str, float]:
    """One run's columns."""
    before, after = verdicts(design, x, healthy, healthy), verdicts(design, x, healthy, run)
    row: dict[str, float] = {"wrong": int(np.count_nonzero(after != before))}
    if expected is not None:
        row["correct"] = (after == expected).all(axis=1).sum()
    if errors:
        real = design.network.real_outputs
        row["mse"], row["mape"] = output_errors(real(healthy.outputs), real(run.outputs))
        row["max_error"] = np.abs(run.outputs - healthy.outputs).max() * design.network.output_step
    return row
