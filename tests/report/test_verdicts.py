"""A verdict says what was measured, on what, and no more."""

import importlib
import pkgutil
import re
from pathlib import Path

import numpy as np
import pytest

from cases import conformance, random_network
from stuckat import (
    TMR,
    InputError,
    Layer,
    Network,
    Redundancy,
    engine,
    harden,
    predict,
    run_campaign,
    save_network,
    study_replication,
)
from stuckat.engine import voter
from stuckat.formats.network_file import network_hash
from stuckat.report.content import rate_text
from stuckat.report.replay import ReplayCommands
from stuckat.report.replication import replication_report


@pytest.fixture
def labelled(case_files):
    network, x = conformance("relu-argmax")
    files = case_files("relu-argmax")
    np.savez(files[1], x=x, y=predict(network, x).decisions)
    return files


def test_a_summary_and_its_page_lead_with_the_harm_and_state_their_scope(cli, labelled):
    network, x = conformance("relu-argmax")
    data = cli("faults", *labelled, "--json").json
    wrong = run_campaign(network, x).columns["wrong"]
    assert data["critical_share"] == np.count_nonzero(wrong) / (len(wrong) / 2)
    assert data["lowest_accuracy"] == (12 - wrong.max()) / 12
    printed, page = cli("faults", *labelled, "-v", "--report", "p.html").out, Path("p.html").read_text()
    verdict = page.partition('class="verdict ">')[2].partition("</p>")[0]
    assert verdict.startswith(f"{data['critical_share']:.1%} of the active faults are critical")
    assert f"at worst {data['lowest_accuracy']:.2%} under one" in verdict
    for fact in (
        verdict,
        network_hash(network),
        str(network.layers[0].weight_format),
        "(argmax)",
        "Not faulted",
    ):
        assert fact in printed and fact in page
    assert "saturate in" in data["warnings"][0] and data["warnings"][0] in page


@pytest.mark.parametrize(
    "command", ["faults", "faults --sample 50", "redundancy", "degrade --rate 0.05", "harden --memories-only"]
)
def test_the_answer_leads_one_table_follows_and_the_last_line_says_what_is_left_out(cli, labelled, command):
    brief, verbose = (
        cli(*command.split(), *labelled, *more).out.splitlines() for more in ([], ["--verbose"])
    )
    summary = cli(*command.split(), *labelled, "--json").json["summary"]
    assert brief[0] == verbose[0] == summary[0] and len(re.findall(r"\.(?: [A-Z]|$)", brief[0])) <= 2
    assert sum(line.startswith("───") for line in brief) == 1
    assert brief[-1] == verbose[-1] == summary[-1] and "Not faulted" in brief[-1]
    assert set(brief) < set(verbose) >= set(summary)


@pytest.mark.parametrize(
    "command", ["faults", "faults --sample 50", "faults --kind node-noise", "harden --memories-only"]
)
def test_the_papers_measures_stay_out_of_other_reports(cli, labelled, command):
    printed = cli(*command.split(), *labelled, "--verbose", "--report", "p.html").out
    page = re.sub(r"base64,[^\"]*", "", Path("p.html").read_text())
    assert not re.search(r"(?i)tolerance|groups|limiting", printed + page)


@pytest.mark.parametrize("command", ["faults", "redundancy", "cosim --sample 1"])
def test_a_filter_is_stated(cli, labelled, command):
    unfiltered = cli("faults", *labelled, "--json").json["faults"]
    filtered = cli("faults", *labelled, "--bit", 0, "--json").json["faults"]
    assert f"bit 0 only: {filtered} of {unfiltered}" in cli(*command.split(), *labelled, "--bit", 0).out


@pytest.mark.parametrize("case", ["relu-argmax", "regression"])
def test_a_sample_s_worst_is_not_called_the_worst(cli, case_files, case):
    printed = cli("faults", *case_files(case), "--sample", 40, "--report", "p.html").out
    words = Path("p.html").read_text().splitlines()
    assert "a sample of 40" in printed
    assert "worst" not in (printed + "".join(line.partition("base64")[0] for line in words)).lower()


@pytest.mark.parametrize(
    "command", ["faults", "faults --tmr", "faults --kind weight-noise", "cosim --sample 2"]
)
def test_a_regression_counts_no_wrong_decisions(cli, case_files, command):
    result = cli(*command.split(), *case_files("regression"))
    assert result.status == 0 and "wrong" not in result.out


BROKEN_VOTES = {
    "first copy": lambda copies: copies[0],
    "largest": lambda copies: copies.max(axis=0),
    "mean": lambda copies: copies.sum(axis=0) // len(copies),
}


@pytest.fixture(params=BROKEN_VOTES)
def broken_voter(request, monkeypatch):
    """The golden model and the engine each have a median of their own. This breaks both alike."""
    vote = BROKEN_VOTES[request.param]
    real_combine = Redundancy.combine
    real_median = voter.median

    def combine(scheme, accumulators):
        combined, disagree = real_combine(scheme, accumulators)
        return vote(accumulators) if scheme.vote else combined, disagree

    monkeypatch.setattr(Redundancy, "combine", combine)
    names = [entry.name for entry in pkgutil.walk_packages(engine.__path__, "stuckat.engine.")]
    for module in list(map(importlib.import_module, names)):  # all are imported before any is patched
        if getattr(module, "median", None) is real_median:
            monkeypatch.setattr(module, "median", lambda copies: vote(np.stack(copies)))


def test_a_broken_voter_shows_everywhere(broken_voter):
    network, x = conformance("sigmoid-sign")
    truth = run_campaign(network, x, redundancy=TMR, on="golden")
    campaign, study = run_campaign(network, x, redundancy=TMR), study_replication(network, x)
    assert truth.wrong > 0 and (campaign.columns["wrong"] == truth.columns["wrong"]).all()
    assert (study.tmr.wrong, study.tmr.critical) == (truth.wrong, truth.critical)
    assert "TMR leaves" in replication_report(study, ReplayCommands()).verdict
    tmr = harden(network, x, memories_only=True).options[-1]
    assert tmr.critical == run_campaign(network, x, kind="memory-bit", redundancy=TMR, on="golden").critical
    assert not tmr.complete
    assert run_campaign(*conformance("regression"), redundancy=TMR).mean("mse") > 0


def test_the_voter_gets_every_inference_in_which_a_copy_is_wrong(sonar, sonar_fixed):
    plain, voted = (run_campaign(sonar_fixed, sonar, redundancy=scheme) for scheme in (Redundancy(), TMR))
    assert (
        (voted.wrong, voted.voted) == (0, 3 * plain.wrong) == (0, study_replication(sonar_fixed, sonar).voted)
    )


@pytest.mark.parametrize("kind", ["sign-bit", "stuck-bit", "bit-flip", "zero", "negate"])
@pytest.mark.parametrize("seed", [3, 4])
def test_what_harden_recommends_holds_on_other_rows_and_costs_no_more_than_three_of_each_word(kind, seed):
    network, x = random_network(seed, "argmax", widest=8)
    best = harden(network, x[:2], kind=kind, memories_only=True).recommended
    options = {"kind": "memory-bit" if kind == "stuck-bit" else kind, "errors": True}
    assert not run_campaign(network, x, redundancy=best.redundancy, **options).columns["max_error"].any()
    rival = run_campaign(
        network, x, redundancy=TMR if kind == "stuck-bit" else Redundancy(triplicate=(8,)), **options
    )
    assert not rival.wrong and rival.design.stored_bits >= best.stored_bits


@pytest.mark.parametrize(
    ("rate", "text"), [(0.01234, "0.0123"), (999.7, "1,000"), (12345, "12,300"), (2e12, "2e+12")]
)
def test_a_failure_rate_has_an_exponent_only_where_it_needs_one(rate, text):
    assert rate_text(rate) == text


def test_precision_says_where_the_scaling_is_and_that_shorter_words_pass_on_these_rows(cli):
    rng = np.random.default_rng(0)
    y = np.arange(45) % 3
    np.savez("data.npz", x=50 + 4 * np.eye(3)[y] + rng.normal(size=(45, 3)), y=y)
    assert cli("train", "data.npz", "--hidden", 3, "--activation", "relu", "-o", "float.json").status == 0
    summary = cli("precision", "float.json", "data.npz", "--bits", "4,8", "--max-loss", 0, "--json").json[
        "summary"
    ]
    assert any("applied on the host" in line for line in summary)
    assert any("Words of 4 bits also pass" in line for line in summary)


def test_a_cause_that_gives_no_row_is_no_lead(cli, case_files):
    network, x = conformance("relu-argmax")
    np.save("capture.npy", np.random.default_rng(0).integers(1, 20, (len(x), network.outputs)))
    result = cli("diagnose", *case_files("relu-argmax"), "capture.npy")
    assert result.status == 1 and "nearest" not in result.out


def test_a_file_s_name_as_data_points_to_its_loader():
    with pytest.raises(InputError, match=r"load_data\('rows.csv', network\)"):
        predict(conformance("cascade")[0], "rows.csv")


def test_sign_bits_need_one_triplicated_bit(sonar, sonar_fixed):
    best = harden(sonar_fixed, sonar, kind="sign-bit", lanes=1, memories_only=True).recommended
    assert best.redundancy.triplicate == (1, 1)


def test_a_flipped_exponent_needs_no_number_that_is_printed(cli):
    save_network(Network([Layer([[0.3, -0.7]], [0.1])], "sign"), "net.json")
    result = cli("redundancy", "net.json", "xor", "--kind", "bit-flip")
    assert "No number of groups that could be built" in result.out and "tie" not in result.out
    assert cli("redundancy", "net.json", "xor", "--kind", "bit-flip", "--json").json["minimum_groups"] is None


@pytest.mark.parametrize("seed", range(20))
def test_the_float_curve_equals_the_campaign_among_ties(seed):
    """Tenths, which binary cannot hold, make sums that tie but for their rounding."""
    rng = np.random.default_rng(seed)
    network = Network(
        [Layer(rng.integers(-3, 4, (4, 4)) * 0.1, rng.integers(-3, 4, 4) * 0.1)], ("argmax", "sign")[seed % 2]
    )
    x, kind = rng.integers(-2, 3, (8, 4)), ("negate", "stuck-value", "zero")[seed % 3]
    for point in study_replication(network, x, kind=kind, max_groups=5).curve:
        for on in ("model", "golden"):
            campaign = run_campaign(network, x, kind=kind, redundancy=Redundancy(point.groups), on=on)
            assert (point.wrong, point.critical) == (campaign.wrong, campaign.critical)
