"""Kernels: the bench around 512 machines. Each has its own place in both streams, and its own verdict.

Inputs are offered back to back and outputs are always taken. A machine's first failure settles its class.
"""

from stuckat.arrays import Array
from stuckat.engine.kernels import borrowed, inlined, kernel
from stuckat.engine.vectors import Vector, item, lowest_bit
from stuckat.hardware.gates.logic import actual, record, settle, sound, update, wake, write_memories
from stuckat.hardware.gates.program import FLOP_READERS, FLOP_STORES, READERS, STORES, Program
from stuckat.hardware.gates.tables import (
    ALIVE,
    ALWAYS,
    ASTRAY,
    BEATS,
    BEST,
    CHOICE,
    DUE,
    ENDED,
    EXPOSED,
    FLAGGED,
    LAG,
    MACHINES,
    PENDING,
    VERDICT,
    WORDS,
    WRONG,
    Feed,
    Rules,
    Verdict,
    Work,
)
from stuckat.hardware.gates.vectors import bit_of, has_any, load, repeated, store

_MASKED, _DETECTED, _SILENT, _HUNG = map(int, Verdict)


@kernel
def run_sound(p: Program, w: Work, feed: Feed, trace: Array, taken: Array, start: int, stop: int) -> None:
    """Record the fault-free machine, and how many words it has `taken` before each cycle."""
    p, w, feed, trace, taken = borrowed((p, w, feed, trace, taken))
    for cycle in range(start, stop):
        word, in_reset = min(taken[cycle], len(feed.words) - 1), cycle < feed.reset_cycles
        for net in feed.high:
            record(trace, cycle, net, 1)
        record(trace, cycle, feed.reset, in_reset)
        record(trace, cycle, feed.in_valid, not in_reset and taken[cycle] == word)
        for n in range(len(feed.in_data)):
            record(trace, cycle, feed.in_data[n], feed.words[word, n])
        for block in range(len(p.blocks) - 1):
            update(p, w, block, trace, cycle)
            for n in range(p.blocks[block, STORES], p.blocks[block + 1, STORES]):
                record(
                    trace,
                    cycle + (n >= p.blocks[block, FLOP_STORES]),
                    p.stores[n, 1],
                    w.slots[p.stores[n, 0], 0],
                )
        write_memories(p, w, trace, cycle)
        taken[cycle + 1] = taken[cycle] + (
            sound(trace, cycle, feed.in_valid) & sound(trace, cycle, feed.in_ready)
        )


@inlined
def _offer(feed: Feed, now: Array, astray: Vector, books: Array, taken: int) -> None:
    """The inputs of the machines that are at another word than the fault-free one."""
    store(now, feed.in_valid, repeated(0))
    for net in feed.in_data:
        store(now, net, repeated(0))
    total = len(feed.words)
    for word in range(WORDS):
        left = item(astray, word)
        while left:
            own, bit = taken + books[64 * word + lowest_bit(left), LAG], left & -left
            left ^= bit
            now[feed.in_valid, word] |= bit * ((own < total) != (taken < total))
            ours, theirs = feed.words[min(own, total - 1)], feed.words[min(taken, total - 1)]
            for n in range(len(ours)):
                now[feed.in_data[n], word] |= bit * (ours[n] != theirs[n])


@inlined
def _count_words(masks: Array, books: Array, differing: Vector, step: int) -> None:
    for word in range(WORDS):
        left = item(differing, word)
        while left:
            own, bit = books[64 * word + lowest_bit(left)], left & -left
            left ^= bit
            own[LAG] += step
            masks[ASTRAY, word] = masks[ASTRAY, word] & ~bit | bit * (own[LAG] != 0)


@inlined
def _end(masks: Array, books: Array, machine: int, is_broken: bool, cycle: int) -> None:
    verdict = _SILENT if books[machine, WRONG] else _HUNG if is_broken else _MASKED
    books[machine, VERDICT] = _DETECTED if verdict != _MASKED and bit_of(masks, FLAGGED, machine) else verdict
    books[machine, ENDED] = cycle
    masks[PENDING, machine >> 6] &= ~(1 << (machine & 63))


@inlined
def _take_beat(
    feed: Feed,
    rules: Rules,
    now: Array,
    trace: Array,
    cycle: int,
    masks: Array,
    books: Array,
    machine: int,
    taken: int,
) -> None:
    own = books[machine]
    beat = own[BEATS]
    pattern, place = divmod(beat, feed.beats_per_pattern)
    is_last = place == feed.beats_per_pattern - 1
    if taken + own[LAG] < (pattern + 1) * feed.words_per_pattern or (
        feed.last >= 0 and bit_of(now, feed.last, machine) ^ sound(trace, cycle, feed.last) != is_last
    ):
        _end(masks, books, machine, True, cycle)
        return
    fields, bits = rules.fields.shape
    for field in range(fields):
        value = 0
        for n in range(bits):
            value |= (
                bit_of(now, rules.fields[field, n], machine) ^ sound(trace, cycle, rules.fields[field, n])
            ) << n
        value -= (value >> (bits - 1) << bits) * rules.is_signed
        own[WRONG] |= not rules.low[beat, field] <= value <= rules.high[beat, field]
        score = place * fields + field
        if score < rules.scores and (score == 0 or value > own[BEST]):
            own[BEST], own[CHOICE] = value, score
    if is_last:
        own[WRONG] |= rules.scores > 0 and own[CHOICE] != rules.choices[pattern]
        own[DUE] = min(cycle + rules.patience, len(trace) - 2)
        if own[WRONG]:
            _end(masks, books, machine, False, cycle)
            return
    own[BEATS] = beat + 1


@inlined
def _watch(
    feed: Feed, rules: Rules, now: Array, trace: Array, cycle: int, masks: Array, books: Array, taken: Array
) -> None:
    pending, step = load(masks, PENDING), taken[cycle + 1] - taken[cycle]
    takes = actual(now, trace, cycle, feed.in_valid) & actual(now, trace, cycle, feed.in_ready)
    differing = (takes ^ repeated(-step)) & load(masks, ALIVE)
    if has_any(differing):
        _count_words(masks, books, differing, 1 - 2 * step)
    valid, flagged = actual(now, trace, cycle, feed.out_valid) & pending, repeated(0)
    exposed = load(now, feed.in_ready) | load(now, feed.out_valid)
    for net in feed.alarms:
        flagged = flagged | load(now, net)
    if has_any(valid):
        for net in feed.beat_alarms:
            flagged = flagged | (actual(now, trace, cycle, net) & valid)
        for net in feed.out_data:
            exposed = exposed | (load(now, net) & valid)
    store(masks, FLAGGED, load(masks, FLAGGED) | (flagged & pending))
    store(masks, EXPOSED, load(masks, EXPOSED) | ((exposed | flagged) & pending))
    for word in range(WORDS if has_any(valid) else 0):
        left = item(valid, word)
        while left:
            _take_beat(
                feed, rules, now, trace, cycle, masks, books, 64 * word + lowest_bit(left), taken[cycle + 1]
            )
            left &= left - 1


@inlined
def _time_out(rules: Rules, masks: Array, books: Array, cycle: int) -> int:
    """End the machines that are due, well if they have sent every beat. Returns when the next one is."""
    due = ALWAYS
    for machine in range(MACHINES):
        if bit_of(masks, PENDING, machine):
            if books[machine, DUE] <= cycle:
                _end(masks, books, machine, books[machine, BEATS] < len(rules.low), cycle)
            else:
                due = min(due, books[machine, DUE])
    return due


@kernel
def run_faulty(
    p: Program,
    w: Work,
    feed: Feed,
    rules: Rules,
    trace: Array,
    taken: Array,
    masks: Array,
    books: Array,
    upsets: Array,
    watched: Array,
    log: Array,
    start: int,
    stop: int,
) -> None:
    """`upsets` are rows of cycle, flip-flop and machine, in order. With a `log` of `watched` nets, all run on."""
    p, w, feed, rules, trace, taken = borrowed((p, w, feed, rules, trace, taken))
    masks, books, upsets, watched, log = borrowed((masks, books, upsets, watched, log))
    due, offered, upset = start, start + 1, 0
    for cycle in range(start, stop):
        now, alive = w.differences[cycle & 1], load(masks, ALIVE)
        if not has_any(alive):
            return
        while upset < len(upsets) and upsets[upset, 0] <= cycle:
            if upsets[upset, 0] == cycle:
                now[upsets[upset, 1], upsets[upset, 2] >> 6] ^= 1 << (upsets[upset, 2] & 63)
                for block in range(len(w.until)):
                    w.until[block] = max(w.until[block], cycle + 1)
            upset += 1
        astray = load(masks, ASTRAY) & alive
        if has_any(astray):
            offered = cycle + 2
            wake(p, w, p.blocks[-1, READERS], p.blocks[-1, FLOP_READERS], cycle)
        if cycle <= offered:
            _offer(feed, now, astray, books, taken[cycle])
        settle(p, w, trace, cycle, alive)
        write_memories(p, w, trace, cycle)
        if cycle >= feed.reset_cycles:
            _watch(feed, rules, now, trace, cycle, masks, books, taken)
        if cycle >= due:
            due = _time_out(rules, masks, books, cycle)
        if len(log):
            for n in range(len(watched)):
                store(log[cycle], n, actual(now, trace, cycle, watched[n]))
        else:
            store(masks, ALIVE, load(masks, PENDING))
