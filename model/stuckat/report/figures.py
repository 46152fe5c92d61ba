"""Drawing plots into files."""

import warnings
from collections.abc import Sequence
from pathlib import Path
from typing import IO

from stuckat.errors import InputError
from stuckat.files import PathLike, check_writable, replacing
from stuckat.report.content import Plot

FORMATS = ("png", "svg", "pdf")


def draw(plot: Plot, destination: Path | IO[bytes], format: str) -> None:
    import matplotlib.style  # slow to import, and most runs draw nothing
    from matplotlib.figure import Figure
    from matplotlib.ticker import LogFormatter, LogFormatterSciNotation, NullFormatter

    # Users' text is never read as mathtext, and equal plots give equal files.
    style = {
        "text.parse_math": False,
        "svg.hashsalt": "stuckat",
        "axes.spines.top": False,
        "axes.spines.right": False,
        "legend.frameon": False,
        "legend.fontsize": "small",
        "axes.titlesize": "medium",
    }
    undated = {"svg": {"Date": None}, "pdf": {"CreationDate": None}}.get(format)
    with matplotlib.style.context(["default", style]), warnings.catch_warnings():
        warnings.filterwarnings("ignore", "Glyph .* missing")
        figure = Figure(plot.size, dpi=130, layout="constrained")
        plot.draw(figure)
        for axis in (axis for ax in figure.axes for axis in (ax.xaxis, ax.yaxis)):
            if isinstance(axis.get_major_formatter(), LogFormatter):  # its labels would be mathtext
                axis.set_major_formatter("{x:g}")
                axis.set_minor_formatter(LogFormatter(minor_thresholds=(1.5, 0.4)))
            if isinstance(axis.get_minor_formatter(), LogFormatterSciNotation):
                axis.set_minor_formatter(NullFormatter())
        figure.savefig(destination, format=format, metadata=undated)


def check_plot_path(path: PathLike) -> None:
    if Path(path).suffix.lower()[1:] not in FORMATS:
        raise InputError(f"cannot write {path}: a plot is saved as .png, .svg or .pdf")
    check_writable(path)


def save_plots(plots: Sequence[Plot], path: PathLike) -> list[Path]:
    """Save the first plot as `path`, and each other beside it with its name added."""
    check_plot_path(path)
    first = Path(path)
    paths = [first.with_stem(f"{first.stem}-{plot.name}") if n else first for n, plot in enumerate(plots)]
    for plot, target in zip(plots, paths, strict=True):
        with replacing(target) as scratch:
            draw(plot, scratch, first.suffix.lower()[1:])
    return paths
