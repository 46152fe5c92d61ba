"""A placed design's configuration bits."""

import csv
import shlex
import subprocess
from collections import Counter
from dataclasses import replace
from pathlib import Path

import numpy as np
import pytest

import stuckat
from bitstream_oracle import HX1K, disagreement, flipped, placed_campaign, seeded_flips, small_network
from stuckat.analysis.bitstream.run import CLASS_NAMES, classes_of
from stuckat.analysis.gates.subject import prepare_gates
from stuckat.hardware.bitstream import recovering, setting_flips, switch_flips
from stuckat.hardware.bitstream.configuration import board_pads, parse_configuration
from stuckat.hardware.bitstream.effects import Certainty
from stuckat.hardware.bitstream.placing import placed_netlist
from stuckat.hardware.fpga.boards import BOARDS, load_board
from stuckat.hardware.fpga.ice40 import Ice40
from stuckat.hardware.gates.faults import Verdict, rewired
from stuckat.hardware.gates.simulation import probe
from user_designs import lay_out

with_database = pytest.mark.bitstream
ON_HX1K = ("net.json", "x.npy", "--board", "hx1k.toml")


@pytest.fixture(autouse=True)
def files(cli):
    network, x = small_network()
    stuckat.save_network(network, "net.json")
    np.save("x.npy", x)
    Path("hx1k.toml").write_text(HX1K)
    Path("fast.toml").write_text(HX1K.replace("hx1k", "hx4k").replace("12\n", "12\nbaud = 1500000\n"))


def rows_of(path):
    return list(
        csv.DictReader(line for line in Path(path).read_text().splitlines() if not line.startswith("#"))
    )


def test_a_guess_that_fails_is_never_certain():
    verdicts = np.array(Verdict)
    for certainty, names in {
        Certainty.DETERMINED: ["masked", "detected", "silent", "hung"],
        Certainty.GUESSED: ["masked", "detected", "undetermined", "undetermined"],
        Certainty.NOT_MODELLED: ["not_modelled"] * 4,
    }.items():
        assert [CLASS_NAMES[n] for n in classes_of(np.full(4, certainty), verdicts)] == names


@pytest.mark.parametrize(
    "arguments", [("bitstream", "net.json", "x.npy"), ("synth", "net.json", "--verify"), ("board", "net.bit")]
)
def test_another_family_is_refused_by_name(cli, arguments):
    assert cli(*arguments, "--board", "ulx3s").refused("the 85k is an ECP5")


def test_a_missing_database_is_named_before_any_work(cli, monkeypatch):
    monkeypatch.setenv("STUCKAT_CHIPDB", ".")
    for command in ("bitstream", "assess", "harden"):
        assert cli(command, *ON_HX1K).refused("apt install fpga-icestorm-chipdb")


@with_database
def test_the_classes_add_up_and_a_harmful_bit_replays(cli):
    result = cli("bitstream", *ON_HX1K, "-o", "bits.csv", "--json", "--report", "page.html").json
    assert sum(result[name] for name in ("unused", *CLASS_NAMES)) == result["bits"] == 175_872
    assert result["not_modelled"] < 0.01 * result["touching"]
    certain = result["silent"] + result["hung"]
    assert result["failures"] == [certain, certain + result["undetermined"] + result["not_modelled"]]
    rows = rows_of("bits.csv")
    assert Counter(row["outcome"] for row in rows) == {
        name: result[name] for name in CLASS_NAMES if result[name]
    }
    assert {row["kind"] for row in rows} == {"routing", "clock", "LUT", "carry", "flip-flop", "RAM", "pin"}
    assert "floor plan" in Path("page.html").read_text()

    # One of every effect, with all its guesses, under Icarus.
    harmful = {
        (row["kind"], row["effect"]): row
        for row in rows
        if row["outcome"] in ("silent", "hung", "undetermined")
    }
    replay = cli("bitstream", *ON_HX1K, *(f"--fault={row['bit']}" for row in harmful.values()), "--json")
    assert (replay.status, replay.json["mismatches"]) == (0, 0) and len(harmful) > 15
    failing = {
        run["fault"].partition("#")[0] for run in replay.json["replayed"] if run["outcome"] != "masked"
    }
    assert failing == {row["bit"] for row in harmful.values()}

    sampled = cli("bitstream", *ON_HX1K, "--sample", 3000)
    low, high = (int(word.replace(",", "")) for word in sampled.out.partition("Between ")[2].split()[:3:2])
    assert 0.7 * certain < low <= certain and result["failures"][1] <= high
    by_kind = cli("bitstream", *ON_HX1K, "--sample", 20, "--json").json["by_kind"]
    assert {group["kind"]: group["bits"] for group in by_kind} == Counter(row["kind"] for row in rows)
    command = shlex.split(sampled.out.partition("with a waveform: ")[2].splitlines()[0])
    assert cli(*command[1:]).status == 0 and Path("replay.vcd").exists()
    assert "this chip has no bit" in cli("bitstream", *ON_HX1K, "--fault", "X99/Y0/B0[0]").err


def disagreements(count, effects=None):
    campaign = placed_campaign(*small_network(), "hx1k.toml", Path("kept"), lanes=1)
    asc = Path("kept/placed.asc").read_text()
    chosen = seeded_flips(campaign, len(campaign.tried))
    chosen = [n for n in chosen if effects is None or campaign.flips.effects[campaign.tried[n]] in effects]
    return filter(None, (disagreement(campaign, asc, n) for n in chosen[:count]))


@with_database
def test_seeded_flips_are_classed_as_icebox_vlog_and_icarus_class_them():
    assert list(disagreements(22)) == []


@with_database
@pytest.mark.parametrize("bug", ["rows", "set value", "old source"])
def test_a_bug_in_the_flips_is_caught(monkeypatch, bug):
    effect = switch_flips._effect
    module, name, value, effects = {
        "rows": (setting_flips, "TABLE_BITS", recovering.TABLE_BITS[::-1], ["row"]),
        "set value": (setting_flips, "_VALUE", 0, ["reset value"]),
        "old source": (switch_flips, "_effect", lambda *a: effect(*a[:4], a[3]), ["same signal"]),
    }[bug]
    monkeypatch.setattr(module, name, value)
    assert next(disagreements(40, effects), None)


@with_database
@pytest.mark.parametrize(
    ("name", "value"), [("TABLE_BITS", recovering.TABLE_BITS[::-1]), ("SETS", 17), ("_ENABLES", ())]
)
def test_a_bug_in_the_recovery_is_caught_with_no_fault(monkeypatch, name, value):
    monkeypatch.setattr(recovering, name, value)
    with pytest.raises(stuckat.CheckError, match="without any fault"):
        stuckat.run_bitstream(*small_network(), board="icebreaker", sample=1)


@with_database
def test_protection_shows_in_the_configuration():
    plain, checked, tmr = (
        stuckat.run_bitstream(*small_network(), board="fast.toml", redundancy=scheme, sample=20_000)
        for scheme in (None, stuckat.Redundancy(self_check=True), stuckat.TMR)
    )
    assert checked.counts["detected"] > 0.5 * plain.failures[0] and plain.counts["detected"] == 0
    for protected in (checked, tmr):
        assert 0 < protected.failures[0] < protected.failures[1] < 0.4 * plain.failures[1]


@with_database
def test_a_users_design_is_placed_alone(cli):
    lay_out(".", count=4)
    result = cli("bitstream", "net.json", "data.npz", "--dut", "serial.toml", "--sample", 2000)
    assert result.status == 0 and "of serial.toml, alone" in result.out and "differs" not in result.err, (
        result
    )
    command = shlex.split(result.out.partition("with a waveform: ")[2].splitlines()[0])
    assert cli(*command[1:]).status == 0
    parts = cli(
        "assess",
        "net.json",
        "data.npz",
        "--dut",
        "serial.toml",
        "--board",
        "icebreaker",
        "--sample",
        500,
        "--json",
    )
    assert parts.json["parts"][-1]["kind"] == "configuration"


@with_database
def test_asynchronous_resets_and_ports_without_a_pin():
    """The flip of a reset's setting is what reading the flipped configuration afresh gives."""
    Path("wide.v").write_text(
        "module wide (input clk, input [23:0] x, output [23:0] y);\n"
        "reg clears = 0; reg [3:0] held = 0; reg [19:0] sum = 0; assign y = {held, sum};\n"
        "always @(posedge clk) {clears, sum} <= {x[23], x[19:0] + x[22:20]};\n"
        "always @(posedge clk or posedge clears) if (clears) held <= 5; else if (x[22]) held <= x[3:0];\n"
        "endmodule\n"
    )
    keys = 'top = "wide"\nsources = ["wide.v"]\nclock = "clk"\ninput.data = "x"\n'
    Path("wide.toml").write_text(keys + 'output = { data = "y", latency = 1 }\n')
    x = np.random.default_rng(0).integers(1 << 24, size=(30, 1))
    campaign = stuckat.run_bitstream(None, x, dut="wide.toml")
    prepared, placement, flips = campaign.gates.subject, campaign.netlist.placement, campaign.flips
    assert len(placement.ports.sites) == 49 > len(placement.ports.pads)

    def results_afresh(bit):
        bits = placement.configuration.bits.copy()
        bits[bit] ^= 1
        other = replace(placement, configuration=replace(placement.configuration, bits=bits))
        with pytest.MonkeyPatch.context() as patch:
            patch.setattr("stuckat.analysis.gates.prepare.check_netlist", lambda *_: None)
            afresh, _ = prepare_gates(
                None, x, dut="wide.toml", reduce=lambda top: (placed_netlist(top, other, 0), "")
            )
        return afresh.recording.on_beats(afresh.netlist.outputs["out_beat"][:24])

    rows = np.flatnonzero(np.isin(flips.effects, ["synchronous reset", "reset value"]))
    faults = rewired(prepared.netlist, flips.rewirings[rows, 0])
    recording, y = prepared.recording, prepared.netlist.outputs["out_beat"][:24]
    seen = probe(recording, prepared.expected, faults, y, recording.cycles)[:, recording.beat_cycles] @ (
        1 << np.arange(24)
    )
    assert len(rows) == 8 and (seen != recording.on_beats(y)).any(axis=1).all()
    assert np.array_equal(seen, [results_afresh(bit) for bit in flips.bits[rows]])


@with_database
def test_assess_counts_the_configuration_as_a_range(cli):
    whole = cli("bitstream", *ON_HX1K, "--json").json
    result = cli("assess", *ON_HX1K, "--exhaustive", "--upset-rate", 1e-9, "--scrub", 1, "--json")
    part = result.json["parts"][-1]
    assert (part["kind"], part["faults"]) == ("configuration", whole["touching"])
    assert sum(part[name] for name in CLASS_NAMES[:4]) == part["faults"]
    assert part["intervals"]["unflagged"] == whole["failures"]
    assert part["silent_fit_interval"] == pytest.approx(whole["failures"])
    assert result.json["silent_fit"] == pytest.approx(
        sum(each["silent_fit"] for each in result.json["parts"])
    )
    Path("baseline.json").write_text(result.out)
    assert cli("assess", *ON_HX1K[:2], "--baseline", "baseline.json").refused("configuration of a --board")


@with_database
def test_harden_chooses_by_the_configuration(cli, monkeypatch):
    def without_a_search(faults, *_, **__):
        return [("none", stuckat.PLAIN, None), ("TMR", stuckat.TMR, None)]

    monkeypatch.setattr("stuckat.analysis.studies.harden.candidates", without_a_search)
    options = ("harden", "net.json", "x.npy", "--board", "fast.toml", "--logic-target", 0.9, "--json")
    assert cli(*options, "--configuration-target", 0.6).json["recommended"]["name"] == "TMR"
    assert cli(*options, "--configuration-target", 0.99).json["recommended"] is None


@with_database
@pytest.mark.parametrize("scheme", [(), ("--ecc",), ("--self-check",), ("--tmr",)])
def test_a_bitstream_verifies(cli, scheme):
    slots = 0 if scheme else 1
    Path("dsps.toml").write_text(BOARDS["icebreaker"].read_text().replace("115200", "1500000"))
    result = cli(
        "synth",
        "net.json",
        "--board",
        "fast.toml" if scheme else "dsps.toml",
        *scheme,
        "--slots",
        slots,
        "--verify",
        "--json",
    )
    assert (result.status, result.json["verified"], Path("net.bin").exists()) == (0, True, True), result
    assert result.json["verification"]["faults"] == 4 * slots


@with_database
def test_a_bitstream_with_one_wrong_bit_is_not_written(cli, monkeypatch):
    pack = Ice40.pack

    def with_a_wrong_weight(family, folder):
        head, marker, rest = (folder / "placed.asc").read_text().partition(".ram_data")
        title, first_row, others = rest.split("\n", 2)
        row = f"{int(first_row, 16) ^ 1:064x}"
        (folder / "placed.asc").write_text(f"{head}{marker}{title}\n{row}\n{others}")
        return pack(family, folder)

    wide = stuckat.quantize(
        stuckat.train(stuckat.load_data("sonar"), 2).network, stuckat.load_data("sonar"), bits=8
    )
    stuckat.save_network(wide.network, "net.json")
    monkeypatch.setattr(Ice40, "pack", with_a_wrong_weight)
    result = cli("synth", "net.json", "--board", "fast.toml", "--slots", 0, "--verify", "--json")
    assert (result.status, result.json["verified"], Path("net.bin").exists()) == (1, False, False), result


@with_database
def test_a_bitstream_is_served_and_its_damage_is_found(cli):
    network, _ = small_network()
    stuckat.synthesize(network, "good.bin", board="fast.toml", slots=1, keep="kept")
    with stuckat.recovered_board("good.bin", "fast.toml") as url:
        result = cli("cosim", "net.json", "x.npy", "--on", "board", "--port", url, "--sample", 6, "--json")
    assert (result.status, result.json["mismatches"]) == (0, 0) and result.json["visible"] > 0

    def problem(path, other_network=network, board="fast.toml"):
        return stuckat.verify_bitstream(other_network, path, board=board).problem

    asc = Path("kept/placed.asc").read_text()
    configuration = parse_configuration(asc)
    chip = configuration.chip
    tiles = [tile for tile, kind in chip.tiles.items() if kind == "logic"]
    cells = [(tile, f"LC_{n}") for tile in tiles for n in range(8)]
    adder = next(cell for cell in cells if configuration.setting(*cell) >> recovering.HAS_CARRY & 1)
    (name,) = configuration.bit_names(np.array([chip.setting_bits(*adder)[recovering.HAS_CARRY]]))
    Path("bad.asc").write_text(flipped(asc, name))
    subprocess.run(["icepack", "bad.asc", "bad.bin"], check=True)
    assert "a wire that nothing drives" in problem("bad.bin")

    spare_pad = board_pads(load_board("fast.toml"))["1"]
    bits = chip.setting_bits(spare_pad[:2], f"IOB_{spare_pad.half}.PINTYPE_4")
    Path("bad.asc").write_text(flipped(asc, *configuration.bit_names(np.array(bits))))
    subprocess.run(["icepack", "bad.asc", "bad.bin"], check=True)
    assert "it drives pin 1," in problem("bad.bin")

    content = bytearray(Path("good.bin").read_bytes())
    content[len(content) // 2] ^= 1
    Path("torn.bin").write_bytes(content)
    assert "CRC" in problem("torn.bin") and cli("board", "torn.bin", "--board", "fast.toml").status == 2
    assert "the board has the hx1k" in problem("good.bin", board="hx1k.toml")
    first, last = network.layers
    assert "other weights" in problem(
        "good.bin", replace(network, layers=[first, replace(last, bias=[0, 0])])
    )
