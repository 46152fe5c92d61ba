"""A report as JUnit XML, for a CI page."""

import re
from collections.abc import Mapping, Sequence
from pathlib import Path
from xml.etree import ElementTree

from stuckat.errors import InputError
from stuckat.files import check_folder, write_text
from stuckat.report.content import CaseOutcome, JunitCase, Report, printable

_COUNTED = {"failures": CaseOutcome.FAILURE, "errors": CaseOutcome.ERROR, "skipped": CaseOutcome.SKIPPED}


def _xml_text(*lines: str) -> str:
    """XML can hold neither control characters nor U+FFFE and U+FFFF."""
    text = "\n".join(map(printable, lines))
    return re.sub("[\ufffe\uffff]", lambda match: ascii(match[0])[1:-1], text)


def _write(
    path: Path, suite: str, cases: Sequence[JunitCase], command: str, properties: Mapping[str, object]
) -> None:
    counts = {name: str(sum(case.outcome is outcome for case in cases)) for name, outcome in _COUNTED.items()}
    counts["tests"] = str(len(cases))
    totals = {name: count for name, count in counts.items() if name != "skipped"}  # as Jenkins's schema asks
    root = ElementTree.Element("testsuites", totals)
    suite_element = ElementTree.SubElement(root, "testsuite", counts, name=suite)
    if properties:  # older versions of that schema allow no empty list
        listing = ElementTree.SubElement(suite_element, "properties")
        for name, value in properties.items():
            ElementTree.SubElement(listing, "property", name=name, value=_xml_text(str(value)))
    for case in cases:
        element = ElementTree.SubElement(
            suite_element, "testcase", classname=suite, name=_xml_text(case.name)
        )
        if case.outcome is not CaseOutcome.PASSED:
            problem = ElementTree.SubElement(element, case.outcome.value, message=_xml_text(case.lines[0]))
            problem.text = _xml_text(*case.lines)
        ElementTree.SubElement(element, "system-out").text = _xml_text(*case.lines, f"Command: {command}")
    ElementTree.indent(root)
    write_text(path, f'<?xml version="1.0" encoding="utf-8"?>\n{ElementTree.tostring(root, "unicode")}\n')


def save_junit(report: Report, path: Path, suite: str, command: str, warnings: Sequence[str]) -> None:
    """The last case is the verdict, so the file fails whenever the command does."""
    name = "finished, with nothing checked" if report.passed is None else "verdict"
    outcome = CaseOutcome.FAILURE if report.passed is False else CaseOutcome.PASSED
    lines = [report.verdict, *report.closing_lines(verbose=True), *(f"warning: {line}" for line in warnings)]
    properties = {name: value for name, value in report.data.items() if isinstance(value, int | float | str)}
    _write(path, suite, [*report.cases, JunitCase(name, outcome, lines)], command, properties)


def save_junit_error(message: str, path: Path, suite: str, command: str) -> None:
    """For a run without a verdict."""
    _write(path, suite, [JunitCase("verdict", CaseOutcome.ERROR, [message])], command, {})


def claim_junit(path: Path) -> None:
    """Make the file's folder. The file is written before the inputs are known, so it may replace only JUnit XML."""
    if path.is_file():
        with path.open("rb") as file:
            start = file.read(4096)
        if start.strip() and b"<testsuite" not in start:
            raise InputError(f"cannot write {path}: it is there already, and is no JUnit file")
    check_folder(path.parent)
    path.parent.mkdir(parents=True, exist_ok=True)
