"""Having GHDL rewrite VHDL as Verilog, or simulate it."""

import re
from collections.abc import Iterator, Mapping, Sequence
from pathlib import Path

from stuckat.errors import CheckError, InputError
from stuckat.files import scratch_folder
from stuckat.hardware.tools.escaping import escaped
from stuckat.hardware.tools.process import require, run_tool

SUFFIXES = (".vhd", ".vhdl")
_OPTIONS = ("--std=08", "-fsynopsys", "-frelaxed")
#: GHDL runs where the design looks for its files, and its netlist is kept apart from its messages.
_SCRIPT = 'cd "$1" && netlist=$2 && shift 2 && exec ghdl synth "$@" > "$netlist"'
_TIMEOUT = 3600
_POSITION = re.compile(r"\s*/\* (.+):(\d+):\d+ +\*/")
_BITS = re.compile(r"""(?<![\w'])(["'])([01XZU-]+)\1""")
_CASE = re.compile(r"(?P<choices>case \(.*\)\n +\S+: (?P<net>\w+) <?= .*\n(?:.*;\n)*?) *endcase")
_OTHERS = re.compile(r"with .* select (\w+) <=\n(?:.*,\n)* *(.*) when others;")
_OPERAND = r"([\w']+)"
#: Older versions, such as Debian 12's 2.0, write signed operations as unsigned ones or as VHDL,
#: and a constant of over 32 bits as text.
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


def _as_literals(text: str) -> str:
    """VHDL's bits, and strings of them."""
    return _BITS.sub(lambda bits: f"{len(bits[2])}'b{re.sub('[^01Z]', 'X', bits[2])}", text)


def _with_defaults(verilog: str, vhdl: str) -> str:
    """Those versions also lose the `when others` of a `case`, which the same netlist has in its VHDL form."""
    defaults = dict(_OTHERS.findall(vhdl))

    def completed(case: re.Match[str]) -> str:
        if "default" in case["choices"]:
            return case[0]
        if case["net"] not in defaults:
            raise InputError("this GHDL leaves the default out of a case statement; use a newer one")
        default = re.sub(r"\(\d+ downto 0 => '(.)'\)", r"'b\1", defaults[case["net"]])
        return f"{case['choices']}      default: {case['net']} <= {default};\n    endcase"

    return _CASE.sub(completed, verilog)


def _generic_options(generics: Mapping[str, int | str]) -> list[str]:
    return [f"-g{name}={value}" for name, value in generics.items()]


def _synthesise(arguments: Sequence[str], language: str, home: Path) -> str:
    with scratch_folder() as folder:
        output = folder / "netlist.txt"
        command = ["sh", "-c", _SCRIPT, "ghdl", str(home), str(output), f"--out={language}", *arguments]
        try:
            run_tool(command, folder, timeout=_TIMEOUT)
        except CheckError:
            messages = (folder / "sh.log").read_text(errors="replace").replace(f"{home}/", "").splitlines()
            errors = (line for line in messages if line and not re.search(r"^\s|warning:|note:", line))
            reason = next(errors, "it gave no reason")
            raise InputError(f"GHDL cannot synthesise the design: {reason}") from None
        return output.read_text("latin-1")


def vhdl_as_verilog(
    sources: Sequence[Path], top: str | None, generics: Mapping[str, int | str], home: Path
) -> str:
    """The generics are built in. Without a `top`, the sources must have just one."""
    require("ghdl")
    arguments = [*_OPTIONS, "--no-formal", *_generic_options(generics)]
    arguments += [*(str(source.absolute()) for source in sources), "-e", *([top] if top else [])]
    verilog = _synthesise(arguments, "verilog", home)
    if _CASE.search(verilog):
        verilog = _with_defaults(verilog, _synthesise(arguments, "raw-vhdl", home))
    for wrong, right in _REPAIRS.items():
        verilog = re.sub(wrong, right, verilog)
    return "".join(_with_vhdl_positions(_as_literals(verilog)))


def compile_ghdl(
    sources: Sequence[Path], top: str, generics: Mapping[str, int | str], folder: Path
) -> list[str]:
    """Returns the command that simulates the VHDL in `folder`, without its assertions."""
    files = [source.absolute() for source in sources]
    run_tool(["ghdl", "-i", *_OPTIONS, *files], folder, timeout=_TIMEOUT)
    run_tool(["ghdl", "-m", *_OPTIONS, top], folder, timeout=_TIMEOUT)
    quiet = ["--asserts=disable", "--ieee-asserts=disable", "--assert-level=none"]
    return ["ghdl", "-r", *_OPTIONS, top, *_generic_options(generics), *quiet]
