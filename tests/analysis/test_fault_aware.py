"""Training against the worst fault."""

import numpy as np
import pytest

from stuckat import (
    Dataset,
    Design,
    FaultList,
    Layer,
    Network,
    predict,
    train,
    trained_tolerance,
)
from stuckat.analysis.training.worst_fault import FAULT_BOUNDS, WorstFaultModel, margin_selectors


def random_problem(decision, kind, activation):
    rng = np.random.default_rng(0)
    bits = np.eye(3, dtype=bool)[rng.integers(3, size=6)]
    normalized = [rng.uniform(-1, 1, shape) for shape in ((4, 3), (3, 5))]
    log_ranges = rng.normal(size=max(FAULT_BOUNDS[kind].range_of_tensor) + 1) / 3
    model = WorstFaultModel(FAULT_BOUNDS[kind], activation, normalized, log_ranges)
    return model, rng.normal(size=(6, 2)), margin_selectors(bits, decision)


@pytest.mark.parametrize("activation", ["sigmoid", "tanh", "relu"])
@pytest.mark.parametrize("decision", ["sign", "argmax"])
@pytest.mark.parametrize("kind", FAULT_BOUNDS)
def test_gradients_match_finite_differences(kind, decision, activation):
    model, x, selectors = random_problem(decision, kind, activation)
    exact = model.loss(x, selectors, fault_size=0.7)
    gradients = [*exact.d_normalized, exact.d_log_ranges]
    for values, gradient in zip([*model.normalized, model.log_ranges], gradients, strict=True):
        for index in np.ndindex(values.shape):
            losses = []
            for step in (1e-6, -2e-6, 1e-6):
                values[index] += step
                losses.append(model.loss(x, selectors, fault_size=0.7).value)
            assert gradient[index] == pytest.approx((losses[0] - losses[1]) / 2e-6, abs=1e-6)


@pytest.mark.parametrize("decision", ["sign", "argmax"])
def test_the_worst_margin_is_that_of_trying_every_fault(decision):
    model, x, selectors = random_problem(decision, "stuck-value", "tanh")
    model.log_ranges[:] = 0
    hidden, output = model.normalized
    layers = [Layer(hidden[:, :-1], hidden[:, -1], "tanh"), Layer(output[:, :-1], output[:, -1])]
    network = Network(layers, decision)
    runs = (predict(network, x, faults=[fault], w=1) for fault in FaultList(Design(network)))
    worst = min((selectors @ run.accumulators[:, :, None]).min() for run in runs)
    assert model.loss(x, selectors).worst_margin == pytest.approx(worst)


@pytest.mark.parametrize("classes", [2, 3])
@pytest.mark.parametrize("kind", FAULT_BOUNDS)
@pytest.mark.ci
def test_it_tolerates_every_fault_of_its_kind(kind, classes):
    rng, y = np.random.default_rng(0), np.arange(30) % 3
    data = Dataset(
        np.column_stack([y + 0.15 * rng.normal(size=30), rng.normal(size=(30, 5))]),
        np.minimum(y, classes - 1),
    )
    aware = train(data, 12, fault_aware=kind, test=0, epochs=2000)
    assert (aware.converged, aware.accuracy, trained_tolerance(aware)["train"].complete) == (True, 1, True)


@pytest.mark.long
def test_sonar_needs_one_group(cli):
    result = cli("train", "sonar", "--fault-aware", "--scale", "none", "-o", "net.json", "--json").json
    assert (result["train_critical"], result["train_accuracy"]) == (0, 1)
    assert 0.9 < result["test_tolerance"] < 1


@pytest.mark.parametrize(
    ("command", "cause"),
    [
        ("fn1 --fault-aware", "needs a classifier"),
        ("xor --fault-aware --hidden 3,3", "exactly one hidden layer"),
        ("xor --fault-aware --kind negate", "stuck-value or stuck-bit"),
        ("xor --fault-aware --algorithm cascade", "cannot use cascade"),
        ("xor --kind stuck-bit", "without --fault-aware"),
    ],
)
def test_the_rest_is_refused(cli, command, cause):
    assert cli("train", *command.split(), "-o", "net.json").refused(cause)
