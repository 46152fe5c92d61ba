"""A simulator runs any device, and holds it to the rules of a stream."""

from dataclasses import dataclass

import numpy as np
import pytest

from stuckat import CheckError, Design, FixedLayer, FixedNetwork, Format, Icarus, Verilator, run_campaign
from stuckat.hardware.simulation.device import Device
from stuckat.hardware.simulation.script import Script, StreamShape
from stuckat.hardware.tools.build import Build
from stuckat.rtl.streams import Traffic
from stuckat.spec.golden import Run

WORD = Format(8, 0)
NETWORK = FixedNetwork(
    [FixedLayer([[3]], [1], weight_format=WORD, bias_format=WORD, output_format=Format(20, 0))],
    "sign",
    input_format=WORD,
)
X = np.arange(-20, 20)[:, None]
#: y = w x + b behind one register. The configuration word says which of the two reads as zero.
VERILOG = """
module stuckat_dut (
    input clk, rst, cfg_valid, input [247:0] cfg, input in_valid, output in_ready, input [63:0] in_word,
    output reg out_valid, input out_ready, output reg [63:0] out_beat, output trace_valid, output [63:0] trace
);
    reg [1:0] zeroed;
    assign {trace_valid, trace} = 0;
    assign in_ready = !out_valid || out_ready;
    always @(posedge clk) begin
        if (rst || cfg_valid) zeroed <= rst ? 0 : cfg[1:0];
        if (rst || in_ready) out_valid <= !rst && in_valid;
        if (in_ready) out_beat <= (zeroed[0] ? 0 : 3) * in_word + (zeroed[1] ? 0 : 1);
    end
endmodule
"""


@dataclass(frozen=True)
class ToyDevice(Device):
    design: Design
    verilog: str = VERILOG
    streams = StreamShape(
        input_width=1, output_width=1, trace_width=1, beats_per_pattern=1, cycles_per_pattern=2
    )

    def write(self, folder):
        (folder / "toy.v").write_text(self.verilog)
        return Build([folder / "toy.v"], folder)

    def words(self, x):
        return x

    def arm(self, faults):
        return [sum(1 if fault.part == "weight" else 2 for fault in faults)]

    def decode(self, patterns, beats, traces):
        return Run(beats, beats, (beats > 0) * 1, 0 * beats, 0 * beats)


@pytest.mark.parametrize("simulator", [Icarus, Verilator])
@pytest.mark.ci
def test_a_campaign_on_another_device(simulator):
    campaign = run_campaign(NETWORK, X, kind="zero", on=simulator(dut=ToyDevice))
    assert (campaign.mismatches, campaign.columns["wrong"].tolist()) == (0, [20, 1])


def play_stream(simulator, old="", new=""):
    design = Design(NETWORK)
    script = Script(ToyDevice.streams)
    script.reset()
    script.cut("cut", X, 7, Traffic(stalls=1))
    script.stream("stream", X, len(X), Traffic(gaps=0.5, stalls=0.5, long_stall=40, seed=1))
    script.quiet("quiet", 20)
    return simulator().play(design, ToyDevice(design, VERILOG.replace(old, new)), script)[1]


def test_both_simulators_make_the_same_traffic():
    icarus, verilator = play_stream(Icarus), play_stream(Verilator)
    assert icarus.beats.tolist() == verilator.beats.tolist() == (3 * X + 1).tolist()
    assert icarus.summary == verilator.summary and min(icarus.summary.gaps, icarus.summary.stalls) > 10


@pytest.mark.parametrize(
    ("old", "new", "cause"),
    [
        ("if (in_ready) out_beat", "out_beat", "changed or withdrew"),
        ("if (rst || in_ready) out_valid", "out_valid", "changed or withdrew"),
        ("!rst && in_valid", "!rst && in_valid && out_ready", "hung"),
        ("!rst && in_valid", "!rst", "no input asked for"),
        ("!rst && in_valid", "rst ? out_valid === 1'b1 : in_valid", "no input asked for"),
        ("!out_valid || out_ready", "1'bx", "X or Z"),
    ],
)
def test_a_broken_rule_is_named(old, new, cause):
    with pytest.raises(CheckError, match=cause):
        play_stream(Icarus, old, new)
