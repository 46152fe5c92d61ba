"""Printing and saving a report. Results go to standard output; messages and progress go to standard error."""

import json
import sys
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path

import click

from stuckat.cli.invocation import Invocation
from stuckat.cli.paths import input_hashes
from stuckat.errors import progress
from stuckat.report.content import Report, printable
from stuckat.report.figures import save_plots
from stuckat.report.page import save_page
from stuckat.report.text import report_text


@dataclass(frozen=True)
class ReportOutput:
    """Where the user wants a command's report."""

    as_json: bool
    verbose: bool
    plot: Path | None = None
    page: Path | None = None
    junit: Path | None = None

    def emit(self, report: Report, for_page: Callable[[Report], Report] | None = None) -> int:
        """Print and save a report, and return the exit status. `for_page` adds what only a page shows."""
        invocation: Invocation = click.get_current_context().obj
        page_report = for_page(report) if self.page and for_page else report
        warnings = invocation.messages.warnings
        invocation.display.stop()
        self._print(report, warnings)
        if self.plot:
            paths = save_plots(report.plots, self.plot)
            progress.info("wrote %s", ", ".join(map(str, paths)) or "no plot: this run has none")
        if self.page:
            save_page(page_report, self.page, invocation.command_line, warnings, input_hashes())
            progress.info("wrote %s", self.page)
        if self.junit:
            invocation.junit.finish(report, self.junit, warnings)
        return 0 if report.passed is None or report.passed else 1

    def _print(self, report: Report, warnings: list[str]) -> None:
        if not self.as_json:
            click.echo(report_text(report, self.verbose, sys.stdout))
            return
        click.echo(json.dumps(report.as_json() | {"warnings": warnings}))
        if report.passed is False:
            for line in (report.verdict, *report.closing_lines(self.verbose)):
                click.echo(printable(line), err=True)
