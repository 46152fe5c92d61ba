"""What every study's result offers in Python."""

from importlib import import_module
from types import ModuleType
from typing import TYPE_CHECKING, Any

from stuckat.files import PathLike

if TYPE_CHECKING:
    from matplotlib.figure import Figure
    from pandas import DataFrame


def _views() -> ModuleType:
    """Reports import the results, so a result finds its report only when it is asked for one."""
    return import_module("stuckat.report.views")


class Result:
    """`print` gives what its command would, and a notebook shows that with the first plot."""

    def to_frame(self) -> "DataFrame":
        """Its main table, in numbers. This needs pandas."""
        return _views().frame(self)

    def to_dict(self) -> dict[str, Any]:
        """What its command gives with --json."""
        data: dict[str, Any] = _views().json_data(self)
        return data

    def figures(self) -> "dict[str, Figure]":
        """Its plots by name, as new Matplotlib figures."""
        figures: dict[str, Figure] = _views().figures(self)
        return figures

    def save_page(self, path: PathLike) -> None:
        """Write its whole report as one HTML file."""
        _views().write_page(self, path)

    def __str__(self) -> str:
        return str(_views().text(self))

    def _repr_html_(self) -> str:
        return str(_views().html(self))

    def _repr_pretty_(self, printer: Any, cycle: bool) -> None:
        printer.text(str(self))
