"""The contents of the RTL's memories."""

import re
from dataclasses import dataclass

import numpy as np

from stuckat.arrays import Array
from stuckat.rtl.constants import scale_rows, threshold_rows, zero_rows
from stuckat.rtl.layout import Layout
from stuckat.rtl.timing import has_zero_points
from stuckat.spec.checker import RESIDUE_BITS, residue
from stuckat.spec.fixedpoint.formats import Encoding, Format
from stuckat.spec.geometry import as_rows
from stuckat.spec.networks.fixed import FixedNetwork
from stuckat.spec.sites.catalog import BIAS, WEIGHT
from stuckat.spec.sites.cells import RegisterSite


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
        lanes = (self.words & ((1 << self.bits) - 1)).T
        packed = sum(
            (words.astype(object) << lane * self.bits for lane, words in enumerate(lanes)), np.array(0)
        )
        return (f"%0{digits}x\n" * len(self.words)) % tuple(packed)


def hidden_tables(network: FixedNetwork) -> tuple[list[int], list[int]]:
    """The hidden layers' tables end to end, equal ones once, and each layer's first row there."""
    entries: list[int] = []
    bases: dict[tuple[int, ...], int] = {(): 0}
    tables = [tuple(layer.table.values.tolist()) if layer.table else () for layer in network.layers[:-1]]
    for table in tables:
        if table not in bases:
            bases[table] = len(entries)
            entries += table
    return entries, [*(bases[table] for table in tables), 0]


def _store_images(layout: Layout, site: RegisterSite) -> dict[str, Image]:
    """The low bits of every word; and the check bits past them, over the layers that have any, or those of rows."""
    design, layers, store = layout.design, layout.network.layers, site.store(layout.design)
    bits, stored = (
        max(1, *(site.format(layer).bits for layer in layers)),
        [site.bits(design, k) for k in range(len(layers))],
    )
    images = {site.plural: Image(store.rows, bits)}
    if wide := [k for k, width in enumerate(stored) if width > bits]:
        images[f"{site.plural}_extra"] = Image(
            store.rows[store.first_row[wide[0]] : store.first_row[wide[-1] + 1]] >> bits, max(stored) - bits
        )
    if store.row_code:
        images[f"{site.plural}_checks"] = Image(store.checks[:, None], store.row_code.check_bits)
    return images


def parameter_images(layout: Layout) -> dict[str, Image]:
    """Of the weights and biases, by the stem of their file names."""
    images = _store_images(layout, WEIGHT) | _store_images(layout, BIAS)
    if layout.design.redundancy.self_check:
        rows = [as_rows(residue(layer.weights), layout.lanes) for layer in layout.network.layers]
        images["weights_residues"] = Image(np.vstack(rows), RESIDUE_BITS)
    return images


def _raw_bits(format: Format) -> int:
    """The width of its raw integers as signed numbers."""
    return format.bits + (format.encoding is not Encoding.SIGNED)


def table_images(layout: Layout) -> dict[str, Image]:
    network, images = layout.network, {}
    if entries := hidden_tables(network)[0]:
        bits = max(network.input_format.bits, *(_raw_bits(n.output_format) for n in network.layers[:-1]))
        images["tables"] = Image(np.array(entries)[:, None], bits)
    if table := network.layers[-1].table:
        images["output_table"] = Image(table.values[:, None], _raw_bits(network.layers[-1].output_format))
    return images


def constant_images(layout: Layout) -> dict[str, Image]:
    """Of the zero points, scales and thresholds that the network has."""
    layers, images = layout.network.layers, {}
    if any(map(has_zero_points, layers)):
        images["weight_zeros"] = Image(zero_rows(layout), max(n.weight_format.bits for n in layers) + 1)
    for prefix, some in (("", range(len(layers))[:-1]), ("output_", range(len(layers))[-1:])):
        for stem, is_used, rows_of in (
            ("scales", any(layers[k].scale for k in some), scale_rows),
            ("thresholds", any(layers[k].thresholds for k in some), threshold_rows),
        ):
            if is_used:
                rows, bits = rows_of(layout, some)
                images[prefix + stem] = Image(np.array(rows, object)[:, None], bits)
    return images


def fixed_images(layout: Layout) -> dict[str, Image]:
    """All that cannot be loaded at run time."""
    return table_images(layout) | constant_images(layout)


def all_images(layout: Layout) -> dict[str, Image]:
    return parameter_images(layout) | fixed_images(layout)


def with_final_newline(image: bytes) -> bytes:
    """Verilator 5.006 drops the last word of a `$readmemh` file that has no newline after it."""
    is_text = not re.search(rb"[\x00-\x08\x0e-\x1f]", image)
    return image + b"\n" if is_text and image[-1:].isalnum() else image
