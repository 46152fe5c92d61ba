"""Random words and patterns, and designs with other words."""

from dataclasses import replace

import numpy as np

from stuckat.arrays import Array
from stuckat.spec.design import Design
from stuckat.spec.fixedpoint.formats import Format
from stuckat.spec.networks.fixed import FixedNetwork
from stuckat.spec.sites.catalog import WEIGHT
from stuckat.spec.sites.cells import RegisterSite
from stuckat.spec.sites.site import Index


def random_words(format: Format, shape: Index, rng: np.random.Generator) -> Array:
    return np.asarray(format.min + format.stride * rng.integers(format.levels, size=shape))


def random_patterns(network: FixedNetwork, count: int, rng: np.random.Generator) -> Array:
    """Of all magnitudes."""
    format = network.input_format
    shifts = rng.integers(0, format.bits // 2 + 1, (count, 1))
    centred = random_words(format, (count, network.inputs), rng) - format.zero
    return np.asarray(np.clip((centred >> shifts) + format.zero, format.min, format.max))


def with_network(design: Design, network: FixedNetwork) -> Design:
    """Its faults keep their meaning."""
    return replace(design, network=network, w=design.stuck_magnitude)


def with_words(
    design: Design, site: RegisterSite, k: int, index: tuple[int | slice, ...], raw: Array | int
) -> Design:
    """With other weights or biases at `index` of layer k."""
    words = site.stored(design, k).copy()
    words[index] = raw
    layers = list(design.fixed.layers)
    layers[k] = replace(layers[k], weights=words) if site is WEIGHT else replace(layers[k], bias=words)
    return with_network(design, replace(design.fixed, layers=layers))
