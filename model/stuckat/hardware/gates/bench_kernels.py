"""Kernels: the driver and monitor around 512 machines. Each has its own place in both streams, and its own verdict.

Inputs are offered back to back and outputs are always taken. A machine's first failure settles its verdict.
"""

from typing import Any

import numpy as np

from stuckat.arrays import Array
from stuckat.engine.kernels import borrowed, inlined, kernel
from stuckat.engine.vectors import Vector, item, lowest_bit
from stuckat.hardware.gates import logic_kernels as logic
from stuckat.hardware.gates.bench import RESET_CYCLES, GateStreams
from stuckat.hardware.gates.faults import UPSET, Verdict
from stuckat.hardware.gates.logic_kernels import SharedNets, fault_free_bit, faulty_bit, faulty_bits
from stuckat.hardware.gates.machines import FOREVER, MACHINES, Span, Workspace
from stuckat.hardware.gates.monitor import (
    ACTIVE,
    CORRECTED,
    EXPOSED,
    FLAGGED,
    OUT_OF_STEP,
    PENDING,
    GateMonitor,
)
from stuckat.hardware.gates.program import WORDS, GateProgram
from stuckat.hardware.gates.vectors import bit_of, broadcast, has_any, load, repeated, store, word_mask

_MASKED, _DETECTED, _SILENT, _HUNG = map(int, Verdict)


@inlined
def _put_bit(now: SharedNets, net: int, machine: int, bit: int) -> None:
    now.differences[net, 0] = now.differences[net, 0] & ~(1 << machine) | np.int64(bit) << machine


@inlined
def _offer(streams: GateStreams, now: SharedNets, machine: int, cycle: int, taken: int) -> None:
    word = min(taken, len(streams.words) - 1)
    in_reset = cycle < RESET_CYCLES
    for net in streams.tied_high:
        _put_bit(now, net, machine, 1)
    _put_bit(now, streams.reset, machine, in_reset)
    _put_bit(now, streams.in_valid, machine, not in_reset and taken == word)
    for n in range(len(streams.in_data)):
        _put_bit(now, streams.in_data[n], machine, streams.words[word, n])


@inlined
def _record(values: Array, machine: int, row: Array) -> None:
    """`values` has a word for each net, and is padded to 64 nets for each word of the `row`."""
    for word in range(len(row)):
        bits = 0
        for n in range(64):
            bits |= (values[np.uint64(64 * word + n)] >> machine & 1) << n
        row[word] = bits


@kernel
def run_fault_free(
    program: GateProgram,
    work: Workspace,
    streams: GateStreams,
    trace: Array,
    taken: Array,
    starts: Array,
    span: Span,
) -> None:
    """Record the shared nets in `trace`, and how many words were `taken` before each cycle.

    Up to 64 machines each run the `span`, counted from a cycle of their own in `starts`. They are held as their
    differences from a run in which every net is 0.
    """
    program, work, streams, trace, taken = borrowed((program, work, streams, trace, taken))
    all_zero = np.zeros((3, trace.shape[1]), np.int64)
    values = np.zeros(64 * trace.shape[1], np.int64)
    for offset in range(span.start, span.stop):
        now = logic.nets_at(work, all_zero, offset & 1)
        for machine, start in enumerate(starts):
            _offer(streams, now, machine, start + offset, taken[start + offset])
        logic.propagate(program, work, now, word_mask(0))
        logic.write_memories(program, work, now)
        for net in range(len(now.differences)):
            values[net] = now.differences[net, 0]
        handshakes = values[streams.in_valid] & values[streams.in_ready]
        for machine, start in enumerate(starts):
            _record(values, machine, trace[start + offset])
            taken[start + offset + 1] = taken[start + offset] + (handshakes >> machine & 1)


@inlined
def _drive(streams: GateStreams, monitor: GateMonitor, now: SharedNets, machines: Vector, taken: int) -> None:
    """Offer each of the `machines` that are out of step its own word. The others get the fault-free inputs."""
    store(now.differences, streams.in_valid, repeated(0))
    for net in streams.in_data:
        store(now.differences, net, repeated(0))
    total = len(streams.words)
    fault_free_data = streams.words[min(taken, total - 1)]
    for word in range(WORDS):
        remaining = item(machines, word)
        while remaining:
            bit = lowest_bit(remaining)
            remaining ^= 1 << bit
            position = taken + monitor.scoreboards[64 * word + bit].lead
            if (position < total) != (taken < total):
                now.differences[streams.in_valid, word] |= 1 << bit
            data = streams.words[min(position, total - 1)]
            for n in range(len(data)):
                now.differences[streams.in_data[n], word] |= np.int64(data[n] ^ fault_free_data[n]) << bit


@inlined
def _watch_input(streams: GateStreams, monitor: GateMonitor, now: SharedNets, fault_free_takes: int) -> None:
    """Change the lead of each machine whose handshake is not the fault-free one."""
    takes = faulty_bits(now, streams.in_valid) & faulty_bits(now, streams.in_ready)
    differing = (takes ^ broadcast(fault_free_takes)) & load(monitor.masks, ACTIVE)
    if not has_any(differing):
        return
    for word in range(WORDS):
        remaining = item(differing, word)
        while remaining:
            bit = lowest_bit(remaining)
            remaining ^= 1 << bit
            scoreboard = monitor.scoreboards[64 * word + bit]
            scoreboard.lead += -1 if fault_free_takes else 1
            monitor.masks[OUT_OF_STEP, word] &= ~(1 << bit)
            if scoreboard.lead:
                monitor.masks[OUT_OF_STEP, word] |= 1 << bit


@inlined
def _give_verdict(monitor: GateMonitor, machine: int, has_hung: bool, cycle: int) -> None:
    scoreboard = monitor.scoreboards[machine]
    if not (scoreboard.wrong_fields or has_hung):
        scoreboard.verdict = _MASKED
    elif bit_of(monitor.masks, FLAGGED, machine):
        scoreboard.verdict = _DETECTED
    else:
        scoreboard.verdict = _SILENT if scoreboard.wrong_fields else _HUNG
    scoreboard.end_cycle = cycle
    monitor.masks[PENDING, machine >> 6] &= ~(1 << (machine & 63))


@inlined
def _count_wrong(streams: GateStreams, monitor: GateMonitor, now: SharedNets, machine: int) -> None:
    """On the last beat of a pattern that went wrong."""
    scoreboard = monitor.scoreboards[machine]
    decisions = min(scoreboard.wrong_fields, monitor.expected.decisions)
    is_flagged = False
    for net in streams.beat_alarms:
        is_flagged |= faulty_bit(now, net, machine) != 0
    scoreboard.wrong += decisions
    scoreboard.escaped += 0 if is_flagged else decisions


@inlined
def _check_beat(
    streams: GateStreams, monitor: GateMonitor, now: SharedNets, machine: int, taken: int
) -> None:
    expected = monitor.expected
    scoreboard = monitor.scoreboards[machine]
    beat = scoreboard.beats
    pattern, beat_in_pattern = divmod(beat, streams.beats_per_pattern)
    is_last = beat_in_pattern == streams.beats_per_pattern - 1
    is_early = taken + scoreboard.lead < (pattern + 1) * streams.words_per_pattern
    if is_early or (streams.last >= 0 and faulty_bit(now, streams.last, machine) != is_last):
        _give_verdict(monitor, machine, True, now.cycle)
        return
    fields, bits = expected.fields.shape
    for field in range(fields):
        value = 0
        for n in range(bits):
            value |= faulty_bit(now, expected.fields[field, n], machine) << n
        if expected.is_signed:
            value -= value >> (bits - 1) << bits
        if not expected.low[beat, field] <= value <= expected.high[beat, field]:
            scoreboard.wrong_fields += 1
        unit = beat_in_pattern * fields + field
        if unit < expected.scores and (unit == 0 or value > scoreboard.top_score):
            scoreboard.top_score = value
            scoreboard.argmax = unit
    if is_last:
        if expected.scores > 0 and scoreboard.argmax != expected.argmax[pattern]:
            scoreboard.wrong_fields += 1
        scoreboard.flagged_by_then = bit_of(monitor.masks, FLAGGED, machine)
        scoreboard.deadline = min(now.cycle + expected.timeout, len(now.trace) - 2)
        if scoreboard.wrong_fields:
            _count_wrong(streams, monitor, now, machine)
            if not expected.runs_on:
                _give_verdict(monitor, machine, False, now.cycle)
                return
            scoreboard.wrong_fields = 0
    scoreboard.beats = beat + 1


@inlined
def _watch_outputs(streams: GateStreams, monitor: GateMonitor, now: SharedNets, taken: int) -> None:
    masks = monitor.masks
    pending = load(masks, PENDING)
    valid = faulty_bits(now, streams.out_valid) & pending
    exposed = load(now.differences, streams.in_ready) | load(now.differences, streams.out_valid)
    flagged = repeated(0)
    for net in streams.alarms:
        flagged = flagged | load(now.differences, net)
    if has_any(valid):
        for net in streams.beat_alarms:
            flagged = flagged | (faulty_bits(now, net) & valid)
        for net in streams.corrections:
            store(masks, CORRECTED, load(masks, CORRECTED) | (load(now.differences, net) & valid))
        for net in streams.outputs:
            exposed = exposed | (load(now.differences, net) & valid)
    store(masks, FLAGGED, load(masks, FLAGGED) | (flagged & pending))
    store(masks, EXPOSED, load(masks, EXPOSED) | ((exposed | flagged) & pending))
    if has_any(valid):
        for word in range(WORDS):
            remaining = item(valid, word)
            while remaining:
                bit = lowest_bit(remaining)
                remaining ^= 1 << bit
                _check_beat(streams, monitor, now, 64 * word + bit, taken)


@inlined
def _check_deadlines(monitor: GateMonitor, cycle: int) -> int:
    """A machine that reaches its deadline has hung, unless it has sent every beat. Returns the next deadline."""
    next_deadline = FOREVER
    for machine in range(MACHINES):
        if bit_of(monitor.masks, PENDING, machine):
            scoreboard = monitor.scoreboards[machine]
            if scoreboard.deadline <= cycle:
                _give_verdict(monitor, machine, scoreboard.beats < len(monitor.expected.low), cycle)
            else:
                next_deadline = min(next_deadline, scoreboard.deadline)
    return next_deadline


@inlined
def _strike(program: GateProgram, work: Workspace, now: SharedNets, strike: Any) -> None:
    word, bit = strike.machine >> 6, 1 << (strike.machine & 63)
    work.struck[word, word] |= bit
    if strike.value != UPSET:
        work.awake_until[strike.block] = FOREVER
    if strike.flop >= 0 and strike.value != fault_free_bit(now, strike.flop):
        now.differences[strike.flop, word] ^= bit
    if strike.ram_bit >= 0:
        work.ram[strike.ram_bit, word] ^= bit
        logic.taint(program, work, strike.memory, word_mask(word) & repeated(bit))
    for block in range(len(work.awake_until)):
        logic.wake(work, block, now.cycle + 1)
        work.evaluated[block] = False


@kernel
def run_faulty(
    program: GateProgram,
    work: Workspace,
    streams: GateStreams,
    monitor: GateMonitor,
    trace: Array,
    taken: Array,
    span: Span,
) -> None:
    """Run one vector of machines for some cycles, against what `run_fault_free` recorded."""
    program, work, streams, monitor, trace, taken = borrowed((program, work, streams, monitor, trace, taken))
    next_deadline = span.start
    next_strike = 0
    drive_until = span.start + 1
    for cycle in range(span.start, span.stop):
        now = logic.nets_at(work, trace, cycle)
        active = load(monitor.masks, ACTIVE)
        if not has_any(active):
            return
        while next_strike < len(work.strikes) and work.strikes[next_strike].cycle == cycle:
            _strike(program, work, now, work.strikes[next_strike])
            next_strike += 1
        out_of_step = load(monitor.masks, OUT_OF_STEP) & active
        if has_any(out_of_step):
            drive_until = cycle + 2  # long enough to clear the differences of both parities
            for reader in program.input_readers:
                logic.wake(work, reader, cycle)
        if cycle <= drive_until:
            _drive(streams, monitor, now, out_of_step, taken[cycle])
        for _ in range(2):
            logic.propagate(program, work, now, active)
            if not logic.read_stale_sources(work, now, active):
                break
        logic.write_memories(program, work, now)
        if cycle >= RESET_CYCLES:
            _watch_input(streams, monitor, now, taken[cycle + 1] - taken[cycle])
            _watch_outputs(streams, monitor, now, taken[cycle + 1])
        if cycle >= next_deadline:
            next_deadline = _check_deadlines(monitor, cycle)
        if len(monitor.log):
            for n in range(len(monitor.probes)):
                store(monitor.log[cycle], n, faulty_bits(now, monitor.probes[n]))
        else:
            store(monitor.masks, ACTIVE, load(monitor.masks, PENDING))
