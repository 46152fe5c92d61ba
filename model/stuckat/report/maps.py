"""Maps of where a campaign's harm lies."""

from typing import TYPE_CHECKING, Any

import numpy as np

from stuckat.analysis.campaign.breakdown import breakdown, by_site
from stuckat.analysis.campaign.results import Campaign
from stuckat.arrays import Array
from stuckat.report.content import Plot
from stuckat.spec.sites.catalog import WEIGHT
from stuckat.spec.sites.site import EVERY_LAYER

if TYPE_CHECKING:
    from matplotlib.axes import Axes
    from matplotlib.figure import Figure

_MOST_PANELS = 4
_NO_HARM = "#EFEFEF"


def _show(ax: "Axes", values: Array, among: list[Array]) -> Any:
    """Harm on a log scale that all of `among` share. Zero is grey, and what was not tried is white."""
    from matplotlib import colormaps, colors

    harms = np.concatenate([each[each > 0] for each in among])
    low, high = (max(harms.min(), harms.max() / 1e6), harms.max()) if harms.size else (1, 10)
    scale = colors.LogNorm(low if low < high else high / 10, high)
    shown = np.where(values == 0, scale.vmin / 2, np.maximum(values, low))  # type: ignore[operator]
    palette = colormaps["viridis_r"].with_extremes(under=_NO_HARM, bad="white")
    return ax.imshow(shown, cmap=palette, norm=scale, aspect="auto", interpolation="nearest")


def _legend(figure: "Figure", image: Any, **settings: Any) -> None:
    """Over several decades, minor ticks add nothing, and would take a third of the time."""
    bar = figure.colorbar(image, **settings)
    if image.norm.vmax > 100 * image.norm.vmin:
        bar.minorticks_off()


def _pooled(values: Array, most: int = 400) -> tuple[Array, int, int]:
    """The largest of each tile, so that a critical weight is never lost for want of a pixel."""
    down, across = (-(-size // limit) for size, limit in zip(values.shape, (most // 2, most), strict=True))
    padded = np.pad(
        values, ((0, -len(values) % down), (0, -values.shape[1] % across)), constant_values=np.nan
    )
    return np.fmax.reduce(padded.reshape(len(padded) // down, down, -1, across), axis=(1, 3)), down, across


def heat_map(campaign: Campaign) -> Plot:
    key = "bit" if campaign.fault_list.blocks[0].effects[0].bit is not None else "effect"
    rows = [(block.layer, block.part) for block in campaign.fault_list.blocks]
    what = "critical (% of active)" if campaign.decisions else "mean MSE"

    def draw(figure: "Figure") -> None:
        shares = breakdown(campaign, "layer", "part", key)
        columns = sorted({place[2] for place in shares}, reverse=key == "bit")
        values = np.full((len(rows), len(columns)), np.nan)
        for (layer, part, column), share in shares.items():
            harm = 100 * (share.critical_share or 0) if campaign.decisions else share.mse
            values[rows.index((int(layer), str(part))), columns.index(column)] = harm
        ax = figure.subplots()
        image = _show(ax, values, [values])
        for row, column in np.argwhere(values > 0) if len(columns) <= 18 and campaign.decisions else ():
            value = values[row, column]
            text = f"{value:.0f}" if value >= 1 else f"{value:.1f}" if value >= 0.1 else "<0.1"
            ax.text(
                column,
                row,
                text,
                ha="center",
                va="center",
                size=7,
                color="white" if image.norm(value) > 0.45 else "black",
            )
        ax.set_xticks(range(len(columns)), map(str, columns), size=8)
        ax.set_yticks(
            range(len(rows)),
            [part if layer == EVERY_LAYER else f"layer {layer} {part}" for layer, part in rows],
        )
        ax.set_xlabel("bit (0 is the least significant)" if key == "bit" else "stuck at")
        _legend(figure, image, label=what)

    among = f"the {'sampled ' * bool(campaign.sample)}{'active ' * bool(campaign.decisions)}"
    caption = f"Harm by layer and {key}, among {among}{campaign.fault_list.kind} faults. Grey is none."
    return Plot("heat-map", caption, draw, (8, 1.3 + 0.36 * min(max(len(rows), 3), 80)))


def criticality_map(campaign: Campaign) -> list[Plot]:
    """No plot if the campaign has no faults on weights."""
    network = campaign.design.network
    most = "most harmful sampled" if campaign.sample else "worst"
    layers = [block.layer for block in campaign.fault_list.blocks if block.site is WEIGHT]

    def draw(figure: "Figure") -> None:
        panels = {f"layer {k}": by_site(campaign, k) for k in layers}
        if len(layers) > _MOST_PANELS:
            whole = np.full((network.first_unit[-1], network.inputs + network.first_unit[-2]), np.nan)
            for k, values in zip(layers, panels.values(), strict=True):
                whole[network.units_of(k), network.sources(k)] = values
            panels = {"all layers: the inputs come first, then the hidden units": whole}
        heights = [min(len(values), 40) + 6 for values in panels.values()]
        axes = figure.subplots(len(panels), squeeze=False, height_ratios=heights)[:, 0]
        for ax, (title, values) in zip(axes, panels.items(), strict=True):
            tiles, down, across = _pooled(values)
            image = _show(ax, tiles, list(panels.values()))
            image.set_extent((-0.5, tiles.shape[1] * across - 0.5, len(tiles) * down - 0.5, -0.5))
            ax.locator_params(integer=True, min_n_ticks=1)
            ax.set(title=title, xlabel="input", ylabel="unit")
        _legend(
            figure,
            image,
            ax=axes,
            aspect=35,
            label=f"{'wrong decisions' if campaign.decisions else 'MSE'} under the {most} fault",
        )

    caption = f"The {most} fault of each weight. Grey is harmless; white was not tried or does not exist."
    return [Plot("weights", caption, draw, (8, 2.4 + 1.3 * min(len(layers), _MOST_PANELS)))] if layers else []
