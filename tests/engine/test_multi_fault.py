"""With many bad bits at once, the engine's last accumulators are the golden model's."""

import numpy as np
import pytest

from cases import deployed_network, pick
from engine.test_engine import calibrated_network, extreme_network
from stuckat import PLAIN, Design, Redundancy
from stuckat.engine.baseline import Baseline
from stuckat.engine.multi_fault.evaluator import MultiFaultEvaluator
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
