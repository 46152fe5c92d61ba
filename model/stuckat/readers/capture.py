"""A capture of what a network gave, and each way in which its file can be read."""

import re
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, field
from typing import Any

import numpy as np

from stuckat.arrays import Array
from stuckat.choices import Mode
from stuckat.errors import InputError
from stuckat.files import PathLike, replacing
from stuckat.fixedpoint.formats import Encoding
from stuckat.networks.fixed import FixedNetwork, require_fixed
from stuckat.networks.network import Decision, Network
from stuckat.readers.load import reading
from stuckat.readers.probes import Probes, read_probes
from stuckat.readers.words import Radix, possible_radixes, word_value

_FLAG = re.compile(r"(0[xb](?=.)|\d*'[bdh])?[-+]?(?P<digits>[0-9a-f]+?)[bh]?(\.0*(e\+?0+)?)?", re.IGNORECASE)
_HANDSHAKE = re.compile(r"(?!.*s_axis).*(valid|ready|vld|rdy)(\[0(:|\.\.)0\])?", re.IGNORECASE)


class Holds(Mode):
    """What a capture is of. Each is the name of an array of a `Run`."""

    OUTPUTS = "outputs"
    ACCUMULATORS = "accumulators"
    DECISIONS = "decisions"


_NAMED = {Holds.ACCUMULATORS: "acc", Holds.DECISIONS: "decision|class|label|pred|argmax"}


@dataclass(frozen=True, eq=False)
class Reading:
    """One way to read a capture, with a row of `values` per pattern. `options` would ask for just this way."""

    values: Array
    holds: Holds = Holds.OUTPUTS
    options: dict[str, object] = field(default_factory=dict)
    fits: bool = True  # every value is within its word
    is_named: bool = False  # the header says that the columns hold this


class Capture(np.ndarray[Any, Any]):
    """The values of a file's likeliest reading. `compare` and `diagnose` also weigh its other `readings`."""

    readings: Callable[[], Iterator[Reading]] | None = None  # None in any array derived from it


def _is_set(probes: Probes, column: int) -> Array:
    """A flag is zero or not in every radix alike."""
    cells, flags = probes.columns[column].cells, {}
    for cell in dict.fromkeys(cells):
        if not (flag := _FLAG.fullmatch(cell)) and cell.lower() not in ("true", "false"):
            line = probes.lines[cells.index(cell)]
            raise InputError(
                f"line {line}, column {column + 1}: {cell[:40]!r} is no valid flag, such as 0 or 1"
            )
        flags[cell] = bool(flag["digits"].strip("0")) if flag else cell.lower() == "true"
    return np.array([flags[cell] for cell in cells], np.bool_)


@dataclass(frozen=True)
class _Request:
    network: FixedNetwork
    columns: Sequence[str]
    valid: Sequence[str]
    radix: Radix | None
    holds: Holds | None

    def readings(self, splits: Sequence[Probes]) -> Iterator[Reading | InputError]:
        """The likeliest first. An error stands for a way that the file rules out."""
        for probes in splits:
            flags = [probes.find(name) for name in self.valid]
            handshakes = [n for n, p in enumerate(probes.columns) if _HANDSHAKE.fullmatch(p.name or "")]
            places = self._places(probes, {*flags, *handshakes})
            for used in dict.fromkeys((tuple(flags), tuple(dict.fromkeys([*flags, *handshakes])))):
                options = probes.options | {
                    "--valid": ",".join(str(probes.columns[n].name or n + 1) for n in used)
                }
                try:
                    rows = np.flatnonzero(
                        np.all([np.ones(len(probes.lines)), *(_is_set(probes, n) for n in used)], 0)
                    )
                except InputError as error:
                    if list(used) == flags:
                        raise
                    yield error
                    continue
                for holds in [self.holds] if self.holds else Holds:
                    yield from self._as(holds, probes, places, rows.tolist(), options)

    def _places(self, probes: Probes, flags: set[int]) -> list[int]:
        """The columns of values: those named, or all but flags and row numbers."""
        if self.columns:
            return [probes.find(name) for name in self.columns]
        places = [n for n, probe in enumerate(probes.columns) if n not in flags and not probe.is_bookkeeping]
        first, rows = probes.columns[places[0]] if places else None, len(probes.lines)
        if first and len(places) in (2, self.network.outputs + 1) and len(places) != self.network.outputs:
            counts = [[str(n) for n in range(start, start + rows)] for start in (0, 1)]
            places = places[1:] if rows > 2 and first.cells in counts else places
        if len(places) not in (1, self.network.outputs):
            raise InputError(
                f"name the {self.network.outputs} output column(s) with --columns; it has {probes.describe()}"
            )
        numbered = [re.fullmatch(r"(\D+)(\d{1,9})(\D.*)?", probes.columns[n].name or "") for n in places]
        order = {
            (found[1].lower(), int(found[2])): n for found, n in zip(numbered, places, strict=True) if found
        }
        if len(order) == len(places) and len({stem for stem, _ in order}) == 1:  # such as out2, out1, out0
            return [order[key] for key in sorted(order)]
        return places

    def _bits(self, holds: Holds) -> int:
        network = self.network
        if holds is Holds.OUTPUTS:
            return network.layers[-1].output_format.bits
        if holds is Holds.ACCUMULATORS:
            return network.accumulator_bits(network.last)
        return max((network.outputs - 1).bit_length(), 1) if network.decision is Decision.ARGMAX else 1

    def _signed_bits(self, holds: Holds) -> int | None:
        """The width at which a word is two's complement, if it is. That of a +-1 word is its raw integers'."""
        if holds is Holds.OUTPUTS:
            format = self.network.layers[-1].output_format
            return {Encoding.SIGNED: format.bits, Encoding.BIPOLAR: 2}.get(format.encoding)
        return self._bits(holds) if holds is Holds.ACCUMULATORS else None

    def _raw(self, holds: Holds, values: Array) -> tuple[Array, bool]:
        """The raw integers, and whether each is within its word. A +-1 word is given as its bit or as its value."""
        if holds is Holds.ACCUMULATORS:
            return values, bool((values >> (self._bits(holds) - 1) == values >> 63).all())
        format = self.network.layers[-1].output_format
        if format.encoding is Encoding.BIPOLAR and values.min() >= 0:
            values = np.where(values == 0, -1, values)
        return values, bool((format.of_word(format.word(values)) == values).all())

    def _as(
        self, holds: Holds, probes: Probes, places: list[int], rows: list[int], options: dict[str, object]
    ) -> Iterator[Reading | InputError]:
        network, bits = self.network, self._bits(holds)
        width = network.decisions_per_pattern if holds is Holds.DECISIONS else network.outputs
        if not rows or not width or len(places) not in (1, width) or len(rows) * len(places) % width:
            yield InputError(
                f"{len(rows)} rows of {len(places)} column(s) make no whole patterns of {width} {holds}"
            )
            return
        undeclared = {
            probes.columns[n].cells[row] for n in places for row in rows if not probes.columns[n].radix
        }
        radixes = [self.radix]
        if undeclared and not self.radix:
            radixes = [*possible_radixes(undeclared, bits, probes.holds_words)]
        is_named = holds in _NAMED and all(
            re.search(_NAMED[holds], (probes.columns[n].name or "").lower()) for n in places
        )
        for radix in radixes:
            try:
                values = np.column_stack([self._column(probes, n, rows, holds, radix) for n in places])
            except InputError as error:
                yield error
                continue
            choices = options | {"--holds": holds, "--radix": radix}
            if holds is not Holds.DECISIONS:
                values, fits = self._raw(holds, values)
                yield Reading(values.reshape(-1, width), holds, choices, fits, is_named)
            elif values.min() >= 0 and values.max() < (
                network.outputs if network.decision is Decision.ARGMAX else 2
            ):
                yield Reading(values.reshape(-1, width), holds, choices, is_named=is_named)
                if (
                    width < network.outputs and len(values) % network.outputs == 0
                ):  # each beat has the best so far
                    yield Reading(
                        values[network.outputs - 1 :: network.outputs], holds, choices, is_named=is_named
                    )
            else:
                yield InputError(
                    f"its values run from {values.min()} to {values.max()}, so they are no decisions"
                )

    def _column(self, probes: Probes, n: int, rows: list[int], holds: Holds, guess: Radix | None) -> Array:
        probe, bits = probes.columns[n], self._signed_bits(holds)
        radix, bus = self.radix or probe.radix or guess or Radix.DEC, probe.bus
        cells = [probe.cells[row] for row in rows]
        if (
            bits and holds is Holds.ACCUMULATORS
        ):  # a design may give them fewer bits than the worst case needs, or more
            digit = {Radix.HEX: 4, Radix.BIN: 1}.get(radix)
            printed = digit * len(cells[0]) if digit and len(set(map(len, cells))) == 1 else bits
            bits, bus = min(bits, bus or printed), 0
        values = {}
        for cell in dict.fromkeys(cells):
            try:
                values[cell] = word_value(cell, radix, bits, bus)
            except ValueError:
                line = probes.lines[rows[cells.index(cell)]]
                raise InputError(
                    f"line {line}, column {n + 1}: {cell[:40]!r} is no raw integer in the radix {radix}"
                ) from None
        return np.array([values[cell] for cell in cells], np.int64)


def load_capture(
    source: PathLike,
    network: Network,
    *,
    columns: Sequence[str] = (),
    valid: str | Sequence[str] | None = None,
    radix: str | None = None,
    holds: str | None = None,
    header: int | None = None,
) -> Capture:
    """Raw outputs as `[pattern, output]`, from a row per pattern or from one column with a row per output.

    `columns` names the outputs' columns; `valid`, those that are all nonzero on the rows to keep. `radix` is `dec`,
    `unsigned`, `hex`, `oct` or `bin`, and the capture `holds` `outputs`, `accumulators` or `decisions`; by default
    the file tells both. `header` is the header's line, or 0 for none.
    """
    request = _Request(
        require_fixed(network, "a capture"),
        columns,
        [valid] if isinstance(valid, str) else valid or (),
        Radix.parse(radix) if radix else None,
        Holds.parse(holds) if holds else None,
    )
    with reading(source, "capture") as path:
        splits, errors = read_probes(path, header), []
        for found in request.readings(splits):
            if isinstance(found, Reading):
                capture = found.values.view(Capture)
                capture.readings = lambda: (r for r in request.readings(splits) if isinstance(r, Reading))
                return capture
            errors.append(found)
        raise errors[0]


def save_capture(outputs: Array, path: PathLike) -> None:
    """Write raw outputs as `load_capture` reads them: `.npy`, or else CSV in decimal with a header."""
    with replacing(path) as scratch, scratch.open("wb") as file:
        if scratch.suffix.lower() == ".npy":
            np.save(file, outputs)
        else:
            np.savetxt(
                file,
                outputs,
                "%d",
                ",",
                header=",".join(f"out{n}" for n in range(outputs.shape[1])),
                comments="",
            )
