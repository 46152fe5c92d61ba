"""Kernels: one cycle of a program's gates and memories, in 512 machines at once."""

from typing import Any, NamedTuple

import numpy as np

from stuckat.arrays import Array
from stuckat.engine.kernels import inlined
from stuckat.engine.vectors import Vector, item
from stuckat.hardware.gates import vectors
from stuckat.hardware.gates.machines import FOREVER, ROW_BITS, Workspace
from stuckat.hardware.gates.program import GateProgram
from stuckat.hardware.gates.rewiring import FIRST_ROW
from stuckat.hardware.gates.steps import StepKind
from stuckat.hardware.gates.vectors import (
    bit_of,
    broadcast,
    has_any,
    load,
    load_slot,
    repeated,
    select,
    store,
    store_slot,
)

_AND, _ADD, _OR, _XOR, _MUX, _CARRY, _LUT, _READ = map(int, StepKind)
_TOP_ADDRESS_BIT = 40  # no memory reaches this far, so higher bits are folded into it


class SharedNets(NamedTuple):
    """The shared nets in one cycle."""

    cycle: int
    trace: Array  # the fault-free bits of all cycles
    differences: Array  # the machines' differences from this cycle's


@inlined
def nets_at(work: Workspace, trace: Array, cycle: int) -> SharedNets:
    return SharedNets(cycle, trace, work.differences[cycle & 1])


@inlined
def fault_free_bit(now: SharedNets, net: int) -> int:
    return (now.trace[now.cycle, net >> 6] >> (net & 63)) & 1  # type: ignore[no-any-return]


@inlined
def faulty_bit(now: SharedNets, net: int, machine: int) -> int:
    return bit_of(now.differences, net, machine) ^ fault_free_bit(now, net)


@inlined
def faulty_bits(now: SharedNets, net: int) -> Vector:
    return load(now.differences, net) ^ broadcast(fault_free_bit(now, net))


@inlined
def _read_bad_cells(program: GateProgram, work: Workspace, step: Any, row: int, readers: Vector) -> None:
    """Put the stuck cells of a row into the word that these machines have just read from it."""
    key = (np.int64(step.out) << ROW_BITS) + row
    n = np.searchsorted(work.bad_rows, key)
    while n < len(work.bad_rows) and work.bad_rows[n] == key:
        word = work.bad_cells[n].machine >> 6
        mask = (1 << (work.bad_cells[n].machine & 63)) & item(readers, word) & work.struck[word, word]
        slot = program.port_lists[step.b + work.bad_cells[n].column]
        work.slots[slot + word] ^= (work.slots[slot + word] ^ work.stuck_values[0, word]) & mask
        n += 1


@inlined
def _read_memory(program: GateProgram, work: Workspace, step: Any) -> None:
    """One read for each distinct address among the machines."""
    memory = program.memories[step.out]
    remaining = repeated(-1)
    while has_any(remaining):
        machine = vectors.first_machine(remaining)
        same_address = remaining
        address = 0
        for n in range(np.int64(step.b) - step.a):
            slot = program.port_lists[step.a + n]
            bit = (work.slots[slot + (machine >> 6)] >> (machine & 63)) & 1
            address |= bit << min(n, _TOP_ADDRESS_BIT)
            same_address = vectors.without(same_address, load_slot(work.slots, slot) ^ broadcast(bit))
        remaining = remaining ^ same_address
        row = address - memory.first_address
        for n in range(memory.width):
            value = repeated(0)
            if 0 <= row < memory.rows:
                place = memory.first_bit + row * memory.width + n
                value = load(work.ram, place) if memory.is_ram else broadcast(program.rom_bits[place])
            slot = program.port_lists[step.b + n]
            store_slot(work.slots, slot, select(same_address, value, load_slot(work.slots, slot)))
        if len(work.bad_rows) and 0 <= row < memory.rows:
            _read_bad_cells(program, work, step, row, same_address)


@inlined
def _two_rows(tables: Array, table: int, row: int, a: Vector) -> Vector:
    return repeated(tables[table, row]) ^ (repeated(tables[table, row + 1]) & a)


@inlined
def _eight_rows(tables: Array, table: int, row: int, a: Vector, b: Vector, s: Vector) -> Vector:
    lower = select(b, _two_rows(tables, table, row + 2, a), _two_rows(tables, table, row, a))
    upper = select(b, _two_rows(tables, table, row + 6, a), _two_rows(tables, table, row + 4, a))
    return select(s, upper, lower)


@inlined
def _look_up(program: GateProgram, table: int, a: Vector, b: Vector, s: Vector, t: Vector) -> Vector:
    tables = program.lut_tables
    return select(t, _eight_rows(tables, table, 8, a, b, s), _eight_rows(tables, table, 0, a, b, s))


@inlined
def _gate(kind: int, a: Vector, b: Vector, s: Vector) -> Vector:
    if kind == _AND:
        return a & b
    if kind == _OR:
        return a | (b & s)
    if kind == _XOR:
        return a ^ b
    if kind == _MUX:
        return select(s, b, a)
    return (a & b) | ((a ^ b) & s)


@inlined
def _inject(work: Workspace, n: int) -> None:
    """Invert a step's result in each machine whose inputs are on a row that its fault makes wrong."""
    slots, injection = work.slots, work.injections[n]
    a, b, s = load_slot(slots, injection.a), load_slot(slots, injection.b), load_slot(slots, injection.s)
    is_wrong = _eight_rows(work.wrong_rows, n, 0, a, b, s) & load(work.struck, injection.word)
    store_slot(slots, injection.out, load_slot(slots, injection.out) ^ is_wrong)


@inlined
def _apply_patch(work: Workspace, patch: Any, now: SharedNets, noise: int) -> None:
    pins, word = work.patched_pins, patch.word
    if patch.pin >= FIRST_ROW:
        machines = patch.takes_one & work.struck[word, word]
        for pin in range(FIRST_ROW):
            machines &= pins[pin, word] ^ (((patch.pin - FIRST_ROW) >> pin & 1) - 1)
        pins[FIRST_ROW, word] |= machines
        return
    patch.used = now.differences[patch.source, word]
    source = patch.used ^ -fault_free_bit(now, patch.source)
    takes = (source & patch.takes_one) | (~source & patch.takes_zero) | (noise & patch.mixes)
    pins[patch.pin, word] ^= (pins[patch.pin, word] ^ source) & takes & work.struck[word, word]


@inlined
def _rewire(program: GateProgram, work: Workspace, batch: Any, stop: int, now: SharedNets) -> None:
    """Evaluate each patched step of a batch again."""
    kind, pins = batch.kind, work.patched_pins
    n = batch.first_patch
    while n < stop:
        number = work.patches[n].step
        step = program.steps[number]
        store(pins, 0, load_slot(work.slots, step.a))
        store(pins, 1, load_slot(work.slots, step.b))
        store(pins, 2, load_slot(work.slots, step.s))
        store(pins, 3, load_slot(work.slots, step.t))
        store(pins, FIRST_ROW, repeated(0))
        noise = -fault_free_bit(now, program.noise)
        while n < stop and work.patches[n].step == number:
            _apply_patch(work, work.patches[n], now, noise)
            n += np.uint32(1)
        a, b, s = load(pins, 0), load(pins, 1), load(pins, 2)
        value = (
            _look_up(program, step.table, a, b, s, load(pins, 3)) if kind == _LUT else _gate(kind, a, b, s)
        )
        store_slot(work.slots, step.out, value ^ load(pins, FIRST_ROW))


@inlined
def read_stale_sources(work: Workspace, now: SharedNets, active: Vector) -> bool:
    """Whether some patch used a source that changed later in the cycle. One more pass puts that right."""
    stale = 0
    for n in work.late_patches:
        patch = work.patches[n]
        machines = (patch.takes_one | patch.takes_zero | patch.mixes) & item(active, patch.word)
        stale |= (patch.used ^ now.differences[patch.source, patch.word]) & machines
    return stale != 0


@inlined
def _run_gates(kind: int, steps: Array, slots: Array, start: np.uint64, stop: np.uint64) -> None:
    """The `kind` is a constant, so each gets a loop of its own, which loads only the inputs that it has."""
    for n in range(start, stop):
        step = steps[n]
        a, b, s = load_slot(slots, step.a), load_slot(slots, step.b), load_slot(slots, step.s)
        store_slot(slots, step.out, _gate(kind, a, b, s))
        if kind == _ADD:
            store_slot(slots, step.t, a ^ b ^ s)


@inlined
def _run_luts(program: GateProgram, slots: Array, start: np.uint64, stop: np.uint64) -> None:
    for n in range(start, stop):
        step = program.steps[n]
        a, b = load_slot(slots, step.a), load_slot(slots, step.b)
        s, t = load_slot(slots, step.s), load_slot(slots, step.t)
        store_slot(slots, step.out, _look_up(program, step.table, a, b, s, t))


@inlined
def _evaluate(program: GateProgram, work: Workspace, block: int, now: SharedNets) -> None:
    steps, slots = program.steps, work.slots
    for number in range(np.uint64(work.first_batch[block]), np.uint64(work.first_batch[block + 1])):
        batch, next_batch = work.batches[number], work.batches[number + np.uint64(1)]
        start, stop = np.uint64(batch.first_step), np.uint64(next_batch.first_step)
        if batch.kind == _AND:
            _run_gates(_AND, steps, slots, start, stop)
        elif batch.kind == _ADD:
            _run_gates(_ADD, steps, slots, start, stop)
        elif batch.kind == _OR:
            _run_gates(_OR, steps, slots, start, stop)
        elif batch.kind == _XOR:
            _run_gates(_XOR, steps, slots, start, stop)
        elif batch.kind == _MUX:
            _run_gates(_MUX, steps, slots, start, stop)
        elif batch.kind == _CARRY:
            _run_gates(_CARRY, steps, slots, start, stop)
        elif batch.kind == _LUT:
            _run_luts(program, slots, start, stop)
        else:
            for n in range(start, stop):
                _read_memory(program, work, steps[n])
        for n in range(np.uint64(batch.first_injection), np.uint64(next_batch.first_injection)):
            _inject(work, n)
        _rewire(program, work, batch, next_batch.first_patch, now)


@inlined
def _update_block(program: GateProgram, work: Workspace, block: int, now: SharedNets) -> None:
    """Load a block's inputs, and evaluate its gates unless nothing has changed."""
    changed = repeated(0)
    for n in range(program.blocks[block].first_load, program.blocks[block + 1].first_load):
        slot = program.loads[n].slot
        value = faulty_bits(now, program.loads[n].net)
        changed = changed | (value ^ load_slot(work.slots, slot))
        store_slot(work.slots, slot, value)
    has_other_inputs = program.blocks[block].reads_ram or work.is_patched[block]
    if has_any(changed) or has_other_inputs or not work.evaluated[block]:
        _evaluate(program, work, block, now)
        work.evaluated[block] = True


@inlined
def wake(work: Workspace, block: int, cycle: int) -> None:
    work.awake_until[block] = max(work.awake_until[block], cycle)


@inlined
def _store_differences(
    program: GateProgram, work: Workspace, start: int, stop: int, nets: SharedNets, machines: Vector
) -> bool:
    """Run some rows of `stores`, and tell whether any of the `machines` differs. The others get no differences."""
    differing = repeated(0)
    for n in range(start, stop):
        net = program.stores[n].net
        value = load_slot(work.slots, program.stores[n].slot)
        difference = (value ^ broadcast(fault_free_bit(nets, net))) & machines
        store(nets.differences, net, difference)
        differing = differing | difference
    return has_any(differing)


@inlined
def _is_idle(program: GateProgram, work: Workspace, block: int, now: SharedNets) -> bool:
    """Whether the block is a register that has no fault, and that is not enabled in any machine."""
    row = program.blocks[block]
    if fault_free_bit(now, row.enable) != row.idle or work.awake_until[block] == FOREVER:
        return False
    return not has_any(load(now.differences, row.enable))


@inlined
def _keep_differences(
    program: GateProgram, start: int, stop: int, now: SharedNets, following: SharedNets, machines: Vector
) -> bool:
    """As `_store_differences`, for flip-flops that keep their state."""
    differing = repeated(0)
    for n in range(start, stop):
        difference = load(now.differences, program.stores[n].net) & machines
        store(following.differences, program.stores[n].net, difference)
        differing = differing | difference
    return has_any(differing)


@inlined
def propagate(program: GateProgram, work: Workspace, now: SharedNets, active: Vector) -> None:
    """Work out the differences on the shared nets in this cycle, and on the flip-flops in the next."""
    following = nets_at(work, now.trace, now.cycle + 1)
    parity = 1 << (now.cycle & 1)
    for block in work.blocks:
        is_awake = work.awake_until[block] >= now.cycle
        if not (is_awake or work.dirty[block] & parity):
            continue
        is_idle = is_awake and _is_idle(program, work, block, now)
        if is_awake and not is_idle:
            _update_block(program, work, block, now)
        machines = active & broadcast(is_awake)  # a block that sleeps only clears its old differences
        row, next_row = program.blocks[block], program.blocks[block + 1]
        work.dirty[block] &= ~parity
        if _store_differences(program, work, row.first_store, row.first_flop_store, now, machines):
            work.dirty[block] |= parity
            for n in range(row.first_reader, row.first_flop_reader):
                wake(work, program.readers[n], now.cycle)
        start, stop = row.first_flop_store, next_row.first_store
        if is_idle:
            state_differs = _keep_differences(program, start, stop, now, following, machines)
        else:
            state_differs = _store_differences(program, work, start, stop, following, machines)
        if state_differs:
            work.dirty[block] |= parity
            for n in range(row.first_flop_reader, next_row.first_reader):
                wake(work, program.readers[n], following.cycle)


@inlined
def taint(program: GateProgram, work: Workspace, memory: int, machines: Vector) -> None:
    """Once a machine's RAM may differ from the fault-free one, its readers never sleep."""
    store(work.tainted, memory, load(work.tainted, memory) | machines)
    for reader in program.ram_readers:
        if reader.memory == memory:
            work.awake_until[reader.block] = FOREVER


@inlined
def _taint_by_write(program: GateProgram, work: Workspace, port: Any, now: SharedNets) -> None:
    differing = repeated(0)
    for n in range(port.enable, port.first_column):
        differing = differing | load(now.differences, program.port_lists[n])
    if has_any(differing):
        taint(program, work, port.memory, differing)


@inlined
def write_memories(program: GateProgram, work: Workspace, now: SharedNets) -> None:
    """At each port, one write for each distinct address among the machines."""
    lists = program.port_lists
    for port in program.write_ports:
        remaining = faulty_bits(now, lists[port.enable])
        if not (has_any(remaining) or fault_free_bit(now, lists[port.enable])):
            continue
        _taint_by_write(program, work, port, now)
        memory = program.memories[port.memory]
        while has_any(remaining):
            machine = vectors.first_machine(remaining)
            same_address = remaining
            address = 0
            for n in range(np.int64(port.first_data) - port.enable - 1):
                net = lists[port.enable + 1 + n]
                bit = faulty_bit(now, net, machine)
                address |= bit << min(n, _TOP_ADDRESS_BIT)
                same_address = vectors.without(same_address, faulty_bits(now, net) ^ broadcast(bit))
            remaining = remaining ^ same_address
            row = address - memory.first_address
            if 0 <= row < memory.rows:
                for n in range(np.int64(port.first_column) - port.first_data):
                    place = memory.first_bit + row * memory.width + lists[port.first_column + n]
                    data = faulty_bits(now, lists[port.first_data + n])
                    store(work.ram, place, select(same_address, data, load(work.ram, place)))
