"""What each case does to the decisions and the outputs."""

from functools import cached_property

import numpy as np

from stuckat.arrays import Array
from stuckat.engine.baseline import ROUNDING, Baseline
from stuckat.engine.distances import LARGEST, Distances
from stuckat.engine.kernels import kernel
from stuckat.engine.outcomes import Outcomes, Standard
from stuckat.engine.replication import NEVER, groups_needed, needs_and_curve
from stuckat.engine.runs import Runs
from stuckat.engine.voter import median
from stuckat.engine.wanted import Wanted
from stuckat.faults.tally import confused_classes
from stuckat.spec.criteria import MaxError
from stuckat.spec.networks.network import Decision
from stuckat.spec.redundancy.scheme import MAX_GROUPS, Redundancy

Scores = dict[str, Array]


@kernel
def _argmax(scores: Array, top: Array, winner: Array) -> None:
    for j in range(1, len(scores)):
        row = scores[j]
        for n in range(len(row)):
            winner[n] = j if row[n] > top[n] else winner[n]
            top[n] = max(row[n], top[n])


def _gaps(decision: Decision, scores: Array) -> Array:
    """How near each column is to a tie."""
    if decision is Decision.SIGN:
        return np.asarray(np.abs(scores).min(axis=0))
    if decision is Decision.NONE or len(scores) == 1:
        return np.full(scores.shape[1], np.inf)
    top, second = scores[0], np.full(scores.shape[1], -np.inf)
    for row in scores[1:]:
        top, second = np.maximum(top, row), np.maximum(second, np.minimum(top, row))
    return np.asarray(top - second)


class Judge:
    """Its scores are what a case adds to each fault that leads to it. `EngineJob` names them."""

    def __init__(self, base: Baseline, wanted: Wanted) -> None:
        network, last = base.network, base.network.last
        self._base, self._wanted, self._scheme = base, wanted, base.design.redundancy
        self._acc, self._outputs = base.accumulators(last), base.outputs(last)
        decisions = network.decide(base.trace.accumulators[:, -network.outputs :]).T
        self._criterion, self._classes = base.design.criterion, confused_classes(base.design)
        if self._criterion:
            raw = network.activate(last, base.trace.accumulators[:, -network.outputs :])
            decisions = self._criterion.decide(network, base.x, raw, raw).T * 1
        self._decisions = Standard(decisions, decisions)
        self._healthy_decisions = np.ascontiguousarray(decisions)
        self.labels = None if wanted.expected is None else Standard(wanted.expected.T, decisions)
        self.reference = None
        if wanted.reference and wanted.reference.of_accumulators:
            self.reference = Standard(wanted.reference.values.T, self._scheme.summed * self._acc)
        elif wanted.reference:
            self.reference = Standard(wanted.reference.values.T - base.zero(last), self._outputs)
        self._level = network.decision_level - base.zero(last) if network.decides_on_outputs else 0
        self._gain = max(float(np.abs(base.layers[last].weights).max()), 1.0)
        self.is_near_tie = ~self._is_clear(self._acc, base.slack)
        self.needs_only_outputs = network.decision is Decision.NONE and not (
            wanted.reference or wanted.max_groups or self._scheme.copies > 1
        )

    @cached_property
    def _distances(self) -> Distances:
        return Distances(self._outputs, self._base.output_noise)

    def _is_clear(self, acc: Array, slack: Array) -> Array:
        """Whether each column's decision stays while its accumulators move by the slack."""
        network = self._base.network
        if self._base.is_fixed or not network.decides_on_outputs:
            return np.asarray(_gaps(network.decision, acc) > slack)
        ends = np.stack([network.scores(acc - slack), network.scores(acc + slack)])
        winner = network.scores(acc).argmax(axis=0)
        worst = np.where(np.arange(len(acc))[:, None] == winner, ends.min(axis=0), ends.max(axis=0))
        return np.asarray((worst.argmax(axis=0) == winner) & np.isfinite(acc).all(axis=0))

    def _activated(self, outcomes: Outcomes, summed: int) -> Array:
        base, mean = self._base, outcomes.acc.copy() if summed == 1 else outcomes.acc / summed
        if summed > 1 and base.is_fixed:
            mean = np.floor(mean) if base.wide is np.float64 else outcomes.acc // summed
        base.stages[-1](mean, Runs.of_rows(mean) if outcomes.units is None else Runs.of(outcomes.units))
        return mean

    def _decided(self, scores: Array) -> Array:
        if self._base.network.decision is Decision.SIGN:
            return np.asarray(scores > self._level)
        winner = np.zeros((1, scores.shape[1]), np.int64)
        _argmax(scores, scores[0].copy(), winner[0])
        return winner

    def _slack(self, outcomes: Outcomes) -> Array:
        mass = np.abs(outcomes.acc).max(axis=0) + (0 if outcomes.mass is None else outcomes.mass * self._gain)
        return np.asarray(self._base.slack.take(outcomes.patterns) + ROUNDING * mass)

    @cached_property
    def _targets(self) -> tuple[Array, Array]:
        """An autoencoder's real inputs, and its fault-free squared error against them."""
        network = self._base.network
        inputs = np.ascontiguousarray(network.real_inputs(self._base.x).T)
        return inputs, ((self._outputs * network.output_step - inputs) ** 2).sum(axis=0)

    def _failed(self, outcomes: Outcomes, outputs: Array, largest: Array) -> Array:
        """The criterion's decision."""
        network, criterion = self._base.network, self._criterion
        if isinstance(criterion, MaxError):
            return np.asarray(largest * network.output_step > criterion.limit)
        assert criterion is not None
        inputs, step = outcomes.beside(self._targets[0]), network.output_step
        squares = ((outputs * step - inputs) ** 2).sum(axis=0)
        if outcomes.units is not None:
            squares += (
                self._targets[1][outcomes.patterns] - (outcomes.beside(self._outputs) * step - inputs)[0] ** 2
            )
        return np.asarray(squares > criterion.threshold * network.outputs)

    def _scores(self, outcomes: Outcomes, summed: int = 1, outputs: Array | None = None) -> Scores:
        """Of combined accumulators, which give `outputs` if those are not the last stage's own."""
        base, wanted, network, scores = self._base, self._wanted, self._base.network, Scores()
        if outputs is None:
            needs_outputs = network.decides_on_outputs or wanted.every_change or self._criterion
            outputs = self._activated(outcomes, summed) if needs_outputs else outcomes.acc
        if self.reference and wanted.reference:
            values = outcomes.acc if wanted.reference.of_accumulators else outputs
            scores["matching"] = self.reference.gain(outcomes, values)
            if wanted.reference.distance:
                scores["distance"] = self.reference.farther(outcomes, values, wanted.reference.distance)
        if wanted.errors or self._criterion:
            errors = self._distances(outputs, outcomes.units, outcomes.patterns)
            scores |= {"errors": errors} if wanted.errors else {}
        if self._criterion:
            failed = self._failed(outcomes, outputs, errors[:, LARGEST])
            return scores | self._judged(Outcomes(outcomes.patterns, outputs), failed[None])
        if network.decision is Decision.NONE:
            return scores
        if not base.is_fixed:
            is_clear = self._is_clear(outcomes.acc, self._slack(outcomes))
            scores["doubt"] = ~is_clear | self.is_near_tie.take(outcomes.patterns)
        return scores | self._judged(
            outcomes, self._decided(outputs if network.decides_on_outputs else outcomes.acc)
        )

    def _judged(self, outcomes: Outcomes, decisions: Array) -> Scores:
        scores = {"wrong": (wrong := self._decisions.misses(outcomes, decisions))}
        if not len(rows := np.flatnonzero(wrong > 0)):
            return scores
        units = None if outcomes.units is None else outcomes.units[rows]
        outcomes, decisions = Outcomes(outcomes.patterns[rows], decisions[:, rows], units), decisions[:, rows]
        found, before = Scores(), outcomes.beside(self._healthy_decisions)
        if self.labels:
            found["correct"] = self.labels.gain(outcomes, decisions)
        if self._classes and self._base.network.decision is Decision.ARGMAX:
            found["confused"] = before[0] * self._classes + decisions[0]
        elif self._classes:
            found["raised"] = (decisions > before).sum(axis=0)
        for name, values in found.items():
            scores[name] = np.zeros(len(wrong))
            scores[name][rows] = values
        return scores

    def _voted(
        self, outcomes: Outcomes, healthy: Array, scheme: Redundancy, copy: int
    ) -> tuple[Array, Scores]:
        """Through the real voter, beside `healthy` copies: the cases that get another sum, and their scores."""
        voted = median([outcomes.acc if c == copy else healthy for c in range(scheme.copies)])
        if not len(cases := np.flatnonzero((voted != healthy).any(axis=0))):
            return cases, {}
        return cases, self._scores(outcomes._replace(acc=voted).take(cases)) | {"doubt": np.zeros(len(cases))}

    def _groups(self, outcomes: Outcomes) -> Scores:
        base, outcomes = self._base, outcomes.whole(self._acc)
        healthy, faulty = (acc.T.astype(base.x.dtype) for acc in (outcomes.beside(self._acc), outcomes.acc))
        needs, curve = needs_and_curve(base.network, healthy, faulty, self._wanted.max_groups)
        if base.is_fixed:
            return {"groups": needs, "curve": curve}
        decision = base.network.decision
        lean = np.where(
            healthy > 0 if decision is Decision.SIGN else healthy == healthy.max(axis=1)[:, None], 1, -1
        )
        own, added = (
            lean * slack[:, None] for slack in (self._slack(outcomes), base.slack.take(outcomes.patterns))
        )
        if base.network.decides_on_outputs:
            moves = (faulty + s * (own + added * MAX_GROUPS) for s in (1, -1))
            fewest, most = (needs_and_curve(base.network, healthy, moved, 0)[0] for moved in moves)
            return {"groups": needs, "curve": curve, "doubt": fewest != most}
        fewest, most = (
            groups_needed(decision, healthy, faulty + s * own, healthy + s * added) for s in (1, -1)
        )
        return {"groups": needs, "curve": curve, "doubt": (fewest != most).any(axis=1)}

    def of_outputs(self, patterns: Array, outputs: Array, units: Array | None = None) -> Scores:
        """Where the last stage gives other `outputs`, whatever the number of copies."""
        outcomes = Outcomes(patterns, outputs, units)
        if self.needs_only_outputs:
            return self._scores(outcomes, 1, outputs)
        if self._base.network.decision is Decision.ARGMAX:
            outcomes = outcomes.whole(self._outputs)
        summed = self._scheme.summed
        scores = self._scores(
            outcomes._replace(acc=summed * outcomes.beside(self._acc)), summed, outcomes.acc
        )
        if self._wanted.max_groups and "wrong" in scores:
            scores["groups"] = np.where(scores["wrong"], NEVER, 1)
        return scores

    def __call__(self, outcomes: Outcomes, copy: int) -> list[tuple[Array | slice, Scores]]:
        """Scores, each for some of the cases."""
        wanted, scheme, network = self._wanted, self._scheme, self._base.network
        if network.decision is Decision.ARGMAX:
            outcomes = outcomes.whole(self._acc)
        combined = outcomes
        if scheme.summed > 1:
            combined = outcomes._replace(acc=outcomes.acc + (scheme.summed - 1) * outcomes.beside(self._acc))
        scores = self._scores(combined, scheme.summed)
        found: list[tuple[Array | slice, Scores]] = [] if scheme.vote else [(slice(None), scores)]
        if not (scheme.vote or wanted.voter or wanted.max_groups):
            return found
        wrong = np.flatnonzero(scores["wrong"] > 0) if "wrong" in scores else np.zeros(0, np.int64)

        def moved() -> Array:
            return np.flatnonzero((outcomes.acc != outcomes.beside(self._acc)).any(axis=0))

        if wanted.max_groups and self._criterion:
            scores["groups"] = (
                1 + scores["wrong"]
            )  # no number is worked out: `limit` is the first wrong pattern
        elif wanted.max_groups and len(cases := moved() if network.decides_on_outputs else wrong):
            found.append((cases, self._groups(outcomes.take(cases))))
        voter = wanted.voter or scheme
        if voter.vote and len(cases := moved() if scheme.vote and wanted.every_change else wrong):
            harmful, copies = outcomes.take(cases), range(voter.copies) if wanted.voter else [copy]
            healthy = harmful.beside(self._acc)
            for faulty in copies:
                some, scores = self._voted(harmful, healthy, voter, faulty)
                if wanted.voter and len(some):
                    scores = {"voter": np.outer(scores["wrong"], np.arange(voter.copies) == faulty)}
                found.append((cases[some], scores))
            found.append((cases, {"voted": np.full(len(cases), len(copies))}))
        return found
