"""A design's own checks fail a run without a fault, and are counted under one. Both simulators say the same."""

import re
from pathlib import Path

import pytest

import stuckat
from benches import mutant
from stuckat.hardware.tools.assertions import (
    FAULT_FREE,
    FAULTY,
    failed_assertions,
    has_assertions,
    with_errors_only,
)
from stuckat.hardware.tools.build import Build
from user_designs import lay_out, patterns, small_network

#: mode.hex chooses the check, so that Verilator builds it once. Without a fault, no first score is above `HIGHEST`.
VERILOG = """module top (input clk, rst, go, output reg done, input [31:0] x, output reg [23:0] y);
    reg [7:0] mode [0:0];
    wire [23:0] s; sums core (x, s, );
    wire is_low = $signed(y[7:0]) <= `HIGHEST;
    reg is_spoilt, unused;
    initial begin
        $readmemh("mode.hex", mode);
        if (mode[0] == 1) $error("at the start");
    end
    always @(posedge clk) begin
        {done, y} <= {go && !rst, s};
        is_spoilt <= !rst && (is_spoilt || (done && !is_low));
        unique case (y[1:0]) 0: unused <= 0; endcase
        if (done && mode[0] == 2) $error("plain, with %0d", 7);
        if (done && mode[0] == 3) assert (y[0] != y[0]);
        if (done && mode[0] == 4) $fatal(1, "not $fatal in a string");
        if (done && mode[0] == 5) assert (is_low) else $error("too high");
        if (done && mode[0] == 6 && !is_low) begin $fatal(0, "too high"); $finish; end
        if (is_spoilt && mode[0] == 7) $error("too high");
    end
endmodule
"""
KEYS = """top = "top"
sources = ["top.sv", "sums.v"]
clock = "clk"
reset = "rst"
input = {data = "x", valid = "go"}
output = {data = "y", valid = "done"}
registers = {"layer1.bias" = "core.b1[{unit}]"}
"""
SIMULATORS = ["icarus", "verilator"]


def first_scores(*faults):
    return stuckat.predict(small_network(), patterns(8), faults=faults).outputs[:, 0]


@pytest.fixture
def run(cli):
    def command(name, mode, simulator, *more):
        lay_out(".")
        Path("top.sv").write_text(VERILOG)
        Path("top.toml").write_text(f"{KEYS}defines.HIGHEST = {first_scores().max()}\n")
        Path("mode.hex").write_text(f"{mode}\n")
        return cli(name, "net.json", "data.npz", "--dut", "top.toml", "--on", simulator, *more)

    return command


@pytest.mark.parametrize("simulator", SIMULATORS)
@pytest.mark.first(1)
def test_each_kind_of_check_fails_a_fault_free_run(run, simulator):
    for mode, command, message in [
        (1, "predict", "top.sv:8: at the start"),
        (2, "cosim", "top.sv:14: plain, with 7"),
        (3, "faults", "top.sv:15: "),
        (4, "cosim", "top.sv:16: not $fatal in a string"),
        (5, "cosim", "top.sv:17: too high"),  # only on the drill's patterns
    ]:
        result = run(command, mode, simulator)
        assert (result.status, result.out) == (1, "")
        assert f"failed with no fault injected: {message}" in result.err
    assert run("cosim", 2, simulator, "--fault", "layer1.bias[0].bit0=flip").status == 1


@pytest.mark.parametrize("simulator", SIMULATORS)
@pytest.mark.ci
def test_under_a_fault_it_is_the_design_noticing(run, simulator):
    """Even `$fatal` ends nothing, and a check that stays failed counts only for the fault that caused it."""
    listed = stuckat.FaultList(stuckat.Design(small_network()), keep=stuckat.Filter([1], ["bias"]))
    noticed = [str(fault) for fault in listed if first_scores(fault).max() > first_scores().max()]
    assert 1 < len(noticed) < 8
    for mode, line in ((5, 17), (6, 18), (7, 19)):
        result = run("faults", mode, simulator, "--json", "-o", "faults.csv", "-j", 1)
        assert result.status == 0, result.err
        assert (result.json["mismatches"], result.json["noticed"]) == (0, len(noticed))
        assert result.json["first_assertion"] == f"with {noticed[0]}: top.sv:{line}: too high"
    assert ",noticed" in Path("faults.csv").read_text().replace('"', "")
    assert "noticed 1 of the 1 fault" in run("cosim", 7, simulator, "--fault", noticed[0]).out
    assert "noticed the fault: top.sv:18" in run("predict", 6, simulator, "--fault", noticed[0]).out


@pytest.mark.ci
def test_an_edited_copy_of_our_own_verilog_may_have_checks(cli, case_files, tmp_path):
    check = (
        'always @(posedge clk) if (m_axis_tvalid && m_axis_disagree != 0) $fatal(1, "outvoted");\nendmodule'
    )
    hdl = mutant(tmp_path, "stuckat_mlp.v", "endmodule", check)
    command = ("cosim", *case_files("one-one-one"), "--hdl", hdl, "--tmr", "--lanes", 1, "--sample", 4)
    assert re.search(r"noticed [1-4] of the 4 faults.\n.* stuckat_mlp.v:\d+: outvoted", cli(*command).out)
    (hdl / "stuckat_mlp.v").write_text(
        (hdl / "stuckat_mlp.v").read_text().replace("disagree != 0", "disagree == 0")
    )
    result = cli(*command)
    assert (result.status, "no fault injected: stuckat_mlp.v:" in result.err) == (1, True)


def test_only_a_copy_is_changed_and_its_lines_stay(tmp_path):
    source = tmp_path / "a.v"
    text = '$fatal; $fatal(2); $fatal (1,\n "$stop"); // $stop\n$finish(0); priority if (a) $stop;'
    source.write_text(text)
    (copy,) = with_errors_only(Build([source], tmp_path)).sources
    assert source.read_text() == text
    assert (
        copy.read_text()
        == '$error; $error(); $error (\n "$stop"); // $stop\n$error("$finish");  if (a) $error("$stop");'
    )
    assert not has_assertions([b'// assert\n"$error" asserted /* $fatal */'])


def test_a_log_is_read_by_its_markers():
    error = "ERROR: /a b/c.v:3: two\nlines\n       Time: 5 Scope: top\n"
    assert failed_assertions(f"{FAULTY}one\n{error}{error}{FAULTY}two\n{FAULT_FREE}\n") == {
        "one": "c.v:3: two lines"
    }
    with pytest.raises(stuckat.CheckError, match=r"c\.v:3: two lines"):
        failed_assertions(f"{FAULTY}one\n{FAULT_FREE}\nno newline before {error}")
