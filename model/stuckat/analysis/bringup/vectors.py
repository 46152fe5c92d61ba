"""Test vectors: seeded random ones, and a compact set that exposes as many stuck bits as it can."""

from dataclasses import dataclass

import numpy as np

from stuckat.analysis.campaign.schedule import run_chunks
from stuckat.arrays import Array
from stuckat.engine.changes import active_faults
from stuckat.engine.job import EngineJob
from stuckat.engine.wanted import Reference
from stuckat.faults.lists import FaultList
from stuckat.faults.sources import Indices
from stuckat.spec.design import Design
from stuckat.spec.golden import run_design
from stuckat.spec.networks.fixed import FixedNetwork
from stuckat.spec.redundancy.scheme import PLAIN

_POOL_WORK = 1e8  # candidate vectors x faults
_SAMPLE_WORK, _FEWEST_SAMPLED = 5e10, 2000  # candidate vectors x faults x later weights
_DROPS = (1, 2, 4, 8, 16)  # the vectors after which the exposed faults are dropped


@dataclass(frozen=True)
class Coverage:
    """Of one unprotected copy's active stuck bits, those that change a last accumulator on some vector."""

    exposed: int
    active: int


def random_inputs(network: FixedNetwork, count: int, rng: np.random.Generator) -> Array:
    """Real patterns. Their sizes range from the whole input format to a 64th of it, since large ones saturate.

    They shrink towards the zero point, and never so far that a short unsigned or +-1 word has nothing left.
    """
    format = network.input_format
    octaves = 6 if format.is_plain else min(6, format.bits - 1)
    scaled = format.real(rng.uniform(format.min, format.max, (count, network.inputs))) * 2 ** rng.uniform(
        -octaves, 0, (count, 1)
    )
    if network.scaling is None:
        return np.asarray(scaled)
    return np.asarray(
        scaled / np.where(network.scaling.scale == 0, 1, network.scaling.scale) + network.scaling.offset
    )


def _exposed(faults: FaultList, indices: Indices, x: Array) -> Array:
    reference = Reference(run_design(faults.design, x).accumulators, of_accumulators=True)
    return np.asarray(
        run_chunks(EngineJob(faults, x, reference=reference), indices, None).columns["matching"] < len(x)
    )


def _greedy(gains: Array, most: int) -> list[int]:
    """From each pattern's exposed faults, as packed bits."""
    chosen = list[int]()
    while len(chosen) < most:
        counts = np.bitwise_count(gains).sum(axis=1)
        if chosen and not counts.any():
            break
        chosen.append(int(counts.argmax()))
        gains = gains & ~gains[chosen[-1]]
    return chosen


def compact_vectors(
    network: FixedNetwork, given: Array, most: int, rng: np.random.Generator
) -> tuple[Array, Coverage]:
    """Choose greedily among some of the `given` real patterns and as many random ones, until none exposes more.

    For a large network the choice rests on a sample of the faults. The coverage always counts them all.
    """
    faults = FaultList(Design(network, PLAIN), "stuck-bit")
    size = int(np.clip(_POOL_WORK / len(faults), 48, 512))
    some = rng.permutation(given)[: size // 2]
    pool = np.vstack([some, random_inputs(network, size - len(some), rng)])
    x, hidden = network.encode(pool), np.flatnonzero(active_faults(faults, range(len(faults))))
    later = 1 + sum(layer.weights.size for layer in network.layers[1:])
    sampled, active = max(int(_SAMPLE_WORK / (size * later)), _FEWEST_SAMPLED), len(hidden)
    sample = hidden if sampled >= active else np.sort(rng.choice(hidden, sampled, replace=False))
    chosen = _greedy(np.array([np.packbits(_exposed(faults, sample, row[None])) for row in x]), most)
    first, *rest = filter(len, np.split(x[chosen], _DROPS))
    hidden = hidden[
        ~_exposed(faults, range(len(faults)), first)[hidden]
    ]  # a range is the faster, for all its length
    for rows in rest:
        if len(hidden):
            hidden = hidden[~_exposed(faults, hidden, rows)]
    return pool[chosen], Coverage(active - len(hidden), active)
