"""ECC, selective triplication, and the choice among the schemes."""

import itertools
from pathlib import Path

import numpy as np
import pytest

from cases import conformance
from stuckat import (
    TMR,
    Design,
    FixedLayer,
    FixedNetwork,
    Format,
    Redundancy,
    harden,
    load_data,
    load_network,
    predict,
    quantize,
    run_campaign,
    save_network,
    with_interface,
)
from stuckat.analysis.studies.selective import choose_top_bits
from stuckat.rtl.exported import load_export
from stuckat.spec.redundancy.codes import CORRECTED, UNCORRECTABLE, Secded
from stuckat.spec.redundancy.rows import RowCode

ECC = Redundancy(ecc=True)


@pytest.mark.parametrize("bits", range(2, 33))
def test_secded_corrects_every_single_error_and_flags_every_double(bits):
    code, rng = Secded(bits), np.random.default_rng(bits)
    data = np.arange(1 << bits) if bits <= 10 else rng.integers(1 << bits, size=200)
    words, places = code.encode(data), range(bits + code.check_bits)
    assert not code.flags(words).any()
    for place in places:
        assert (code.decode(words ^ 1 << place) % (1 << bits) == data).all()
        assert (code.flags(words ^ 1 << place) == CORRECTED).all()
    for a, b in itertools.combinations(places, 2):
        assert (code.flags(words ^ 1 << a ^ 1 << b) == UNCORRECTABLE).all()


def test_ecc_on_sonar(sonar, sonar_fixed):
    campaign = run_campaign(sonar_fixed, sonar, redundancy=ECC)
    assert (campaign.faults, campaign.inactive, campaign.critical) == (1489 * 22 * 2, 1489 * 22, 0)
    assert campaign.design.stored_bits / Design(sonar_fixed).stored_bits == 22 / 16
    whole_words = (
        run_campaign(sonar_fixed, sonar, kind="stuck-value", redundancy=scheme) for scheme in (ECC, TMR)
    )
    assert [campaign.complete for campaign in whole_words] == [False, True]


def test_ecc_on_outside_mnist(outside):
    network = with_interface(load_network(outside / "models" / "mnist-net_256x2.onnx"), divide_by=255)
    data = load_data(outside / "mnist_5k.csv.gz", network)
    assert run_campaign(quantize(network, data).network, data, redundancy=ECC).complete


def test_the_command_shows_the_flags(cli, case_files):
    def flags(*bits):
        faults = [f"--fault=layer0.weight[0,0].bit{bit}=flip" for bit in bits]
        result = cli("predict", *case_files("regression"), "--ecc", *faults, "--json").json
        return set(result["corrected"]), set(result["uncorrectable"])

    assert [flags(), flags(20), flags(3, 17)] == [({False}, {False}), ({True}, {False}), ({False}, {True})]


def test_triplication_masks_the_top_bits_and_no_others():
    network, x = conformance("regression")
    scheme, healthy = Redundancy(triplicate=(0, 3)), predict(network, x).accumulators

    def shows(site, bit):
        return (
            predict(network, x, faults=[f"{site}.bit{bit}=flip"], redundancy=scheme).accumulators != healthy
        ).any()

    assert [shows("layer1.weight[0,0]", bit) for bit in range(23)] == [True] * 14 + [False] * 9
    assert shows("layer0.weight[0,0]", 14)
    assert Design(network, scheme).stored_bits - Design(network).stored_bits == 6 * 6


@pytest.mark.parametrize("target", [1, 0.999, 0.99, 0.985, 0.5])
def test_the_selective_choice_is_the_cheapest_of_all(target):
    network, x = conformance("sigmoid-sign")
    every = (
        run_campaign(network, x, redundancy=Redundancy(triplicate=tops))
        for tops in itertools.product(range(9), repeat=2)
    )
    least = min(campaign.design.stored_bits for campaign in every if campaign.tolerance >= target)
    chosen = run_campaign(
        network, x, redundancy=Redundancy(triplicate=choose_top_bits(run_campaign(network, x), target))
    )
    assert (chosen.tolerance >= target, chosen.design.stored_bits) == (True, least)


@pytest.mark.parametrize(("kind", "target"), [("stuck-bit", 1), ("stuck-bit", 0.995), ("stuck-value", 1)])
@pytest.mark.first(1)
def test_every_row_equals_a_campaign_on_the_golden_model(kind, target):
    network, x = conformance("sigmoid-sign")
    study = harden(network, x, kind=kind, target=target, memories_only=True)
    assert {option.name for option in study.options} == {
        "none",
        "replication",
        "selective",
        "ECC",
        "row ECC",
        "TMR",
    }
    for option in study.options:
        run = run_campaign(
            network,
            x,
            kind="memory-bit" if kind == "stuck-bit" else kind,
            redundancy=option.redundancy,
            on="golden" if option.faults < 5000 else "model",
        )
        assert (option.faults, option.critical, option.wrong) == (run.faults, run.critical, run.wrong)
        assert option.stored_bits == run.design.stored_bits
        will_do = option.complete if target == 1 else option.tolerance >= target
        assert not will_do or option.stored_bits >= study.recommended.stored_bits
        rows = slice(None) if option.held_out is None else option.held_out
        judged = run_campaign(network, x[rows], kind=run.fault_list.kind, redundancy=option.redundancy)
        assert option.tolerance == pytest.approx(judged.tolerance, abs=1e-12)
    assert study.recommended.tolerance >= target


def test_the_written_network_carries_its_protection(cli, case_files):
    net, data = case_files("relu-argmax")
    best = cli(
        "harden", net, data, "--memories-only", "-o", "hard.json", "--plot", "cost.png", "--json"
    ).json["recommended"]
    result = cli("faults", "hard.json", data, "--kind", "memory-bit", "--json").json
    assert (result["complete"], result["redundancy"], result["faults"]) == (
        True,
        best["options"],
        best["faults"],
    )
    assert cli("export", "hard.json", "-o", "out").status == 0
    assert ".CODE({32'd0" not in Path("out/stuckat_top.v").read_text()


def test_a_hardened_file_is_exported_without_saboteurs_unless_they_are_asked_for(cli, case_files):
    plain = case_files("relu-argmax")[0]
    save_network(ECC.applied_to(load_network(plain)), "hard.json")
    for n, (arguments, slots) in enumerate(
        [
            (["hard.json", "--slots", 3], 3),
            (["hard.json"], 0),
            (["hard.json", "--all-sites"], 4),
            ([plain, "--ecc"], 4),
            (["out0/stuckat_network.json", "--hdl", "out0"], 3),
        ]
    ):
        said = cli("export", *arguments, "-o", f"out{n}").out
        assert ("saboteurs are in" if slots else "saboteurs are left out") in said
        assert load_export(f"out{n}").slots == slots


def test_more_groups_than_can_be_built_are_not_offered(cli):
    """A sum of 1 decides, and a stuck sign bit takes 2**31 from it."""
    word = Format(8, 0)
    layer = FixedLayer([[1]], [0], weight_format=word, bias_format=Format(32, 0), output_format=word)
    save_network(FixedNetwork([layer], "sign", input_format=word), "net.json")
    np.save("x.npy", [[1.0], [-3.0]])
    assert cli("redundancy", "net.json", "x.npy", "--json").json["minimum_groups"] == 2**31 + 1
    assert "No number of groups that could be built" in cli("redundancy", "net.json", "x.npy").out
    assert cli("harden", "net.json", "x.npy", "--memories-only", "--json").json["minimum_groups"] is None
    assert "groups" not in cli("harden", "net.json", "x.npy", "--memories-only").out


@pytest.mark.parametrize(
    ("case", "command", "cause"),
    [
        ("relu-argmax", "faults --ecc --triplicate 2", "not by both"),
        ("relu-argmax", "faults --triplicate 2,2", "each of 3 layers"),
        ("wide-extremes", "faults --triplicate 20", "past the limit of 63"),
        ("relu-argmax", "harden --target 99", "up to 1"),
        ("relu-argmax", "harden --board nothing", "no board"),
        ("relu-argmax", "harden --memories-only --goal mask", "only the memories are judged"),
        ("relu-argmax", "harden --fit-target 1", "needs --upset-rate and --scrub"),
        ("relu-argmax", "harden --fit-target 1 --target 0.9", "in place of --target"),
        ("relu-argmax", "harden --upset-rate 1e-9 --scrub 1 --kind zero", "takes no --kind"),
        ("regression", "harden", "regression"),
    ],
)
def test_refusals(cli, case_files, case, command, cause):
    verb, *options = command.split()
    files = case_files(case)
    np.savez(files[1], x=conformance(case)[1] / 4)
    assert cli(verb, *files, *options).refused(cause)


@pytest.mark.parametrize(("lanes", "bits"), [(1, 8), (8, 8), (3, 1), (5, 11)])
def test_a_row_has_the_code_of_one_long_word(lanes, bits):
    code, rng = RowCode(lanes, bits), np.random.default_rng(0)
    rows = rng.integers(1 << bits, size=(4, lanes))
    checks, total = code.encode(rows), lanes * bits + code.check_bits
    if total < 63:
        long = (rows << bits * np.arange(lanes)).sum(axis=1)
        assert (Secded(lanes * bits).encode(long) >> lanes * bits).tolist() == checks.tolist()

    def read(*places):
        words = np.column_stack([rows, checks])
        for place in places:
            lane = min(place // bits, lanes)
            words[:, lane] ^= 1 << place - lane * bits
        return code.decode(words[:, :-1], words[:, -1])

    assert not read()[1].any() and (lanes * bits != 64 or code.check_bits == 8)
    assert all((read(n)[0] == rows).all() and (read(n)[1] == CORRECTED).all() for n in range(total))
    assert all((read(*pair)[1] == UNCORRECTABLE).all() for pair in itertools.combinations(range(total), 2))


def test_row_ecc_leaves_no_critical_bit_for_an_eighth_more(sonar, sonar_float):
    network = quantize(sonar_float, sonar, bits=8).network
    plain, coded = (run_campaign(network, sonar, redundancy=Redundancy(ecc_row=on)) for on in (False, True))
    assert plain.critical > 0 == coded.critical
    assert coded.active <= 1.15 * plain.active  # the bits of the weights and biases
