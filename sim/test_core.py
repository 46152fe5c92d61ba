"""One core alone, with no images: it is loaded through the configuration port."""

from dataclasses import replace

import cocotb
import numpy as np
from cocotb.triggers import RisingEdge

from benches import packed, start_clock
from cases import conformance
from stuckat import Design
from stuckat.golden.model import forward
from stuckat.rtl import commands
from stuckat.rtl.parameters import mlp_parameters
from stuckat.testbench import Configurator, Layout
from stuckat.testbench.monitor import known

NETWORK, X = conformance("relu-argmax")
LAYOUT = Layout(Design(NETWORK), lanes=2)


@cocotb.test(timeout_time=1, timeout_unit="ms")
async def gives_the_last_accumulators(dut):
    await start_clock(dut)
    dut.s_axis_tvalid.value, dut.m_axis_tready.value, dut.cfg_copy.value = 0, 1, 0
    configurator = Configurator(dut)
    await configurator.reset()
    await configurator.configure(replace(command, copy=0) for command in commands.load(LAYOUT))
    raw = NETWORK.encode(X)
    expected = forward(NETWORK, raw).accumulators[:, -NETWORK.outputs :] % (1 << LAYOUT.acc_bits)
    waiting, seen = raw.ravel().tolist(), []
    while len(seen) < expected.size:
        dut.s_axis_tvalid.value, dut.s_axis_tdata.value = bool(waiting), waiting[0] if waiting else 0
        await RisingEdge(dut.clk)
        waiting = waiting[known(dut.s_axis_tready) :]
        if known(dut.m_axis_tvalid):
            seen.append(known(dut.m_axis_tdata))
    assert (np.reshape(seen, expected.shape) == expected).all()


def test_core(bench):
    parameters = {
        name: f"96'h{packed(value, 32):x}" if isinstance(value, list) else value
        for name, value in mlp_parameters(LAYOUT).items()
        if not name.startswith(("COPIES", "VOTE", "DECISION")) and not name.endswith("FILE")
    }
    assert bench("stuckat_core", **parameters) == ["gives_the_last_accumulators"]
