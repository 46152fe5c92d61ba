"""The keys of a design's TOML file. docs/your-rtl.md describes them."""

import re
import tomllib
from collections.abc import Iterator
from pathlib import Path
from typing import Any, Literal

from pydantic import BaseModel, ConfigDict, Field, ValidationError

from stuckat.errors import InputError, validation_problem
from stuckat.formats.tables.lines import read_text

MAX_CYCLES = 1_000_000
MAX_PATIENCE = 1_000_000_000
#: What a drafted file has where the user must choose.
UNFILLED = "FILL IN"


class _Strict(BaseModel):
    model_config = ConfigDict(strict=True, extra="forbid", frozen=True)


class Input(_Strict):
    data: str
    valid: str | None = None
    ready: str | None = None
    last: str | None = None
    bits: int | None = Field(None, ge=1, le=63)  # of each word's field
    interval: int | None = Field(None, ge=1, le=MAX_CYCLES)


class Output(_Strict):
    data: str | None = None
    decision: str | None = None
    valid: str | None = None
    ready: str | None = None
    latency: int | None = Field(None, ge=0, le=MAX_CYCLES)
    bits: int | None = Field(None, ge=1, le=63)
    holds: Literal["outputs", "accumulators"] = "outputs"
    stays_valid: bool = False


class Keys(_Strict):
    top: str = Field(min_length=1)
    sources: list[str] = Field(min_length=1)
    clock: str | None = None
    reset: str | None = None
    startup: int = Field(0, ge=0, le=MAX_CYCLES)
    patience: int | None = Field(None, ge=1, le=MAX_PATIENCE)  # cycles that one pattern may take
    includes: list[str] = []
    files: list[str] = []
    parameters: dict[str, int | str] = {}
    defines: dict[str, bool | int | str] = {}
    ties: dict[str, int] = {}
    input: Input
    output: Output
    registers: dict[str, str] = {}

    @property
    def ports(self) -> dict[str, str]:
        """Each key that names a port, with that name. A `!` in front says that it is active low."""
        named = {"clock": self.clock, "reset": self.reset}
        named |= {f"input.{key}": getattr(self.input, key) for key in ("data", "valid", "ready", "last")}
        named |= {
            f"output.{key}": getattr(self.output, key) for key in ("data", "decision", "valid", "ready")
        }
        return {key: name for key, name in named.items() if name is not None}


def _problem(keys: Keys) -> str | None:
    given, into, out = keys.ports, keys.input, keys.output
    needs = {"input.ready": "input.valid", "output.ready": "output.valid", "reset": "clock"}
    if missing := next((key for key, other in needs.items() if key in given and other not in given), None):
        return f"{missing} needs {needs[missing]}"
    if not (out.data or out.decision):
        return "output needs data, a decision, or both"
    if out.valid and out.latency is not None:
        return "output takes a valid or a latency, and not both"
    if keys.clock and not out.valid and out.latency is None:
        return "output needs a valid or a latency, since the design has a clock"
    if not keys.clock and (out.latency or keys.startup):
        return "a latency or a startup needs a clock"
    if out.valid and not into.valid and keys.clock:
        return "output.valid needs input.valid; without one, give output.latency"
    if into.interval and (into.ready or out.ready):
        return "input.interval is for a design with no ready"
    if out.stays_valid and (not out.valid or out.ready or into.interval):
        return "output.stays_valid is for a valid with no ready and no interval"
    if any("\0" in path for path in (*keys.sources, *keys.includes, *keys.files)):
        return "a path cannot have a zero byte"
    for table, values in (("parameters", keys.parameters), ("defines", keys.defines)):
        for name, value in values.items():
            if not re.fullmatch(r"[A-Za-z_]\w*", name, re.ASCII) or not str(value).isprintable():
                return f"{table}.{name} needs a plain name, and a value on one line"
    return None


def _unfilled(document: dict[str, Any]) -> Iterator[str]:
    waiting = list(document.items())
    while waiting:
        key, value = waiting.pop(0)
        if isinstance(value, dict):
            waiting[:0] = [(f"{key}.{name}", inner) for name, inner in value.items()]
        elif UNFILLED in str(value):
            yield key


def read_toml(path: Path) -> dict[str, Any]:
    text = read_text(path)
    try:
        document = tomllib.loads(text)
        repr(document)  # tables of dotted keys may be too deep for whatever walks them, and numbers too long
    except RecursionError:
        raise InputError("its tables or arrays are nested too deeply") from None
    except ValueError as error:
        raise InputError(f"it is not TOML: {error}") from None
    return document


def read_keys(path: Path) -> Keys:
    document = read_toml(path)
    if unfilled := list(_unfilled(document)):
        raise InputError(f"fill in {', '.join(unfilled)}, or delete what the design does not have")
    if isinstance(registers := document.get("registers"), dict):  # layer0.weight, without quotes, is a table
        for layer in [key for key, value in registers.items() if isinstance(value, dict)]:
            registers |= {f"{layer}.{part}": place for part, place in registers.pop(layer).items()}
    try:
        keys = Keys.model_validate(document)
    except ValidationError as error:
        raise InputError(validation_problem(error)) from None
    if problem := _problem(keys):
        raise InputError(problem)
    return keys
