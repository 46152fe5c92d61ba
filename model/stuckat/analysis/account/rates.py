"""Failure rates in FIT, from an upset rate. docs/reference/assess.md states the model."""

from collections.abc import Sequence
from dataclasses import dataclass, field, replace

import numpy as np

from stuckat.analysis.account.logic import LogicAccount
from stuckat.analysis.account.memories import VALUES, MemoryAccount, part_name
from stuckat.analysis.account.parts import MEMORY, Part
from stuckat.analysis.account.piling import PileRate, Piling
from stuckat.analysis.account.upsets import Upsets
from stuckat.analysis.campaign.sampling import Estimate, Sample, Stratum
from stuckat.analysis.campaign.schedule import Execution

PILE_SECONDS = 6.0  # nominal
_CURVE_FACTORS = (1e-3, 1e-2, 1e-1, 1e1, 1e2, 1e3)  # times the user's scrub interval
_CURVE_SECONDS = 0.5  # for each


@dataclass(frozen=True)
class Rate:
    """Unflagged failures in FIT, by their cause; and the flagged ones."""

    staying: Estimate = field(default_factory=Estimate)  # one upset, that stays in a memory
    passing: Estimate = field(
        default_factory=Estimate
    )  # one that passes through a flip-flop or a stored value
    piling: Estimate = field(default_factory=Estimate)  # several, between two scrubs
    detected: float = 0.0

    @property
    def silent(self) -> Estimate:
        return self.staying + self.passing + self.piling

    def __add__(self, other: "Rate") -> "Rate":
        causes = self.staying + other.staying, self.passing + other.passing, self.piling + other.piling
        return Rate(*causes, self.detected + other.detected)


@dataclass(frozen=True)
class Rates:
    """`hours` is the scrub interval, unless piles most likely spoil a row sooner. `curve` has other intervals."""

    upsets: Upsets
    hours: float
    parts: dict[str, Rate]
    total: Rate
    curve: Sequence[PileRate] = ()


def _of_staying(part: Part, upsets: Upsets) -> Rate:
    """Of a constant bit's two faults, one inverts it and the other does nothing. A flip is the first alone."""
    return Rate(staying=part.unflagged * upsets.fit_per_bit, detected=part.detected * upsets.fit_per_bit)


def _of_values(memories: MemoryAccount, upsets: Upsets) -> Rate:
    """The next inference overwrites a value, so its upset can spoil only the row under way. It is taken to be read."""
    patterns = len(memories.x)
    of_blocks = [results for results in memories.results if part_name(results.block.site) == VALUES]
    sample = Sample([Stratum(0, results.block.size, 1, range(len(results.wrong))) for results in of_blocks])
    weights = [results.weight for results in of_blocks]
    missed = [float(np.minimum(results.missed, patterns).sum()) / patterns for results in of_blocks]
    wrong = [float(np.minimum(results.wrong, patterns).sum()) / patterns for results in of_blocks]
    passing = Estimate.exact(float(np.dot(missed, weights)))
    if max(weights, default=1) > 1:
        passing = Estimate(passing.value, *sample.total_bounds(missed, memories.confidence))
    detected = float(np.dot(wrong, weights)) - passing.value
    return Rate(passing=passing * upsets.fit_per_bit, detected=detected * upsets.fit_per_bit)


def _of_flip_flops(part: Part, cycles: int, upsets: Upsets) -> Rate:
    """The `part`'s faults are an upset of each flip-flop in each of so many cycles."""
    each = upsets.fit_per_bit / cycles
    return Rate(passing=part.unflagged * each, detected=part.detected * each)


def memory_rates(
    memories: MemoryAccount, upsets: Upsets, with_curve: bool, seed: int, execution: Execution | None
) -> Rates:
    parts = {
        part.name: _of_values(memories, upsets) if part.name == VALUES else _of_staying(part, upsets)
        for part in memories.parts
    }
    singles = sum(parts.values(), Rate())
    piling = Piling(memories, upsets.rate, seed, execution)
    horizon = piling.horizon(upsets.scrub * (max(_CURVE_FACTORS) if with_curve else 1))
    piles = piling.rate(min(upsets.scrub, horizon), PILE_SECONDS, singles.silent.value)
    silent = piles.silent
    if piles.hours < upsets.scrub:  # after that the rate goes on growing, by an amount that is not known
        silent = replace(silent, high=max(piling.highest_fit, silent.high))
    for name in parts:
        detected = piles.detected * piles.detected_shares.get(name, 0)
        parts[name] += Rate(piling=silent * piles.silent_shares.get(name, 0), detected=detected)

    curve = []
    if with_curve:
        intervals = [piles.hours * factor for factor in _CURVE_FACTORS if piles.hours * factor <= horizon]
        others = [piling.rate(hours, _CURVE_SECONDS, singles.silent.value) for hours in intervals]
        curve = sorted([piles, *others], key=lambda point: point.hours)
    return Rates(upsets, piles.hours, parts, singles + Rate(piling=silent, detected=piles.detected), curve)


def with_logic(rates: Rates, logic: LogicAccount) -> Rates:
    """An upset in a memory that the gate simulator judges is taken to stay, even where it would be overwritten."""
    upsets, confidence = rates.upsets, logic.campaign.confidence
    cycles = logic.campaign.subject.busy_cycles
    in_memories = [part for part in logic.parts if part.kind == MEMORY]
    parts = {part.name: Rate() for part in logic.parts}
    parts |= {part.name: _of_staying(part, upsets) for part in in_memories}
    parts |= {part.name: _of_flip_flops(part, cycles, upsets) for part in logic.upsets}
    total = _of_staying(Part.joined(in_memories, confidence), upsets)
    total += _of_flip_flops(Part.joined(logic.upsets, confidence), cycles, upsets)
    return replace(rates, parts=rates.parts | parts, total=rates.total + total)


def with_staying(rates: Rates, part: Part) -> Rates:
    """One more part, whose upsets stay until the scrub."""
    rate = _of_staying(part, rates.upsets)
    return replace(rates, parts=rates.parts | {part.name: rate}, total=rates.total + rate)
