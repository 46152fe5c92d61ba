"""A user's design in VHDL, through GHDL."""

import shutil
from itertools import product
from pathlib import Path

import numpy as np
import pytest

import stuckat
from stuckat.errors import InputError
from stuckat.hardware.dut.description import load_dut
from stuckat.hardware.tools import ghdl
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
#: What GHDL 2.0's synthesis gets wrong. By the standard, each gives x"80" when `a` is x"80" and `i` is 7.
MISTRANSLATED = {
    "narrowing resize": "y <= resize(a & a(3 downto 0), 8);",
    "array that is no RAM": "bank(i mod 4) <= a; y <= bank(3) or bank(i / 2);",
    "slice with an offset": "y <= WIDE(4 * i + 11 downto 4 * i + 4);",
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


@pytest.mark.long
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


def describe(folder, body, *, declarations="", ports="", keys=None):
    """A design from `a` to `y`, with a clock and an active-low reset unless `keys` says otherwise."""
    (folder / "m.vhd").write_text(
        "library ieee; use ieee.std_logic_1164.all, ieee.numeric_std.all, std.textio.all;\n"
        f"entity M is port (Clk, rst_n : in std_logic; A : in signed(7 downto 0); {ports}\n"
        "Y : out signed(7 downto 0)); end;\n"
        f"architecture rtl of M is {declarations} begin\n{body}\nend;\n"
    )
    keys = keys or 'clock = "Clk"\nreset = "!rst_n"\noutput.latency = 1'
    (folder / "dut.toml").write_text(
        f'top = "M"\nsources = ["m.vhd"]\ninput.data = "A"\noutput.data = "Y"\n{keys}\n'
    )
    return folder / "dut.toml"


def clocked(statements):
    return f"process (clk) begin if rising_edge(clk) then {statements} end if; end process;"


@pytest.fixture
def adds_wrongly(monkeypatch):
    """Any GHDL then translates a sum as a difference."""
    monkeypatch.setitem(ghdl._REPAIRS, r" \+ ", " - ")


@pytest.mark.parametrize("name", MISTRANSLATED)
@pytest.mark.ci
def test_a_design_is_refused_just_if_this_ghdl_mistranslates_it(tmp_path, name):
    declarations = """
        type words is array (3 downto 0) of signed(7 downto 0);
        signal bank : words := (others => x"00");
        signal i : natural range 0 to 7;
        constant WIDE : signed(47 downto 0) := x"128034567890";"""
    body = "i <= to_integer(unsigned(not a(2 downto 0)));" + clocked(MISTRANSLATED[name])
    description = describe(tmp_path, body, declarations=declarations)
    verilog = vhdl_as_verilog([tmp_path / "m.vhd"], "M", {}, tmp_path)
    bench = "module t; reg clk = 0; wire [7:0] y; M m (clk, 1'b1, 8'h80, y);"
    steps = 'repeat (4) #1 clk = !clk; $display("%b", y);'
    (tmp_path / "t.v").write_text(f"{verilog}{bench} initial begin {steps} end endmodule\n")
    run_tool(["iverilog", "t.v"], tmp_path, timeout=60)
    if run_tool(["vvp", "a.out"], tmp_path, timeout=60).strip() == "10000000":
        assert load_dut(description).found.from_vhdl == verilog
    else:
        with pytest.raises(InputError, match="this GHDL mistranslates the design"):
            load_dut(description)


@pytest.mark.ci
def test_a_mistranslation_ends_a_command(run, adds_wrongly):
    result = run("cosim")
    assert result.refused("this GHDL mistranslates the design: in cycle") and "of the port y " in result.err


@pytest.mark.ci
def test_a_design_with_no_clock_is_checked(tmp_path, adds_wrongly):
    with pytest.raises(InputError, match=r"in cycle 0 .* bit 1 of the port Y is 0 in the VHDL and 1 in the"):
        load_dut(describe(tmp_path, "y <= a + 1;", keys="ties = {Clk = 0, rst_n = 0}"))


@pytest.mark.ci
def test_the_check_keeps_to_the_reset_and_the_ties(tmp_path, adds_wrongly):
    body = clocked("if rst_n = '1' and sum = '1' then y <= a + 1; else y <= a; end if;")
    description = describe(tmp_path, body, ports="sum : in std_logic;")
    assert load_dut(description).ties == {"sum": 0}
    edit(description, "output.latency", "ties.sum = 1\noutput.latency")
    with pytest.raises(InputError, match="in cycle 9 "):  # the reset lasts for 8
        load_dut(description)


@pytest.mark.ci
def test_inputs_that_a_driver_may_move_are_checked(tmp_path, adds_wrongly):
    description = describe(tmp_path, "y <= a + 1 when rst_n = '1' else a;")
    description.write_text('top = "M"\nsources = ["m.vhd"]\nclock = "Clk"\ndriver = "d.py"\nties.rst_n = 0\n')
    (tmp_path / "d.py").touch()
    with pytest.raises(InputError, match=r"in cycle 50\d "):
        load_dut(description)


@pytest.mark.ci
def test_an_x_that_stays_is_a_difference(tmp_path, monkeypatch):
    monkeypatch.setitem(ghdl._REPAIRS, r" \+ .*;", " + 1'bx;")
    with pytest.raises(InputError, match=r"in cycle 250 .* and X in the Verilog"):
        load_dut(describe(tmp_path, "y <= a + 1;"))


@pytest.mark.ci
def test_a_range_check_shortens_the_comparison(tmp_path, caplog, monkeypatch):
    body = clocked("n <= n + 1; y <= a + n;")
    description = describe(tmp_path, body, declarations="signal n : natural range 0 to 20 := 0;")
    load_dut(description)
    assert "only 21 of 1000 cycles" in caplog.text and "bound check failure" in caplog.text
    monkeypatch.setitem(ghdl._REPAIRS, r" \+ ", " - ")
    with pytest.raises(InputError, match="mistranslates"):
        load_dut(description)


@pytest.mark.ci
def test_a_result_that_never_changes_is_remarked_on(tmp_path, caplog):
    load_dut(describe(tmp_path, 'y <= x"00";'))
    assert "all but unchecked" in caplog.text


@pytest.mark.ci
def test_integer_ports_and_files_pass_and_nothing_is_left_behind(tmp_path, caplog):
    declarations = """
        impure function stored return signed is
            file f : text open read_mode is "mem/w.txt"; variable l : line; variable w : bit_vector(7 downto 0);
        begin readline(f, l); read(l, w); return signed(to_stdlogicvector(w)); end;
        constant W : signed(7 downto 0) := stored;"""
    body = """y <= a xor W; j <= i * 2 when b else 0;
        -- synthesis translate_off
        process file f : text open write_mode is "log.txt";
        begin write(f, "ran"); assert false severity failure; wait; end process;
        -- synthesis translate_on"""
    ports = "i : in integer range -8 to 7; b : in boolean; j : out integer range -16 to 15;"
    description = describe(tmp_path, body, declarations=declarations, ports=ports)
    edit(description, "output.latency", "ties = {i = 13, b = 1}\noutput.latency")
    (tmp_path / "mem").mkdir()
    (tmp_path / "mem" / "w.txt").write_text("01100101\n")
    (tmp_path / "log.txt").write_text("mine\n")
    before = {file: file.read_bytes() for file in tmp_path.rglob("*.*")}
    load_dut(description)
    assert caplog.text == ""
    assert {file: file.read_bytes() for file in tmp_path.rglob("*.*")} == before


@pytest.mark.parametrize(
    "kind", ["array (0 to 1) of std_logic_vector(1 downto 0)", "record f, g : std_logic; end record"]
)
@pytest.mark.ci
def test_a_port_that_the_check_cannot_reach_is_refused(tmp_path, kind):
    description = describe(tmp_path, "y <= a;", ports="p : in work.types.pair;")
    package = f"library ieee; use ieee.std_logic_1164.all; package types is type pair is {kind}; end;\n"
    (tmp_path / "m.vhd").write_text(package + (tmp_path / "m.vhd").read_text())
    with pytest.raises(InputError, match=r"cannot be checked: .*wrap the design"):
        load_dut(description)


def test_what_cannot_be_taken_is_refused(cli, monkeypatch):
    shutil.copy(DUTS / "layer.vhd", ".")
    assert cli("describe", "layer.vhd", DUTS / "sums.v").refused("layer.vhd is VHDL, and others are not")
    assert cli("describe", "layer.vhd", "-P", "WIDTH=1").refused("width")
    edit("layer.vhd", "n <= 1;", "m <= 1;")
    assert cli("describe", "layer.vhd").refused('layer.vhd:36:17: no declaration for "m"')
    monkeypatch.setenv("PATH", "")
    assert cli("describe", "layer.vhd").refused("ghdl is not on the PATH")
