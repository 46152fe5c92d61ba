"""`gates --dut` with the data alone."""

import csv
import shlex
from pathlib import Path

import numpy as np
import pytest

import stuckat
from user_designs import edit, lay_out, patterns, small_network

RAW = (16 * patterns(8)).astype(int)
DRIVER = """from cocotb.triggers import RisingEdge

async def infer(dut, x, take):
    for word in x:
        dut.s_valid.value, dut.s_data.value = 1, word & 255
        await RisingEdge(dut.clk)
        while not dut.s_ready.value:
            await RisingEdge(dut.clk)
    dut.s_valid.value, dut.m_ready.value = 0, 1
    for _ in range(3):
        await RisingEdge(dut.clk)
        while not dut.m_valid.value:
            await RisingEdge(dut.clk)
        take(dut.m_data)
    take(dut.m_class, decision=True)
"""


@pytest.fixture(autouse=True)
def files(cli):
    lay_out(".", small_network("none"))
    np.savetxt("raw.csv", RAW, "%d", ",")


def outcomes(path):
    lines = [line for line in Path(path).read_text().splitlines() if not line.startswith("#")]
    return {row["fault"]: row["outcome"] for row in csv.DictReader(lines)}


@pytest.mark.long
def test_each_fault_fares_as_with_a_network_that_allows_no_error(cli):
    options = ("--dut", "pipeline.toml", "--sample", 400, "--json")
    assert cli("gates", "net.json", "data.npz", *options, "-o", "with.csv").status == 0
    result = cli("gates", "raw.csv", *options, "-o", "without.csv")
    assert (result.status, result.json["network_sha256"]) == (0, None)
    assert outcomes("with.csv") == outcomes("without.csv") and result.json["silent"] > 50
    reals = cli("gates", "data.npz", "--input-format", "s8/4", *options)
    assert reals.json["silent"] == result.json["silent"]


@pytest.mark.ci
def test_both_ports_of_a_stream_count_and_the_replay_command_runs(cli):
    result = cli("gates", "raw.csv", "--dut", "serial.toml", "--beats", 3, "-o", "g.csv", "--patterns", 4)
    assert result.status == 0 and "No network: a pattern is 4 words of 8 bits" in result.out
    assert "Formats" not in result.out
    for port in ("m_data", "m_class"):
        assert "silent" in {outcome for fault, outcome in outcomes("g.csv").items() if fault.startswith(port)}
    command = shlex.split(result.out.partition("with a waveform: ")[2].splitlines()[0])
    assert cli(*command[1:]).status == 0


@pytest.mark.ci
def test_too_few_beats_fail(cli):
    result = cli("gates", "raw.csv", "--dut", "serial.toml", "--sample", 5)
    assert result.status == 1 and "--beats" in result.err


@pytest.mark.ci
def test_a_driver_needs_no_beats():
    Path("bench.py").write_text(DRIVER)
    head = Path("serial.toml").read_text().partition("[input]")[0]
    Path("driven.toml").write_text(f'{head}driver = "bench.py"\n')
    campaign = stuckat.run_gates(None, RAW[:3], dut="driven.toml", sample=300)
    assert campaign.silent > 20 and campaign.hung > 0 and campaign.masked > 20


@pytest.mark.ci
def test_a_netlist_that_is_not_the_design_fails(cli):
    edit(
        "pipeline.v",
        "assign y[8*u +: 8] = out;",
        "`ifdef SYNTHESIS\nassign y[8*u +: 8] = ~out;\n`else\nassign y[8*u +: 8] = out;\n`endif",
    )
    result = cli("gates", "raw.csv", "--dut", "pipeline.toml")
    assert result.status == 1 and "does not behave as the design does" in result.err


@pytest.mark.ci
def test_a_column_that_is_named_as_a_label_is_no_input(cli):
    np.savetxt(
        "labelled.csv",
        np.column_stack([RAW, np.arange(8) % 2]),
        "%d",
        ",",
        header="a,b,c,d,label",
        comments="",
    )
    result = cli("gates", "labelled.csv", "--dut", "serial.toml", "--beats", 3, "--sample", 5)
    assert "a pattern is 4 words" in result.out, result


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        (("raw.csv",), "only with --dut"),
        (("net.json", "--dut", "serial.toml"), "give DATA after it"),
        (("data.npz", "--dut", "serial.toml"), "must be raw integers"),
        (("data.npz", "--dut", "serial.toml", "--input-format", "s8/7"), "do not fit s8/7"),
        (("small.npy", "--dut", "serial.toml"), "may have 2 or 4 or 8 bits"),
        (("large.npy", "--dut", "serial.toml"), "cannot carry"),
        (("raw.csv", "--dut", "serial.toml", "--tmr"), "need a network"),
        (("raw.csv", "--dut", "serial.toml", "--compact"), "without a network"),
        (("net.json", "data.npz", "--beats", 2), "with no network"),
    ],
)
def test_bad_input_is_refused(cli, arguments, cause):
    np.save("small.npy", RAW & 3)
    np.save("large.npy", RAW * 100)
    result = cli("gates", *arguments)
    assert result.status == 2 and cause in result.err.splitlines()[-1], result
