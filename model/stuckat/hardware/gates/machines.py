"""The state of a vector of machines, and its faults as the kernels take them."""

import numpy as np

from stuckat.arrays import Array
from stuckat.hardware.gates import tables
from stuckat.hardware.gates.faults import UPSET, GateFaults
from stuckat.hardware.gates.program import Compiled
from stuckat.hardware.gates.tables import ALWAYS, MACHINES, WORDS, Work, zeros

STRETCH = 1 << 14  # the most cycles between looks at Ctrl-C


def packed(bits: Array) -> Array:
    """From `[row, machine]` to `[vector, row, word]`. Spare machines have zeros."""
    vectors = -(-bits.shape[1] // MACHINES)
    octets = np.zeros((len(bits), 8 * WORDS * vectors), np.uint8)
    octets[:, : -(-bits.shape[1] // 8)] = np.packbits(bits, axis=1, bitorder="little")
    found = zeros(vectors, len(bits))
    found[:] = octets.view("<i8").reshape(len(bits), vectors, WORDS).swapaxes(0, 1)
    return found


def unpacked(vectors: Array) -> Array:
    words = np.ascontiguousarray(vectors.swapaxes(0, 1), "<i8").reshape(vectors.shape[1], -1)
    return np.unpackbits(words.view(np.uint8), axis=1, bitorder="little")


def _fixes(steps: Array, pins: Array, machines: Array) -> Array:
    keys, rows = np.unique(steps * WORDS + machines // 64, return_inverse=True)
    fixes = np.zeros((len(keys), 6), np.int64)
    fixes[:, 0], fixes[:, 1] = np.divmod(keys, WORDS)
    np.bitwise_or.at(fixes, (rows, 2 + pins), 1 << machines % 64)
    return fixes


def work_of(compiled: Compiled, state: Array, faults: GateFaults, cycle: int) -> Work:
    """`state` is a vector's masks, flip-flops, taints and RAMs."""
    program, blocks = compiled.program, len(compiled.program.blocks) - 1
    _, flops, tainted, ram = np.split(
        state, np.cumsum([tables.MASKS, len(compiled.initial), len(program.memories)])
    )
    slots, differences, until = (
        zeros(compiled.slots),
        zeros(2, len(compiled.shared)),
        np.full(blocks, cycle + 1),
    )
    slots[1], differences[cycle & 1, : len(flops)] = -1, flops
    machines = np.flatnonzero(faults.pin != UPSET)
    cells, stuck = faults.cell[machines], zeros(1)
    until[compiled.block[cells]] = ALWAYS
    until[program.ram_readers[tainted[program.ram_readers[:, 0]].any(axis=1), 1]] = ALWAYS
    np.bitwise_or.at(stuck[0], machines // 64, faults.value[machines] << machines % 64)
    fixes = _fixes(compiled.step[cells], faults.pin[machines], machines)
    first = np.searchsorted(fixes[:, 0], program.runs[:, 1]).astype(np.uint32)
    return Work(
        slots,
        differences,
        ram,
        tainted,
        until,
        np.zeros(blocks, np.int64),
        np.zeros(blocks, np.bool_),
        stuck,
        fixes,
        first,
    )


def power_up(compiled: Compiled, vectors: int) -> Array:
    state = zeros(
        vectors, tables.MASKS + len(compiled.initial) + len(compiled.program.memories) + len(compiled.ram)
    )
    state[:, state.shape[1] - len(compiled.ram) :] = -compiled.ram.astype(np.int64)[:, None]
    return state
