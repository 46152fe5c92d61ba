"""Test vectors: seeded random ones, and a compact set that exposes as many stuck bits as it can."""

from dataclasses import dataclass

import numpy as np

from stuckat.analysis.campaign.schedule import run_chunks
from stuckat.arrays import Array
from stuckat.engine.changes import active_faults
from stuckat.engine.job import EngineJob
from stuckat.engine.metrics import Reference
from stuckat.faults.lists import FaultList
from stuckat.faults.sources import Indices
from stuckat.spec.design import Design
from stuckat.spec.golden import run_design
from stuckat.spec.networks.fixed import FixedNetwork
from stuckat.spec.redundancy.scheme import PLAIN

_POOL_WORK = 1e8  # candidate vectors x faults
_SAMPLE_WORK = 5e10  # candidate vectors x faults x later weights
_FEWEST_SAMPLED = 2000
_DROP_AFTER = (1, 2, 4, 8, 16)  # the vectors after which the exposed faults are dropped


@dataclass(frozen=True)
class VectorCoverage:
    """Of one unprotected copy's active stuck bits, those that change a last accumulator on some vector."""

    exposed: int
    active: int


def random_inputs(network: FixedNetwork, count: int, rng: np.random.Generator) -> Array:
    """Real patterns. Their sizes range from the whole input format to a 64th of it, since large ones saturate.

    They shrink towards the zero point, and never so far that a short unsigned or +-1 word has nothing left.
    """
    format = network.input_format
    octaves = 6 if format.is_plain else min(6, format.bits - 1)
    full_size = format.real(rng.uniform(format.min, format.max, (count, network.inputs)))
    scaled = np.asarray(full_size * 2 ** rng.uniform(-octaves, 0, (count, 1)))
    if network.scaling is None:
        return scaled
    scale = np.where(network.scaling.scale == 0, 1, network.scaling.scale)
    return np.asarray(scaled / scale + network.scaling.offset)


def _exposed(faults: FaultList, indices: Indices, x: Array) -> Array:
    reference = Reference(run_design(faults.design, x).accumulators, of_accumulators=True)
    tally = run_chunks(EngineJob(faults, x, reference=reference), indices, None)
    return np.asarray(tally.columns["matching"] < len(x))


def _greedy(gains: Array, most: int) -> list[int]:
    """The patterns that each expose the most new faults. `gains` has each pattern's faults as packed bits."""
    chosen = list[int]()
    while len(chosen) < most:
        counts = np.bitwise_count(gains).sum(axis=1)
        if chosen and not counts.any():
            break
        chosen.append(int(counts.argmax()))
        gains = gains & ~gains[chosen[-1]]
    return chosen


def compact_vectors(
    network: FixedNetwork, patterns: Array, most: int, rng: np.random.Generator
) -> tuple[Array, VectorCoverage]:
    """Choose greedily among some of the `patterns` real patterns and as many random ones, until none exposes more.

    For a large network the choice rests on a sample of the faults. The coverage always counts them all.
    """
    faults = FaultList(Design(network, PLAIN), "stuck-bit")
    pool_size = int(np.clip(_POOL_WORK / len(faults), 48, 512))
    from_data = rng.permutation(patterns)[: pool_size // 2]
    pool = np.vstack([from_data, random_inputs(network, pool_size - len(from_data), rng)])
    x = network.encode(pool)

    every_fault = range(len(faults))
    active = np.flatnonzero(active_faults(faults, every_fault))
    later_weights = 1 + sum(layer.weights.size for layer in network.layers[1:])
    sample_size = max(int(_SAMPLE_WORK / (pool_size * later_weights)), _FEWEST_SAMPLED)
    sample = active if sample_size >= len(active) else np.sort(rng.choice(active, sample_size, replace=False))
    chosen = _greedy(np.array([np.packbits(_exposed(faults, sample, row[None])) for row in x]), most)

    first, *later_rounds = (rows for rows in np.split(x[chosen], _DROP_AFTER) if len(rows))
    is_exposed = _exposed(faults, every_fault, first)  # the whole list is faster than its active half
    unexposed = active[~is_exposed[active]]
    for rows in later_rounds:
        if len(unexposed):
            unexposed = unexposed[~_exposed(faults, unexposed, rows)]
    return pool[chosen], VectorCoverage(len(active) - len(unexposed), len(active))
