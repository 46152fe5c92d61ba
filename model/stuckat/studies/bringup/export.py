"""A folder that stands alone: the Verilog, its memory images, vectors and a self-checking bench."""

import shutil
from dataclasses import dataclass
from pathlib import Path

import numpy as np

from stuckat.arrays import Array
from stuckat.errors import InputError
from stuckat.faults.design import Design
from stuckat.faults.golden import run_design
from stuckat.files import PathLike, check_folder, filling
from stuckat.networks.dataset import Data, as_dataset
from stuckat.networks.network import Network
from stuckat.redundancy.scheme import Redundancy
from stuckat.rtl.beats import BEAT_SIGNALS, beat_widths, packed_beats
from stuckat.rtl.layout import DEFAULT_LANES, DEFAULT_SLOTS, Image, Layout
from stuckat.rtl.sources import render, top_ports, write_design
from stuckat.studies.bringup.vectors import Coverage, compact_vectors, random_inputs

DEFAULT_VECTORS = 32


@dataclass(frozen=True)
class Exported:
    layout: Layout
    patterns: int
    files: list[str]
    coverage: Coverage | None  # of compact vectors


def _write(layout: Layout, x: Array, folder: Path) -> None:
    raw = layout.network.encode(x)
    *modules, top = write_design(layout, folder)
    for path in modules:
        shutil.copyfile(path, folder / path.name)
    widths = beat_widths(layout)
    beat, digits = list(zip(BEAT_SIGNALS, widths, strict=True)), -(-sum(widths) // 4)
    texts = {
        "files.f": "".join(f"{path.name}\n" for path in (*modules, top)),
        "stuckat_tb.v": render(
            "stuckat_tb.v", layout=layout, ports=top_ports(layout), beat=beat, patterns=len(x)
        ),
        "README.md": render("README.md", layout=layout, patterns=len(x)),
        "stimulus.hex": Image(raw.reshape(-1, 1), layout.network.input_format.bits).hex_text(),
        "expected.hex": "".join(
            f"{word:0{digits}x}\n" for word in packed_beats(layout, run_design(layout.design, raw))
        ),
    }
    for stem, image in layout.images.items():
        rows = image.hex_text().split()
        texts |= {
            f"{stem}.{kind}": render(f"image.{kind}", rows=rows, bits=image.row_bits)
            for kind in ("coe", "mif")
        }
    for name, text in texts.items():
        (folder / name).write_text(text)
    np.savez(folder / "stimulus.npz", x=x)


def export(
    network: Network,
    folder: PathLike,
    data: Data | None = None,
    *,
    redundancy: Redundancy | None = None,
    lanes: int = DEFAULT_LANES,
    slots: int = DEFAULT_SLOTS,
    vectors: int | None = None,
    compact: bool = False,
    seed: int = 0,
) -> Exported:
    """The vectors are the first `vectors` rows of `data`, by default all; without data, 32 random ones.

    With `compact`, they are at most `vectors` (32), chosen to expose stuck bits.
    """
    layout, rng, target = (
        Layout(Design(network, redundancy), lanes, slots),
        np.random.default_rng(seed),
        Path(folder),
    )
    if vectors is not None and not 1 <= vectors <= 1_000_000:
        raise InputError(f"an export has 1 to 1,000,000 vectors; got {vectors}")
    check_folder(target)
    given = np.empty((0, network.inputs))
    if data is not None:
        network.scaled(given := as_dataset(data).x)  # refuses data that does not fit
    coverage = None
    if compact:
        x, coverage = compact_vectors(layout.network, given, vectors or DEFAULT_VECTORS, rng)
    else:
        x = given[:vectors] if len(given) else random_inputs(layout.network, vectors or DEFAULT_VECTORS, rng)
    with filling(target) as scratch:
        _write(layout, x, scratch)
        names = sorted(path.name for path in scratch.iterdir())
        if not (target / "stuckat_tb.v").exists() and (
            taken := [name for name in names if (target / name).exists()]
        ):
            raise InputError(
                f"{target} is no earlier export, and its {taken[0]} would be overwritten; name another folder"
            )
    return Exported(layout, len(x), names, coverage)
