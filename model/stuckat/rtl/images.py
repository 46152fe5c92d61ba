"""The contents of the RTL's memories."""

import re
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from stuckat.arrays import Array
from stuckat.rtl.layout import Layout
from stuckat.rtl.roms import rom_rows
from stuckat.spec.checker import RESIDUE_BITS
from stuckat.spec.geometry import as_rows
from stuckat.spec.sites.catalog import (
    BIAS,
    MULTIPLIER,
    OFFSET,
    RESIDUE,
    SHIFT,
    TABLE,
    THRESHOLD,
    WEIGHT,
    ZERO,
)
from stuckat.spec.sites.cells import RegisterSite
from stuckat.spec.sites.constants import ConstantSite

#: The stems of the images of an output stage's ROMs: the hidden layers', and the last layer's.
ROM_STEMS: dict[ConstantSite, tuple[str, str]] = {
    TABLE: ("tables", "output_table"),
    THRESHOLD: ("thresholds", "output_thresholds"),
    MULTIPLIER: ("multipliers", "output_multipliers"),
    SHIFT: ("shifts", "output_shifts"),
    OFFSET: ("offsets", "output_offsets"),
}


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
        rows = [
            as_rows(RESIDUE.stored(layout.design, k), layout.lanes) for k in range(len(layout.network.layers))
        ]
        images["weights_residues"] = Image(np.vstack(rows), RESIDUE_BITS)
    return images


def _rom_images(layout: Layout) -> dict[str, Image]:
    """Of the ROMs that the network needs."""
    design = layout.design
    *hidden, last = layers = range(len(layout.network.layers))
    roms: dict[str, tuple[ConstantSite, Sequence[int]]] = {"weight_zeros": (ZERO, layers)}
    for site, (hidden_stem, last_stem) in ROM_STEMS.items():
        roms |= {hidden_stem: (site, hidden), last_stem: (site, [last])}
    images = {}
    for stem, (site, its_layers) in roms.items():
        if bits := max((site.bits(design, k) for k in its_layers), default=0):
            images[stem] = Image(rom_rows(design, site, its_layers), bits)
    return images


def all_images(layout: Layout) -> dict[str, Image]:
    return parameter_images(layout) | _rom_images(layout)


def with_final_newline(image: bytes) -> bytes:
    """Verilator 5.006 drops the last word of a `$readmemh` file that has no newline after it."""
    is_text = not re.search(rb"[\x00-\x08\x0e-\x1f]", image)
    return image + b"\n" if is_text and image[-1:].isalnum() else image
