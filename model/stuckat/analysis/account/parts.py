"""A part of a design, and what becomes of its faults."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from stuckat.analysis.campaign.sampling import Estimate, Sample, Stratum
from stuckat.arrays import Array
from stuckat.hardware.gates.faults import Verdict

MEMORY, LOGIC, CONFIGURATION = "memory", "logic", "configuration"
UNFLAGGED = (Verdict.SILENT, Verdict.HUNG)
HARMFUL = (Verdict.DETECTED, *UNFLAGGED)


class Counts(NamedTuple):
    """Of so many `faults`, some were drawn evenly. `found` counts those by their `Verdict`."""

    faults: int
    found: tuple[int, ...]
    corrected: float = 0  # of all the masked ones, those that the protection overcame
    unsure: int = 0  # of the silent ones that were found, those that may be harmless

    @classmethod
    def of(cls, faults: int, verdicts: Array, corrected: float = 0) -> "Counts":
        return cls(faults, tuple(np.bincount(verdicts, minlength=len(Verdict)).tolist()), corrected)

    @property
    def tried(self) -> int:
        return sum(self.found)


@dataclass(frozen=True)
class Part:
    """`sites` are its memory bits, or its gates and flip-flops. Each count is an estimate, unless all were `tried`."""

    name: str
    kind: str
    sites: int
    strata: Sequence[Counts]
    confidence: float
    flip_flops: int = 0

    @classmethod
    def joined(cls, parts: Iterable["Part"], confidence: float) -> "Part":
        """As one, so that their sum has one interval."""
        members = list(parts)
        strata = [counts for part in members for counts in part.strata]
        sites = sum(part.sites for part in members)
        return cls("all", "", sites, strata, confidence, sum(part.flip_flops for part in members))

    @property
    def faults(self) -> int:
        return sum(counts.faults for counts in self.strata)

    @property
    def tried(self) -> int:
        return sum(counts.tried for counts in self.strata)

    @property
    def is_exact(self) -> bool:
        return self.tried == self.faults and not any(counts.unsure for counts in self.strata)

    def estimate(self, *verdicts: Verdict) -> Estimate:
        """How many of its faults have one of these verdicts."""
        found = [sum(counts.found[verdict] for verdict in verdicts) for counts in self.strata]
        sample = Sample([Stratum(0, counts.faults, 1, range(counts.tried)) for counts in self.strata])
        value = sum(number * stratum.weight for number, stratum in zip(found, sample.strata, strict=True))
        unsure = np.array([counts.unsure for counts in self.strata], np.int64)
        fewest = found - unsure if Verdict.SILENT in verdicts else found
        most = found if Verdict.SILENT in verdicts else found + unsure
        low, _ = sample.total_bounds(list(map(int, fewest)), self.confidence)
        _, high = sample.total_bounds(list(map(int, most)), self.confidence)
        return Estimate(value, low, high)

    detected = property(lambda self: round(self.estimate(Verdict.DETECTED).value))
    silent = property(lambda self: round(self.estimate(Verdict.SILENT).value))
    hung = property(lambda self: round(self.estimate(Verdict.HUNG).value))
    masked = property(lambda self: self.faults - self.detected - self.silent - self.hung)

    @property
    def corrected(self) -> int:
        return round(sum(counts.corrected for counts in self.strata))

    @property
    def unflagged(self) -> Estimate:
        """The faults that are silent or hung."""
        return self.estimate(*UNFLAGGED)

    @property
    def unflagged_share(self) -> Estimate:
        found, faults = self.unflagged, max(self.faults, 1)
        return Estimate(found.value / faults, found.low / faults, found.high / faults)
