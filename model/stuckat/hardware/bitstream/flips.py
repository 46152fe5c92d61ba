"""Every bit that touches a design, with the rewirings that stand for its flip."""

from dataclasses import dataclass, replace
from itertools import chain, pairwise

import numpy as np

from stuckat.arrays import Array
from stuckat.hardware.bitstream.effects import Effects
from stuckat.hardware.bitstream.recovering import RecoveredChip
from stuckat.hardware.bitstream.setting_flips import setting_flips
from stuckat.hardware.bitstream.switch_flips import switch_flips
from stuckat.hardware.gates.netlist import CellKind, Netlist, NetlistBuilder
from stuckat.hardware.gates.rewiring import Rewiring, Rewirings

MOST_GUESSES = 3
_NOISE_BITS, _NOISE_TAPS = 16, (15, 14, 12, 3)  # of a shift register that goes through all its states but 0


@dataclass(frozen=True, eq=False)
class Flips:
    """Arrays with a row for each of those bits, in rising order."""

    bits: Array
    kinds: Array
    effects: Array
    nets: Array
    certainty: Array
    rewirings: Array  # the numbers of its guesses, or of its one determined effect; and then -1

    @property
    def is_simulated(self) -> Array:
        return np.asarray(self.rewirings[:, 0] >= 0)


def add_noise(builder: NetlistBuilder, seed: int) -> int:
    """A net that takes a seeded random value in each cycle."""
    state = int(np.random.default_rng(seed).integers(1, 1 << _NOISE_BITS))
    stages = [builder.new_net() for _ in range(_NOISE_BITS)]
    feedback = 0
    for tap in _NOISE_TAPS:
        feedback = builder.add(CellKind.XOR, feedback, stages[tap])
    for n, (before, stage) in enumerate(pairwise([feedback, *stages])):
        builder.add(CellKind.FLOP, before, output=stage, name=f"stuckat_noise[{n}]", initial=state >> n & 1)
    return stages[-1]


def list_flips(chip: RecoveredChip, netlist: Netlist, noise: int) -> tuple[Flips, Netlist]:
    """Beside them comes the netlist with their rewirings. Bits that do the same share one."""
    effects = Effects(chip, netlist, noise)
    by_bit = {flip.bit: flip for flip in chain(switch_flips(chip, effects), setting_flips(chip, effects))}
    flips = [by_bit[bit] for bit in sorted(by_bit)]

    def place(rewiring: Rewiring) -> tuple[str, int]:
        """In this order, neighbours disturb the same part of the design, and so run well together."""
        cell = rewiring[0].pins[0].cell
        return netlist.cells[cell].module or "", cell

    distinct = sorted(dict.fromkeys(guess for flip in flips for guess in flip.effect.rewirings), key=place)
    number_of = {rewiring: n for n, rewiring in enumerate(distinct)}
    numbers = [
        [*map(number_of.get, flip.effect.rewirings), *[-1] * MOST_GUESSES][:MOST_GUESSES] for flip in flips
    ]
    table = Flips(
        bits=np.array([flip.bit for flip in flips], np.int64),
        kinds=np.array([flip.kind for flip in flips], object),
        effects=np.array([flip.effect.name for flip in flips], object),
        nets=np.array([flip.net for flip in flips], object),
        certainty=np.array([flip.effect.certainty for flip in flips], np.int8),
        rewirings=np.array(numbers, np.int64).reshape(-1, MOST_GUESSES),
    )
    rewirings = Rewirings.of(distinct, noise)
    return table, replace(netlist, taps=(noise, *np.unique(rewirings.source).tolist()), rewirings=rewirings)
