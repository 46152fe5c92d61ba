"""Three users' designs, each in another style, under every stuck bit and through each command."""

import re
import shlex
from pathlib import Path
from xml.etree import ElementTree

import numpy as np
import pytest

import stuckat
from stuckat.testbench.benches.messages import BenchConfig
from stuckat.testbench.drill.benches import BenchSpec, run_drill_bench
from stuckat.testbench.drill.plan import DrillPlanner
from stuckat.testbench.drill.scripted import play_scripted
from user_designs import edit, lay_out, patterns, small_network

FILES = ("net.json", "data.npz")


@pytest.fixture
def run(cli):
    """Runs a command on one of the designs, which lie in a folder with a space in its name."""
    lay_out("my rtl")
    lay_out(".")
    return lambda command, name, *options: cli(command, *FILES, "--dut", f"my rtl/{name}.toml", *options)


def passes_every_stuck_bit(run, name, *options):
    result = run("cosim", name, "--exhaustive", "--jobs", 1, "--json", *options)
    assert result.status == 0, result.err
    assert (result.json["faults"], result.json["mismatches"]) == (43 * 8 * 2, 0)
    assert result.json["visible"] > 50
    assert result.json["drill"]["inferences"] > 0


@pytest.mark.parametrize("name", ["classifier", "pipeline"])
def test_every_stuck_bit_passes_on_icarus(run, name):
    passes_every_stuck_bit(run, name)


@pytest.mark.parametrize(
    ("file", "old", "new", "only", "fault"),
    [
        ("classifier.sv", "[7:0] magnitude", "[6:0] magnitude", 7, r"layer\d.weight\[\d,\d\].bit7=1"),
        ("pipeline.v", "SUM_BITS = 19", "SUM_BITS = 13", 7, r"layer\d.\w+\[.*\].bit7=\d"),
        ("serial.v", "if (word != 0)", "if (rom[address] != 0)", 0, r"layer0.weight\[\d,\d\].bit0=1"),
    ],
)
@pytest.mark.first(1)
def test_a_bug_that_only_a_fault_exposes_is_named_and_replayed(cli, run, file, old, new, only, fault):
    edit(f"my rtl/{file}", old, new)
    name = Path(file).stem
    assert run("predict", name).status == 0
    result = run("cosim", name, "--exhaustive", "--bit", only, "--no-drill", "--jobs", 1, "--json")
    first = result.json["first_mismatch"]
    assert result.status == 1
    assert re.fullmatch(fault, *first["faults"])
    replayed = cli(*shlex.split(first["replay"])[1:])
    assert replayed.status == 1
    assert f"{first['faults'][0]}, pattern {first['pattern']}" in replayed.out
    assert "$scope module user" in next(Path().glob("*.vcd")).read_text()


def test_logic_that_reads_another_copy_than_the_mapped_one_fails(run):
    edit("my rtl/serial.v", "<= ram[address]", "<= rom[address]")
    result = run("cosim", "serial", "--sample", 8, "--no-drill")
    assert result.status == 1
    assert "It gave the fault-free results" in result.out


def test_a_mismatch_that_only_the_drill_finds_gets_its_likely_cause(run):
    edit("my rtl/classifier.sv", "rounded > 127 ? 8'd127 : rounded[7:0]", "rounded[7:0]")
    np.savez(FILES[1], x=np.zeros((2, 4)))
    result = run("cosim", "classifier", "--fault", "none", "--drill")
    assert result.status == 1 and "the fault-free run of 2 patterns and a drill" in result.out
    assert (
        "on inputs of its own" in result.out and "your design wraps where the network saturates" in result.out
    )
    assert "Not exercised" not in result.out


def test_a_tie_that_only_a_fault_makes_is_blamed_on_the_decision(run):
    edit("my rtl/serial.v", "sum > best", "sum >= best")
    faults = [f"layer1.weight[{unit},{n}]=0" for unit in range(3) for n in range(5)]
    Path("faults.txt").write_text("\n".join([*faults, *(f"layer1.bias[{unit}]=0" for unit in range(3))]))
    result = run("cosim", "serial", "--faults", "faults.txt")
    assert result.status == 1 and "a tie goes to the lowest class" in result.out


def test_a_fault_that_does_not_land_is_an_error(run):
    edit("my rtl/pipeline.v", "integer i;", "integer i; always @(bias) bias = BIASES[8*u +: 8];")
    result = run("cosim", "pipeline", "--fault", "layer1.bias[2].bit3=flip")
    assert result.status == 1
    assert "the fault on layer1.bias[2] did not land" in result.err


@pytest.mark.parametrize(
    ("old", "new", "cause"),
    [
        ("m_valid = state == GIVE", "m_valid = state == GIVE && unit != 7", "hung"),
        ("default: if (m_ready)", "default:", "changed or withdrew an output while it was stalled"),
        ("default: if (m_ready)", "default: if (!m_ready) m_data <= 0; else", "while it was stalled"),
        (
            "m_data      <= narrowed",
            "m_data <= unit == 6 ? 8'bx : narrowed",
            "X or Z on m_data for pattern 0",
        ),
        ("{state, unit, term, address, sum} <= 0", "{unit, term, address, sum} <= 0", "X or Z on a valid"),
    ],
)
@pytest.mark.ci
def test_a_broken_stream_is_named(run, old, new, cause):
    edit("my rtl/serial.v", old, new)
    result = run("cosim", "serial", "--sample", 1, "--pattern", 0)
    assert result.status == 1
    assert cause in result.err


@pytest.mark.parametrize("name", ["classifier", "pipeline", "serial"])
@pytest.mark.ci
def test_the_drill_gives_the_same_through_cocotb_and_through_the_verilog_adapter(run, name):
    design, simulator = stuckat.Design(small_network()), stuckat.Icarus(dut=f"my rtl/{name}.toml")
    device = simulator.device(design)
    exercises = list(DrillPlanner(design, device, np.random.default_rng(0), share=0.3))
    scripted = play_scripted(design, simulator, device, exercises)
    orders = BenchConfig(device.top.subject, 0, 1.0, exercises)
    driven = run_drill_bench(
        BenchSpec("exercises", "exercises", device.top), orders, 60, None
    ).result.observations
    assert any(exercise.faults for exercise in exercises)
    for by_adapter, by_cocotb in zip(scripted, driven, strict=True):
        assert (by_adapter.mismatch, by_cocotb.mismatch) == (None, None)
        assert by_adapter.run.shown == by_cocotb.run.shown


def test_the_drill_names_only_what_the_design_has(run):
    text = run("cosim", "classifier", "--sample", 1).out
    assert not re.search("stalled|late input|resets|written at|saboteur|overflows", text)


@pytest.mark.parametrize("file", ["pipeline.v", "constants.vh", "layer0_biases.hex"])
@pytest.mark.ci
def test_a_checkpoint_is_not_resumed_after_an_edit(run, file):
    def interrupted():
        with stuckat.Checkpoint("saved") as checkpoint:
            on = stuckat.Icarus(dut="my rtl/pipeline.toml")
            execution = stuckat.Execution(jobs=1, checkpoint=checkpoint)
            stuckat.cosim(small_network(), patterns(2), sample=2, drill=False, on=on, execution=execution)
            raise InterruptedError

    for _ in range(2):
        with pytest.raises(InterruptedError):
            interrupted()
    with Path("my rtl", file).open("a") as text:
        text.write("// edited\n")
    with pytest.raises(stuckat.InputError, match="cannot resume"):
        interrupted()


def test_a_campaign_writes_its_files_and_equals_the_engine(cli, run):
    only = ("--part", "bias", "--bit", 7)
    files = ("-o", "rtl.csv", "--junit", "junit.xml", "--report", "page.html")
    assert run("faults", "pipeline", "--on", "icarus", *only, *files).status == 0
    assert cli("faults", *FILES, *only, "-o", "engine.csv").status == 0
    on_rtl, on_engine = (np.genfromtxt(name, delimiter=",", names=True) for name in ("rtl.csv", "engine.csv"))
    assert on_rtl["wrong"].tolist() == on_engine["wrong"].tolist() != [0] * 16
    assert {suite.get("failures") for suite in ElementTree.parse("junit.xml").iter("testsuite")} == {"0"}
    assert "pipeline" in Path("page.html").read_text()


@pytest.mark.long
def test_every_stuck_bit_passes_on_verilator_and_coverage_names_the_users_files(run):
    passes_every_stuck_bit(run, "serial", "--on", "verilator", "--coverage", "coverage.dat")
    files = set(re.findall("\x01f\x02([^\x01]*)", Path("coverage.dat").read_text()))
    assert files == {str(Path("my rtl/serial.v").resolve())}


@pytest.mark.long
def test_verilator_takes_over_where_icarus_cannot_compile(run):
    edit(
        "my rtl/serial.v",
        "assign m_valid = state == GIVE;",
        "assign m_valid = state inside {GIVE};",
    )
    result = run("cosim", "serial", "--sample", 4, "--json")
    assert (result.status, result.json["target"]) == (0, "verilator") and "shows no X" in result.err
    assert run("cosim", "serial", "--on", "icarus").refused("give --on verilator")
