"""What a design's Verilog declares once its parameters are set, as the slang compiler reads it."""

import re
from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass, replace
from difflib import get_close_matches
from itertools import product
from math import prod
from pathlib import Path
from typing import Any, NamedTuple

from stuckat.errors import InputError
from stuckat.files import scratch_folder
from stuckat.hardware.tools import ghdl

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


class Dimension(NamedTuple):
    left: int
    right: int

    def __str__(self) -> str:
        return f"[{self.left}:{self.right}]"


def dimension_size(dimension: Dimension) -> int:
    return abs(dimension.left - dimension.right) + 1


@dataclass(frozen=True)
class Declaration:
    """A port's `kind` is `input`, `output` or `inout`. A signal's is `variable`, `net` or `constant`."""

    kind: str
    unpacked: tuple[Dimension, ...]
    packed: tuple[Dimension, ...]
    is_signed: bool = False

    @property
    def elements(self) -> list[str]:
        """The select of each word of an array, lowest first, such as `[0][1]`. A vector has one empty select."""
        indices = (range(min(dimension), max(dimension) + 1) for dimension in self.unpacked)
        return ["".join(f"[{n}]" for n in index) for index in product(*indices)]

    @property
    def width(self) -> int:
        """The bits in one word."""
        return prod(map(dimension_size, self.packed))

    @property
    def bits(self) -> int:
        """Those of all its words."""
        return self.width * prod(map(dimension_size, self.unpacked))

    @property
    def is_bit(self) -> bool:
        return self.width == 1 and not self.unpacked


@dataclass(frozen=True)
class Elaboration:
    top: str
    ports: dict[str, Declaration]
    signals: dict[str, Declaration]  # by their paths below the top
    headers: tuple[Path, ...]  # the files that the sources include
    constants: dict[str, int]  # the parameters that are plain integers, by their paths
    from_vhdl: str = ""  # the Verilog that GHDL made of the sources, which runs in their place


def suggestion(name: str, known_names: Collection[str]) -> str:
    """A clause that ends a message about a misspelt name."""
    nearest = get_close_matches(name, list(known_names), n=1, cutoff=0)
    return f"; the nearest is {nearest[0]}" if nearest else ""


def verilog_value(value: int | str) -> str:
    if isinstance(value, str):
        return '"' + value.replace("\\", "\\\\").replace('"', '\\"') + '"'
    if abs(value) < 1 << 31:  # a literal without a size has 32 bits
        return str(value)
    sign = "-" if value < 0 else ""
    return f"{sign}{value.bit_length() + 1}'sd{abs(value)}"


def _declaration(kind: str, slang_type: Any) -> Declaration:
    unpacked = []
    packed = []
    is_signed = slang_type.isSigned
    element = slang_type.canonicalType
    while element.isArray and element.hasFixedRange:
        dimension = Dimension(element.fixedRange.left, element.fixedRange.right)
        if element.isUnpackedArray:
            unpacked.append(dimension)
            is_signed = element.arrayElementType.isSigned
        else:
            packed.append(dimension)
        element = element.arrayElementType.canonicalType
    if element.bitWidth != 1 or not packed:
        packed.append(Dimension(element.bitWidth - 1, 0))
    return Declaration(kind, tuple(unpacked), tuple(packed), is_signed)


def _integer_value(parameter: Any) -> int | None:
    is_plain = parameter.type.isIntegral and parameter.type.bitWidth <= 64
    return (
        int(parameter.value.value)
        if is_plain and parameter.value and not parameter.value.hasUnknown()
        else None
    )


def _check_text_parameter(parameter: Any, text: str) -> None:
    """Verilog takes text as the number that its character codes make, so "4" would be 52."""
    slang_type = parameter.type
    if slang_type.isString or '"' in str(getattr(parameter.syntax, "initializer", "")):
        return
    is_numeric = slang_type.isPredefinedInteger or slang_type.isEnum or slang_type.bitWidth < 8 * len(text)
    if is_numeric or _NUMBER.fullmatch(text):
        raise InputError(
            f"parameters.{parameter.name}: it is a number in the design, and {verilog_value(text)} would go in as "
            "text; give an integer, without quotes"
        )


class SlangCompilation:
    """Without a `top`, the sources must have just one. Errors that only slang may see are left to the simulators."""

    def __init__(
        self,
        sources: Sequence[Path],
        top: str | None,
        includes: Sequence[Path] = (),
        defines: Mapping[str, str] | None = None,
        parameters: Mapping[str, int | str] | None = None,
    ) -> None:
        import pyslang
        from pyslang import ast, parsing, syntax

        self._sources = sources
        self._top = top
        self._parameters = parameters or {}
        preprocessor = parsing.PreprocessorOptions()
        preprocessor.additionalIncludePaths = list(includes)
        preprocessor.predefines = [f"{name}={value}" for name, value in (defines or {}).items()]
        self._compiler = ast.CompilationOptions()
        self._compiler.topModules = {top} if top else set()
        overrides = [f"{name}={verilog_value(value)}" for name, value in self._parameters.items()]
        self._compiler.paramOverrides = overrides
        self._options = pyslang.Bag([preprocessor, self._compiler])
        self._files = pyslang.SourceManager()
        self._tree = syntax.SyntaxTree.fromFiles(list(map(str, sources)), self._files, self._options)
        self._compilation = ast.Compilation(self._options)
        self._compilation.addSyntaxTree(self._tree)
        self._top_instances = list(self._compilation.getRoot().topInstances)

    def _symbols(self) -> list[Any]:
        """The hierarchy, without the insides of procedures and of blocks that the parameters do not build."""
        from pyslang import ast

        symbols = []

        def visit(node: Any) -> Any:
            if not isinstance(node, ast.Symbol):
                return ast.VisitAction.Skip
            symbols.append(node)
            is_procedure = isinstance(node, ast.ProceduralBlockSymbol | ast.SubroutineSymbol)
            is_skipped = is_procedure or getattr(node, "isUninstantiated", False)
            return ast.VisitAction.Skip if is_skipped else ast.VisitAction.Advance

        for instance in self._top_instances:
            instance.visit(visit)
        return symbols

    def _headers(self) -> set[Path]:
        paths = {Path(self._files.getFullPath(buffer)) for buffer in self._files.getAllBuffers()}
        files = {path for path in paths if path.is_absolute() and path.is_file()}
        return files - {source.resolve() for source in self._sources}

    def used_files(self) -> set[Path]:
        """The files that define an instantiated module, and the files that the sources include."""
        from pyslang import ast

        modules = [symbol.definition for symbol in self._symbols() if isinstance(symbol, ast.InstanceSymbol)]
        files = {Path(self._files.getFullPath(module.location.buffer)).resolve() for module in modules}
        return files | self._headers()

    def _check_diagnostics(self) -> None:
        import pyslang

        fatal_codes = (pyslang.Diags.UnknownModule, pyslang.Diags.CouldNotOpenIncludeFile)
        for diagnostic in [*self._tree.diagnostics, *self._compilation.getSemanticDiagnostics()]:
            file = self._files.getFileName(diagnostic.location)
            if diagnostic.code in fatal_codes or (not self._top_instances and diagnostic.isError() and file):
                line = self._files.getLineNumber(diagnostic.location)
                message = pyslang.DiagnosticEngine(self._files).formatMessage(diagnostic)
                raise InputError(f"sources: {Path(file).name}:{line}: {message}")

    def _only_top(self) -> Any:
        if len(self._top_instances) == 1:
            return self._top_instances[0]
        modules = [module.name for module in self._compilation.getDefinitions()]
        if self._top:
            raise InputError(f"top: the sources have no module {self._top}{suggestion(self._top, modules)}")
        raise InputError(f"name the top module with --top; the sources have {', '.join(modules) or 'none'}")

    def _check_parameters(self, top: Any) -> None:
        settable = [parameter.name for parameter in top.body.parameters if not parameter.isLocalParam]
        for name in sorted(self._parameters):
            if name not in settable:
                raise InputError(
                    f"parameters.{name}: {top.name} has no such parameter{suggestion(name, settable)}"
                )
        for name, value in self._parameters.items():
            if isinstance(value, str):
                _check_text_parameter(top.body.find(name), value)

    def elaborate(self) -> Elaboration:
        from pyslang import ast

        self._check_diagnostics()
        top = self._only_top()
        self._check_parameters(top)

        directions = {ast.ArgumentDirection.In: "input", ast.ArgumentDirection.Out: "output"}
        ports = {}
        for port in top.body.portList:
            if not isinstance(port, ast.PortSymbol):
                raise InputError(
                    f"top: the port {port.name} is an interface; wrap the design in a module with plain ports"
                )
            ports[port.name] = _declaration(directions.get(port.direction, "inout"), port.type)

        kinds = {ast.VariableSymbol: "variable", ast.NetSymbol: "net", ast.ParameterSymbol: "constant"}
        signals = {}
        constants = {}
        for symbol in self._symbols():
            if type(symbol) in kinds:
                _, _, path = symbol.hierarchicalPath.partition(".")
                signals[path] = _declaration(kinds[type(symbol)], symbol.type)
                if isinstance(symbol, ast.ParameterSymbol) and (value := _integer_value(symbol)) is not None:
                    constants[path] = value
        return Elaboration(top.name, ports, signals, tuple(sorted(self._headers())), constants)


def elaborate(
    sources: Sequence[Path],
    top: str | None,
    home: Path,
    includes: Sequence[Path],
    defines: Mapping[str, str],
    parameters: Mapping[str, int | str],
) -> Elaboration:
    """The sources are all Verilog, or all VHDL. `home` is where the design looks for its files."""
    vhdl = [source for source in sources if source.suffix.lower() in ghdl.SUFFIXES]
    if not vhdl:
        return SlangCompilation(sources, top, includes, defines, parameters).elaborate()
    if len(vhdl) < len(sources):
        raise InputError(
            f"sources: {vhdl[0].name} is VHDL, and others are not; `ghdl synth --out=verilog` can rewrite that part"
        )
    if defines:
        raise InputError("defines: VHDL has no macros; its generics are the parameters")
    verilog = ghdl.vhdl_as_verilog(vhdl, top, parameters, home)
    with scratch_folder() as folder:
        file = folder / "from_vhdl.v"
        file.write_text(verilog, "latin-1")
        return replace(SlangCompilation([file], top).elaborate(), from_vhdl=verilog)
