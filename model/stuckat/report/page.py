"""A report as one self-contained HTML page."""

import base64
import io
from collections.abc import Sequence

from stuckat.files import PathLike, write_text
from stuckat.report.content import Plot, Report, cell
from stuckat.report.figures import draw
from stuckat.version import VERSION


def _png(plot: Plot) -> str:
    image = io.BytesIO()
    draw(plot, image, "png")
    return base64.b64encode(image.getvalue()).decode()


def save_page(report: Report, path: PathLike, command: str, warnings: Sequence[str] = ()) -> None:
    """`command` is the command line that made the report, and `warnings` are what it said of the inputs."""
    from jinja2 import Environment, PackageLoader, StrictUndefined  # slow to import

    pages = Environment(
        loader=PackageLoader("stuckat.report"), autoescape=True, undefined=StrictUndefined, trim_blocks=True
    )
    plots = [(plot, _png(plot)) for plot in report.plots]
    page = pages.get_template("page.html.j2").render(
        report=report, plots=plots, command=command, warnings=warnings, version=VERSION, cell=cell
    )
    write_text(path, page)
