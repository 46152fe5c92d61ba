"""Maps of where a campaign's harm lies."""

from typing import TYPE_CHECKING, Any

import numpy as np

from stuckat.analysis.campaign.breakdown import breakdown, by_site
from stuckat.analysis.campaign.results import Campaign
from stuckat.arrays import Array
from stuckat.report.content import Plot
from stuckat.spec.networks.network import Network
from stuckat.spec.sites.catalog import WEIGHT
from stuckat.spec.sites.site import EVERY_LAYER

if TYPE_CHECKING:
    from matplotlib.axes import Axes
    from matplotlib.figure import Figure

_MOST_PANELS = 4
_MOST_TILES = (200, 400)  # down and across, in a map of weights
_MOST_LABELLED_COLUMNS = 18
_NO_HARM_COLOUR = "#EFEFEF"


def _draw_harm(ax: "Axes", harm: Array, all_panels: list[Array]) -> Any:
    """On a log scale that all panels share. Zero is grey, and NaN, for what was not tried, is white."""
    from matplotlib import colormaps, colors

    positive = np.concatenate([panel[panel > 0] for panel in all_panels])
    high = positive.max() if positive.size else 10
    low = max(positive.min(), high / 1e6) if positive.size else 1
    scale_start = low if low < high else high / 10
    shown = np.where(harm == 0, scale_start / 2, np.maximum(harm, low))
    palette = colormaps["YlOrRd"].with_extremes(under=_NO_HARM_COLOUR, bad="white")
    scale = colors.LogNorm(scale_start, high)
    return ax.imshow(shown, cmap=palette, norm=scale, aspect="auto", interpolation="nearest")


def _colour_bar(figure: "Figure", image: Any, **settings: Any) -> None:
    """Over several decades, minor ticks add nothing, and would take a third of the time."""
    bar = figure.colorbar(image, **settings)
    if image.norm.vmax > 100 * image.norm.vmin:
        bar.minorticks_off()


def _max_pooled(harm: Array) -> tuple[Array, int, int]:
    """The largest value of each tile, and a tile's height and width. No critical weight is lost for want of a pixel."""
    rows, columns = harm.shape
    height, width = (-(-size // most) for size, most in zip(harm.shape, _MOST_TILES, strict=True))
    padded = np.pad(harm, ((0, -rows % height), (0, -columns % width)), constant_values=np.nan)
    tiles = padded.reshape(len(padded) // height, height, -1, width)
    return np.fmax.reduce(tiles, axis=(1, 3)), height, width


def _label_cells(ax: "Axes", image: Any, percentages: Array) -> None:
    for row, column in np.argwhere(percentages > 0):
        value = percentages[row, column]
        digits = 0 if value >= 1 else 1
        text = f"{value:.{digits}f}" if value >= 0.1 else "<0.1"
        colour = "white" if image.norm(value) > 0.6 else "black"
        ax.text(column, row, text, ha="center", va="center", size=7, color=colour)


def heat_map(campaign: Campaign) -> Plot:
    """A row for each layer and part, and a column for each bit or effect."""
    blocks = campaign.fault_list.blocks
    key = "effect" if blocks[0].effects[0].bit is None else "bit"
    rows = [(block.layer, block.part) for block in blocks]

    def draw(figure: "Figure") -> None:
        shares = breakdown(campaign, "layer", "part", key)
        columns = sorted({column for _, _, column in shares}, reverse=key == "bit")
        harm = np.full((len(rows), len(columns)), np.nan)
        for (layer, part, column), share in shares.items():
            place = rows.index((int(layer), str(part))), columns.index(column)
            harm[place] = 100 * (share.critical_share or 0) if campaign.decisions else share.mse
        ax = figure.subplots()
        image = _draw_harm(ax, harm, [harm])
        if campaign.decisions and len(columns) <= _MOST_LABELLED_COLUMNS:
            _label_cells(ax, image, harm)
        row_labels = [part if layer == EVERY_LAYER else f"layer {layer} {part}" for layer, part in rows]
        ax.set_xticks(range(len(columns)), map(str, columns), size=8)
        ax.set_yticks(range(len(rows)), row_labels)
        ax.set_xlabel("bit (0 is the least significant)" if key == "bit" else "stuck at")
        _colour_bar(figure, image, label="critical (% of active)" if campaign.decisions else "mean MSE")

    faults = f"{'sampled ' if campaign.sample else ''}{'active ' if campaign.decisions else ''}"
    caption = f"Harm by layer and {key}, among the {faults}{campaign.fault_list.kind} faults. Grey is none."
    return Plot("heat-map", caption, draw, (8, 1.3 + 0.36 * min(max(len(rows), 3), 80)))


def _weight_panels(network: Network, harm_of_layer: dict[int, Array]) -> dict[str, Array]:
    """By title: a panel for each layer or, for many layers, one panel for all."""
    if len(harm_of_layer) <= _MOST_PANELS:
        return {f"layer {k}": harm for k, harm in harm_of_layer.items()}
    panel = np.full((network.first_unit[-1], network.inputs + network.first_unit[-2]), np.nan)
    for k, harm in harm_of_layer.items():
        panel[network.units_of(k), network.sources(k)] = harm
    return {"all layers: the inputs come first, then the hidden units": panel}


def criticality_map(campaign: Campaign) -> list[Plot]:
    """No plot if the campaign has no faults on weights."""
    layers = [block.layer for block in campaign.fault_list.blocks if block.site is WEIGHT]
    if not layers:
        return []
    worst = "most harmful sampled" if campaign.sample else "worst"
    measure = "wrong decisions" if campaign.decisions else "MSE"

    def draw(figure: "Figure") -> None:
        panels = _weight_panels(campaign.design.network, {k: by_site(campaign, k) for k in layers})
        heights = [min(len(harm), 40) + 6 for harm in panels.values()]
        axes = figure.subplots(len(panels), squeeze=False, height_ratios=heights)[:, 0]
        for ax, (title, harm) in zip(axes, panels.items(), strict=True):
            tiles, height, width = _max_pooled(harm)
            image = _draw_harm(ax, tiles, list(panels.values()))
            image.set_extent((-0.5, tiles.shape[1] * width - 0.5, len(tiles) * height - 0.5, -0.5))
            ax.locator_params(integer=True, min_n_ticks=1)
            ax.set(title=title, xlabel="input", ylabel="unit")
        _colour_bar(figure, image, ax=axes, aspect=35, label=f"{measure} under the {worst} fault")

    caption = f"The {worst} fault of each weight. Grey is harmless; white was not tried or does not exist."
    return [Plot("weights", caption, draw, (8, 2.4 + 1.3 * min(len(layers), _MOST_PANELS)))]
