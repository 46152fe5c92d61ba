"""Every stuck pin of a netlist, or a sample of them; or flip-flops that flip once."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from stuckat.analysis.campaign.sampling import Sample, Stratum, check_confidence, hoeffding_bounds
from stuckat.analysis.campaign.schedule import Execution, run_chunks
from stuckat.analysis.gates.prepare import PreparedNetlist, prepare_gates
from stuckat.arrays import Array
from stuckat.errors import InputError
from stuckat.faults.sources import Indices, as_array
from stuckat.faults.tally import Tally
from stuckat.files import PathLike
from stuckat.hardware.dut.description import Dut
from stuckat.hardware.gates.bench import RESET_CYCLES, ExpectedBeats
from stuckat.hardware.gates.faults import UPSET, GateFaults, Verdict
from stuckat.hardware.gates.machines import MACHINES
from stuckat.hardware.gates.netlist import CellKind
from stuckat.hardware.gates.recording import GateRecording
from stuckat.hardware.gates.simulation import GateOutcomes, classify
from stuckat.spec.networks.dataset import Data
from stuckat.spec.networks.network import Network
from stuckat.spec.redundancy.scheme import Redundancy

MAX_UPSETS = 10_000_000
_VECTORS_PER_CHUNK = 16  # at most
_RAM_VECTORS_PER_CHUNK = 1 << 21  # at most; each bit of RAM takes one for each vector of machines


@dataclass(frozen=True, eq=False)
class _GateJob:
    recording: GateRecording
    expected: ExpectedBeats
    faults: GateFaults
    parallel = True

    @property
    def identity(self) -> object:
        """The trace is left out, since it follows from these."""
        compiled = self.recording.compiled
        circuit = (compiled.program, compiled.initial_flops, compiled.initial_ram)
        return circuit, self.recording.streams, self.expected, self.faults

    @property
    def chunk_size(self) -> int:
        vectors = _RAM_VECTORS_PER_CHUNK // (len(self.recording.compiled.initial_ram) + 1)
        return MACHINES * int(np.clip(vectors, 1, _VECTORS_PER_CHUNK))

    def fault_free(self) -> Tally:
        return Tally({})

    def __call__(self, indices: Indices) -> Tally:
        return Tally(classify(self.recording, self.expected, self.faults.take(as_array(indices)))._asdict())


def simulate_faults(
    prepared: PreparedNetlist, faults: GateFaults, execution: Execution | None = None
) -> tuple[GateOutcomes, int]:
    """Each fault's outcome, and how many machines that took. Equivalent faults share a machine."""
    collapsed = prepared.pins.collapse(faults)
    # These keys put the machines in order of step, so that the faults of one vector wake few blocks.
    steps = prepared.recording.compiled.step_of_cell[collapsed.cell]
    keys = (steps * (UPSET + 1) + collapsed.pin) * (int(collapsed.value.max()) + 1) + collapsed.value
    _, distinct, machine_of_fault = np.unique(keys, return_index=True, return_inverse=True)
    job = _GateJob(prepared.recording, prepared.expected, collapsed.take(distinct))
    columns = run_chunks(job, range(len(distinct)), execution).columns
    return GateOutcomes(*(columns[name][machine_of_fault] for name in GateOutcomes._fields)), len(distinct)


@dataclass(frozen=True, eq=False)
class GateCampaign:
    """`tried` are the faults that ran, and the `outcomes` have a row for each. Counts are of those, uncollapsed."""

    subject: PreparedNetlist
    tried: GateFaults
    outcomes: GateOutcomes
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
        """The share of all faults that have some property, from a truth value for each that was tried."""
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
        names, group_of_cell = np.unique([getattr(cell, key) or "" for cell in cells], return_inverse=True)
        group_of_fault = group_of_cell[self.tried.cell]
        order = np.argsort(group_of_fault, kind="stable")
        groups, starts = np.unique(group_of_fault[order], return_index=True)
        return dict(zip(names[groups].tolist(), np.split(order, starts[1:]), strict=True))

    def bounds(self, which: Array) -> tuple[float, float]:
        """The interval of a share within one group of a sample."""
        return hoeffding_bounds(float(which.mean()), len(which), self.confidence)


def _draw_evenly(sizes: list[int], count: int, rng: np.random.Generator) -> Sample:
    """Equally many from each stratum. What a small one cannot give comes from the larger ones."""
    strata = {}
    for position, n in enumerate(np.argsort(sizes, kind="stable").tolist()):
        share = min(count // (len(sizes) - position), sizes[n])
        strata[n] = Stratum(sum(sizes[:n]), sizes[n], 1, np.sort(rng.choice(sizes[n], share, replace=False)))
        count -= share
    return Sample([strata[n] for n in sorted(strata)])


def _draw_upsets(
    prepared: PreparedNetlist, count: int, rng: np.random.Generator
) -> tuple[GateFaults, Sample]:
    """Equally many for each register, so that a narrow one is measured as well as a wide one."""
    registers: dict[str, list[int]] = {}
    for n, cell in enumerate(prepared.netlist.cells):
        if cell.kind is CellKind.FLOP and cell.module is not None:
            registers.setdefault(cell.register, []).append(n)
    if not registers:
        raise InputError("the design has no flip-flops to upset")
    cycles = int(prepared.recording.beat_cycles[-1]) + 1 - RESET_CYCLES
    sizes = [cycles * len(flops) for flops in registers.values()]
    sample = _draw_evenly(sizes if count >= len(sizes) else [sum(sizes)], count, rng)
    flop, cycle = np.divmod(sample.indices, cycles)
    cells = np.concatenate(list(registers.values()))[flop]
    return GateFaults(cells, np.full(len(cells), UPSET), cycle + RESET_CYCLES), sample


def run_prepared(
    prepared: PreparedNetlist,
    rows: Array,
    *,
    sample: int | None = None,
    upsets: int | None = None,
    confidence: float = 0.95,
    seed: int = 0,
    execution: Execution | None = None,
) -> GateCampaign:
    rng = np.random.default_rng(seed)
    numbers = prepared.pins.numbers
    drawn = None
    if upsets is not None:
        faults, drawn = _draw_upsets(prepared, upsets, rng)
    elif not len(numbers):
        raise InputError("the design has no gates: its outputs are constants, or its inputs")
    elif sample is not None and sample < len(numbers):
        drawn = _draw_evenly([len(numbers)], sample, rng)
        faults = prepared.pins.faults(numbers[drawn.indices])
    else:
        faults = prepared.pins.faults(numbers)
    outcomes, machines = simulate_faults(prepared, faults, execution)
    return GateCampaign(prepared, faults, outcomes, machines, rows, drawn, seed, confidence)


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
    count = upsets if sample is None else sample
    if count is not None and not 1 <= count <= MAX_UPSETS:
        raise InputError(f"a sample has 1 to {MAX_UPSETS:,} faults; got {count}")
    prepared, chosen = prepare_gates(
        network, data, redundancy=redundancy, lanes=lanes, dut=dut, max_error=max_error, rows=rows
    )
    return run_prepared(
        prepared, chosen, sample=sample, upsets=upsets, confidence=confidence, seed=seed, execution=execution
    )
