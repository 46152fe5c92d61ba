"""The cocotb pieces on users' DUTs: each kind of interface, and each way to fail."""

import os
from dataclasses import replace
from pathlib import Path

import cocotb
import numpy as np
import pytest
from cocotb.triggers import ClockCycles

import stuckat
from stuckat import CheckError, InputError
from stuckat.spec.golden import run_design
from stuckat.testbench import Driver, Fault, Injector, Monitor, Scoreboard, run_dut_bench, shifts

HERE = Path(__file__).parent
EXAMPLE = HERE.parents[1] / "examples" / "blobs"
NETWORK = stuckat.load_network(EXAMPLE / "network.json")
RAW = np.random.default_rng(0).integers(-64, 64, (8, 4))
SHAPES = {
    "combinational": 'input = {data = "x"}\noutput = {data = "y"}',
    "pipelined": """clock = "clk"\nties = {en = 1}\nparameters = {NAME = "a b"}
        input = {data = "x"}\noutput = {decision = "best", latency = 2}""",
    "started": """clock = "clk"\nreset = "!rst_n"\nstartup = 3
        input = {data = "x", valid = "start"}\noutput = {data = "y", valid = "done", stays_valid = true}""",
    "serial": """clock = "clk"\nreset = "rst"\nties = {bug = 0}
        input = {data = "x", valid = "in_valid", ready = "!busy", last = "in_last"}
        output = {data = "y", bits = 16, decision = "best", valid = "out_valid", ready = "out_ready"}""",
}
REGISTERS = """
[registers]
"layer0.weight" = "core.w0[1 + {unit}][{input}]"
"layer0.bias" = "core.b0[{unit}]"
"layer1.weight" = "core.last[{unit}].w[8 * {input} +: 8]"
"layer1.bias" = "core.b1[8 * {unit} +: 8]"
"""
FAULT_SETS = [
    ["layer0.weight[1,3].bit7=1"],
    [Fault.parse("layer0.bias[2].bit7=0"), "layer1.weight[0,2].bit7=0", "layer1.weight[0,2].bit6=1"],
    ["layer1.bias[0].bit7=1", "layer1.bias[1].bit7=0"],  # the design rewrites these in each cycle
]


async def started(dut, bug=0):
    path = os.environ["DESCRIPTION"]
    driver = Driver(dut, path, NETWORK, idle=0.3)
    await driver.start()
    if bug:
        dut.bug.value = bug
    return driver, Monitor(dut, path, EXAMPLE / "network.json", stall=0.4)


async def infer(driver, monitor):
    cocotb.start_soon(driver.send(RAW))
    return await monitor.receive(len(RAW))


@cocotb.test()
async def any_shape_equals_the_model_under_faults(dut):
    driver, monitor = await started(dut)
    with Scoreboard(os.environ["DESCRIPTION"], NETWORK) as scoreboard:
        for faults in [[], *FAULT_SETS]:
            await driver.inject(faults)
            run = await infer(driver, monitor)
            scoreboard.check(RAW, run, faults)
            if faults and "outputs" in run.shown:
                with pytest.raises(AssertionError, match="with no fault: pattern"):
                    scoreboard.check(RAW, run)
    assert scoreboard.checked == 4 * len(RAW)
    await driver.inject(FAULT_SETS[1])


@cocotb.test()
async def any_shape_starts_without_the_last_test_s_faults(dut):
    driver, monitor = await started(dut)
    driver.idle = 0
    Scoreboard(NETWORK).check(RAW, await infer(driver, monitor))
    await driver.injector.read_back()


@cocotb.test()
async def serial_recovers_from_a_reset(dut):
    driver, monitor = await started(dut)
    await driver.inject(FAULT_SETS[0])
    sending = cocotb.start_soon(driver.send(RAW))
    await ClockCycles(dut.clk, 3)
    sending.cancel()
    await driver.reset()
    Scoreboard(NETWORK).check(RAW, await infer(driver, monitor))


@cocotb.test()
async def serial_is_read_back_before_any_fault(dut):
    await started(dut)
    first = replace(NETWORK.layers[0], bias=NETWORK.layers[0].bias + 1)
    injector = Injector(dut, os.environ["DESCRIPTION"], replace(NETWORK, layers=[first, NETWORK.layers[1]]))
    with pytest.raises(CheckError, match=r'"layer0.bias": 5 of 5 words differ.*stale'):
        await injector.inject(FAULT_SETS[0])
    with pytest.raises(InputError, match="cannot be injected"):
        await injector.inject(["layer0.node[0]=0"])


@cocotb.test()
async def serial_refuses_a_fault_that_does_not_land(dut):
    driver, _ = await started(dut, bug=1)
    with pytest.raises(CheckError, match=r"layer1.bias\[0\] did not land"):
        await driver.inject(FAULT_SETS[2])


@cocotb.test(expect_error=[pytest.RaisesExc(CheckError, match="did not land")])
async def serial_fails_when_a_fault_is_lost_later(dut):
    driver, monitor = await started(dut)
    await driver.inject(FAULT_SETS[2])
    dut.bug.value = 1
    await infer(driver, monitor)


def planted(bug, message):
    @cocotb.test(name=f"serial_bug_{bug}", expect_error=[pytest.RaisesExc(AssertionError, match=message)])
    async def fails(dut):
        driver, monitor = await started(dut, bug)
        monitor.stall = 0.8
        cocotb.start_soon(driver.send(RAW[:1]))
        await monitor.receive(1)

    return fails


hang, unknown = planted(2, "hung"), planted(3, "X or Z on y")
unsteady, extra = planted(4, "changed or withdrew an output"), planted(5, "no result is owed")


def description(top, tmp_path, monkeypatch, files=f"{EXAMPLE}/mem/*.hex"):
    path = tmp_path / "design.toml"
    head = (
        f'top = "{top}"\nsources = ["{HERE}/shapes.v"]\nfiles = ["{files}"]\ndefines = {{MASK = "2\'d0"}}\n'
    )
    path.write_text(head + SHAPES[top] + REGISTERS)
    monkeypatch.setenv("DESCRIPTION", str(path))
    return path


@pytest.mark.parametrize("top", SHAPES)
@pytest.mark.ci
def test_each_shape(top, folder, tmp_path, monkeypatch):
    path = description(top, tmp_path, monkeypatch)
    passed = run_dut_bench(
        path, "testbench.test_dut_bench", folder, test_filter=rf"\.(any_shape|{top})_", waves=True
    )
    assert len(passed) == (10 if top == "serial" else 2)
    assert {file.name for file in folder.iterdir()} == {"vvp.log", "results.xml", "waves.vcd"}


def test_a_missing_image_is_named(folder, tmp_path, monkeypatch):
    path = description("started", tmp_path, monkeypatch, f"{EXAMPLE}/mem/layer0*.hex")
    with pytest.raises(InputError, match=r"reads layer1_weights\.hex"):
        run_dut_bench(path, "testbench.test_dut_bench", folder, test_filter="starts_without")


def test_a_scoreboard_that_compared_nothing_fails():
    run = run_design(stuckat.Design(NETWORK), RAW, ())
    with pytest.raises(AssertionError, match="compared nothing"), Scoreboard(NETWORK):
        pass
    for raw, observed in ((RAW[:0], run), (RAW, replace(run, shown=()))):
        with pytest.raises(AssertionError, match="nothing to compare"):
            Scoreboard(NETWORK).check(raw, observed)


def test_the_shifts_give_the_model_s_outputs():
    values = RAW
    for layer, shift, least in zip(NETWORK.layers, shifts(NETWORK), (0, -128), strict=True):
        sums = (values @ layer.weights.T >> shift.product) + (layer.bias << shift.bias)
        values = np.clip((sums + (1 << shift.output - 1)) >> shift.output, least, 127)
    assert np.array_equal(values, run_design(stuckat.Design(NETWORK), RAW, ()).outputs)
