"""Choosing among the readings of a capture, so that a correct board never fails and a wrong one never passes.

The likeliest reading stands if it agrees with the model. Another one that agrees is taken only where the file
itself speaks for it; otherwise the capture is refused with the options that settle it.
"""

import logging
from collections.abc import Iterable
from dataclasses import replace

import numpy as np

from stuckat.analysis.bringup.softmax import classes_of_probabilities
from stuckat.arrays import Array
from stuckat.errors import InputError
from stuckat.formats.captures.capture import CaptureReading, Holds, Packing
from stuckat.spec.golden import Run
from stuckat.spec.networks.fixed import FixedNetwork

log = logging.getLogger(__name__)
_UNREMARKABLE: dict[str, object] = {"--holds": Holds.OUTPUTS, "--packed": Packing.NO}


def _expected(fault_free: Run, reading: CaptureReading) -> Array:
    return np.asarray(getattr(fault_free, reading.holds))


def _agreement(reading: CaptureReading, fault_free: Run) -> float:
    """The share of its values that are the model's, over the rows that both have."""
    expected = _expected(fault_free, reading)[: len(reading.values)]
    return float((reading.values[: len(expected)] == expected).mean())


def _is_bus(reading: CaptureReading) -> bool:
    return reading.options.get("--packed", Packing.NO) is not Packing.NO


def _wrong_length(reading: CaptureReading, patterns: int) -> InputError:
    rows = len(reading.values)
    hint = (
        "--partial takes it for the first patterns" if rows < patterns else "--valid names what marks a row"
    )
    if rows * reading.values.shape[1] == patterns:
        hint += ", and --packed first-lowest takes each cell for a bus of all the outputs"
    return InputError(f"the capture has {rows:,} rows and the data has {patterns:,} patterns; {hint}")


def _differing_options(reading: CaptureReading, other: CaptureReading) -> str:
    """The options by which `reading` differs from `other`."""
    differing = {name: value for name, value in reading.options.items() if value != other.options.get(name)}
    return " ".join(f"{name} {value}" for name, value in differing.items() if value not in (None, ""))


def _is_evident(reading: CaptureReading, usual: CaptureReading) -> bool:
    """Whether the file, whatever the model gives, is better read so than in the usual way."""
    if reading.options.get("--capture-header") != usual.options.get("--capture-header"):
        return False
    order = reading.options.get("--packed")
    if order is Packing.FIRST_HIGHEST and order is not usual.options.get("--packed"):
        return False  # the outputs may have been swapped by mistake
    if reading.options == usual.options and reading.values.shape == usual.values.shape:
        return True  # the same bus, with other gaps between its words
    if reading.holds is Holds.DECISIONS:  # a dead board's zeros are no decisions
        return reading.is_named or (usual.holds is not Holds.DECISIONS and np.ptp(reading.values) > 0)
    return (reading.is_named and usual.holds is not reading.holds) or not usual.fits


def _nearest_to_model(reading: CaptureReading, fault_free: Run) -> CaptureReading:
    """A real with too few digits is given the benefit of the doubt."""
    if reading.greatest is None:
        return reading
    rows = min(len(fault_free.outputs), len(reading.values))
    values = reading.values.copy()
    values[:rows] = np.clip(fault_free.outputs[:rows], values[:rows], reading.greatest[:rows])
    return replace(reading, values=values)


def _choose(readings: list[CaptureReading], network: FixedNetwork, fault_free: Run) -> CaptureReading:
    def errors(reading: CaptureReading) -> Array:
        expected = _expected(fault_free, reading)
        rows = min(len(expected), len(reading.values))
        return np.asarray(np.abs(reading.values[:rows] - expected[:rows].astype(np.float64)))

    usual = readings[0]
    agreeing = [reading for reading in readings if _agreement(reading, fault_free) == 1]
    for reading in agreeing:
        if reading is usual or _is_evident(reading, usual):
            if reading.greatest is not None:
                raise InputError(
                    "the capture agrees with the model as far as its digits go, but they are too few to tell one "
                    "output from the next; print more digits, or the raw integers"
                )
            return reading
    if agreeing:
        for_agreeing = _differing_options(agreeing[0], usual) or "--valid"
        for_usual = _differing_options(usual, agreeing[0]) or "remove the columns that do not apply"
        raise InputError(
            f"the capture can be read in two ways, and agrees with the model in one: give {for_agreeing} if "
            f"that is how it was taken, or else {for_usual}"
        )
    if "softmax" in network.left_out and (classes := classes_of_probabilities(readings, network, fault_free)):
        return classes
    # The board is wrong however it is read. The nearest reading says best how.
    evident = [reading for reading in readings[1:] if _is_evident(reading, usual)]
    best = max(readings, key=lambda reading: _agreement(reading, fault_free))
    share = _agreement(best, fault_free)
    if best in evident or (share > 0.5 and best.holds is usual.holds):
        return best if share > 0 else usual
    return min([usual, *evident], key=lambda reading: float(np.median(errors(reading))))


def choose_reading(
    readings: Iterable[CaptureReading], network: FixedNetwork, fault_free: Run, partial: bool, slack: int
) -> CaptureReading:
    """`fault_free` is the model's run. The capture has a row for each pattern, within `slack`, or is `partial`."""
    patterns = len(fault_free.outputs)
    tried = []
    for reading in readings:
        tried.append(_nearest_to_model(reading, fault_free))
        likeliest = tried[0]
        if np.array_equal(likeliest.values, _expected(fault_free, likeliest)) and not likeliest.has_idle_rows:
            break

    def rows_off(reading: CaptureReading) -> int:
        excess = len(reading.values) - patterns
        return max(excess, 0) if partial else abs(excess)

    least = min(map(rows_off, tried))
    if least > slack:
        in_range = [reading for reading in tried if reading.fits]
        raise _wrong_length((in_range or tried)[0], patterns)
    candidates = [reading for reading in tried if rows_off(reading) == least]
    candidates.sort(key=lambda reading: reading.has_idle_rows)
    chosen = _choose(candidates, network, fault_free)
    if _is_bus(chosen) and _agreement(chosen, fault_free) < 1:
        for reading in tried:  # a short capture of a word a row may have as many rows as a bus would
            is_by_words = reading.holds is chosen.holds and not _is_bus(reading)
            if is_by_words and rows_off(reading) and _agreement(reading, fault_free) == 1:
                raise _wrong_length(reading, patterns)
    if how := _differing_options(chosen, CaptureReading(chosen.values, options=_UNREMARKABLE)):
        log.info("the capture is read with %s", how)
    return chosen
