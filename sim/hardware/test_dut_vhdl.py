"""A user's design in VHDL, through GHDL."""

import shutil
from itertools import product
from pathlib import Path

import numpy as np
import pytest

import stuckat
from stuckat.hardware.tools.ghdl import vhdl_as_verilog
from stuckat.hardware.tools.process import run_tool
from user_designs import DUTS, edit

FORMATS = ("input=s4/0", "weight=s4/1", "bias=none", "output=s10/0")
#: What each operation on signed words gives, by the VHDL standard.
OPERATIONS = {
    "shift_right(a, 2)": lambda a, b: a >> 2,
    "shift_right(a, to_integer(unsigned(b(1 downto 0))))": lambda a, b: a >> (b & 3),
    "a / b": lambda a, b: int(a / b),
    "a rem b": lambda a, b: a - b * int(a / b),
    "a mod b": lambda a, b: a % b,
    "abs a": lambda a, b: abs(a),
    "maximum(a, b)": max,
    "minimum(a, b)": min,
    "a * b": lambda a, b: a * b,
}


@pytest.fixture
def run(cli):
    shutil.copy(DUTS / "layer.vhd", "my layer.vhd")
    assert cli("describe", "my layer.vhd", "-P", "SHIFT=1").status == 0
    with Path("dut.toml").open("a") as file:
        file.write('[registers]\n"layer0.weight" = "w[{input}][4 * {unit} +: 4]"\n')
    np.save("x.npy", [[1, 2], [5, -3], [-4, 6], [-7, -8]])
    formats = [word for format in FORMATS for word in ("--format", format)]
    made = cli("extract", "dut.toml", "--sizes", "2,2", *formats, "-o", "net.json", "--json")
    assert made.json["changes"] == {"rounding": "floor"}, made
    return lambda command, *options: cli(command, "net.json", "x.npy", "--dut", "dut.toml", *options)


def test_it_is_described_extracted_and_faulted(run):
    assert stuckat.load_network("net.json").layers[0].weights.tolist() == [[2, -3], [0, 3]]
    result = run("cosim", "--exhaustive")
    assert result.status == 0 and "Layer of dut.toml, as GHDL synthesises it" in result.out
    lines = {group["line"] for group in run("gates", "--json").json["by_line"]}
    assert {"my layer.vhd:38", "my layer.vhd:39"} <= lines
    edit("my layer.vhd", "sum1 + row", "sum1 - row")
    assert run("cosim", "--fault", "none").status == 1


@pytest.mark.long
def test_it_runs_on_verilator(run):
    result = run("faults", "--coverage", "c.dat", "--json")
    assert (result.status, result.json["mismatches"]) == (0, 0), result


def test_signed_operations_keep_their_meaning(tmp_path):
    outputs = "; ".join(f"y{n} : out signed(7 downto 0)" for n in range(len(OPERATIONS)))
    body = "".join(f"y{n} <= resize({operation}, 8);\n" for n, operation in enumerate(OPERATIONS))
    (tmp_path / "m.vhd").write_text(
        "library ieee; use ieee.std_logic_1164.all; use ieee.numeric_std.all;\n"
        f"entity m is port (a, b : in signed(3 downto 0); {outputs}); end;\n"
        f"architecture rtl of m is begin\n{body}end;\n"
    )
    pairs = [(a, b) for a, b in product(range(-7, 8), repeat=2) if b]
    wires = [f"y{n}" for n in range(len(OPERATIONS))]
    show = f'$display("{"%d " * len(wires)}", {", ".join(wires)});'
    steps = "".join(f"a = {a}; b = {b}; #1 {show}\n" for a, b in pairs)
    bench = (
        f"module t; reg [3:0] a, b; wire signed [7:0] {', '.join(wires)}; m m (a, b, {', '.join(wires)});\n"
    )
    verilog = vhdl_as_verilog([tmp_path / "m.vhd"], "m", {}, tmp_path)
    (tmp_path / "t.v").write_text(f"{verilog}{bench}initial begin\n{steps}end endmodule\n")
    run_tool(["iverilog", "t.v"], tmp_path, timeout=60)
    printed = [
        list(map(int, line.split())) for line in run_tool(["vvp", "a.out"], tmp_path, timeout=60).splitlines()
    ]
    assert printed == [[operation(a, b) for operation in OPERATIONS.values()] for a, b in pairs]


def test_the_verilog_does_what_ghdl_s_own_simulation_of_the_vhdl_does(tmp_path):
    pairs = np.random.default_rng(0).integers(256, size=(100, 2)).tolist()
    steps = "".join(f"""a <= x"{a:02x}"; b <= x"{b:02x}"; tick; rst <= '0';\n""" for a, b in pairs)
    (tmp_path / "t.vhd").write_text(
        "library ieee; use ieee.std_logic_1164.all, ieee.numeric_std.all, std.textio.all; entity t is end;\n"
        "architecture bench of t is signal clk : std_logic := '0'; signal rst : std_logic := '1';\n"
        "signal a, b : signed(7 downto 0); signal y : std_logic_vector(111 downto 0);\n"
        "begin u : entity work.constructs port map (clk, rst, a, b, y); process procedure tick is begin\n"
        "wait for 1 ns; clk <= '1'; wait for 1 ns; clk <= '0'; write(output, to_string(y) & LF); end;\n"
        f"begin {steps} wait; end process; end;\n"
    )
    source = DUTS / "constructs.vhd"
    command = ["ghdl", "-c", "--std=08", source, "t.vhd", "-r", "t", "--ieee-asserts=disable"]
    expected = run_tool(command, tmp_path, timeout=60).split()

    steps = "".join(
        f'a = {a}; b = {b}; #1 clk = 1; #1 {{clk, rst}} = 0; $display("%b", y);\n' for a, b in pairs
    )
    bench = (
        "module t; reg clk = 0, rst = 1; reg [7:0] a, b; wire [111:0] y; constructs u (clk, rst, a, b, y);"
    )
    verilog = vhdl_as_verilog([source], None, {}, tmp_path)
    (tmp_path / "t.v").write_text(f"{verilog}{bench} initial begin\n{steps}end endmodule\n")
    run_tool(["iverilog", "t.v"], tmp_path, timeout=60)
    assert run_tool(["vvp", "a.out"], tmp_path, timeout=60).split() == expected and len(set(expected)) == 100


def test_what_cannot_be_taken_is_refused(cli, monkeypatch):
    shutil.copy(DUTS / "layer.vhd", ".")
    assert cli("describe", "layer.vhd", DUTS / "sums.v").refused("layer.vhd is VHDL, and others are not")
    assert cli("describe", "layer.vhd", "-P", "WIDTH=1").refused("width")
    edit("layer.vhd", "n <= 1;", "m <= 1;")
    assert cli("describe", "layer.vhd").refused('layer.vhd:36:17: no declaration for "m"')
    monkeypatch.setenv("PATH", "")
    assert cli("describe", "layer.vhd").refused("ghdl is not on the PATH")
