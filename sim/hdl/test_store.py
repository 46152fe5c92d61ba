import random
from bisect import bisect_right
from dataclasses import dataclass, replace
from pathlib import Path

import cocotb
import numpy as np
import pytest

from benches import code_numbered, cycle, neighbours, packed, per_layer, sabotage, start_clock
from stuckat.rtl.commands import Command, Op
from stuckat.rtl.saboteurs import Masks
from stuckat.spec.fixedpoint.rounding import signed
from stuckat.testbench.pins import known

COPY, PART = 0xA5, 1


@dataclass(frozen=True)
class Shape:
    widths: tuple[int, ...]
    numbers: tuple[int, ...]  # of the layers' codes
    ends: tuple[int, ...]
    lanes: int
    slots: int
    inspect: int = 1

    def layer(self, row):
        return bisect_right(self.ends, row)

    def code(self, row):
        k = self.layer(row)
        return code_numbered(self.numbers[k], self.widths[k])

    def stored_bits(self, row):
        code = self.code(row)
        return code.bits + code.check_bits

    def image(self):
        """Code words, with ones above them that must never be read."""
        rng, rows = np.random.default_rng(0), []
        for row in range(self.ends[-1]):
            code = self.code(row)
            words = code.encode(rng.integers(1 << code.bits, size=self.lanes))
            rows.append(words | -1 << self.stored_bits(row))
        return rows


CASES = {
    "plain": Shape((8, 8), (0, 0), (7, 600), lanes=9, slots=3),
    "widths": Shape((3, 32, 5, 7, 3, 6), (0,) * 6, (1, 3, 4, 9, 11, 16), lanes=2, slots=1, inspect=0),
    "secded": Shape((4, 12, 5, 11, 12, 3), (-1,) * 6, (70, 130, 300, 511, 530, 600), lanes=9, slots=2),
    "triplicated": Shape((6, 6, 3, 6, 4, 5), (2, 0, 5, 1, 1, 0), (2, 3, 5, 8, 13, 15), lanes=3, slots=5),
    "last is wide": Shape((5, 4, 5), (0, 0, 2), (3, 5, 8), lanes=2, slots=1, inspect=0),
    "one layer": Shape((27,), (-1,), (4,), lanes=1, slots=0),
}


class Store:
    """Drives the store, and checks every read in the cycle in which it is due."""

    def __init__(self, dut, shape):
        self.dut, self.shape, self.rows, self.armed, self.due = dut, shape, shape.image(), {}, []
        self.latency = 3 + shape.slots + any(shape.numbers)

    def expected(self, row):
        code, words = self.shape.code(row), self.rows[row].copy()
        for _, (faulty_row, lane, masks) in sorted(self.armed.items()):
            if faulty_row == row:
                words[lane] = sabotage(words[lane], masks)
        words &= (1 << self.shape.stored_bits(row)) - 1
        return row, signed(code.decode(words), code.bits), np.bitwise_or.reduce(code.flags(words))

    async def step(self, read=None, asked=None, **inputs):
        dut, bits = self.dut, max(self.shape.widths)
        await cycle(dut, **{"rst": 0, "cfg_valid": 0, "rd_en": 0} | inputs)
        self.due.append((read, asked))
        read, asked = self.due.pop(0) if len(self.due) == self.latency else (None, None)
        assert known(dut.reply_valid) == (asked is not None)
        if read:
            row, values, flags = read
            assert (known(dut.rd_data), known(dut.rd_flags)) == (packed(values, bits), flags), row
            assert known(dut.rd_data_row) == row * self.shape.inspect
        if asked is not None:
            assert known(dut.reply) == packed(values[asked : asked + 1], 32)

    async def read(self, rows):
        for row in rows:
            await self.step(self.expected(row), rd_en=1, rd_row=row, rd_layer=self.shape.layer(row))
        await self.settle()

    async def settle(self):
        for _ in range(self.latency):
            await self.step(rd_row=0, rd_layer=0)

    def command(self, op, row, lane, **fields):
        return Command(COPY, op, PART, layer=self.shape.layer(row), lane=lane, row=row, **fields)

    async def send(self, command, *expected):
        await self.step(*expected, cfg_valid=1, cfg_command=int(command))

    async def write(self, row, lane):
        code, data = self.shape.code(row), random.getrandbits(64)
        await self.send(self.command(Op.WRITE, row, lane, data=data))
        if lane < self.shape.lanes:
            self.rows[row][lane] = code.encode(np.array(data % (1 << code.bits)))

    async def arm(self, slot, row, lane, masks):
        op = Op.ARM_NEGATE if masks.negate else Op.ARM
        await self.send(self.command(op, row, lane, slot=slot, clear=masks.clear, data=masks.flip))
        if slot < self.shape.slots:
            self.armed[slot] = row, lane, masks

    async def inspect(self, row, lane):
        expected = (self.expected(row), lane) if self.shape.inspect else ()
        await self.send(self.command(Op.READ, row, lane), *expected)
        await self.settle()


def random_masks(shape, row):
    stored, ones = shape.stored_bits(row), (1 << shape.code(row).bits) - 1
    one, other = (1 << bit for bit in random.sample(range(stored), 2))
    anything = Masks(random.getrandbits(stored), random.getrandbits(stored))
    return random.choice([Masks(0, one), Masks(0, one | other), anything, anything, Masks(0, ones, True)])


async def keeps_every_row(store, shape):
    rows = range(shape.ends[-1])
    for row in random.sample(rows, len(rows)):
        await store.write(row, row % shape.lanes)
    for lane in neighbours(0, 16):
        await store.write(rows[-1], lane)
        await store.inspect(rows[-1], lane)
    stray = store.command(Op.WRITE, 0, 0, data=~int(store.rows[0][0]))
    await store.send(replace(stray, copy=COPY ^ 1))
    await store.send(replace(stray, part=PART ^ 1))
    await store.step(cfg_command=int(stray))
    await store.read(random.sample(rows, len(rows)))


async def corrupts_the_armed_words(store, shape):
    """The first and last row of each layer. A fault survives a rewrite, and goes with a disarm or a reset."""
    edges = [*(end - 1 for end in shape.ends), 0, *shape.ends[:-1]]
    for n, row in enumerate(edges * (12 // len(edges))):
        lane, nearby = n % shape.lanes, [r for r in neighbours(row, 10) if r < shape.ends[-1]]
        for slot in (*range(shape.slots), 1 << n % 8):
            await store.arm(slot, row, random.choice([lane, lane, 0]), random_masks(shape, row))
            await store.read([row])
        await store.write(row, lane)
        await store.read([row, *nearby])
        await store.inspect(row, lane)
        await (store.send(Command()) if n % 2 else store.step(rst=1))
        store.armed.clear()
        await store.read([row])


@cocotb.test()
async def reads_what_is_written_and_armed(dut):
    shape = CASES[Path("case").read_text()]
    store = Store(dut, shape)
    await start_clock(dut)
    await cycle(dut, rst=1, cfg_valid=0, cfg_command=0, cfg_copy=COPY, rd_en=0, rd_row=0, rd_layer=0)
    await keeps_every_row(store, shape)
    await corrupts_the_armed_words(store, shape)
    await store.send(store.command(Op.READ, 0, 0))  # a reset abandons its reply
    await store.step(rst=1)
    await store.settle()


@pytest.mark.parametrize("case", CASES)
def test_store(bench, folder, case):
    shape = CASES[case]
    bits, rows = max(shape.widths), shape.image()
    extras = [shape.stored_bits(row) - bits for row in range(len(rows))]
    wide = [row for row, extra in enumerate(extras) if extra > 0]
    (folder / "case").write_text(case)
    (folder / "low.hex").write_text("".join(f"{packed(row, bits):x}\n" for row in rows))
    if wide:
        high = (packed(row >> bits, max(extras)) for row in rows[wide[0] : wide[-1] + 1])
        (folder / "high.hex").write_text("".join(f"{row:x}\n" for row in high))
    assert bench(
        "stuckat_store",
        PART=PART,
        LAYERS=len(shape.ends),
        RAW_BITS=bits,
        LANES=shape.lanes,
        ROW_BITS=(len(rows) - 1).bit_length(),
        LAYER_BITS=max((len(shape.ends) - 1).bit_length(), 1),
        INSPECT=shape.inspect,
        SLOTS=shape.slots,
        FILE='"low.hex"',
        EXTRA_FILE='"high.hex"',
        **per_layer(DATA_BITS=shape.widths, CODE=shape.numbers, END_ROW=shape.ends),
    ) == ["reads_what_is_written_and_armed"]
