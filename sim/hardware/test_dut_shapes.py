"""One combinational block behind each sort of port, and the mistakes that a description or a design can have."""

from pathlib import Path

import numpy as np
import pytest

import stuckat
from benches import packed
from stuckat.rtl.streams import Traffic
from stuckat.testbench.benches.messages import BenchConfig, Exercise
from stuckat.testbench.drill.benches import BenchSpec, run_drill_bench
from stuckat.testbench.drill.scripted import play_scripted
from user_designs import edit, lay_out, patterns, small_network

REGISTERS = """[registers]
layer0.weight = "core.w0[4*{unit} + {input}]"
layer0.bias = "core.b0[{unit}]"
layer1.weight = "core.w1[5*{unit} + {input}]"
layer1.bias = "core.b1[{unit}]"
"""
CLOCKED = 'clock = "clk"\n'
RESET = CLOCKED + 'reset = "rst"\n'
DATA_KEYS = 'input.data = "x"\noutput.data = "y"\n'
VALID_KEYS = DATA_KEYS + 'input.valid = "go"\noutput.valid = "done"\n'
DATA_PORTS = "input [31:0] x, output reg [23:0] y"
VALID_PORTS = f"input clk, rst, go, output reg done, {DATA_PORTS}"
CORE = "wire [23:0] s; wire [59:0] a; sums core (x, s, a);"
COMBINATIONAL = (DATA_PORTS, f"{CORE} always @* y = s;", DATA_KEYS)
REGISTERED = (f"input clk, {DATA_PORTS}", f"{CORE} always @(posedge clk) y <= s;", CLOCKED + DATA_KEYS)
#: Each is the module's ports, its body, and the keys that describe it.
SHAPES = {
    "combinational": COMBINATIONAL,
    "latency 0": (f"input clk, {DATA_PORTS}", COMBINATIONAL[1], CLOCKED + DATA_KEYS + "output.latency = 0"),
    "latency 1": (*REGISTERED[:2], REGISTERED[2] + "output.latency = 1"),
    "long delays": (
        REGISTERED[0],
        f"{CORE} always @(posedge clk) y <= #20 s;",
        REGISTERED[2] + "output.latency = 1",
    ),
    "valid in the same cycle": (
        VALID_PORTS,
        f"{CORE} always @* {{done, y}} = {{go, s}};",
        RESET + VALID_KEYS,
    ),
    "valid only, back to back": (
        VALID_PORTS,
        f"{CORE} always @(posedge clk) {{done, y}} <= {{go && !rst, s}};",
        RESET + VALID_KEYS + "input.interval = 1",
    ),
    "valid with no reset": (
        f"input clk, go, output reg done, {DATA_PORTS}",
        f"{CORE} reg [24:0] p, q; always @(posedge clk) {{done, y, q, p}} <= {{q, p, go, s}};",
        CLOCKED + VALID_KEYS,
    ),
    "a reset that is synchronised": (
        VALID_PORTS,
        f"""{CORE} reg [1:0] r; reg [24:0] p, q;
        always @(posedge clk) begin r <= {{r, rst}}; {{done, y, q, p}} <= r[1] ? 0 : {{q, p, go, s}}; end""",
        RESET + "startup = 3\n" + VALID_KEYS,
    ),
    "start and done, active low": (
        VALID_PORTS,
        f"""{CORE} reg [3:0] t; always @(posedge clk or negedge rst)
        if (!rst) {{done, t}} <= 5'h10; else begin {{done, t}} <= {{!t[3], t[2:0], !go}}; y <= t[3] ? s : 'x; end""",
        RESET.replace('"rst', '"!rst') + DATA_KEYS + 'input.valid = "!go"\noutput.valid = "!done"',
    ),
    "a done that stays": (
        VALID_PORTS,
        f"""{CORE} reg [2:0] t; always @(posedge clk) begin
        t <= rst ? 0 : {{t, go}}; done <= !rst && !go && (done || t[2]); if (t[2]) y <= s; end""",
        RESET + VALID_KEYS + "output.stays_valid = true",
    ),
    "weights that take some cycles to arrive": (
        REGISTERED[0],
        """wire [23:0] s; sums core (0, , ), late (x, s, ); reg [31:0] line [0:19]; integer n;
        always @(posedge clk) begin y <= s; for (n = 0; n < 20; n++) begin
        line[n] <= {line[n], core.w0[n]}; late.w0[n] <= line[n][31:24]; end end""",
        REGISTERED[2]
        + "output.latency = 1\nstartup = 6\nregisters.layer0.weight = 'core.w0[4*unit + input]'",
    ),
    "an array with a dimension of one": (
        DATA_PORTS,
        f"""{CORE} reg [7:0] b [0:2][0:0]; always @* y = s; initial $readmemh("layer1_biases.hex", b);
        for (genvar n = 0; n < 3; n++) always @(b[n][0]) core.b1[n] = b[n][0];""",
        DATA_KEYS + "registers.layer1.bias = 'b[unit][0]'",
    ),
    "wider fields": (
        "input [63:0] x, output [47:0] y",
        """wire [23:0] s; sums core ({x[55:48], x[39:32], x[23:16], x[7:0]}, s, );
        for (genvar n = 0; n < 3; n++) assign y[16*n +: 16] = $signed(s[8*n +: 8]);""",
        DATA_KEYS,
    ),
    "arrays as ports": (
        "input wire signed [7:0] x [0:3], output wire signed [7:0] y [2:0]",
        """wire [23:0] s; sums core ({x[3], x[2], x[1], x[0]}, s, );
        for (genvar n = 0; n < 3; n++) assign y[n] = s[8*n +: 8];""",
        DATA_KEYS,
    ),
    "an array that is tied": (
        f"input wire [3:0] key [2:1], {DATA_PORTS}",
        f"{CORE} wire is_open = key[1] == 9 && key[2] == 9; always @* y = is_open ? s : 0;",
        DATA_KEYS + "ties.key = 9",
    ),
    "slices of two buses": (
        "input clk, input [43:4] x, output reg [0:27] y",
        """wire [23:0] s; sums core (x[39:8], s, );
        always @(posedge clk) y <= {!x[4] && x[42] && x[43], 3'bx, s};""",
        CLOCKED
        + 'reset = "x[4]"\ninput.data = "x[8 +: 32]"\ninput.valid = "x[42]"\nties.x = 0x80_0000_0000\n'
        + 'output.data = "y[4:27]"\noutput.valid = "y[0]"',
    ),
    "accumulators": (
        "input [31:0] x, output [59:0] y",
        f"{CORE} assign y = a;",
        DATA_KEYS + 'output.holds = "accumulators"',
    ),
    "two words a beat, a last and a tie": (
        "input clk, rst, go, last, input [1:0] mode, input [15:0] x, output done, output [15:0] y",
        """reg [31:0] all; reg [1:0] t; wire [23:0] s; sums core (all, s, );
        always @(posedge clk) begin if (go) all <= {x, all[31:16]}; t <= rst ? 0 : {t, go && last && mode == 2}; end
        assign done = |t, y = t[0] ? s[15:0] : {8'bx, s[23:16]};""",
        RESET + VALID_KEYS + 'input.last = "last"\nties.mode = 2',
    ),
}
SIGNS = (
    "input [31:0] x, output [2:0] y",
    f"{CORE} for (genvar n = 0; n < 3; n++) assign y[n] = $signed(a[20*n +: 20]) > 0;",
)


@pytest.fixture
def run(cli):
    """Writes a module and its description, and gives what runs a command on them."""

    def write(ports, body, keys, registers=REGISTERS, network=None):
        lay_out(".", network, 12)
        Path("top.sv").write_text(f"module top ({ports});\n{body}\nendmodule\n")
        registers = "" if "registers" in keys else registers
        Path("top.toml").write_text(f'top = "top"\nsources = ["top.sv", "sums.v"]\n{keys}\n{registers}')
        return lambda command, *options: cli(command, "net.json", "data.npz", "--dut", "top.toml", *options)

    return write


def passes(command):
    result = command("cosim", "--sample", 8, "--json")
    assert result.status == 0, result.out + result.err
    return result.json["visible"] > 0


@pytest.mark.parametrize("shape", SHAPES)
@pytest.mark.first(3)
def test_each_sort_of_port(run, shape):
    assert passes(run(*SHAPES[shape]))


def _arrivals(log, wiring, x):
    """The cycle in which each input beat is first on the port."""
    on_port = log.read_text().split()
    words = [packed(fields, wiring.inputs.bits) for fields in wiring.fields(x).tolist()]
    return np.array([on_port.index(str(word)) for word in words])


@pytest.mark.parametrize("shape", [name for name, (ports, _, _) in SHAPES.items() if "clk" in ports])
@pytest.mark.first(3)
def test_cocotb_and_the_verilog_adapter_pace_a_design_alike(run, tmp_path, shape):
    """The same exercise goes through both, while the design notes its own input in every cycle."""
    ports, body, keys = SHAPES[shape]
    log = tmp_path / "inputs.log"
    data = "x[39:8]" if "slices" in shape else "x"
    spy = f'integer log = $fopen("{log}"); always @(posedge clk) $fdisplay(log, "%0d", {data});'
    run(ports, f"{body}\n{spy}", keys)
    design, simulator = stuckat.Design(small_network()), stuckat.Icarus(dut="top.toml")
    device = simulator.device(design)
    exercise = Exercise("back to back", design, design.network.encode(patterns(5)), Traffic())

    (scripted,) = play_scripted(design, simulator, device, [exercise])
    by_adapter = _arrivals(log, device.wiring, exercise.x)
    orders = BenchConfig(device.top.subject, 0, 1.0, [exercise])
    (driven,) = run_drill_bench(
        BenchSpec("exercises", "exercises", device.top), orders, 60, None
    ).result.observations
    by_cocotb = _arrivals(log, device.wiring, exercise.x)

    assert (scripted.mismatch, driven.mismatch) == (None, None)
    assert np.diff(by_adapter[1:]).tolist() == np.diff(by_cocotb[1:]).tolist()
    startup_cycles = device.wiring.reset_cycles + device.wiring.dut.keys.startup
    assert (
        startup_cycles <= by_adapter[1] < startup_cycles + 20
        and startup_cycles <= by_cocotb[1] < startup_cycles + 20
    )


@pytest.mark.ci
def test_signs_and_regressions(run):
    assert passes(run(*SIGNS, 'input.data = "x"\noutput.decision = "y"', network=small_network("sign")))
    assert passes(run(*COMBINATIONAL, network=small_network("none")))


def test_a_fault_reaches_a_function_that_only_its_arguments_wake(run):
    command = run(*COMBINATIONAL)
    edit("sums.v", "output reg ", "output wire")
    edit(
        "sums.v",
        "always @* begin",
        "assign y = f(x);\nfunction [23:0] f(input [31:0] x); reg [59:0] acc; begin",
    )
    edit("sums.v", "y[8*u +: 8] ", "f[8*u +: 8]")
    edit("sums.v", "endmodule", "endfunction endmodule")
    result = command("cosim", "--sample", 16, "--pattern", 0, "--no-drill", "--json")
    assert (result.status, result.json["visible"] > 4) == (0, True)


def test_a_result_too_many_fails(run):
    body = f"{CORE} reg t; always @(posedge clk) {{done, t, y}} <= rst ? 0 : {{go || t, go, s}};"
    result = run(VALID_PORTS, body, RESET + VALID_KEYS)("cosim", "--sample", 1, "--pattern", 0)
    assert result.status == 1
    assert "no input asked for" in result.err


def test_a_slow_design_needs_patience(run):
    body = f"""{CORE} reg [11:0] t;
    always @(posedge clk) begin t <= rst ? 0 : t + (go || t != 0); done <= !rst && &t; y <= s; end"""
    arguments = ("cosim", "--sample", 1, "--pattern", 0, "--no-drill")
    assert "output.stays_valid and patience" in run(VALID_PORTS, body, RESET + VALID_KEYS)(*arguments).err
    assert run(VALID_PORTS, body, RESET + "patience = 5000\n" + VALID_KEYS)(*arguments).status == 0


def test_a_design_may_decide_on_other_values_than_the_network(run):
    body = f"""{CORE} wire signed [7:0] p = s[7:0], q = s[15:8], r = s[23:16];
    always @* y = s; assign c = p >= q && p >= r ? 0 : q >= r ? 1 : 2;"""
    result = run(f"{DATA_PORTS}, output [1:0] c", body, DATA_KEYS + 'output.decision = "c"')(
        "cosim", "--sample", 1
    )
    assert "decides on the outputs where the network decides on the accumulators" in result.out


def test_outputs_that_no_port_has_are_not_written(run):
    command = run(*SHAPES["accumulators"], network=small_network("none"))
    assert command("predict", "-o", "outputs.csv").refused("no port of this design has them")


def test_an_empty_file_of_faults_is_refused(run):
    Path("none.txt").touch()
    assert run(*COMBINATIONAL)("cosim", "--faults", "none.txt").refused("it is empty")


@pytest.mark.parametrize(
    ("shape", "hint"),
    [
        (
            (*COMBINATIONAL[:2], DATA_KEYS + "defines.HALF = 0"),
            "your design floors where the network rounds half up",
        ),
        ((*REGISTERED[:2], REGISTERED[2] + "output.latency = 2"), "1 pattern(s) early"),
        ((*REGISTERED[:2], REGISTERED[2] + "output.latency = 0"), "1 pattern(s) late"),
        (
            (DATA_PORTS, f"{CORE} always @* y = {{s[7:0], s[15:8], s[23:16]}};", DATA_KEYS),
            "outputs are in reverse order",
        ),
        ((DATA_PORTS, f"{CORE} always @* y = s ^ x;", DATA_KEYS), "None of the usual mistakes"),
        (
            (
                f"{DATA_PORTS}, output [1:0] c",
                COMBINATIONAL[1] + "assign c = 3;",
                DATA_KEYS + 'output.decision = "c"',
            ),
            "how it decides",
        ),
    ],
)
@pytest.mark.first(2)
def test_a_fault_free_difference_gets_a_hint(run, shape, hint):
    result = run(*shape)("cosim", "--sample", 1, "--no-drill")
    assert result.status == 1
    assert hint in result.out


@pytest.mark.parametrize(
    ("file", "old", "new", "cause"),
    [
        ("top.toml", "4*{unit} + {input}", "{unit} + 5*{input}", "transposed"),
        ("top.toml", "b0[{unit}]", "b0[4 - {unit}]", "in another order"),
        ("sums.v", '"layer1_biases.hex", b1', '"layer0_biases.hex", b1, 0, 2', "stale"),
        ("sums.v", '$readmemh("layer1_biases.hex", b1);', "", "nothing was loaded"),
    ],
)
def test_registers_that_differ_are_named_before_any_fault(run, file, old, new, cause):
    command = run(*COMBINATIONAL)
    edit(file, old, new)
    result = command("cosim")
    assert result.status == 1
    assert cause in result.err


@pytest.mark.parametrize(
    ("file", "old", "new", "cause"),
    [
        (
            "top.toml",
            "core.b0",
            "cor.b0",
            'registers."layer0.bias": the design has no signal cor.b0; the nearest is core.b0',
        ),
        ("top.toml", "b0[{unit}]", "b0[{unit} + 1]", "no index 5 in its [0:4]"),
        ("top.toml", "b0[{unit}]", "b0[0]", "that another weight or bias has"),
        ("top.toml", "b0[{unit}]", "b0[{input}]", "no integer arithmetic on {unit}"),
        ("top.toml", "core.b0[{unit}]", "s", "s is a net"),
        ("top.toml", "layer1.bias", "layer2.bias", "no such registers; the nearest is"),
        ("top.toml", '"x"', '"xx"', "input.data: top has no input port xx; the nearest is x"),
        ("top.toml", '"top"', '"tpo"', "no module tpo; the nearest is top"),
        ("top.toml", '"sums.v"', '"sum.v"', "the nearest is sums.v"),
        ("top.toml", ', "sums.v"', "", "unknown module 'sums'"),
        ("top.toml", "output.data", "output.dta", "output.dta"),
        ("top.toml", "output.data", "parameters.N = 1\noutput.data", "parameters.N"),
        ("top.toml", "output.data", 'files = ["mem/**.hex"]\noutput.data', "there is no mem/**.hex"),
        ("top.toml", '"sums.v"', '"\\u0000/*.v"', "zero byte"),
        pytest.param("top.toml", '"x"', "[" * 5000 + "]" * 5000, "nested too deeply", id="deep arrays"),
        pytest.param("top.toml", "input.data", "a." * 2000 + "a", "top.toml: ", id="deep tables"),
        pytest.param("top.toml", '"x"', "9" * 5000, "not TOML", id="a long number"),
        ("top.sv", "[31:0] x", "[30:0] x", "input.data: x is 31 bits wide"),
        ("top.sv", "y = s;", "y = s", "top.sv:"),
        ("sums.v", "layer1_biases.hex", "gone.hex", "reads gone.hex, which was not found"),
    ],
)
def test_a_wrong_description_is_refused(run, file, old, new, cause):
    command = run(*COMBINATIONAL)
    edit(file, old, new)
    result = command("cosim")
    assert result.refused(cause), result


@pytest.mark.parametrize(
    ("options", "cause"),
    [(["--kind", "node-bit"], "cannot be injected"), (["--ecc"], "as it is"), (["--lanes", 2], "own RTL")],
)
def test_what_the_design_cannot_do_is_refused(run, options, cause):
    result = run(*COMBINATIONAL)("cosim", *options)
    assert result.refused(cause), result


def test_without_registers_only_the_fault_free_design_is_checked(run):
    command = run(*COMBINATIONAL, registers="")
    assert "no fault was tried" in command("cosim").out
    for arguments in (["faults", "--on", "icarus"], ["cosim", "--exhaustive"]):
        assert command(*arguments).refused("[registers]")


def test_a_partial_map_says_what_it_leaves_out(run):
    result = run(*COMBINATIONAL, registers="".join(REGISTERS.splitlines(True)[:3]))("cosim", "--sample", 4)
    assert result.status == 0
    assert "not faulted: layer1.weight, layer1.bias" in result.out


@pytest.mark.ci
def test_includes_and_images_may_lie_in_other_folders(run, tmp_path):
    keys = 'includes = ["inc dir"]\nfiles = ["mem/*.hex"]\n' + DATA_KEYS
    command = run(DATA_PORTS, '`include "body.svh"', keys)
    for folder in ("inc dir", "mem", "far"):
        Path(folder).mkdir()
    Path("inc dir/body.svh").write_text(COMBINATIONAL[1])
    for image in Path().glob("layer*.hex"):
        image.rename(("far" if image.name == "layer1_biases.hex" else "mem") / image)
    edit("sums.v", "layer1_biases.hex", str(far := tmp_path / "far/layer1_biases.hex"))
    assert passes(command)
    assert far.read_bytes() in stuckat.load_dut("top.toml").files.values()
