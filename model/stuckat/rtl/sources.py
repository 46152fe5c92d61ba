"""The hand-written Verilog, and the configured top and memory images that go with it."""

from pathlib import Path

from jinja2 import Environment, PackageLoader, StrictUndefined

from stuckat.errors import InputError
from stuckat.files import PathLike
from stuckat.rtl.commands import COMMAND_BYTES
from stuckat.rtl.images import all_images
from stuckat.rtl.layout import Layout
from stuckat.rtl.parameters import Parameter, mlp_parameters

_PACKAGE = Path(__file__).parents[1]
#: Inside the package when it is installed; beside `model` in a checkout.
HDL = _PACKAGE / "hdl" if (_PACKAGE / "hdl").is_dir() else _PACKAGE.parents[1] / "hdl"


def verilog_literal(value: Parameter) -> str:
    if isinstance(value, list):
        return "{" + ", ".join(f"32'd{n}" if n >= 0 else f"-32'd{-n}" for n in reversed(value)) + "}"
    return f'"{value}"' if isinstance(value, str) else str(value)


def render(template: str, **context: object) -> str:
    environment = Environment(
        loader=PackageLoader("stuckat.rtl"),
        undefined=StrictUndefined,
        trim_blocks=True,
        keep_trailing_newline=True,
    )
    environment.filters["verilog"] = verilog_literal
    return environment.get_template(f"{template}.j2").render(context)


def module_files(hdl: PathLike | None = None) -> list[Path]:
    """The library's modules, or those in a folder of your own."""
    folder = Path(hdl or HDL).resolve()
    if not (folder / "stuckat_mlp.v").is_file():
        raise InputError(f"{folder} has no stuckat_mlp.v")
    return sorted(folder.glob("*.v"))


def top_ports(layout: Layout) -> list[tuple[str, int, str]]:
    """The direction, width and name of each port of stuckat_top."""
    return [
        ("input", 1, "clk"),
        ("input", 1, "rst"),
        ("input", 1, "cfg_valid"),
        ("input", 8 * COMMAND_BYTES, "cfg_command"),
        ("input", layout.network.input_format.bits, "s_axis_tdata"),
        ("input", 1, "s_axis_tvalid"),
        ("output", 1, "s_axis_tready"),
        ("output", layout.out_bits, "m_axis_tdata"),
        ("output", 1, "m_axis_tvalid"),
        ("input", 1, "m_axis_tready"),
        ("output", 1, "m_axis_tlast"),
        ("output", layout.acc_bits, "m_axis_acc"),
        ("output", layout.decision_bits, "m_axis_decision"),
        ("output", layout.copies, "m_axis_disagree"),
        ("output", 2, "m_axis_flags"),
        ("output", 1, "trace_valid"),
        ("output", 128 * layout.copies, "trace_data"),
    ]


def write_design(layout: Layout, folder: PathLike, hdl: PathLike | None = None) -> list[Path]:
    """Write stuckat_top.v and the memory images into `folder`, and return all the Verilog to compile."""
    top = Path(folder).resolve() / "stuckat_top.v"
    top.write_text(
        render("stuckat_top.v", layout=layout, ports=top_ports(layout), parameters=mlp_parameters(layout))
    )
    for stem, image in all_images(layout).items():
        top.with_name(f"{stem}.hex").write_text(image.hex_text())
    return [*(path for path in module_files(hdl) if path.name != top.name), top]
