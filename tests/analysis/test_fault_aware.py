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
from stuckat.analysis.training.worst_fault import THREATS, evaluate, margin_selectors


def problem(decision, kind):
    rng = np.random.default_rng(0)
    bits = np.eye(3, dtype=bool)[rng.integers(3, size=6)]
    shapes, log_ranges = (
        [rng.uniform(-1, 1, size) for size in ((4, 3), (3, 5))],
        rng.normal(size=max(THREATS[kind].tensors) + 1) / 3,
    )
    return shapes, log_ranges, rng.normal(size=(6, 2)), margin_selectors(bits, decision)


@pytest.mark.parametrize("activation", ["sigmoid", "tanh", "relu"])
@pytest.mark.parametrize("decision", ["sign", "argmax"])
@pytest.mark.parametrize("kind", THREATS)
def test_gradients_match_finite_differences(kind, decision, activation):
    shapes, log_ranges, x, selectors = problem(decision, kind)

    def outcome():
        return evaluate(shapes, log_ranges, THREATS[kind], activation, x, selectors, dose=0.7)

    exact = outcome()
    for values, gradient in zip([*shapes, log_ranges], [*exact.by_shapes, exact.by_log_ranges], strict=True):
        for index in np.ndindex(values.shape):
            losses = []
            for step in (1e-6, -2e-6, 1e-6):
                values[index] += step
                losses.append(outcome().loss)
            assert gradient[index] == pytest.approx((losses[0] - losses[1]) / 2e-6, abs=1e-6)


@pytest.mark.parametrize("decision", ["sign", "argmax"])
def test_the_worst_margin_is_that_of_trying_every_fault(decision):
    shapes, _, x, selectors = problem(decision, "stuck-value")
    network = Network(
        [Layer(s[:, :-1], s[:, -1], name) for s, name in zip(shapes, ("tanh", "linear"), strict=True)],
        decision,
    )
    runs = (predict(network, x, faults=[fault], w=1) for fault in FaultList(Design(network)))
    worst = min((selectors @ run.accumulators[:, :, None]).min() for run in runs)
    assert evaluate(
        shapes, np.zeros(1), THREATS["stuck-value"], "tanh", x, selectors, 1
    ).worst_margin == pytest.approx(worst)


@pytest.mark.parametrize("classes", [2, 3])
@pytest.mark.parametrize("kind", THREATS)
def test_it_tolerates_every_fault_of_its_kind(kind, classes):
    rng, y = np.random.default_rng(0), np.arange(30) % 3
    data = Dataset(
        np.column_stack([y + 0.15 * rng.normal(size=30), rng.normal(size=(30, 5))]),
        np.minimum(y, classes - 1),
    )
    aware = train(data, 12, fault_aware=kind, test=0, epochs=2000)
    assert (aware.converged, aware.accuracy, trained_tolerance(aware)["train"].complete) == (True, 1, True)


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
