"""What a command has to say, independent of whether a terminal, a page or a script receives it."""

import re
import unicodedata
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from enum import Enum
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from matplotlib.figure import Figure

#: Okabe and Ito's palette, which colour-blind readers can tell apart.
COLOURS = ("#0072B2", "#D55E00", "#009E73", "#CC79A7", "#E69F00", "#56B4E9", "#000000")
MARKERS = "os^Dv<>"


@dataclass(frozen=True)
class Table:
    title: str
    header: Sequence[str]
    rows: Sequence[Sequence[object]]
    page_only: bool = False  # too long or wide for a terminal
    leads: bool = False  # on a page, it comes before the plots
    commands: Sequence[str] = ()  # on a page, the one that replays each row

    def is_text(self, column: int) -> bool:
        """Whether a column holds words, which align left, or figures."""
        return any(re.search("[a-df-zA-Z]", cell(row[column])) for row in self.rows)


@dataclass(frozen=True)
class Plot:
    """`draw` is called only if the plot is wanted, so that other runs never import matplotlib."""

    name: str
    caption: str
    draw: Callable[["Figure"], None]
    size: tuple[float, float] = (8.0, 4.0)


class Outcome(Enum):
    PASSED = "passed"
    FAILURE = "failure"
    ERROR = "error"
    SKIPPED = "skipped"


@dataclass(frozen=True)
class Case:
    """A part of a check, as a CI page lists it. The first line is its message."""

    name: str
    outcome: Outcome
    lines: Sequence[str]


@dataclass(frozen=True)
class Report:
    """`passed` is the outcome of a check, which sets the exit status; None where nothing was checked."""

    title: str
    verdict: str
    data: dict[str, Any]
    passed: bool | None = None
    notes: Sequence[str] = field(default=(), kw_only=True)
    tables: Sequence[Table] = field(default=(), kw_only=True)
    plots: Sequence[Plot] = field(default=(), kw_only=True)
    scope: Sequence[str] = field(default=(), kw_only=True)  # what the verdict covers and leaves out
    cases: Sequence[Case] = field(default=(), kw_only=True)


def without_empty_columns(title: str, header: Sequence[str], rows: Sequence[Sequence[object]]) -> Table:
    kept = [n for n in range(len(header)) if any(row[n] is not None for row in rows)]
    return Table(title, [header[n] for n in kept], [[row[n] for n in kept] for row in rows])


def percent(share: float | None, digits: int = 1) -> str:
    """With more digits where rounding would show a shortfall as 100%, or something as 0%."""
    if share is None:
        return "-"
    while 0 < share < 1 and round(100 * share, digits) in (0, 100):
        digits += 1
    return f"{100 * share:.{digits}f}%"


def cell(value: object) -> str:
    if value is None:
        return "-"
    if isinstance(value, float):
        return f"{value:.4g}"
    return f"{value:,}" if isinstance(value, int) else str(value)


def printable(text: str) -> str:
    """With control characters spelt out, so that a label cannot move the cursor or restyle a terminal."""
    if text.isprintable():
        return text
    hidden = ("Cc", "Cf", "Cs", "Zl", "Zp")
    return "".join(
        c.encode("unicode_escape").decode() if unicodedata.category(c) in hidden else c for c in text
    )


def count(number: int, noun: str, plural: str | None = None) -> str:
    return f"{number:,} {noun if number == 1 else plural or noun + 's'}"
