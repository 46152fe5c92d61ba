"""A report as JUnit XML, for a CI page."""

import re
from collections.abc import Mapping, Sequence
from pathlib import Path
from xml.etree import ElementTree

from stuckat.errors import InputError
from stuckat.files import check_folder, write_text
from stuckat.report.content import Case, Outcome, Report, printable

_COUNTED = {"failures": Outcome.FAILURE, "errors": Outcome.ERROR, "skipped": Outcome.SKIPPED}


def _text(*lines: str) -> str:
    """XML can hold neither control characters nor U+FFFE and U+FFFF."""
    text = "\n".join(map(printable, lines))
    return re.sub("[\ufffe\uffff]", lambda found: ascii(found[0])[1:-1], text)


def _write(
    path: Path, suite: str, cases: Sequence[Case], footer: Sequence[str], figures: Mapping[str, object]
) -> None:
    counts = {name: str(sum(case.outcome is kind for case in cases)) for name, kind in _COUNTED.items()}
    counts["tests"] = str(len(cases))
    totals = {name: count for name, count in counts.items() if name != "skipped"}  # as Jenkins's schema asks
    root = ElementTree.Element("testsuites", totals)
    parent = ElementTree.SubElement(root, "testsuite", counts, name=suite)
    if figures:  # its older versions allow no empty list
        properties = ElementTree.SubElement(parent, "properties")
        for name, value in figures.items():
            ElementTree.SubElement(properties, "property", name=name, value=_text(str(value)))
    for case in cases:
        element = ElementTree.SubElement(parent, "testcase", classname=suite, name=_text(case.name))
        if case.outcome is not Outcome.PASSED:
            problem = ElementTree.SubElement(element, case.outcome.value, message=_text(case.lines[0]))
            problem.text = _text(*case.lines)
        ElementTree.SubElement(element, "system-out").text = _text(*case.lines, *footer)
    ElementTree.indent(root)
    write_text(path, f'<?xml version="1.0" encoding="utf-8"?>\n{ElementTree.tostring(root, "unicode")}\n')


def save_junit(report: Report, path: Path, suite: str, command: str, warnings: Sequence[str]) -> None:
    """The last case is the verdict, so the file fails whenever the command does."""
    verdict = Case(
        "finished, with nothing checked" if report.passed is None else "verdict",
        Outcome.FAILURE if report.passed is False else Outcome.PASSED,
        [report.verdict, *report.notes, *report.scope, *(f"warning: {line}" for line in warnings)],
    )
    figures = {name: value for name, value in report.data.items() if isinstance(value, int | float | str)}
    _write(path, suite, [*report.cases, verdict], [f"Command: {command}"], figures)


def save_junit_error(message: str, path: Path, suite: str, command: str) -> None:
    """For a run without a verdict."""
    _write(path, suite, [Case("verdict", Outcome.ERROR, [message])], [f"Command: {command}"], {})


def claim_junit(path: Path) -> None:
    """Make its folder. It is written before the inputs are known, so it may replace only its like."""
    if path.is_file():
        with path.open("rb") as file:
            if (start := file.read(4096)).strip() and b"<testsuite" not in start:
                raise InputError(f"cannot write {path}: it is there already, and is no JUnit file")
    check_folder(path.parent)
    path.parent.mkdir(parents=True, exist_ok=True)
