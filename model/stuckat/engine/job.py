"""A campaign of single faults on the engine, as a `Job`. It turns the evaluator's totals into a campaign's columns.

The golden model runs each fault that the engine cannot do exactly: a whole block that the engine declines, and any
fault of a float network that comes too near a tie.
"""

from collections import defaultdict
from collections.abc import Callable
from dataclasses import dataclass, fields, replace
from functools import cached_property
from itertools import starmap
from typing import TYPE_CHECKING, Any, ClassVar

import numpy as np

from stuckat.arrays import Array
from stuckat.engine.changes import ChangeKind, active_faults, change_kind, changes_of
from stuckat.engine.metrics import Metrics, Reference
from stuckat.engine.replication import replication_curve
from stuckat.engine.segments import SegmentTally, cut_patterns, join_segments
from stuckat.faults.lists import FaultBlock, FaultList
from stuckat.faults.sources import Indices
from stuckat.faults.tally import Tally, add_wrong_decisions, columns_of, missed_decisions, new_totals, score
from stuckat.spec.golden import Run, Trace, combine_copies, forward, run_design, verdicts
from stuckat.spec.networks.fixed import FixedNetwork
from stuckat.spec.redundancy.scheme import PLAIN, Redundancy
from stuckat.threads import raise_if_stopped

if TYPE_CHECKING:
    from stuckat.engine.single_fault.evaluator import SingleFaultEvaluator

_CHUNK_WORK = 4e10  # faults x patterns x the nominal cost of a case, before any is pruned
_FEWEST_UNITS, _FEWEST_FAULTS, _MOST_FAULTS = 4, 64, 1 << 18  # in a chunk

Columns = dict[str, Array]


def _total_and_bits(counts: Array, has_counts: Array) -> tuple[Array, Array]:
    """The sum of `counts[fault, n]` over the faults, and for each fault a packed bit for each count above zero."""
    rows = np.flatnonzero(has_counts)
    bits = np.zeros((len(counts), -(-counts.shape[1] // 8)), np.uint8)
    counts = counts[rows]
    bits[rows] = np.packbits(counts > 0, axis=1)
    return counts.sum(axis=0), bits


def _pop_totals(columns: Columns) -> dict[str, Array]:
    """Take out the columns of which only a total is kept. Each wide one leaves a column of bits."""
    totals = {}
    if "voted" in columns:
        totals["voted"] = columns.pop("voted").sum(keepdims=True)
    if "curve" in columns:
        totals["curve"], columns["critical"] = _total_and_bits(columns.pop("curve"), columns["groups"] > 1)
    if "voter" in columns:
        totals["voter"], columns["outvotes"] = _total_and_bits(columns.pop("voter"), columns["wrong"] > 0)
    return totals


@dataclass(frozen=True, eq=False)
class EngineJob:
    """Gives the columns that `TargetJob` gives on the golden model. Three of its fields add more.

    `max_groups`, for a design of one copy, adds what 1 to `max_groups` summed copies would do with one of them faulty:
    - the columns `groups`, the fewest copies that outweigh the fault, and `limit`, the first pattern to need so many;
    - the total `curve`: the wrong decisions with each number of copies; and the column `critical`, with a bit for each.

    `voter` adds the total `voter`: the wrong decisions with the fault in each of that scheme's copies; and the column
    `outvotes`, with a bit for each. With any voter, the total `voted` counts the inferences that went through it.

    `reference`, for a fixed network, adds the column `matching`: the patterns whose values equal the reference; and
    `distance`, if the reference defines one.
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
        return {field.name: getattr(self, field.name) for field in fields(self)}

    @property
    def chunk_size(self) -> int:
        """A unit's faults share most of their work, so a chunk holds several units however many the patterns."""
        later_weights = sum(layer.weights.size for layer in self.faults.design.network.layers[1:])
        case_cost = (100 + later_weights**0.5) * (4 if self.errors else 1)
        by_work = _CHUNK_WORK / (len(self.x) * case_cost)
        by_units = max(
            _FEWEST_UNITS * block.places_per_unit * block.per_place
            if change_kind(block) is ChangeKind.WEIGHT
            else _FEWEST_FAULTS
            for block in self.faults.blocks
        )
        by_memory = _MOST_FAULTS / max(self.max_groups / 8, 1)
        return int(min(max(by_units, by_work), by_memory))

    @cached_property
    def _evaluator(self) -> "SingleFaultEvaluator | None":
        from stuckat.engine.baseline import Baseline, can_run  # they import Numba
        from stuckat.engine.single_fault.evaluator import SingleFaultEvaluator

        if not can_run(self.faults.design.network):
            return None
        baseline = Baseline(self.faults.design, self.x, self._trace)
        if self.errors and not baseline.outputs_exceed_noise:
            return None
        metrics = Metrics(self.expected, self.errors, self.max_groups, self.reference, self.voter)
        return SingleFaultEvaluator(baseline, metrics)

    @cached_property
    def _trace(self) -> Trace:
        return forward(self.faults.design.network, self.x)

    @cached_property
    def _fault_free_run(self) -> Run:
        return run_design(self.faults.design, self.x, (), self._trace)

    @cached_property
    def _fault_free_verdicts(self) -> Array:
        return verdicts(self.faults.design, self.x, self._fault_free_run, self._fault_free_run)

    @cached_property
    def _fault_free_correct(self) -> int:
        return int((self._fault_free_verdicts == self.expected).all(axis=1).sum())

    @cached_property
    def _nonzero_outputs(self) -> int:
        """Without a fault. The MAPE is a mean over these."""
        return int(np.count_nonzero(self.faults.design.network.real_outputs(self._fault_free_run.outputs)))

    def declines(self, block: FaultBlock) -> bool:
        """Whether the golden model runs all of this block."""
        kind = change_kind(block)
        is_float = not isinstance(self.faults.design.network, FixedNetwork)
        return kind is None or self._evaluator is None or (is_float and kind is ChangeKind.MANY_WEIGHTS)

    @cached_property
    def segments(self) -> list[slice]:
        return cut_patterns(self.faults.design.network, len(self.x))

    def by_segments(self, run: Callable[["EngineJob", int], Tally]) -> Tally:
        """`run` gets the same job on each segment of the patterns in turn, with the segment's number."""
        if len(self.segments) == 1:
            return run(self, 0)

        def run_segment(number: int, patterns: slice) -> SegmentTally:
            reference = self.reference and self.reference._replace(values=self.reference.values[patterns])
            expected = None if self.expected is None else self.expected[patterns]
            job = replace(self, x=self.x[patterns], expected=expected, reference=reference)
            return SegmentTally(run(job, number), len(job.x), job._nonzero_outputs if self.errors else 0)

        return join_segments(starmap(run_segment, enumerate(self.segments)))

    def fault_free(self) -> Tally:
        if self.expected is None:
            return Tally({})
        return self.by_segments(lambda job, _: Tally({"correct": np.array([job._fault_free_correct])}))

    def __call__(self, indices: Indices) -> Tally:
        return self.by_segments(lambda job, _: job._run(indices))

    def _run(self, indices: Indices) -> Tally:
        sums = new_totals(self.faults.design, len(self.x))
        columns_from: dict[int, Columns] = {}  # by the place in `indices` of their first row
        blocks_of = defaultdict(list)  # by layer and copy
        for block, copy, span in self.faults.split_copies(indices):
            if self.declines(block):
                rows = [self._golden_row(int(index), slice(None), sums) for index in indices[span]]
                columns_from[span.start] = {
                    "active": active_faults(self.faults, indices[span]),
                    **columns_of(rows),
                }
            else:
                blocks_of[block.layer, copy].append((block, span))
        for (_, copy), blocks in blocks_of.items():
            columns_from |= self._run_on_engine(indices, blocks, copy, sums)

        parts = [columns_from[start] for start in sorted(columns_from)]
        for part in parts:
            for name, total in _pop_totals(part).items():
                sums[name] = sums.get(name, 0) + total.astype(np.int64)
        columns = {name: np.concatenate([part[name] for part in parts]) for name in parts[0]}
        return Tally(columns, totals=sums)

    def _run_on_engine(
        self, indices: Indices, blocks: list[tuple[FaultBlock, slice]], copy: int, sums: Columns
    ) -> dict[int, Columns]:
        """The columns of each block's span of `indices`, by its start. It adds to the `sums`."""
        assert self._evaluator is not None
        all_changes = [changes_of(block, indices[span]) for block, span in blocks]
        all_totals, certain_sums = self._evaluator.evaluate(all_changes, copy)
        for name, total in certain_sums.items():
            sums[name] += total
        columns_from = {}
        for (_, span), changes, totals in zip(blocks, all_changes, all_totals, strict=True):
            columns = self._columns(self._evaluator, changes.active, totals.scores)
            for row, patterns in totals.uncertain.items():
                for name, value in self._golden_row(int(indices[span][row]), patterns, sums).items():
                    columns[name][row] = value
            if "missed" in columns and changes.kind is ChangeKind.MANY_WEIGHTS:
                for row in np.flatnonzero(columns["missed"]).tolist():  # so far, an upper bound
                    columns["missed"][row] = self._missed(self._golden_run(int(indices[span][row])))
            columns_from[span.start] = columns
        return columns_from

    def _columns(self, evaluator: "SingleFaultEvaluator", active: Array, scores: dict[str, Array]) -> Columns:
        """Scores are differences from the fault-free run, in raw steps. Columns are counts and real numbers."""
        design = self.faults.design

        def total(name: str, dtype: Any, *shape: int) -> Array:
            if name in scores:
                return scores[name].astype(dtype, copy=False)
            return np.zeros((len(active), *shape), dtype)

        columns = {"active": active, "wrong": total("wrong", np.int32)}
        if design.redundancy.self_check:
            columns["missed"] = total("missed", np.int32)
        if self.expected is not None:
            columns["correct"] = total("correct", np.int32) + self._fault_free_correct
        if self.errors:
            step = design.network.output_step
            squared, relative, largest = total("errors", float, 3).T
            columns["mse"] = squared * step**2 / (len(self.x) * design.network.outputs)
            columns["mape"] = relative * 100 / max(self._nonzero_outputs, 1)
            columns["max_error"] = largest * step
        if comparator := evaluator.scorer.against_reference:
            columns["matching"] = total("matching", np.int32) + int(comparator.fault_free_matches.sum())
            if self.reference and (distance := self.reference.distance):
                columns["distance"] = total("distance", float) + distance(comparator.fault_free_errors).sum()
        if self.max_groups:
            columns["groups"], columns["limit"] = scores["groups"], scores["limit"]
            columns["curve"] = total("curve", float, self.max_groups)
        if self.voter:
            columns["voter"] = total("voter", float, self.voter.copies)
        if self.voter or design.redundancy.vote:
            columns["voted"] = total("voted", float)
        return columns

    def _golden_run(self, index: int) -> Run:
        raise_if_stopped()
        return run_design(self.faults.design, self.x, [self.faults[index]], self._trace)

    def _missed(self, run: Run) -> int:
        return missed_decisions(self.faults.design, self.x, self._fault_free_run, run)

    def _golden_row(self, index: int, patterns: Array | slice, sums: Columns) -> dict[str, Any]:
        """One fault's columns, from the golden model. Its wrong decisions on these patterns add to the `sums`."""
        design, fault_free = self.faults.design, self._fault_free_run
        run = self._golden_run(index)
        row: dict[str, Any] = score(design, self.x, fault_free, run, self.expected, self.errors)
        add_wrong_decisions(sums, design, self.x, fault_free, run, patterns)
        if design.redundancy.self_check:
            row["missed"] = self._missed(run)
        if self.reference:
            values = run.accumulators if self.reference.of_accumulators else run.outputs
            row["matching"] = (values == self.reference.values).all(axis=1).sum()
            if self.reference.distance:
                row["distance"] = self.reference.distance(values - self.reference.values).sum()
        if self.max_groups and design.criterion:
            is_wrong = verdicts(design, self.x, fault_free, run) != self._fault_free_verdicts
            row |= {"groups": 1, "limit": is_wrong.argmax(), "curve": [0] * self.max_groups}
        elif self.max_groups:
            before, after = fault_free.accumulators, run.accumulators
            curve = replication_curve(design.network, before, after, self.max_groups)
            row["groups"], row["limit"], row["curve"] = curve
        if self.voter:
            row["voter"] = self._wrong_after_vote(self.voter, run.copies[0])
            row["voted"] = self.voter.copies * (run.decisions != fault_free.decisions).any(axis=1).sum()
        elif design.redundancy.vote:
            row["voted"] = self._patterns_to_vote_on(run.copies[self.faults[index].copy or 0])
        return row

    def _patterns_to_vote_on(self, faulty: Trace) -> int:
        """Those that this copy alone decides wrongly or, where every change counts, gives other accumulators for."""
        alone = replace(self.faults.design, redundancy=PLAIN)
        before, after = (combine_copies(alone, [trace]) for trace in (self._trace, faulty))
        if self.errors or self.reference:
            differs = after.accumulators != before.accumulators
        else:
            differs = verdicts(alone, self.x, before, after) != verdicts(alone, self.x, before, before)
        return int(differs.any(axis=1).sum())

    def _wrong_after_vote(self, voter: Redundancy, faulty: Trace) -> list[int]:
        """The wrong decisions with the `faulty` trace in each of the voter's copies in turn."""
        design = replace(self.faults.design, redundancy=voter)
        fault_free = combine_copies(design, [self._trace] * voter.copies).decisions
        wrong = []
        for copy in range(voter.copies):
            traces = [faulty if n == copy else self._trace for n in range(voter.copies)]
            wrong.append(int(np.count_nonzero(combine_copies(design, traces).decisions != fault_free)))
        return wrong
