"""Drafting a design's TOML file."""

import tomllib
from pathlib import Path

import pytest

import stuckat
from stuckat.hardware.dut.registers import RegisterMap

NETWORK = Path(__file__).parents[2] / "examples" / "blobs" / "network.json"  # 4-5-3, in 8 bits
DATA_PORTS = "input [31:0] x, output [23:0] y"


@pytest.fixture
def draft(cli):
    def write(ports, body="", *options):
        Path("m.sv").write_text(f"module m({ports});\n{body}\nendmodule\n")
        result = cli("describe", "m.sv", "--json", *options)
        assert result.status == 0, result.err
        return tomllib.loads(Path("dut.toml").read_text()), result.json["unfilled"]

    return write


@pytest.mark.parametrize(
    ("ports", "expected"),
    [
        ("input [31:0] a, output [23:0] q", {"input.data": "a", "output.data": "q"}),
        (
            "input aclk, aresetn, s_axis_tvalid, s_axis_tlast, m_axis_tready, input [7:0] s_axis_tdata, "
            "output s_axis_tready, m_axis_tvalid, m_axis_tlast, output [7:0] m_axis_tdata",
            {"clock": "aclk", "reset": "!aresetn"}
            | {f"input.{key}": f"s_axis_t{key}" for key in ("data", "valid", "ready", "last")}
            | {f"output.{key}": f"m_axis_t{key}" for key in ("data", "valid", "ready")},
        ),
        (
            "input Clock, Reset, start, cfg_valid, input [31:0] dataIn, cfg_data, output busy, done, "
            "output [1:0] classOut",
            {"clock": "Clock", "reset": "Reset", "input.data": "dataIn", "input.valid": "start"}
            | {"input.ready": "!busy", "output.decision": "classOut", "output.valid": "done"},
        ),
    ],
)
def test_usual_ports_are_recognised(draft, ports, expected):
    assert draft(ports)[1] == []
    assert stuckat.load_dut("dut.toml").keys.ports == expected


@pytest.mark.parametrize(
    ("ports", "line"),
    [
        (
            "input start, in_we, input [3:0] in_addr, input [7:0] in_data, output done, output [23:0] y",
            "edge = ",
        ),
        (
            "input [3:0] s_AWADDR, s_ARADDR, input [31:0] s_WDATA, output [31:0] s_RDATA",
            'from_prefix(dut, "s")',
        ),
    ],
)
def test_data_with_an_address_gets_a_driver(draft, cli, ports, line):
    keys, unfilled = draft(f"input clk, rst_n, {ports}")
    assert (keys["driver"], keys["reset"], unfilled) == ("dut_driver.py", "!rst_n", ["dut_driver.py"])
    driver = stuckat.load_dut("dut.toml").driver.decode()
    assert line in driver and compile(driver, "driver", "exec")
    Path("dut.toml").unlink()
    assert cli("describe", "m.sv").refused("dut_driver.py exists") and not Path("dut.toml").exists()


def test_an_address_of_the_weights_needs_no_driver(draft):
    keys, _ = draft(f"input clk, input [3:0] cfg_addr, addr, input [7:0] cfg_data, {DATA_PORTS}")
    assert "driver" not in keys and keys["input"]["data"] == "x"


def test_the_tie_of_an_array_is_taken(draft):
    keys, unfilled = draft(f"{DATA_PORTS}, input [7:0] weights [0:2][0:1]")
    assert (unfilled, keys["ties"]) == ([], {"weights": 0})
    assert stuckat.load_dut("dut.toml").ties == {"weights": 0}


def test_what_cannot_be_guessed_is_marked_and_refused(draft):
    keys, unfilled = draft("input clk, en, we, input [31:0] p, q, output [23:0] y")
    assert (unfilled, keys["ties"]) == (["input.data", "output.latency"], {"en": 1, "we": 0})
    assert 'candidates: "p", "q"' in Path("dut.toml").read_text()
    with pytest.raises(stuckat.InputError, match=r"fill in input\.data, output\.latency"):
        stuckat.load_dut("dut.toml")


@pytest.mark.parametrize(
    ("body", "weight", "bias"),
    [
        ("reg [7:0] h[5], w1[20], w2[1:15], b1[5], b2[3];", "w2[1 + {unit} * 5 + {input}]", "b2[{unit}]"),
        ("reg [7:0] W0[5][4], W1[5][3], B0[5], B1[3];", "W1[{input}][{unit}]", "B1[{unit}]"),
        ("reg [7:0] weights[35], biases[8];", "weights[20 + {unit} * 5 + {input}]", "biases[5 + {unit}]"),
        (
            "reg [31:0] w0[5]; reg [39:0] w1[3], b0; reg [23:0] b1;",
            "w1[{unit}][{input} * 8 +: 8]",
            "b1[({unit}) * 8 +: 8]",
        ),
        (
            "for (genvar u = 0; u < 5; u++) begin : one reg [7:0] w[4], bias; end "
            "for (genvar u = 0; u < 3; u++) begin : two reg [7:0] w[5], bias; end",
            "two[{unit}].w[{input}]",
            "two[{unit}].bias",
        ),
    ],
)
def test_registers_are_found_by_name_and_size(draft, body, weight, bias):
    keys, unfilled = draft(DATA_PORTS, body, "--network", NETWORK)
    assert (unfilled, keys["registers"]["layer1.weight"], keys["registers"]["layer1.bias"]) == (
        [],
        weight,
        bias,
    )
    design = stuckat.Design(stuckat.load_network(NETWORK))
    assert len(RegisterMap(stuckat.load_dut("dut.toml"), design).every_place) == 43


def test_a_memory_of_the_right_size_alone_is_only_a_candidate(draft):
    assert "registers.layer0.weight" in draft(DATA_PORTS, "reg [7:0] rom[20];", "--network", NETWORK)[1]
    assert 'of that size: "rom[{unit} * 4 + {input}]"' in Path("dut.toml").read_text()


def test_odd_names_stay_text_and_paths_are_relative_to_the_file(cli):
    source = Path('a "b"\n#é') / "m.v"
    for folder in (source.parent, Path("inc"), Path("out")):
        folder.mkdir()
    Path("inc/w.vh").write_text("`define W (`HALF * 2)\n")
    source.write_text(
        '`include "w.vh"\nmodule m #(parameter N = 1, F = "") (input [`W-1:0] x, input \\a"=.\\b , output [N:0] y);'
        "endmodule\n"
    )
    options = ["-I", "inc", "-D", "HALF=16", "-D", "ON", "-P", "N=23", "-P", 'F=x"y', "-o", "out/m.toml"]
    assert cli("describe", source, *options).status == 0
    dut = stuckat.load_dut("out/m.toml")
    assert (dut.keys.sources, dut.keys.includes) == ([f"../{source}"], ["../inc"])
    assert (dut.keys.ties, dut.keys.parameters) == ({'a"=.\\b': 0}, {"N": 23, "F": 'x"y'})
    assert (dut.width("input.data"), dut.width("output.data")) == (32, 24)


def test_an_unknown_parameter_names_the_top_that_was_found(cli):
    Path("m.v").write_text(f"module m({DATA_PORTS}); endmodule\n")
    assert cli("describe", "m.v", "-P", "N=1").refused("parameters.N: m has no such parameter")


def test_bad_input_is_refused_and_nothing_is_overwritten(cli):
    Path("m.v").write_text(f"module m({DATA_PORTS}); endmodule\nmodule other; endmodule\n")
    assert cli("describe", "m.v").refused("--top")
    assert cli("describe", "absent.v").refused("there is no file absent.v")
    assert cli("describe", "m.v", "--top", "mm").refused("the nearest is m")
    assert cli("describe", "m.v", "--top", "m", "-P", "N").refused("NAME=VALUE")
    assert cli("describe", "m.v", "--top", "m", "-P", "N=8'hff").refused("decimal")
    assert cli("describe", "m.v", "--top", "m", "-P", "N=1").refused("no such parameter")
    assert not Path("dut.toml").exists()
    Path("dut.toml").write_text("mine")
    assert cli("describe", "m.v", "--top", "m").refused("exists")
    assert Path("dut.toml").read_text() == "mine"
