"""The contents of the RTL's memories."""

import re
from dataclasses import dataclass

import numpy as np

from stuckat.arrays import Array
from stuckat.rtl.layout import Layout
from stuckat.rtl.roms import scale_rows, threshold_rows, zero_rows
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
        digits = (self.row_bits + 3) // 4
        lanes = (self.words & ((1 << self.bits) - 1)).T
        rows = np.zeros(len(self.words), object)
        for lane, words in enumerate(lanes):
            rows += words.astype(object) << lane * self.bits
        return (f"%0{digits}x\n" * len(rows)) % tuple(rows)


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
    """The images of a hdl/stuckat_store.v: the words' low bits, any bits past those, and any rows' check bits."""
    layers = layout.network.layers
    store = site.store(layout.design)
    low_bits = max(1, *(site.format(layer).bits for layer in layers))
    stored_bits = [site.bits(layout.design, k) for k in range(len(layers))]
    wide_layers = [k for k, bits in enumerate(stored_bits) if bits > low_bits]
    images = {site.plural: Image(store.rows, low_bits)}
    if wide_layers:
        wide_rows = store.rows[store.first_row[wide_layers[0]] : store.first_row[wide_layers[-1] + 1]]
        images[f"{site.plural}_extra"] = Image(wide_rows >> low_bits, max(stored_bits) - low_bits)
    if store.row_code:
        images[f"{site.plural}_checks"] = Image(store.checks[:, None], store.row_code.check_bits)
    return images


def parameter_images(layout: Layout) -> dict[str, Image]:
    """The images of the weights and biases, by the stem of their file names."""
    images = _store_images(layout, WEIGHT) | _store_images(layout, BIAS)
    if layout.design.redundancy.self_check:
        rows = [as_rows(residue(layer.weights), layout.lanes) for layer in layout.network.layers]
        images["weights_residues"] = Image(np.vstack(rows), RESIDUE_BITS)
    return images


def _raw_bits(format: Format) -> int:
    """The width of its raw integers as signed numbers."""
    return format.bits if format.encoding is Encoding.SIGNED else format.bits + 1


def _table_images(network: FixedNetwork) -> dict[str, Image]:
    *hidden, last = network.layers
    entries, _ = hidden_tables(network)
    images = {}
    if entries:
        bits = max(network.input_format.bits, *(_raw_bits(layer.output_format) for layer in hidden))
        images["tables"] = Image(np.array(entries)[:, None], bits)
    if last.table:
        images["output_table"] = Image(last.table.values[:, None], _raw_bits(last.output_format))
    return images


def _constant_images(layout: Layout) -> dict[str, Image]:
    """The images of the zero points, scales and thresholds that the network has."""
    layers = layout.network.layers
    last = layout.network.last
    images = {}
    if any(map(has_zero_points, layers)):
        zero_bits = max(layer.weight_format.bits for layer in layers) + 1
        images["weight_zeros"] = Image(zero_rows(layout), zero_bits)
    for prefix, layer_numbers in (("", range(last)), ("output_", range(last, last + 1))):
        if any(layers[k].scale for k in layer_numbers):
            images[f"{prefix}scales"] = _wide_image(*scale_rows(layout, layer_numbers))
        if any(layers[k].thresholds for k in layer_numbers):
            images[f"{prefix}thresholds"] = _wide_image(*threshold_rows(layout, layer_numbers))
    return images


def _wide_image(rows: list[int], bits: int) -> Image:
    """Each row is one word, which may be wider than NumPy's integers."""
    return Image(np.array(rows, object)[:, None], bits)


def all_images(layout: Layout) -> dict[str, Image]:
    return parameter_images(layout) | _table_images(layout.network) | _constant_images(layout)


def with_final_newline(image: bytes) -> bytes:
    """Verilator 5.006 drops the last word of a `$readmemh` file that has no newline after it."""
    is_text = not re.search(rb"[\x00-\x08\x0e-\x1f]", image)
    return image + b"\n" if is_text and image[-1:].isalnum() else image
