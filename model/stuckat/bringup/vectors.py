"""Test vectors: seeded random ones, and a compact set that exposes as many stuck bits as it can."""

from dataclasses import dataclass

import numpy as np

from stuckat.arrays import Array
from stuckat.campaign.schedule import run_chunks
from stuckat.design.design import Design
from stuckat.engine.wanted import Reference
from stuckat.faults.lists import FaultList
from stuckat.golden.model import run_design
from stuckat.networks.fixed import FixedNetwork
from stuckat.redundancy.scheme import PLAIN
from stuckat.targets.engine import EngineJob

_POOL_WORK = 1e8  # candidate vectors x faults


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


def compact_vectors(
    network: FixedNetwork, given: Array, most: int, rng: np.random.Generator
) -> tuple[Array, Coverage]:
    """Choose greedily among some of the `given` real patterns and as many random ones, until none exposes more."""
    design = Design(network, PLAIN)
    faults = FaultList(design, "stuck-bit")
    size = int(np.clip(_POOL_WORK / len(faults), 16, 512))
    some = rng.permutation(given)[: size // 2]
    pool = np.vstack([some, random_inputs(network, size - len(some), rng)])

    def exposed_by(x: Array) -> Array:
        job = EngineJob(
            faults, x, reference=Reference(run_design(design, x).accumulators, of_accumulators=True)
        )
        return np.packbits(run_chunks(job, range(len(faults)), None).columns["matching"] == 0)

    gains = np.array([exposed_by(row[None]) for row in network.encode(pool)])
    chosen, exposed = list[int](), 0
    while len(chosen) < most:
        counts = np.bitwise_count(gains).sum(axis=1)
        if chosen and not counts.any():
            break
        chosen.append(int(counts.argmax()))
        exposed += int(counts.max())
        gains &= ~gains[chosen[-1]]
    return pool[chosen], Coverage(exposed, len(faults) // 2)  # of a bit's two faults, one is inactive
