"""Line and toggle coverage under Verilator."""

import subprocess
from pathlib import Path

import pytest

from cases import conformance
from stuckat import Checkpoint, CodeCoverage, Execution, InputError, Verilator, run_campaign

ON = ("--on", "verilator", "--lanes", 1, "--coverage", "c.dat", "--json")


@pytest.mark.long
def test_faults_and_the_drill_cover_more(cli, case_files):
    files = case_files("one-one-one")
    few, many = (
        {Path(each["file"]).name: each for each in cli(command, *files, *ON, *more).json["code_coverage"]}
        for command, *more in (["predict"], ["cosim", "--sample", 8])
    )
    assert few.keys() == many.keys() and not {"stuckat_player.v", "stuckat_dut.v"} & few.keys()
    assert all(set(many[name]["uncovered_lines"]) <= set(few[name]["uncovered_lines"]) for name in few)
    for key in ("line_points_covered", "toggle_points_covered"):
        assert 0 < sum(each[key] for each in few.values()) < sum(each[key] for each in many.values())
    subprocess.run(["verilator_coverage", "--annotate", "marked", "--annotate-all", "c.dat"], check=True)
    assert {path.name for path in Path("marked").iterdir()} == many.keys()


def test_no_chunk_is_lost(tmp_path):
    def covered(**how):
        on = Verilator(lanes=1, coverage=CodeCoverage())
        run_campaign(*conformance("one-one-one"), on=on, execution=Execution(**how))
        return [(each.file, each.uncovered_lines) for each in on.coverage.files()]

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
    assert cli("cosim", *files, *ON, "--checkpoint", "kept").refused("starts afresh")
