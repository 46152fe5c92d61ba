import numpy as np
from cocotb.triggers import RisingEdge
from cocotbext.axi import AxiStreamBus, AxiStreamSource

WEIGHTS = np.random.default_rng(0).integers(-8, 8, (4, 8))
streams = {}


async def setup(dut):
    for name in ("weights", "input"):
        streams[name] = AxiStreamSource(AxiStreamBus.from_prefix(dut, f"s_axis_{name}"), dut.ap_clk)


async def infer(dut, x, take):
    tiles = WEIGHTS.reshape(2, 2, 4, 2).transpose(0, 2, 1, 3)  # of 2 units by 2 inputs
    for name, words in (("weights", tiles.ravel()), ("input", np.array(x))):
        await streams[name].send((words[::2] & 15 | (words[1::2] & 15) << 4).tolist())
    for _ in range(2):
        await RisingEdge(dut.ap_clk)
        while not dut.m_axis_output_tvalid.value:
            await RisingEdge(dut.ap_clk)
        take(dut.m_axis_output_tdata)
