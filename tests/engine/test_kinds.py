"""The kinds of fault that have a way of their own through the engine give the golden model's results."""

from contextlib import suppress
from dataclasses import replace

import numpy as np
import pytest

from cases import deployed_network, pick, random_network, raw_values
from engine.test_engine import assert_equal_campaigns, calibrated_network, extreme_network, labelled
from stuckat import PLAIN, TMR, Design, FaultList, FixedLayer, FixedNetwork, Format, Redundancy
from stuckat.engine.changes import changes_of
from stuckat.engine.single_fault import value_faults, word_pairs
from stuckat.errors import InputError
from stuckat.spec.sites.catalog import WEIGHT

CHECKED = Redundancy(self_check=True)


@pytest.fixture(autouse=True)
def small_batches(monkeypatch):
    """So that they cut through places, patterns and a fault's cases."""
    monkeypatch.setattr(value_faults, "_BATCH_VALUES", 500)
    monkeypatch.setattr(value_faults, "_MOST_PATTERNS", 7)
    monkeypatch.setattr(word_pairs, "_BATCH_VALUES", 500)


def with_kind(kind, scheme, makers, first_seed):
    """The first network from that seed on whose design can have such faults."""
    for seed in range(first_seed, first_seed + 1000):
        network, x = makers[seed % len(makers)](seed)
        with suppress(InputError):
            FaultList(Design(network, scheme), kind)
            return network, x
    raise AssertionError(f"no network has {kind} faults")


def byte_network(seed, zero_points):
    """It has inputs and sums of inputs that are multiples of 31, which self-check cannot see."""
    rng, byte = np.random.default_rng(seed), Format(8, 4)
    formats = {"weight_format": byte, "bias_format": byte, "output_format": Format(8, 0)}
    layers = [
        FixedLayer(
            raw_values(rng, byte, (units, inputs)),
            raw_values(rng, byte, units),
            weight_zeros=raw_values(rng, byte, units) if zero_points else None,
            **formats,
        )
        for units, inputs in [(7, 3), (4, 7)]
    ]
    x = rng.choice([0, 31, -62, 1, 30, 127, -128], (40, 3))
    return FixedNetwork(layers, pick(rng, ["argmax", "sign"]), input_format=byte), byte.real(x)


@pytest.mark.parametrize("seed", range(32))
@pytest.mark.ci
def test_whole_words_under_row_ecc(seed):
    rng = np.random.default_rng(seed)
    kind = pick(rng, ["stuck-value", "zero", "negate", "stuck-max"])
    scheme = replace(pick(rng, [PLAIN, PLAIN, Redundancy(2), TMR]), ecc_row=True)
    makers = [random_network, deployed_network, extreme_network, lambda n: calibrated_network(5 * n + 2)]
    network, x = with_kind(kind, scheme, makers, seed)
    settings = {"lanes": pick(rng, [2, 3, 8]), "errors": seed % 3 == 0, "sample": pick(rng, [None, 150])}
    assert_equal_campaigns(network, labelled(network, x, rng), kind=kind, redundancy=scheme, **settings)


@pytest.mark.parametrize("seed", range(4))
def test_a_second_word_can_raise_the_alarm(seed):
    network, x = byte_network(seed, zero_points=False)
    scheme = replace(CHECKED, ecc_row=True)
    faults = FaultList(Design(network, scheme, lanes=4), "stuck-value")
    for block in faults.blocks:
        if block.site is WEIGHT:
            assert changes_of(block, range(block.start, block.stop)).second_words.amounts.any()
    assert assert_equal_campaigns(network, x, kind="stuck-value", redundancy=scheme, lanes=4).wrong_missed


@pytest.mark.parametrize(
    "kind", ["zero-point-bit", "node-bit", "input-bit", "table-bit", "threshold-bit", "scale-bit"]
)
@pytest.mark.parametrize("seed", range(0, 160, 20))
@pytest.mark.ci
def test_faults_of_values_in_small_batches(kind, seed):
    rng = np.random.default_rng(seed)
    scheme = pick(rng, [PLAIN, PLAIN, Redundancy(2), TMR])
    network, x = with_kind(kind, scheme, [deployed_network], seed)
    settings = {"errors": seed % 3 == 0, "sample": 200 if kind == "table-bit" else None}
    assert_equal_campaigns(network, labelled(network, x, rng), kind=kind, redundancy=scheme, **settings)


@pytest.mark.parametrize("kind", ["zero-point-bit", "data-line", "address-line", "dead-lane"])
@pytest.mark.parametrize("lanes", [1, 3, 7])
def test_the_missed_alarms_of_many_weights(kind, lanes):
    network, x = byte_network(lanes, zero_points=True)
    golden = assert_equal_campaigns(network, x, kind=kind, redundancy=CHECKED, lanes=lanes)
    assert golden.wrong_missed < golden.wrong
    assert golden.wrong_missed or kind != "zero-point-bit"
