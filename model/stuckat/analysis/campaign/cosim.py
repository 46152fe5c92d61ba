"""Co-simulation: the RTL against the model, fault by fault and value by value."""

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, field, replace

import numpy as np

from stuckat.analysis.campaign.schedule import Execution, run_chunks
from stuckat.analysis.targets import as_rtl_target
from stuckat.arrays import Array
from stuckat.engine.changes import changes_of
from stuckat.errors import InputError
from stuckat.faults.lists import FaultBlock, FaultList, Filter
from stuckat.faults.names import resolve
from stuckat.faults.sources import GivenSets, Indices
from stuckat.faults.tally import Job, Tally
from stuckat.faults.targets import Target, TargetJob
from stuckat.hardware.simulation.simulator import Simulator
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


@dataclass(frozen=True, eq=False)
class Cosim:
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
    block_mismatches: dict[FaultBlock, Mismatch] = field(
        default_factory=dict, kw_only=True
    )  # the first of each
    first_assertion: str | None = field(default=None, kw_only=True)  # of the design's own, under a fault
    edits_not_run: Sequence[str] = field(default=(), kw_only=True)  # files of the folder `hdl`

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
        """Of the whole fault list."""
        return None if self.indices is None else self.faults / len(self.fault_list)


def _groups(faults: FaultList) -> Iterator[tuple[FaultBlock, Array]]:
    """What a pick must cover: each layer's weights and biases, their sign bits apart from the rest."""
    for block in faults.blocks:
        layer = require_fixed(faults.design.network, "co-simulation").layers[block.layer]
        top = block.site.format(layer).bits - 1 if isinstance(block.site, RegisterSite) else -1
        is_sign = np.array([effect.bit == top for effect in block.effects[: block.per_place]])
        yield from ((block, np.flatnonzero(kept)) for kept in (is_sign, ~is_sign) if kept.any())


def pick_covering(
    faults: FaultList, x: Array, count: int, rng: np.random.Generator, only_active: bool
) -> Array:
    """Take from each group in turn, active faults first, and of those the ones whose input is not always 0."""
    network = require_fixed(faults.design.network, "co-simulation")
    values = np.hstack([x, forward(network, x).hidden])
    candidates = []
    for block, effects in _groups(faults):
        size = block.size // block.per_place * len(effects)
        row, which = np.divmod(rng.choice(size, min(size, max(4 * count, 4096)), replace=False), len(effects))
        indices = block.start + row * block.per_place + effects[which]
        quiet = np.zeros(len(row), np.bool_)
        if block.site is WEIGHT:
            read = values[:, network.sources(block.layer)]
            quiet = (read == network.source_format(block.layer).zero).all(axis=0)[row % block.shape[1]]
        inactive = ~changes_of(block, indices).active
        order = np.lexsort((quiet, inactive))
        candidates.append(np.stack([indices[order], np.arange(len(order)), inactive[order]]))
    indices, turn, inactive = np.hstack(candidates)
    chosen = np.lexsort((turn, inactive))[:count]
    return np.sort(indices[chosen[inactive[chosen] == 0] if only_active else chosen])


def _in_data(mismatch: Mismatch, rows: Array) -> Mismatch:
    pattern = int(rows[mismatch.difference.pattern])
    return replace(mismatch, difference=replace(mismatch.difference, pattern=pattern))


def _block_mismatches(
    job: Job, faults: FaultList, indices: Indices, tally: Tally, rows: Array
) -> dict[FaultBlock, Mismatch]:
    """A tally keeps only its first mismatch, so the first failing fault of each later block runs again."""
    found: dict[FaultBlock, Mismatch] = {}
    for block, span in faults.split(indices):
        if len(failing := np.flatnonzero(tally.columns["mismatches"][span])):
            index = int(indices[span][failing[0]])
            if mismatch := job(range(index, index + 1)).mismatch if found else tally.mismatch:
                found[block] = _in_data(mismatch, rows)
    return found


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
    if (sample is not None) + exhaustive + (faults is not None) > 1:
        raise InputError("choose one of a sample, the exhaustive list, and named faults")
    if sample is not None and sample < 1:
        raise InputError(f"a sample has at least 1 fault; got {sample}")
    fault_list, rng = target.fault_list(design, kind, keep), np.random.default_rng(seed)
    named = None if faults is None else resolve(design, faults)
    x = network.encode(as_dataset(data).x)
    rows = chosen_rows(patterns, len(x))
    target.prepare(design)
    simulator = target if isinstance(target, Simulator) else None
    if drill and not simulator:
        raise InputError(f"the drill needs a simulator; it cannot run on the {target.name}")
    drill = named is None if drill is None else drill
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
        least = max(MIN_FAULTS, len(list(_groups(fault_list))))
        if patterns is None and (affordable := max(inferences // least, 1)) < len(rows):
            rows = np.sort(rng.choice(rows, affordable, replace=False))
        count = max(least, min(inferences // len(rows), 20_000))
        indices = pick_covering(fault_list, x[rows], count, rng, only_active=True)
        if len(indices) == 0:
            raise InputError(f"no {fault_list.kind} fault of this network is active; give a sample size")

    by_block: dict[FaultBlock, Mismatch] = {}
    if indices is None:
        # One start of the simulator, with the fault-free run last, so that a waveform begins with the named faults.
        given = GivenSets(design, [named, ()] if named else [()])
        direct = TargetJob(given, target, x[rows])(range(len(given)))
        tally = replace(direct, columns={name: column[:-1] for name, column in direct.columns.items()})
    else:
        job = target.job(fault_list, x[rows])
        direct, tally = job.fault_free(), run_chunks(job, indices, execution)
        by_block = _block_mismatches(job, fault_list, indices, tally, rows)
    if mismatch := direct.mismatch or tally.mismatch:
        mismatch = _in_data(mismatch, rows)
    fault_free = int(direct.columns["mismatches"][-1])
    jobs = execution.jobs if execution else None
    drilled = run_drill(design, simulator, seed, jobs) if simulator and drill else None
    not_run = simulator.edits_not_run(design, [bench.top for bench in benches]) if simulator else []
    return Cosim(
        target,
        fault_list,
        indices,
        rows,
        len(x),
        tally.columns,
        fault_free,
        mismatch,
        drilled,
        block_mismatches=by_block,
        first_assertion=tally.assertion,
        edits_not_run=not_run,
    )
