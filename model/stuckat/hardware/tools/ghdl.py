"""Having GHDL's synthesis rewrite VHDL as Verilog."""

import re
from collections.abc import Iterator, Mapping, Sequence
from pathlib import Path

from stuckat.errors import CheckError, InputError
from stuckat.files import scratch_folder
from stuckat.hardware.tools.escaping import escaped
from stuckat.hardware.tools.process import require, run_tool

SUFFIXES = (".vhd", ".vhdl")
_OPTIONS = ("--std=08", "-fsynopsys", "-frelaxed", "--no-formal", "--out=verilog")
#: GHDL runs where the design looks for its files, and its Verilog is kept apart from its messages.
_SCRIPT = 'cd "$1" && verilog=$2 && shift 2 && exec ghdl synth "$@" > "$verilog"'
_TIMEOUT = 3600
_POSITION = re.compile(r"\s*/\* (.+):(\d+):\d+ +\*/")
_OPERAND = r"([\w']+)"
#: Older versions, such as Debian 12's 2.0, write these signed operations as unsigned ones, or as VHDL.
_REPAIRS = {
    rf"(\$signed\({_OPERAND}\)) >> ": r"\1 >>> ",
    rf"= {_OPERAND} ([/%]) {_OPERAND}; // s(div|rem)": r"= $signed(\1) \2 $signed(\3);",
    rf"= {_OPERAND} % {_OPERAND}; // smod": (
        r"= $signed(\1) % $signed(\2)"
        r" + ($signed(\1) % $signed(\2) != 0 && $signed(\1 ^ \2) < 0 ? $signed(\2) : 0);"
    ),
    r"(\w+) <= std_logic_vector\(abs ?\(?(\$signed\(\w+\))\)+;": r"assign \1 = \2 < 0 ? -\2 : \2;",
    r"(\w+) <= (\S+) when (\S+ [<>] \S+) else (\S+);": r"assign \1 = \3 ? \2 : \4;",
}


def _with_vhdl_positions(verilog: str) -> Iterator[str]:
    """GHDL's comments become directives, so that every tool names the lines of the VHDL."""
    directive = ""
    for line in verilog.splitlines():
        if position := _POSITION.fullmatch(line):
            directive = f'`line {position[2]} "{escaped(Path(position[1]).name)}" 0\n'
        else:
            yield f"{directive}{line}\n"


def vhdl_as_verilog(
    sources: Sequence[Path], top: str | None, generics: Mapping[str, int | str], home: Path
) -> str:
    """The generics are built in. Without a `top`, the sources must have just one."""
    require("ghdl")
    arguments = [*_OPTIONS, *(f"-g{name}={value}" for name, value in generics.items())]
    arguments += [*(str(source.absolute()) for source in sources), "-e", *([top] if top else [])]
    with scratch_folder() as folder:
        output = folder / "design.v"
        try:
            run_tool(["sh", "-c", _SCRIPT, "ghdl", home, output, *arguments], folder, timeout=_TIMEOUT)
        except CheckError:
            messages = (folder / "sh.log").read_text(errors="replace").replace(f"{home}/", "").splitlines()
            errors = (line for line in messages if not re.search(r"^\s|warning:|note:", line))
            raise InputError(
                f"GHDL cannot synthesise the design: {next(errors, 'it gave no reason')}"
            ) from None
        verilog = output.read_text("latin-1")
    for wrong, right in _REPAIRS.items():
        verilog = re.sub(wrong, right, verilog)
    return "".join(_with_vhdl_positions(verilog))
