"""The words that no inference writes: tables, thresholds, scales, zero points, and the checker's residues."""

from collections.abc import Sequence
from typing import ClassVar

from stuckat.arrays import Array
from stuckat.spec.design import Design
from stuckat.spec.memories import IN_A_STAGE
from stuckat.spec.signals import Signal
from stuckat.spec.sites.guarded import GuardedSite
from stuckat.spec.sites.site import Index
from stuckat.spec.store import FaultyStore
from stuckat.spec.words import Effect, with_bad_bit


class ConstantSite(GuardedSite):
    read_as: ClassVar[Signal]

    def stored(self, design: Design, k: int) -> Array:
        """Layer k's raw integers without a fault."""
        constants = self.words(design, k).constants
        assert constants is not None
        return constants

    def signal(self, design: Design, k: int) -> Signal:
        return self.read_as

    def read(self, design: Design, k: int, index: Index, effects: Sequence[Effect]) -> tuple[Array, Array]:
        """One word under these faults, and its flags."""
        return self.words(design, k).read(self.stored(design, k)[index], effects)

    def corrupt(
        self, design: Design, k: int, values: Array, index: Index, effects: Sequence[Effect]
    ) -> Array:
        values[index], flags = self.read(design, k, index, effects)
        return flags

    def is_active(self, design: Design, k: int, index: Index, effect: Effect) -> bool:
        word = self.words(design, k).registers.encode(self.stored(design, k)[index])
        return bool(with_bad_bit(word, effect) != word)

    def is_in_last_stage(self, design: Design, k: int) -> bool:
        return k == design.network.last and self.name in IN_A_STAGE


class TableSite(ConstantSite):
    name = "table"
    plural = "activation tables"
    axes = ("entry",)
    read_as = Signal.TABLE


class ThresholdSite(ConstantSite):
    name = "threshold"
    plural = "thresholds"
    axes = ("unit", "step")
    read_as = Signal.THRESHOLDS


class MultiplierSite(ConstantSite):
    name = "multiplier"
    plural = "scales' multipliers"
    read_as = Signal.MULTIPLIERS


class ShiftSite(ConstantSite):
    name = "shift"
    plural = "scales' shifts"
    read_as = Signal.SHIFTS


class OffsetSite(ConstantSite):
    name = "offset"
    plural = "scales' offsets"
    read_as = Signal.OFFSETS


class ZeroSite(ConstantSite):
    """The zero point of one unit's weights. A wrong one moves all of them."""

    name = "zero"
    plural = "weights' zero points"
    read_as = Signal.WEIGHTS

    def corrupt(  # type: ignore[override]
        self, design: Design, k: int, values: FaultyStore, index: Index, effects: Sequence[Effect]
    ) -> Array:
        (unit,) = index
        zero, flags = self.read(design, k, index, effects)
        values.zero_errors.append((k, unit, int(zero - self.stored(design, k)[unit])))
        return flags

    def uses_lanes(self, design: Design) -> bool:
        return design.redundancy.self_check


class ResidueSite(ConstantSite):
    """The checker's copy of a weight, modulo 31. A fault there can only raise the alarm."""

    name = "residue"
    plural = "checker's residues"
    axes = ("unit", "input")
    read_as = Signal.RESIDUES
