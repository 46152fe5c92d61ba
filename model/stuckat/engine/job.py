"""A campaign of single faults on the engine. It hands whatever it cannot do exactly to the golden model."""

from collections import defaultdict
from collections.abc import Callable
from dataclasses import dataclass, fields, replace
from functools import cached_property
from itertools import starmap
from typing import TYPE_CHECKING, Any, ClassVar

import numpy as np

from stuckat.arrays import Array
from stuckat.engine.changes import ChangeKind, active_faults, change_kind, changes_of
from stuckat.engine.replication import replication_curve
from stuckat.engine.slabs import Slab, cut, joined
from stuckat.engine.wanted import Reference, Wanted
from stuckat.faults.lists import FaultBlock, FaultList
from stuckat.faults.sources import Indices
from stuckat.faults.tally import Tally, columns_of, confused_classes, confusions, score
from stuckat.spec.golden import Run, Trace, combine_copies, forward, run_design, verdicts
from stuckat.spec.networks.fixed import FixedNetwork
from stuckat.spec.redundancy.scheme import Redundancy
from stuckat.threads import raise_if_stopped

if TYPE_CHECKING:
    from stuckat.engine.run import Engine

_CHUNK_WORK = 4e10  # faults x patterns x later weights, before any is skipped
_CHUNK_CELLS, _FEWEST_UNITS = 1 << 18, 4


@dataclass(frozen=True, eq=False)
class EngineJob:
    """Gives the columns that `TargetJob` gives on the golden model.

    With `max_groups`, for a design of one copy, it adds the columns `groups` and `limit`; the total `curve`, which
    is the wrong decisions with 1 to `max_groups` summed copies, counting the faults of one of them; and the column
    `critical`, with a packed bit for each of those numbers. With a `voter` it adds the total `voter`: the wrong
    decisions with each fault in each of that scheme's copies; and the column `outvotes`, with a bit for each copy.
    The total `voted` counts the inferences that went through a voter.
    With a `reference`, for a fixed network, it adds `matching`: the patterns whose values equal the reference;
    and `distance`, if the reference defines one.
    """

    faults: FaultList
    x: Array
    expected: Array | None = None
    errors: bool = False
    max_groups: int = 0
    reference: Reference | None = None
    voter: Redundancy | None = None
    parallel: ClassVar[bool] = True

    def __getstate__(self) -> dict[str, Any]:
        """What is derived is not sent to other machines."""
        return {f.name: getattr(self, f.name) for f in fields(self)}

    @property
    def chunk_size(self) -> int:
        """A unit's faults share most of their work, so a chunk holds several units however many the rows."""
        network = self.faults.design.network
        later = sum(layer.weights.size for layer in network.layers[1:])
        by_work = _CHUNK_WORK / (len(self.x) * (100 + later**0.5) * (4 if self.errors else 1))
        by_units = max(
            block.per_place * block.places // block.shape[0] * _FEWEST_UNITS
            if change_kind(block) is ChangeKind.WEIGHT
            else 64
            for block in self.faults.blocks
        )
        return int(min(max(by_units, by_work), _CHUNK_CELLS / max(self.max_groups / 8, 1)))

    @cached_property
    def _engine(self) -> "Engine | None":
        from stuckat.engine.baseline import Baseline, can_run  # they import Numba
        from stuckat.engine.run import Engine

        wanted = Wanted(self.expected, self.errors, self.max_groups, self.reference, self.voter)
        if not can_run(self.faults.design.network):
            return None
        base = Baseline(self.faults.design, self.x, self._trace)
        return None if self.errors and not base.resolves_outputs else Engine(base, wanted)

    @cached_property
    def _trace(self) -> Trace:
        return forward(self.faults.design.network, self.x)

    @cached_property
    def _healthy(self) -> Run:
        return run_design(self.faults.design, self.x, (), self._trace)

    @cached_property
    def _correct(self) -> int:
        """The patterns decided as labelled without a fault."""
        design, healthy = self.faults.design, self._healthy
        return int((verdicts(design, self.x, healthy, healthy) == self.expected).all(axis=1).sum())

    def declines(self, block: FaultBlock) -> bool:
        is_float = not isinstance(self.faults.design.network, FixedNetwork)
        return (
            change_kind(block) is None
            or self._engine is None
            or (is_float and change_kind(block) is ChangeKind.MANY_WEIGHTS)
        )

    @cached_property
    def _moving(self) -> int:
        """The fault-free outputs that are not zero, over which MAPE is a mean."""
        return int(np.count_nonzero(self.faults.design.network.real_outputs(self._healthy.outputs)))

    @cached_property
    def slabs(self) -> list[slice]:
        return cut(self.faults.design.network, len(self.x))

    def by_slabs(self, run: Callable[["EngineJob", int], Tally]) -> Tally:
        """`run` gets the same job on each slab of the patterns in turn, with the slab's number."""

        def slab(number: int, rows: slice) -> Slab:
            reference = self.reference and self.reference._replace(values=self.reference.values[rows])
            expected = None if self.expected is None else self.expected[rows]
            job = replace(self, x=self.x[rows], expected=expected, reference=reference)
            return Slab(run(job, number), len(job.x), job._moving if self.errors else 0)

        return joined(starmap(slab, enumerate(self.slabs))) if self.slabs[1:] else run(self, 0)

    def fault_free(self) -> Tally:
        if self.expected is None:
            return Tally({})
        return self.by_slabs(lambda job, _: Tally({"correct": np.array([job._correct])}))

    def __call__(self, indices: Indices) -> Tally:
        return self.by_slabs(lambda job, _: job._run(indices))

    def _run(self, indices: Indices) -> Tally:
        pieces: dict[tuple[int, int], list[tuple[FaultBlock, slice]]] = defaultdict(list)
        found: dict[int, dict[str, Array]] = {}
        confused = np.zeros(confused_classes(self.faults.design) ** 2, np.int64)
        for block, copy, span in self.faults.split_copies(indices):
            if self.declines(block):
                rows = [self._by_golden_model(int(index), slice(None), confused) for index in indices[span]]
                found[span.start] = {"active": active_faults(self.faults, indices[span]), **columns_of(rows)}
            else:
                pieces[block.layer, copy].append((block, span))
        for (_, copy), blocks in pieces.items():
            assert self._engine is not None
            given = [(block, changes_of(block, indices[span])) for block, span in blocks]
            sums, certain = self._engine(given, copy)
            confused += certain
            for (_, span), (_, changes), (scores, doubts) in zip(blocks, given, sums, strict=True):
                found[span.start] = part = self._columns(self._engine, changes.active, scores)
                for n, patterns in doubts.items():
                    for name, value in self._by_golden_model(
                        int(indices[span][n]), patterns, confused
                    ).items():
                        part[name][n] = value
        parts, totals = [found[start] for start in sorted(found)], {"confusions": confused}
        for part in parts:
            for name, total in self._take_totals(part).items():
                totals[name] = totals.get(name, 0) + total.astype(np.int64)
        return Tally(
            {name: np.concatenate([part[name] for part in parts]) for name in parts[0]}, totals=totals
        )

    def _take_totals(self, columns: dict[str, Array]) -> dict[str, Array]:
        """Of the columns that are not kept. Of each wide one, a column of bits stays."""
        totals = {"voted": columns.pop("voted").sum(keepdims=True)} if "voted" in columns else {}
        for name, kept, sign in (("curve", "critical", "groups"), ("voter", "outvotes", "wrong")):
            if name in columns:
                rows = np.flatnonzero(columns[sign] > (sign == "groups"))
                counts = columns.pop(name)[rows]
                columns[kept] = np.zeros((len(columns[sign]), -(-counts.shape[1] // 8)), np.uint8)
                columns[kept][rows], totals[name] = np.packbits(counts > 0, axis=1), counts.sum(axis=0)
        return totals

    def _columns(self, engine: "Engine", active: Array, sums: dict[str, Array]) -> dict[str, Array]:
        design, judge = self.faults.design, engine.judge

        def column(name: str, dtype: Any = np.int32, *shape: int) -> Array:
            return (
                sums[name].astype(dtype, copy=False)
                if name in sums
                else np.zeros((len(active), *shape), dtype)
            )

        columns = {"active": active, "wrong": column("wrong")}
        if self.expected is not None:
            columns["correct"] = column("correct") + self._correct
        if self.errors:
            step, (squared, relative, largest) = design.network.output_step, column("errors", float, 3).T
            columns["mse"] = squared * step**2 / (len(self.x) * design.network.outputs)
            columns["mape"] = relative * 100 / max(self._moving, 1)
            columns["max_error"] = largest * step
        if judge.reference:
            columns["matching"] = column("matching") + int(judge.reference.met.sum())
            if self.reference and (distance := self.reference.distance):
                columns["distance"] = column("distance", float) + distance(judge.reference.off).sum()
        if self.max_groups:
            columns |= {
                "groups": sums["groups"],
                "limit": sums["limit"],
                "curve": column("curve", float, self.max_groups),
            }
        if self.voter:
            columns["voter"] = column("voter", float, self.voter.copies)
        if self.voter or design.redundancy.vote:
            columns["voted"] = column("voted", float)
        return columns

    def _by_golden_model(self, index: int, patterns: Array | slice, confused: Array) -> dict[str, Any]:
        """One fault's row. Its confusions on these patterns are added to `confused`."""
        raise_if_stopped()
        design, healthy = self.faults.design, self._healthy
        run = run_design(design, self.x, [self.faults[index]], self._trace)
        row: dict[str, Any] = score(design, self.x, healthy, run, self.expected, self.errors)
        confused += confusions(design, self.x, healthy, run, patterns)
        if self.reference:
            values = run.accumulators if self.reference.of_accumulators else run.outputs
            row["matching"] = (values == self.reference.values).all(axis=1).sum()
            if self.reference.distance:
                row["distance"] = self.reference.distance(values - self.reference.values).sum()
        if self.max_groups and design.criterion:
            was, now = (verdicts(design, self.x, healthy, each) for each in (healthy, run))
            row |= {"groups": 1, "limit": (was != now).argmax(), "curve": [0] * self.max_groups}
        elif self.max_groups:
            curve = replication_curve(design.network, healthy.accumulators, run.accumulators, self.max_groups)
            row["groups"], row["limit"], row["curve"] = curve
        if self.voter:
            voted, copies = replace(design, redundancy=self.voter), range(self.voter.copies)
            before, *after = (
                combine_copies(
                    voted, [run.copies[0] if c == faulty else self._trace for c in copies]
                ).decisions
                for faulty in (None, *copies)
            )
            row["voter"] = [np.count_nonzero(decisions != before) for decisions in after]
            row["voted"] = len(copies) * (run.decisions != healthy.decisions).any(axis=1).sum()
        elif design.redundancy.vote:
            row["voted"] = len(self.x)
        return row
