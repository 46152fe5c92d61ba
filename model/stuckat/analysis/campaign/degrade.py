"""Accuracy against the bit error rate."""

import math
from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cache, cached_property

import numpy as np

from stuckat.analysis.campaign.betting import mean_interval
from stuckat.analysis.campaign.sampling import check_confidence
from stuckat.analysis.campaign.schedule import Execution, run_chunks
from stuckat.analysis.scoring.accuracy import expected_verdicts
from stuckat.analysis.targets import as_target
from stuckat.arrays import Array
from stuckat.engine.target import Model
from stuckat.engine.trial_job import trial_seconds
from stuckat.errors import InputError
from stuckat.faults.targets import Target
from stuckat.faults.trials import BitErrorTrials
from stuckat.spec.compare import Mismatch
from stuckat.spec.criteria import criterion_of
from stuckat.spec.design import Design
from stuckat.spec.fault import Fault
from stuckat.spec.networks.dataset import Data, as_dataset
from stuckat.spec.networks.fixed import FixedNetwork
from stuckat.spec.networks.network import Network
from stuckat.spec.redundancy.scheme import PLAIN, TMR, Redundancy

USUAL_SCHEMES = (PLAIN, Redundancy(ecc=True), Redundancy(ecc_row=True), TMR)
_PILOT_TRIALS, _NO_LOSS = 8, 5e-4
_FEW_FAULTS = 0.3  # in a chip, where the search for harm begins
_RATE_SECONDS = 0.6  # nominal


@dataclass(frozen=True)
class RatePoint:
    """The chips at one rate. `interval` is the mean agreement's.

    A chip's score is its accuracy or, without labels, its agreement. `spread` has the 5th and the 95th percentile
    of the scores, and `yield_` the share of them that meet the target.
    """

    rate: float
    agreement: float
    interval: tuple[float, float]
    accuracy: float | None
    accuracy_interval: tuple[float, float] | None
    spread: tuple[float, float]
    worst: float
    worst_trial: int
    yield_: float
    yield_interval: tuple[float, float]

    @property
    def score(self) -> float:
        return self.agreement if self.accuracy is None else self.accuracy


@dataclass(frozen=True, eq=False)
class Degradation:
    """`columns` has `[rate, trial]` for `wrong` and, with labels, `correct`. `others` are for other schemes."""

    trials: BitErrorTrials
    patterns: int
    columns: dict[str, Array]
    fault_free_accuracy: float | None
    max_loss: float  # in percentage points
    target: float  # that a chip's score must reach
    confidence: float
    mismatches: int | None = None  # with the model, where the target was the RTL
    first_mismatch: Mismatch | None = None
    others: Sequence["Degradation"] = ()
    first_assertion: str | None = None  # of the design's own, that failed on a faulty chip

    @property
    def design(self) -> Design:
        return self.trials.design

    @property
    def fault_free_score(self) -> float:
        return 1.0 if self.fault_free_accuracy is None else self.fault_free_accuracy

    def faults(self, rate: float, trial: int) -> Sequence[Fault]:
        """One chip's, for `predict` or `cosim`."""
        if trial < 0:
            raise InputError(f"trials count from 0; got {trial}")
        return replace(self.trials, rates=[rate], count=trial + 1).sets(range(trial, trial + 1))[0]

    def _point(self, n: int) -> RatePoint:
        agreement = 1 - self.columns["wrong"][n] / (self.patterns * self.design.decisions_per_pattern)
        is_labelled = "correct" in self.columns
        scores = self.columns["correct"][n] / self.patterns if is_labelled else agreement
        good, (low, high) = scores >= self.target - 1e-12, np.quantile(scores, [0.05, 0.95]).tolist()
        return RatePoint(
            self.trials.rates[n],
            float(agreement.mean()),
            mean_interval(agreement, self.confidence),
            float(scores.mean()) if is_labelled else None,
            mean_interval(scores, self.confidence) if is_labelled else None,
            (low, high),
            float(scores.min()),
            int(scores.argmin()),
            float(good.mean()),
            mean_interval(good, self.confidence),
        )

    @cached_property
    def curve(self) -> list[RatePoint]:
        return list(map(self._point, range(len(self.trials.rates))))

    @property
    def highest_rate(self) -> float | None:
        """Of those tried, the highest up to which the mean score loses at most `max_loss`."""
        found = None
        for point in sorted(self.curve, key=lambda point: point.rate):
            if 100 * (self.fault_free_score - point.score) > self.max_loss + 1e-9:
                break
            found = point.rate
        return found


def _rate(step: int) -> float:
    """Step -1 is 0.3, and each lower one half a decade less."""
    return float(f"{1 + 2 * (step % 2)}e{step // 2}")


def _useful_steps(design: Design, kind: str, x: Array, seed: int) -> tuple[int, int]:
    """From a few chips each: two steps below the first harm, and the first that does half the harm of the highest."""

    @cache
    def loss(step: int) -> float:
        pilot = BitErrorTrials(design, kind, [_rate(step)], _PILOT_TRIALS if step < -1 else 2, seed + 1)
        wrong = run_chunks(Model().job(pilot, x), range(len(pilot)), Execution(jobs=1)).columns["wrong"]
        return float(wrong.mean()) / (len(x) * design.decisions_per_pattern)

    low = high = max(
        min(int(2 * math.log10(_FEW_FAULTS / BitErrorTrials(design, kind, [], 1).bits)), -3), -24
    )
    while high < -1 and loss(high) <= 0.5 * loss(-1):
        low, high = high if loss(high) < _NO_LOSS and low >= high - 1 else low, high + 1
    return low - 2, high


def _useful_rates(designs: Sequence[Design], kind: str, x: Array, seed: int) -> list[float]:
    lows, highs = zip(*(_useful_steps(design, kind, x, seed) for design in designs), strict=True)
    return list(map(_rate, range(min(lows), max(highs) + 1)))


def degrade(
    network: Network,
    data: Data,
    *,
    kind: str | None = None,
    rates: Sequence[float] | None = None,
    trials: int | None = None,
    redundancy: Redundancy | None = None,
    compare: Sequence[Redundancy] = (),
    lanes: int | None = None,
    max_loss: float = 1.0,
    target: float | None = None,
    max_error: float | None = None,
    reconstruction: float | None = None,
    confidence: float = 0.95,
    on: str | Target = "model",
    seed: int = 0,
    execution: Execution | None = None,
) -> Degradation:
    """Run `trials` chips at each rate, with every stored bit of the weights and biases faulty at that rate.

    By default it chooses the rates, and from 100 to 1,000 trials. A chip counts toward the yield if its score
    reaches `target`, by default the fault-free one less `max_loss` points. The schemes in `compare` are run too.
    """
    dataset, where = as_dataset(data), as_target(on)
    design = where.design(network, redundancy, None, lanes, criterion_of(max_error, reconstruction))
    if not design.decisions_per_pattern:
        raise InputError("a regression makes no decisions to count; say what is a failure with --max-error E")
    if not (0 <= max_loss <= 100 and 0 <= (target or 0) <= 1) or (rates is not None and not len(rates)):
        raise InputError("it needs a rate, a loss of 0 to 100 points, and a target from 0 to 1, such as 0.95")
    check_confidence(confidence)
    designs = [
        design,
        *(replace(design, redundancy=s) for s in dict.fromkeys(compare) if s != design.redundancy),
    ]
    kind = kind or ("stuck-bit" if isinstance(network, FixedNetwork) else "bit-flip")
    x, expected = network.encode(dataset.x), expected_verdicts(design, dataset)
    for each in designs:
        where.prepare(each)
    rates = list(dict.fromkeys(map(float, _useful_rates(designs, kind, x, seed) if rates is None else rates)))
    if trials is None:
        affordable = _RATE_SECONDS / trial_seconds(
            BitErrorTrials(replace(design, redundancy=PLAIN), kind, rates, 1), len(x)
        )
        trials = max(count for count in (100, 200, 500, 1000) if count <= max(affordable, 100))

    def run(each: Design) -> Degradation:
        chips = BitErrorTrials(each, kind, rates, trials, seed)
        job = where.job(chips, x, expected)
        healthy, tally = job.fault_free(), run_chunks(job, range(len(chips)), execution, "chips")
        accuracy = None if expected is None else int(healthy.columns["correct"][0]) / len(x)
        counts = [int(t.columns["mismatches"].sum()) for t in (healthy, tally) if "mismatches" in t.columns]
        return Degradation(
            chips,
            len(x),
            {
                name: tally.columns[name].reshape(len(rates), -1)
                for name in ("wrong", "correct", "noticed")
                if name in tally.columns
            },
            accuracy,
            max_loss,
            (1.0 if accuracy is None else accuracy) - max_loss / 100 if target is None else target,
            confidence,
            sum(counts) if counts else None,
            healthy.mismatch or tally.mismatch,
            first_assertion=tally.assertion,
        )

    first, *others = map(run, designs)
    return replace(first, others=others)
