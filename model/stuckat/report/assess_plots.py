"""Where a design's harm is, and how its failure rate grows with the scrub interval."""

from collections.abc import Sequence
from typing import TYPE_CHECKING

import numpy as np

from stuckat.analysis.account.parts import Part
from stuckat.analysis.account.rates import Rates
from stuckat.report.content import COLOURS, Plot

if TYPE_CHECKING:
    from matplotlib.axes import Axes
    from matplotlib.figure import Figure

_UNFLAGGED, _DETECTED, _CORRECTED, _MASKED = COLOURS[1], COLOURS[0], COLOURS[2], "#DDDDDD"


def _draw_unflagged(ax: "Axes", parts: Sequence[Part]) -> None:
    found = [part.unflagged for part in parts]
    ax.barh(range(len(parts)), [estimate.value for estimate in found], color=_UNFLAGGED)
    for place, estimate in enumerate(found):
        label = f"{estimate.value:,.0f}"
        if estimate.interval:
            ax.plot(estimate.interval, [place, place], color="black", linewidth=1, marker="|", markersize=5)
            label = f"about {label}" if estimate.value else "none found"
        ax.annotate(
            label, (estimate.high, place), (4, 0), textcoords="offset points", va="center", fontsize=8
        )
    ax.set(
        xlabel="faults that are silent or hung",
        xlim=(0, 1.3 * max(1, *(estimate.high for estimate in found))),
    )
    ax.xaxis.set_major_formatter("{x:,.0f}")
    ax.locator_params(axis="x", nbins=5, integer=True)


def _draw_shares(ax: "Axes", parts: Sequence[Part]) -> None:
    classes = {
        "silent or hung": (_UNFLAGGED, [part.silent + part.hung for part in parts]),
        "detected": (_DETECTED, [part.detected for part in parts]),
        "corrected": (_CORRECTED, [part.corrected for part in parts]),
        "otherwise masked": (_MASKED, [part.masked - part.corrected for part in parts]),
    }
    left = np.zeros(len(parts))
    for name, (colour, counts) in classes.items():
        widths = 100 * np.divide(counts, [part.faults for part in parts])
        ax.barh(range(len(parts)), widths, left=left, color=colour, label=name)
        left += widths
    ax.set(xlabel="share of the part's faults (%)", xlim=(0, 100))


def harm_plot(parts: Sequence[Part]) -> Plot:
    def draw(figure: "Figure") -> None:
        counts_ax, shares_ax = figure.subplots(1, 2, sharey=True, width_ratios=(3, 2))
        _draw_unflagged(counts_ax, parts)
        _draw_shares(shares_ax, parts)
        counts_ax.set_yticks(range(len(parts)), [part.name for part in parts], fontsize=9)
        counts_ax.set_ylim(len(parts) - 0.4, -0.6)
        figure.legend(loc="outside lower center", ncols=4)

    caption = "Where the harm is. A black line is the range of a part that was sampled, or is in doubt."
    return Plot("harm", caption, draw, (8.5, 1.3 + 0.27 * len(parts)), leads=True)


def scrub_plot(rates: Rates) -> Plot:
    def draw(figure: "Figure") -> None:
        ax = figure.subplots()
        hours = [point.hours for point in rates.curve]
        singles = rates.total.staying + rates.total.passing
        totals = [singles + point.silent for point in rates.curve]
        lines = {
            "all unflagged failures": (_UNFLAGGED, "-", [total.value for total in totals]),
            "of those, from upsets that pile up": (
                _UNFLAGGED,
                ":",
                [point.silent.value for point in rates.curve],
            ),
            "flagged failures from upsets that pile up": (
                _DETECTED,
                "--",
                [point.detected for point in rates.curve],
            ),
            "upper bound on the unflagged": ("#777777", "-.", [total.high for total in totals]),
        }
        for label, (colour, style, values) in lines.items():
            if any(values):
                shown = [value or np.nan for value in values]
                ax.loglog(hours, shown, color=colour, linestyle=style, marker="o", markersize=3, label=label)
        ax.axvline(rates.upsets.scrub, color="black", linewidth=0.8, label="the interval that was given")
        ax.set(xlabel="hours between scrubs", ylabel="failures in 10⁹ hours (FIT)", xscale="log")
        ax.grid(alpha=0.25)
        figure.legend(loc="outside lower center", ncols=3)

    caption = (
        "The failure rate against the scrub interval. It ends where piles most likely fail before a scrub."
    )
    return Plot("scrub", caption, draw, (8.5, 4.2))
