"""A paper's claim, and the verdict that the data gives it."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass


@dataclass(frozen=True)
class Claim:
    """`checks` has one entry for each case tried. The claim holds only if all of them do."""

    statement: str
    measured: str
    checks: Sequence[bool]

    @property
    def verdict(self) -> str:
        if not self.checks:
            return "left out"
        return "holds" if all(self.checks) else "FAILS"

    @property
    def score(self) -> str:
        return f"{sum(self.checks)} of {len(self.checks)}" if self.checks else "-"


def span(values: Iterable[float], form: str = "g") -> str:
    """Such as `5 to 9`."""
    ends = [format(value, form).replace("inf", "never") for value in sorted(values)]
    if not ends:
        return "-"
    return ends[0] if ends[0] == ends[-1] else f"{ends[0]} to {ends[-1]}"
