"""The fast engine gives the golden model's result for every fault."""

import subprocess
import sys
from dataclasses import replace

import numpy as np
import pytest

from cases import CODED, SCHEMES, pick, random_float_network, random_network, raw_values
from stuckat import (
    Dataset,
    Execution,
    FixedLayer,
    FixedNetwork,
    Format,
    Layer,
    Network,
    Redundancy,
    predict,
    run_campaign,
    study_replication,
)
from stuckat.faults.kinds import KINDS
from stuckat.networks.network import Decision
from stuckat.redundancy.groups import NEVER, groups_needed

FLOAT_KINDS = [kind for kind in KINDS if kind not in ("stuck-bit", "sign-bit")]


def assert_equal_campaigns(network, data, **settings):
    golden = run_campaign(network, data, on="golden", execution=Execution(jobs=1), **settings)
    # Three chunks cut through sites and units.
    fast = run_campaign(network, data, execution=Execution(jobs=3), **settings)
    assert fast.columns.keys() == golden.columns.keys()
    assert fast.fault_free_accuracy == golden.fault_free_accuracy
    for name, column in golden.columns.items():
        if column.dtype.kind == "f":  # sums of floats, taken in another order
            assert fast.columns[name] == pytest.approx(column, rel=1e-6, abs=1e-9), name
        else:
            assert np.flatnonzero(fast.columns[name] != column).tolist() == [], name
    return golden


def labelled(network, x, rng):
    return Dataset(x, rng.integers(network.classes, size=len(x)) if network.classes else None)


@pytest.mark.parametrize("seed", range(150))
def test_fixed_networks(seed):
    rng = np.random.default_rng(seed)
    network, x = random_network(seed)
    for kind in ("stuck-bit", pick(rng, KINDS)):
        scheme, sample = (
            pick(rng, [*SCHEMES[:4], SCHEMES[0], SCHEMES[0], *CODED[:2]]),
            pick(rng, [None, None, None, 100]),
        )
        assert_equal_campaigns(
            network,
            labelled(network, x, rng),
            kind=kind,
            redundancy=scheme,
            errors=seed % 4 == 0,
            sample=sample,
        )


@pytest.mark.parametrize("seed", range(120))
def test_float_networks(seed):
    rng = np.random.default_rng(seed)
    network, x = random_float_network(seed, pick(rng, ["sign", "argmax"]))
    for kind in ("stuck-value", pick(rng, FLOAT_KINDS)):
        errors = seed % 4 == 0 and kind != "bit-flip"
        assert_equal_campaigns(
            network, labelled(network, x, rng), kind=kind, redundancy=pick(rng, SCHEMES[:4]), errors=errors
        )


@pytest.mark.parametrize("seed", range(8))
def test_at_the_widest_accumulators(seed):
    rng, word = np.random.default_rng(seed), Format(31, 30)
    formats = {"weight_format": word, "bias_format": word, "output_format": word}
    layers = [
        FixedLayer(raw_values(rng, word, (2, 2)), raw_values(rng, word, 2), **formats)
        for _ in range(seed % 3 + 1)
    ]
    network = FixedNetwork(layers, "argmax" if seed % 2 else "sign", input_format=word)
    assert network.accumulator_bits(0) == 63
    assert_equal_campaigns(network, word.real(raw_values(rng, word, (20, 2))))


def test_trained_networks(sonar, sonar_float, sonar_fixed):
    assert assert_equal_campaigns(sonar_float, sonar).critical > 100
    assert assert_equal_campaigns(sonar_fixed, sonar, kind="sign-bit").critical > 100


@pytest.mark.parametrize("make", [random_network, random_float_network])
@pytest.mark.parametrize("seed", range(0, 60, 2))
def test_the_one_pass_curve_equals_explicit_replication(make, seed):
    network, x = make(seed, "sign" if seed % 4 else "argmax")
    kind = pick(np.random.default_rng(seed), ["stuck-value", "negate", "zero", "stuck-node"])
    study = study_replication(network, x, kind=kind, max_groups=4)
    for point in study.curve:
        explicit = run_campaign(network, x, kind=kind, redundancy=Redundancy(point.groups), on="golden")
        assert (point.faults, point.wrong, point.critical) == (
            explicit.faults,
            explicit.wrong,
            explicit.critical,
        )
        assert point.tolerance == pytest.approx(explicit.tolerance, abs=1e-12)

    def limit_is_wrong(groups):
        runs = (
            predict(network, x, faults=f, redundancy=Redundancy(groups)) for f in ([], [study.limiting_fault])
        )
        return (next(runs).decisions != next(runs).decisions)[study.limiting_pattern].any()

    least = study.minimum_groups
    if least is None:
        assert limit_is_wrong(100)
    elif 1 < least <= 100:
        assert limit_is_wrong(least - 1)
        assert run_campaign(network, x, kind=kind, redundancy=Redundancy(least)).complete


def test_groups_for_faults_far_past_any_integer():
    needs = groups_needed(Decision.SIGN, np.array([[1.0, 1.0]]), np.array([[1e38, -1e38]]))
    assert needs[0, 0] == 1 and 10**18 < needs[0, 1] < NEVER


def test_a_tie_is_settled_by_the_decision_rule():
    """The zeroed weight moves z = +-1 by -+2. At two groups the sum is 0, which decides 0."""
    network = Network([Layer([[2.0]], [-1.0])], "sign")
    mirrored = replace(network, layers=[Layer([[-2.0]], [1.0])])
    assert study_replication(network, [[1]], kind="zero").minimum_groups == 3
    assert study_replication(mirrored, [[1]], kind="zero").minimum_groups == 2
    assert study_replication(network, [[0.5]], kind="zero").minimum_groups is None


def test_commands_that_need_no_engine_do_not_import_it():
    heavy = "numba", "matplotlib", "cocotb", "pyarrow", "distributed", "onnx"
    code = f"import sys, stuckat.cli.main; print([name for name in {heavy} if name in sys.modules])"
    assert subprocess.check_output([sys.executable, "-c", code], text=True) == "[]\n"
