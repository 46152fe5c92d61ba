"""From a network to a bitstream."""

import json
import tempfile
from pathlib import Path

import pytest

from benches import mutant
from stuckat import Redundancy, load_network, save_network
from stuckat.hardware.fpga.boards import BOARDS

ICEBREAKER = BOARDS["icebreaker"].read_text()


@pytest.mark.long
def test_sonar_places_on_the_icebreaker(cli, sonar_fixed):
    save_network(sonar_fixed, "sonar.json")
    plain, tmr = (
        cli("synth", "sonar.json", *options, "--json").json
        for options in (("--lanes", 4), ("--tmr", "--slots", 1))
    )
    # Below docs/reference/fpga.md's figures by what another seed or version of the tools may cost.
    assert plain["fmax_mhz"] >= 34 and tmr["fmax_mhz"] >= 28
    assert (plain["dsps"], tmr["dsps"], tmr["core_block_rams"]) == (4, 3, 3 * 9)
    assert tmr["core_flip_flops"] % 3 == 0 and tmr["core_flip_flops"] > 3 * 400
    assert b"\x7e\xaa\x99\x7e" in Path("sonar.bin").read_bytes()[:64]  # an iCE40 bitstream's preamble


@pytest.mark.parametrize(
    ("edit", "options", "cause"),
    [
        (("", ""), ("--lanes", 9), "needs 9 DSPs and the up5k has 8; use fewer --lanes"),
        (("clock_mhz = 12", "clock_mhz = 200"), (), "misses timing"),
    ],
)
@pytest.mark.long
def test_a_design_that_does_not_work_says_why(cli, case_files, edit, options, cause):
    Path("mine.toml").write_text(ICEBREAKER.replace(*edit))
    result = cli("synth", case_files("sigmoid-sign")[0], "--board", "mine.toml", "--slots", 0, *options)
    assert (result.status, cause in result.err, Path("net.bin").exists()) == (1, True, False)


def test_too_many_weights_are_refused_without_synthesis(cli, sonar_fixed):
    save_network(sonar_fixed, "sonar.json")
    assert "more than any iCE40 has" in cli("synth", "sonar.json", "--replicate", 9).err


@pytest.mark.parametrize(
    ("old", "new", "cause"),
    [
        ('"35"', '"35; rm"', "pins.clk"),
        ("baud", "buad", "buad: unknown key"),
        ("115200", "5000000", "baud rate"),
        ("[pins]", "[", "not TOML"),
        ('"9"', '"6"', "pins.rx and pins.tx are both 6"),
        ("[pins]", '[held_high]\nwake = "9"\n[pins]', "pins.tx and held_high.wake are both 9"),
        ("[pins]", '[held_high]\n"a b" = "10"\n[pins]', "held_high.a b"),
        pytest.param("115200", "[" * 5000 + "]" * 5000, "nested too deeply", id="deep"),
        ('"35"', '"99"', "pin named '99'"),
        ('"sg48"', '"sg49"', "package"),
    ],
)
def test_a_bad_board_file(cli, case_files, old, new, cause):
    Path("mine.toml").write_text(ICEBREAKER.replace(old, new))
    assert cli("synth", case_files("one-one-one")[0], "--board", "mine.toml").refused(cause)


def kept_port(port):
    return json.loads(Path("kept/netlist.json").read_text())["modules"]["stuckat_board"]["ports"][port]


@pytest.mark.long
def test_a_board_may_hold_a_pin_high(cli, case_files):
    Path("mine.toml").write_text(ICEBREAKER + '[held_high]\nled = "11"\n')
    options = ("--board", "mine.toml", "--slots", 0, "--keep", "kept")
    assert cli("synth", case_files("one-one-one")[0], *options).status == 0
    assert kept_port("led_high") == {"direction": "output", "bits": ["1"]}
    assert "set_io led_high 11" in Path("kept/pins.pcf").read_text()


@pytest.mark.long
def test_a_hardened_file_is_built_without_saboteurs(cli, case_files):
    save_network(Redundancy(ecc=True).applied_to(load_network(case_files("one-one-one")[0])), "hard.json")
    assert "saboteurs are left out" in cli("synth", "hard.json", "--keep", "kept").out
    assert ".SLOTS(0)" in Path("kept/stuckat_top.v").read_text()


@pytest.mark.long
def test_a_space_in_the_temporary_folder(cli, case_files, tmp_path, monkeypatch):
    (spaced := tmp_path / "a b").mkdir()
    monkeypatch.setenv("TMPDIR", str(spaced))
    monkeypatch.setattr(tempfile, "tempdir", None)
    assert cli("synth", case_files("one-one-one")[0], "--slots", 0).status == 0


@pytest.mark.long
def test_an_export_is_built_as_it_is_for_the_ecp5_and_the_logs_are_kept(cli, case_files):
    net = case_files("one-one-one")[0]
    cli("export", net, "-o", "out", "--lanes", 2, "--slots", 0)
    with Path("out/stuckat_top.v").open("a") as top:
        top.write("// mine\n")
    result = cli("synth", net, "--board", "ulx3s", "--hdl", "out", "--keep", "kept", "--json")
    assert (result.status, result.json["fmax_mhz"] > 25) == (0, True)
    assert b"LFE5U-85F" in Path("net.bit").read_bytes()[:64]
    assert {"yosys.log", "netlist.json", "timing.json"} <= {path.name for path in Path("kept").iterdir()}
    assert Path("kept/stuckat_top.v").read_text().endswith("// mine\n")
    assert kept_port("wifi_gpio0_high")["bits"] == ["1"]
    assert '"wifi_gpio0_high" SITE "L2"' in Path("kept/pins.lpf").read_text()


@pytest.mark.parametrize("command", ["synth", "board"])
def test_the_users_verilog_is_what_is_built(cli, case_files, tmp_path, command):
    hdl = mutant(tmp_path, "stuckat_mlp.v", "genvar c;", "genvar c; not_a_module missing ();")
    result = cli(command, case_files("one-one-one")[0], "--hdl", hdl)
    assert (result.status, "not_a_module" in result.err) == (1, True)
