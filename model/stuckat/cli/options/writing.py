"""Options that say where a command's report goes."""

from stuckat.cli.help import Heading
from stuckat.cli.output import ReportOutput
from stuckat.cli.parsing import option_group, share, stack
from stuckat.cli.paths import OutputPath
from stuckat.report.figures import check_plot_path

_printing = stack(
    Heading.RESULTS.option("-v", "--verbose", is_flag=True, help="Print every table, and the details."),
    Heading.RESULTS.option(
        "--json", "as_json", is_flag=True, help="Print all the results as one JSON object."
    ),
)
_plot = Heading.RESULTS.option(
    "--plot", type=OutputPath(check_plot_path), help="Save the plots, as .png, .svg or .pdf."
)
_page = Heading.RESULTS.option(
    "--report", "page", type=OutputPath(), help="Write a self-contained HTML page."
)

output = option_group("output", ReportOutput, _printing)
output_with_page = option_group("output", ReportOutput, _printing, _page)
output_with_plots = option_group("output", ReportOutput, _printing, _plot, _page)

#: A command with a verdict may add this to any of the three.
junit = Heading.RESULTS.option(
    "--junit", type=OutputPath(), help="Write the result as JUnit XML, even if the run breaks."
)
fail_above = Heading.RESULTS.option(
    "--fail-above",
    callback=share,
    metavar="SHARE",
    help="Fail if more than this share of all the faults do harm with no flag, such as 0.001 or 0.1%.",
)
