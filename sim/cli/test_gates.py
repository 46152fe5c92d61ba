"""`stuckat gates`, as it is used."""

import shlex
from pathlib import Path

import pandas as pd
import pytest

from stuckat.hardware.tools.process import run_tool
from user_designs import edit, lay_out

GATES = ("gates", "net.json", "data.npz")
TOML = 'top = "t"\nsources = ["t.v"]\nclock = "clk"\n[input]\ndata = "x"\n[output]\ndecision = "y"\nlatency = 1\n'


@pytest.fixture(autouse=True)
def files(cli):
    lay_out(".", count=4)


def test_a_campaign_is_saved_drawn_and_replayed(cli):
    result = cli(*GATES, "--lanes", 1, "-o", "g.parquet", "--netlist", "n.v", "--report", "g.html", "--json")
    summary = result.json
    table = pd.read_parquet("g.parquet")
    classified = sum(summary[name] for name in ("masked", "detected", "silent", "hung"))
    assert summary["faults"] == len(table) == classified
    assert summary["machines"] < summary["faults"] and table.attrs["gates"] == summary["gates"]
    silent_by_module = sum(row["silent"] for row in summary["by_module"])
    assert table.outcome.value_counts()["silent"] == summary["silent"] == silent_by_module
    assert table.pattern.isna().equals(table.outcome == "masked")
    assert table.exposed.mean() == pytest.approx(summary["exposed"])
    assert "macs" in summary["by_module"][0]["module"]
    assert table.line.str.startswith("stuckat_sequencer.v:").any()
    assert "module stuckat_top" in Path("n.v").read_text()
    assert "--waves replay.vcd" in Path("g.html").read_text()
    assert run_tool(["iverilog", "-Wall", "-o", "n.vvp", "n.v"], Path(), timeout=60) == ""
    row = table[table.outcome == "silent"].iloc[-1]
    replay = cli(*GATES, "--lanes", 1, "--fault", row.fault, "--waves", "w.vcd", "--json")
    assert (replay.status, replay.json["mismatches"]) == (0, 0) and Path("w.vcd").stat().st_size
    (replayed,) = replay.json["replayed"]
    assert (replayed["outcome"], replayed["pattern"]) == ("silent", row.pattern)


def test_upsets_in_a_users_design_replay_as_printed(cli):
    result = cli(*GATES, "--dut", "serial.toml", "--upsets", 300, "--pattern", "1,3")
    assert "By register" in result.out and "of 300 upsets" in result.out.lower()
    replay = cli(*shlex.split(result.out.partition("waveform: stuckat ")[2].splitlines()[0]))
    assert replay.status == 0 and "masked" not in replay.out


@pytest.mark.long
def test_compact_runs_the_vectors_of_an_export_and_replays_them(cli):
    serial = ("--dut", "serial.toml", "--seed", 3)
    assert cli("export", "net.json", "data.npz", "--compact", "--seed", 3, "-o", "rtl").status == 0
    assert cli("gates", "net.json", "rtl/stimulus.npz", *serial, "-o", "exported.csv").status == 0
    result = cli(*GATES, *serial, "--compact", "-o", "compact.csv")
    assert pd.read_csv("compact.csv").equals(pd.read_csv("exported.csv"))
    assert "--compact --seed 3" in result.out.partition("waveform: stuckat ")[2].splitlines()[0]


LOAD = "initial $readmemh(IMAGE, rom);"


@pytest.mark.parametrize(
    ("loading", "cause"),
    [
        (f"`ifndef SYNTHESIS\n{LOAD}\n`endif", "serial.v:25: Yosys defines SYNTHESIS"),
        (f"// synthesis translate_off\n{LOAD}\n// synthesis translate_on", "serial.v:25: Yosys skips"),
        (
            "integer n; initial begin for (n = 0; n < 9; n = n + 1) rom[n] = 0; $readmemh(IMAGE, rom); end",
            "serial.v:25: Yosys lets this loop win",
        ),
    ],
)
def test_a_netlist_that_lost_its_weights_gives_no_counts(cli, loading, cause):
    edit("serial.v", LOAD, loading)
    result = cli(*GATES, "--dut", "serial.toml", "-o", "g.csv")
    assert (result.status, result.out, Path("g.csv").exists()) == (1, "", False)
    assert "does not behave as the design does" in result.err and cause in result.err


@pytest.mark.parametrize(
    ("port", "symptom"), [("m_data", "does not behave as the design does"), ("m_valid", "the netlist hangs")]
)
def test_a_hierarchical_reference_is_named(cli, port, symptom):
    ports = ("clk", "rst", "s_data", "s_valid", "s_ready", "m_data", "m_class", "m_valid", "m_ready")
    connections = ", ".join(f".{name}({name})" for name in ports if name != port)
    Path("peek.v").write_text(
        f"""module peek #(parameter IMAGE = "") (input clk, rst, s_valid, m_ready, input [7:0] s_data,
        output s_ready, m_valid, output [7:0] m_data, output [1:0] m_class);
        serial #(IMAGE) inner ({connections});
        assign {port} = inner.{port};
        endmodule\n"""
    )
    edit("serial.toml", '"serial"\nsources = [', '"peek"\nsources = ["peek.v", ')
    edit("serial.toml", '"ram[', '"inner.ram[')
    result = cli(*GATES, "--dut", "serial.toml")
    assert (result.status, result.out) == (1, "") and symptom in result.err
    assert f"peek.v:4: Yosys makes the hierarchical reference inner.{port} 0" in result.err


def test_the_cells_of_a_case_table_are_faulted(cli):
    cases = "".join(f"{n}: y <= {n * n % 3};\n" for n in range(32))
    Path("t.v").write_text(
        "module t(input clk, input [31:0] x, output reg [1:0] y);\n"
        f"always @(posedge clk) case (x[4:0])\n{cases}endcase\nendmodule\n"
    )
    Path("t.toml").write_text(TOML)
    assert cli(*GATES, "--dut", "t.toml", "-o", "g.csv").status == 0
    cells = pd.read_csv("g.csv", comment="#").query("cell == 'memory'")
    assert len(cells) == 2 * 32 * 2 and 0 < (cells.outcome == "silent").sum() <= 2 * 4
    replay = cli(
        *GATES, "--dut", "t.toml", "--fault", cells.query("outcome == 'silent'").fault.iloc[0], "--json"
    )
    assert (replay.status, replay.json["replayed"][0]["outcome"]) == (0, "silent")


def test_systemverilog_that_only_slang_reads(cli):
    """Icarus cannot read it either."""
    edit("serial.v", "assign m_valid = state == GIVE;", "assign m_valid = state inside {GIVE};")
    result = cli(*GATES, "--dut", "serial.toml", "--sample", 200, "--json")
    if "No such command" in run_tool(["yosys", "-p", "help read_slang"], Path(), timeout=60):
        assert result.status == 2 and "One that has read_slang may" in result.err
    else:
        assert (result.status, result.json["warnings"]) == (0, []) and result.json["silent"] > 0


def test_a_design_that_is_not_the_model_is_judged_against_itself(cli):
    Path("t.v").write_text(
        """module t(input clk, input [31:0] x, output reg [1:0] y);
        always @(posedge clk) begin y <= x[1:0] ^ x[9:8]; $display("%d", y); assert (x == x || 1); end
        endmodule\n"""
    )
    Path("t.toml").write_text(TOML)
    result = cli(*GATES, "--dut", "t.toml", "--json")
    assert (result.status, result.json["gates"]) == (0, 4)
    assert "the design differs from the model" in result.err


@pytest.mark.parametrize(
    ("body", "cause"),
    [
        (
            "reg l; always @* if (x[0]) l = x[1]; always @(posedge clk) y <= l;",
            "a latch, which cannot be simulated by cycles: l",
        ),
        ("always @(posedge x[0]) y <= x[2:1];", "several clocks, or a gated one: y["),
        ("always @(negedge clk) y <= x[2:1];", "falling edge"),
        ("wire a, b; assign a = x[0] & b, b = x[1] ^ a; always @(posedge clk) y <= a;", "combinational loop"),
    ],
)
def test_what_cycles_cannot_show_is_refused_by_name(cli, body, cause):
    Path("t.v").write_text(f"module t(input clk, input [31:0] x, output reg [1:0] y);\n{body}\nendmodule\n")
    Path("t.toml").write_text(TOML)
    result = cli(*GATES, "--dut", "t.toml")
    assert result.status == 2 and cause in result.err


@pytest.mark.parametrize(
    ("options", "cause"),
    [
        (["--waves", "w.vcd"], "without --fault"),
        (["--upsets", 5, "--sample", 5], "--sample has no effect with --upsets"),
        (["--pattern", 9], "patterns 0 to 3"),
        (["--dut", "serial.toml", "--lanes", 2], "no effect with --dut"),
        (["--max-error", 1], "judges a regression"),
        (["-o", "g.txt"], ".parquet or .csv"),
    ],
)
def test_bad_options_are_refused_at_once(cli, options, cause):
    assert cli(*GATES, *options).refused(cause)
