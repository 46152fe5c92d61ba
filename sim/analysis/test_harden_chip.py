"""`harden` on the whole chip."""

import shutil
from dataclasses import replace

import pytest

import stuckat
from stuckat.analysis.studies import logic
from stuckat.analysis.studies.harden import _recommended
from stuckat.report.harden import harden_report
from user_designs import lay_out, patterns, small_network


@pytest.fixture(scope="module")
def study():
    return stuckat.harden(small_network(), patterns(6), lanes=2, logic_target=0.9)


@pytest.mark.long
def test_each_row_is_what_the_gates_give(study):
    rows = {option.name: option for option in study.options if option.logic}
    assert list(rows) == ["none", "ECC", "self-check", "TMR"]
    run = stuckat.run_gates(small_network(), patterns(6), lanes=2, redundancy=rows["ECC"].redundancy)
    found = rows["ECC"].logic
    assert (found.gates, found.tried, found.unflagged, found.detected) == (
        run.gates,
        run.faults,
        run.silent + run.hung,
        run.detected,
    )
    assert not study.chip.is_met_by(found) and rows["ECC"].critical == 0


@pytest.mark.long
def test_detecting_is_not_masking(study):
    report = harden_report(study)
    assert study.recommended.name == "self-check" and "complete" not in report.verdict.lower()
    assert any("does not mask" in note for note in report.notes)
    masked = stuckat.harden(small_network(), patterns(6), lanes=2, logic_target=0.7, goal="mask")
    assert masked.recommended.name == "TMR"


@pytest.mark.long
def test_a_sample_decides_by_its_bounds(study, monkeypatch):
    monkeypatch.setattr(logic, "_WORK", 1)
    x, plain = small_network().encode(patterns(6)), study.chip.plain
    sampled = logic.judge_logic(study.fault_list.design, x, logic.Goal.DETECT, None, 0, None)
    assert sampled.tried < plain.tried and sampled.left[0] < plain.unflagged < sampled.left[1]
    unsure = replace(study.recommended, logic=replace(study.recommended.logic, left=(0, plain.unflagged)))
    assert _recommended([unsure], 1, study.chip) is None


def test_without_yosys_the_verdict_names_the_memories(cli, monkeypatch):
    lay_out(".")
    monkeypatch.setattr(shutil, "which", lambda program: None)
    result = cli("harden", "net.json", "data.npz")
    assert (
        "memories alone, since Yosys is not installed" in result.out and "complete" not in result.out.lower()
    )
