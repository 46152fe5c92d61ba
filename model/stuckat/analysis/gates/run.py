"""Every stuck pin of a netlist, or a sample of them; or flip-flops that flip once."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from stuckat.analysis.campaign.sampling import Sample, Stratum, check_confidence, hoeffding_bounds
from stuckat.analysis.campaign.schedule import Execution, run_chunks
from stuckat.analysis.gates.subject import Subject, subject_of
from stuckat.arrays import Array
from stuckat.errors import InputError
from stuckat.faults.sources import Indices, as_array
from stuckat.faults.tally import Tally
from stuckat.files import PathLike
from stuckat.hardware.dut.description import Dut, load_dut
from stuckat.hardware.gates.faults import UPSET, GateFaults
from stuckat.hardware.gates.netlist import Kind
from stuckat.hardware.gates.recording import Recording
from stuckat.hardware.gates.simulation import Outcomes, classify
from stuckat.hardware.gates.tables import MACHINES, Rules, Verdict
from stuckat.spec.criteria import criterion_of
from stuckat.spec.design import Design
from stuckat.spec.networks.dataset import Data, as_dataset, chosen_rows
from stuckat.spec.networks.fixed import require_fixed
from stuckat.spec.networks.network import Network
from stuckat.spec.redundancy.scheme import Redundancy

MAX_UPSETS = 10_000_000
_VECTORS, _STATE_ROWS = 16, 1 << 21  # in a chunk, at most


@dataclass(frozen=True, eq=False)
class _GateJob:
    run: Recording
    rules: Rules
    faults: GateFaults
    parallel = True

    @property
    def identity(self) -> object:
        """The trace follows from these."""
        compiled = self.run.compiled
        return compiled.program, compiled.initial, compiled.ram, self.run.feed, self.rules, self.faults

    @property
    def chunk_size(self) -> int:
        return MACHINES * int(np.clip(_STATE_ROWS // (len(self.run.compiled.ram) + 1), 1, _VECTORS))

    def fault_free(self) -> Tally:
        return Tally({})

    def __call__(self, indices: Indices) -> Tally:
        return Tally(classify(self.run, self.rules, self.faults.take(as_array(indices)))._asdict())


def simulate(
    subject: Subject, faults: GateFaults, execution: Execution | None = None
) -> tuple[Outcomes, int]:
    """Each fault's outcome, and how many machines that took. Equivalent faults share one."""
    simulated = subject.pins.simulated(faults)
    wide = int(simulated.value.max()) + 1
    keys = (subject.run.compiled.step[simulated.cell] * (UPSET + 1) + simulated.pin) * wide + simulated.value
    _, first, which = np.unique(keys, return_index=True, return_inverse=True)
    columns = run_chunks(
        _GateJob(subject.run, subject.rules, simulated.take(first)), range(len(first)), execution
    ).columns
    return Outcomes(*(columns[name][which] for name in Outcomes._fields)), len(first)


@dataclass(frozen=True, eq=False)
class GateCampaign:
    """`tried` are the faults that ran, and the `outcomes` have a row for each. Counts are of those, uncollapsed."""

    subject: Subject
    tried: GateFaults
    outcomes: Outcomes
    machines: int
    rows: Array  # of the data
    sample: Sample | None = None
    seed: int = 0
    confidence: float = 0.95

    @property
    def gates(self) -> int:
        return self.subject.netlist.gates

    @property
    def cycles(self) -> int:
        return self.subject.cycles

    @property
    def faults(self) -> int:
        return len(self.tried.cell)

    @property
    def all_faults(self) -> int:
        return sum(stratum.population for stratum in self.sample.strata) if self.sample else self.faults

    @property
    def is_upsets(self) -> bool:
        return bool(self.tried.pin[0] == UPSET)

    def count(self, verdict: Verdict) -> int:
        return int((self.outcomes.verdict == verdict).sum())

    masked = property(lambda self: self.count(Verdict.MASKED))
    detected = property(lambda self: self.count(Verdict.DETECTED))
    silent = property(lambda self: self.count(Verdict.SILENT))
    hung = property(lambda self: self.count(Verdict.HUNG))

    @cached_property
    def unflagged(self) -> Array:
        """Per fault: whether it is silent or hung."""
        return np.asarray(self.outcomes.verdict >= Verdict.SILENT)

    @cached_property
    def dangerous(self) -> Array:
        return np.asarray(self.outcomes.verdict != Verdict.MASKED)

    def share(self, which: Array) -> float:
        """Of all faults, from a truth value for each that was tried."""
        return float(np.average(which, weights=self.sample.weights if self.sample else None))

    def interval(self, which: Array) -> tuple[float, float] | None:
        return self.sample.interval(which, self.confidence) if self.sample else None

    @property
    def diagnostic_coverage(self) -> float | None:
        """The share of the dangerous faults that are detected."""
        return 1 - self.share(self.unflagged) / self.share(self.dangerous) if self.dangerous.any() else None

    @property
    def exposed(self) -> float:
        """The share of faults that change any port: the grade of the patterns as test vectors."""
        return self.share(self.outcomes.exposed)

    def groups(self, key: str) -> dict[str, Array]:
        """The faults of each `module`, `line` or `register`."""
        cells = self.subject.netlist.cells
        names, of_cell = np.unique([getattr(cell, key) or "" for cell in cells], return_inverse=True)
        own = of_cell[self.tried.cell]
        order = np.argsort(own, kind="stable")
        found, starts = np.unique(own[order], return_index=True)
        return dict(zip(names[found].tolist(), np.split(order, starts[1:]), strict=True))

    def bounds(self, which: Array) -> tuple[float, float]:
        """On a share within one group of a sample."""
        return hoeffding_bounds(float(which.mean()), len(which), self.confidence)


def _upsets(subject: Subject, count: int, rng: np.random.Generator) -> tuple[GateFaults, Sample]:
    """Equally many for each register, so that a small one is measured as well as a wide one."""
    registers, run = dict[str, list[int]](), subject.run
    for n, cell in enumerate(subject.netlist.cells):
        if cell.kind is Kind.FLOP and cell.module is not None:
            registers.setdefault(cell.register, []).append(n)
    if not registers:
        raise InputError("the design has no flip-flops to upset")
    flops, cycles = np.concatenate(list(registers.values())), int(run.beats[-1]) + 1 - run.feed.reset_cycles
    sizes = (
        [cycles * len(own) for own in registers.values()]
        if count >= len(registers)
        else [cycles * len(flops)]
    )
    strata, left = {}, count
    for k, n in enumerate(np.argsort(sizes, kind="stable").tolist()):
        drawn = np.sort(rng.choice(sizes[n], min(left // (len(sizes) - k), sizes[n]), replace=False))
        strata[n], left = Stratum(sum(sizes[:n]), sizes[n], 1, drawn), left - len(drawn)
    sample = Sample([strata[n] for n in sorted(strata)])
    flop, cycle = np.divmod(sample.indices, cycles)
    return GateFaults(flops[flop], np.full(len(flop), UPSET), cycle + run.feed.reset_cycles), sample


def prepare_gates(
    network: Network,
    data: Data,
    *,
    redundancy: Redundancy | None = None,
    lanes: int | None = None,
    dut: PathLike | Dut | None = None,
    max_error: float | None = None,
    rows: Sequence[int] | None = None,
) -> tuple[Subject, Array]:
    """The netlist with its fault-free run on some rows of the data, by default all; and those rows."""
    fixed, x = require_fixed(network, "a netlist"), as_dataset(data).x
    if dut is not None and lanes:
        raise InputError("--lanes is for stuckat's own RTL, and has no effect with --dut")
    design = Design(fixed, redundancy, None, lanes, criterion_of(max_error, None))
    chosen = chosen_rows(rows, len(x))
    described = dut if dut is None or isinstance(dut, Dut) else load_dut(dut)
    return subject_of(design, fixed.encode(x[chosen]), described), chosen


def run_gates_of(
    subject: Subject,
    rows: Array,
    *,
    sample: int | None = None,
    upsets: int | None = None,
    confidence: float = 0.95,
    seed: int = 0,
    execution: Execution | None = None,
) -> GateCampaign:
    rng, numbers, drawn = np.random.default_rng(seed), subject.pins.numbers, None
    if upsets is not None:
        faults, drawn = _upsets(subject, upsets, rng)
    elif not len(numbers):
        raise InputError("the design has no gates: its outputs are constants, or its inputs")
    else:
        if sample is not None and sample < len(numbers):
            drawn = Sample(
                [Stratum(0, len(numbers), 1, np.sort(rng.choice(len(numbers), sample, replace=False)))]
            )
        faults = subject.pins.at(numbers[drawn.indices] if drawn else numbers)
    return GateCampaign(subject, faults, *simulate(subject, faults, execution), rows, drawn, seed, confidence)


def run_gates(
    network: Network,
    data: Data,
    *,
    redundancy: Redundancy | None = None,
    lanes: int | None = None,
    dut: PathLike | Dut | None = None,
    max_error: float | None = None,
    rows: Sequence[int] | None = None,
    sample: int | None = None,
    upsets: int | None = None,
    confidence: float = 0.95,
    seed: int = 0,
    execution: Execution | None = None,
) -> GateCampaign:
    """Every pin of the design's netlist stuck at 0 and at 1, or a `sample` of those; or so many `upsets`.

    It runs stuckat's RTL, or the design that `dut` describes, on the `rows` of the data.
    """
    check_confidence(confidence)
    if sample is not None and upsets is not None:
        raise InputError("choose one of a sample of the stuck pins, and upsets")
    if not all(count is None or 1 <= count <= MAX_UPSETS for count in (sample, upsets)):
        raise InputError(
            f"a sample has 1 to {MAX_UPSETS:,} faults; got {upsets if sample is None else sample}"
        )
    prepared = prepare_gates(
        network, data, redundancy=redundancy, lanes=lanes, dut=dut, max_error=max_error, rows=rows
    )
    return run_gates_of(
        *prepared, sample=sample, upsets=upsets, confidence=confidence, seed=seed, execution=execution
    )
