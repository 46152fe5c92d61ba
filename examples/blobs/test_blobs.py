"""cocotb tests of the design. `pytest` runs them through the last function, and `make` through cocotb's Makefile."""

from pathlib import Path

import cocotb

import stuckat
from stuckat.testbench import Driver, Monitor, Scoreboard, run_dut_bench

HERE = Path(__file__).parent
DESIGN = stuckat.load_dut(HERE / "blobs.toml")
NETWORK = stuckat.load_network(HERE / "network.json")
PATTERNS = NETWORK.encode(stuckat.load_data(HERE / "data.csv", NETWORK).x)


async def check(dut, raw, fault_sets):
    driver, monitor = Driver(dut, DESIGN, NETWORK, idle=0.3), Monitor(dut, DESIGN, NETWORK, stall=0.3)
    await driver.start()
    with Scoreboard(NETWORK) as scoreboard:
        for faults in fault_sets:
            await driver.inject(faults)
            cocotb.start_soon(driver.send(raw))
            scoreboard.check(raw, await monitor.receive(len(raw)), faults)


@cocotb.test()
async def with_no_fault(dut):
    await check(dut, PATTERNS, [[]])


@cocotb.test()
async def with_each_last_weight_s_sign_inverted(dut):
    faults = [f"layer1.weight[{unit},{n}].bit7=flip" for unit in range(3) for n in range(5)]
    await check(dut, PATTERNS[:3], [[fault] for fault in faults])


def test_on_icarus():
    run_dut_bench(DESIGN, "test_blobs", HERE / "build")
