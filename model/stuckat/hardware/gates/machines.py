"""The state of a vector of machines, and its faults as the kernels take them."""

from collections.abc import Iterator
from math import ceil
from typing import NamedTuple

import numpy as np

from stuckat.arrays import Array, aligned
from stuckat.hardware.gates.faults import UPSET, GateFaults
from stuckat.hardware.gates.program import CompiledNetlist, record_type

WORDS = 8  # of 64 bits, in a vector
MACHINES = 64 * WORDS
FOREVER = 1 << 62  # a cycle that never comes
_CYCLES_PER_CALL = 1 << 14  # of a kernel, at most, so that Ctrl-C is noticed
#: For one step and one word of the vector: the machines in which each of the step's pins is stuck.
_INJECTION = record_type(np.int64, "step word a b s out")
_UPSET = record_type(np.int64, "cycle flop machine")


class Span(NamedTuple):
    """The cycles that one call of a kernel runs."""

    start: int
    stop: int


def spans(start: int, stop: int, first_length: int = _CYCLES_PER_CALL) -> Iterator[Span]:
    """From `first_length` on they double in length, since most faults that fail do so early."""
    while start < stop:
        length = min(max(start, first_length), _CYCLES_PER_CALL)
        yield Span(start, min(start + length, stop))
        start += length


class Workspace(NamedTuple):
    """What one vector of machines needs while it runs."""

    slots: Array
    differences: Array  # from the fault-free run, as `[cycle's parity, shared net]`
    ram: Array
    tainted: Array  # per memory: the machines whose contents may not be the fault-free ones
    awake_until: Array  # per block: the last cycle in which it is known to be needed
    dirty: Array  # per block: a bit for each parity in which it left differences
    evaluated: Array  # per block: whether its slots hold results
    stuck_values: Array  # of each machine's fault
    injections: Array  # in order of step
    first_injection: Array  # per batch
    upsets: Array  # in order of cycle


def zero_vectors(*shape: int) -> Array:
    """Each vector has a cache line of its own."""
    vectors = aligned(np.int64, *shape, WORDS)
    vectors.fill(0)
    return vectors


def pack(bits: Array) -> Array:
    """From `[row, machine]` to `[vector, row, word]`. Spare machines have zeros."""
    rows, machines = bits.shape
    vectors = zero_vectors(ceil(machines / MACHINES), rows)
    octets = np.zeros((rows, len(vectors) * MACHINES // 8), np.uint8)
    octets[:, : ceil(machines / 8)] = np.packbits(bits, axis=1, bitorder="little")
    vectors[:] = octets.view("<i8").reshape(rows, len(vectors), WORDS).swapaxes(0, 1)
    return vectors


def unpack(vectors: Array) -> Array:
    words = np.ascontiguousarray(vectors.swapaxes(0, 1), "<i8").reshape(vectors.shape[1], -1)
    return np.unpackbits(words.view(np.uint8), axis=1, bitorder="little")


def split_state(compiled: CompiledNetlist, state: Array) -> list[Array]:
    """The rows of a machine state: the flip-flops' differences, the memories' taints, and the RAMs' bits."""
    flops = len(compiled.initial_flops)
    return np.split(state, [flops, flops + len(compiled.program.memories)], axis=-2)


def power_up(compiled: CompiledNetlist, vectors: int) -> Array:
    """The machine state `[vector, row, word]` in cycle 0."""
    rows = len(compiled.initial_flops) + len(compiled.program.memories) + len(compiled.initial_ram)
    state = zero_vectors(vectors, rows)
    _, _, ram = split_state(compiled, state)
    ram[:] = -compiled.initial_ram.astype(np.int64)[:, None]
    return state


def _injections(steps: Array, pins: Array, machines: Array) -> Array:
    keys, rows = np.unique(steps * WORDS + machines // 64, return_inverse=True)
    pin_masks = np.zeros((len(keys), 4), np.int64)
    np.bitwise_or.at(pin_masks, (rows, pins), 1 << machines % 64)
    return np.column_stack([*np.divmod(keys, WORDS), pin_masks]).view(_INJECTION).ravel()


def new_workspace(compiled: CompiledNetlist, state: Array, faults: GateFaults, cycle: int) -> Workspace:
    """For one vector that goes on from `state` in this cycle. Machine n has fault n."""
    program = compiled.program
    flops, tainted, ram = split_state(compiled, state)
    slots = zero_vectors(compiled.slots)
    slots[1] = -1  # the constant 1
    differences = zero_vectors(2, len(compiled.shared_index))
    differences[cycle & 1, : len(flops)] = flops

    stuck_machines = np.flatnonzero(faults.pin != UPSET)
    stuck = faults.take(stuck_machines)
    stuck_values = zero_vectors(1)
    np.bitwise_or.at(stuck_values[0], stuck_machines // 64, stuck.value << stuck_machines % 64)
    injections = _injections(compiled.step_of_cell[stuck.cell], stuck.pin, stuck_machines)
    upset_machines = np.flatnonzero(faults.pin == UPSET)
    upset = faults.take(upset_machines)
    upsets = np.column_stack([upset.value, compiled.flop_of_cell[upset.cell], upset_machines])

    blocks = len(program.blocks) - 1
    awake_until = np.full(blocks, cycle + 1)
    awake_until[compiled.block_of_cell[stuck.cell]] = FOREVER
    reads_tainted = tainted[program.ram_readers["memory"]].any(axis=1)
    awake_until[program.ram_readers["block"][reads_tainted]] = FOREVER
    return Workspace(
        slots=slots,
        differences=differences,
        ram=ram,
        tainted=tainted,
        awake_until=awake_until,
        dirty=np.zeros(blocks, np.int64),
        evaluated=np.zeros(blocks, np.bool_),
        stuck_values=stuck_values,
        injections=injections,
        first_injection=np.searchsorted(injections["step"], program.batches["first_step"]).astype(np.uint32),
        upsets=upsets[np.argsort(upset.value)].view(_UPSET).ravel(),
    )
