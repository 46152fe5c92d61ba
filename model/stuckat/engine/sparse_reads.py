"""Reading only the words of a store that faults touch, for `multi_fault/`. The spec's `FaultyStore` reads them all."""

from functools import cache
from itertools import pairwise
from typing import NamedTuple

import numpy as np

from stuckat.arrays import Array
from stuckat.spec.design import Design
from stuckat.spec.fault import Fault
from stuckat.spec.redundancy.rows import RowCode
from stuckat.spec.sites.catalog import ADDRESS_LINE, CHECK, DATA_LINE, LANE, ZERO
from stuckat.spec.store import Store
from stuckat.spec.words import Effect, with_bad_bit


class ChangedWords(NamedTuple):
    """Some words of one layer, as the datapath now receives them. A bias's input is 0."""

    layer: int
    units: Array
    inputs: Array
    values: Array


class Correction(NamedTuple):
    """For each syndrome: the lane that the decoder corrects, and the bit that it inverts there, or 0."""

    lanes: Array
    bits: Array


class RowDecoder:
    """A row code by table. The code is linear, so a row's syndrome is the XOR of those of each word's bad bits."""

    def __init__(self, code: RowCode) -> None:
        whole_bytes = np.pad(code.columns, ((0, 0), (0, -code.bits % 8))).reshape(code.lanes, -1, 1, 8)
        bits_of_value = np.arange(256)[:, None] >> np.arange(8) & 1
        #: `[byte, lane, the byte's value]`
        self._of_byte = np.bitwise_xor.reduce(whole_bytes * bits_of_value, axis=3).swapaxes(0, 1)
        self._lane_of_syndrome = np.zeros(1 << code.check_bits, np.int64)
        self._lane_of_syndrome[code.columns] = np.arange(code.lanes)[:, None]
        self._bit_of_syndrome = np.zeros(1 << code.check_bits, np.int64)
        self._bit_of_syndrome[code.columns] = 1 << np.arange(code.bits)

    def syndromes(self, lanes: Array, errors: Array) -> Array:
        """Of words in these lanes, whose bad bits are set in `errors`."""
        parts = [table[lanes, errors >> 8 * byte & 255] for byte, table in enumerate(self._of_byte)]
        return np.asarray(np.bitwise_xor.reduce(parts))

    def correction(self, syndromes: Array) -> Correction:
        return Correction(self._lane_of_syndrome[syndromes], self._bit_of_syndrome[syndromes])


row_decoder = cache(RowDecoder)


class SparseReader:
    """A slot is a place in the store's flattened `rows`."""

    def __init__(self, store: Store) -> None:
        self._store = store
        # The unit and the input of each slot. A lane without a unit has -1.
        self._units, self._inputs = (
            store.in_rows([np.indices(values.shape)[axis] + 1 for values in store.values]).reshape(-1) - 1
            for axis in (0, 1)
        )

    def place(self, k: int, units: Array | int, inputs: Array | int) -> tuple[Array, Array]:
        """The rows and the lanes of layer k's words."""
        passes, lanes = np.divmod(units, self._store.lanes)
        return self._store.first_row[k] + passes * self._store.values[k].shape[1] + inputs, lanes

    def _by_layer(self, slots: Array, words: Array) -> list[ChangedWords]:
        """The slots rise."""
        store = self._store
        layer_edges = np.searchsorted(slots, store.first_row * store.lanes).tolist()
        changed = []
        for k, (start, stop) in enumerate(pairwise(layer_edges)):
            if start == stop:
                continue
            units = self._units.take(slots[start:stop])
            inputs = self._inputs.take(slots[start:stop])
            values = store.registers[k].values(words[start:stop])
            if len(store.values[k]) % store.lanes:
                has_unit = units >= 0
                units, inputs, values = units[has_unit], inputs[has_unit], values[has_unit]
            changed.append(ChangedWords(k, units, inputs, values))
        return changed

    def read(self, rows: Array, checks: Array) -> list[ChangedWords]:
        """What differs, if these `rows` and check bits reach the decoder in place of the store's own."""
        store = self._store
        if not store.row_code:
            slots = np.flatnonzero(rows != store.rows)
            return self._by_layer(slots, rows.take(slots))
        is_touched = checks != store.checks
        is_touched[np.flatnonzero(rows != store.rows) // store.lanes] = True
        touched = np.flatnonzero(is_touched)
        words, fault_free = rows[touched], store.rows[touched]

        decoder = row_decoder(store.row_code)
        of_each_word = decoder.syndromes(np.arange(store.lanes), words ^ fault_free)
        syndromes = np.bitwise_xor.reduce(of_each_word, axis=1) ^ checks[touched] ^ store.checks[touched]
        lanes, bits = decoder.correction(syndromes)
        words[np.arange(len(words)), lanes] ^= bits

        changed, lanes = np.nonzero(words != fault_free)
        return self._by_layer(touched[changed] * store.lanes + lanes, words[changed, lanes])

    def _dead_lane(self, lane: int) -> list[ChangedWords]:
        changed = []
        for k, (registers, values) in enumerate(zip(self._store.registers, self._store.values, strict=True)):
            count, fan_in = values.shape
            units = np.arange(lane, count, self._store.lanes).repeat(fan_in)
            if len(units):
                inputs = np.arange(len(units)) % fan_in
                changed.append(ChangedWords(k, units, inputs, np.broadcast_to(registers.zero, count)[units]))
        return changed

    def weights_under(self, design: Design, fault: Fault) -> list[ChangedWords]:
        """The weights that one fault of a row's check bits, a zero point, a line or a lane changes."""
        site, k, effect = fault.site, fault.layer, fault.effect
        if site is LANE:
            return self._dead_lane(fault.unit)
        if site is ZERO:
            zero, _ = ZERO.read(design, k, fault.index, [effect])
            weights = self._store.values[k][fault.unit] + ZERO.stored(design, k)[fault.unit] - zero
            return [ChangedWords(k, np.full(len(weights), fault.unit), np.arange(len(weights)), weights)]
        rows, checks = self._store.rows.copy(), self._store.checks.copy()
        if site is CHECK:
            row = CHECK.row(design, k, fault.index)
            checks[row] = with_bad_bit(checks[row], effect)
        elif site is DATA_LINE:
            rows[:, fault.unit] = with_bad_bit(rows[:, fault.unit], effect)
        else:
            assert site is ADDRESS_LINE
            addresses = with_bad_bit(np.arange(len(rows)), Effect(effect.value, bit=fault.unit))
            addresses = np.minimum(addresses, len(rows))  # all rows past the end are one row of zeros
            rows = np.pad(rows, ((0, 1), (0, 0))).take(addresses, axis=0)
            checks = np.pad(checks, (0, 1))[addresses]
        return self.read(rows, checks)
