"""Self-check: the RTL's alarm is the golden model's, and it never rises without a fault."""

import random
from contextlib import suppress
from itertools import count, islice

import cocotb
import numpy as np
import pytest
from cocotb.triggers import FallingEdge, RisingEdge, Timer

from benches import SEED, WAVES, checked, cycle, known, mutant, start_clock
from cases import conformance, deployed_network, random_network
from hdl.test_all_sites import fault_sets
from hdl.test_lint import lint
from stuckat import Design, FixedLayer, FixedNetwork, Format, Icarus, InputError, Redundancy
from stuckat.faults.kinds import KINDS
from stuckat.faults.names import resolve
from stuckat.hardware.link.identity import write_board_design
from stuckat.rtl import commands
from stuckat.spec.golden import run_design
from stuckat.spec.redundancy.codes import ALARM
from stuckat.spec.sites.catalog import REGISTERS
from stuckat.testbench import Injector, Layout, run_bench, write_design
from stuckat.testbench.drill.run import run_drill

CODES = ({}, {"ecc": True}, {"ecc_row": True}, {"triplicate": (2,)})


def designs(seed):
    for n in count():
        network, x = (deployed_network if n % 3 else random_network)(1000 * seed + n)
        with suppress(InputError):
            scheme = Redundancy(self_check=True, **CODES[n % len(CODES)])
            yield Design(network, scheme, lanes=n % 5 + 1), network.encode(x[:3])


def seeded(n, seed=SEED):
    return next(islice(designs(seed), n, None))


@pytest.mark.parametrize("n", range(4))
@pytest.mark.first(1)
def test_the_alarm_is_the_models_under_every_kind_of_fault(n):
    design, x = seeded(n)
    sets = fault_sets(design, np.random.default_rng(SEED), KINDS)
    alarms = np.hstack([run_design(design, x, faults).flags & ALARM for faults in sets])
    assert alarms.any() and not alarms.all()
    assert checked(design, Icarus(), x, sets).mismatch is None


@pytest.mark.parametrize("n", range(4))
def test_it_is_clean_under_verilator(folder, n):
    assert lint(folder, "stuckat_board", write_board_design(Layout(seeded(n)[0], slots=n), folder, 104)) == []


def test_stalls_gaps_resets_and_writes_raise_no_alarm():
    design = Design(conformance("one-one-one")[0], Redundancy(self_check=True, ecc=True), lanes=1)
    drill = run_drill(design, Icarus(), SEED)
    assert drill.mismatches == 0
    assert all(drill.counts[name] for name in ("alarms", "resets", "writes", "gap_cycles", "stall_cycles"))
    assert all(drill.counts[f"{name}_upsets"] for name in ("sum", "unit", "beat", "handshake"))
    assert drill.counts["dead_checkers"] == 11 and drill.counts["spoilt_values"]


@pytest.mark.parametrize(
    ("module", "line", "buggy_line"),
    [
        ("checker", "wrong_sum | wrong_result", "wrong_result"),
        ("checker", "wrong_sum | wrong_result", "wrong_sum"),
        ("residue_lanes", "&residue ? 5'd0 : residue", "residue"),
    ],
)
def test_a_broken_checker_is_caught(folder, module, line, buggy_line):
    """Unit 0's products cancel, so its sum has both residues of zero; and no later sum shows a fault in unit 1."""
    word = Format(8, 4)
    formats = {"weight_format": word, "bias_format": word, "output_format": word}
    layers = [
        FixedLayer(np.array([[7, -5], [3, -2]]), np.array([2, 3]), "relu", **formats),
        FixedLayer(np.array([[1, 0]]), np.array([-1]), "linear", **formats),
    ]
    design = Design(FixedNetwork(layers, "sign", input_format=word), Redundancy(self_check=True), lanes=2)
    sets = [resolve(design, [f"layer0.{fault}"]) for fault in ("weight[0,1].bit0=flip", "node[1]=top")]
    hdl, x = mutant(folder, f"stuckat_{module}.v", line, buggy_line), np.array([[5, 7]])
    assert checked(design, Icarus(hdl=hdl), x, [[], *sets]).mismatch.difference.quantity == "flag word"


def level_layout():
    return Layout(
        Design(conformance("relu-argmax")[0], Redundancy(self_check=True, ecc=True)), lanes=2, slots=1
    )


async def traffic(dut, cycles, rst=lambda: 0, command=lambda: None):
    """Any inputs, with gaps and stalls. Gives `alarm` in each cycle, and the inferences that ended."""
    levels, ended = [], 0
    for _ in range(cycles):
        given = command()
        await cycle(
            dut,
            rst=rst(),
            cfg_valid=given is not None,
            cfg_command=int(given or 0),
            s_axis_tdata=random.getrandbits(len(dut.s_axis_tdata)),
            s_axis_tvalid=random.random() < 0.7,
            m_axis_tready=(ready := random.random() < 0.6),
        )
        levels.append(known(dut.alarm))
        ended += ready and dut.m_axis_tvalid.value == 1 and dut.m_axis_tlast.value == 1
    return levels, ended


@cocotb.test()
async def the_alarm_needs_a_fault_and_holds_until_reset(dut):
    layout = level_layout()

    def write():
        site, k = random.choice(REGISTERS), random.randrange(len(layout.network.layers))
        place = tuple(map(random.randrange, site.shape(layout.design, k)))
        raw = random.randint(*site.format(layout.network.layers[k]).word_range)
        return commands.Write(site, k, place, raw).command(layout) if random.random() < 0.2 else None

    await start_clock(dut)
    await traffic(dut, 1, rst=lambda: 1)
    levels, ended = await traffic(dut, 4000, lambda: random.random() < 0.015, write)
    assert not any(levels) and ended > 10
    given = iter(commands.arm(layout, resolve(layout.design, ["layer0.bias[0].bit6=flip"])))
    assert not any((await traffic(dut, 300, command=lambda: next(given, None)))[0])
    given = iter(commands.arm(layout, resolve(layout.design, ["layer0.node[0]=top"])))
    levels, _ = await traffic(dut, 600, command=lambda: next(given, None))
    assert levels[-1] and levels == sorted(levels)
    assert all((await traffic(dut, 300, command=commands.Command))[0])
    await traffic(dut, 1, rst=lambda: 1)
    assert not any((await traffic(dut, 300))[0])


@cocotb.test()
@cocotb.parametrize(edge=[RisingEdge, FallingEdge])
async def an_upset_lands_at_either_edge(dut, edge):
    """This register loads in every cycle."""
    await start_clock(dut)
    await traffic(dut, 2, rst=lambda: 1)
    register = dut.mlp.g_copy[0].core.result_stage.trace_valid
    await edge(dut.clk)
    Injector(dut, level_layout()).flip(register, 1)
    await Timer(1, "ns")
    assert known(register) == 1


def test_the_alarm_as_a_level(folder):
    sources = write_design(level_layout(), folder)
    assert run_bench(sources, "stuckat_top", "hdl.test_self_check", folder, seed=SEED, waves=WAVES)
