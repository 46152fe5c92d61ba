"""Our models of the iCE40's block RAM and DSP, against those of Yosys, on random inputs."""

import numpy as np
import pytest

from bitstream_oracle import yosys_models
from stuckat.hardware.bitstream.hard_cells import hard_cell
from stuckat.hardware.gates.verilog import netlist_text
from stuckat.hardware.tools.process import run_tool

ONE_BIT = [
    "A_REG",
    "B_REG",
    "C_REG",
    "D_REG",
    "TOP_8x8_MULT_REG",
    "BOT_8x8_MULT_REG",
    "MODE_8x8",
    "A_SIGNED",
    "B_SIGNED",
]
ONE_BIT += [
    "PIPELINE_16x16_MULT_REG1",
    "PIPELINE_16x16_MULT_REG2",
    "TOPADDSUB_UPPERINPUT",
    "BOTADDSUB_UPPERINPUT",
]
CHOICES = dict.fromkeys(ONE_BIT, (0, 1)) | {
    "BOTADDSUB_LOWERINPUT": (0, 1, 2),
    "BOTADDSUB_CARRYSELECT": (0, 1, 3),
}
CHOICES |= dict.fromkeys(
    ["TOPADDSUB_LOWERINPUT", "TOPADDSUB_CARRYSELECT", "TOPOUTPUT_SELECT", "BOTOUTPUT_SELECT"], range(4)
)


def stimulus(port):
    if port.endswith("CLK"):
        return "1"
    if "RST" in port:
        return "$random % 16 == 0"
    return "$random & 11'h703" if port.endswith("ADDR") else "$random"


def compared(folder, ours, theirs, settings):
    """In how many of 2,000 cycles the outputs differ, and in how many they change."""
    netlist = hard_cell(ours, tuple(settings.items()))
    lines = [f"reg [{len(nets) - 1}:0] {port} = 0;" for port, nets in netlist.inputs.items()]
    lines += [f"wire [{len(nets) - 1}:0] our_{port}, their_{port};" for port, nets in netlist.outputs.items()]

    def pins(side):
        inputs = [
            f".{port}({'clk' if side == 'their' and port.endswith('CLK') else port})"
            for port in netlist.inputs
        ]
        return ", ".join(inputs + [f".{port}({side}_{port})" for port in netlist.outputs])

    def outputs(side):
        return "{" + ", ".join(f"{side}_{port}" for port in netlist.outputs) + "}"

    parameters = ", ".join(f".{name}({value})" for name, value in settings.items())
    steps = " ".join(f"{port} = {stimulus(port)};" for port in netlist.inputs)
    bench = f"""
    module bench;
        reg clk = 0; integer differing = 0, changing = 0; reg [63:0] last; {" ".join(lines)}
        {ours} ours (.clk(clk), {pins("our")});
        {theirs} #({parameters}) theirs ({pins("their")});
        initial begin
            repeat (2000) begin
                #1 {steps}
                #1 differing = differing + ({outputs("our")} !== {outputs("their")});
                changing = changing + ({outputs("our")} !== last);
                last = {outputs("our")};
                clk = 1; #1 clk = 0;
            end
            $display("%d %d", differing, changing);
        end
    endmodule"""
    (folder / "all.v").write_text(netlist_text(netlist) + yosys_models() + bench)
    run_tool(["iverilog", "-s", "bench", "all.v"], folder, timeout=60)
    return tuple(map(int, run_tool(["vvp", "a.out"], folder, timeout=120).split()))


@pytest.mark.parametrize(("read", "write"), [(0, 0), (1, 1), (2, 3), (3, 2), (0, 2)])
def test_the_ram(tmp_path, read, write):
    differing, changing = compared(
        tmp_path, "ice40_ram", "SB_RAM40_4K", {"READ_MODE": read, "WRITE_MODE": write}
    )
    assert differing == 0 and changing > 200


@pytest.mark.long
@pytest.mark.parametrize("seed", range(12))
def test_the_dsp(tmp_path, seed):
    rng = np.random.default_rng(seed)
    settings = {name: int(rng.choice(choices)) for name, choices in CHOICES.items()}
    differing, changing = compared(tmp_path, "ice40_dsp", "SB_MAC16", settings)
    assert differing == 0 and changing > 200
