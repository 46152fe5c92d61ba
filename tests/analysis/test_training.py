"""Training, and the gradients behind it."""

import numpy as np
import pytest

from stuckat import Dataset, load_data, predict, train
from stuckat.analysis.training.gradients import TrainableMlp
from stuckat.formats.network_file import network_hash
from stuckat.spec.fixedpoint.activations import S_CURVES


def blobs(classes=4):
    rng = np.random.default_rng(0)
    y = np.repeat(np.arange(classes), 20)
    return Dataset(
        1000 * (rng.normal(size=(classes, 3))[y] + 0.05 * rng.normal(size=(len(y), 3))), y * 10 + 3
    )


@pytest.mark.parametrize("last", ["linear", "softmax", "sigmoid"])
@pytest.mark.parametrize("hidden", ["relu", *S_CURVES])
def test_gradients_match_finite_differences(hidden, last):
    rng = np.random.default_rng(0)
    model = TrainableMlp([3, 4, 3, 2], [hidden, hidden, last])
    model.parameters[:] = rng.normal(size=len(model.parameters))
    x, targets = rng.normal(size=(5, 3)), np.eye(2)[rng.integers(2, size=5)]

    def loss(step):
        model.parameters += step
        y = model.forward(x)[-1]
        model.parameters -= step
        if last == "linear":
            return ((y - targets) ** 2).sum() / 10
        return -(targets * np.log(y) + (last == "sigmoid") * (1 - targets) * np.log(1 - y)).sum() / 5

    numeric = [(loss(step) - loss(-step)) / 2e-6 for step in 1e-6 * np.eye(len(model.parameters))]
    assert model.gradient(x, targets) == pytest.approx(numeric, abs=1e-6)


@pytest.mark.parametrize("algorithm", ["adam", "backprop", "rprop"])
def test_each_algorithm_learns(algorithm, sonar):
    assert train(load_data("xor"), 6, algorithm=algorithm).accuracy == 1
    assert train(blobs(), 8, algorithm=algorithm).accuracy == 1
    trained = train(sonar, 24, algorithm=algorithm)
    assert trained.accuracy_on(trained.train) == 1
    assert trained.accuracy > 0.7


@pytest.mark.parametrize("algorithm", ["adam", "backprop", "rprop"])
def test_regression_at_any_scale(algorithm):
    x = np.random.default_rng(0).uniform(-1, 1, (80, 2))
    data = Dataset(x, 5e4 + 1e3 * x[:, 0] * x[:, 1])
    trained = train(data, 10, algorithm=algorithm, epochs=1000)
    assert trained.network.decision == "none"
    assert trained.mse_on(trained.test) < 0.05 * data.y.var()


def test_the_stopping_rule(sonar, sonar_float):
    assert np.abs(predict(sonar_float, sonar).outputs[:, 0] - (sonar.y == "R")).max() <= 0.05


@pytest.mark.parametrize(("code", "outputs"), [("one-hot", 5), ("binary", 3)])
def test_class_codes(code, outputs):
    trained = train(blobs(5), 10, algorithm="rprop", code=code)
    assert (trained.network.outputs, trained.network.decision, trained.accuracy) == (outputs, "sign", 1)


def test_the_split_is_stratified_and_a_seed_repeats(sonar):
    first, again, other = (train(sonar, 3, epochs=2, seed=seed) for seed in (1, 1, 2))
    assert [(first.test.y == label).sum() for label in "MR"] == [28, 24]
    assert network_hash(first.network) == network_hash(again.network) != network_hash(other.network)
    assert first.network.scaling.offset == pytest.approx(first.train.x.mean(axis=0))
