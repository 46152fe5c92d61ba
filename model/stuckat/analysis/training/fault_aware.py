"""Training a classifier against its worst single fault."""

import numpy as np

from stuckat.analysis.training.gradients import trained_layer
from stuckat.analysis.training.layered import TrainedLayers, TrainingOptions, epochs_for, shuffled_batches
from stuckat.analysis.training.optimizers import Adam, cosine_rate
from stuckat.analysis.training.problem import TrainingProblem
from stuckat.analysis.training.worst_fault import FAULT_BOUNDS, WorstFaultModel, margin_selectors
from stuckat.errors import InputError
from stuckat.spec.networks.network import Decision
from stuckat.steps import stepping

UPDATES = 6000
BATCH_SIZE = 256
RATE = 0.01
FADE_IN = 0.25  # the share of the training over which the faults grow to their full size
RANGE_SLOWDOWN = 4  # the ranges learn this many times slower than the weights
#: Just under 1, so that a weight at the edge of a power-of-two range still fits its format when rounded.
MAX_NORMALIZED = 0.99


def train_against(
    kind: str, problem: TrainingProblem, options: TrainingOptions, rng: np.random.Generator
) -> TrainedLayers:
    """Projected Adam, with the faults faded in. It has converged if no fault of `kind` changes a decision."""
    if kind not in FAULT_BOUNDS:
        raise InputError(f"fault-aware training takes {' or '.join(FAULT_BOUNDS)} faults; got {kind}")
    if problem.decision is Decision.NONE or len(options.hidden) != 1:
        raise InputError(
            "fault-aware training needs a classifier (sign or argmax) with exactly one hidden layer"
        )
    bound = FAULT_BOUNDS[kind]
    (units,) = options.hidden
    selectors = margin_selectors(problem.targets == problem.targets.max(), problem.decision)
    shapes = [(units, problem.x.shape[1] + 1), (problem.targets.shape[1], units + 1)]
    normalized = [rng.uniform(-0.3, 0.3, shape) for shape in shapes]
    model = WorstFaultModel(bound, options.activation, normalized, np.zeros(max(bound.range_of_tensor) + 1))
    layer_optimizers = [Adam(), Adam()]
    range_optimizer = Adam()
    epochs = options.epochs or epochs_for(problem, UPDATES, BATCH_SIZE, least=20)
    for epoch in stepping("training against faults", range(epochs)):
        progress = epoch / epochs
        rate = cosine_rate(options.rate or RATE, np.pi * progress)
        # A format's range is a power of two, so the second half of the training keeps to those.
        are_ranges_frozen = kind == "stuck-bit" and progress >= 0.5
        if are_ranges_frozen:
            model.log_ranges = np.rint(model.log_ranges / np.log(2)) * np.log(2)
        for rows in shuffled_batches(problem, BATCH_SIZE, rng):
            loss = model.loss(problem.x[rows], selectors[rows], fault_size=min(progress / FADE_IN, 1.0))
            for k, optimizer in enumerate(layer_optimizers):
                stepped = model.normalized[k] + optimizer(loss.d_normalized[k], rate)
                model.normalized[k] = np.clip(stepped, -MAX_NORMALIZED, MAX_NORMALIZED)
            if not are_ranges_frozen:
                model.log_ranges += range_optimizer(loss.d_log_ranges, rate) / RANGE_SLOWDOWN

    batches = [slice(start, start + BATCH_SIZE) for start in range(0, len(selectors), BATCH_SIZE)]
    worst_margin = min(model.loss(problem.x[rows], selectors[rows]).worst_margin for rows in batches)
    hidden, output = model.weights()
    layers = [
        trained_layer(hidden[:, :-1], hidden[:, -1], options.activation),
        trained_layer(output[:, :-1], output[:, -1], problem.output_activation),
    ]
    return TrainedLayers(layers, epochs, converged=worst_margin > 0)
