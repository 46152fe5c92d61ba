import random
from pathlib import Path

import cocotb
import numpy as np
import pytest

from benches import cycle, per_layer, signed_range, start_clock
from stuckat.spec.fixedpoint.rounding import Overflow, Rounding
from stuckat.spec.fixedpoint.stages import Lookup, Narrowing
from stuckat.testbench.pins import known

ACC_BITS, VALUE_BITS = 9, 7
MODES = Rounding.HALF_EVEN, Overflow.WRAP  # which a table's bins must not follow


def table(shift, bits):
    return Lookup(Narrowing(shift, bits), np.random.default_rng(bits).integers(-64, 64, 1 << bits))


CASES = {
    "mixed": [
        Narrowing(2, 4, *MODES),
        table(3, 3),
        Narrowing(1, 7, *MODES, floor=0),
        table(0, 9),
        Narrowing(-1, 6, *MODES),
        table(-1, 1),
        Narrowing(3, 5, *MODES, floor=0),
    ],
    "tables": [table(2, 4), table(4, 2)],
    "one table": [table(2, 5)],
    "no table": [Narrowing(1, 6, Rounding.HALF_UP)],
}


@cocotb.test()
async def activates_every_accumulator_in_two_cycles(dut):
    """The layers come in any order, back to back or with gaps in which the result holds."""
    stages, accs = CASES[Path("case").read_text()], signed_range(ACC_BITS)
    work = [
        (layer, acc, output % (1 << VALUE_BITS))
        for layer, stage in enumerate(stages)
        for acc, output in zip(accs, stage(np.array(accs)).tolist(), strict=True)
    ]
    random.shuffle(work)
    await start_clock(dut)
    layer, acc, due = work[-1]
    await cycle(dut, valid=1, layer=layer, acc=acc)
    for layer, acc, output in work:
        await cycle(dut, valid=1, layer=layer, acc=acc)
        assert known(dut.result) == due
        due = output
        for _ in range(3 if random.random() < 0.05 else 0):
            await cycle(dut, valid=0, layer=random.randrange(len(stages)), acc=~acc)
            assert known(dut.result) == due, (layer, acc)


@pytest.mark.parametrize("case", CASES)
def test_activation(bench, folder, case):
    stages = CASES[case]
    tables = [stage.entries.tolist() if isinstance(stage, Lookup) else [] for stage in stages]
    narrowings = [stage.bins if isinstance(stage, Lookup) else stage for stage in stages]
    sizes = [len(entries) for entries in tables]
    (folder / "case").write_text(case)
    (folder / "tables.hex").write_text("".join(f"{v % 128:x}\n" for entries in tables for v in entries))
    assert bench(
        "stuckat_activation",
        LAYERS=len(stages),
        LAYER_BITS=3,
        ACC_BITS=ACC_BITS,
        VALUE_BITS=VALUE_BITS,
        ROUNDING=narrowings[0].rounding.number,
        WRAP=int(narrowings[0].overflow is Overflow.WRAP),
        TABLE_DEPTH=sum(sizes),
        TABLE_FILE='"tables.hex"',
        **per_layer(
            OUT_BITS=[VALUE_BITS if size else n.bits for n, size in zip(narrowings, sizes, strict=True)],
            SHIFT=[n.shift for n in narrowings],
            RELU=[n.floor == 0 for n in narrowings],
            INDEX_BITS=[max(size.bit_length() - 1, 0) for size in sizes],
            TABLE_BASE=[sum(sizes[:k]) for k in range(len(sizes))],
        ),
    ) == ["activates_every_accumulator_in_two_cycles"]
