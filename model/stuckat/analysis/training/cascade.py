"""Cascade correlation (Fahlman and Lebiere), with RPROP where they used Quickprop."""

from collections.abc import Callable

import numpy as np

from stuckat.analysis.training.gradients import slope
from stuckat.analysis.training.layered import Fit, Recipe
from stuckat.analysis.training.optimizers import Rprop
from stuckat.analysis.training.problem import Problem
from stuckat.arrays import Array
from stuckat.errors import InputError
from stuckat.spec.fixedpoint.activations import ACTIVATIONS
from stuckat.spec.networks.network import MAX_LAYERS, Decision, Layer, Reads

CANDIDATES = 16
PHASE_EPOCHS = 200
PATIENCE = 12  # epochs without a 1% gain that end a phase
LARGEST_STEP = 0.5  # larger steps give weights too large to quantise well

#: From weights: a score to raise, and its gradient. No gradient means that the goal is reached.
Objective = Callable[[Array], tuple[float, Array | None]]


def _climb(weights: Array, objective: Objective, recipe: Recipe) -> int:
    """Raise the objective in place until it stalls, and return the epochs used."""
    optimizer, best, since, epoch = Rprop(recipe.rate or 0.07, LARGEST_STEP), None, 0, 0
    while epoch < (recipe.epochs or PHASE_EPOCHS) and since < PATIENCE:
        score, gradient = objective(weights)
        if gradient is None:
            break
        best, since = (score, 0) if best is None or score - best > 0.01 * abs(best) else (best, since + 1)
        weights += optimizer(-gradient)
        epoch += 1
    return epoch


def _output_objective(problem: Problem, values: Array) -> Objective:
    def objective(weights: Array) -> tuple[float, Array | None]:
        outputs = ACTIVATIONS[problem.last](values @ weights.T)
        residual = problem.targets - outputs
        return -float((residual**2).sum()), None if problem.solved(outputs) else residual.T @ values

    return objective


def covariances(candidates: Array, values: Array, residual: Array, activation: str) -> tuple[Array, Array]:
    """For each candidate: S, the sum over outputs of |covariance with the residual|, and its gradient."""
    outputs, centred = ACTIVATIONS[activation](values @ candidates.T), residual - residual.mean(axis=0)
    covariance = outputs.T @ centred
    gradient = (centred @ np.sign(covariance).T * slope(activation, outputs)).T @ values
    return np.abs(covariance).sum(axis=1), gradient


def _best_candidate(
    values: Array, residual: Array, recipe: Recipe, rng: np.random.Generator
) -> tuple[Array, int]:
    def objective(candidates: Array) -> tuple[float, Array]:
        scores, gradient = covariances(candidates, values, residual, recipe.activation)
        return float(scores.max()), gradient

    pool = rng.uniform(-1, 1, (CANDIDATES, values.shape[1]))
    epochs = _climb(pool, objective, recipe)
    return pool[covariances(pool, values, residual, recipe.activation)[0].argmax()], epochs


def cascade(problem: Problem, recipe: Recipe, rng: np.random.Generator) -> Fit:
    """Add hidden units one at a time, up to the recipe's size, until the stopping rule holds.

    Each is the best of a pool trained to correlate with the remaining error, and is then frozen.
    """
    if len(recipe.hidden) != 1 or recipe.hidden[0] >= MAX_LAYERS:
        raise InputError(
            f"for cascade correlation, the hidden size is one number below {MAX_LAYERS}: the most units"
        )
    values = np.hstack([np.ones((len(problem.x), 1)), problem.x])  # column 0 feeds the biases
    output = rng.uniform(-0.1, 0.1, (problem.targets.shape[1], values.shape[1]))
    layers: list[Layer] = []
    epochs = 0
    while True:
        epochs += _climb(output, _output_objective(problem, values), recipe)
        outputs = ACTIVATIONS[problem.last](values @ output.T)
        if problem.solved(outputs) or len(layers) == recipe.hidden[0]:
            break
        unit, used = _best_candidate(values, problem.targets - outputs, recipe, rng)
        epochs += used
        layers.append(Layer(unit[None, 1:], unit[:1], recipe.activation, Reads.ALL))
        values = np.column_stack([values, ACTIVATIONS[recipe.activation](values @ unit)])
        output = np.pad(output, ((0, 0), (0, 1)))
    layers.append(Layer(output[:, 1:], output[:, 0], problem.last, Reads.ALL))
    return Fit(layers, epochs, None if problem.decision is Decision.NONE else problem.solved(outputs))
