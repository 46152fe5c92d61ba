"""The parts of an account, against Yosys's own counts and against `faults` and `gates`."""

import json
from contextlib import suppress

import numpy as np
import pytest

from cases import EVERY_STAGE, deployed_network
from gate_oracle import documented_verdict, icarus_ports, port_values, tiny_netlist
from mutation.networks import CASES
from stuckat import (
    PLAIN,
    TMR,
    Design,
    Filter,
    FixedLayer,
    FixedNetwork,
    Format,
    InputError,
    Redundancy,
    Table,
    assess,
    run_campaign,
    run_gates,
)
from stuckat.analysis.account.netlist_parts import logic_parts
from stuckat.analysis.account.parts import Part
from stuckat.analysis.gates.run import run_prepared
from stuckat.analysis.gates.simulate import simulate_faults
from stuckat.analysis.gates.subject import prepare_gates
from stuckat.hardware.gates import from_yosys
from stuckat.hardware.gates.faults import Verdict, stuck_cells
from stuckat.hardware.tools import yosys
from stuckat.hardware.tools.process import run_tool
from user_designs import lay_out, patterns, small_network

CHECKED = Redundancy(self_check=True)
SCHEMES = (
    Redundancy(self_check=True, ecc_row=True),
    TMR,
    PLAIN,
    Redundancy(ecc=True),
    Redundancy(ecc_row=True),
    Redundancy(2),
    Redundancy(triplicate=(2,)),
    CHECKED,
    Redundancy(3, vote=True, ecc=True),
    Redundancy(5, vote=True),
)
SITES_OF = {
    "weights": ("weight", "check"),
    "biases": ("bias",),
    "tables": ("table",),
    "thresholds": ("threshold",),
    "scales": ("multiplier", "shift", "offset"),
    "zero points": ("zero",),
    "residues": ("residue",),
    "values": ("input", "node"),
}


def seeded_case(n):
    """Self-check and the codes refuse some of the seeded networks."""
    network, x = deployed_network(EVERY_STAGE[n % len(EVERY_STAGE)])
    with suppress(InputError):
        Design(network, SCHEMES[n])
        return network, x[:4]
    network = CASES["checked"][0]
    return network, network.input_format.real(np.random.default_rng(n).integers(16, size=(4, network.inputs)))


@pytest.fixture
def yosys_counts(monkeypatch, tmp_path):
    """The gates, flip-flops and memory bits of the last netlist, as Yosys's `stat` gives them.

    So that it sees them all, it reduces the multipliers with the rest.
    """
    counts = {}
    monkeypatch.setenv("STUCKAT_CACHE", str(tmp_path))
    monkeypatch.setattr(from_yosys, "_MAP_ALL_BUT_MULTIPLIERS", ("techmap",))

    def run_and_count(command, folder, **options):
        log = run_tool(command, folder, **options)
        script = "read_json stuckat_netlist.json; memory_unpack; tee -q -o stat.json stat -json"
        run_tool(["yosys", "-q", "-p", script], folder, **options)
        text = (folder / "stat.json").read_text()  # some versions end it with a stray comma
        top, _ = json.JSONDecoder().raw_decode(text, text.index("{", text.index('stuckat_top"')))
        cells = top["num_cells_by_type"]
        counts["gates"] = sum(number for name, number in cells.items() if name.startswith("$_"))
        counts.update(flip_flops=cells["$_DFF_P_"], bits=top["num_memory_bits"])
        return log

    monkeypatch.setattr(yosys, "run_tool", run_and_count)
    return counts


def classes(counted):
    return counted.masked, counted.detected, counted.silent, counted.hung


@pytest.mark.long
@pytest.mark.parametrize("n", range(len(SCHEMES)))
def test_the_parts_are_all_that_yosys_counts_and_each_is_what_it_is_alone(n, yosys_counts):
    network, x = seeded_case(n)
    options = {
        "redundancy": SCHEMES[n],
        "lanes": 2,
        "seed": n,
        "max_error": None if network.decisions_per_pattern else 0,
    }
    account = assess(network, x, exhaustive=True, **options).account
    memories, logic = ([part for part in account.parts if part.kind == kind] for kind in ("memory", "logic"))
    assert yosys_counts == {
        "gates": sum(part.sites for part in logic),
        "flip_flops": sum(part.flip_flops for part in logic),
        "bits": sum(part.sites for part in memories),
    }
    assert len({part.name for part in account.parts}) == len(account.parts)
    assert all(part.tried == part.faults and not part.unflagged.interval for part in account.parts)

    present = {block.part for block in account.memories.faults.blocks}
    for part in memories:
        if part.name in SITES_OF:
            keep = Filter(parts=present.intersection(SITES_OF[part.name]))
            alone = run_campaign(network, x, kind="memory-bit", keep=keep, **options)
            detected = alone.critical_flagged or 0
            assert classes(part) == (alone.faults - alone.critical, detected, alone.critical - detected, 0)
        else:
            assert part.name in ("padding", "checker's copies") and part.masked == part.faults
    alone = run_gates(network, x, **options)
    cells_of = logic_parts(alone.subject)
    assert sum(part.faults for part in logic) == alone.faults
    for part in logic:
        own = np.isin(alone.tried.cell, cells_of[part.name])
        assert classes(part) == tuple(np.bincount(alone.outcomes.verdict[own], minlength=4))
        assert part.corrected == alone.corrected[own].sum()


@pytest.mark.long
def test_a_sample_s_intervals_hold_the_whole_counts():
    network, x = small_network(), patterns(6)
    whole = assess(network, x, lanes=2).account
    sampled = assess(network, x, lanes=2, sample=1500).account
    assert sampled.total.tried < whole.total.tried == whole.total.faults == sampled.total.faults
    for part, truth in zip([*sampled.parts, sampled.total], [*whole.parts, whole.total], strict=True):
        assert part.unflagged.low <= truth.unflagged.value <= part.unflagged.high
        assert sum(classes(part)) == part.faults


@pytest.mark.ci
def test_a_cell_of_a_shared_table_is_one_site_and_reaches_both_layers():
    word, rng = Format(5, 2), np.random.default_rng(3)
    formats = dict.fromkeys(("weight_format", "bias_format", "output_format"), word)
    table = Table(2, np.arange(-8, 8, 2))
    layers = [
        FixedLayer(rng.integers(-8, 8, (2, 2)), [0, 1], "tanh", table=table, **formats) for _ in range(2)
    ]
    network = FixedNetwork([*layers, FixedLayer([[5, -4]], [1], **formats)], "sign", input_format=word)
    account = assess(network, rng.uniform(-2, 2, (12, 2)), lanes=1).account
    (tables,) = (part for part in account.parts if part.name == "tables")
    prepared = account.logic.campaign.subject
    (rom,) = (n for n, memory in enumerate(prepared.netlist.memories) if "g_table" in memory.name)
    outcomes, _ = simulate_faults(prepared, stuck_cells(prepared.netlist, rom, np.arange(8 * 5)))
    assert (tables.sites, tables.silent) == (8 * 5, np.count_nonzero(outcomes.verdict)) and tables.silent


@pytest.mark.parametrize("name", ["serial", pytest.param("pipeline", marks=pytest.mark.long)])
def test_a_user_s_design_has_each_bit_once(tmp_path, name):
    lay_out(tmp_path)
    assessment = assess(
        small_network(), patterns(4), dut=tmp_path / f"{name}.toml", upset_rate=1e-9, scrub=1, sample=10**5
    )
    account, netlist = assessment.account, assessment.account.logic.campaign.subject.netlist
    alone = run_gates(small_network(), patterns(4), dut=tmp_path / f"{name}.toml")
    assert classes(Part.joined(account.logic.parts, 0.95)) == classes(alone)
    assert not assessment.cosim.mismatches
    in_arrays = sum(netlist.memories[n].contents.size for n in netlist.first_reads)
    made_constant = 0 if in_arrays else 8 * small_network().parameters
    assert sum(part.sites for part in account.parts if part.kind == "memory") == in_arrays + made_constant
    assert account.rates.total.passing.value > 0


def test_a_weight_in_flip_flops_is_memory_and_its_upset_stays(tmp_path):
    (tmp_path / "t.v").write_text(
        """module t(input clk, input rst, input signed [3:0] x, output reg signed [7:0] y);
        reg signed [3:0] w, b;
        always @(posedge clk) begin
            if (rst) {w, b} <= {4'd3, 4'd2};
            y <= x * w + b;
        end
        endmodule\n"""
    )
    (tmp_path / "t.toml").write_text(
        'top = "t"\nsources = ["t.v"]\nclock = "clk"\nreset = "rst"\n[input]\ndata = "x"\n[output]\ndata = "y"\n'
        'latency = 1\n[registers]\n"layer0.weight" = "w"\n"layer0.bias" = "b"\n'
    )
    word = Format(4, 0)
    layer = FixedLayer([[3]], [2], weight_format=word, bias_format=word, output_format=Format(8, 0))
    network = FixedNetwork([layer], "none", input_format=word)
    account = assess(
        network, np.array([[1], [-2]]), dut=tmp_path / "t.toml", upset_rate=1e-9, scrub=1
    ).account
    assert [(part.name, part.sites) for part in account.parts[:2]] == [("weights", 4), ("biases", 4)]
    assert (account.total.flip_flops, account.rates.total.staying.value) == (8, pytest.approx(8))


@pytest.fixture(scope="module")
def checked():
    return tiny_netlist(redundancy=CHECKED)


def test_a_flag_counts_only_from_the_row_before_which_the_fault_strikes(checked):
    campaign = run_prepared(checked, np.arange(3))
    late = np.flatnonzero(campaign.strikes)
    assert set(campaign.strikes[late]) == set(checked.recording.pattern_starts)
    chosen = np.union1d(late[:: len(late) // 25], np.flatnonzero(campaign.unflagged))
    ports = icarus_ports(checked, campaign.replayable.take(chosen))
    assert [documented_verdict(checked, bits) for bits in ports] == campaign.outcomes.verdict[chosen].tolist()


@pytest.mark.parametrize("scheme", [CHECKED, Redundancy(ecc=True)], ids=str)
def test_wrong_decisions_and_their_escapes_are_those_under_icarus(checked, scheme):
    prepared = checked if scheme == CHECKED else tiny_netlist(redundancy=scheme)
    campaign = run_prepared(prepared, np.arange(3))
    beats = prepared.recording.beat_cycles
    faults = campaign.tried.take(np.flatnonzero(campaign.dangerous)[::60])
    outcomes, _ = simulate_faults(prepared, faults, runs_on=True)
    right = prepared.recording.on_beats(prepared.netlist.outputs["m_axis_decision"])[1::2]
    counts = []
    for n, bits in enumerate(icarus_ports(prepared, faults)):
        values = port_values(prepared, bits)
        is_on_time = np.array_equal(np.flatnonzero(values["m_axis_tvalid"]), beats)
        if is_on_time and outcomes.verdict[n] == Verdict.MASKED:
            wrong = values["m_axis_decision"][beats[1::2]] != right
            escaped = wrong & (values["m_axis_flags"][beats[1::2]] < 2)
            assert (outcomes.wrong[n], outcomes.escaped[n]) == (wrong.sum(), escaped.sum())
            counts.append((wrong.sum(), escaped.sum()))
    wrong, escaped = np.sum(counts, axis=0)
    assert wrong > len(counts) and campaign.escapes().rate == pytest.approx(escaped / wrong, abs=0.1)


@pytest.mark.long
def test_the_first_row_brings_no_luck():
    """With one product for each sum, a wrong multiplier often shows on some rows and escapes on another."""
    word = Format(8, 0)
    layer = FixedLayer([[93], [-77]], [0, 0], weight_format=word, bias_format=word, output_format=word)
    network = FixedNetwork([layer], "argmax", input_format=word)
    x = np.array([[5], [31], [-9], [-62], [100], [-31], [17], [93]])
    from_power_up, struck = set(), set()
    for first in (0, 1, 3):
        prepared, rows = prepare_gates(network, np.roll(x, -first, axis=0), redundancy=CHECKED, lanes=2)
        campaign = run_prepared(prepared, rows)
        from_power_up.add(int((simulate_faults(prepared, campaign.tried)[0].verdict >= Verdict.SILENT).sum()))
        struck.add(int(campaign.unflagged.sum()))
    assert max(struck) - min(struck) <= 0.2 * (max(from_power_up) - min(from_power_up))
    assert min(from_power_up) < min(struck)
