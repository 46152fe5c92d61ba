"""A diagnosis prunes its search, and must still find every fault that explains a capture."""

import numpy as np
import pytest

from stuckat import Design, FaultList, Layer, Network, predict, quantize
from stuckat.analysis.bringup.context import CaptureContext
from stuckat.analysis.bringup.fault_search import FaultSearch
from stuckat.formats.captures.capture import Holds


def small_network(rng):
    shapes = ((3, 8, "relu"), (2, 3, "linear"))
    return Network([Layer(rng.normal(size=(n, m)), rng.normal(size=n), f) for n, m, f in shapes], "argmax")


@pytest.mark.parametrize("after_ranking", [False, True])
def test_pruning_loses_no_fault(after_ranking):
    rng = np.random.default_rng(1)
    x = rng.normal(size=(12, 8)) * (rng.random((12, 8)) < 0.3)  # as sparse as an image
    network = quantize(small_network(rng), x, bits=6).network
    faults, scene = FaultList(Design(network)), CaptureContext(Design(network), x, Holds.OUTPUTS)
    outputs_of = {fault: predict(network, x, faults=[fault]).outputs for fault in faults}
    shown = [values for values in outputs_of.values() if not np.array_equal(values, scene.fault_free)]
    search = FaultSearch(scene, [faults], shown[0])
    assert not after_ranking or search.near()
    for values in shown[::8]:
        assert search.exact(values) == [
            fault for fault in outputs_of if np.array_equal(outputs_of[fault], values)
        ]
