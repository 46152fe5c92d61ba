"""Every one-token change that a few rules can make to the logic of any module in hdl/."""

import re
import shutil
from typing import NamedTuple

from stuckat.rtl.sources import HDL

#: A pattern, and what it becomes.
RULES = [
    (r" && ", " || "),
    (r" \|\| ", " && "),
    (r" == ", " != "),
    (r" != ", " == "),
    (r" \+ ", " - "),
    (r" - ", " + "),
    (r" & ", " | "),
    (r" \| ", " & "),
    (r" \^ ", " | "),
    (r" > ", " >= "),
    (r" < ", " <= "),
    (r" >= ", " > "),
    (r" << ", " >> "),
    (r" >>> ", " >> "),
    (r"!(?=[\w(])", ""),
    (r"~(?=[\w(])", ""),
    (r"(?<=[ (])\|(?=[\w(])", "&"),
    (r"(?<=[ (])&(?=[\w(])", "|"),
    (r"1'b0", "1'b1"),
    (r"1'b1", "1'b0"),
    (r"<= 0;", "<= 1;"),
    (r"\bsigned ", ""),
    (r"\{\w+\[\w+-1\]\}\}", "{1'b0}}"),  # a sign extension
    (r" (&&|\|\|) !?[a-z_]+(?=[ );,])(?! [=!<>])", ""),  # a term
    (r"\bif \(!?[a-z_]+\)", "if (1'b1)"),
    (r"\b[a-z_]+ +<= [^;]+;", ";"),  # an assignment
    (r"(?<=\w\()(rst|restart)(?=\))", "1'b0"),  # a module's reset
]
#: Loop headers, refusals of bad parameters, and sinks for unused bits.
_NO_LOGIC = re.compile(r"^\s*(parameter|for \(.*\)( begin.*)?$|`)|g_bad|unused")


class Mutant(NamedTuple):
    file: str
    line: int
    old: str
    new: str

    def __str__(self):
        """Without its line number, so that the name outlasts edits elsewhere."""
        return f"{self.file}: {' '.join(self.new.split())}"

    @property
    def is_in_a_wrapper(self):
        return "/" in self.file

    def write(self, folder):
        """A copy of the RTL with this change."""
        copy = shutil.copytree(HDL, folder / "hdl")
        lines = (copy / self.file).read_text().splitlines(keepends=True)
        lines[self.line] = lines[self.line].replace(self.old, self.new, 1)
        (copy / self.file).write_text("".join(lines))
        return copy


def all_mutants():
    for path in sorted(HDL.rglob("*.v")):
        for number, line in enumerate(path.read_text().splitlines()):
            code = line.split("//")[0].rstrip()
            for pattern, replacement in [] if _NO_LOGIC.search(code) else RULES:
                for match in re.finditer(pattern, code):
                    yield Mutant(
                        path.relative_to(HDL).as_posix(),
                        number,
                        code,
                        code[: match.start()] + replacement + code[match.end() :],
                    )
