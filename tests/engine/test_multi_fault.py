"""With many bad bits at once, the engine's last accumulators are the golden model's."""

import numpy as np
import pytest

from cases import deployed_network, pick
from engine.test_engine import calibrated_network, extreme_network
from stuckat import PLAIN, Design, Redundancy
from stuckat.engine.baseline import Baseline
from stuckat.engine.multi_fault.evaluator import MultiFaultEvaluator
from stuckat.engine.packed.layers import GeneralStage, PackedScratch, in_tiles, last_layer
from stuckat.engine.packed.sums import PackedWeights
from stuckat.engine.stages import FixedStage
from stuckat.faults.trials import BitErrorTrials
from stuckat.spec.golden import forward, run_design


@pytest.mark.parametrize("seed", range(45))
def test_the_accumulators_of_each_chip(seed):
    """The rates reach from updates of the sums to full products. The patterns end within a strip and a tile."""
    rng = np.random.default_rng(seed)
    if seed % 3 == 2:
        network, x = calibrated_network(5 * seed + 1 + seed % 4)
    else:
        network, x = (extreme_network, deployed_network)[seed % 3](seed // 3)
    x = rng.permuted(network.encode(x)[rng.integers(len(x), size=301)], axis=0)
    design = Design(network, pick(rng, [PLAIN, PLAIN, Redundancy(ecc_row=True)]), lanes=3)
    chips = BitErrorTrials(design, pick(rng, ["stuck-bit", "bit-flip"]), [0.002, 0.01, 0.05, 0.5], 2, seed)
    evaluator = MultiFaultEvaluator(Baseline(design, x, forward(network, x)), chips.singles)
    for index, faults in enumerate(chips.sets(range(len(chips)))):
        (acc,) = evaluator.last_accumulators(chips.drawn(index))
        found = run_design(design, x).accumulators if acc is None else acc.T
        assert (found == run_design(design, x, faults).accumulators).all()


@pytest.mark.parametrize("bits", [8, 16, 17, 23, 24, 33])
@pytest.mark.parametrize("largest_value", [1, 128, 1 << 15])
def test_packed_weights_at_the_ends_of_their_width(bits, largest_value):
    """Two products of -32768 by -32768 are the one pair that overflows int32."""
    rng, end = np.random.default_rng(bits), 1 << bits - 1
    weights = np.vstack([[-end] * 3, [end - 1] * 3, rng.choice([-end, end - 1, 0, 127, 128], (5, 3))])
    values = rng.choice([-largest_value, largest_value - 1, 0], (3, 300))
    packed = PackedWeights.of(weights, largest_value)
    assert packed or bits > 17
    if packed:
        stage = GeneralStage(np.zeros(7, np.int64), FixedStage(extreme_network(0)[0], 0).tables)
        sums = np.empty((7, 300), np.int64)
        last_layer(packed, stage, False, in_tiles(values), PackedScratch.of(packed), sums)
        assert (sums == weights @ values).all()
