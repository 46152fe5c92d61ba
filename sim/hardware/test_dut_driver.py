"""A user's design behind their own cocotb driver: under Icarus, and as a replay on Verilator and on gates."""

import shutil
from pathlib import Path

import numpy as np
import pytest

import stuckat
from stuckat.hardware.simulation import simulator
from stuckat.hardware.tools.verilator import verilator_version
from user_designs import DUTS, edit

X = np.array([[1, 2], [5, -3], [-4, 6]])
WORD = stuckat.Format(4, 0)
LAYER = stuckat.FixedLayer(
    [[2, -3], [0, 3]], [-2, 1], weight_format=WORD, bias_format=WORD, output_format=stuckat.Format(10, 0)
)
NETWORK = stuckat.FixedNetwork([LAYER], "argmax", input_format=WORD, decides_on="outputs")
TOML = """top = "loaded"
sources = ["loaded.v"]
clock = "clk"
reset = "rst"
patience = 100
driver = "bench.py"
parameters = { NARROW = 0 }
[registers]
"layer0.weight" = "w[2 * {unit} + {input}]"
"layer0.bias" = "b[{unit}]"
"""
DRIVER = """from cocotb.triggers import ClockCycles, RisingEdge

async def write(dut, first, words):
    for address, word in enumerate(words, first):
        dut.write.value, dut.address.value, dut.data.value = 1, address, word & 15
        await RisingEdge(dut.clk)
    dut.write.value = 0

async def setup(dut):
    await write(dut, 0, [2, -3, 0, 3, -2, 1])

async def infer(dut, x, take):
    await write(dut, 6, x)
    dut.start.value = 1
    await RisingEdge(dut.clk)
    dut.start.value = 0
    await RisingEdge(dut.done)
    for unit in range(2):
        dut.address.value = unit
        await ClockCycles(dut.clk, 2)
        take(dut.y)
    take(dut.best, decision=True)
"""
SIMULATORS = ["icarus", pytest.param("verilator", marks=pytest.mark.long)]
EXAMPLE = Path(__file__).parents[2] / "examples" / "blobs"


@pytest.fixture
def run(cli):
    shutil.copy(DUTS / "loaded.v", ".")
    Path("d.toml").write_text(TOML)
    Path("bench.py").write_text(DRIVER)
    stuckat.save_network(NETWORK, "net.json")
    np.save("x.npy", X)
    return lambda command, *options: cli(command, "net.json", "x.npy", "--dut", "d.toml", *options)


@pytest.mark.parametrize("on", SIMULATORS)
def test_every_stuck_bit_of_loaded_weights_agrees(run, on):
    result = run("cosim", "--exhaustive", "--on", on, "--json")
    assert (result.status, result.json["mismatches"], result.json["visible"]) == (0, 0, 24), result


@pytest.mark.parametrize("on", SIMULATORS)
def test_a_bug_that_only_a_fault_shows_is_found(run, on):
    edit("d.toml", "NARROW = 0", "NARROW = 1")
    assert run("cosim", "--fault", "none", "--on", on).status == 0
    result = run("cosim", "--exhaustive", "--on", on, "--junit", "j.xml")
    assert result.status == 1 and "First mismatch: layer0.weight[0,0].bit2=1" in result.out
    assert "<failure" in Path("j.xml").read_text()


def test_bits_above_the_word_count_only_with_output_bits(run):
    edit("loaded.v", "output reg [9:0] y", "output reg [11:0] y")
    edit("loaded.v", "y <= sums[address[0]];", "y <= {2'b01, sums[address[0]]};")
    result = run("cosim", "--fault", "none")
    assert result.status == 0 and "no bit above a score's word" in result.out
    edit("d.toml", "patience = 100", "output.bits = 12")
    assert run("cosim", "--fault", "none").status == 1


@pytest.mark.ci
def test_only_the_faults_that_change_the_timing_leave_the_replay(run, monkeypatch):
    """Those that make the zero weight something else, or make 2 zero."""
    rerun, run_driver = [], simulator.run_driver

    def spy(job, *others):
        rerun.extend(str(fault) for (fault,) in job.fault_sets)
        return run_driver(job, *others)

    monkeypatch.setattr(simulator, "run_driver", spy)
    assert run("cosim", "--exhaustive", "--on", "verilator", "--jobs", 1).status == 0
    expected = ["layer0.weight[0,0].bit1=0", *(f"layer0.weight[1,0].bit{bit}=1" for bit in range(4))]
    assert sorted(rerun) == expected


@pytest.mark.ci
def test_gates_replay_the_driver_and_icarus_agrees(run):
    result = run("gates", "-o", "g.csv", "--json")
    assert (result.status, result.json["warnings"]) == (0, []), result
    rows = Path("g.csv").read_text().splitlines()
    for verdict in ("masked", "silent", "hung"):
        name = next(row for row in rows if verdict in row).split(",")[0].strip('"')
        replay = run("gates", "--fault", name, "--json")
        assert (replay.status, replay.json["replayed"][0]["outcome"]) == (0, verdict)
    assert "counts as hung" in run("gates", "--sample", 10).out


@pytest.mark.parametrize("dropped", ["take(dut.y)", "take(dut.best, decision=True)"])
@pytest.mark.long
def test_the_scores_or_the_decision_alone_will_do(run, dropped):
    edit("bench.py", dropped, "pass")
    assert run("cosim", "--sample", 6).status == 0
    assert run("gates", "--sample", 200, "--json").json["silent"] > 0
    edit("loaded.v", "sums[1] <= b[1];", "sums[1] <= b[1] + 100;")
    assert run("cosim", "--fault", "none").status == 1


@pytest.mark.parametrize(
    ("old", "new", "cause"),
    [
        ("[2, -3, 0,", "[2, -3, 1,", "differ from the network's"),
        ("RisingEdge(dut.done)", "RisingEdge(dut.rst)", "the RTL hung: pattern 0"),
        ("dut.address.value = unit", "dut.address.value = 0", "First mismatch"),
        ("await write(dut, 6, x)", "pass", "X or Z on y"),
        ("take(dut.y)", "assert unit == 0, 'mine'", "bench.py:21: AssertionError: mine"),
    ],
)
@pytest.mark.ci
def test_a_wrong_run_fails(run, old, new, cause):
    edit("bench.py", old, new)
    result = run("cosim", "--sample", 2)
    assert result.status != 0 and cause in result.out + result.err, result


@pytest.mark.parametrize(
    ("file", "old", "new", "cause"),
    [
        ("bench.py", "def infer", "def inference", "has no `async def infer"),
        ("bench.py", "take(dut.y)", "take(5)", "take needs an output port"),
        ("bench.py", "take(dut.y)", "take(dut.data)", "take needs an output port"),
        ("bench.py", "take(dut.y)", "take(dut.z)", "bench.py:21: AttributeError"),
        ("bench.py", "take(dut.y)", "take(dut.y", "SyntaxError"),
        ("bench.py", "range(2)", "range(3)", "do not hold the network's 2 scores"),
        ("bench.py", "range(2)", "range(1 + (x[0] > 0))", "the same ports for every pattern"),
        ("d.toml", "bench.py", "gone.py", "gone.py"),
        ("d.toml", "patience = 100", 'input.data = "data"', "in place of [input] and [output]"),
    ],
)
@pytest.mark.ci
def test_a_wrong_driver_is_refused(run, file, old, new, cause):
    edit(file, old, new)
    result = run("cosim", "--sample", 2)
    assert result.refused(cause), result


def test_an_x_counts_only_in_the_bits_that_are_compared(run):
    edit("loaded.v", "output reg [9:0] y", "output reg [11:0] y")
    edit("loaded.v", "y <= sums[address[0]];", "y <= {2'bx, sums[address[0]]};")
    edit("bench.py", "take(dut.y)", "int(dut.y.value), take(dut.y)")
    assert run("cosim", "--sample", 2).status == 0
    edit("d.toml", "patience = 100", "output.bits = 12")
    assert "X or Z on y for pattern 0" in run("cosim", "--sample", 2).err


@pytest.mark.parametrize("on", SIMULATORS)
@pytest.mark.ci
def test_words_that_the_driver_holds_are_faulted_as_it_sends_them(run, on):
    edit("bench.py", "async def setup", "W = [[2, -3], [0, 3]]\nasync def setup")
    edit("bench.py", "[2, -3, 0, 3,", "[*W[0], *W[1],")
    edit("d.toml", "w[2 * {unit} + {input}]", "driver:W[{unit}][{input}]")
    result = run("cosim", "--exhaustive", "--on", on, "--json")
    assert (result.status, result.json["mismatches"], result.json["visible"]) == (0, 0, 24), result
    edit("d.toml", "NARROW = 0", "NARROW = 1")
    assert "First mismatch: layer0.weight[0,0].bit2=1" in run("cosim", "--exhaustive", "--on", on).out
    edit("d.toml", "driver:W", "driver:V")
    assert run("cosim", "--on", on).refused("has no integer driver:V[0][0]")


@pytest.fixture
def on_ports(run):
    """The weights come in on a port, which the driver sets once."""
    edit("loaded.v", "input [3:0] data,", "input [3:0] data,\n    input [15:0] weights,")
    edit("loaded.v", ": w[n[1:0]];", ": weights[4 * n[1:0] +: 4];")
    edit("bench.py", "async def setup(dut):", "async def setup(dut):\n    dut.weights.value = 0x30D2")
    edit("d.toml", "w[2 * {unit} + {input}]", "weights[8 * {unit} + 4 * {input} +: 4]")
    return run


@pytest.mark.parametrize("on", SIMULATORS)
def test_weights_on_a_port_are_faulted(on_ports, on):
    result = on_ports("cosim", "--exhaustive", "--on", on, "--json")
    assert (result.status, result.json["mismatches"], result.json["visible"]) == (0, 0, 24), result
    both = ("layer0.weight[0,0].bit0=1", "layer0.weight[1,1].bit3=1")
    assert on_ports("predict", "--on", on, "--fault", both[0], "--fault", both[1]).status == 0


def test_weights_on_a_port_do_not_become_constants_of_the_netlist(on_ports):
    mapped = on_ports("gates", "--sample", 1, "--json").json["gates"]
    edit("d.toml", '"layer0.weight"', "#")
    assert on_ports("gates", "--sample", 1, "--json").json["gates"] == mapped


@pytest.mark.ci
def test_of_probabilities_only_the_likeliest_class_is_compared(run):
    edit("bench.py", "take(dut.best, decision=True)", "pass")
    edit("d.toml", "patience = 100", 'output.holds = "probabilities"')
    edit("loaded.v", "y <= sums[address[0]];", "y <= 300 + (sums[address[0]] >>> 2);")
    result = run("cosim", "--exhaustive")
    assert result.status == 0 and "only the likeliest class" in result.out
    assert run("gates", "--sample", 200, "--json").json["silent"] > 0
    edit("loaded.v", "300 +", "300 -")
    result = run("cosim", "--fault", "none")
    assert result.status == 1 and "the decision is" in result.out


def test_a_design_that_icarus_cannot_compile_runs_its_driver_on_a_recent_verilator(run):
    edit(
        "loaded.v",
        "reg [2:0] n;",
        "reg [2:0] n;\n    typedef struct { logic a; } pair_t;\n    pair_t pair = '{default: 0};",
    )
    result = run("cosim", "--exhaustive", "--json")
    if verilator_version() < (5, 36):
        assert result.status == 2 and "cocotb needs Verilator 5.036" in result.err
    else:
        assert (result.status, result.json["mismatches"], result.json["visible"]) == (0, 0, 24), result
        edit("d.toml", "NARROW = 0", "NARROW = 1")
        assert "First mismatch: layer0.weight[0,0].bit2=1" in run("cosim", "--exhaustive").out


@pytest.mark.long
def test_degrade_and_assess_take_a_driver(run):
    assert run("degrade", "--rate", 0.1, "--trials", 4, "--on", "icarus").status == 0
    parts = run("assess", "--json").json["parts"]
    assert {"weights", "biases"} < {part["name"] for part in parts}
    assert sum(part["silent"] for part in parts if part["kind"] == "logic") > 0


@pytest.mark.long
def test_a_driver_that_goes_round_the_ports_has_no_replay(run):
    edit("bench.py", "await write(dut, 6, x)", "dut.x[0].value, dut.x[1].value = x")
    assert run("cosim", "--sample", 2).status == 0
    result = run("cosim", "--sample", 2, "--on", "verilator")
    assert result.status == 1 and "differs from its own run" in result.err


@pytest.mark.parametrize("on", SIMULATORS)
@pytest.mark.long
def test_the_axi_example_gives_what_its_core_does(cli, on):
    def figures(description):
        files = (EXAMPLE / "network.json", EXAMPLE / "data.csv")
        result = cli("cosim", *files, "--dut", EXAMPLE / description, "--on", on, "--sample", 5, "--json")
        return result.status, result.json["inferences"], result.json["visible"]

    assert figures("blobs_axi.toml") == figures("blobs.toml") and figures("blobs.toml")[0] == 0
