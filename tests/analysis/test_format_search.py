"""A search for formats reuses its earlier work, and must give what a fresh fit gives."""

import numpy as np

from stuckat import Layer, Network, quantize
from stuckat.analysis.quantizing.names import format_names
from stuckat.analysis.quantizing.quantize import Calibration
from stuckat.formats.network_file import network_hash


def small_network(rng):
    shapes = ((3, 8, "relu"), (2, 3, "linear"))
    return Network([Layer(rng.normal(size=(n, m)), rng.normal(size=n), f) for n, m, f in shapes], "argmax")


def test_a_search_for_formats_gets_what_a_fresh_fit_gives():
    rng = np.random.default_rng(0)
    network, x = small_network(rng), rng.normal(size=(20, 8))
    calibration, formats = Calibration.of(network, x), {}
    for _ in range(60):
        formats[str(rng.choice(format_names(network)))] = int(rng.integers(5, 8))
        settings = {"formats": formats, "rounding": str(rng.choice(["floor", "half_up"], p=[0.2, 0.8]))}
        reused, fresh = calibration.quantize(**settings), quantize(network, x, **settings)
        assert (network_hash(reused.network), reused.saturated) == (
            network_hash(fresh.network),
            fresh.saturated,
        )
        assert np.array_equal(reused.accumulators, fresh.accumulators)
