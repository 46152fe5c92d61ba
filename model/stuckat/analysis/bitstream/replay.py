"""Named configuration bits under Icarus, beside the gate simulator."""

import re
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from stuckat.analysis.bitstream.run import placed
from stuckat.analysis.gates.prepare import PreparedNetlist
from stuckat.analysis.gates.replay import GateReplay, replay_gates
from stuckat.arrays import Array
from stuckat.errors import InputError
from stuckat.files import PathLike
from stuckat.hardware.bitstream.configuration import BIT_NAME, no_such_bit
from stuckat.hardware.gates.faults import rewired

_NAME = re.compile(r"(?P<bit>.*?)(#(?P<guess>[1-9]))?(@(?P<cycle>\d{1,9}))?", re.DOTALL)


@dataclass(frozen=True, eq=False)
class BitReplay:
    """`names` and `flips` have an entry for each run of `gates`."""

    gates: GateReplay
    names: list[str]
    flips: Array  # rows of the design's


def replay_name(bit: str, guess: int | None, cycle: int) -> str:
    """Such as `X12/Y5/B3[17]#2@340`, for its second guess from cycle 340 on."""
    return bit + ("" if guess is None else f"#{guess + 1}") + (f"@{cycle}" if cycle else "")


def check_bit_names(names: Sequence[str]) -> None:
    """Their form, which is known before the design is placed."""
    for name in names:
        parts = _NAME.fullmatch(name.strip())
        if not (parts and BIT_NAME.fullmatch(parts["bit"].strip())):
            raise no_such_bit(name)


def replay_bits(
    prepared: PreparedNetlist, names: Sequence[str], waves: PathLike | None = None, jobs: int | None = None
) -> BitReplay:
    """A bit with no digital answer runs under each of its guesses, unless its name picks one."""
    netlist = placed(prepared)
    flips, configuration = netlist.flips, netlist.placement.configuration
    runs = []
    run_names = []
    for name in names:
        parts = _NAME.fullmatch(name.strip())
        assert parts is not None
        rows = np.flatnonzero(flips.bits == configuration.bit_named(parts["bit"]))
        if not len(rows):
            raise InputError(
                f"{parts['bit']} is unused: it touches nothing of this design, as it is placed now"
            )
        (row,) = rows
        numbers = flips.rewirings[row][flips.rewirings[row] >= 0]
        if not len(numbers):
            raise InputError(f"{parts['bit']} is not simulated: {flips.kinds[row]}, {flips.effects[row]}")
        guesses = [int(parts["guess"]) - 1] if parts["guess"] else range(len(numbers))
        if parts["guess"] and len(numbers) == 1:
            raise InputError(f"{parts['bit']} is determined, so it has no guesses")
        if guesses[-1] >= len(numbers) or (waves and len(guesses) > 1):
            raise InputError(
                f"name one of the {len(numbers)} guesses of {parts['bit']}, as in {parts['bit']}#1"
            )
        cycle = int(parts["cycle"] or 0)
        runs += [(row, numbers[guess], cycle) for guess in guesses]
        run_names += [
            replay_name(parts["bit"], guess if len(numbers) > 1 else None, cycle) for guess in guesses
        ]
    flip_rows, rewirings, cycles = np.array(runs, np.int64).T
    faults = rewired(netlist, rewirings)._replace(cycle=cycles)
    return BitReplay(replay_gates(prepared, faults, waves, jobs), run_names, flip_rows)
