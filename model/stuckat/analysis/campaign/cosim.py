"""Co-simulation: the RTL against the model, fault by fault and value by value."""

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import KW_ONLY, dataclass, field, replace

import numpy as np

from stuckat.analysis.campaign.schedule import Execution, run_chunks
from stuckat.analysis.targets import as_rtl_target
from stuckat.arrays import Array
from stuckat.engine.changes import changes_of
from stuckat.errors import InputError
from stuckat.faults.lists import FaultBlock, FaultList, Filter
from stuckat.faults.names import resolve
from stuckat.faults.sources import ExplicitFaultSets, Indices
from stuckat.faults.tally import Job, Tally
from stuckat.faults.targets import Target, TargetJob
from stuckat.hardware.simulation.simulator import Simulator
from stuckat.result import Result
from stuckat.spec.compare import Mismatch
from stuckat.spec.fault import Fault
from stuckat.spec.golden import forward
from stuckat.spec.networks.dataset import Data, as_dataset, chosen_rows
from stuckat.spec.networks.fixed import require_fixed
from stuckat.spec.networks.network import Network
from stuckat.spec.redundancy.scheme import Redundancy
from stuckat.spec.sites.catalog import WEIGHT
from stuckat.spec.sites.cells import RegisterSite
from stuckat.testbench.drill.run import Drill, drill_benches, run_drill

BUDGET_SECONDS = 60.0  # nominal, on one core
MIN_FAULTS = 16
_MAX_FAULTS = 20_000  # of a pick by the budget
_MIN_CANDIDATES = 4096  # in a stratum, among which the active faults are sought


@dataclass(frozen=True, eq=False)
class Cosim(Result):
    """What was compared, and how it went. `columns` has a row per fault; see `tally.COLUMNS`."""

    target: Target
    fault_list: FaultList
    indices: Indices | None  # None where the caller named the faults
    rows: Array  # the patterns that ran, as rows of the data
    all_patterns: int
    columns: dict[str, Array]
    fault_free_mismatches: int
    first_mismatch: Mismatch | None  # its pattern is a row of the data
    drill: Drill | None = None
    _: KW_ONLY
    block_mismatches: dict[FaultBlock, Mismatch] = field(default_factory=dict)  # the first in each block
    first_assertion: str | None = None  # of the design's own, under a fault
    edits_not_run: Sequence[str] = ()  # files of the folder `hdl`

    @property
    def faults(self) -> int:
        return len(self.columns["wrong"])

    @property
    def inferences(self) -> int:
        """Those under a fault. The fault-free run is checked as well."""
        return self.faults * len(self.rows)

    @property
    def mismatches(self) -> int:
        """Inferences, fault-free ones and the drill's included, in which any value differed."""
        drilled = self.drill.mismatches if self.drill else 0
        return int(self.columns["mismatches"].sum()) + self.fault_free_mismatches + drilled

    @property
    def wrong(self) -> int:
        return int(self.columns["wrong"].sum())

    @property
    def visible(self) -> int:
        return int(self.columns["visible"].sum())

    @property
    def share(self) -> float | None:
        """The share of the whole fault list that was tried."""
        return None if self.indices is None else self.faults / len(self.fault_list)


def _strata(faults: FaultList) -> Iterator[tuple[FaultBlock, Array]]:
    """What a pick must cover: each block's effects on the sign bit, and its other effects."""
    network = require_fixed(faults.design.network, "co-simulation")
    for block in faults.blocks:
        layer = network.layers[block.layer]
        sign_bit = block.site.format(layer).bits - 1 if isinstance(block.site, RegisterSite) else -1
        is_sign = np.array([effect.bit == sign_bit for effect in block.effects[: block.per_place]])
        for in_stratum in (is_sign, ~is_sign):
            if in_stratum.any():
                yield block, np.flatnonzero(in_stratum)


def pick_covering(
    faults: FaultList, x: Array, count: int, rng: np.random.Generator, only_active: bool
) -> Array:
    """Draw evenly from the strata. Active faults come first, and a weight whose input is always 0 comes last."""
    network = require_fixed(faults.design.network, "co-simulation")
    values = np.hstack([x, forward(network, x).hidden])
    candidates = []
    for block, effects in _strata(faults):
        size = block.size // block.per_place * len(effects)
        drawn = rng.choice(size, min(size, max(4 * count, _MIN_CANDIDATES)), replace=False)
        places, effect_numbers = np.divmod(drawn, len(effects))
        indices = block.start + places * block.per_place + effects[effect_numbers]
        has_zero_input = np.zeros(len(places), np.bool_)
        if block.site is WEIGHT:
            inputs = values[:, network.sources(block.layer)]
            is_always_zero = (inputs == network.source_format(block.layer).zero).all(axis=0)
            has_zero_input = is_always_zero[places % block.shape[1]]
        inactive = ~changes_of(block, indices).active
        order = np.lexsort((has_zero_input, inactive))
        candidates.append(np.stack([indices[order], np.arange(len(order)), inactive[order]]))
    indices, rank_in_stratum, inactive = np.hstack(candidates)
    chosen = np.lexsort((rank_in_stratum, inactive))[:count]
    return np.sort(indices[chosen[inactive[chosen] == 0] if only_active else chosen])


def _with_data_row(mismatch: Mismatch, rows: Array) -> Mismatch:
    """With its pattern numbered as in the data, and not among the `rows` that ran."""
    pattern = int(rows[mismatch.difference.pattern])
    return replace(mismatch, difference=replace(mismatch.difference, pattern=pattern))


def _block_mismatches(
    job: Job, faults: FaultList, indices: Indices, tally: Tally, rows: Array
) -> dict[FaultBlock, Mismatch]:
    """A tally keeps only its first mismatch, so the first failing fault of each later block runs again."""
    mismatches: dict[FaultBlock, Mismatch] = {}
    for block, span in faults.split(indices):
        failing = np.flatnonzero(tally.columns["mismatches"][span])
        if len(failing):
            index = int(indices[span][failing[0]])
            mismatch = job(range(index, index + 1)).mismatch if mismatches else tally.mismatch
            if mismatch:
                mismatches[block] = _with_data_row(mismatch, rows)
    return mismatches


def cosim(
    network: Network,
    data: Data,
    *,
    kind: str | None = None,
    sample: int | None = None,
    exhaustive: bool = False,
    faults: Iterable[Fault | str] | None = None,
    patterns: Sequence[int] | None = None,
    keep: Filter | None = None,
    redundancy: Redundancy | None = None,
    w: float | None = None,
    lanes: int | None = None,
    on: str | Target = "icarus",
    drill: bool | None = None,
    seed: int = 0,
    execution: Execution | None = None,
) -> Cosim:
    """Compare the RTL with the model, without a fault and under single faults.

    It tries `sample` faults, or all with `exhaustive`, or the one combination `faults`. Given none of these
    it picks as many as fit in about a minute, on fewer patterns if it must. `patterns` selects rows of the data.
    On a simulator it also runs the `drill`, by default unless `faults` are named.
    """
    require_fixed(network, "co-simulation")
    target = as_rtl_target(on)
    design = target.design(network, redundancy, w, lanes)
    if [sample is not None, bool(exhaustive), faults is not None].count(True) > 1:
        raise InputError("choose one of a sample, the exhaustive list, and named faults")
    if sample is not None and sample < 1:
        raise InputError(f"a sample has at least 1 fault; got {sample}")
    fault_list = target.fault_list(design, kind, keep)
    rng = np.random.default_rng(seed)
    named = None if faults is None else resolve(design, faults)
    x = network.encode(as_dataset(data).x)
    rows = chosen_rows(patterns, len(x))
    target.prepare(design)
    simulator = target if isinstance(target, Simulator) else None
    if drill and not simulator:
        raise InputError(f"the drill needs a simulator; it cannot run on the {target.name}")
    can_be_drilled = simulator is not None and simulator.device(design).can_be_drilled
    if drill and not can_be_drilled:
        raise InputError("the drill needs [input] and [output]; a driver makes its own gaps and stalls")
    drill = can_be_drilled and named is None if drill is None else drill
    benches = drill_benches(design, simulator) if simulator and drill else []
    if not target.takes_faults(design) and sample is None and not exhaustive:
        named = named or ()  # it can still be checked without faults

    indices: Indices | None = None
    if exhaustive:
        indices = range(len(fault_list))
    elif sample is not None:
        indices = pick_covering(fault_list, x[rows], sample, rng, only_active=False)
    elif named is None:
        inferences = int(BUDGET_SECONDS / target.seconds(design))
        min_faults = max(MIN_FAULTS, len(list(_strata(fault_list))))
        max_patterns = max(inferences // min_faults, 1)
        if patterns is None and max_patterns < len(rows):
            rows = np.sort(rng.choice(rows, max_patterns, replace=False))
        count = max(min_faults, min(inferences // len(rows), _MAX_FAULTS))
        indices = pick_covering(fault_list, x[rows], count, rng, only_active=True)
        if len(indices) == 0:
            raise InputError(f"no {fault_list.kind} fault of this network is active; give a sample size")

    # In either case, the last row of `first_tally` is the fault-free run.
    block_mismatches: dict[FaultBlock, Mismatch] = {}
    if indices is None:
        # One start of the simulator, with the fault-free run last, so that a waveform begins with the named faults.
        fault_sets = ExplicitFaultSets(design, [named, ()] if named else [()])
        first_tally = TargetJob(fault_sets, target, x[rows])(range(len(fault_sets)))
        faulty_columns = {name: column[:-1] for name, column in first_tally.columns.items()}
        tally = replace(first_tally, columns=faulty_columns)
    else:
        job = target.job(fault_list, x[rows])
        first_tally = job.fault_free()
        tally = run_chunks(job, indices, execution)
        block_mismatches = _block_mismatches(job, fault_list, indices, tally, rows)
    mismatch = first_tally.mismatch or tally.mismatch
    jobs = execution.jobs if execution else None
    result = Cosim(
        target,
        fault_list,
        indices,
        rows,
        all_patterns=len(x),
        columns=tally.columns,
        fault_free_mismatches=int(first_tally.columns["mismatches"][-1]),
        first_mismatch=_with_data_row(mismatch, rows) if mismatch else None,
        drill=run_drill(design, simulator, seed, jobs, benches) if simulator and drill else None,
        block_mismatches=block_mismatches,
        first_assertion=tally.assertion,
        edits_not_run=simulator.edits_not_run(design, [bench.top for bench in benches]) if simulator else [],
    )
    if simulator and not result.mismatches:
        simulator.device(design).check_unread_words()
    return result
