"""The experiment of Singh, Chandra and Rai, "Empirical study of FFANNs tolerance to weight stuck at zero fault"."""

from dataclasses import dataclass
from itertools import compress, product

import numpy as np

from stuckat.analysis.campaign.predict import predict
from stuckat.analysis.campaign.run import run_campaign
from stuckat.analysis.studies.papers.claims import Claim, span
from stuckat.analysis.training.layered import TrainingOptions, rprop
from stuckat.analysis.training.problem import TrainingProblem
from stuckat.arrays import STATISTICS, Array
from stuckat.formats.builtin import fn1, fn2
from stuckat.result import Result
from stuckat.spec.networks.dataset import Dataset
from stuckat.spec.networks.network import Decision, Network
from stuckat.steps import stepping

NETWORKS = 30
FUNCTIONS = {"Fn1": (fn1, 15), "Fn2": (fn2, 10)}
#: The paper's Table 2, in the order of STATISTICS.
TABLE_2: dict[tuple[str, str], dict[str, tuple[float, ...]]] = {
    ("MINMAX", "Fn1"): {
        "mse": (0, 0.461826, 0.0984594, 0.049704, 0.11113),
        "mape": (0, 62.0969, 20.3705, 16.688, 17.0994),
    },
    ("MINMAX", "Fn2"): {
        "mse": (0, 4.17175, 0.843973, 0.350913, 1.15733),
        "mape": (0, 162.796, 45.7728, 38.4144, 48.7023),
    },
    ("MINMEAN", "Fn1"): {
        "mse": (0.000335007, 0.598987, 0.096724, 0.0693296, 0.115438),
        "mape": (0.176943, 66.3062, 19.9859, 14.7482, 16.5305),
    },
    ("MINMEAN", "Fn2"): {
        "mse": (0, 5.59626, 0.653498, 0.321483, 1.02684),
        "mape": (0, 198.611, 40.9889, 28.8604, 45.0479),
    },
}
#: As shares of the variance of the fault-free output. Past 1, the faulty network is worse than a constant.
PRUNABLE_BELOW = 0.001
CRITICAL_ABOVE = 1.0


@dataclass(frozen=True, eq=False)
class ZeroedNetwork:
    """One network, and the errors with each of its weights and biases stuck at zero."""

    number: int  # from 1
    network: Network
    sites: list[str]
    errors: dict[str, Array]  # mse and mape
    variance: float

    @property
    def prunable(self) -> list[str]:
        return list(compress(self.sites, self.errors["mse"] < PRUNABLE_BELOW * self.variance))

    @property
    def critical(self) -> list[str]:
        return list(compress(self.sites, self.errors["mse"] > CRITICAL_ABOVE * self.variance))


@dataclass(frozen=True)
class Singh(Result):
    """For each function, several repeats of the paper's experiment on 30 networks."""

    experiments: dict[str, list[list[ZeroedNetwork]]]

    def chosen(self, rule: str, function: str) -> list[ZeroedNetwork]:
        """Each repeat's network with the least worst MSE (MINMAX) or the least mean MSE (MINMEAN)."""
        statistic = STATISTICS[rule.removeprefix("MIN").lower()]
        return [
            min(networks, key=lambda net: statistic(net.errors["mse"]))
            for networks in self.experiments[function]
        ]

    def table_2(self, rule: str, function: str, error: str, statistic: str) -> float:
        """The median over the repeats."""
        return float(
            np.median([STATISTICS[statistic](net.errors[error]) for net in self.chosen(rule, function)])
        )


def _zeroed(number: int, data: Dataset, hidden: int, rng: np.random.Generator) -> ZeroedNetwork:
    assert data.y is not None
    problem = TrainingProblem(data.x, data.y[:, None], "linear", Decision.NONE)
    network = Network(rprop(problem, TrainingOptions((hidden,), "tanh"), rng).layers)
    campaign = run_campaign(network, data, kind="zero")
    sites = [str(fault).removesuffix("=0") for fault in campaign.fault_list]
    errors = {name: campaign.columns[name] for name in ("mse", "mape")}
    return ZeroedNetwork(number, network, sites, errors, float(predict(network, data).outputs.var()))


def reproduce_singh(*, quick: bool = False, seed: int = 0) -> Singh:
    """Each repeat draws 200 new samples and trains 30 networks on them, for 5,000 RPROP epochs each."""
    experiments: dict[str, list[list[ZeroedNetwork]]] = {name: [] for name in FUNCTIONS}
    repeats = range(seed, seed + (2 if quick else 9))
    for repeat, name in stepping("repeating the experiments", list(product(repeats, FUNCTIONS))):
        function, hidden = FUNCTIONS[name]
        data = function(repeat)
        rng = np.random.default_rng([repeat, hidden])
        experiments[name].append([_zeroed(number, data, hidden, rng) for number in range(1, NETWORKS + 1)])
    return Singh(experiments)


def _near_table_2(
    result: Singh, rule: str, function: str, error: str, statistic: str, factor: float
) -> Claim:
    published = TABLE_2[rule, function][error][list(STATISTICS).index(statistic)]
    measured = result.table_2(rule, function, error, statistic)
    entry = f"{function} {rule}: {statistic} {error.upper()} {published:.3g}"
    statement = f"Table 2, {entry}, within a factor of {factor:g}"
    return Claim(
        statement,
        f"{measured:.3g} ({measured / published:.2f} times)",
        [1 / factor <= measured / published <= factor],
    )


def claims(result: Singh) -> list[Claim]:
    of_table_2 = [
        _near_table_2(result, rule, function, *bound)
        for rule, function in TABLE_2
        for bound in (("mse", "mean", 2), ("mse", "max", 2.5), ("mape", "mean", 1.6))
    ]
    best = list(dict.fromkeys(net for rule, function in TABLE_2 for net in result.chosen(rule, function)))
    repeats = [networks for experiments in result.experiments.values() for networks in experiments]
    means_of_repeat = [[net.errors["mse"].mean() for net in networks] for networks in repeats]
    ratios = [max(means) / min(means) for means in means_of_repeat]
    zeros = [int(np.count_nonzero(net.errors["mse"] == 0)) for net in best]
    return [
        *of_table_2,
        Claim(
            "Some weights can be pruned with no change at all",
            f"{span(zeros)} weights",
            [count > 0 for count in zeros],
        ),
        Claim(
            "Some can be pruned with little change",
            f"{span(len(net.prunable) for net in best)} weights",
            [bool(net.prunable) for net in best],
        ),
        Claim(
            "Some weights are critical",
            f"{span(len(net.critical) for net in best)} weights",
            [bool(net.critical) for net in best],
        ),
        Claim(
            "The initial weights matter: mean MSE varies twofold or more",
            f"{span(ratios, '.3g')} times",
            [bool(ratio >= 2) for ratio in ratios],
        ),
    ]
