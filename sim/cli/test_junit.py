"""--junit fails wherever the command does."""

import shlex
from pathlib import Path
from xml.etree import ElementTree

import pytest

#: For each element in Jenkins's junit-10.xsd: the attributes that it needs, some that it allows, and its children.
JENKINS_SCHEMA = {
    "testsuites": ("", "name time tests failures errors", "testsuite"),
    "testsuite": ("name tests failures errors", "time skipped", "properties testcase"),
    "properties": ("", "", "property"),
    "property": ("name value", "", ""),
    "testcase": ("name", "classname time", "skipped error failure system-out"),
    **dict.fromkeys(("skipped", "error", "failure"), ("", "type message", "")),
    "system-out": ("", "", ""),
}


def check_schema(root):
    for element in root.iter():
        needed, optional, children = (set(names.split()) for names in JENKINS_SCHEMA[element.tag])
        assert needed <= element.attrib.keys() <= needed | optional
        assert {child.tag for child in element} <= children
    assert all(len(properties) for properties in root.iter("properties"))


def cases(path="r.xml"):
    """Each case's outcome and text."""
    root = ElementTree.parse(path).getroot()
    check_schema(root)
    outcomes = {case.get("name"): (case[0].tag, case[0].text) for case in root.iter("testcase")}
    assert int(root.get("failures")) == sum(tag == "failure" for tag, _ in outcomes.values())
    return {name: ("passed" if tag == "system-out" else tag, text) for name, (tag, text) in outcomes.items()}


def test_cosim_has_a_case_for_each_part(cli, case_files):
    files = case_files("one-one-one")
    assert cli("cosim", *files, "--sample", 1, "--no-drill", "--junit", "new/r.xml").status == 0
    assert {name: tag for name, (tag, _) in cases("new/r.xml").items()} == {
        "fault-free run": "passed",
        "layer 0 weights": "passed",
        **dict.fromkeys(["layer 0 biases", "layer 1 weights", "layer 1 biases", "drill"], "skipped"),
        "verdict": "passed",
    }


def test_each_failure_can_be_replayed(cli, case_files):
    files = case_files("sigmoid-sign")
    cli("export", files[0], "-o", "rtl", "--lanes", 1)
    Path("rtl/biases.hex").write_text("\n".join(Path("rtl/biases.hex").read_text().split()[::-1]))
    options = ["--hdl", "rtl", "--sample", 8, "--pattern", "1,2", "--no-drill", "--junit=r.xml"]
    assert cli("cosim", *files, *options).status == 1
    failed = {name: text for name, (tag, text) in cases().items() if tag == "failure"}
    assert len(failed) == 6 and "no fault" in failed["fault-free run"]
    first, replay, _ = failed["layer 1 weights"].splitlines()
    again = cli(*shlex.split(replay.partition(": stuckat ")[2]))
    assert "layer1.weight" in first and again.status == 1 and first in again.out


@pytest.mark.parametrize(
    ("options", "cause"),
    [
        (["--nonsense"], "nonsense"),
        (["--fault", "<a>&\x1b\uffff\udcff"], "<a>&"),
        (["--on", "icarus", "--timeout", "1e-9", "--exhaustive", "--no-drill", "--tmr"], "hung"),
    ],
)
def test_a_broken_run_replaces_a_pass(cli, case_files, options, cause):
    files = case_files("sigmoid-sign")
    Path("r.xml").write_text('<testsuite><testcase name="old"/></testsuite>')
    assert cli("cosim", *files, *options, "--junit", "r.xml").status
    ((tag, text),) = cases().values()
    assert tag == "error" and cause in text


def test_it_replaces_no_input(cli, case_files):
    files = case_files("one-one-one")
    before = Path(files[0]).read_text()
    assert cli("cosim", *files, "--junit", files[0]).refused("no JUnit file")
    assert Path(files[0]).read_text() == before


def test_faults_and_compare(cli, case_files):
    files = case_files("regression")
    result = cli("faults", *files, "--on", "golden", "--sample", 20, "--json", "--junit", "r.xml")
    active = result.json["active"]
    assert cases()["finished, with nothing checked"][0] == "passed"
    assert ElementTree.parse("r.xml").find(".//property[@name='active']").get("value") == str(active)
    for fault, status, tag in (("none", 0, "passed"), ("layer1.bias[0]=-W", 1, "failure")):
        cli("predict", *files, "--on", "golden", "--fault", fault, "-o", "capture.npy")
        assert cli("compare", *files, "capture.npy", "--junit", "r.xml").status == status
        assert cases()["verdict"][0] == tag
