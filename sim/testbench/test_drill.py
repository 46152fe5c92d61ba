"""The drill: it passes on correct RTL, counts what it did, and catches what a fault list cannot."""

import shlex
from pathlib import Path

import numpy as np
import pytest

from benches import SEED, mutant
from cases import CODED, SCHEMES, conformance, random_network
from mutation.networks import CASES
from stuckat import CheckError, Design, Icarus, Redundancy, Verilator, cosim, save_network
from stuckat.testbench.drill.corners import corner_sums
from stuckat.testbench.drill.run import run_drill
from stuckat.testbench.drill.weight_solver import solve_weights
from user_designs import edit


def drill_case(name, simulator=Icarus, **settings):
    network, _, scheme, lanes = CASES[name]
    return run_drill(Design(network, scheme), simulator(lanes=lanes, **settings), SEED)


@pytest.mark.parametrize(
    ("name", "specific"),
    [
        ("plain", {"overflows", "rounding_ties"}),
        (
            "ECC",
            {
                "table_ends",
                "bit_pairs",
                "uncorrectable_flags",
                "spoilt_words",
                "lane_pairs",
                "spoilt_values",
                "spoilt_constants",
            },
        ),
        ("TMR", {"overflows", "rounding_ties", "spoilt_words", "copy_upsets", "control_upsets"}),
        ("replicated", {"overflows", "rounding_ties", "table_ends", "spoilt_words"}),
        ("int8", {"overflows", "rounding_ties", "wraps"}),
        ("low-bit", {"overflows", "rounding_ties", "threshold_ties", "wraps"}),
    ],
)
@pytest.mark.first(1)
def test_it_passes_and_exercises_all_that_the_network_has(name, specific):
    drill = drill_case(name)
    common = {"inferences", "stall_cycles", "gap_cycles", "resets", "writes", "slots", "decision_ties"}
    assert (drill.mismatches, set(drill.counts), drill.counts["slots"]) == (0, common | specific, 4)
    assert min(drill.counts.values()) > 0


@pytest.mark.long
def test_both_simulators_count_the_same():
    """But for the traffic, which each draws in its own way."""
    one, other = (drill_case("ECC", simulator).counts for simulator in (Icarus, Verilator))
    traffic = dict.fromkeys(["gap_cycles", "stall_cycles", "resets"])
    assert one | traffic == other | traffic and min(other[name] for name in traffic) > 0


@pytest.mark.parametrize("n", range(8))
@pytest.mark.long
def test_random_networks(n):
    network, _ = random_network([SEED, n, 7])
    assert run_drill(Design(network, (*SCHEMES, *CODED)[n]), Icarus(lanes=n % 3 + 1), n).mismatches == 0


def test_solved_weights_hit_every_corner_exactly():
    network, rng = CASES["plain"][0], np.random.default_rng(SEED)
    values = np.array([-64, 63, 37])
    reachable = [target for target in corner_sums(network, 0) if abs(target) < 4000]
    assert len(reachable) > 10
    for target in reachable:
        weights, bias = solve_weights(network, 0, values, {2: target}, rng)
        assert network.accumulate(0, values[None], weights, bias)[0, 2] == target


@pytest.mark.parametrize(
    ("file", "old", "new", "name"),
    [
        ("control", "sent = out_valid && out_ready", "sent = out_valid", "plain"),
        ("sequencer", "(!in_ready || in_valid)", "(!in_ready || in_valid || !first)", "plain"),
        ("sequencer", "draining && !in_flight[1]", "draining && in_flight != 3", "plain"),
        ("decide", "if (rst) index <= ZERO", "if (rst && ^index === 1'bx) index <= ZERO", "plain"),
        ("memory", "if (wr_lane == lane[15:0])", "if (wr_lane[1:0] == lane[1:0])", "plain"),
        ("decide", "acc > best", "acc >= best", "plain"),
        ("requantize", "past_half || wide[RIGHT]", "past_half || !wide[RIGHT]", "TMR"),
        ("saboteur", "if (due[slot])", "if (due[slot] && slot < 3)", "plain"),
        ("output_path", " || !voted_last", "", "ECC"),
        ("decide", "decision <= index;", "decision <= last || is_larger ? index : ONE;", "plain"),
        ("mlp", "voted_in_ready && !rst", "voted_in_ready", "one layer"),
        ("code", "else if (syndrome != 0) found[1] = 1'b1;", "", "ECC"),
    ],
)
@pytest.mark.first(1)
def test_a_planted_bug_fails_it(tmp_path, file, old, new, name):
    try:
        assert drill_case(name, hdl=mutant(tmp_path, f"stuckat_{file}.v", old, new)).mismatches > 0
    except CheckError as error:
        assert str(error).startswith("the RTL"), error  # and not that it failed to compile


@pytest.mark.long
def test_the_verdict_lists_it_and_a_mismatch_replays(cli, case_files, tmp_path):
    command = ("cosim", *case_files("relu-argmax"), "--sample", 4)
    passing = cli(*command, "--json")
    assert f"{passing.json['drill']['resets']} resets in mid-inference" in cli(*command, "--verbose").out
    hdl = mutant(tmp_path, "stuckat_command.v", "is_mine && op == WRITE", "1'b0")
    without = cli(*command, "--hdl", hdl, "--no-drill")
    assert (without.status, "Not exercised: stalls" in without.out) == (0, True)
    broken = cli(*command, "--hdl", hdl, "--seed", 3, "--json")
    first = broken.json["first_mismatch"]
    assert (broken.status, "corners" in first["drill"]) == (1, True)
    assert cli(*shlex.split(first["replay"])[1:], "--json").json["first_mismatch"] == first
    assert "$enddefinitions" in Path("replay.vcd").read_text()


def test_named_faults_run_alone():
    assert cosim(*conformance("one-one-one"), faults=["layer0.bias[0].bit0=1"]).drill is None


def zeroed(path):
    path.write_text("".join("0" * len(line) + "\n" for line in path.read_text().split()))


@pytest.mark.parametrize(
    "spoil",
    [
        lambda folder: zeroed(folder / "weights.hex"),
        lambda folder: zeroed(folder / "biases.hex"),
        lambda folder: (top := folder / "stuckat_top.v").write_text(
            top.read_text().replace(".WRAP(0)", ".WRAP(1)")
        ),
    ],
)
@pytest.mark.long
def test_an_export_is_checked_as_it_is(cli, case_files, spoil):
    net, data = case_files("relu-argmax")
    assert cli("export", net, "-o", "out", "--lanes", 3, "--slots", 1).status == 0
    command = ("cosim", net, data, "--sample", 4, "--hdl", "out")
    passing = cli(*command, "--json")
    assert (passing.status, passing.json["drill"]["slots"], "as they are" in cli(*command).out) == (
        0,
        1,
        True,
    )
    spoil(Path("out"))
    assert cli(*command).status == 1


def test_a_wrong_table_entry_fails_though_no_pattern_reads_it(cli):
    network, x, *_ = CASES["ECC"]
    save_network(network, "net.json")
    np.savez("x.npz", x=x)
    assert cli("export", "net.json", "-o", "out", "--slots", 0).status == 0
    command = ("cosim", "net.json", "x.npz", "--hdl", "out", "--no-drill")
    image = Path("out/output_table.hex")
    words = image.read_text().split()
    image.write_bytes("\r\n".join(["// retyped", *(f"0{word.upper()}" for word in words)]).encode())
    assert cli(*command).status == 0

    words[1] = f"{int(words[1], 16) ^ 1:x}"
    image.write_text("\n".join(words))
    wrong = cli(*command)
    assert wrong.status == 1 and "output_table.hex in out holds other words" in wrong.err

    edit("out/stuckat_rom.v", "endmodule", "endmodule  // laid out my way")
    assert "only where a run read them: output_table.hex" in " ".join(cli(*command).out.split())


def test_options_that_drop_a_file_s_protection_are_warned_of(cli):
    save_network(Redundancy(ecc_row=True).applied_to(CASES["ECC"][0]), "net.json")
    warning = "own protection is row ECC; the options replace it with self-check"
    assert warning in cli("export", "net.json", "-o", "a", "--self-check").err
    assert "own protection" not in cli("export", "net.json", "-o", "b", "--self-check", "--ecc-row").err


def test_options_replace_a_protection_that_could_not_be_built(cli):
    save_network(Redundancy(self_check=True).applied_to(CASES["wrapping"][0]), "net.json")
    assert cli("export", "net.json", "-o", "a").refused("exact sums")
    assert cli("export", "net.json", "-o", "b", "--tmr").status == 0


def test_an_export_that_does_not_suit_is_refused(cli, case_files):
    net, data = case_files("relu-argmax")
    np.savez(data, x=np.zeros((1, 4)))
    cli("export", net, "-o", "out", "--lanes", 3, "--slots", 0)
    command = ("cosim", net, data, "--hdl", "out")
    assert cli(*command, "--tmr").refused("COPIES")
    assert cli(*command, "--lanes", 2).refused("has 3 lanes")
    assert cli(*command, "--sample", 3).refused("slots")
    bare = cli(*command)
    assert (bare.status, "no fault was tried" in bare.out) == (0, True)
    Path("out/weights.hex").unlink()
    assert cli(*command).refused("weights.hex")
