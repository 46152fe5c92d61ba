"""Building stimulus: random words and patterns, faults, and designs with changed weights."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from stuckat.arrays import Array
from stuckat.spec.design import Design
from stuckat.spec.fault import Fault
from stuckat.spec.fixedpoint.formats import Format
from stuckat.spec.networks.fixed import FixedLayer, FixedNetwork
from stuckat.spec.sites.catalog import WEIGHT
from stuckat.spec.sites.cells import RegisterSite
from stuckat.spec.sites.site import Index, Site
from stuckat.spec.words import Effect


def random_words(format: Format, shape: Index, rng: np.random.Generator) -> Array:
    return np.asarray(format.min + format.stride * rng.integers(format.levels, size=shape))


def random_patterns(network: FixedNetwork, count: int, rng: np.random.Generator) -> Array:
    """Each pattern is scaled down by a random shift, so that small inputs occur as well as large ones."""
    format = network.input_format
    shifts = rng.integers(0, format.bits // 2 + 1, (count, 1))
    centred = random_words(format, (count, network.inputs), rng) - format.zero
    return np.asarray(np.clip((centred >> shifts) + format.zero, format.min, format.max))


def fault_at(site: Site, k: int, index: Index, effect: Effect, copy: int | None = None) -> Fault:
    return Fault(k, site.name, index[0], index[1] if len(index) > 1 else None, effect, copy)


def with_layers(design: Design, layers: Sequence[FixedLayer]) -> Design:
    """The stuck magnitude W stays as it was, so that faults keep their meaning."""
    return replace(design, network=replace(design.fixed, layers=layers), w=design.stuck_magnitude)


def with_words(
    design: Design, site: RegisterSite, k: int, index: tuple[int | slice, ...], raw: Array | int
) -> Design:
    """The design with `raw` as the weights or biases at `index` of layer k."""
    words = site.stored(design, k).copy()
    words[index] = raw
    layers = list(design.fixed.layers)
    layers[k] = replace(layers[k], weights=words) if site is WEIGHT else replace(layers[k], bias=words)
    return with_layers(design, layers)
