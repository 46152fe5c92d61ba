"""The whole design, cycle by cycle, through the driver, monitor and scoreboard that users get."""

import json
import random
from dataclasses import replace
from pathlib import Path

import cocotb
import numpy as np
import pytest
from cocotb.triggers import ClockCycles

from benches import SEED, WAVES, parameter
from cases import CODED, CONFORMANCE, SCHEMES, conformance, random_faults, random_network, raw_values
from stuckat import TMR, Design, FixedLayer, FixedNetwork, Format, Redundancy, load_network, save_network
from stuckat.rtl.parameters import mlp_parameters
from stuckat.testbench import Driver, Layout, Monitor, Scoreboard, run_bench, write_design


class Bench:
    def __init__(self, dut, idle=0.0, stall=0.0):
        case = json.loads(Path("case.json").read_text())
        self.network = load_network("network.json")
        self.design = Design(self.network, Redundancy(**case["scheme"]))
        self.layout = Layout(self.design, case["lanes"])
        for name in ("LAYERS", "LANES", "COPIES", "VOTE", "SLOTS"):
            assert parameter(dut.mlp, name) == mlp_parameters(self.layout)[name]
        seed = random.getrandbits(32)
        self.rng, self.raw = np.random.default_rng(seed), np.array(case["raw"])
        self.driver = Driver(dut, self.layout, idle=idle, seed=seed)
        self.monitor = Monitor(dut, self.layout, stall=stall, seed=seed)
        self.scoreboard = Scoreboard(self.design)

    async def check(self, faults=(), patterns=None):
        raw = self.raw[:patterns]
        cocotb.start_soon(self.driver.send(raw))
        run = await self.monitor.receive(len(raw))
        self.scoreboard.check(raw, run, faults)
        return run


@cocotb.test()
async def takes_the_stated_cycles(dut):
    bench = Bench(dut)
    await bench.driver.start()
    await bench.check(patterns=1)
    assert bench.monitor.cycles == bench.layout.cycles


@cocotb.test()
@cocotb.parametrize((("idle", "stall"), [(0, 0), (0.5, 0), (0, 0.9), (0.4, 0.6)]))
async def agrees_under_faults_and_stalls(dut, idle, stall):
    bench = Bench(dut, idle, stall)
    await bench.driver.start()
    await bench.check()
    for count in (1, 4):
        faults = random_faults(bench.rng, bench.design, count)
        await bench.driver.inject(faults)
        await bench.check(faults, patterns=3)


@cocotb.test()
async def recovers_from_a_reset_in_mid_inference(dut):
    bench = Bench(dut)
    await bench.driver.start()
    cycles = bench.layout.cycles
    for wait in {1, 2, cycles - 2, cycles + 2, *(random.randrange(1, cycles) for _ in range(6))}:
        await bench.driver.inject(["layer0.bias[0]=neg", "layer0.node[0]=1"])  # a reset disarms these
        sending = cocotb.start_soon(bench.driver.send(bench.raw))
        await ClockCycles(dut.clk, wait)
        sending.cancel()
        await bench.driver.reset()
        await bench.check(patterns=1)


@cocotb.test()
async def two_faulty_copies_defeat_a_voter_of_three(dut):
    bench = Bench(dut)
    await bench.driver.start()
    last = len(bench.network.layers) - 1
    faults = [f"copy{copy}.layer{last}.bias[0].bit0=flip" for copy in range(min(bench.layout.copies, 2))]
    healthy = await bench.check(patterns=2)
    await bench.driver.inject(faults[:1])
    one = await bench.check(faults[:1], patterns=2)
    await bench.driver.inject(faults)
    two = await bench.check(faults, patterns=2)
    if bench.design.redundancy == TMR:
        assert (one.accumulators == healthy.accumulators).all() and (one.disagree[:, 0] == 0b001).all()
        assert (two.accumulators != healthy.accumulators)[:, 0].all() and (two.disagree[:, 0] == 0b100).all()


@cocotb.test()
async def a_fault_survives_a_rewrite_and_vanishes_when_cleared(dut):
    bench = Bench(dut)
    await bench.driver.start()
    names = ("layer0.bias[0].bit1=flip", "layer0.weight[0,0].bit1=1")
    faults = [f"copy{copy}.{name}" for copy in range(bench.layout.copies) for name in names]
    await bench.driver.inject(faults)
    layers = [
        replace(
            n,
            weights=raw_values(bench.rng, n.weight_format, n.weights.shape),
            bias=raw_values(bench.rng, n.bias_format, n.units),
        )
        for n in bench.network.layers
    ]
    rewritten = replace(bench.design, network=replace(bench.network, layers=layers))
    await bench.driver.load(replace(bench.layout, design=rewritten))
    bench.scoreboard = Scoreboard(rewritten)
    faulty = await bench.check(faults, patterns=3)
    await bench.driver.inject()
    cleared = await bench.check(patterns=3)
    assert (faulty.copies[0].accumulators != cleared.copies[0].accumulators).any() or faulty.flags.all()
    await bench.driver.load(bench.layout)


def run_mlp(folder, network, x, scheme, lanes, hdl=None):
    save_network(network, folder / "network.json")
    case = {"scheme": vars(scheme), "lanes": lanes, "raw": network.encode(x).tolist()}
    (folder / "case.json").write_text(json.dumps(case))
    sources = write_design(Layout(Design(network, scheme), lanes), folder, hdl)
    return run_bench(sources, "stuckat_top", "test_mlp", folder, seed=SEED, waves=WAVES)


@pytest.mark.parametrize("name", CONFORMANCE)
@pytest.mark.parametrize(("scheme", "lanes"), [(SCHEMES[0], 1), (Redundancy(3), 2), (TMR, 3)], ids=str)
def test_conformance_networks(folder, name, scheme, lanes):
    assert len(run_mlp(folder, *conformance(name), scheme, lanes)) == 8


@pytest.mark.parametrize("n", range(16))
def test_random_networks(folder, n):
    assert len(run_mlp(folder, *random_network([SEED, n]), (*SCHEMES, *CODED)[n % 8], lanes=n % 7 + 1)) == 8


def extremes():
    """Every product is most negative times most negative, and all outputs tie."""
    word = Format(29, 0)
    formats = {"weight_format": word, "bias_format": word, "output_format": word}
    layer = FixedLayer(np.full((3, 31), word.min), np.full(3, word.max), **formats)
    return FixedNetwork([layer], "argmax", input_format=word), np.outer([word.min, word.max, 0], np.ones(31))


def test_the_widest_accumulator_and_argmax_ties(folder):
    network, x = extremes()
    assert network.accumulator_bits(0, copies=2) == 63
    assert len(run_mlp(folder, network, x, Redundancy(2), 2)) == 8
