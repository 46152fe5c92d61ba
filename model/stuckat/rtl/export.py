"""The files of an exported folder: the Verilog, its memory images, vectors and a self-checking bench."""

import shutil
from collections.abc import Mapping
from pathlib import Path

import numpy as np

from stuckat.arrays import Array
from stuckat.files import PathLike
from stuckat.rtl.axi import axi_sizes, check_same_design, write_axi_design
from stuckat.rtl.beats import beat_fields, beat_widths, packed_beats
from stuckat.rtl.images import Image, all_images
from stuckat.rtl.layout import Layout
from stuckat.rtl.sources import configured_top, render, top_ports, write_design
from stuckat.spec.golden import run_design


def write_export(
    layout: Layout, x: Array, folder: Path, hdl: PathLike | None, axi: bool, portable: Mapping[str, str]
) -> None:
    """`x` are the real patterns of its bench. `portable` describes the files for other benches, by name."""
    raw = layout.network.encode(x)
    format = layout.network.input_format
    sources = write_axi_design(layout, folder, hdl) if axi else write_design(layout, folder, hdl)
    if axi and (own_top := configured_top(hdl)):
        check_same_design(own_top, sources[-1])
    for path in sources:
        if path.parent != folder.resolve():
            shutil.copyfile(path, folder / path.name)
    beat = beat_fields(layout)
    digits = -(-sum(beat_widths(layout)) // 4)
    # An edited top may read its images under other names.
    images = {stem: image for stem, image in all_images(layout).items() if (folder / f"{stem}.hex").exists()}
    texts = {
        "files.f": "".join(f"{path.name}\n" for path in sources),
        "stuckat_tb.v": render(
            "stuckat_tb.v", layout=layout, ports=top_ports(layout), beat=beat, patterns=len(x)
        ),
        "README.md": render(
            "README.md",
            layout=layout,
            images=images,
            axi=axi_sizes(layout) if axi else None,
            patterns=len(x),
            portable=portable,
        ),
        "stimulus.hex": Image(format.word(raw).reshape(-1, 1), format.bits).hex_text(),
        "expected.hex": "".join(
            f"{word:0{digits}x}\n" for word in packed_beats(layout, run_design(layout.design, raw))
        ),
    }
    for stem, image in images.items():
        rows = (folder / f"{stem}.hex").read_text().split()
        texts |= {
            f"{stem}.{kind}": render(f"image.{kind}", rows=rows, bits=image.row_bits)
            for kind in ("coe", "mif")
        }
    for name, text in texts.items():
        (folder / name).write_text(text)
    np.savez(folder / "stimulus.npz", x=x)
