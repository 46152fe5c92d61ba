"""Accuracy against the bit error rate."""

import math
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field, replace
from functools import cache, cached_property, partial

import numpy as np

from stuckat.analysis.campaign.betting import mean_interval
from stuckat.analysis.campaign.loss import Losses
from stuckat.analysis.campaign.sampling import Estimate, check_confidence
from stuckat.analysis.campaign.schedule import Execution, count_mismatches, run_chunks
from stuckat.analysis.scoring.accuracy import expected_verdicts
from stuckat.analysis.targets import as_target
from stuckat.arrays import Array
from stuckat.engine.target import Model
from stuckat.engine.trial_job import trial_seconds
from stuckat.errors import InputError
from stuckat.faults.targets import Target
from stuckat.faults.trials import BitErrorTrials
from stuckat.result import Result
from stuckat.spec.compare import Mismatch
from stuckat.spec.criteria import criterion_of
from stuckat.spec.design import Design
from stuckat.spec.fault import Fault
from stuckat.spec.networks.dataset import Data, as_dataset
from stuckat.spec.networks.fixed import FixedNetwork
from stuckat.spec.networks.network import Network
from stuckat.spec.redundancy.scheme import PLAIN, TMR, Redundancy
from stuckat.steps import stepping

USUAL_SCHEMES = (PLAIN, Redundancy(ecc=True), Redundancy(ecc_row=True), TMR)
_PILOT_TRIALS = 8  # chips at each rate, while the rates are chosen
_NEGLIGIBLE_LOSS = 5e-4  # a share of the decisions
_FIRST_FAULTS_PER_CHIP = 0.3  # where the search for harm begins
_LOWEST_STEP, _HIGHEST_STEP = -24, -1  # the rates 1e-12 and 0.3
_SECONDS_PER_RATE = 0.6  # nominal; it sets the default number of trials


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
    find_loss: Callable[[], Estimate] = field(repr=False, compare=False)

    @cached_property
    def _loss(self) -> Estimate:
        return self.find_loss()

    @property
    def loss(self) -> float:
        """One less the agreement, however small. Where too few chips failed to show it, the first read runs more."""
        return self._loss.value

    @property
    def loss_interval(self) -> tuple[float, float]:
        return self._loss.low, self._loss.high

    @property
    def score(self) -> float:
        return self.agreement if self.accuracy is None else self.accuracy


@dataclass(frozen=True, eq=False)
class Degradation(Result):
    """`columns` has `[rate, trial]` for `wrong` and, with labels, `correct`. `others` are for other schemes."""

    trials: BitErrorTrials
    patterns: int
    columns: dict[str, Array]
    losses: Losses
    fault_free_accuracy: float | None
    max_loss: float  # in percentage points
    target: float  # that a chip's score must reach
    confidence: float
    on: Target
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
        """One chip's faults, for `predict` or `cosim`."""
        if trial < 0:
            raise InputError(f"trials count from 0; got {trial}")
        return replace(self.trials, rates=[rate], count=trial + 1).sets(range(trial, trial + 1))[0]

    def _point(self, n: int) -> RatePoint:
        agreement = 1 - self.columns["wrong"][n] / (self.patterns * self.design.decisions_per_pattern)
        is_labelled = "correct" in self.columns
        scores = self.columns["correct"][n] / self.patterns if is_labelled else agreement
        meets_target = scores >= self.target - 1e-12
        low, high = np.quantile(scores, [0.05, 0.95]).tolist()
        return RatePoint(
            rate=self.trials.rates[n],
            agreement=float(agreement.mean()),
            interval=mean_interval(agreement, self.confidence),
            accuracy=float(scores.mean()) if is_labelled else None,
            accuracy_interval=mean_interval(scores, self.confidence) if is_labelled else None,
            spread=(low, high),
            worst=float(scores.min()),
            worst_trial=int(scores.argmin()),
            yield_=float(meets_target.mean()),
            yield_interval=mean_interval(meets_target, self.confidence),
            find_loss=partial(self.losses.at, self.trials.rates[n], self.columns["wrong"][n]),
        )

    @cached_property
    def curve(self) -> list[RatePoint]:
        return list(map(self._point, range(len(self.trials.rates))))

    @property
    def highest_rate(self) -> float | None:
        """The highest rate tried up to which the mean score loses at most `max_loss`."""
        highest = None
        for point in sorted(self.curve, key=lambda point: point.rate):
            if 100 * (self.fault_free_score - point.score) > self.max_loss + 1e-9:
                break
            highest = point.rate
        return highest


def _rate(step: int) -> float:
    """Steps are half a decade apart: -1 is 0.3, -2 is 0.1, -3 is 0.03, and so on."""
    return float(f"{3 if step % 2 else 1}e{step // 2}")


def _useful_steps(design: Design, kind: str, x: Array, seed: int) -> tuple[int, int]:
    """From two steps below the first harm, to the first step that does half the harm of the highest rate."""

    @cache
    def loss(step: int) -> float:
        trials = _PILOT_TRIALS if step < _HIGHEST_STEP else 2
        pilot = BitErrorTrials(design, kind, [_rate(step)], trials, seed + 1)
        wrong = run_chunks(Model().job(pilot, x), range(len(pilot)), Execution(jobs=1)).columns["wrong"]
        return float(wrong.mean()) / (len(x) * design.decisions_per_pattern)

    bits = BitErrorTrials(design, kind, [], 1).bits
    first_step = int(2 * math.log10(_FIRST_FAULTS_PER_CHIP / bits))
    last_harmless = step = max(min(first_step, _HIGHEST_STEP - 2), _LOWEST_STEP)
    while step < _HIGHEST_STEP and loss(step) <= 0.5 * loss(_HIGHEST_STEP):
        if loss(step) < _NEGLIGIBLE_LOSS and last_harmless >= step - 1:
            last_harmless = step
        step += 1
    return last_harmless - 2, step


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
    dataset = as_dataset(data)
    run_on = as_target(on)
    design = run_on.design(network, redundancy, None, lanes, criterion_of(max_error, reconstruction))
    if not design.decisions_per_pattern:
        raise InputError("a regression makes no decisions to count; say what is a failure with --max-error E")
    if not (0 <= max_loss <= 100 and 0 <= (target or 0) <= 1) or (rates is not None and not len(rates)):
        raise InputError("it needs a rate, a loss of 0 to 100 points, and a target from 0 to 1, such as 0.95")
    check_confidence(confidence)
    other_schemes = [scheme for scheme in dict.fromkeys(compare) if scheme != design.redundancy]
    designs = [design, *(replace(design, redundancy=scheme) for scheme in other_schemes)]
    kind = kind or ("stuck-bit" if isinstance(network, FixedNetwork) else "bit-flip")
    x = network.encode(dataset.x)
    expected = expected_verdicts(design, dataset)
    for variant in designs:
        run_on.prepare(variant)
    if rates is None:
        rates = _useful_rates(designs, kind, x, seed)
    rates = list(dict.fromkeys(map(float, rates)))
    if trials is None:
        affordable = _SECONDS_PER_RATE / trial_seconds(replace(design, redundancy=PLAIN), len(x))
        trials = max((count for count in (200, 500, 1000) if count <= affordable), default=100)

    def run(variant: Design) -> Degradation:
        chips = BitErrorTrials(variant, kind, rates, trials, seed)
        job = run_on.job(chips, x, expected)
        fault_free = job.fault_free()
        tally = run_chunks(job, range(len(chips)), execution, "chips")
        accuracy = None if expected is None else int(fault_free.columns["correct"][0]) / len(x)
        fault_free_score = 1.0 if accuracy is None else accuracy
        names = [name for name in ("wrong", "correct", "noticed") if name in tally.columns]
        return Degradation(
            trials=chips,
            patterns=len(x),
            columns={name: tally.columns[name].reshape(len(rates), -1) for name in names},
            losses=Losses(chips, x, confidence, execution),
            fault_free_accuracy=accuracy,
            max_loss=max_loss,
            target=fault_free_score - max_loss / 100 if target is None else target,
            confidence=confidence,
            on=run_on,
            mismatches=count_mismatches(fault_free, tally),
            first_mismatch=fault_free.mismatch or tally.mismatch,
            first_assertion=tally.assertion,
        )

    first, *others = map(run, stepping("drawing faulty chips", designs))
    return replace(first, others=others)
