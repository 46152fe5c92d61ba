"""Training a float network on a data set."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from functools import partial

import numpy as np

from stuckat.analysis.scoring.accuracy import accuracy, expected_decisions
from stuckat.analysis.training.cascade import cascade
from stuckat.analysis.training.fault_aware import train_against
from stuckat.analysis.training.gradients import parameter_count
from stuckat.analysis.training.layered import TrainedLayers, TrainingOptions, adam, backprop, rprop
from stuckat.analysis.training.problem import Targets, TrainingProblem, code_targets, fit_scaling, hold_out
from stuckat.arrays import Array
from stuckat.choices import check_choice
from stuckat.errors import InputError
from stuckat.result import Result
from stuckat.spec.design import Design
from stuckat.spec.fixedpoint.activations import ACTIVATIONS, S_CURVES, Activation
from stuckat.spec.golden import run_design
from stuckat.spec.networks.dataset import Dataset
from stuckat.spec.networks.network import MAX_PARAMETERS, Decision, Network

Algorithm = Callable[[TrainingProblem, TrainingOptions, np.random.Generator], TrainedLayers]
#: The activations that have a derivative.
TRAINABLE = [name for name, curve in ACTIVATIONS.items() if type(curve).slope is not Activation.slope]
ALGORITHMS: dict[str, Algorithm] = {"adam": adam, "backprop": backprop, "rprop": rprop, "cascade": cascade}


@dataclass(frozen=True, eq=False)
class Trained(Result):
    """A network, the rows that it was and was not trained on, and how it does on each."""

    network: Network
    train: Dataset
    test: Dataset | None
    epochs: int
    #: Whether every output is within 5% of its target or, if `fault_aware`, every fault is tolerated.
    converged: bool | None
    fault_aware: str | None

    def accuracy_on(self, data: Dataset) -> float | None:
        run = run_design(Design(self.network), self.network.encode(data.x))
        return accuracy(run.decisions, expected_decisions(self.network, data))

    def mse_on(self, data: Dataset) -> float | None:
        """None unless it is a regression and the data has targets."""
        if self.network.decision is not Decision.NONE or data.y is None:
            return None
        outputs = run_design(Design(self.network), self.network.encode(data.x)).outputs
        return float(np.mean((outputs - data.y.reshape(outputs.shape)) ** 2))

    @property
    def accuracy(self) -> float | None:
        """On the held-out rows, or on the training rows if none were held out."""
        return self.accuracy_on(self.test or self.train)


def _problem(x: Array, targets: Targets, activation: str, algorithm: str) -> TrainingProblem:
    """Choose the output activation, and put the targets in its range."""
    if targets.decision is Decision.NONE:
        return TrainingProblem(x, targets.values, "linear", Decision.NONE)
    if targets.decision is Decision.ARGMAX and algorithm == "adam":
        return TrainingProblem(x, targets.values, "softmax", Decision.ARGMAX)
    name = activation if activation in S_CURVES else "sigmoid"
    levels = np.where(targets.values, S_CURVES[name].high, S_CURVES[name].low)
    return TrainingProblem(x, levels, name, targets.decision)


def _train_regression(
    algorithm: Algorithm, problem: TrainingProblem, options: TrainingOptions, rng: np.random.Generator
) -> TrainedLayers:
    """Learn targets of any size at unit scale, and then restore their scale in the last layer."""
    mean = problem.targets.mean(axis=0)
    spread = problem.targets.std(axis=0)
    spread = np.where(spread > 0, spread, 1)
    result = algorithm(replace(problem, targets=(problem.targets - mean) / spread), options, rng)
    *hidden, last = result.layers
    restored = replace(last, weights=last.weights * spread[:, None], bias=last.bias * spread + mean)
    return result._replace(layers=[*hidden, restored])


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
    targets = code_targets(data.y, task, code)
    activation = activation or ("tanh" if targets.decision is Decision.NONE else "sigmoid")
    check_choice("activation", activation, TRAINABLE)
    if hidden is None:
        hidden = 100 if algorithm == "cascade" else 24
    sizes = (int(hidden),) if isinstance(hidden, int | np.integer) else tuple(hidden)
    counts = sizes if epochs is None else (*sizes, epochs)
    if any(count < 1 for count in counts) or (rate is not None and not rate > 0):
        raise InputError("hidden layer sizes, epochs and the learning rate must be above 0")
    parameters = parameter_count([data.x.shape[1], *sizes, targets.values.shape[1]])
    if parameters > MAX_PARAMETERS:
        raise InputError(f"{parameters:,} parameters is past the limit of {MAX_PARAMETERS:,}")

    rng = np.random.default_rng(seed)
    is_held_out = hold_out(targets, test, rng)
    train_data = data.take(~is_held_out)
    test_data = data.take(is_held_out) if is_held_out.any() else None
    targets = replace(targets, values=targets.values[~is_held_out])
    scaling = fit_scaling(train_data.x, scale)
    problem = _problem(scaling(train_data.x) if scaling else train_data.x, targets, activation, algorithm)
    if targets.decision is Decision.NONE:
        method = partial(_train_regression, method)
    with np.errstate(over="ignore", invalid="ignore"):  # divergence is reported once, at the end
        result = method(problem, TrainingOptions(sizes, activation, epochs, rate), rng)
    network = Network(
        result.layers,
        targets.decision,
        scaling=scaling,
        labels=targets.labels,
        class_code=targets.class_code,
        features=data.features,
        label_column=data.label_column,
    )
    return Trained(network, train_data, test_data, result.epochs, result.converged, fault_aware)
