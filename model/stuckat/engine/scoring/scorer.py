"""Step 5: what each case does to the decisions and the outputs, after the copies are combined.

A case's *scores* are what it adds to the fault-free counts of each fault that leads to it. A fault that is pruned
therefore needs no score, and a score that is zero for all cases may be left out. They are:

- `wrong`: decisions that differ from the fault-free ones;
- `correct`: the patterns gained or lost against the labels;
- `matching`: likewise against the reference values, and `distance`: how much farther it is from those;
- `errors`: `[case, column]`, with the columns of `OutputErrors`;
- `confused`: an argmax's `fault-free class * classes + faulty class`; or `raised`: the decisions that rose to 1;
- `groups` and `curve`: the summed copies that outweigh the case, and its wrong decisions with each number of them;
- `voter`: the wrong decisions after the vote; and `voted`: how often the case went through a voter;
- `uncertain`: only the golden model can tell. See `ties.py`.
"""

from functools import cached_property

import numpy as np

from stuckat.arrays import Array
from stuckat.engine.arithmetic.indexing import UnitRuns
from stuckat.engine.baseline import Baseline
from stuckat.engine.kernels import kernel
from stuckat.engine.metrics import Metrics
from stuckat.engine.replication import NEVER, needs_and_curve
from stuckat.engine.scoring.case_results import (
    ALL_CASES,
    CaseResults,
    Comparator,
    ScoredCases,
    Scores,
    count_by_case,
)
from stuckat.engine.scoring.output_errors import LARGEST, OutputErrors
from stuckat.engine.scoring.ties import TieDetector
from stuckat.engine.voter import median
from stuckat.faults.tally import confused_classes
from stuckat.spec.criteria import MaxError
from stuckat.spec.networks.network import Decision


@kernel
def _argmax(values: Array, top: Array, winners: Array) -> None:
    """Of each column. `top` begins as the first row, and `winners` as zeros."""
    for j in range(1, len(values)):
        row = values[j]
        for n in range(len(row)):
            winners[n] = j if row[n] > top[n] else winners[n]
            top[n] = max(row[n], top[n])


class Scorer:
    def __init__(self, baseline: Baseline, metrics: Metrics) -> None:
        self._baseline, self._metrics = baseline, metrics
        self._network = network = baseline.network
        self._scheme = baseline.design.redundancy
        self._criterion = baseline.design.criterion
        self._classes = confused_classes(baseline.design)
        self.ties = None if baseline.is_fixed else TieDetector(baseline)
        needs_acc = metrics.reference or metrics.max_groups or self._scheme.copies > 1
        self.needs_only_outputs = network.decision is Decision.NONE and not needs_acc

        # The fault-free run, as `[output, pattern]`.
        self._acc, self._outputs = baseline.accumulators(network.last), baseline.outputs(network.last)
        golden_acc = baseline.golden_accumulators(network.last)
        if self._criterion:
            raw = network.activate(network.last, golden_acc)
            decisions = self._criterion.decide(network, baseline.x, raw, raw)
        else:
            decisions = network.decide(golden_acc)
        self._decisions = np.ascontiguousarray(decisions.T, np.int32)

        zero_point = baseline.zero_point(network.last)
        self._sign_level = network.decision_level - zero_point if network.decides_on_outputs else 0
        labels = metrics.expected
        self._against_labels = None if labels is None else Comparator(labels.T, self._decisions)
        self.against_reference = None
        if metrics.reference and metrics.reference.of_accumulators:
            self.against_reference = Comparator(metrics.reference.values.T, self._scheme.summed * self._acc)
        elif metrics.reference:
            self.against_reference = Comparator(metrics.reference.values.T - zero_point, self._outputs)

    def score(self, acc: CaseResults, copy: int) -> list[ScoredCases]:
        """Where this copy has the last accumulators `acc`, and the other copies are fault-free."""
        metrics, scheme = self._metrics, self._scheme
        if self._network.decision is Decision.ARGMAX:
            acc = acc.with_all_outputs(self._acc)
        combined = acc
        if scheme.summed > 1:
            combined = acc.with_values(acc.values + (scheme.summed - 1) * acc.counterparts(self._acc))
        scores = self._score_combined(combined, scheme.summed)
        scored = [] if scheme.vote else [ScoredCases(ALL_CASES, scores)]  # a voter's own scores come below
        if not (scheme.vote or metrics.voter or metrics.max_groups):
            return scored

        wrong = np.flatnonzero(scores["wrong"] > 0) if "wrong" in scores else np.zeros(0, np.int64)
        if metrics.max_groups and self._criterion:
            # `FaultTotals` gives each fault the `limit`: the first pattern with its most groups. Here, a wrong one.
            scores["groups"] = 1 + scores["wrong"]
        elif metrics.max_groups:
            cases = self._moved_cases(acc) if self._network.decides_on_outputs else wrong
            if len(cases):
                scored.append(ScoredCases(cases, self._score_groups(acc.take(cases))))
        has_voter = scheme.vote or metrics.voter is not None
        if has_voter:
            cases = self._moved_cases(acc) if scheme.vote and metrics.every_change else wrong
            if len(cases):
                scored += self._score_votes(acc.take(cases), cases, copy)
        return scored

    def score_last_stage(self, outputs: CaseResults, path: int) -> list[ScoredCases]:
        """Where the last stage of this output path gives these outputs, and any other paths are fault-free."""
        paths = self._scheme.output_paths
        if paths == 1:
            return self.score_outputs(outputs)
        fault_free = outputs.counterparts(self._outputs)
        # Where two of three words are equal, their bitwise majority is their median.
        voted = median([outputs.values if n == path else fault_free for n in range(paths)])
        counted = ScoredCases(ALL_CASES, {"voted": np.ones(len(outputs.patterns))})
        return [*self.score_outputs(outputs.with_values(voted)), counted]

    def score_outputs(self, outputs: CaseResults) -> list[ScoredCases]:
        """Where the design gives these outputs, from fault-free accumulators or from ones that no score reads."""
        if self.needs_only_outputs:
            return [ScoredCases(ALL_CASES, self._score_values(combined=outputs, outputs=outputs))]
        if self._network.decision is Decision.ARGMAX:
            outputs = outputs.with_all_outputs(self._outputs)
        combined = outputs.with_values(self._scheme.summed * outputs.counterparts(self._acc))
        scores = self._score_values(combined, outputs)
        if self._metrics.max_groups and "wrong" in scores:
            scores["groups"] = np.where(scores["wrong"], NEVER, 1)
        return [ScoredCases(ALL_CASES, scores)]

    def _moved_cases(self, acc: CaseResults) -> Array:
        return np.flatnonzero((acc.values != acc.counterparts(self._acc)).any(axis=0))

    def _score_combined(self, combined: CaseResults, summed: int = 1) -> Scores:
        """From the accumulators of so many copies, added up. The last stage runs only if a score needs it."""
        if not (self._network.decides_on_outputs or self._metrics.every_change or self._criterion):
            return self._score_values(combined, outputs=combined)  # no score reads the outputs
        if summed == 1 and self._baseline.stages[-1].is_identity:
            return self._score_values(combined, outputs=combined)
        if summed == 1:
            values = combined.values.copy()
        elif self._baseline.acc_dtype is np.int64:
            values = combined.values // summed
        else:
            values = combined.values / summed
            if self._baseline.is_fixed:
                values = np.floor(values)
        runs = UnitRuns.of_rows(values) if combined.units is None else UnitRuns.of(combined.units)
        self._baseline.stages[-1].apply(values, runs)
        return self._score_values(combined, combined.with_values(values))

    def _score_values(self, combined: CaseResults, outputs: CaseResults) -> Scores:
        """From the combined accumulators and the outputs. Either may stand in for the other if no score reads that."""
        metrics, network = self._metrics, self._network
        scores: Scores = {}
        if self.against_reference and metrics.reference:
            compared = combined if metrics.reference.of_accumulators else outputs
            scores["matching"] = self.against_reference.added_matches(compared)
            if distance := metrics.reference.distance:
                scores["distance"] = self.against_reference.added_distance(compared, distance)
        if metrics.errors or self._criterion:
            errors = self._output_errors.of(outputs)
            if metrics.errors:
                scores["errors"] = errors
            if self._criterion:
                fails = self._fails_criterion(outputs, errors[:, LARGEST])
                return scores | self._score_decisions(CaseResults(outputs.patterns, fails[None]))
        if network.decision is Decision.NONE:
            return scores
        if self.ties:
            scores["uncertain"] = self.ties.uncertain_decisions(combined)
        decisions = self._decide(outputs if network.decides_on_outputs else combined)
        return scores | self._score_decisions(decisions)

    @cached_property
    def _output_errors(self) -> OutputErrors:
        return OutputErrors(self._outputs, self._baseline.output_noise)

    @cached_property
    def _reconstruction(self) -> tuple[Array, Array]:
        """An autoencoder's real inputs, and each pattern's fault-free squared error against them."""
        inputs = np.ascontiguousarray(self._network.real_inputs(self._baseline.x).T)
        return inputs, ((self._outputs * self._network.output_step - inputs) ** 2).sum(axis=0)

    def _fails_criterion(self, outputs: CaseResults, largest_errors: Array) -> Array:
        step = self._network.output_step
        if isinstance(self._criterion, MaxError):
            return np.asarray(largest_errors * step > self._criterion.limit)
        assert self._criterion is not None
        all_inputs, fault_free_squares = self._reconstruction
        inputs = outputs.counterparts(all_inputs)
        squares = ((outputs.values * step - inputs) ** 2).sum(axis=0)
        if outputs.units is not None:  # the other outputs are fault-free
            (replaced_errors,) = outputs.counterparts(self._outputs) * step - inputs
            squares += fault_free_squares[outputs.patterns] - replaced_errors**2
        return np.asarray(squares > self._criterion.threshold * self._network.outputs)

    def _decide(self, results: CaseResults) -> CaseResults:
        if self._network.decision is Decision.SIGN:
            return results.with_values(results.values > self._sign_level)
        winners = np.zeros(len(results.patterns), np.int32)
        _argmax(results.values, results.values[0].copy(), winners)
        return results.with_values(winners[None])

    def _score_decisions(self, decisions: CaseResults) -> Scores:
        before, after = decisions.counterparts(self._decisions), decisions.values
        scores = {"wrong": count_by_case(after != before)}
        if self._against_labels:
            scores["correct"] = self._against_labels.added_matches(decisions)
        if self._classes and self._network.decision is Decision.ARGMAX:
            scores["confused"] = before[0] * self._classes + after[0]
        elif self._classes:
            scores["raised"] = count_by_case(after > before)
        return scores

    def _output_scores(self, acc: Array) -> Array:
        """In place."""
        self._baseline.stages[-1].apply_to_rows(acc)
        acc -= self._sign_level
        return acc

    def _score_groups(self, acc: CaseResults) -> Scores:
        """How many summed copies would outweigh each case."""
        acc = acc.with_all_outputs(self._acc)
        fault_free = acc.counterparts(self._acc).T.astype(self._baseline.x.dtype)
        faulty = acc.values.T.astype(fault_free.dtype)
        needs, curve = needs_and_curve(
            self._network, fault_free, faulty, self._metrics.max_groups, self._output_scores
        )
        scores = {"groups": needs, "curve": curve}
        if self.ties:
            scores["uncertain"] = self.ties.uncertain_groups(acc, fault_free, faulty)
        return scores

    def _score_votes(self, acc: CaseResults, cases: Array, copy: int) -> list[ScoredCases]:
        """Put these `cases` through the real voter: the design's own, or the metrics' with each copy faulty in turn."""
        voter = self._metrics.voter or self._scheme
        faulty_copies = range(voter.copies) if self._metrics.voter else [copy]
        fault_free = acc.counterparts(self._acc)
        scored = []
        for faulty_copy in faulty_copies:
            voted = median([acc.values if n == faulty_copy else fault_free for n in range(voter.copies)])
            unmasked = np.flatnonzero((voted != fault_free).any(axis=0))
            if not len(unmasked):
                continue
            scores = self._score_combined(acc.with_values(voted).take(unmasked))
            scores.pop("uncertain", None)
            if self._metrics.voter:
                scores = {"voter": np.outer(scores["wrong"], np.arange(voter.copies) == faulty_copy)}
            scored.append(ScoredCases(cases[unmasked], scores))
        return [*scored, ScoredCases(cases, {"voted": np.full(len(cases), len(faulty_copies))})]
