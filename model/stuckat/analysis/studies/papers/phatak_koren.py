"""The experiments of Phatak and Koren, "Complete and partial fault tolerance of feedforward neural nets"."""

import math
from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np

from stuckat.analysis.campaign.run import run_campaign
from stuckat.analysis.quantizing.quantize import quantize
from stuckat.analysis.studies.papers.on_rtl import CurveOnRtl, confirm_curve
from stuckat.analysis.studies.replication import Replication, study_replication
from stuckat.analysis.targets import as_rtl_target
from stuckat.analysis.training.train import Trained, train
from stuckat.errors import InputError
from stuckat.faults.targets import Target
from stuckat.files import PathLike
from stuckat.formats import builtin, papers
from stuckat.result import Result
from stuckat.spec.design import Design
from stuckat.spec.networks.dataset import Dataset
from stuckat.spec.networks.network import Decision, Layer, Network
from stuckat.spec.redundancy.scheme import TMR, Redundancy
from stuckat.steps import step, stepping

GROUPS = 7
LINK_FRACTIONS = (0.01, 0.02, 0.05, 0.1, 0.2, 0.5)
TRIALS = 5


@dataclass(frozen=True)
class Benchmark:
    problem: str
    hidden: int  # for cascade correlation, the most
    algorithm: str
    activation: str
    code: str | None = None

    @property
    def name(self) -> str:
        size = "" if self.algorithm == "cascade" else f" {self.hidden} hidden,"
        code = f", {self.code}" if self.code else ""
        return f"{self.problem},{size} {self.algorithm}, {self.activation}{code}"


@dataclass(frozen=True, eq=False)
class StudiedNetwork:
    """One trained network, with exhaustive stuck-value results on its training patterns."""

    benchmark: Benchmark
    seed: int
    trained: Trained
    replication: Replication

    @property
    def groups(self) -> float:
        return self.replication.minimum_groups or math.inf

    @property
    def curve(self) -> list[float]:
        return [point.tolerance for point in self.replication.curve]


@dataclass(frozen=True)
class Estimates:
    """Five estimates of a network's tolerance at each share of links, as (estimate, low, high)."""

    of: StudiedNetwork
    trials: dict[float, list[tuple[float, float, float]]]

    @property
    def error(self) -> float:
        """Of the mean of five at 1% of the links."""
        return abs(float(np.mean([trial[0] for trial in self.trials[0.01]])) - self.of.curve[0])


@dataclass(frozen=True)
class PhatakKoren(Result):
    xor: dict[str, int | None]  # the minimum groups of the hand-built networks
    networks: list[StudiedNetwork]
    estimates: list[Estimates]
    nettalk_sampled: list[float]  # Figure 5 as the paper made it, from 1% of the links
    on_rtl: CurveOnRtl
    left_out: dict[str, str]  # a problem, and where to get its data

    def of(self, problem: str, algorithm: str | None = None) -> list[StudiedNetwork]:
        of_problem = [studied for studied in self.networks if studied.benchmark.problem == problem]
        return [studied for studied in of_problem if algorithm in (None, studied.benchmark.algorithm)]


def xor_network(activation: str) -> Network:
    """Weights that attain the least number of groups that any XOR network can."""
    hidden = Layer(np.array([[20, -20], [-20, 20]]), np.array([-10, -10]), activation)
    bias = {"sigmoid": -8, "bipolar": 19}[activation]
    return Network([hidden, Layer(np.array([[20, 20]]), np.array([bias]), activation)], Decision.SIGN)


_SONAR_ON_RTL = Benchmark("Sonar", 42, "backprop", "sigmoid")


def _benchmarks(quick: bool) -> Iterator[Benchmark]:
    for activation in ("sigmoid", "bipolar", "centered"):
        yield Benchmark("XOR", 2, "backprop", activation)
    for activation in ("sigmoid", "bipolar"):
        yield Benchmark("4-2-4 encoder", 2, "rprop", activation, "one-hot")
        yield Benchmark("8-2-8 encoder", 2, "rprop", activation, "one-hot")
        yield Benchmark("Sonar", 60, "cascade", activation)
    yield Benchmark("Sonar", 60, "backprop", "sigmoid")
    yield _SONAR_ON_RTL
    yield Benchmark("Two Spirals", 60, "cascade", "centered")
    yield Benchmark("Vowel", 40, "backprop", "sigmoid", "one-hot")
    yield Benchmark("Vowel", 75, "cascade", "centered", "binary")
    yield Benchmark("NETtalk", 10 if quick else 75, "cascade", "centered")


def _problems(data_dir: PathLike | None) -> dict[str, Dataset]:
    folder = None if data_dir is None else Path(data_dir)
    if folder and not folder.is_dir():
        raise InputError(f"there is no folder {folder}")
    problems = {"XOR": builtin.xor(), "Sonar": builtin.sonar(), "Two Spirals": builtin.spirals()}
    problems |= {f"{n}-2-{n} encoder": builtin.encoder(n) for n in (4, 8)}
    if paths := papers.find(folder, papers.VOWEL_FILES):
        problems["Vowel"] = papers.read_vowel(*paths)
    if paths := papers.find(folder, papers.NETTALK_FILES):
        problems["NETtalk"] = papers.read_nettalk(*paths)
    return problems


def _study(benchmark: Benchmark, data: Dataset, seed: int) -> StudiedNetwork:
    settings: Mapping[str, Any] = {key: value for key, value in vars(benchmark).items() if key != "problem"}
    trained = train(data, **settings, scale="none", test=0, seed=seed)
    replication = study_replication(trained.network, data, max_groups=GROUPS)
    return StudiedNetwork(benchmark, seed, trained, replication)


def _estimates(studied: StudiedNetwork, fractions: tuple[float, ...]) -> Estimates:
    def trial(fraction: float, n: int) -> tuple[float, float, float]:
        seed = TRIALS * studied.seed + n
        campaign = run_campaign(
            studied.trained.network, studied.trained.train, link_fraction=fraction, seed=seed
        )
        estimate = campaign.tolerance or 0.0
        return estimate, *(campaign.interval or (estimate, estimate))

    return Estimates(
        studied, {fraction: [trial(fraction, n) for n in range(TRIALS)] for fraction in fractions}
    )


def _sampled_curve(trained: Trained, seed: int) -> list[float]:
    """The tolerance of each number of groups, from 1% of the links."""
    campaigns = (
        run_campaign(
            trained.network, trained.train, link_fraction=0.01, redundancy=Redundancy(groups), seed=seed
        )
        for groups in range(1, GROUPS + 1)
    )
    return [campaign.tolerance or 0.0 for campaign in campaigns]


def reproduce_phatak_koren(
    *, quick: bool = False, data_dir: PathLike | None = None, on: str | Target = "verilator", seed: int = 0
) -> PhatakKoren:
    """Train every benchmark from consecutive seeds, none of them chosen, and try every fault on each network."""
    problems = _problems(data_dir)
    target = as_rtl_target(on)
    # A missing simulator is refused now, and not after the training.
    target.prepare(Design(quantize(xor_network("sigmoid"), problems["XOR"]).network))
    networks: list[StudiedNetwork] = []
    estimates: list[Estimates] = []
    for benchmark in _benchmarks(quick):
        if benchmark.problem not in problems:
            continue
        quick_seeds, full_seeds = {"Vowel": (1, 5), "NETtalk": (1, 3)}.get(benchmark.problem, (3, 10))
        for n in stepping(f"studying {benchmark.name}", range(quick_seeds if quick else full_seeds)):
            studied = _study(benchmark, problems[benchmark.problem], seed + n)
            networks.append(studied)
            if benchmark.problem in ("Two Spirals", "NETtalk") or benchmark.algorithm == "backprop":
                for_a_figure = n == 0 and benchmark.problem != "NETtalk"
                estimates.append(_estimates(studied, LINK_FRACTIONS if for_a_figure else LINK_FRACTIONS[:1]))

    nettalk = [studied.trained for studied in networks if studied.benchmark.problem == "NETtalk"]
    nettalk_sampled = _sampled_curve(nettalk[0], seed) if nettalk else []
    xor = {
        activation: study_replication(xor_network(activation), problems["XOR"]).minimum_groups
        for activation in ("sigmoid", "bipolar")
    }

    sonar = next(studied.trained for studied in networks if studied.benchmark == _SONAR_ON_RTL)
    most_groups = 2 if quick else GROUPS
    schemes = [*map(Redundancy, range(1, most_groups + 1)), TMR]
    fixed = quantize(sonar.network, sonar.train).network
    seconds = 6 if quick else 60
    with step(f"confirming the fixed-point Sonar curve on {target.name}", seconds + 10 * len(schemes)):
        on_rtl = confirm_curve(fixed, sonar.train, target, schemes, seconds=seconds, seed=seed)
    left_out = {name: source for name, source in papers.SOURCES.items() if name not in problems}
    return PhatakKoren(xor, networks, estimates, nettalk_sampled, on_rtl, left_out)
