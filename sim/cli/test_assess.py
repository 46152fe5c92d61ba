"""`stuckat assess`, as it is used."""

import html
import json
import re
import subprocess
from pathlib import Path
from xml.etree import ElementTree

import numpy as np
import pytest

from user_designs import edit, lay_out, patterns

ASSESS = ("assess", "net.json", "data.npz")
QUICK = (*ASSESS, "--memories-only")
CLASSES = ("masked", "detected", "silent", "hung")


@pytest.fixture(autouse=True)
def files(cli):
    lay_out(".", count=6)


def failed_cases(path="junit.xml"):
    return [
        case.get("name")
        for case in ElementTree.parse(path).iter("testcase")
        if case.find("failure") is not None
    ]


@pytest.mark.ci
def test_the_json_adds_up_and_the_page_can_be_checked(cli):
    rates = ("--upset-rate", "1e-7/day", "--scrub", 24)
    result = cli(*ASSESS, "--lanes", 1, "--tmr", "--sample", 3000, *rates, "--report", "a.html", "--json")
    data, page = result.json, html.unescape(Path("a.html").read_text())
    assert result.status == 0 and re.match(r"expect this to take about \d+ seconds", result.err)
    for key in ("sites", "faults", "tried", *CLASSES, "corrected", "silent_fit"):
        assert data[key] == pytest.approx(sum(part[key] for part in data["parts"]), rel=1e-9)
    for part in [data, *data["parts"]]:
        assert sum(part[name] for name in CLASSES) == part["faults"]
        assert (part["intervals"] is None) == (part["tried"] == part["faults"])
    assert data["corrected"] > data["silent"] > 0 == data["detected"] and data["fit_by_cause"]["piling"] > 0
    assert data["cosim"]["inferences"] > 0 == data["cosim"]["mismatches"]

    assert page.index('class="verdict') < page.index("<img") < page.index("<li>") and page.count("<img") == 2
    assert data["versions"]["yosys"] in page and "coverage" not in page.lower()
    sums = re.search(r"<pre>([0-9a-f]{64}  .*?)</pre>", page, re.DOTALL)[1]
    checked = subprocess.run(["sha256sum", "--check"], input=sums, text=True, capture_output=True, check=True)
    assert checked.stdout.split() == ["data.npz:", "OK", "net.json:", "OK"]


@pytest.mark.parametrize("command", [QUICK, ("faults", "net.json", "data.npz", "--kind", "memory-bit")])
@pytest.mark.first(1)
def test_a_limit_fails_the_run_and_its_junit_file(cli, command):
    data = cli(*QUICK, "--json").json
    share = data["silent"] / data["faults"]
    assert cli(*command, "--fail-above", share, "--junit", "junit.xml").status == 0 and not failed_cases()
    failed = cli(*command, "--fail-above", f"{99.9 * share}%", "--junit", "junit.xml")
    assert failed.status == 1 and "FAIL" in failed.out and failed_cases() == ["limit", "verdict"]
    assert cli(*command, "--ecc", "--fail-above", 0).status == 0


def test_a_sample_passes_a_limit_only_with_its_whole_interval(cli):
    sampled = ("faults", "net.json", "data.npz", "--sample", 50, "--ecc")
    result = cli(*sampled, "--fail-above", 0.01)
    assert (
        result.status == 1
        and "larger --sample" in result.out
        and cli(*sampled, "--fail-above", 0.2).status == 0
    )


@pytest.mark.long
def test_a_baseline_is_compared_part_by_part(cli):
    printed = cli(*QUICK, "--json").out
    Path("plain.json").write_text(printed, "utf-16")  # as PowerShell's > writes it
    Path("ecc.json").write_text(cli(*QUICK, "--ecc", "--json").out)
    assert cli(*QUICK, "--baseline", "plain.json").status == 0
    assert cli(*QUICK, "--ecc", "--baseline", "plain.json").status == 0
    assert cli(*QUICK, "--baseline", "ecc.json").status == 1

    np.savez("fewer.npz", x=patterns(2))
    assert cli("assess", "net.json", "fewer.npz", "--memories-only", "--baseline", "plain.json").refused(
        "less harm"
    )
    assert cli(*QUICK, "--decision", "none", "--baseline", "plain.json").refused("another decision")
    assert cli(*ASSESS, "--baseline", "plain.json").refused("for both")

    moved = json.loads(printed)
    moved["parts"][0]["silent"] -= 1
    moved["parts"][1]["silent"] += 1
    Path("moved.json").write_text(json.dumps(moved))
    assert cli(*QUICK, "--baseline", "moved.json", "--junit", "junit.xml").status == 1
    assert failed_cases() == ["baseline: weights", "verdict"]


@pytest.mark.long
def test_another_seed_is_no_worse_than_the_baseline(cli):
    for options in (("--lanes", 1, "--sample", 800), ("--lanes", 1, "--self-check")):
        Path("before.json").write_text(cli(*ASSESS, *options, "--json").out)
        assert cli(*ASSESS, *options, "--seed", 1, "--baseline", "before.json").status == 0
    assert cli(*ASSESS, "--lanes", 1, "--baseline", "before.json").status == 1


@pytest.mark.ci
def test_a_design_that_is_not_the_model_fails(cli):
    edit("serial.v", "(sum + 20'sd8)", "(sum + 20'sd0)")
    result = cli(*ASSESS, "--dut", "serial.toml", "--fail-above", 1, "--sample", 100, "--report", "a.html")
    assert re.search(r"[0-9a-f]{64}  serial.v\n", Path("a.html").read_text())
    assert result.status == 1 and "The design is not the model" in result.out and "PASS" not in result.out


@pytest.mark.parametrize(
    ("options", "cause"),
    [
        (["--upset-rate", "1e-9"], "needs --scrub"),
        (["--fail-above", "5"], "no share from 0 to 1"),
        (["--fail-above", "nan"], "no share from 0 to 1"),
        (["--dut", "serial.toml", "--lanes", 2], "no effect with --dut"),
        (["--dut", "serial.toml", "--tmr"], "as it is"),
        (["--sample", 5, "--exhaustive"], "neither --exhaustive"),
        (["--baseline", "net.json"], "what `assess --json` printed"),
        (["--baseline", "serial.v"], "it is no JSON"),
        (["--baseline", "none.json"], "no such baseline"),
        (["--board", "nothing"], "no board"),
    ],
)
def test_bad_options_are_refused_at_once(cli, options, cause):
    assert cli(*ASSESS, *options).refused(cause)
