"""Where a placed design's harmful configuration bits are."""

from typing import TYPE_CHECKING, Any

import numpy as np

from stuckat.analysis.bitstream.run import CERTAIN, POSSIBLE, BitClass, BitstreamCampaign
from stuckat.arrays import Array
from stuckat.report.content import COLOURS, Plot
from stuckat.report.gates import axis_label

if TYPE_CHECKING:
    from matplotlib.figure import Figure

_CHIP, _DESIGN = "#F2F2F2", "#C4D3DE"
_MARKS = {"ram": "R", "dsp": "D"}


def _by_tile(campaign: BitstreamCampaign, classes: tuple[BitClass, ...]) -> Array:
    """`[y, x]`, as an image has them."""
    chip = campaign.netlist.placement.configuration.chip
    x, y, _, _ = np.unravel_index(campaign.flips.bits[campaign.tried], chip.shape)
    counts = np.zeros((chip.height, chip.width))
    np.add.at(counts, (y, x), campaign.sample.weights * np.isin(campaign.classes, classes))
    return counts


def floor_plan(campaign: BitstreamCampaign) -> Plot:
    placement = campaign.netlist.placement
    chip = placement.configuration.chip

    def draw(figure: "Figure") -> None:
        from matplotlib.colors import ListedColormap

        ground = np.full((chip.height, chip.width), np.nan)
        for x, y in chip.tiles:
            ground[y, x] = 0
        touched_x, touched_y, _, _ = np.unravel_index(campaign.flips.bits, chip.shape)
        ground[touched_y, touched_x] = 1
        most = max(_by_tile(campaign, POSSIBLE).max(), 2)
        axes = figure.subplots(1, 2, sharey=True)
        titles = {"silent or hung": CERTAIN, "and undetermined or not modelled": POSSIBLE}
        for ax, (title, classes) in zip(axes, titles.items(), strict=True):
            ax.imshow(ground, origin="lower", cmap=ListedColormap([_CHIP, _DESIGN]), vmin=0, vmax=1)
            harm = np.ma.masked_equal(_by_tile(campaign, classes), 0)
            image = ax.imshow(harm, origin="lower", cmap="YlOrRd", vmin=0, vmax=most)
            for (x, y), kind in chip.tiles.items():
                ax.text(x, y, _MARKS.get(kind[:3], ""), ha="center", va="center", fontsize=4, color="#555555")
            pads = placement.ports.pads
            ax.plot([pad.x for pad in pads], [pad.y for pad in pads], "k.", markersize=2)
            ax.set(title=title, xlabel="X")
        axes[0].set(ylabel="Y")
        figure.colorbar(image, ax=axes, label="bits in the tile", shrink=0.8)
        none = "none was drawn in the sample" if campaign.is_sampled else "it has no such bit"
        key = f"Blue: the tile touches the design, and {none}. R: block RAM. D: DSP. A dot: a pin."
        figure.supxlabel(key, fontsize=8)

    return Plot("floor-plan", "The harm on the chip's floor plan.", draw, (8.5, 4.8), leads=True)


def harm_bars(key: str, groups: list[dict[str, Any]], is_sampled: bool) -> Plot:
    shown = groups[::-1]
    series = {
        "silent or hung": (COLOURS[1], ("silent", "hung")),
        "undetermined": (COLOURS[4], ("undetermined",)),
        "not modelled": ("#999999", ("not_modelled",)),
    }

    def draw(figure: "Figure") -> None:
        ax = figure.subplots()
        places = range(len(shown))
        totals = np.zeros(len(shown))
        for label, (colour, classes) in series.items():
            widths = [sum(group[name] for name in classes) for group in shown]
            bars = ax.barh(places, widths, left=totals, color=colour, label=label)
            totals = totals + widths
        labels = [f"{total:,.0f} of {group['bits']:,}" for total, group in zip(totals, shown, strict=True)]
        ax.bar_label(bars, labels, fontsize=8, padding=3)
        ax.set_yticks(places, [axis_label(group[key]) for group in shown], fontsize=8)
        about = ", estimated from a sample" if is_sampled else ""
        ax.set(xlabel=f"bits that may fail unflagged{about}", xlim=(0, 1.35 * max(totals.max(), 1)))
        figure.legend(loc="outside lower center", ncols=3)

    return Plot(f"by-{key}", f"The harm by {key}.", draw, (8.0, 1.4 + 0.25 * len(shown)))
