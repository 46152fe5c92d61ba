"""Gradient training of layered networks: Adam, backpropagation with momentum, and RPROP."""

import math
from collections.abc import Callable
from typing import NamedTuple

import numpy as np

from stuckat.analysis.training.gradients import TrainableMlp
from stuckat.analysis.training.optimizers import RPROP_FIRST_STEP, Adam, Momentum, Rprop, cosine_rate
from stuckat.analysis.training.problem import TrainingProblem
from stuckat.arrays import Array
from stuckat.errors import InputError
from stuckat.spec.networks.network import Decision, Layer
from stuckat.steps import stepping

BATCH_SIZE = 32
WEIGHT_DECAY = 0.01  # with Adam


class TrainingOptions(NamedTuple):
    """What the user chose. None leaves a choice to the algorithm."""

    hidden: tuple[int, ...]
    activation: str
    epochs: int | None = None
    rate: float | None = None


class TrainedLayers(NamedTuple):
    layers: list[Layer]
    epochs: int
    converged: bool | None  # None where no stopping rule applies


def _new_model(problem: TrainingProblem, options: TrainingOptions) -> TrainableMlp:
    sizes = [problem.x.shape[1], *options.hidden, problem.targets.shape[1]]
    return TrainableMlp(sizes, [options.activation] * len(options.hidden) + [problem.output_activation])


def shuffled_batches(problem: TrainingProblem, batch_size: int, rng: np.random.Generator) -> list[Array]:
    """The rows of each batch of one epoch."""
    return np.array_split(rng.permutation(len(problem.x)), math.ceil(len(problem.x) / batch_size))


def epochs_for(problem: TrainingProblem, updates: int, batch_size: int, least: int) -> int:
    """Enough epochs for about that many updates, whatever the size of the data set."""
    return max(updates // math.ceil(len(problem.x) / batch_size), least)


def _result(model: TrainableMlp, epochs: int, converged: bool | None) -> TrainedLayers:
    if not np.isfinite(model.parameters).all():
        raise InputError("training diverged; scale the inputs or lower the learning rate")
    return TrainedLayers(model.layers(), epochs, converged)


def adam(problem: TrainingProblem, options: TrainingOptions, rng: np.random.Generator) -> TrainedLayers:
    """Minibatches, a rate that falls along a cosine, and a little weight decay."""
    model = _new_model(problem, options)
    model.init_glorot(rng)
    optimizer = Adam()
    epochs = options.epochs or epochs_for(problem, 6000, BATCH_SIZE, least=20)
    for epoch in stepping("training", range(epochs)):
        rate = cosine_rate(options.rate or 0.01, np.pi * epoch / epochs)
        for rows in shuffled_batches(problem, BATCH_SIZE, rng):
            step = optimizer(model.gradient(problem.x[rows], problem.targets[rows]), rate)
            model.parameters += step - WEIGHT_DECAY * rate * model.parameters
    return _result(model, epochs, None)


def _train_until_solved(
    model: TrainableMlp, problem: TrainingProblem, epochs: int, train_epoch: Callable[[], None]
) -> TrainedLayers:
    is_classifier = problem.decision is not Decision.NONE
    for epoch in stepping("training", range(1, epochs + 1)):
        train_epoch()
        if is_classifier and problem.is_solved_by(model.forward(problem.x)[-1]):
            return _result(model, epoch, True)
    return _result(model, epochs, False if is_classifier else None)


def backprop(problem: TrainingProblem, options: TrainingOptions, rng: np.random.Generator) -> TrainedLayers:
    """Minibatches with momentum, until the stopping rule holds."""
    model = _new_model(problem, options)
    model.init_glorot(rng)
    needs_low_rate = problem.decision is Decision.NONE or options.activation not in ("sigmoid", "centered")
    optimizer = Momentum(options.rate or (0.02 if needs_low_rate else 0.1))

    def train_epoch() -> None:
        for rows in shuffled_batches(problem, BATCH_SIZE, rng):
            model.parameters += optimizer(model.gradient(problem.x[rows], problem.targets[rows]))

    epochs = options.epochs or min(epochs_for(problem, 100_000, BATCH_SIZE, least=50), 20_000)
    return _train_until_solved(model, problem, epochs, train_epoch)


def rprop(problem: TrainingProblem, options: TrainingOptions, rng: np.random.Generator) -> TrainedLayers:
    """Whole-batch RPROP from Nguyen and Widrow's initial weights, until the stopping rule holds."""
    model = _new_model(problem, options)
    model.init_nguyen_widrow(problem.x, rng)
    # Cross-entropy rewards ever larger weights, so a classifier's steps are kept short.
    largest_step = 50.0 if problem.decision is Decision.NONE else 0.1
    optimizer = Rprop(options.rate or RPROP_FIRST_STEP, largest_step)

    def train_epoch() -> None:
        model.parameters += optimizer(model.gradient(problem.x, problem.targets))

    return _train_until_solved(model, problem, options.epochs or 5000, train_epoch)
