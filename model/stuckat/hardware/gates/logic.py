"""Kernels: one cycle of a program's gates and memories, in 512 machines at once."""

import numpy as np

from stuckat.arrays import Array
from stuckat.engine.kernels import inlined
from stuckat.engine.vectors import Vector
from stuckat.hardware.gates.netlist import Kind
from stuckat.hardware.gates.program import (
    FIRST,
    FLOP_READERS,
    FLOP_STORES,
    IS_RAM,
    LOADS,
    READERS,
    READS_RAM,
    ROWS,
    RUNS,
    START,
    STORES,
    WIDTH,
    Program,
)
from stuckat.hardware.gates.tables import ALWAYS, Work
from stuckat.hardware.gates.vectors import (
    bit_of,
    first_machine,
    has_any,
    load,
    only_word,
    repeated,
    select,
    store,
    without,
)

_AND, _OR, _XOR, _MUX = map(int, (Kind.AND, Kind.OR, Kind.XOR, Kind.MUX))
_FAR = 40  # address bits, past which no memory reaches


@inlined
def sound(trace: Array, cycle: int, net: int) -> int:
    """A shared net's fault-free bit."""
    return (trace[cycle, net >> 6] >> (net & 63)) & 1  # type: ignore[no-any-return]


@inlined
def record(trace: Array, cycle: int, net: int, bit: int) -> None:
    trace[cycle, net >> 6] |= (bit & 1) << (net & 63)


@inlined
def actual(now: Array, trace: Array, cycle: int, net: int) -> Vector:
    return load(now, net) ^ repeated(-sound(trace, cycle, net))


@inlined
def _read(p: Program, w: Work, step: int) -> None:
    """Once for each distinct address."""
    memory, slots, left = p.memories[p.out[step]], w.slots, repeated(-1)
    while has_any(left):
        machine, same, address = first_machine(left), left, 0
        for n in range(np.int64(p.b[step]) - p.a[step]):
            slot = p.lists[p.a[step] + n]
            bit = bit_of(slots, slot, machine)
            address |= bit << min(n, _FAR)
            same = without(same, load(slots, slot) ^ repeated(-bit))
        left, row = left ^ same, address - memory[FIRST]
        for n in range(memory[WIDTH]):
            slot, place, value = p.lists[p.b[step] + n], memory[START] + row * memory[WIDTH] + n, repeated(0)
            if 0 <= row < memory[ROWS]:
                value = load(w.ram, place) if memory[IS_RAM] else repeated(-np.int64(p.rom[place]))
            store(slots, slot, select(same, value, load(slots, slot)))


@inlined
def _fix(p: Program, w: Work, kind: int, n: int) -> None:
    step, slots, stuck = w.fixes[n, 0], w.slots, load(w.stuck, 0)
    a = select(repeated(w.fixes[n, 2]), stuck, load(slots, p.a[step]))
    b = select(repeated(w.fixes[n, 3]), stuck, load(slots, p.b[step]))
    s = select(repeated(w.fixes[n, 4]), stuck, load(slots, p.s[step]))
    value = a & b if kind == _AND else a | b if kind == _OR else a ^ b if kind == _XOR else select(s, b, a)
    value = select(repeated(w.fixes[n, 5]), stuck, value)
    store(slots, p.out[step], select(only_word(w.fixes[n, 1], -1), value, load(slots, p.out[step])))


@inlined
def _compute(p: Program, w: Work, block: int) -> None:
    slots, out, a, b, s = w.slots, p.out, p.a, p.b, p.s
    for run in range(p.blocks[block, RUNS], p.blocks[block + 1, RUNS]):
        kind, start, stop = p.runs[run, 0], np.uint64(p.runs[run, 1]), np.uint64(p.runs[run + 1, 1])
        if kind == _AND:
            for n in range(start, stop):
                store(slots, out[n], load(slots, a[n]) & load(slots, b[n]))
        elif kind == _XOR:
            for n in range(start, stop):
                store(slots, out[n], load(slots, a[n]) ^ load(slots, b[n]))
        elif kind == _OR:
            for n in range(start, stop):
                store(slots, out[n], load(slots, a[n]) | load(slots, b[n]))
        elif kind == _MUX:
            for n in range(start, stop):
                store(slots, out[n], select(load(slots, s[n]), load(slots, b[n]), load(slots, a[n])))
        else:
            for n in range(start, stop):
                _read(p, w, n)
        for n in range(w.first_fix[run], w.first_fix[run + 1]):
            _fix(p, w, kind, n)


@inlined
def update(p: Program, w: Work, block: int, trace: Array, cycle: int) -> None:
    """Bring a block's slots up to date. Its gates rest while its inputs do."""
    now, moved = w.differences[cycle & 1], repeated(0)
    for n in range(p.blocks[block, LOADS], p.blocks[block + 1, LOADS]):
        value = actual(now, trace, cycle, p.loads[n, 0])
        moved = moved | (value ^ load(w.slots, p.loads[n, 1]))
        store(w.slots, p.loads[n, 1], value)
    if has_any(moved) or p.blocks[block, READS_RAM] or not w.computed[block]:
        _compute(p, w, block)
        w.computed[block] = True


@inlined
def wake(p: Program, w: Work, start: int, stop: int, cycle: int) -> None:
    for n in range(start, stop):
        w.until[p.readers[n]] = max(w.until[p.readers[n]], cycle)


@inlined
def _publish(p: Program, w: Work, start: int, stop: int, trace: Array, cycle: int, alive: Vector) -> bool:
    differences, found = w.differences[cycle & 1], repeated(0)
    for n in range(start, stop):
        difference = (load(w.slots, p.stores[n, 0]) ^ repeated(-sound(trace, cycle, p.stores[n, 1]))) & alive
        store(differences, p.stores[n, 1], difference)
        found = found | difference
    return has_any(found)


@inlined
def settle(p: Program, w: Work, trace: Array, cycle: int, alive: Vector) -> None:
    """The differences on the shared nets in this cycle, and on the flip-flops in the next."""
    parity = 1 << (cycle & 1)
    for block in range(len(p.blocks) - 1):
        is_needed = w.until[block] >= cycle
        if not (is_needed or w.dirty[block] & parity):
            continue
        if is_needed:
            update(p, w, block, trace, cycle)
        row, after, shown = p.blocks[block], p.blocks[block + 1], alive & repeated(-np.int64(is_needed))
        w.dirty[block] &= ~parity
        if _publish(p, w, row[STORES], row[FLOP_STORES], trace, cycle, shown):
            w.dirty[block] |= parity
            wake(p, w, row[READERS], row[FLOP_READERS], cycle)
        if _publish(p, w, row[FLOP_STORES], after[STORES], trace, cycle + 1, shown):
            w.dirty[block] |= parity
            wake(p, w, row[FLOP_READERS], after[READERS], cycle + 1)


@inlined
def write_memories(p: Program, w: Work, trace: Array, cycle: int) -> None:
    now = w.differences[cycle & 1]
    for port in range(len(p.writes)):
        number, enable, data, columns = p.writes[port]
        left, memory = actual(now, trace, cycle, p.lists[enable]), p.memories[number]
        if not (has_any(left) or sound(trace, cycle, p.lists[enable])):
            continue
        strayed = repeated(0)
        for n in range(enable, columns):
            strayed = strayed | load(now, p.lists[n])
        if has_any(strayed):
            store(w.tainted, number, load(w.tainted, number) | strayed)
            for n in range(len(p.ram_readers)):
                if p.ram_readers[n, 0] == number:
                    w.until[p.ram_readers[n, 1]] = ALWAYS
        while has_any(left):
            machine, same, address = first_machine(left), left, 0
            for n in range(np.int64(data) - enable - 1):
                net = p.lists[enable + 1 + n]
                bit = bit_of(now, net, machine) ^ sound(trace, cycle, net)
                address |= bit << min(n, _FAR)
                same = without(same, actual(now, trace, cycle, net) ^ repeated(-bit))
            left, row = left ^ same, address - memory[FIRST]
            for n in range(np.int64(columns) - data if 0 <= row < memory[ROWS] else 0):
                place = memory[START] + row * memory[WIDTH] + p.lists[columns + n]
                store(
                    w.ram,
                    place,
                    select(same, actual(now, trace, cycle, p.lists[data + n]), load(w.ram, place)),
                )
