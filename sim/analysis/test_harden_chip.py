"""`harden` on the whole chip."""

import shutil
from dataclasses import replace

import pytest

import stuckat
from stuckat.analysis.account.logic import judge_logic
from stuckat.analysis.studies.harden import recommend
from stuckat.report.harden import harden_report
from user_designs import lay_out, patterns, small_network


@pytest.fixture(scope="module")
def study():
    return stuckat.harden(small_network(), patterns(6), lanes=2, logic_target=0.9)


@pytest.mark.ci
def test_each_row_is_what_assess_gives(study):
    rows = {str(option.redundancy): option for option in study.options if option.logic}
    assert list(rows) == ["plain", "ECC", "self-check with ECC", "self-check with row ECC", "TMR"]
    alone = stuckat.assess(small_network(), patterns(6), lanes=2, redundancy=rows["ECC"].redundancy).account
    counts = [
        [(part.name, part.strata) for part in account.parts] for account in (rows["ECC"].account, alone)
    ]
    assert counts[0] == counts[1]
    assert not study.goals.are_met_by_logic(rows["ECC"], rows["plain"]) and rows["ECC"].complete


@pytest.mark.ci
def test_detecting_is_not_masking(study):
    report = harden_report(study)
    assert study.recommended.name == "self-check" and "does not mask" in report.notes[0]
    assert len(report.shown_tables(verbose=False)) == len(report.notes) == 1
    masking = replace(study.goals, goal=type(study.goals.goal).MASK, logic_target=0.7)
    assert recommend(study.options, masking).name == "TMR"


@pytest.mark.ci
def test_a_sample_decides_by_its_bounds(study):
    plain, best = study.options[0], study.recommended
    whole = best.account.logic.campaign
    unsure = replace(
        best, account=replace(best.account, logic=judge_logic(whole.subject, whole.rows, sample=20))
    )
    assert (
        study.goals.are_met_by_logic(unsure, plain) is None
        and recommend([plain, unsure], study.goals) is None
    )


@pytest.mark.ci
def test_a_fit_target_counts_the_flip_flops():
    """ECC would do for the memories."""
    study = stuckat.harden(small_network(), patterns(6), lanes=1, upset_rate=1e-9, scrub=1, fit_target=3)
    ecc = next(option for option in study.options if option.name == "ECC")
    assert ecc.account.memory_rates.total.silent.high < 3 < ecc.fit.low
    assert study.recommended.name == "self-check" and study.recommended.fit.high <= 3


def test_without_yosys_the_verdict_names_the_memories(cli, monkeypatch):
    lay_out(".")
    monkeypatch.setattr(shutil, "which", lambda program: None)
    result = cli("harden", "net.json", "data.npz")
    assert (
        "memories alone, since Yosys is not installed" in result.out and "complete" not in result.out.lower()
    )
