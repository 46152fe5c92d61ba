"""Choosing among the readings of a capture, so that a correct board never fails and a wrong one never passes.

The likeliest reading stands if it agrees with the model. Another one that agrees is taken only where the file
itself speaks for it; otherwise the capture is refused with the options that settle it.
"""

import logging
from collections.abc import Iterable

import numpy as np

from stuckat.arrays import Array
from stuckat.errors import InputError
from stuckat.golden.model import Run
from stuckat.readers.capture import Holds, Reading

log = logging.getLogger(__name__)


def expected_values(healthy: Run, reading: Reading) -> Array:
    return np.asarray(getattr(healthy, reading.holds))


def _options(reading: Reading, other: Reading) -> str:
    """Those by which `reading` differs from `other`."""
    differing = {name: value for name, value in reading.options.items() if value != other.options.get(name)}
    return " ".join(f"{name} {value}" for name, value in differing.items() if value not in (None, ""))


def _is_evident(reading: Reading, usual: Reading) -> bool:
    """Whether the file, whatever the model gives, is better read so than in the usual way."""
    if reading.options.get("--capture-header") != usual.options.get("--capture-header"):
        return False
    if reading.holds is Holds.DECISIONS:  # a dead board's zeros are no decisions
        return reading.is_named or (usual.holds is not Holds.DECISIONS and np.ptp(reading.values) > 0)
    return (reading.is_named and usual.holds is not reading.holds) or not usual.fits


def _settled(readings: list[Reading], healthy: Run) -> Reading:
    def errors(reading: Reading) -> Array:
        expected = expected_values(healthy, reading)
        rows = min(len(expected), len(reading.values))
        return np.asarray(np.abs(reading.values[:rows] - expected[:rows].astype(np.float64)))

    def matching(reading: Reading) -> float:
        expected = expected_values(healthy, reading)[: len(reading.values)]
        return float((reading.values[: len(expected)] == expected).mean())

    usual = readings[0]
    agreeing = [reading for reading in readings if matching(reading) == 1]
    for reading in agreeing:
        if reading is usual or _is_evident(reading, usual):
            return reading
    if agreeing:
        theirs, ours = _options(agreeing[0], usual), _options(usual, agreeing[0])
        raise InputError(
            f"the capture can be read in two ways, and agrees with the model in one: give {theirs or '--valid'} if "
            f"that is how it was taken, or else {ours or 'remove the columns that do not apply'}"
        )
    # The board is wrong however it is read. The nearest reading says best how.
    evident = [reading for reading in readings[1:] if _is_evident(reading, usual)]
    if (best := max(readings, key=matching)) in evident or (
        matching(best) > 0.5 and best.holds is usual.holds
    ):
        return best if matching(best) > 0 else usual
    return min([usual, *evident], key=lambda reading: float(np.median(errors(reading))))


def choose_reading(readings: Iterable[Reading], healthy: Run, partial: bool, slack: int) -> Reading:
    """`healthy` is the model's run. The capture has a row for each pattern, give or take `slack`, or is `partial`."""
    patterns, found = len(healthy.outputs), []
    for reading in readings:
        found.append(reading)
        if np.array_equal(found[0].values, expected_values(healthy, found[0])):
            break

    def misfit(reading: Reading) -> int:
        excess = len(reading.values) - patterns
        return max(excess, 0) if partial else abs(excess)

    least = min(map(misfit, found))
    if least > slack:
        rows = len(found[0].values)
        hint = (
            "--partial takes it for the first patterns"
            if rows < patterns
            else "--valid names what marks a row"
        )
        raise InputError(f"the capture has {rows:,} rows and the data has {patterns:,} patterns; {hint}")
    chosen = _settled([reading for reading in found if misfit(reading) == least], healthy)
    if how := _options(chosen, Reading(chosen.values, options={"--holds": Holds.OUTPUTS})):
        log.info("the capture is read with %s", how)
    return chosen
