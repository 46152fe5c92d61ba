"""The keys of a design's TOML file. docs/reference/your-rtl.md describes them."""

import re
import tomllib
from pathlib import Path
from typing import Any, Literal

from pydantic import BaseModel, ConfigDict, Field, ValidationError

from stuckat.errors import InputError, validation_problem
from stuckat.formats.tables.lines import read_text

MAX_FIELD_BITS = 63  # a field travels in an int64, where a negative value stands for X or Z
MAX_CYCLES = 1_000_000
MAX_PATIENCE = 1_000_000_000
UNFILLED = "FILL IN"  # stands in a drafted file where the user must choose


class _TomlTable(BaseModel):
    model_config = ConfigDict(strict=True, extra="forbid", frozen=True)


class Input(_TomlTable):
    data: str
    valid: str | None = None
    ready: str | None = None
    last: str | None = None
    bits: int | None = Field(default=None, ge=1, le=MAX_FIELD_BITS)  # of each word's field
    interval: int | None = Field(default=None, ge=1, le=MAX_CYCLES)


class Output(_TomlTable):
    data: str | None = None
    decision: str | None = None
    valid: str | None = None
    ready: str | None = None
    alarm: str | None = None
    latency: int | None = Field(default=None, ge=0, le=MAX_CYCLES)
    bits: int | None = Field(default=None, ge=1, le=MAX_FIELD_BITS)
    holds: Literal["outputs", "accumulators", "probabilities"] = "outputs"
    stays_valid: bool = False


class DutKeys(_TomlTable):
    top: str = Field(min_length=1)
    sources: list[str] = Field(min_length=1)
    clock: str | None = None
    reset: str | None = None
    startup: int = Field(0, ge=0, le=MAX_CYCLES)
    patience: int | None = Field(default=None, ge=1, le=MAX_PATIENCE)  # cycles that one pattern may take
    includes: list[str] = []
    files: list[str] = []
    parameters: dict[str, int | str] = {}
    defines: dict[str, bool | int | str] = {}
    ties: dict[str, int] = {}
    driver: str | None = None
    input: Input = Input(data="")  # a driver stands in place of these two
    output: Output = Output()
    registers: dict[str, str | list[str]] = {}  # a list says that the design protects those words

    @property
    def ports(self) -> dict[str, str]:
        """The port that each key names. A `!` in front says that it is active low."""
        ports = {"clock": self.clock, "reset": self.reset}
        for key in () if self.driver else ("data", "valid", "ready", "last"):
            ports[f"input.{key}"] = getattr(self.input, key)
        for key in ("data", "decision", "valid", "ready", "alarm"):
            ports[f"output.{key}"] = getattr(self.output, key)
        return {key: name for key, name in ports.items() if name is not None}


def _driver_problem(keys: DutKeys) -> str | None:
    if "input" in keys.model_fields_set or keys.output.model_fields_set - {"holds", "bits"}:
        return (
            "a driver stands in place of [input] and [output]; only output.holds and output.bits go with it"
        )
    if not keys.clock:
        return "a driver needs a clock"
    if any(isinstance(value, list) for value in keys.registers.values()):
        return "with a driver, a word has one place"
    return None


def _stream_problem(keys: DutKeys) -> str | None:
    if missing := sorted({"input", "output"} - keys.model_fields_set):
        return f"{missing[0]}: field required; or else name a driver"
    needs = {"input.ready": "input.valid", "output.ready": "output.valid", "reset": "clock"}
    for key, needed in needs.items():
        if key in keys.ports and needed not in keys.ports:
            return f"{key} needs {needed}"
    if not (keys.output.data or keys.output.decision):
        return "output needs data, a decision, or both"
    if keys.output.valid and keys.output.latency is not None:
        return "output takes a valid or a latency, and not both"
    if keys.clock and not keys.output.valid and keys.output.latency is None:
        return "output needs a valid or a latency, since the design has a clock"
    if not keys.clock and (keys.output.latency or keys.startup):
        return "a latency or a startup needs a clock"
    if keys.output.valid and not keys.input.valid and keys.clock:
        return "output.valid needs input.valid; without one, give output.latency"
    if keys.input.interval and (keys.input.ready or keys.output.ready):
        return "input.interval is for a design with no ready"
    if keys.output.stays_valid and (not keys.output.valid or keys.output.ready or keys.input.interval):
        return "output.stays_valid is for a valid with no ready and no interval"
    return None


def _problem(keys: DutKeys) -> str | None:
    """What is wrong with keys that each have the right type."""
    if problem := _driver_problem(keys) if keys.driver else _stream_problem(keys):
        return problem
    if [] in keys.registers.values():
        return "a list under [registers] needs at least one place"
    if any("\0" in path for path in (*keys.sources, *keys.includes, *keys.files, keys.driver or "")):
        return "a path cannot have a zero byte"
    for table, values in (("parameters", keys.parameters), ("defines", keys.defines)):
        for name, value in values.items():
            if not re.fullmatch(r"[A-Za-z_]\w*", name, re.ASCII) or not str(value).isprintable():
                return f"{table}.{name} needs a plain name, and a value on one line"
    return None


def _unfilled_keys(document: dict[str, Any]) -> list[str]:
    unfilled = []
    pending = list(document.items())
    while pending:
        key, value = pending.pop(0)
        if isinstance(value, dict):
            pending[:0] = [(f"{key}.{name}", entry) for name, entry in value.items()]
        elif UNFILLED in str(value):
            unfilled.append(key)
    return unfilled


def read_toml(path: Path) -> dict[str, Any]:
    text = read_text(path)
    try:
        document = tomllib.loads(text)
        repr(document)  # fails here, and not later, on tables that are too deep or numbers that are too long
    except RecursionError:
        raise InputError("its tables or arrays are nested too deeply") from None
    except ValueError as error:
        raise InputError(f"it is not TOML: {error}") from None
    return document


def read_keys(path: Path) -> DutKeys:
    document = read_toml(path)
    if unfilled := _unfilled_keys(document):
        raise InputError(f"fill in {', '.join(unfilled)}, or delete what the design does not have")
    registers = document.get("registers")
    if isinstance(registers, dict):  # without quotes, layer0.weight is the key `weight` of a table `layer0`
        for layer in [key for key, value in registers.items() if isinstance(value, dict)]:
            registers |= {f"{layer}.{part}": place for part, place in registers.pop(layer).items()}
    try:
        keys = DutKeys.model_validate(document)
    except ValidationError as error:
        raise InputError(validation_problem(error)) from None
    if problem := _problem(keys):
        raise InputError(problem)
    return keys
