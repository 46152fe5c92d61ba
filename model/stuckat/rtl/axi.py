"""The AXI wrapper's top. hdl/axi has its modules, and docs/axi.md its registers."""

import re
from pathlib import Path

from stuckat.errors import InputError
from stuckat.files import PathLike
from stuckat.rtl.layout import Layout
from stuckat.rtl.parameters import design_digest, mlp_parameters
from stuckat.rtl.sources import configured_top, module_files, render


def _whole_bytes(bits: int) -> int:
    return -(-bits // 8) * 8


def axi_sizes(layout: Layout) -> dict[str, int]:
    """The widths of its streams."""
    return {
        "in": _whole_bytes(layout.network.input_format.bits),
        "out": _whole_bytes(layout.out_bits),
        "user": 8 + _whole_bytes(layout.decision_bits),
    }


def axi_top(layout: Layout) -> str:
    return render(
        "stuckat_axi_top.v",
        layout=layout,
        parameters=mlp_parameters(layout) | {"INSPECT": 1},
        sizes=axi_sizes(layout),
        digest=design_digest(layout)[::-1].hex(),
    )


def _mlp_settings(verilog: str) -> set[str]:
    """Each `.NAME(value)` from the instance of stuckat_mlp on."""
    bare = re.sub(r"//.*|/\*[\s\S]*?\*/|\s", "", verilog)
    return set(re.findall(r"\.[A-Z_]+\([^()]*\)", bare.partition("stuckat_mlp#")[2])) - {".INSPECT(1)"}


def write_axi_top(layout: Layout, top: Path, hdl: PathLike | None) -> Path:
    """Put it beside `top`, the stuckat_top.v of the same design. If `hdl` is an export with one, it is a copy."""
    path, text = top.with_name("stuckat_axi_top.v"), axi_top(layout).encode()
    if own := configured_top(hdl):
        is_wrapped = any(module.name == "stuckat_axi_frames.v" for module in module_files(hdl))
        if is_wrapped and own.with_name(path.name).is_file():
            text = own.with_name(path.name).read_bytes()
        # The wrapper holds stuckat_mlp itself, so an edit to stuckat_top.v does not reach it.
        plain, wrapped = (_mlp_settings(v.decode(errors="replace")) for v in (own.read_bytes(), text))
        if differing := sorted(plain ^ wrapped):
            name = differing[0][1:].partition("(")[0]
            raise InputError(f"{own} and the AXI wrapper would be different designs: their {name} differs")
    path.write_bytes(text)
    return path
