from pathlib import Path

import cocotb
import numpy as np
import pytest

from benches import cycle, packed, start_clock
from stuckat import Format, Redundancy
from stuckat.design.effects import Effect
from stuckat.design.registers import FixedRegisters
from stuckat.rtl.commands import Command, Op
from stuckat.testbench.monitor import known

WIDTHS = (3, 5)  # a layer per row
SCHEMES = {0: Redundancy(), -1: Redundancy(ecc=True), 2: Redundancy(triplicate=(0, 2))}  # by layer 1's CODE


@cocotb.test()
async def reads_every_word_under_every_fault(dut):
    """The fault is armed once and the word rewritten under it; at the end it is disarmed."""
    scheme = SCHEMES[int(Path("code").read_text())]
    await start_clock(dut)
    await cycle(dut, rst=1, cfg_valid=0, cfg_copy=0, rd_en=0)

    async def command(op, layer, **fields):
        await cycle(
            dut,
            rst=0,
            rd_en=0,
            cfg_valid=1,
            cfg_command=int(Command(op=op, layer=layer, row=layer, **fields)),
        )

    async def read(layer):
        await cycle(dut, cfg_valid=0, rd_en=1, rd_row=layer, rd_layer=layer)
        return known(dut.rd_data)

    for layer, bits in enumerate(WIDTHS):
        registers = FixedRegisters(Format(bits, 0), w=3, code=scheme.code(layer, bits))
        await command(Op.WRITE, layer, lane=0, data=-2)
        effects = [Effect(value, bit) for bit in range(registers.bits) for value in ("0", "1", "flip")]
        for effect in effects + [Effect(value) for value in ("0", "+W", "-W", "neg")]:
            masks = registers.masks(effect)
            await command(
                Op.ARM_NEGATE if masks.negate else Op.ARM, layer, lane=1, clear=masks.clear, data=masks.flip
            )
            for value in range(registers.format.min, registers.format.max + 1):
                await command(Op.WRITE, layer, lane=1, data=value)
                assert await read(layer) == packed(
                    [-2, registers.value(registers.words(np.array(value), [effect]))], 5
                ), (
                    effect,
                    value,
                )
            await command(Op.DISARM, 0)
            assert await read(layer) == packed([-2, value], 5)


@pytest.mark.parametrize("code", SCHEMES)
def test_store(bench, folder, code):
    (folder / "code").write_text(str(code))
    per_layer = {"LAYER_BITS": WIDTHS, "END_ROW": (1, 2), "CODE": (min(code, 0), code)}
    vectors = {name: f"64'h{packed(values, 32):x}" for name, values in per_layer.items()}
    images = {"EXTRA_FILE": '"zeros.hex"'} if code > 0 else {}
    (folder / "zeros.hex").write_text("0\n")
    assert bench("stuckat_store", LAYERS=2, BITS=5, LANES=2, **vectors, **images) == [
        "reads_every_word_under_every_fault"
    ]
