"""What a design's Verilog declares, once its parameters are set. slang reads it."""

import re
from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass
from difflib import get_close_matches
from itertools import product
from math import prod
from pathlib import Path
from typing import Any

from stuckat.errors import InputError

#: A declared range, as `[left:right]`.
Range = tuple[int, int]
#: Text that was surely meant as a number.
_NUMBER = re.compile(
    r"""
      [-+ (.]* \d [-+*/<>() ._\de]*        # 4, 1.5e3, 2*8
    | 0[xbo] [\da-f_]+                     # 0x1f
    | -? \d* \s* ' s? [bodh]? [ \da-fxz_]+  # 8'hff
    | true | false
    """,
    re.IGNORECASE | re.VERBOSE,
)


def size_of(declared: Range) -> int:
    return abs(declared[0] - declared[1]) + 1


@dataclass(frozen=True)
class Declared:
    """A port or a signal. `kind` is `input`, `output` or `inout`; or `variable`, `net` or `constant`."""

    kind: str
    unpacked: tuple[Range, ...]
    packed: tuple[Range, ...]
    is_signed: bool = False

    @property
    def elements(self) -> list[str]:
        """The selects of an array's words, such as `[0][1]`; or one empty select, if it is no array."""
        indices = (range(min(declared), max(declared) + 1) for declared in self.unpacked)
        return ["".join(f"[{n}]" for n in index) for index in product(*indices)]

    @property
    def width(self) -> int:
        """Of one word."""
        return prod(map(size_of, self.packed))


@dataclass(frozen=True)
class Elaborated:
    """`signals` go by their paths below the top. `headers` are the files that the sources include."""

    top: str
    ports: dict[str, Declared]
    signals: dict[str, Declared]
    headers: tuple[Path, ...]


def nearest(name: str, known: Collection[str]) -> str:
    """A clause to end a message with."""
    return f"; the nearest is {found[0]}" if (found := get_close_matches(name, list(known), 1, 0)) else ""


def verilog_value(value: int | str) -> str:
    if isinstance(value, str):
        return '"' + value.replace("\\", "\\\\").replace('"', '\\"') + '"'
    return (
        str(value) if abs(value) < 1 << 31 else f"{'-' * (value < 0)}{value.bit_length() + 1}'sd{abs(value)}"
    )


def _declared(kind: str, type_: Any) -> Declared:
    ranges: dict[bool, list[Range]] = {True: [], False: []}
    is_signed = type_.isSigned
    while (type_ := type_.canonicalType).isArray and type_.hasFixedRange:
        if type_.isUnpackedArray:
            is_signed = type_.arrayElementType.isSigned
        ranges[type_.isUnpackedArray].append((type_.fixedRange.left, type_.fixedRange.right))
        type_ = type_.arrayElementType
    rest = [(type_.bitWidth - 1, 0)] * (type_.bitWidth != 1 or not ranges[False])
    return Declared(kind, tuple(ranges[True]), (*ranges[False], *rest), is_signed)


def _next_step(symbol: Any) -> Any:
    """For a visitor of the hierarchy, which enters no procedure and nothing that the parameters do not build."""
    from pyslang import ast

    is_procedure = isinstance(symbol, ast.ProceduralBlockSymbol | ast.SubroutineSymbol)
    is_built = isinstance(symbol, ast.Symbol) and not getattr(symbol, "isUninstantiated", False)
    return ast.VisitAction.Advance if is_built and not is_procedure else ast.VisitAction.Skip


def _included(manager: Any, sources: Sequence[Path]) -> set[Path]:
    read = {Path(manager.getFullPath(buffer)) for buffer in manager.getAllBuffers()}
    return {path for path in read if path.is_absolute() and path.is_file()} - {
        path.resolve() for path in sources
    }


def _signals(instance: Any) -> dict[str, Declared]:
    from pyslang import ast

    kinds = {ast.VariableSymbol: "variable", ast.NetSymbol: "net", ast.ParameterSymbol: "constant"}
    found = {}

    def note(symbol: Any) -> Any:
        if type(symbol) in kinds:
            found[symbol.hierarchicalPath.partition(".")[2]] = _declared(kinds[type(symbol)], symbol.type)
        return _next_step(symbol)

    instance.visit(note)
    return found


def _check_text(parameter: Any, text: str) -> None:
    """To Verilog, text is the number that its character codes make, so "4" would be 52."""
    type_ = parameter.type
    if type_.isString or '"' in str(getattr(parameter.syntax, "initializer", "")):
        return
    is_numeric = type_.isPredefinedInteger or type_.isEnum or type_.bitWidth < 8 * len(text)
    if is_numeric or _NUMBER.fullmatch(text):
        raise InputError(
            f"parameters.{parameter.name}: it is a number in the design, and {verilog_value(text)} would go in as "
            "text; give an integer, without quotes"
        )


def instantiated_files(sources: Sequence[Path], top: str) -> set[Path]:
    """Those that declare a module which is part of `top` under its parameters, and those that the sources include."""
    import pyslang
    from pyslang import ast, syntax

    building, manager = ast.CompilationOptions(), pyslang.SourceManager()
    building.topModules = {top}
    options = pyslang.Bag([building])
    compilation = ast.Compilation(options)
    compilation.addSyntaxTree(syntax.SyntaxTree.fromFiles(list(map(str, sources)), manager, options))
    found = _included(manager, sources)

    def note(symbol: Any) -> Any:
        if isinstance(symbol, ast.InstanceSymbol):
            found.add(Path(manager.getFullPath(symbol.definition.location.buffer)).resolve())
        return _next_step(symbol)

    for instance in compilation.getRoot().topInstances:
        instance.visit(note)
    return found


def elaborate(
    sources: Sequence[Path],
    top: str | None,
    includes: Sequence[Path] = (),
    defines: Mapping[str, str] | None = None,
    parameters: Mapping[str, int | str] | None = None,
) -> Elaborated:
    """Without a `top`, the sources must have just one. What only slang objects to is left to the simulators."""
    import pyslang
    from pyslang import ast, parsing, syntax

    reading, building, manager = (
        parsing.PreprocessorOptions(),
        ast.CompilationOptions(),
        pyslang.SourceManager(),
    )
    reading.additionalIncludePaths = list(includes)
    reading.predefines = [f"{name}={value}" for name, value in (defines or {}).items()]
    building.topModules = {top} if top else set()
    building.paramOverrides = [f"{name}={verilog_value(value)}" for name, value in (parameters or {}).items()]
    options = pyslang.Bag([reading, building])
    tree, compilation = (
        syntax.SyntaxTree.fromFiles(list(map(str, sources)), manager, options),
        ast.Compilation(options),
    )
    compilation.addSyntaxTree(tree)
    tops = list(compilation.getRoot().topInstances)
    fatal = (pyslang.Diags.UnknownModule, pyslang.Diags.CouldNotOpenIncludeFile)
    for found in [*tree.diagnostics, *compilation.getSemanticDiagnostics()]:
        if found.code in fatal or (not tops and found.isError() and manager.getFileName(found.location)):
            where = (
                f"{Path(manager.getFileName(found.location)).name}:{manager.getLineNumber(found.location)}"
            )
            raise InputError(f"sources: {where}: {pyslang.DiagnosticEngine(manager).formatMessage(found)}")
    if len(tops) != 1:
        modules = [module.name for module in compilation.getDefinitions()]
        if top:
            raise InputError(f"top: the sources have no module {top}{nearest(top, modules)}")
        raise InputError(f"name the top module with --top; the sources have {', '.join(modules) or 'none'}")
    body = tops[0].body
    settable = [parameter.name for parameter in body.parameters if not parameter.isLocalParam]
    if unknown := sorted(set(parameters or ()) - set(settable)):
        raise InputError(
            f"parameters.{unknown[0]}: {top} has no such parameter{nearest(unknown[0], settable)}"
        )
    for name, value in (parameters or {}).items():
        if isinstance(value, str):
            _check_text(body.find(name), value)
    kinds = {ast.ArgumentDirection.In: "input", ast.ArgumentDirection.Out: "output"}
    if interfaces := [port.name for port in body.portList if not isinstance(port, ast.PortSymbol)]:
        raise InputError(
            f"top: the port {interfaces[0]} is an interface; wrap the design in a module with plain ports"
        )
    ports = {port.name: _declared(kinds.get(port.direction, "inout"), port.type) for port in body.portList}
    return Elaborated(tops[0].name, ports, _signals(tops[0]), tuple(sorted(_included(manager, sources))))
