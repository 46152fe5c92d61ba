"""The contents of the RTL's memories."""

from dataclasses import dataclass

import numpy as np

from stuckat.arrays import Array
from stuckat.design.sites import BIAS, WEIGHT, RegisterSite
from stuckat.fixedpoint.stages import Lookup
from stuckat.networks.fixed import FixedNetwork
from stuckat.rtl.layout import Layout


@dataclass(frozen=True, eq=False)
class Image:
    """A memory's contents: `words[row, lane]`, each of `bits` bits."""

    words: Array
    bits: int

    @property
    def row_bits(self) -> int:
        return self.bits * int(self.words.shape[1])

    def hex_text(self) -> str:
        """For $readmemh: a line for each row, lane 0 lowest."""
        digits = -(-self.row_bits // 4)
        rows = (self.words & ((1 << self.bits) - 1)).tolist()
        packed = (sum(word << (lane * self.bits) for lane, word in enumerate(row)) for row in rows)
        return "".join(f"{row:0{digits}x}\n" for row in packed)


def hidden_tables(network: FixedNetwork) -> tuple[list[int], list[int]]:
    """The hidden layers' tables end to end, equal ones once, and each layer's first row there."""
    entries: list[int] = []
    bases: dict[tuple[int, ...], int] = {(): 0}
    tables = [
        tuple(stage.entries.tolist()) if isinstance(stage, Lookup) else () for stage in network.stages[:-1]
    ]
    for table in tables:
        if table not in bases:
            bases[table] = len(entries)
            entries += table
    return entries, [*(bases[table] for table in tables), 0]


def _store_images(layout: Layout, site: RegisterSite) -> dict[str, Image]:
    """The low bits of every word; and the check bits past them, over the layers that have any."""
    design, layers, rows = layout.design, layout.network.layers, []
    for k in range(len(layers)):
        words = site.registers(design, k).words(site.stored(design, k))
        rows.append(layout.geometry.weight_rows(words) if site is WEIGHT else words[:, None])
    bits, stored = (
        max(site.format(layer).bits for layer in layers),
        [site.bits(design, k) for k in range(len(layers))],
    )
    images = {site.plural: Image(np.vstack(rows), bits)}
    if wide := [k for k, width in enumerate(stored) if width > bits]:
        images[f"{site.plural}_extra"] = Image(
            np.vstack(rows[wide[0] : wide[-1] + 1]) >> bits, max(stored) - bits
        )
    return images


def parameter_images(layout: Layout) -> dict[str, Image]:
    """Of the weights and biases, by the stem of their file names."""
    return _store_images(layout, WEIGHT) | _store_images(layout, BIAS)


def table_images(layout: Layout) -> dict[str, Image]:
    network, images = layout.network, {}
    if entries := hidden_tables(network)[0]:
        bits = max(network.source_format(k).bits for k in range(len(network.layers)))
        images["tables"] = Image(np.array(entries)[:, None], bits)
    if isinstance(last := network.stages[-1], Lookup):
        images["output_table"] = Image(last.entries[:, None], layout.out_bits)
    return images


def all_images(layout: Layout) -> dict[str, Image]:
    return parameter_images(layout) | table_images(layout)
