"""Line and toggle coverage under Verilator."""

import subprocess
from pathlib import Path

import pytest

from cases import conformance
from stuckat import Checkpoint, CodeCoverage, Execution, InputError, Verilator, run_campaign

WITH_COVERAGE = ("--on", "verilator", "--lanes", 1, "--coverage", "c.dat", "--json")


@pytest.mark.long
def test_faults_and_the_drill_cover_more(cli, case_files):
    files = case_files("one-one-one")

    def by_file(command, *options):
        covered = cli(command, *files, *WITH_COVERAGE, *options).json["code_coverage"]
        return {Path(file["file"]).name: file for file in covered}

    by_predict = by_file("predict")
    by_cosim = by_file("cosim", "--sample", 8)
    assert by_predict.keys() == by_cosim.keys()
    assert not {"stuckat_player.v", "stuckat_dut.v"} & by_predict.keys()
    for name in by_predict:
        assert set(by_cosim[name]["uncovered_lines"]) <= set(by_predict[name]["uncovered_lines"])
    for key in ("line_points_covered", "toggle_points_covered"):
        fewer, more = (sum(file[key] for file in run.values()) for run in (by_predict, by_cosim))
        assert 0 < fewer < more
    subprocess.run(["verilator_coverage", "--annotate", "marked", "--annotate-all", "c.dat"], check=True)
    assert {path.name for path in Path("marked").iterdir()} == by_cosim.keys()


@pytest.mark.long
def test_no_chunk_is_lost(tmp_path):
    def covered(**execution):
        on = Verilator(lanes=1, coverage=CodeCoverage())
        run_campaign(*conformance("one-one-one"), on=on, execution=Execution(**execution))
        return [(file.file, file.uncovered_lines) for file in on.coverage.files()]

    def interrupt(done, total):
        if done:
            raise KeyboardInterrupt

    with Checkpoint(tmp_path, "c") as checkpoint, pytest.raises(KeyboardInterrupt):
        covered(jobs=2, checkpoint=checkpoint, progress=interrupt)
    seen = []
    with Checkpoint(tmp_path, "c") as checkpoint:
        again = covered(jobs=2, checkpoint=checkpoint, progress=lambda done, total: seen.append(done))
    assert seen[0] == 0 and again == covered(jobs=1)
    with pytest.raises(InputError, match="cannot go to a cluster"):
        covered(scheduler="inproc://unused")


def test_both_directions_of_a_toggle_are_one_point(tmp_path):
    """As Verilator 5.052 writes them."""
    hits = {"a:0->1": 1, "a:1->0": 0, "b:0->1": 0, "b:1->0": 0}
    lines = [
        f"C '\x01f\x02m.v\x01l\x023\x01page\x02v_toggle/m\x01o\x02{name}' {count}\n"
        for name, count in hits.items()
    ]
    (tmp_path / "c.dat").write_text("".join(lines))
    coverage = CodeCoverage()
    coverage.add(tmp_path / "c.dat", [])
    (file,) = coverage.files()
    assert (file.toggle_points, file.toggle_points_covered) == (2, 1)


def test_it_needs_verilator_and_a_fresh_start(cli, case_files):
    files = case_files("one-one-one")
    assert cli("cosim", *files, "--on", "icarus", "--coverage", "c.dat").refused(
        "--coverage has no effect with --on icarus"
    )
    assert cli("cosim", *files, *WITH_COVERAGE, "--checkpoint", "kept").refused("starts afresh")
