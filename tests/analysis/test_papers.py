"""The papers' results, and the machinery that reproduces them."""

import json
from pathlib import Path

import numpy as np
import pytest

from cases import random_float_network, random_network
from stuckat import (
    TMR,
    InputError,
    Layer,
    Network,
    Redundancy,
    flatten,
    load_data,
    load_network,
    predict,
    quantize,
    run_campaign,
    run_noise,
    study_replication,
    train,
)
from stuckat.analysis.campaign.noise import NOISES
from stuckat.analysis.studies.papers.claims import Claim
from stuckat.analysis.studies.papers.phatak_koren import xor_network
from stuckat.analysis.training.cascade import covariances
from stuckat.formats import papers


@pytest.mark.parametrize(("activation", "groups"), [("sigmoid", 4), ("bipolar", 3)])
def test_xor_needs_exactly_the_papers_groups(activation, groups):
    network, data = xor_network(activation), load_data("xor")
    assert predict(network, data).accuracy == 1
    assert study_replication(network, data).minimum_groups == groups
    complete = [
        run_campaign(network, data, redundancy=Redundancy(g), on="golden").complete
        for g in (groups - 1, groups)
    ]
    assert complete == [False, True]


def test_sonar(sonar, sonar_float):
    study = study_replication(sonar_float, sonar)
    gains = np.diff([point.tolerance for point in study.curve])
    assert study.curve[0].tolerance > 0.98
    assert gains.argmax() == 0
    assert study.minimum_groups > 3
    assert run_campaign(sonar_float, sonar, redundancy=TMR, on="golden").complete


@pytest.mark.ci
def test_theorem_1_on_random_networks():
    studies = [study_replication(*random_float_network(seed, "sign")) for seed in range(0, 300, 2)]
    with_essential = [study.minimum_groups or np.inf for study in studies if study.essential_links]
    assert len(with_essential) > 50
    assert min(with_essential) >= 3


@pytest.mark.parametrize("seed", range(0, 40, 2))
def test_a_flattened_network_computes_what_replication_does(seed):
    network, x = random_float_network(seed)
    flat, summed = predict(flatten(network, 3), x), predict(network, x, redundancy=Redundancy(3))
    assert flat.decisions.tolist() == summed.decisions.tolist()
    same = "outputs" if network.decision == "none" else "accumulators"
    assert getattr(flat, same) == pytest.approx(getattr(summed, same))


@pytest.mark.parametrize("seed", range(0, 40, 2))
@pytest.mark.ci
def test_a_single_output_bias_equals_injection_into_the_flattened_network(seed):
    rng = np.random.default_rng(seed)
    hidden = Layer(rng.normal(size=(3, 2)), rng.normal(size=3), "tanh")
    network = Network(
        [hidden, Layer(rng.normal(size=(2, 3)), rng.normal(size=2) / 9)], "sign" if seed % 4 else "argmax"
    )
    x = rng.normal(size=(3, 2))
    study = study_replication(network, x, w=2.0, single_output_bias=True)
    for point in study.curve:
        explicit = run_campaign(flatten(network, point.groups), x, w=2.0, on="golden")
        assert (point.faults, point.wrong, point.critical) == (
            explicit.faults,
            explicit.wrong,
            explicit.critical,
        )
    if (least := study.minimum_groups) is None or least < 200:
        complete = [
            g for g in range(1, (least or 40) + 1) if run_campaign(flatten(network, g), x, w=2.0).complete
        ]
        assert complete == [least] * (least is not None)


def test_a_single_output_bias_defeats_replicated_xor():
    study = study_replication(xor_network("sigmoid"), load_data("xor"), single_output_bias=True)
    assert (study.minimum_groups, study.limiting_fault.part, study.limiting_fault.layer) == (None, "bias", 1)


@pytest.mark.ci
def test_the_written_network_is_replicated_and_complete(cli):
    cli("train", "xor", "--hidden", 4, "--algorithm", "backprop", "-o", "net.json")
    least = cli("redundancy", "net.json", "xor", "-o", "safe.json", "--json").json["minimum_groups"]
    assert load_network("safe.json").redundancy == {"copies": least}
    assert cli("faults", "safe.json", "xor", "--json").json["complete"] is True
    plain = cli("faults", "safe.json", "xor", "--replicate", 1, "--json").json
    assert "--replicate 1" in plain["worst"][0]["replay"]
    cli("redundancy", "net.json", "xor", "-o", "flat.json", "--flat")
    assert load_network("flat.json").shape == f"2-{4 * least}-1"


def test_the_candidates_gradient():
    rng = np.random.default_rng(0)
    pool, values, residual = rng.normal(size=(1, 4)), rng.normal(size=(9, 4)), rng.normal(size=(9, 3))

    def score(step):
        return covariances(pool + step, values, residual, "centered")[0][0]

    numeric = [(score(step) - score(-step)) / 2e-6 for step in 1e-6 * np.eye(4)]
    assert covariances(pool, values, residual, "centered")[1][0] == pytest.approx(numeric, abs=1e-6)


@pytest.mark.parametrize("activation", ["sigmoid", "bipolar", "centered"])
def test_cascade_correlation_learns_the_spirals_and_freezes_its_units(activation):
    data = load_data("spirals")
    settings = {"algorithm": "cascade", "activation": activation, "scale": "none", "test": 0}
    trained, early = train(data, **settings), train(data, 3, **settings)
    assert (len(data), trained.accuracy, trained.converged, early.converged) == (194, 1, True, False)
    for ours, theirs in zip(early.network.layers[:3], trained.network.layers, strict=False):
        assert (ours.weights == theirs.weights).all()
    assert quantize(trained.network, data).agreement > 0.97


@pytest.mark.parametrize("fixed", [False, True])
@pytest.mark.parametrize("kind", NOISES)
def test_noise_has_the_stated_size_and_repeats(kind, fixed):
    network, x = (
        Network([Layer([[0.5], [0.5]], [0.5, 0.5]), Layer([[1.0, 1.0]], [0.5])]),
        np.full((4, 1), 0.75),
    )
    network = (
        quantize(network, [[4.0]], formats={"weight": "s16/12", "bias": "s16/12"}).network
        if fixed
        else network
    )
    # In sigma squared: each source times the square of its gain to the output.
    variance = {"weight-noise": 2 * 0.75**2 + 2 + 2 * 0.875**2 + 1, "node-noise": 3, "input-noise": 1}[kind]
    first, again, other = (
        run_noise(network, x, kind=kind, sigma=0.02, trials=1500, seed=n).trials["mse"] for n in (0, 0, 1)
    )
    assert first.mean() == pytest.approx(variance * 0.02**2, rel=0.12)
    assert first.tolist() == again.tolist() != other.tolist()


@pytest.mark.parametrize("kind", NOISES)
def test_no_noise_changes_nothing(kind):
    network, x = random_network(3, "sign")
    assert not run_noise(network, x, kind=kind, sigma=0, redundancy=TMR).trials["mse"].any()


def test_noise_is_reported_with_its_spread(cli, case_files):
    command = ("faults", *case_files("sigmoid-sign"), "--kind", "weight-noise", "--sigma", 0.5)
    spread = cli(*command, "--json").json["spread"]["tolerance"]
    assert spread["min"] < spread["mean"] < spread["max"] and spread["std"] > 0
    assert cli(*command, "--on", "icarus").refused("model only")
    assert cli(*command, "--layer", 0).refused("--layer has no effect")


def test_the_benchmarks_files_are_read(tmp_path):
    (tmp_path / "vowel-context.data").write_text(
        "0, 0, 0, 1, 2, 3, 4, 5, 6, 7, 8, 9, 10, 4\r\n" + " 1" * 14 + "\n\n"
    )
    vowel = papers.read_vowel(*papers.find(tmp_path, papers.VOWEL_FILES))
    assert (vowel.x.tolist(), vowel.y.tolist()) == ([list(range(1, 11))], [4])

    assert papers.find(tmp_path, papers.NETTALK_FILES) is None
    (folder := tmp_path / "nettalk").mkdir()
    (folder / "nettalk.data").write_text("A header, to skip\n\nat\t@t\t1<\t0\nbroken\tbrokxn\t0\n")
    (folder / "nettalk.list").write_text("A note (by someone)\n(AT B C\n D E)")
    features = {"_feature_indices": {"Low": 0, "Stop": 1}, "_stress_indices": {"left": 22, "strong": 23}}
    features["phonemes"] = {"@": {"features": ["Low"]}, "t": {"features": ["Stop"]}}
    features["stress_encoding"] = {"1": {"features": ["strong"]}, "<": {"features": ["left"]}}
    (folder / "phoneme_features.json").write_text(json.dumps(features))
    nettalk = papers.read_nettalk(*papers.find(tmp_path, papers.NETTALK_FILES))
    assert nettalk.x.reshape(2, 7, 28).argmax(axis=2).tolist() == [
        [26, 26, 26, 0, 19, 26, 26],
        [26, 26, 0, 19, 26, 26, 26],
    ]
    assert np.argwhere(nettalk.y).tolist() == [[0, 0], [0, 23], [1, 1], [1, 22]]
    (folder / "nettalk.list").write_text("(BROKEN)")
    with pytest.raises(InputError, match="broken"):
        papers.read_nettalk(*papers.find(tmp_path, papers.NETTALK_FILES))


def test_one_failing_case_fails_a_claim():
    assert [Claim("", "", checks).verdict for checks in ([True, True], [True, False], [])] == [
        "holds",
        "FAILS",
        "left out",
    ]


@pytest.mark.long
def test_reproduce_singh(cli):
    result = cli("reproduce", "singh", "--quick", "-o", "out", "--json").json
    assert {claim["verdict"] for claim in result["claims"] if claim["claim"].startswith("Table 2")} == {
        "holds"
    }
    assert {path.name for path in Path("out").iterdir()} >= {
        "table-2.csv",
        *(f"figure-{n}.png" for n in range(2, 12)),
    }
