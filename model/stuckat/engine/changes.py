"""Step 2: what the faults of a block change, such as by how much a weight is read otherwise after its decoder.

The spec's sites do the same one fault at a time. Only `change_kind` decides which sites the engine takes.
"""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from enum import Enum, auto
from functools import cached_property
from typing import Any, NamedTuple

import numpy as np

from stuckat.arrays import Array
from stuckat.engine.sparse_reads import Correction, row_decoder
from stuckat.faults.lists import FaultBlock, FaultList
from stuckat.faults.sources import Indices, as_array
from stuckat.spec.fault import Fault
from stuckat.spec.sites.catalog import (
    BIAS,
    CHECK,
    INPUT,
    NODE,
    RESIDUE,
    SCALES,
    TABLE,
    THRESHOLD,
    WEIGHT,
    ZERO,
)
from stuckat.spec.sites.cells import RegisterSite
from stuckat.spec.sites.constants import ConstantSite
from stuckat.spec.sites.lines import LineSite
from stuckat.spec.sites.site import Site
from stuckat.spec.sites.values import ValueSite
from stuckat.spec.words import Effect, FixedRegisters

_FEW_FAULTS = 1 << 15  # a grid of up to so many is quicker to work out whole than an effect at a time


class ChangeKind(Enum):
    """Each has its own way through the engine. The comments say what `Changes.amounts` then holds."""

    WEIGHT = auto()  # the change in the weight that is read. See `Changes.second_words` too.
    BIAS = auto()  # the change in the bias that is read
    MANY_WEIGHTS = auto()  # whether any weight may be read otherwise
    NODE_LEVEL = auto()  # the level of a hidden output, or of a last accumulator
    VALUE_BIT = auto()  # the data bits that are read inverted wherever the bad bit of a stored value is wrong
    THRESHOLD = auto()  # the new threshold
    SCALE = auto()  # the new multiplier, shift or offset
    ZERO_POINT = auto()  # the change in the zero point of a unit's weights
    TABLE_ENTRY = auto()  # the change in the entry
    IN_THE_CHECKER = auto()  # nothing that counts, since no result of the design can change


class SecondWords(NamedTuple):
    """Each is `[row, column]`. The word is a weight on the same input as the faulty one."""

    units: Array
    amounts: Array  # its change, or 0 if the fault has no second word


@dataclass(frozen=True, eq=False)
class Changes:
    """What some faults of a block do, as a grid with a row for each place and a column for each effect.

    The fault ids run through the grid row by row. It may hold a few more faults than were requested.
    """

    block: FaultBlock
    places: Array  # for each row: its flat place within one copy
    amounts: Array  # [row, column]
    effects: Array  # [row, column], or one row for all: the effect's number in the block
    requested: slice  # of the flat grid
    active: Array  # for each requested fault
    first_id: int = 0

    @cached_property
    def kind(self) -> ChangeKind | None:
        return change_kind(self.block)

    @cached_property
    def units(self) -> Array:
        """For each row."""
        return self.places // self.block.places_per_unit

    @property
    def requested_ids(self) -> range:
        return range(self.first_id, self.first_id + self.amounts.size)[self.requested]

    def fault_ids(self, rows: Array | int, columns: Array | int) -> Any:
        return self.first_id + rows * self.amounts.shape[1] + columns

    def fault(self, row: int, column: int, copy: int = 0) -> Fault:
        effects = np.broadcast_to(self.effects, self.amounts.shape)
        return self.block.fault(copy, self.places[row], effects[row, column])

    def in_parts(self, rows: int) -> Iterator["Changes"]:
        """With so many rows each. The faults keep their ids."""
        effects = np.broadcast_to(self.effects, self.amounts.shape)
        for start in range(0, len(self.places), rows):
            part = slice(start, start + rows)
            yield replace(
                self,
                places=self.places[part],
                amounts=self.amounts[part],
                effects=effects[part],
                first_id=self.fault_ids(start, 0),
            )

    @cached_property
    def second_words(self) -> SecondWords | None:
        """Several bad bits can make a row's code "correct" a sound word. None if no fault of the block can."""
        design, k = self.block.design, self.block.layer
        if not (
            self.block.site is WEIGHT and design.redundancy.ecc_row and self.block.effects[0].bit is None
        ):
            return None
        registers, weights = WEIGHT.registers(design, k), WEIGHT.stored(design, k)
        stored = weights.reshape(-1)[self.places, None]
        bad_bits = registers.encode(stored + self.amounts) ^ registers.encode(stored)
        lanes, correction = _row_correction(self.block, self.places, bad_bits)
        units = self.units[:, None] - lanes + correction.lanes
        is_another_unit = (correction.lanes != lanes) & (units < len(weights))
        units = np.where(is_another_unit, units, 0)
        before = weights[units, self.places[:, None] % weights.shape[1]]
        after = registers.values(registers.encode(before) ^ correction.bits)
        return SecondWords(units, np.where(is_another_unit, after - before, 0))


def change_kind(block: FaultBlock) -> ChangeKind | None:
    """None for a site that the engine leaves to the golden model."""
    site = block.site
    is_whole_word = block.effects[0].bit is None
    if site is NODE:
        return ChangeKind.NODE_LEVEL if is_whole_word else ChangeKind.VALUE_BIT
    if site is ZERO:  # rounded products do not move in proportion to it
        return (
            ChangeKind.MANY_WEIGHTS
            if block.design.fixed.product_shift(block.layer)
            else ChangeKind.ZERO_POINT
        )
    if site is CHECK or isinstance(site, LineSite):
        return ChangeKind.MANY_WEIGHTS
    kinds: dict[Site, ChangeKind] = {
        WEIGHT: ChangeKind.WEIGHT,
        BIAS: ChangeKind.BIAS,
        INPUT: ChangeKind.VALUE_BIT,
        TABLE: ChangeKind.TABLE_ENTRY,
        THRESHOLD: ChangeKind.THRESHOLD,
        RESIDUE: ChangeKind.IN_THE_CHECKER,
        **dict.fromkeys(SCALES, ChangeKind.SCALE),
    }
    return kinds.get(site)


def bit_masks(effects: Sequence[Effect]) -> tuple[Array, Array]:
    """For each effect on a bit, the masks `keep` and `flip` with which a word reads as `word & keep ^ flip`."""
    bits = 1 << np.array([effect.bit for effect in effects])
    values = np.array([effect.value for effect in effects])
    return np.where(values == "flip", -1, ~bits), np.where(values == "0", 0, bits)


def _row_correction(block: FaultBlock, places: Array, bad_bits: Array) -> tuple[Array, Correction]:
    """The lanes of these weights, and what their rows' decoder makes of `bad_bits[place, effect]`."""
    code = block.design.weight_store.row_code
    assert code is not None
    decoder = row_decoder(code)
    lanes = (places // block.shape[1] % code.lanes)[:, None]
    return lanes, decoder.correction(decoder.syndromes(lanes, bad_bits))


def _of_registers(block: FaultBlock, places: Array, effects: Sequence[Effect]) -> tuple[Array, Array]:
    design, k, site = block.design, block.layer, block.site
    assert isinstance(site, RegisterSite)
    registers = site.registers(design, k)
    stored = site.stored(design, k).reshape(-1)[places]
    fault_free = registers.encode(stored)
    if isinstance(registers, FixedRegisters) and effects[0].bit is not None:
        keep, flip = bit_masks(effects)
        words = fault_free[:, None] & keep ^ flip
    else:
        words = np.column_stack([site.faulty_words(design, k, fault_free, [effect]) for effect in effects])
    active = words != fault_free[:, None]
    if site.store(design).row_code:
        lanes, correction = _row_correction(block, places, words ^ fault_free[:, None])
        in_own_word = np.where(correction.lanes == lanes, correction.bits, 0)
        assert effects[0].bit is None or (in_own_word == correction.bits).all(), (
            "one bad bit made the decoder change another word"
        )
        words = words ^ in_own_word
    return registers.values(words) - stored[:, None], active


def _of_checks(block: FaultBlock, places: Array, effects: Sequence[Effect]) -> tuple[Array, Array]:
    store = block.design.weight_store
    assert store.row_code is not None
    checks = store.checks[store.first_row[block.layer] + places, None]
    keep, flip = bit_masks(effects)
    syndromes = (checks & keep ^ flip) ^ checks
    return row_decoder(store.row_code).correction(syndromes).bits, syndromes != 0


def _of_constants(block: FaultBlock, places: Array, effects: Sequence[Effect]) -> tuple[Array, Array]:
    site = block.site
    assert isinstance(site, ConstantSite)
    registers = site.words(block.design, block.layer).registers
    before = site.stored(block.design, block.layer).reshape(-1, 1)[places]
    fault_free = registers.encode(before)
    keep, flip = bit_masks(effects)
    words = fault_free & keep ^ flip
    after = registers.values(words)
    return (after - before if site in (TABLE, ZERO) else after), words != fault_free


def _of_values(block: FaultBlock, effects: Sequence[Effect]) -> Array:
    """For each effect. A code is linear, so what its decoder leaves of a bad bit is the same in every word."""
    site = block.site
    assert isinstance(site, ValueSite)
    if effects[0].bit is None:
        return np.array([NODE.level(block.design, block.layer, effect) for effect in effects])
    registers = site.words(block.design, block.layer).registers
    bad_bits = 1 << np.array([effect.bit for effect in effects])
    return registers.format.word(registers.values(bad_bits))


def _of_places(block: FaultBlock, places: Array, effects: Sequence[Effect]) -> tuple[Array, Array]:
    """`[place, effect]`: what the block's `ChangeKind` asks for, and whether the fault is active."""
    design, k, site = block.design, block.layer, block.site
    shape = (len(places), len(effects))
    if isinstance(site, RegisterSite):
        return _of_registers(block, places, effects)
    if site is CHECK:
        return _of_checks(block, places, effects)
    if isinstance(site, ConstantSite):
        return _of_constants(block, places, effects)
    if isinstance(site, ValueSite):
        return np.tile(_of_values(block, effects), (len(places), 1)), np.ones(shape, np.bool_)
    indices = np.column_stack(np.unravel_index(places, block.shape)).tolist()
    is_active = [site.is_active(design, k, tuple(index), effect) for index in indices for effect in effects]
    active = np.array(is_active, np.bool_).reshape(shape)
    return active.astype(np.int64), active


def _of_a_range(block: FaultBlock, indices: range) -> Changes:
    """The grid has every effect of each place that the range touches."""
    first_place, skipped = divmod(indices.start - block.start, block.per_place)
    count = -(-(skipped + len(indices)) // block.per_place)
    places = np.arange(first_place, first_place + count) % block.places
    amounts, active = _of_places(block, places, block.effects)
    requested = slice(skipped, skipped + len(indices))
    every_effect = np.arange(len(block.effects))[None]
    active = active.reshape(-1)[requested]
    return Changes(block, places, np.ascontiguousarray(amounts), every_effect, requested, active)


def _of_scattered(block: FaultBlock, indices: Array) -> Changes:
    """The grid has a row for each fault, and one column."""
    _, places, effects = block.locate(indices)
    is_new_place = np.diff(places, prepend=-1) != 0
    whole_grid = np.count_nonzero(is_new_place) * len(block.effects)
    if isinstance(block.site, RegisterSite) and whole_grid <= max(4 * len(places), _FEW_FAULTS):
        amounts, active = _of_places(block, places[is_new_place], block.effects)
        in_grid = (np.cumsum(is_new_place) - 1) * len(block.effects) + effects
        amounts, active = amounts.take(in_grid), active.take(in_grid)
    else:
        amounts = np.empty(len(places), block.design.network.layers[0].weights.dtype)
        active = np.empty(len(places), np.bool_)
        for effect in np.flatnonzero(np.bincount(effects)).tolist():
            rows = np.flatnonzero(effects == effect)
            amounts[rows, None], active[rows, None] = _of_places(block, places[rows], [block.effects[effect]])
    return Changes(block, places, amounts[:, None], effects[:, None], slice(None), active)


def changes_of(block: FaultBlock, indices: Indices) -> Changes:
    """For the faults at these indices of the fault list, which all lie in one block."""
    if isinstance(indices, range) and not block.by_sign:
        return _of_a_range(block, indices)
    return _of_scattered(block, as_array(indices))


def active_faults(faults: FaultList, indices: Indices) -> Array:
    """For each fault: whether it changes a word, or holds a value."""
    return np.concatenate([changes_of(block, indices[span]).active for block, span in faults.split(indices)])
