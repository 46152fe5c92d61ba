"""Cascade correlation (Fahlman and Lebiere), with RPROP where they used Quickprop."""

from collections.abc import Callable
from functools import partial

import numpy as np

from stuckat.analysis.training.layered import TrainedLayers, TrainingOptions
from stuckat.analysis.training.optimizers import RPROP_FIRST_STEP, Rprop
from stuckat.analysis.training.problem import TrainingProblem
from stuckat.arrays import Array
from stuckat.errors import InputError
from stuckat.spec.fixedpoint.activations import ACTIVATIONS
from stuckat.spec.networks.network import MAX_LAYERS, Layer, Reads

CANDIDATES = 16
PHASE_EPOCHS = 200
PATIENCE = 12  # a phase ends after so many epochs without a gain
LEAST_GAIN = 0.01  # as a share of the best score
LARGEST_STEP = 0.5  # larger steps give weights too large to quantise well

#: From weights: a score to raise, and its gradient. No gradient means that the goal is reached.
Objective = Callable[[Array], tuple[float, Array | None]]


def _maximize(weights: Array, objective: Objective, options: TrainingOptions) -> int:
    """Change the weights in place until the objective stalls, and return the epochs used."""
    optimizer = Rprop(options.rate or RPROP_FIRST_STEP, LARGEST_STEP)
    best_score = None
    epochs = last_gain = 0
    while epochs < (options.epochs or PHASE_EPOCHS) and epochs - last_gain < PATIENCE:
        score, gradient = objective(weights)
        if gradient is None:
            break
        weights += optimizer(-gradient)
        epochs += 1
        if best_score is None or score - best_score > LEAST_GAIN * abs(best_score):
            best_score = score
            last_gain = epochs
    return epochs


def _output_objective(problem: TrainingProblem, values: Array, weights: Array) -> tuple[float, Array | None]:
    outputs = ACTIVATIONS[problem.output_activation](values @ weights.T)
    residual = problem.targets - outputs
    gradient = None if problem.is_solved_by(outputs) else residual.T @ values
    return -float((residual**2).sum()), gradient


def covariances(candidates: Array, values: Array, residual: Array, activation: str) -> tuple[Array, Array]:
    """For each candidate: S, the sum over outputs of |covariance with the residual|, and its gradient."""
    curve = ACTIVATIONS[activation]
    outputs = curve(values @ candidates.T)
    centred = residual - residual.mean(axis=0)
    covariance = outputs.T @ centred
    gradient = (centred @ np.sign(covariance).T * curve.slope(outputs)).T @ values
    return np.abs(covariance).sum(axis=1), gradient


def _best_candidate(
    values: Array, residual: Array, options: TrainingOptions, rng: np.random.Generator
) -> tuple[Array, int]:
    """The new unit's weights, and the epochs used."""

    def objective(candidates: Array) -> tuple[float, Array]:
        scores, gradient = covariances(candidates, values, residual, options.activation)
        return float(scores.max()), gradient

    pool = rng.uniform(-1, 1, (CANDIDATES, values.shape[1]))
    epochs = _maximize(pool, objective, options)
    scores, _ = covariances(pool, values, residual, options.activation)
    return pool[scores.argmax()], epochs


def cascade(problem: TrainingProblem, options: TrainingOptions, rng: np.random.Generator) -> TrainedLayers:
    """Add hidden units one at a time, up to the hidden size, until the stopping rule holds.

    Each is the best of a pool trained to correlate with the remaining error, and is then frozen.
    """
    if len(options.hidden) != 1 or options.hidden[0] >= MAX_LAYERS:
        raise InputError(
            f"for cascade correlation, the hidden size is one number below {MAX_LAYERS}: the most units"
        )
    values = np.hstack([np.ones((len(problem.x), 1)), problem.x])  # column 0 feeds the biases
    output_weights = rng.uniform(-0.1, 0.1, (problem.targets.shape[1], values.shape[1]))
    layers: list[Layer] = []
    epochs = 0
    while True:
        epochs += _maximize(output_weights, partial(_output_objective, problem, values), options)
        outputs = ACTIVATIONS[problem.output_activation](values @ output_weights.T)
        if problem.is_solved_by(outputs) or len(layers) == options.hidden[0]:
            break
        unit_weights, candidate_epochs = _best_candidate(values, problem.targets - outputs, options, rng)
        epochs += candidate_epochs
        layers.append(Layer(unit_weights[None, 1:], unit_weights[:1], options.activation, Reads.ALL))
        values = np.column_stack([values, ACTIVATIONS[options.activation](values @ unit_weights)])
        output_weights = np.pad(output_weights, ((0, 0), (0, 1)))
    layers.append(Layer(output_weights[:, 1:], output_weights[:, 0], problem.output_activation, Reads.ALL))
    return TrainedLayers(layers, epochs, problem.is_solved_by(outputs))
