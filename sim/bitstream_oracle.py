"""Configuration flips the slow way: flip the bit in the .asc, have icebox_vlog write Verilog, and run that in Icarus.

The block RAMs and the DSPs are Yosys's own models. Nothing here uses stuckat's reading of the chip.
"""

import re
import shutil
import subprocess
import sys
from functools import cache
from pathlib import Path

import numpy as np

import stuckat
from gate_oracle import documented_verdict
from stuckat.analysis.bitstream.run import run_placed
from stuckat.analysis.gates.subject import prepare_gates
from stuckat.files import scratch_folder
from stuckat.hardware.bitstream.database import database_path
from stuckat.hardware.bitstream.effects import Certainty
from stuckat.hardware.bitstream.placing import on_board
from stuckat.hardware.gates.bench import RESET_CYCLES

HX1K = 'device = "hx1k"\npackage = "tq144"\nclock_mhz = 12\npins = { clk = "21", rx = "9", tx = "8" }\n'
BENCH = """
module bench;
    reg clk = 0;
    reg [{word_bits} - 1:0] words [0:{words} - 1];
    integer cycle = 0, taken = 0;
    wire rst = cycle < {reset_cycles}, s_axis_tvalid = !rst && taken < {words}, m_axis_tready = 1;
    wire [{word_bits} - 1:0] s_axis_tdata = words[taken < {words} ? taken : {words} - 1];
    {wires}
    chip chip ({pins});
    initial begin
        $readmemb("words.txt", words);
        repeat ({cycles}) begin
            #5 $display("%b", {{{outputs}}});
            clk = 1;
            if (s_axis_tvalid && s_axis_tready) taken <= #1 taken + 1;
            cycle <= #1 cycle + 1;
            #5 clk = 0;
        end
        $finish;
    end
endmodule
"""


def small_network():
    """3-3-2 with 6-bit words, whose products are wide enough for a DSP."""
    word = stuckat.Format(6, 3)
    formats = dict.fromkeys(("weight_format", "bias_format", "output_format"), word)
    layers = [
        stuckat.FixedLayer([[9, -7, 3], [-5, 11, 6], [2, 4, -13]], [3, -2, 5], "relu", **formats),
        stuckat.FixedLayer([[7, -10, 4], [-6, 9, -3]], [-2, 1], "linear", **formats),
    ]
    x = np.array([[1.5, -1, 0.25], [-0.5, 1.5, 2], [0.5, 0.625, -1.125], [-2, 0.375, 3]])
    return stuckat.FixedNetwork(layers, decision="argmax", input_format=word), x


def placed_campaign(network, x, board, folder, **options):
    """`folder` receives placed.asc and pins.pcf."""
    prepared, rows = prepare_gates(network, x, reduce=on_board(board, keep=folder), **options)
    return run_placed(prepared, rows)


@cache
def yosys_models():
    """As the chip does, they start with zeros."""
    text = (Path(shutil.which("yosys")).resolve().parents[1] / "share/yosys/ice40/cells_sim.v").read_text()
    modules = "".join(re.findall(r"^module SB_(?:RAM40_4K|MAC16) \(.*?^endmodule\n", text, re.M | re.S))
    modules = re.sub(r"`ICE40_DEFAULT_ASSIGNMENT_\w+(\(.*?\))?", "", modules)
    return re.sub(
        r"(reg +\[\d+:0\] )([\w, ]+);", lambda m: f"{m[1]}{m[2].replace(',', ' = 0,')} = 0;", modules
    )


def _tiles(asc):
    found = re.findall(r"^\.(\w+)_tile (\d+) (\d+)\n((?:[01]+\n)+)", asc, re.M)
    return {(x, y): (kind, rows.split()) for kind, x, y, rows in found}


@cache
def _database_text(device):
    return database_path(device).read_text().partition("\n.net ")[0]


def _dsps(asc, verilog):
    """icebox_vlog leaves them out, but its comments say which wires each of its nets has."""
    database, tiles = _database_text(re.search(r"^\.device (\w+)", asc, re.M)[1]), _tiles(asc)
    nets = {}
    for net, comments in re.findall(r"^(?:wire|reg) (\S+)(?: = 0)?;\n((?:// \(.*\n)+)", verilog, re.M):
        nets |= dict.fromkeys(re.findall(r"\((\d+), (\d+), '(.*)'", comments), net)
    for n, parts in enumerate(re.findall(r"^\.extra_cell .* MAC16\n((?:.+\n)+)", database, re.M)):
        parameters, ports = {}, {}
        for part, x, y, name in map(str.split, parts.splitlines()):
            stem, number = re.fullmatch(r"(.+?)(?:_(\d+))?", part).groups("0")
            if name.startswith("CBIT"):
                kind, rows = tiles[x, y]
                place = rf"^\.{kind}_tile_bits.*?^IpConfig\.{name} B(\d+)\[(\d+)\]"
                row, column = map(int, re.search(place, database, re.M | re.S).groups())
                parameters[stem] = parameters.get(stem, 0) + (int(rows[row][column]) << int(number))
            else:
                idle = f"open{n}_{part}" if stem in ("O", "CO") else f"1'b{int(stem == 'CE')}"
                ports.setdefault(stem, {})[int(number)] = nets.get((x, y, name), idle)
        if not all(net.startswith("open") for net in ports["O"].values()):
            settings = ", ".join(f".{name}({value})" for name, value in parameters.items())
            buses = {port: ", ".join(bits[k] for k in sorted(bits)[::-1]) for port, bits in ports.items()}
            pins = ", ".join(f".{port}({{{bus}}})" for port, bus in buses.items())
            yield f"SB_MAC16 #({settings}) dsp{n} ({pins});\n"


def flipped(asc, name):
    x, y, row, column = map(int, re.findall(r"\d+", name))
    lines = asc.split("\n")
    n = next(n for n, line in enumerate(lines) if line.endswith(f"_tile {x} {y}")) + 1 + row
    lines[n] = lines[n][:column] + "10"[int(lines[n][column])] + lines[n][column + 1 :]
    return "\n".join(lines)


def _bench(prepared, verilog):
    """It is wired by the pads' places. Outputs that are constant have no pad."""
    ports, outputs = prepared.netlist.placement.ports, prepared.netlist.outputs
    assert len(ports.pads) == len(ports.sites), "the oracle needs every port on a pin"
    wires = [f"wire [{len(nets) - 1}:0] {port};" for port, nets in outputs.items()]
    pins = {"io_{}_{}_{}".format(*ports.clock): "clk"}
    for port, sites in (*ports.inputs.items(), *ports.outputs.items()):
        for n, site in enumerate(sites):
            bit = f"{port}[{n}]" if len(sites) > 1 else port
            if isinstance(site, int):
                wires.append(f"assign {bit} = {site};")
            elif site:
                pins["io_{}_{}_{}".format(*site)] = bit
    header = re.search(r"module chip \(.*\);", verilog)[0]
    words, word_bits = prepared.bench.words.shape
    return BENCH.format(
        words=words,
        word_bits=word_bits,
        reset_cycles=RESET_CYCLES,
        cycles=prepared.recording.cycles,
        wires="\n".join(wires),
        pins=", ".join(f".{pin}({bit})" for pin, bit in pins.items() if re.search(rf"\b{pin}\b", header)),
        outputs=", ".join(reversed(outputs)),
    )


def slow_class(prepared, asc):
    """The verdict on the design that this text holds."""
    with scratch_folder() as folder:
        (folder / "chip.asc").write_text(asc)
        icebox_vlog = [sys.executable, Path(shutil.which("icebox_vlog")).resolve(), "chip.asc"]
        verilog = subprocess.run(icebox_vlog, cwd=folder, check=True, capture_output=True, text=True).stdout
        chip = re.sub(r"^/\* DSP.*\n", "", verilog, flags=re.M)
        chip = chip.replace("endmodule", "".join(_dsps(asc, verilog)) + "endmodule")
        (folder / "all.v").write_text(chip + yosys_models() + _bench(prepared, verilog))
        np.savetxt(folder / "words.txt", prepared.bench.words[:, ::-1], fmt="%d", delimiter="")
        subprocess.run(["iverilog", "-s", "bench", "all.v"], cwd=folder, check=True)
        printed = subprocess.run(
            ["vvp", "-n", "a.out"], cwd=folder, capture_output=True, text=True, timeout=600
        )
    lines = re.findall(r"^[01xz]+$", printed.stdout, re.M)
    # A value that is not known is no bit, and so equals nothing that is expected.
    ports = np.array([["01xz".index(digit) for digit in reversed(line)] for line in lines])
    return documented_verdict(prepared, ports)


def seeded_flips(campaign, count, seed=0):
    """Rows of `tried`: determined flips, from each pair of a kind and an effect in turn."""
    flips, tried = campaign.flips, campaign.tried
    rng = np.random.default_rng(seed)
    groups = {}
    for n in rng.permutation(np.flatnonzero(flips.certainty[tried] == Certainty.DETERMINED)):
        groups.setdefault((flips.kinds[tried[n]], flips.effects[tried[n]]), []).append(n)
    in_turn = sorted((rank, key, n) for key, members in groups.items() for rank, n in enumerate(members))
    return [n for _, _, n in in_turn[:count]]


def disagreement(campaign, asc, n):
    """None if the two agree on that row of `tried`."""
    flips, row = campaign.flips, campaign.tried[n]
    (name,) = campaign.netlist.placement.configuration.bit_names(flips.bits[[row]])
    slow = slow_class(campaign.gates.subject, flipped(asc, name))
    if slow == campaign.classes[n]:
        return None
    return f"{name}, {flips.kinds[row]}: {flips.effects[row]}, is {campaign.classes[n]} and by icebox_vlog {int(slow)}"
