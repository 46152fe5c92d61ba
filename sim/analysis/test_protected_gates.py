"""What self-check and TMR leave of a small design's silent and hung gate faults."""

import numpy as np
import pytest

from stuckat import PLAIN, TMR, FixedLayer, FixedNetwork, Format, Redundancy, run_gates

pytestmark = pytest.mark.long


@pytest.fixture(scope="module")
def campaign():
    """Every pin of a 4-4-2 network on 4 lanes. Its words are narrow, so that the shared logic counts for more."""
    rng, word = np.random.default_rng(1), Format(6, 4)
    formats = {"weight_format": word, "bias_format": word, "output_format": word}
    layers = [
        FixedLayer(rng.integers(-20, 21, (units, 4)), rng.integers(-4, 5, units), "linear", **formats)
        for units in (4, 2)
    ]
    network, x = FixedNetwork(layers, "argmax", input_format=word), rng.uniform(-1, 1, (24, 4))
    return lambda scheme: run_gates(network, x, redundancy=scheme, lanes=4)


@pytest.fixture(scope="module")
def harmful(campaign):
    return campaign(PLAIN).unflagged.sum()


def test_self_check_flags_nearly_all(campaign, harmful):
    found = campaign(Redundancy(self_check=True))
    assert found.unflagged.sum() <= 0.002 * harmful and found.detected > 0.9 * harmful


def test_tmr_masks_all_within_a_copy_a_decider_or_a_spare_control(campaign, harmful):
    found = campaign(TMR)
    assert 0 < found.unflagged.sum() <= 0.02 * harmful
    guarded = (".core", "g_hidden", "deciders.first", "g_spare", "g_control[1]", "g_control[2]")
    for name in guarded:
        inside = np.concatenate([own for module, own in found.groups("module").items() if name in module])
        assert not found.unflagged[inside].any(), name
