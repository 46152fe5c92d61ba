"""One net in 512 machines: a vector of eight words."""

from typing import Any

import numpy as np

from stuckat.arrays import Array
from stuckat.engine import vectors
from stuckat.engine.kernels import inlined
from stuckat.engine.vectors import Vector, item, lowest_bit
from stuckat.hardware.gates.program import WORDS


@inlined
def load(rows: Array, row: int) -> Vector:
    """`rows` is a C-ordered int64 array `[row, WORDS]`."""
    return vectors.load(rows, np.int64(row) * WORDS, WORDS)


@inlined
def store(rows: Array, row: int, vector: Vector) -> None:
    vectors.store(rows, np.int64(row) * WORDS, vector)


@inlined
def load_slot(slots: Array, slot: int) -> Vector:
    return vectors.load(slots, np.int64(slot), WORDS)


@inlined
def store_slot(slots: Array, slot: int, vector: Vector) -> None:
    vectors.store(slots, np.int64(slot), vector)


@inlined
def repeated(word: Any) -> Vector:
    return vectors.repeated(np.int64(word), WORDS)


@inlined
def broadcast(bit: Any) -> Vector:
    """The same bit in every machine."""
    return repeated(-np.int64(bit))


@inlined
def word_mask(word: int) -> Vector:
    return vectors.with_item(repeated(0), -1, word)


@inlined
def has_any(vector: Vector) -> bool:
    return vectors.count(vector != 0) > 0  # type: ignore[no-any-return]


@inlined
def select(condition: Vector, chosen: Vector, otherwise: Vector) -> Vector:
    return otherwise ^ ((otherwise ^ chosen) & condition)


@inlined
def without(vector: Vector, mask: Vector) -> Vector:
    return vector ^ (vector & mask)


@inlined
def first_machine(vector: Vector) -> int:
    """The lowest machine whose bit is set. There must be one."""
    word = 0
    while item(vector, word) == 0:
        word += 1
    return 64 * word + lowest_bit(item(vector, word))  # type: ignore[no-any-return]


@inlined
def bit_of(rows: Array, row: int, machine: int) -> int:
    return (rows[row, machine >> 6] >> (machine & 63)) & 1  # type: ignore[no-any-return]
