"""Drawing plots into files."""

import warnings
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import IO, TYPE_CHECKING

from stuckat.errors import InputError
from stuckat.files import PathLike, atomic_file, check_writable
from stuckat.report.content import Plot

if TYPE_CHECKING:
    from matplotlib.figure import Figure

PLOT_FORMATS = ("png", "svg", "pdf")
_STYLE = {
    "text.parse_math": False,  # users' text is never read as mathtext
    "svg.hashsalt": "stuckat",  # equal plots give equal files
    "axes.spines.top": False,
    "axes.spines.right": False,
    "legend.frameon": False,
    "legend.fontsize": "small",
    "axes.titlesize": "medium",
}
_UNDATED = {"svg": {"Date": None}, "pdf": {"CreationDate": None}}


@contextmanager
def _our_style() -> Iterator[None]:
    import matplotlib.style  # slow to import, and most runs draw nothing

    with matplotlib.style.context(["default", _STYLE]), warnings.catch_warnings():
        warnings.filterwarnings("ignore", "Glyph .* missing")
        yield


def draw_plot(plot: Plot) -> "Figure":
    from matplotlib.figure import Figure
    from matplotlib.ticker import LogFormatter, LogFormatterSciNotation, NullFormatter

    with _our_style():
        figure = Figure(plot.size, dpi=130, layout="constrained")
        plot.draw(figure)
    axes = [axis for ax in figure.axes for axis in (ax.xaxis, ax.yaxis)]
    for axis in axes:
        if isinstance(axis.get_major_formatter(), LogFormatter):  # its labels would be mathtext
            axis.set_major_formatter("{x:g}")
            axis.set_minor_formatter(LogFormatter(minor_thresholds=(1.5, 0.4)))
        if isinstance(axis.get_minor_formatter(), LogFormatterSciNotation):
            axis.set_minor_formatter(NullFormatter())
    return figure


def save_plot(plot: Plot, destination: Path | IO[bytes], format: str) -> None:
    with _our_style():
        draw_plot(plot).savefig(destination, format=format, metadata=_UNDATED.get(format))


def check_plot_path(path: PathLike) -> None:
    if Path(path).suffix.lower()[1:] not in PLOT_FORMATS:
        raise InputError(f"cannot write {path}: a plot is saved as .png, .svg or .pdf")
    check_writable(path)


def save_plots(plots: Sequence[Plot], path: PathLike) -> list[Path]:
    """Save the first plot as `path`, and each other beside it with its name added."""
    check_plot_path(path)
    first = Path(path)
    paths: list[Path] = []
    for plot in plots:
        destination = first.with_stem(f"{first.stem}-{plot.name}") if paths else first
        with atomic_file(destination) as scratch:
            save_plot(plot, scratch, first.suffix.lower()[1:])
        paths.append(destination)
    return paths
