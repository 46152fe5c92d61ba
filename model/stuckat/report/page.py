"""A report as HTML: one self-contained page, or its summary for a notebook's cell."""

import base64
import io
from collections.abc import Mapping, Sequence

from stuckat.files import PathLike, write_text
from stuckat.report.content import Plot, Report, cell_text
from stuckat.report.figures import save_plot
from stuckat.version import VERSION


def _base64_png(plot: Plot) -> str:
    image = io.BytesIO()
    save_plot(plot, image, "png")
    return base64.b64encode(image.getvalue()).decode()


def _render(template: str, **values: object) -> str:
    from jinja2 import Environment, PackageLoader, StrictUndefined  # slow to import

    environment = Environment(
        loader=PackageLoader("stuckat.report"), autoescape=True, undefined=StrictUndefined, trim_blocks=True
    )
    environment.globals |= {"cell_text": cell_text, "base64_png": _base64_png}
    return environment.get_template(template).render(values)


def cell_html(report: Report) -> str:
    return _render("cell.html.j2", report=report)


def save_page(
    report: Report,
    path: PathLike,
    command: str | None = None,
    warnings: Sequence[str] = (),
    files: Mapping[str, str] | None = None,
) -> None:
    """`command` made the report. `warnings` are what it said of the inputs, and `files` has the SHA-256 of each."""
    page = _render(
        "page.html.j2", report=report, command=command, warnings=warnings, files=files, version=VERSION
    )
    write_text(path, page)
