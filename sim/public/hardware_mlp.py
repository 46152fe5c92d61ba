from pathlib import Path

import numpy as np
from cocotb.triggers import RisingEdge


def words(name):
    return np.fromfile(Path(__file__).parent / f"hardware-mlp/Weights/{name}.bin", "<i2")


async def setup(dut):
    dut.hidden_weights.value = words("w_in_hid").reshape(4, 4).tolist()
    dut.hidden_bias.value = words("b_hid").tolist()
    dut.out_weights.value = words("w_hid_out").reshape(4, 3).tolist()
    dut.out_bias.value = words("b_out").tolist()


async def infer(dut, x, take):
    dut.x.value, dut.start.value = x, 1
    await RisingEdge(dut.clk)
    dut.start.value = 0
    await RisingEdge(dut.done)
    await RisingEdge(dut.clk)
    take(dut.mlp_out)
