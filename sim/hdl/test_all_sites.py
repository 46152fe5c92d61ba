"""Row ECC, the saboteurs of --all-sites and sets of many faults, against the golden model."""

import re
from contextlib import suppress
from dataclasses import replace

import numpy as np
import pytest

from benches import SEED, checked, mutant
from cases import CODED, SCHEMES, conformance, deployed_network, pick, random_network
from hdl.test_lint import lint
from mutation.networks import CASES
from rtl.test_axi import ODD_WIDTHS
from stuckat import (
    TMR,
    Board,
    Design,
    FaultList,
    Icarus,
    InputError,
    Redundancy,
    cosim,
    export,
    predict,
    save_network,
)
from stuckat.faults.kinds import KINDS
from stuckat.faults.names import resolve
from stuckat.hardware.link.identity import write_board_design
from stuckat.hardware.link.simulated import simulated_board
from stuckat.spec.golden import run_design
from stuckat.spec.memories import table_owner
from stuckat.spec.sites.catalog import TABLE
from stuckat.spec.words import BIT_EFFECTS, Effect
from stuckat.testbench import Layout
from stuckat.testbench.drill.run import run_drill

ROW = Redundancy(ecc_row=True)
PROTECTIONS = (ROW, replace(TMR, ecc_row=True), Redundancy(2, ecc_row=True), *CODED, *SCHEMES[:2], TMR)
ALL_SITES_KINDS = list(KINDS)[list(KINDS).index("node-top") :]
NETWORK, X = conformance("sigmoid-sign")


def seeded(n, seed=SEED):
    network, x = (deployed_network if n % 2 else random_network)(1000 * seed + n)
    return Design(network, PROTECTIONS[n % len(PROTECTIONS)], lanes=n % 5 + 1), network.encode(x[:3])


def drawn(rng, faults, count):
    return [faults[int(n)] for n in rng.integers(len(faults), size=count)]


def fault_sets(design, rng, kinds):
    """Of each kind, one, three, and three in one place; mixes; and large sets with small ones after them."""
    lists, sets = [], []
    for kind in kinds:
        with suppress(InputError):
            lists.append(FaultList(design, kind))
    for faults in lists:
        one = drawn(rng, faults, 1)[0]
        bits = [one.effect.bit, one.site.bits(design, one.layer) - 1] if one.effect.bit is not None else []
        again = [replace(one, effect=Effect(pick(rng, BIT_EFFECTS), bit)) for bit in bits]
        sets += [[one], drawn(rng, faults, 3), [one, *again]]
    mixes = [[drawn(rng, pick(rng, lists), 1)[0] for _ in range(count)] for count in (2, 4, 8)]
    cells = FaultList(design, "stuck-bit")
    return [*sets, *mixes, drawn(rng, cells, 25), [], drawn(rng, cells, 300) + mixes[2], drawn(rng, cells, 2)]


def mismatch(n, hdl=None, kinds=(*ALL_SITES_KINDS, "bit-flip", "stuck-value", "stuck-node"), seed=SEED):
    design, x = seeded(n, seed)
    tally = checked(design, Icarus(hdl=hdl), x, fault_sets(design, np.random.default_rng([seed, n]), kinds))
    assert tally.columns["visible"].any()
    return tally.mismatch


@pytest.mark.parametrize("n", range(5))
@pytest.mark.ci
def test_seeded_designs(n):
    assert mismatch(n) is None


def test_a_bad_last_stage_moves_the_running_argmax_of_the_outputs():
    assert mismatch(61, seed=0) is None


@pytest.mark.parametrize("n", range(3))
def test_they_are_clean_under_verilator(folder, n):
    layout = Layout(seeded(n)[0], slots=n % 3, all_sites=n % 3 > 0)
    assert lint(folder, "stuckat_board", write_board_design(layout, folder, 104)) == []


def test_layers_keep_their_own_faults_whether_or_not_they_share_a_table():
    first = NETWORK.layers[0]
    sharing = replace(first, weights=np.resize(first.weights, (first.units, first.units)))
    apart = replace(sharing, table=replace(first.table, values=first.table.values[::-1]))
    design = Design(replace(NETWORK, layers=[first, sharing, apart, *NETWORK.layers[1:]]), TMR, lanes=2)
    raw, sets = design.network.encode(X[:3]), []
    for k in range(4):
        acc = run_design(design, raw).copies[0].accumulators[:, design.network.units_of(k)]
        entry, top = design.network.stages[k].rows(acc)[0, 0], TABLE.bits(design, k) - 1
        sets.append(resolve(design, [f"layer{k}.table[{entry}].bit{top}=flip"]))
    assert [table_owner(design.network, k) for k in range(4)] == [0, 0, 2, 3]
    tally = checked(design, Icarus(), raw, sets)
    assert tally.mismatch is None and tally.columns["visible"].all()


@pytest.mark.parametrize("kind", ALL_SITES_KINDS)
@pytest.mark.first(3)
def test_cosim_takes_every_kind(cli, tmp_path, kind):
    case = {"threshold-bit": "low-bit", "scale-bit": "int8", "zero-point-bit": "int8"}.get(kind)
    network, x = CASES[case][:2] if case else (NETWORK, X)
    options = ["--self-check"] if kind == "residue-bit" else []
    files = tmp_path / "net.json", tmp_path / "data.npz"
    save_network(network, files[0])
    np.savez(files[1], x=x[:4])
    result = cli("cosim", *files, "--kind", kind, "--sample", 4, "--lanes", 2, "--no-drill", *options)
    assert (result.status, "PASS" in result.out) == (0, True)
    assert bool(re.search(r"^\W*all\b", result.out, re.M)) == ("line" in kind or "lane" in kind)


@pytest.fixture
def short_drill(monkeypatch):
    monkeypatch.setattr("stuckat.testbench.drill.run.BUDGET_SECONDS", 0.1)


@pytest.mark.ci
def test_an_export_with_row_ecc_and_all_sites_is_recognised_and_drilled(short_drill, tmp_path):
    assert "weights_checks.hex" in export(NETWORK, tmp_path, redundancy=ROW, lanes=3, all_sites=True).files
    result = cosim(NETWORK, X[:2], kind="data-line", sample=4, redundancy=ROW, on=Icarus(hdl=tmp_path))
    assert (result.mismatches, result.fault_list.design.lanes) == (0, 3)
    assert all(result.drill.counts[name] for name in ("writes", "bit_pairs", "uncorrectable_flags"))
    with pytest.raises(InputError, match="ROW_CODE differs"):
        predict(NETWORK, X, redundancy=Redundancy(ecc=True), on=Icarus(hdl=tmp_path))


MANY = [f"layer0.weight[0,0].bit{bit}=flip" for bit in range(5)]


def test_an_export_refuses_what_it_cannot_hold(cli, case_files, tmp_path):
    export(NETWORK, tmp_path / "plain", lanes=2)
    for faults in (["lane0=0"], ["layer0.node[0].bit0=1"], MANY):
        with pytest.raises(InputError, match="--all-sites"):
            predict(NETWORK, X, faults=faults, on=Icarus(hdl=tmp_path / "plain"))
    net = case_files("sigmoid-sign")[0]
    assert cli("export", net, "-o", "again", "--hdl", tmp_path / "plain", "--all-sites").refused("again with")
    assert cli("export", net, "-o", "bare", "--slots", 0, "--all-sites").refused("one or the other")


@pytest.mark.ci
def test_a_board_tells_that_it_has_all_sites_and_takes_other_weights():
    other = replace(NETWORK, layers=[replace(n, weights=n.weights[::-1]) for n in NETWORK.layers])
    faults = ["weights.lane1.bit2=1", "layer0.check[0,1].bit0=flip", "layer0.input[0].bit3=flip"]
    with simulated_board(NETWORK, redundancy=ROW, lanes=2, all_sites=True) as url:
        board = Board(port=url, lanes=2)
        assert cosim(other, X, faults=faults, redundancy=ROW, on=board).mismatches == 0
        with pytest.raises(InputError, match="give --lanes 2"):
            cosim(other, X, faults=faults, redundancy=ROW, on=Board(port=url))
        with pytest.raises(InputError, match="need 5 slots"):
            cosim(other, X, faults=MANY, redundancy=ROW, on=board)


@pytest.mark.parametrize(
    ("module", "old", "new", "n", "kind"),
    [
        ("row_decoder", "late_data ^ culprit", "late_data", 0, "bit-flip"),
        ("row_code", "syndrome != 0 && !one_bad_bit", "1'b0", 2, "bit-flip"),
        ("row_memory", "wr_en && !wr_raw", "wr_en", 2, "bit-flip"),
        ("mask_saboteur", "armed[s] && row == rows[s*ROW_BITS +: ROW_BITS]", "armed[s]", 6, "input-bit"),
        ("core", ".weights(factors)", ".weights(centred)", 6, "dead-lane"),
    ],
)
def test_a_planted_bug_is_caught(tmp_path, module, old, new, n, kind):
    assert mismatch(n, mutant(tmp_path, f"stuckat_{module}.v", old, new), [kind] * 3, seed=0)


def test_address_lines_lead_past_the_end_and_to_rows_without_extra_bits(tmp_path):
    design = Design(ODD_WIDTHS, Redundancy(triplicate=(0, 3)), lanes=2)
    raw, sets = np.array([[9, -20, 31]]), [[fault] for fault in FaultList(design, "address-line")]
    assert checked(design, Icarus(), raw, sets).mismatch is None
    for name, zeros in (("is_past", "{WORD_BITS{1'b0}}"), ("is_narrow", "{EXTRA_BITS{1'b0}}")):
        line = f"{name} ? {{LANES{{{zeros}}}}}"
        hdl = mutant(tmp_path / name, "stuckat_store.v", line, line.replace("b0", "b1"))
        assert checked(design, Icarus(hdl=hdl), raw, sets).mismatch


def test_an_address_line_leads_to_the_first_row_after_those_with_extra_bits():
    design = Design(ODD_WIDTHS, Redundancy(triplicate=(3, 0)), lanes=2)
    raw, sets = np.array([[9, -20, 31]]), [[fault] for fault in FaultList(design, "address-line")]
    assert checked(design, Icarus(), raw, sets).mismatch is None


def test_the_drill_catches_a_stale_row(short_drill, tmp_path):
    hdl = mutant(tmp_path, "stuckat_row_memory.v", "storing && read_row == row", "1'b0")
    assert run_drill(Design(NETWORK, ROW, lanes=3), Icarus(hdl=hdl)).mismatches
