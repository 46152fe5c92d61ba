"""Training a classifier against its worst single fault."""

from dataclasses import replace

import numpy as np

from stuckat.analysis.training.layered import Fit, Recipe, batches, epochs_for
from stuckat.analysis.training.optimizers import Adam
from stuckat.analysis.training.problem import Problem
from stuckat.analysis.training.worst_fault import THREATS, column_ranges, evaluate, margin_selectors
from stuckat.errors import InputError
from stuckat.spec.fixedpoint.activations import ACTIVATIONS
from stuckat.spec.networks.network import Decision, Layer

STEPS, BATCH, RATE = 6000, 256, 0.01
#: Just under 1, so that a weight at the edge of a power-of-two range still fits its format when rounded.
EDGE = 0.99


def train_against(kind: str, problem: Problem, recipe: Recipe, rng: np.random.Generator) -> Fit:
    """Projected Adam, with the faults faded in. It has converged if no fault of `kind` changes a decision."""
    if kind not in THREATS:
        raise InputError(f"fault-aware training takes {' or '.join(THREATS)} faults; got {kind}")
    if problem.decision is Decision.NONE or len(recipe.hidden) != 1:
        raise InputError(
            "fault-aware training needs a classifier (sign or argmax) with exactly one hidden layer"
        )
    threat, rate, (units,) = THREATS[kind], recipe.rate or RATE, recipe.hidden
    selectors = margin_selectors(problem.targets == problem.targets.max(), problem.decision)
    shapes = [
        rng.uniform(-0.3, 0.3, size)
        for size in ((units, problem.x.shape[1] + 1), (selectors.shape[2], units + 1))
    ]
    log_ranges = np.zeros(max(threat.tensors) + 1)
    optimizers = [Adam(rate) for _ in range(3)]
    epochs = recipe.epochs or epochs_for(problem, STEPS, BATCH, least=20)
    for epoch in range(epochs):
        progress = epoch / epochs
        # A format's range is a power of two, so the last part of the training keeps to those.
        frozen = kind == "stuck-bit" and progress >= 0.5
        if frozen:
            log_ranges = np.rint(log_ranges / np.log(2)) * np.log(2)
        for optimizer in optimizers:
            optimizer.rate = rate * (1 + np.cos(np.pi * progress)) / 2
        dose = min(4 * progress, 1.0)
        for x, own in batches(replace(problem, targets=selectors), BATCH, rng):
            outcome = evaluate(shapes, log_ranges, threat, recipe.activation, x, own, dose)
            steps = (
                optimizer(gradient)
                for optimizer, gradient in zip(optimizers, outcome.by_shapes, strict=False)
            )
            shapes = [np.clip(shape + step, -EDGE, EDGE) for shape, step in zip(shapes, steps, strict=True)]
            log_ranges = log_ranges if frozen else log_ranges + optimizers[2](outcome.by_log_ranges) / 4

    margins = (
        evaluate(
            shapes,
            log_ranges,
            threat,
            recipe.activation,
            problem.x[n : n + BATCH],
            selectors[n : n + BATCH],
            1,
        ).worst_margin
        for n in range(0, len(selectors), BATCH)
    )
    tensors = (
        shape * size for shape, size in zip(shapes, column_ranges(shapes, log_ranges, threat), strict=True)
    )
    names = (recipe.activation, problem.last if problem.last in ACTIVATIONS else "linear")
    return Fit(
        [Layer(t[:, :-1].copy(), t[:, -1].copy(), name) for t, name in zip(tensors, names, strict=True)],
        epochs,
        min(margins) > 0,
    )
