import cocotb
import numpy as np

from benches import cycle, packed, start_clock
from stuckat import Table
from stuckat.fixedpoint.rounding import requantize
from stuckat.fixedpoint.stages import Lookup, Narrowing
from stuckat.testbench.monitor import known

ACC = np.arange(-256, 256)
FIRST, SECOND = Table(0, np.arange(8) * 5 - 20), Table(0, np.array([31, -32]))


@cocotb.test()
async def activates_every_accumulator(dut):
    """The accumulators run far past both ends of each table."""
    layers = [
        requantize(ACC, 2, 4, "half_up", "saturate"),
        Lookup(Narrowing(3, 3), FIRST.values)(ACC),
        requantize(np.maximum(ACC, 0), 1, 6, "half_up", "saturate"),
        Lookup(Narrowing(-1, 1), SECOND.values)(ACC),
    ]
    await start_clock(dut)
    for layer, outputs in enumerate(layers):
        for acc, expected in zip(ACC.tolist(), outputs.tolist(), strict=True):
            await cycle(dut, valid=1, layer=layer, acc=acc)
            await cycle(dut, valid=0, acc=~acc)
            assert known(dut.result) == expected % 64, (layer, acc)


def test_activation(bench, folder):
    (folder / "tables.hex").write_text("".join(f"{v % 64:x}\n" for v in [*FIRST.values, *SECOND.values]))
    per_layer = {
        "OUT_BITS": (4, 6, 6, 6),
        "SHIFT": (2, 3, 1, -1),
        "RELU": (0, 0, 1, 0),
        "INDEX_BITS": (0, 3, 0, 1),
        "TABLE_BASE": (0, 0, 0, 8),
    }
    vectors = {name: f"128'h{packed(values, 32):x}" for name, values in per_layer.items()}
    passed = bench(
        "stuckat_activation",
        LAYERS=4,
        ACC_BITS=9,
        VALUE_BITS=6,
        TABLE_DEPTH=10,
        TABLE_FILE='"tables.hex"',
        **vectors,
    )
    assert passed == ["activates_every_accumulator"]
