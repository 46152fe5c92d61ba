"""The hand-written Verilog, and the configured top and memory images that go with it."""

import shutil
from collections.abc import Sequence
from pathlib import Path

from jinja2 import Environment, PackageLoader, StrictUndefined

from stuckat.errors import InputError
from stuckat.files import PathLike
from stuckat.rtl.commands import COMMAND_BYTES
from stuckat.rtl.images import all_images, with_final_newline
from stuckat.rtl.layout import Layout
from stuckat.rtl.parameters import Parameter, mlp_parameters
from stuckat.rtl.top_parameters import top_parameters

_PACKAGE = Path(__file__).parents[1]
#: Inside the package when it is installed; beside `model` in a checkout.
HDL = _PACKAGE / "hdl" if (_PACKAGE / "hdl").is_dir() else _PACKAGE.parents[1] / "hdl"
_WRITTEN = ("stuckat_top.v", "stuckat_tb.v", "stuckat_axi_top.v")
_SUFFIXES = (".v", ".sv", ".vh", ".svh")


def verilog_literal(value: Parameter) -> str:
    if isinstance(value, list):
        words = [f"32'd{number}" if number >= 0 else f"-32'd{-number}" for number in reversed(value)]
        return "{" + ", ".join(words) + "}"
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


def configured_top(hdl: PathLike | None) -> Path | None:
    """The folder's own stuckat_top.v, which an export has and a copy of the library has not."""
    if hdl is None:
        return None
    top = Path(hdl).resolve() / "stuckat_top.v"
    return top if top.is_file() else None


def module_files(hdl: PathLike | None = None) -> list[Path]:
    """The library's modules, or those in a folder of your own: what its files.f lists, if it has one."""
    folder = Path(hdl or HDL).resolve()
    if not (folder / "stuckat_mlp.v").is_file():
        raise InputError(f"{folder} has no stuckat_mlp.v")
    paths = sorted(folder.glob("*.v"))
    listing = folder / "files.f"
    if listing.is_file():
        paths = [folder / line.strip() for line in listing.read_text().splitlines() if line.strip()]
        if missing := [path for path in paths if not path.is_file()]:
            raise InputError(f"{listing} names {missing[0].name}, which is not there")
    return [path for path in paths if path.name not in _WRITTEN]


def wrapper_files(name: str, hdl: PathLike | None = None) -> list[Path]:
    """The modules of the wrapper `board` or `axi`. One that `hdl` has stands in for the library's.

    It has them in the subfolder of that name or, as an export does, among its other modules.
    """
    files = {path.name: path for path in sorted(HDL.glob(f"{name}/*.v"))}
    if hdl is not None:
        files |= {path.name: path for path in sorted(Path(hdl).resolve().glob(f"{name}/*.v"))}
        files |= {path.name: path for path in module_files(hdl) if path.name in files}
    return list(files.values())


def with_wrapper(name: str, sources: Sequence[Path], hdl: PathLike | None) -> list[Path]:
    """A wrapper's modules, and then the other sources."""
    return list(dict.fromkeys([*wrapper_files(name, hdl), *sources]))


def is_edited(path: Path) -> bool:
    """Whether the library has no file of that name with the same lines."""
    lines = path.read_bytes().splitlines()
    originals = [original for original in HDL.rglob("*.v") if original.name == path.name]
    return not any(original.read_bytes().splitlines() == lines for original in originals)


def edited_files(hdl: PathLike) -> list[Path]:
    """All the Verilog in that folder and its wrappers' that is not the library's, but for an export's bench."""
    folder = Path(hdl).resolve()
    paths = [path for place in (folder, folder / "axi", folder / "board") for path in place.glob("*")]
    verilog = [path for path in paths if path.suffix in _SUFFIXES and path.is_file()]
    return [path for path in verilog if path.name != "stuckat_tb.v" and is_edited(path)]


def own_files(hdl: PathLike | None) -> list[Path]:
    """All that `write_design` reads."""
    top = configured_top(hdl)
    if top is None:
        return module_files(hdl)
    return [*module_files(hdl), top, *sorted(top.parent.glob("*.hex"))]


def top_ports(layout: Layout) -> list[tuple[str, int, str]]:
    """The direction, width and name of each port of stuckat_top."""
    self_check = layout.design.redundancy.self_check
    alarm = [("output", 1, "alarm")] if self_check else []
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
        ("output", 3 if self_check else 2, "m_axis_flags"),
        *alarm,
        ("output", 1, "trace_valid"),
        ("output", 128 * layout.copies, "trace_data"),
    ]


def write_design(layout: Layout, folder: PathLike, hdl: PathLike | None = None) -> list[Path]:
    """Put stuckat_top.v and the memory images into `folder`, and return all the Verilog to compile.

    If `hdl` is an export, they are copies of its own; otherwise they are written for `layout`.
    """
    top = Path(folder).resolve() / "stuckat_top.v"
    modules = module_files(hdl)
    exported_top = configured_top(hdl)
    if exported_top is None:
        top.write_text(
            render("stuckat_top.v", layout=layout, ports=top_ports(layout), parameters=mlp_parameters(layout))
        )
        for stem, image in all_images(layout).items():
            top.with_name(f"{stem}.hex").write_text(image.hex_text())
    elif exported_top != top:
        shutil.copyfile(exported_top, top)
        for name in _image_names(exported_top):
            top.with_name(name).write_bytes(with_final_newline(exported_top.with_name(name).read_bytes()))
    return [*modules, top]


def _image_names(top: Path) -> list[str]:
    """Of the memory images that an export's top reads."""
    literals = [text for parameter, text in top_parameters(top).items() if parameter.endswith("_FILE")]
    names = [text.strip('"') for text in literals if text.startswith('"') and text != '""']
    for name in names:
        if Path(name).name != name or not top.with_name(name).is_file():
            raise InputError(f"{top} reads {name}, which is not beside it")
    return names
