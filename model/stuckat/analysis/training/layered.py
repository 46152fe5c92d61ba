"""Gradient training of layered networks: Adam, backpropagation with momentum, and RPROP."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass

import numpy as np

from stuckat.analysis.training.gradients import Perceptron
from stuckat.analysis.training.optimizers import Adam, Momentum, Rprop
from stuckat.analysis.training.problem import Problem
from stuckat.arrays import Array
from stuckat.errors import InputError
from stuckat.spec.networks.network import Decision, Layer


@dataclass(frozen=True)
class Recipe:
    """What the user chose. None leaves it to the algorithm."""

    hidden: tuple[int, ...]
    activation: str
    epochs: int | None = None
    rate: float | None = None


@dataclass(frozen=True)
class Fit:
    layers: list[Layer]
    epochs: int
    converged: bool | None  # by Phatak and Koren's rule; None where it is not used


def new_perceptron(problem: Problem, recipe: Recipe) -> Perceptron:
    sizes = [problem.x.shape[1], *recipe.hidden, problem.targets.shape[1]]
    return Perceptron(sizes, [recipe.activation] * len(recipe.hidden) + [problem.last])


def batches(problem: Problem, size: int, rng: np.random.Generator) -> Iterator[tuple[Array, Array]]:
    """One epoch, shuffled."""
    for rows in np.array_split(rng.permutation(len(problem.x)), -(-len(problem.x) // size)):
        yield problem.x[rows], problem.targets[rows]


def epochs_for(problem: Problem, steps: int, batch: int, least: int) -> int:
    """Enough epochs for about `steps` updates, so that small and large data sets both get their due."""
    return max(steps // -(-len(problem.x) // batch), least)


def _finished(model: Perceptron, epochs: int, converged: bool | None) -> Fit:
    if not np.isfinite(model.vector).all():
        raise InputError("training diverged; scale the inputs or lower the learning rate")
    return Fit(model.layers(), epochs, converged)


def adam(problem: Problem, recipe: Recipe, rng: np.random.Generator) -> Fit:
    """Minibatches, a rate that falls along a cosine, and a little weight decay."""
    model, rate = new_perceptron(problem, recipe), recipe.rate or 0.01
    model.init_glorot(rng)
    optimizer, epochs = Adam(rate), recipe.epochs or epochs_for(problem, 6000, 32, least=20)
    for epoch in range(epochs):
        optimizer.rate = rate * (1 + np.cos(np.pi * epoch / epochs)) / 2
        for x, targets in batches(problem, 32, rng):
            model.vector += optimizer(model.gradient(x, targets)) - 0.01 * optimizer.rate * model.vector
    return _finished(model, epochs, None)


def _until_solved(model: Perceptron, problem: Problem, epochs: int, train_epoch: Callable[[], None]) -> Fit:
    for epoch in range(1, epochs + 1):
        train_epoch()
        if problem.decision is not Decision.NONE and problem.solved(model.values(problem.x)[-1]):
            return _finished(model, epoch, True)
    return _finished(model, epochs, None if problem.decision is Decision.NONE else False)


def backprop(problem: Problem, recipe: Recipe, rng: np.random.Generator) -> Fit:
    """Minibatches with momentum 0.9, until the stopping rule holds."""
    model = new_perceptron(problem, recipe)
    model.init_glorot(rng)
    gentle = problem.decision is Decision.NONE or recipe.activation not in ("sigmoid", "centered")
    optimizer = Momentum(recipe.rate or (0.02 if gentle else 0.1))

    def train_epoch() -> None:
        for x, targets in batches(problem, 32, rng):
            model.vector += optimizer(model.gradient(x, targets))

    return _until_solved(
        model, problem, recipe.epochs or min(epochs_for(problem, 100_000, 32, least=50), 20_000), train_epoch
    )


def rprop(problem: Problem, recipe: Recipe, rng: np.random.Generator) -> Fit:
    """Whole-batch RPROP from Nguyen and Widrow's initial weights, until the stopping rule holds."""
    model = new_perceptron(problem, recipe)
    model.init_nguyen_widrow(problem.x, rng)
    # Cross-entropy rewards ever larger weights, so a classifier's steps are kept short.
    optimizer = Rprop(recipe.rate or 0.07, 50.0 if problem.decision is Decision.NONE else 0.1)

    def train_epoch() -> None:
        model.vector += optimizer(model.gradient(problem.x, problem.targets))

    return _until_solved(model, problem, recipe.epochs or 5000, train_epoch)
