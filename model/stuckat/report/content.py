"""What a command has to say, independent of whether a terminal, a page or a script receives it."""

import math
import re
import unicodedata
from collections.abc import Callable, Mapping, Sequence
from dataclasses import KW_ONLY, dataclass, replace
from enum import Enum
from functools import cached_property
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from matplotlib.figure import Figure

    from stuckat.analysis.campaign.sampling import Estimate

#: Okabe and Ito's palette, which colour-blind readers can tell apart.
COLOURS = ("#0072B2", "#D55E00", "#009E73", "#CC79A7", "#E69F00", "#56B4E9", "#000000")
MARKERS = "os^Dv<>"
_INVISIBLE_CATEGORIES = ("Cc", "Cf", "Cs", "Zl", "Zp")  # Unicode's controls, surrogates and line breaks


@dataclass(frozen=True)
class ReportTable:
    """Each row maps the columns' names to its cells. None is an empty cell."""

    title: str
    rows: Sequence[Mapping[str, object]]
    page_only: bool = False  # too long or wide for a terminal
    before_plots: bool = False  # on a page
    commands: Sequence[str] = ()  # on a page, the command that replays each row

    @property
    def header(self) -> list[str]:
        return list(self.rows[0]) if self.rows else []

    @cached_property
    def text_columns(self) -> set[str]:
        """The columns that hold words, and so align left. A number may have the letter e, in its exponent."""
        return {name for row in self.rows for name in row if re.search("[a-df-zA-Z]", cell_text(row[name]))}

    def without_empty_columns(self) -> "ReportTable":
        names = [name for name in self.header if any(row[name] is not None for row in self.rows)]
        return replace(self, rows=[{name: row[name] for name in names} for row in self.rows])


@dataclass(frozen=True)
class Plot:
    """`draw` is called only if the plot is wanted, so that other runs never import matplotlib."""

    name: str
    caption: str
    draw: Callable[["Figure"], None]
    size: tuple[float, float] = (8.0, 4.0)
    leads: bool = False  # on a page, it comes right after the verdict


class CaseOutcome(Enum):
    PASSED = "passed"
    FAILURE = "failure"
    ERROR = "error"
    SKIPPED = "skipped"


@dataclass(frozen=True)
class JunitCase:
    """A part of a check, as a CI page lists it. The first line is its message."""

    name: str
    outcome: CaseOutcome
    lines: Sequence[str]


@dataclass(frozen=True)
class Report:
    """`passed` is the outcome of a check, which sets the exit status; None where nothing was checked.

    A terminal gets the verdict, the first table, the notes and what is left out. A page, JSON and --verbose get it all.
    """

    title: str
    verdict: str
    data: dict[str, Any]  # what --json prints
    passed: bool | None = None
    _: KW_ONLY
    notes: Sequence[str] = ()  # what a reader must act on
    details: Sequence[str] = ()
    tables: Sequence[ReportTable] = ()
    plots: Sequence[Plot] = ()
    scope: Sequence[str] = ()  # what the verdict covers
    leaves_out: Sequence[str] = ()  # and what it does not, in sentences that are shown as one line
    cases: Sequence[JunitCase] = ()

    def shown_tables(self, verbose: bool) -> list[ReportTable]:
        tables = [table for table in self.tables if table.rows and not table.page_only]
        return tables if verbose else tables[:1]

    def closing_lines(self, verbose: bool) -> list[str]:
        """What follows the tables."""
        lines = [*self.notes, *self.details, *self.scope] if verbose else list(self.notes)
        return [*lines, " ".join(self.leaves_out)] if self.leaves_out else lines

    def as_json(self) -> dict[str, Any]:
        return self.data | {"summary": [self.verdict, *self.closing_lines(verbose=True)]}


def attributes(result: object, *names: str) -> dict[str, Any]:
    """For JSON whose keys are the names of a result's attributes."""
    return {name: getattr(result, name) for name in names}


def percent(share: float | None, digits: int = 1) -> str:
    """With more digits where rounding would show a shortfall as 100%, or something as 0%."""
    if share is None:
        return "-"
    while 0 < share < 1 and round(100 * share, digits) in (0, 100):
        digits += 1
    return f"{100 * share:.{digits}f}%"


def optional_percent(share: float | None, digits: int = 1) -> str | None:
    """None stays None, so that a table can drop an empty column."""
    return None if share is None else percent(share, digits)


def percent_range(bounds: tuple[float, float], digits: int = 1) -> str:
    low, high = bounds
    return f"{percent(low, digits)} to {percent(high, digits)}"


def share_text(share: float) -> str:
    """A percentage with three leading digits, however small it is."""
    return (
        percent(share, 2 - math.floor(math.log10(100 * share)) if 0 < share < 0.1 else 1) if share else "0%"
    )


def estimate_text(estimate: "Estimate") -> str:
    """A count, with its interval if it has one."""
    interval = f" ({estimate.low:,.0f} to {estimate.high:,.0f})" if estimate.interval else ""
    return f"{estimate.value:,.0f}{interval}"


def rate_text(rate: float, digits: int = 3) -> str:
    """With so many leading digits; such as `12,300`, where Python would give an exponent."""
    text = f"{rate:.{digits}g}"
    return f"{float(text):,.0f}" if "e+" in text and rate < 1e9 else text


def fit_text(fit: "Estimate", unit: str = "") -> str:
    """A failure rate. Where few failures were found or none, its bound comes first."""
    low, high = rate_text(fit.low), rate_text(fit.high)
    if fit.high and not fit.value:
        return f"below {high}{unit}"
    if fit.high > 3 * fit.value:
        return f"below {high}{unit} (the estimate is {rate_text(fit.value, 2)})"
    return f"{rate_text(fit.value)}{unit}" + (f" ({low} to {high})" if low != high else "")


def cell_text(value: object) -> str:
    if value is None:
        return "-"
    if isinstance(value, float):
        return f"{value:.4g}"
    return f"{value:,}" if isinstance(value, int) else str(value)


def printable(text: str) -> str:
    """With control characters spelt out, so that a label cannot move the cursor or restyle a terminal."""
    if text.isprintable():
        return text
    return "".join(
        ascii(char)[1:-1] if unicodedata.category(char) in _INVISIBLE_CATEGORIES else char for char in text
    )


def count(number: int, noun: str, plural: str | None = None) -> str:
    """Such as `1 fault` or `2,048 faults`."""
    word = noun if number == 1 else plural or f"{noun}s"
    return f"{number:,} {word}"


def count_mismatches(number: int) -> str:
    return count(number, "mismatch", "mismatches")


def percentage_points(points: float) -> str:
    return "1 point" if points == 1 else f"{points:g} points"
