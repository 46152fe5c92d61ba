"""The whole design, cycle by cycle, through the driver, monitor and scoreboard that users get."""

import json
import random
from dataclasses import replace
from itertools import pairwise
from pathlib import Path

import cocotb
import numpy as np
import pytest
from cocotb.triggers import ClockCycles

from benches import SEED, WAVES, armable_faults, mutant, parameter
from cases import CODED, CONFORMANCE, SCHEMES, conformance, random_network, raw_values
from stuckat import (
    TMR,
    CheckError,
    Design,
    FixedLayer,
    FixedNetwork,
    Format,
    Redundancy,
    load_network,
    save_network,
)
from stuckat.rtl.parameters import mlp_parameters
from stuckat.testbench import Driver, Layout, Monitor, Scoreboard, run_bench, write_design


class Bench:
    def __init__(self, dut, idle=0.0, stall=0.0):
        case = json.loads(Path("case.json").read_text())
        self.network = load_network("network.json")
        self.design = Design(self.network, Redundancy(**case["scheme"]), lanes=case["lanes"])
        self.layout = Layout(self.design, all_sites=case["all_sites"])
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

    async def rewrite(self):
        """Write other weights and biases, and expect their results from now on."""
        layers = [
            replace(
                n,
                weights=raw_values(self.rng, n.weight_format, n.weights.shape),
                bias=raw_values(self.rng, n.bias_format, n.units),
            )
            for n in self.network.layers
        ]
        rewritten = replace(self.design, network=replace(self.network, layers=layers))
        await self.driver.load(replace(self.layout, design=rewritten))
        self.scoreboard = Scoreboard(rewritten)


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
        faults = armable_faults(bench.rng, bench.layout, count)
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
    await bench.rewrite()
    faulty = await bench.check(faults, patterns=3)
    await bench.driver.inject()
    cleared = await bench.check(patterns=3)
    assert (faulty.copies[0].accumulators != cleared.copies[0].accumulators).any() or faulty.flags.all()
    await bench.driver.load(bench.layout)


@cocotb.test()
async def writes_and_faults_reach_the_highest_addresses(dut):
    bench = Bench(dut)
    await bench.driver.start()
    await bench.rewrite()
    healthy = await bench.check(patterns=3)
    copy = bench.layout.copies - 1
    for k, layer in enumerate(bench.network.layers):
        place, unit = f"copy{copy}.layer{k}", layer.units - 1
        # Two bits, so that a code cannot hide them.
        words = (f"weight[{unit},{layer.fan_in - 1}]", f"bias[{unit}]")
        faults = [f"{place}.{word}.bit{bit}=flip" for word in words for bit in (0, 1)]
        if k < bench.network.last:
            faults.append(f"{place}.node[{unit}]=1")
        await bench.driver.inject(faults)
        faulty = await bench.check(faults, patterns=3)
        assert (faulty.copies[copy].accumulators != healthy.copies[copy].accumulators).any()
    await bench.driver.load(bench.layout)


def run_mlp(folder, network, x, scheme, lanes, hdl=None, only=r"^(?!.*reach_the_highest)", all_sites=False):
    save_network(network, folder / "network.json")
    case = {"scheme": vars(scheme), "lanes": lanes, "all_sites": all_sites, "raw": network.encode(x).tolist()}
    (folder / "case.json").write_text(json.dumps(case))
    sources = write_design(Layout(Design(network, scheme), lanes, all_sites=all_sites), folder, hdl)
    return run_bench(sources, "stuckat_top", "hdl.test_mlp", folder, test_filter=only, seed=SEED, waves=WAVES)


@pytest.mark.parametrize("name", CONFORMANCE)
@pytest.mark.parametrize(("scheme", "lanes"), [(SCHEMES[0], 1), (Redundancy(3), 2), (TMR, 3)], ids=str)
@pytest.mark.first(7)
def test_conformance_networks(folder, name, scheme, lanes):
    assert len(run_mlp(folder, *conformance(name), scheme, lanes)) == 8


@pytest.mark.parametrize("n", range(16))
@pytest.mark.first(4)
def test_random_networks(folder, n):
    assert len(run_mlp(folder, *random_network([SEED, n]), (*SCHEMES, *CODED)[n % 8], lanes=n % 7 + 1)) == 8


def test_row_ecc_with_all_sites(folder):
    assert len(run_mlp(folder, *conformance("relu-argmax"), Redundancy(ecc_row=True), 3, all_sites=True)) == 8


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


def large():
    """Six layers, each with its own width of word. On 9 lanes, weights and biases both pass row 256."""
    rng, value = np.random.default_rng(SEED), Format(8, 4)
    widths, layers = (2, 261, 9, 9, 9, 9, 9), []
    for k, (fan_in, units) in enumerate(pairwise(widths)):
        word = Format(4 + k, 3 + k)
        formats = {"weight_format": word, "bias_format": word, "output_format": value}
        weights, bias = raw_values(rng, word, (units, fan_in)), raw_values(rng, word, units)
        layers.append(FixedLayer(weights, bias, "linear", **formats))
    network = FixedNetwork(layers, "argmax", input_format=value, overflow="wrap")
    return network, value.real(rng.integers(1, value.max, (3, widths[0])))


@pytest.mark.parametrize("scheme", [SCHEMES[0], CODED[0]], ids=str)
@pytest.mark.first(1)
def test_the_highest_rows_lanes_and_layers(folder, scheme):
    network, x = large()
    layout = Layout(Design(network, scheme), 9)
    assert layout.address(5, "weight", (8, 8)) == (354, 8) and layout.address(5, "bias", (8,)) == (305, 0)
    assert len(run_mlp(folder, network, x, scheme, 9, only="reach_the_highest")) == 1


LOST_BITS = {
    "row of a write": (
        "store",
        "(write), .wr_row(row[ROW_BITS-1:0])",
        "(write), .wr_row({1'b0, row[ROW_BITS-2:0]})",
    ),
    "row of the check bits": ("store", "(extra_write_row)", "({2'b0, extra_write_row[ROW_BITS-2:0]})"),
    "lane of a write": ("memory", "wr_lane == lane[15:0]", "wr_lane[2:0] == lane[15:0]"),
    "layer of a write": ("layer_codes", "? wr_layer[INDEX_BITS-1:0]", "? wr_layer[INDEX_BITS-2:0]"),
    "row of a fault": ("store", ".arm_row(row[ROW_BITS-1:0])", ".arm_row({1'b0, row[ROW_BITS-2:0]})"),
    "lane of a fault": ("store", ".arm_lane(lane)", ".arm_lane(lane & 16'd7)"),
    "unit of a fault": ("mask_saboteur", "<= arm_row[ROW_BITS-1:0]", "<= arm_row[ROW_BITS-2:0]"),
}


@pytest.mark.parametrize("address", LOST_BITS)
@pytest.mark.first(1)
def test_an_address_that_loses_its_top_bit_is_caught(folder, address):
    module, old, new = LOST_BITS[address]
    hdl = mutant(folder, f"stuckat_{module}.v", old, new)
    with pytest.raises(CheckError, match=r"did not pass: with .* in the model"):
        run_mlp(folder, *large(), CODED[0], 9, hdl, only="reach_the_highest")
