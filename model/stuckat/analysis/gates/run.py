"""Every stuck pin of a netlist, or a sample of them; or flip-flops that flip once."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from stuckat.analysis.campaign.sampling import Sample, check_confidence, draw_evenly, hoeffding_bounds
from stuckat.analysis.campaign.schedule import Execution
from stuckat.analysis.gates.flags import Escapes, count_escapes, strike_before_seeded_rows
from stuckat.analysis.gates.prepare import PreparedNetlist
from stuckat.analysis.gates.simulate import simulate_faults
from stuckat.analysis.gates.spare_cells import spare_cells
from stuckat.analysis.gates.subject import prepare_gates
from stuckat.arrays import Array
from stuckat.errors import InputError
from stuckat.files import PathLike
from stuckat.hardware.dut.description import Dut
from stuckat.hardware.gates.bench import RESET_CYCLES
from stuckat.hardware.gates.faults import UPSET, GateFaults, Verdict, upsets_of
from stuckat.hardware.gates.netlist import CellKind
from stuckat.hardware.gates.simulation import GateOutcomes
from stuckat.result import Result
from stuckat.spec.fixedpoint.formats import Format
from stuckat.spec.networks.dataset import Data
from stuckat.spec.networks.network import Network
from stuckat.spec.redundancy.scheme import Redundancy

MAX_UPSETS = 10_000_000


@dataclass(frozen=True, eq=False)
class GateCampaign(Result):
    """`tried` are the faults that ran, and the `outcomes` have a row for each. Counts are of those, uncollapsed."""

    subject: PreparedNetlist
    tried: GateFaults
    outcomes: GateOutcomes
    machines: int
    rows: Array  # of the data
    sample: Sample | None = None
    seed: int = 0
    confidence: float = 0.95
    strikes: Array | None = None  # the cycle in which each struck, in the run that settled its class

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
        return bool(self.tried.value[0] == UPSET)

    @property
    def replayable(self) -> GateFaults:
        """The faults as they were in the run that settled their class."""
        return self.tried if self.strikes is None else self.tried._replace(cycle=self.strikes)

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

    @property
    def corrected(self) -> Array:
        """Per fault: whether it is masked, and the design said that it corrected a word or outvoted a copy."""
        return np.asarray(self.outcomes.corrected & ~self.dangerous & self.subject.can_harm[self.tried.cell])

    def share(self, which: Array) -> float:
        """The share of all faults that have some property, from a truth value for each that was tried."""
        return float(np.average(which, weights=self.sample.weights if self.sample else None))

    def interval(self, which: Array) -> tuple[float, float] | None:
        return self.sample.interval(which, self.confidence) if self.sample else None

    @property
    def diagnostic_coverage(self) -> float | None:
        """The share of the dangerous faults that are detected."""
        return 1 - self.share(self.unflagged) / self.share(self.dangerous) if self.dangerous.any() else None

    def escapes(self, execution: Execution | None = None) -> Escapes | None:
        """It runs some of the harmful faults again. None if there are none, or if the design has no flag."""
        if not (self.subject.bench.has_flags and self.dangerous.any()) or self.is_upsets:
            return None
        weights = self.sample.weights if self.sample else np.ones(self.faults)
        rng = np.random.default_rng(self.seed)
        return count_escapes(self.subject, self.tried, self.outcomes.verdict, weights, rng, execution)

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


def draw_upsets(
    prepared: PreparedNetlist, groups: Sequence[GateFaults], count: int, rng: np.random.Generator
) -> tuple[GateFaults, Sample]:
    """In seeded cycles. Each group gets equally many, so that a small one is measured as well as a large one."""
    sizes = [prepared.busy_cycles * len(upsets.cell) for upsets in groups]
    sample = draw_evenly(sizes if count >= len(sizes) else [sum(sizes)], count, rng)
    bit, cycle = np.divmod(sample.indices, prepared.busy_cycles)
    return GateFaults.joined(groups).take(bit)._replace(cycle=cycle + RESET_CYCLES), sample


def _cells_of_dut(prepared: PreparedNetlist) -> list[GateFaults]:
    """The stuck cells of each memory of a user's design. Those of our own memories are for `faults` and `assess`."""
    return list(spare_cells(prepared).values()) if prepared.dut else []


def _state(prepared: PreparedNetlist) -> list[GateFaults]:
    """The upsets of each register, and of each memory of a user's design."""
    registers: dict[str, list[int]] = {}
    for n, cell in enumerate(prepared.netlist.cells):
        if cell.kind is CellKind.FLOP and cell.module is not None:
            registers.setdefault(cell.register, []).append(n)
    groups = [upsets_of(np.array(flops)) for flops in registers.values()]
    for stuck in _cells_of_dut(prepared):
        bits = stuck.take(stuck.value == 0)
        groups.append(bits._replace(value=np.full_like(bits.value, UPSET)))
    if not groups:
        raise InputError("the design has no flip-flops or memories to upset")
    return groups


def run_faults(
    prepared: PreparedNetlist,
    rows: Array,
    faults: GateFaults,
    sample: Sample | None,
    confidence: float,
    seed: int,
    execution: Execution | None,
) -> GateCampaign:
    """The faults are all stuck from power-up, or all upsets."""
    outcomes, machines = simulate_faults(prepared, faults, execution)
    strikes = None
    if prepared.bench.has_flags and faults.value[0] != UPSET:
        outcomes, strikes = strike_before_seeded_rows(prepared, faults, outcomes, seed, execution)
    return GateCampaign(prepared, faults, outcomes, machines, rows, sample, seed, confidence, strikes)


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
    drawn = None
    if upsets is not None:
        faults, drawn = draw_upsets(prepared, _state(prepared), upsets, rng)
    else:
        faults = GateFaults.joined([prepared.pins.faults(prepared.pins.numbers), *_cells_of_dut(prepared)])
        if not len(faults.cell):
            raise InputError("the design has no gates: its outputs are constants, or its inputs")
        if sample is not None and sample < len(faults.cell):
            drawn = draw_evenly([len(faults.cell)], sample, rng)
            faults = faults.take(drawn.indices)
    return run_faults(prepared, rows, faults, drawn, confidence, seed, execution)


def run_gates(
    network: Network | None,
    data: Data,
    *,
    redundancy: Redundancy | None = None,
    lanes: int | None = None,
    dut: PathLike | Dut | None = None,
    max_error: float | None = None,
    rows: Sequence[int] | None = None,
    input_format: Format | str | None = None,
    beats: int | None = None,
    sample: int | None = None,
    upsets: int | None = None,
    confidence: float = 0.95,
    seed: int = 0,
    execution: Execution | None = None,
) -> GateCampaign:
    """Every pin of the design's netlist stuck at 0 and at 1, or a `sample` of those; or so many `upsets`.

    It runs stuckat's RTL, or the design that `dut` describes, on the `rows` of the data. A `dut` needs no network.
    The data are then raw integers, or reals for an `input_format`, and a pattern's results take so many `beats`.
    """
    check_confidence(confidence)
    if sample is not None and upsets is not None:
        raise InputError("choose one of a sample of the stuck pins, and upsets")
    count = upsets if sample is None else sample
    if count is not None and not 1 <= count <= MAX_UPSETS:
        raise InputError(f"a sample has 1 to {MAX_UPSETS:,} faults; got {count}")
    prepared, chosen = prepare_gates(
        network,
        data,
        redundancy=redundancy,
        lanes=lanes,
        dut=dut,
        max_error=max_error,
        rows=rows,
        input_format=input_format,
        beats=beats,
    )
    return run_prepared(
        prepared, chosen, sample=sample, upsets=upsets, confidence=confidence, seed=seed, execution=execution
    )
