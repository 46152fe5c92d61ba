"""Running a chunk of faults on a target, and counting what each one does."""

from dataclasses import dataclass, field, replace

import numpy as np

from stuckat.arrays import Array
from stuckat.errors import InputError
from stuckat.faults.compare import Difference, differing_patterns, first_difference
from stuckat.faults.design import Design
from stuckat.faults.golden import Run, run_copy, run_design
from stuckat.faults.lists import FaultList, Indices
from stuckat.stopping import raise_if_stopped
from stuckat.targets.base import FaultSets, Golden, Target
from stuckat.targets.simulator import Simulator

#: Every per-fault column that a campaign can have.
COLUMNS = {
    "active": np.bool_,  # the fault changes the word that is read
    "wrong": np.int32,  # decisions that differ from the fault-free network's
    "correct": np.int32,  # patterns decided as labelled
    "mse": np.float64,  # of the real outputs, against the fault-free ones
    "mape": np.float64,  # likewise, in percent
    "mismatches": np.int32,  # patterns on which the target and the model differ in any value
    "visible": np.bool_,  # the fault changed some value that the target shows, so a dead saboteur would show
}
_CHUNK_SECONDS = 8.0
_CHUNK_VALUES = 2_000_000


@dataclass(frozen=True)
class Mismatch:
    """A set of faults under which a target differed from the model, and where it first did."""

    faults: tuple[str, ...]
    difference: Difference

    def __str__(self) -> str:
        return f"{' + '.join(self.faults) or 'no fault'}, {self.difference}"


@dataclass(frozen=True, eq=False)
class Tally:
    """Columns with a row per fault, and the first mismatch among those faults."""

    columns: dict[str, Array]
    mismatch: Mismatch | None = None
    totals: dict[str, Array] = field(default_factory=dict)  # summed over the faults


def output_errors(healthy: Array, faulty: Array) -> tuple[float, float]:
    """MSE and MAPE. A percentage of zero has no meaning, so MAPE leaves out outputs that should be zero."""
    error, nonzero = faulty - healthy, healthy != 0
    mape = 100 * np.abs(error[nonzero] / healthy[nonzero]).sum() / max(nonzero.sum(), 1)
    return float(np.mean(error**2)), float(mape)


def tally_sets(
    design: Design, target: Target, x: Array, fault_sets: FaultSets, expected: Array | None, errors: bool
) -> Tally:
    """Run each set of faults. Any target but the model itself is compared with the model as it goes."""
    network, trace = design.network, run_copy(design, x, ())
    healthy = run_design(design, x, (), trace)
    outside = replace(healthy, copies=())  # all that a board shows
    rows: list[dict[str, float]] = []
    mismatch = None
    for faults, run in zip(fault_sets, target.run(design, x, fault_sets), strict=True):
        raise_if_stopped()
        row = score(design, healthy, run, expected, errors)
        if not isinstance(target, Golden):
            model = run_design(design, x, faults, trace)
            row["mismatches"] = differing_patterns(network, model, run).sum()
            row["visible"] = bool(
                differing_patterns(network, model, healthy if run.copies else outside).any()
            )
            if row["mismatches"] and not mismatch and (difference := first_difference(network, model, run)):
                mismatch = Mismatch(tuple(map(str, faults)), difference)
        rows.append(row)
    return Tally({name: np.array([row[name] for row in rows], COLUMNS[name]) for name in rows[0]}, mismatch)


def score(design: Design, healthy: Run, run: Run, expected: Array | None, errors: bool) -> dict[str, float]:
    """One run's columns."""
    row: dict[str, float] = {"wrong": int(np.count_nonzero(run.decisions != healthy.decisions))}
    if expected is not None:
        row["correct"] = (run.decisions == expected).all(axis=1).sum()
    if errors:
        real = design.network.real_outputs
        row["mse"], row["mape"] = output_errors(real(healthy.outputs), real(run.outputs))
    return row


@dataclass(frozen=True, eq=False)
class TargetJob:
    """A campaign's work on a target, fault by fault."""

    faults: FaultList
    target: Target
    x: Array
    expected: Array | None = None
    errors: bool = False

    def __post_init__(self) -> None:
        if isinstance(self.target, Simulator) and self.target.waves:
            raise InputError("a waveform shows a single run; name its faults with cosim or predict")

    @property
    def chunk_size(self) -> int:
        """Long enough to hide a simulator's start, and short enough to bound memory and lost work."""
        design = self.faults.design
        values = design.network.first_unit[-1] * design.redundancy.copies
        by_time, by_memory = _CHUNK_SECONDS / self.target.seconds(design), _CHUNK_VALUES / values
        return max(1, min(int(min(by_time, by_memory) / len(self.x)), 4096))

    @property
    def parallel(self) -> bool:
        return self.target.parallel

    def fault_free(self) -> Tally:
        return tally_sets(self.faults.design, self.target, self.x, [()], self.expected, self.errors)

    def __call__(self, indices: Indices) -> Tally:
        fault_sets = [[self.faults[int(index)]] for index in indices]
        tally = tally_sets(self.faults.design, self.target, self.x, fault_sets, self.expected, self.errors)
        return Tally({"active": self.faults.active(indices), **tally.columns}, tally.mismatch)
