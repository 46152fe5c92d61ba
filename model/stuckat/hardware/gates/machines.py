"""The state of a vector of machines, and its faults as the kernels take them."""

from collections.abc import Iterator
from math import ceil
from typing import NamedTuple

import numpy as np

from stuckat.arrays import Array, aligned
from stuckat.hardware.gates.faults import OUTPUT, REWIRED, UPSET, GateFaults
from stuckat.hardware.gates.program import (
    ONES_SLOT,
    WORDS,
    CompiledNetlist,
    GateProgram,
    paired_rows,
    record_type,
)
from stuckat.hardware.gates.rewiring import FIRST_ROW, Joint

MACHINES = 64 * WORDS
FOREVER = 1 << 62  # a cycle that never comes
_CYCLES_PER_CALL = 1 << 14  # of a kernel, at most, so that Ctrl-C is noticed
#: The slots of a step and of one of its results, and a word of the vector in which some faults make that wrong.
_INJECTION = record_type(np.uint32, "a b s out word")
#: For one pin or row of a step, one source and one word of the vector: the machines whose pin takes the source's 1,
#: its 0, or either under noise. Those that take a row's 1 invert it. `used` is the difference that the source last had.
_PATCH = record_type(np.int64, "step pin source word takes_one takes_zero mixes used")
#: A fault begins. `flop` is -1 unless it sets a flip-flop's output at once, and `ram_bit` unless it flips a cell.
_STRIKE = record_type(np.int64, "cycle machine block flop memory ram_bit value")
#: Levels of one kind that run in one loop, with their faults after it. Each range ends where the next batch's begins.
_BATCH = record_type(np.uint32, "kind first_step first_injection first_patch")
_BAD_CELL = record_type(np.int64, "column machine")
ROW_BITS = 32  # in `Workspace.bad_rows`, a memory's number stands above these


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

    slots: Array  # flat
    batches: Array  # it ends with an empty one
    first_batch: Array  # per block
    differences: Array  # from the fault-free run, as `[cycle's parity, shared net]`
    ram: Array
    tainted: Array  # per memory: the machines whose contents may not be the fault-free ones
    awake_until: Array  # per block: the last cycle in which it is known to be needed
    dirty: Array  # per block: a bit for each parity in which it left differences
    evaluated: Array  # per block: whether its slots hold results
    stuck_values: Array  # of each machine's fault
    struck: Array  # the machines whose fault has begun; each word in a vector of its own, so `[word, word]`
    injections: Array  # in order of step
    wrong_rows: Array  # for each of those, as `paired_rows`: the machines in which a row is inverted
    patches: Array  # in order of step and pin
    late_patches: Array  # the indices of those whose source comes later
    patched_pins: Array  # scratch vectors for a step's four inputs, and for the inverting of its result
    is_patched: Array  # per block
    blocks: Array  # those that run
    bad_rows: Array  # rising: the memory and the row of each stuck memory cell
    bad_cells: Array  # in the same order
    strikes: Array  # those still to come, in order of cycle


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


def _distinct_columns(keys: Array) -> tuple[Array, Array]:
    """In rising order, and for each column of the `keys` its index among them."""
    flat_keys = np.ravel_multi_index(tuple(keys), keys.max(axis=1, initial=0) + 1)
    _, firsts, indices = np.unique(flat_keys, return_index=True, return_inverse=True)
    return keys[:, firsts], indices


def _injections(compiled: CompiledNetlist, faults: GateFaults, machines: Array) -> tuple[Array, Array, Array]:
    """For stuck pins, each in its machine. Beside the injections come their wrong rows and their steps."""
    wrong_rows = compiled.wrong_rows[faults.cell, faults.pin, faults.value]
    fault, result = np.nonzero(wrong_rows)
    word, bit = np.divmod(machines[fault], 64)
    keys = np.stack([compiled.step_of_cell[faults.cell[fault]], result, word])
    (step, result, word), injection_of_row = _distinct_columns(keys)
    masks = np.zeros((len(step), 8), np.int64)
    is_wrong = wrong_rows[wrong_rows != 0][:, None] >> np.arange(8) & 1
    np.bitwise_or.at(masks, injection_of_row, is_wrong << bit[:, None])
    steps = compiled.program.steps[step]
    out = np.where(result, steps["t"], steps["out"])
    slots = np.column_stack([steps["a"], steps["b"], steps["s"], out, word.astype(np.uint32)])
    return slots.view(_INJECTION).ravel(), paired_rows(masks), step


def _patches(compiled: CompiledNetlist, rows: Array, machines: Array) -> tuple[Array, Array]:
    """For these rows of the rewirings, each in its machine. Beside the patches come the indices of the late ones."""
    rewirings = compiled.rewirings
    steps = compiled.step_of_cell[rewirings.cell[rows]]
    keys = np.stack([steps, rewirings.pin[rows], rewirings.source[rows], machines // 64])
    keys, patch_of_row = _distinct_columns(keys)
    masks = np.zeros((4, keys.shape[1]), np.int64)
    kinds = ((Joint.REPLACE, Joint.OR), (Joint.REPLACE, Joint.AND), (Joint.MIX,))
    for mask, joints in zip(masks, kinds, strict=False):
        np.bitwise_or.at(mask, patch_of_row, np.isin(rewirings.joint[rows], joints) << machines % 64)
    patches = np.ascontiguousarray(np.vstack([keys, masks]).T).view(_PATCH).ravel()
    return patches, np.unique(patch_of_row[compiled.is_late(rows)])


def _batches(program: GateProgram, injected_steps: Array, patched_steps: Array) -> tuple[Array, Array]:
    """A batch ends with its block, its kind, or a level that has a fault. Beside them comes each block's first."""
    kind, first_step = program.levels["kind"], program.levels["first_step"]
    first_injection = np.searchsorted(injected_steps, first_step)
    first_patch = np.searchsorted(patched_steps, first_step)
    starts_batch = np.asarray(np.diff([kind, first_injection, first_patch], prepend=-1).any(axis=0))
    starts_batch[program.blocks["first_level"]] = True
    batches = np.column_stack([kind, first_step, first_injection, first_patch])[starts_batch]
    first_batch = np.cumsum(starts_batch)[program.blocks["first_level"]] - 1
    return batches.astype(np.uint32).view(_BATCH).ravel(), first_batch.astype(np.uint32)


def _bad_cells(compiled: CompiledNetlist, faults: GateFaults, machines: Array) -> tuple[Array, Array]:
    memories = compiled.memory_of_cell[faults.cell[machines]]
    rows, columns = np.divmod(faults.pin[machines], compiled.program.memories["width"][memories])
    keys = memories << ROW_BITS | rows
    order = np.argsort(keys)
    return keys[order], np.column_stack([columns, machines])[order].view(_BAD_CELL).ravel()


def _strikes(compiled: CompiledNetlist, faults: GateFaults, machines: Array) -> Array:
    """A stuck Q is simulated as a stuck D, in a flip-flop that gets the stuck value as the fault strikes."""
    cell, pin, value, cycle = faults.take(machines)
    flops = np.where(pin == OUTPUT, compiled.flop_of_cell[cell], -1)
    memories = compiled.memory_of_cell[cell]
    ram_bits = np.full(len(cell), -1)
    in_ram = np.flatnonzero((memories >= 0) & (value == UPSET))
    ram_bits[in_ram] = compiled.program.memories["first_bit"][memories[in_ram]] + pin[in_ram]
    strikes = np.column_stack(
        [cycle, machines, compiled.block_of_cell[cell], flops, memories, ram_bits, value]
    )
    return strikes[np.argsort(cycle)].view(_STRIKE).ravel()


def _mask(bits: Array) -> Array:
    """One vector, from a bit for each machine."""
    mask = zero_vectors(1)
    machines = np.flatnonzero(bits)
    np.bitwise_or.at(mask[0], machines // 64, 1 << machines % 64)
    return mask


def new_workspace(compiled: CompiledNetlist, state: Array, faults: GateFaults, cycle: int) -> Workspace:
    """For one vector that goes on from `state` in this cycle. Machine n has fault n."""
    program = compiled.program
    flops, tainted, ram = split_state(compiled, state)
    slots = zero_vectors(compiled.slot_words // WORDS).ravel()
    slots[ONES_SLOT : ONES_SLOT + WORDS] = -1
    differences = zero_vectors(2, len(compiled.shared_index))
    differences[cycle & 1, : len(flops)] = flops

    memories = compiled.memory_of_cell[faults.cell]
    is_on_a_pin = (faults.value < UPSET) & (memories < 0)
    has_struck = faults.cycle < cycle
    struck = zero_vectors(WORDS)
    np.fill_diagonal(struck, _mask(has_struck))
    injections, wrong_rows, steps = _injections(
        compiled, faults.take(is_on_a_pin), np.flatnonzero(is_on_a_pin)
    )
    bad_rows, bad_cells = _bad_cells(
        compiled, faults, np.flatnonzero((faults.value != UPSET) & (memories >= 0))
    )

    blocks = len(program.blocks) - 1
    awake_until = np.full(blocks, cycle + 1)
    awake_until[compiled.block_of_cell[faults.cell[is_on_a_pin & has_struck]]] = FOREVER
    rewired = np.flatnonzero(faults.value == REWIRED)
    rows, owners = compiled.rewirings.rows_of(faults.pin[rewired])
    patches, late_patches = _patches(compiled, rows, rewired[owners])
    is_patched = np.bincount(compiled.block_of_cell[compiled.rewirings.cell[rows]], minlength=blocks) > 0
    tapped_blocks = np.unique(compiled.block_of_net[patches["source"]])
    spare_blocks = tapped_blocks[tapped_blocks >= compiled.first_spare_block]
    awake_until[is_patched] = awake_until[spare_blocks] = FOREVER
    if len(bad_rows):
        reads_bad_cells = np.isin(compiled.memory_of_cell, memories[memories >= 0])
        awake_until[compiled.block_of_cell[reads_bad_cells]] = FOREVER
    reads_tainted = tainted[program.ram_readers["memory"]].any(axis=1)
    awake_until[program.ram_readers["block"][reads_tainted]] = FOREVER
    batches, first_batch = _batches(program, steps, patches["step"])
    return Workspace(
        slots=slots,
        batches=batches,
        first_batch=first_batch,
        differences=differences,
        ram=ram,
        tainted=tainted,
        awake_until=awake_until,
        dirty=np.zeros(blocks, np.int64),
        evaluated=np.zeros(blocks, np.bool_),
        stuck_values=_mask(faults.value == 1),
        struck=struck,
        injections=injections,
        wrong_rows=wrong_rows,
        patches=patches,
        late_patches=late_patches,
        patched_pins=zero_vectors(FIRST_ROW + 1),
        is_patched=is_patched,
        blocks=np.concatenate([np.arange(compiled.first_spare_block), spare_blocks]),
        bad_rows=bad_rows,
        bad_cells=bad_cells,
        strikes=_strikes(compiled, faults, np.flatnonzero(~has_struck)),
    )
