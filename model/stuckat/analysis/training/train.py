"""Training a float network on a data set."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from functools import partial
from itertools import pairwise

import numpy as np

from stuckat.analysis.scoring.accuracy import accuracy, expected_decisions
from stuckat.analysis.training.cascade import cascade
from stuckat.analysis.training.fault_aware import train_against
from stuckat.analysis.training.layered import Fit, Recipe, adam, backprop, rprop
from stuckat.analysis.training.problem import Coding, Problem, code_targets, fit_scaling, hold_out
from stuckat.arrays import Array
from stuckat.choices import check_choice
from stuckat.errors import InputError
from stuckat.spec.design import Design
from stuckat.spec.fixedpoint.activations import ACTIVATIONS, S_CURVES, Activation
from stuckat.spec.golden import run_design
from stuckat.spec.networks.dataset import Dataset
from stuckat.spec.networks.network import MAX_PARAMETERS, Decision, Network

Algorithm = Callable[[Problem, Recipe, np.random.Generator], Fit]
TRAINABLE = [name for name, curve in ACTIVATIONS.items() if type(curve).slope is not Activation.slope]
ALGORITHMS: dict[str, Algorithm] = {"adam": adam, "backprop": backprop, "rprop": rprop, "cascade": cascade}


@dataclass(frozen=True, eq=False)
class Trained:
    """A network, the rows that it was and was not trained on, and how it does on each."""

    network: Network
    train: Dataset
    test: Dataset | None
    epochs: int
    converged: (
        bool | None
    )  # every output is within 5% of its target; or, fault-aware, every fault is tolerated
    fault_aware: str | None

    def accuracy_on(self, data: Dataset) -> float | None:
        run = run_design(Design(self.network), self.network.encode(data.x))
        return accuracy(run.decisions, expected_decisions(self.network, data))

    def mse_on(self, data: Dataset) -> float | None:
        """For regression."""
        if self.network.decision is not Decision.NONE or data.y is None:
            return None
        outputs = run_design(Design(self.network), self.network.encode(data.x)).outputs
        return float(np.mean((outputs - data.y.reshape(outputs.shape)) ** 2))

    @property
    def accuracy(self) -> float | None:
        """On the held-out rows, or on the training rows if none were held out."""
        return self.accuracy_on(self.test or self.train)


def _problem(x: Array, coding: Coding, rows: Array, activation: str, algorithm: str) -> Problem:
    values = coding.values[rows]
    if coding.decision is Decision.NONE:
        return Problem(x, values, "linear", Decision.NONE)
    if coding.decision is Decision.ARGMAX and algorithm == "adam":
        return Problem(x, values, "softmax", Decision.ARGMAX)
    last = activation if activation in S_CURVES else "sigmoid"
    return Problem(x, np.where(values, S_CURVES[last].high, S_CURVES[last].low), last, coding.decision)


def _fit_in_standard_units(
    algorithm: Algorithm, problem: Problem, recipe: Recipe, rng: np.random.Generator
) -> Fit:
    """Learn regression targets of any size at unit scale, then restore their scale in the last layer."""
    mean, spread = problem.targets.mean(axis=0), problem.targets.std(axis=0)
    spread = np.where(spread > 0, spread, 1)
    fit = algorithm(replace(problem, targets=(problem.targets - mean) / spread), recipe, rng)
    *hidden, last = fit.layers
    restored = replace(last, weights=last.weights * spread[:, None], bias=last.bias * spread + mean)
    return replace(fit, layers=[*hidden, restored])


def train(
    data: Dataset,
    hidden: int | Sequence[int] | None = None,
    *,
    algorithm: str = "adam",
    activation: str | None = None,
    scale: str = "standard",
    test: float = 0.25,
    task: str | None = None,
    code: str | None = None,
    fault_aware: str | None = None,
    epochs: int | None = None,
    rate: float | None = None,
    seed: int = 0,
) -> Trained:
    """Train a float network with these hidden layers, holding out a stratified share `test` of the rows.

    `hidden` is 24 by default; for `cascade` it is the most units to add, by default 100.
    The hidden `activation` is sigmoid by default, or tanh for regression. `task` is told from the labels
    unless given. A class `code`, `one-hot` or `binary`, makes each output a decision of its own.
    `fault_aware` names a kind, `stuck-value` or `stuck-bit`, whose worst single fault it trains against.
    """
    if data.y is None:
        raise InputError("training needs labels or targets, and the data has none")
    check_choice("algorithm", algorithm, ALGORITHMS)
    if fault_aware and algorithm != "adam":
        raise InputError(f"fault-aware training uses adam, and cannot use {algorithm}")
    method = partial(train_against, fault_aware) if fault_aware else ALGORITHMS[algorithm]
    coding = code_targets(data.y, task, code)
    activation = activation or ("tanh" if coding.decision is Decision.NONE else "sigmoid")
    check_choice("activation", activation, TRAINABLE)
    if hidden is None:
        hidden = 100 if algorithm == "cascade" else 24
    sizes = (int(hidden),) if isinstance(hidden, int | np.integer) else tuple(hidden)
    if (
        min(sizes, default=1) < 1
        or (epochs is not None and epochs < 1)
        or (rate is not None and not rate > 0)
    ):
        raise InputError("hidden layer sizes, epochs and the learning rate must be above 0")
    shape = (data.x.shape[1], *sizes, coding.values.shape[1])
    if (parameters := sum((fan_in + 1) * units for fan_in, units in pairwise(shape))) > MAX_PARAMETERS:
        raise InputError(f"{parameters:,} parameters is past the limit of {MAX_PARAMETERS:,}")

    rng = np.random.default_rng(seed)
    held = hold_out(coding, test, rng)
    x = data.x[~held]
    scaling = fit_scaling(x, scale)
    problem = _problem(scaling(x) if scaling else x, coding, ~held, activation, algorithm)
    recipe = Recipe(sizes, activation, epochs, rate)
    with np.errstate(over="ignore", invalid="ignore"):  # divergence is reported once, at the end
        if coding.decision is Decision.NONE:
            fit = _fit_in_standard_units(method, problem, recipe, rng)
        else:
            fit = method(problem, recipe, rng)
    network = Network(
        fit.layers,
        coding.decision,
        scaling=scaling,
        labels=coding.labels,
        class_code=coding.class_code,
        features=data.features,
        label_column=data.label_column,
    )
    return Trained(
        network,
        data.take(~held),
        data.take(held) if held.any() else None,
        fit.epochs,
        fit.converged,
        fault_aware,
    )
