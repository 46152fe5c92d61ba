"""The AXI wrapper's top. hdl/axi has its modules, and docs/reference/axi.md its registers."""

import shutil
from pathlib import Path

from stuckat.errors import InputError
from stuckat.files import PathLike
from stuckat.rtl.digest import design_digest
from stuckat.rtl.layout import Layout
from stuckat.rtl.parameters import mlp_parameters
from stuckat.rtl.sources import configured_top, module_files, render, with_wrapper, write_design
from stuckat.rtl.top_parameters import top_parameters


def _padded_to_bytes(bits: int) -> int:
    return (bits + 7) // 8 * 8


def _tdata_bits(bits: int) -> int:
    """A power of two of bytes, as DMA engines need."""
    return max(8, 1 << (bits - 1).bit_length())


def axi_sizes(layout: Layout) -> dict[str, int]:
    """The widths of the wrapper's streams."""
    return {
        "in": _tdata_bits(layout.network.input_format.bits),
        "out": _tdata_bits(layout.out_bits),
        "user": 8 + _padded_to_bytes(layout.decision_bits),  # a byte of flags, and the decision
    }


def _render_top(layout: Layout) -> str:
    return render(
        "stuckat_axi_top.v",
        layout=layout,
        parameters=mlp_parameters(layout) | {"INSPECT": 1},
        sizes=axi_sizes(layout),
        digest=design_digest(layout)[::-1].hex(),
    )


def is_axi_exported(hdl: PathLike | None) -> bool:
    """Whether that folder is an export with a wrapper of its own."""
    top = configured_top(hdl)
    if top is None or not top.with_name("stuckat_axi_top.v").is_file():
        return False
    return any(module.name == "stuckat_axi_frames.v" for module in module_files(hdl))


def write_axi_design(layout: Layout, folder: Path, hdl: PathLike | None) -> list[Path]:
    """As `write_design`, with the wrapper. Its top comes last, and is a copy if `hdl` has one."""
    sources = with_wrapper("axi", write_design(layout, folder, hdl), hdl)
    top = sources[-1].with_name("stuckat_axi_top.v")
    if hdl is not None and is_axi_exported(hdl):
        shutil.copyfile(Path(hdl, top.name), top)
    else:
        top.write_text(_render_top(layout))
    return [*sources, top]


def check_same_design(own_top: Path, wrapper_top: Path) -> None:
    """The wrapper instantiates stuckat_mlp itself, so an edit to stuckat_top.v does not reach it."""
    plain = top_parameters(own_top).items()
    wrapped = top_parameters(wrapper_top).items()
    if differing := (plain ^ wrapped) - {("INSPECT", "1")}:  # only the wrapper sets that
        name, _ = min(differing)
        raise InputError(f"{own_top} and the AXI wrapper would be different designs: their {name} differs")
