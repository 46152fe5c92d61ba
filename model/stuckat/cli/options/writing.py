"""Options that say where a command's report goes."""

import click

from stuckat.cli.output import Output
from stuckat.cli.parsing import (
    Decorator,
    OutputPath,
    group,
    together,
)
from stuckat.report.figures import check_plot_path

_junit = click.option(
    "--junit", type=OutputPath(), help="Write the result as JUnit XML, even if the run breaks."
)
_json = click.option("--json", "as_json", is_flag=True, help="Print one JSON object.")
output = group("output", Output, _json)
_plot = click.option(
    "--plot", type=OutputPath(check_plot_path), help="Save the plots, as .png, .svg or .pdf."
)
_page = click.option("--report", "page", type=OutputPath(), help="Write a self-contained HTML page.")
output_with_page = group("output", Output, _json, _page)
output_with_plots = group("output", Output, _json, _plot, _page)


def checked(output: Decorator) -> Decorator:
    """One of those groups, with --junit."""
    return together(_junit, output)
