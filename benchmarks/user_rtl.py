"""Inferences a second on a user's design: `cosim --dut` on Verilator beside a plain cocotb test under Icarus."""

import os
import sys
import tempfile
import time
from pathlib import Path

import cocotb
import numpy as np
from cocotb.clock import Clock
from cocotb.triggers import ClockCycles, RisingEdge

import stuckat
from stuckat.testbench import run_bench

sys.path.append(str(Path(__file__).parents[1] / "sim"))
from user_designs import lay_out, patterns, small_network

PATTERNS = 2000
LEAST_SPEEDUP = 20


@cocotb.test()
async def plain(dut):
    """As one would write it without stuckat, but with the expected outputs worked out beforehand."""
    network = small_network()
    x = patterns(PATTERNS)
    raw = network.encode(x).tolist()
    expected = stuckat.predict(network, x).outputs.tolist()
    Clock(dut.clk, 10, "ns").start()
    dut.rst.value, dut.s_valid.value, dut.m_ready.value = 1, 0, 1
    await ClockCycles(dut.clk, 2)
    dut.rst.value = 0
    edge = RisingEdge(dut.clk)
    start = time.perf_counter()
    for words, outputs in zip(raw, expected, strict=True):
        for word in words:
            dut.s_valid.value, dut.s_data.value = 1, word & 0xFF
            await edge
            while not dut.s_ready.value:
                await edge
        dut.s_valid.value = 0
        for output in outputs:
            await edge
            while not dut.m_valid.value:
                await edge
            assert dut.m_data.value.to_signed() == output
    Path("rate").write_text(str(PATTERNS / (time.perf_counter() - start)))


def main():
    print(f"sim/duts/serial.v, 4-5-3, {PATTERNS:,} patterns, one core; inferences a second")
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        os.environ["STUCKAT_CACHE"] = str(folder / "cache")
        lay_out(folder, count=PATTERNS)
        run_bench(
            [folder / "serial.v"], "serial", "user_rtl", folder, parameters={"IMAGE": '"all words.mem"'}
        )
        plain_rate = float((folder / "rate").read_text())
        speedups = []
        print(f"  {plain_rate:9,.0f}  a plain cocotb test under Icarus, start-up left out")
        for about in ("with the build", "once it is built"):
            start = time.perf_counter()
            result = stuckat.cosim(
                small_network(),
                np.load(folder / "data.npz")["x"],
                exhaustive=True,
                on=stuckat.Verilator(dut=folder / "serial.toml"),
                execution=stuckat.Execution(jobs=1),
            )
            rate = result.inferences / (time.perf_counter() - start)
            assert result.mismatches == 0
            speedups.append(rate / plain_rate)
            print(
                f"  {rate:9,.0f}  cosim of every stuck bit on Verilator, {about}: {rate / plain_rate:.0f} x"
            )
    return int(min(speedups) < LEAST_SPEEDUP)


if __name__ == "__main__":
    sys.exit(main())
