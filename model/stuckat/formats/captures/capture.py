"""A capture of what a network gave, and each way in which its file can be read."""

import re
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, field, replace
from functools import partial
from itertools import product
from typing import Any

import numpy as np

from stuckat.arrays import Array
from stuckat.choices import Mode
from stuckat.errors import InputError
from stuckat.files import PathLike, replacing
from stuckat.formats.captures.probes import Probes, read_probes
from stuckat.formats.captures.words import (
    Radix,
    possible_radixes,
    printed_bits,
    raw_bounds,
    split_bus,
    word_value,
    written_integer,
)
from stuckat.formats.load import reading
from stuckat.spec.fixedpoint.formats import Encoding
from stuckat.spec.networks.fixed import FixedNetwork, require_fixed
from stuckat.spec.networks.network import Decision, Network

_FLAG = re.compile(r"(0[xb](?=.)|\d*'[bdh])?[-+]?(?P<digits>[0-9a-f]+?)[bh]?(\.0*(e\+?0+)?)?", re.IGNORECASE)
_HANDSHAKE = re.compile(r"(?!.*s_axis).*(valid|ready|vld|rdy)(\[0(:|\.\.)0\])?", re.IGNORECASE)


class Holds(Mode):
    """What a capture is of. Each is the name of an array of a `Run`."""

    OUTPUTS = "outputs"
    ACCUMULATORS = "accumulators"
    DECISIONS = "decisions"


class Packed(Mode):
    """Whether one column is a bus with all of a pattern's words, and at which end the first one lies."""

    NO = "no"
    FIRST_LOWEST = "first-lowest"
    FIRST_HIGHEST = "first-highest"


SOFTMAX_ADVICE = (
    "the network leaves out its file's last softmax, so capture the scores before it, or the decisions"
)
_NAMED = {Holds.ACCUMULATORS: "acc", Holds.DECISIONS: "decision|class|label|pred|argmax"}


@dataclass(frozen=True, eq=False)
class Reading:
    """One way to read a capture, with a row of `values` per pattern. `options` would ask for just this way."""

    values: Array
    holds: Holds = Holds.OUTPUTS
    options: dict[str, object] = field(default_factory=dict)
    fits: bool = True  # every value is within its word
    has_idle_rows: bool = False  # it keeps rows on which a handshake is low
    is_named: bool = False  # the header says that the columns hold this
    greatest: Array | None = None  # where reals have too few digits, each lies between `values` and this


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
class _Selection:
    """The columns and rows of a file that are taken to hold something, and the `options` that ask for that."""

    probes: Probes
    places: list[int]
    rows: list[int]
    holds: Holds
    options: dict[str, object]

    def cells(self, column: int) -> list[str]:
        return [self.probes.columns[column].cells[row] for row in self.rows]

    def parsed(self, column: int, parse: Callable[[str], int], radix: Radix) -> list[int]:
        cells, values = self.cells(column), {}
        for cell in dict.fromkeys(cells):
            try:
                values[cell] = parse(cell)
            except ValueError:
                raise self.refusal(column, cell, f"is no raw integer in the radix {radix}") from None
        return [values[cell] for cell in cells]

    def refusal(self, column: int, cell: str, reason: str) -> InputError:
        line = self.probes.lines[self.rows[self.cells(column).index(cell)]]
        return InputError(f"line {line}, column {column + 1}: {cell[:40]!r} {reason}")

    @property
    def is_named(self) -> bool:
        names = [(self.probes.columns[n].name or "").lower() for n in self.places]
        return self.holds in _NAMED and all(re.search(_NAMED[self.holds], name) for name in names)


def _fits(found: Reading | InputError) -> bool:
    return isinstance(found, Reading) and found.fits


@dataclass(frozen=True)
class _Request:
    network: FixedNetwork
    columns: Sequence[str]
    valid: Sequence[str]
    radix: Radix | None
    holds: Holds | None
    packed: Packed | None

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
                has_idle_rows = any(probes.columns[n].cells[row] == "0" for n in handshakes for row in rows)
                for holds in [self.holds] if self.holds else Holds:
                    selection = _Selection(probes, places, rows.tolist(), holds, options | {"--holds": holds})
                    for found in self._as(selection):
                        yield (
                            replace(found, has_idle_rows=has_idle_rows)
                            if isinstance(found, Reading)
                            else found
                        )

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
        """The raw integers, and whether each is within its word.

        A +-1 word is given as its bit or as its value, and an unsigned one may be printed as if it were signed.
        """
        if holds is Holds.ACCUMULATORS:
            return values, bool((values >> (self._bits(holds) - 1) == values >> 63).all())
        format = self.network.layers[-1].output_format
        if format.encoding is Encoding.BIPOLAR and values.min() >= 0:
            values = np.where(values == 0, -1, values)
        if format.encoding is Encoding.UNSIGNED and (values >> (format.bits - 1) == values >> 63).all():
            values = format.word(values)
        return values, bool((format.of_word(format.word(values)) == values).all())

    def _width(self, holds: Holds) -> int:
        """The words of one pattern."""
        return self.network.decisions_per_pattern if holds is Holds.DECISIONS else self.network.outputs

    def _radixes(self, selection: _Selection, bits: int) -> Sequence[Radix | None]:
        """None stands for those that the file declares."""
        probes = selection.probes
        undeclared = {
            cell for n in selection.places if not probes.columns[n].radix for cell in selection.cells(n)
        }
        if self.radix or not undeclared:
            return [self.radix]
        return possible_radixes(undeclared, bits, probes.holds_words)

    def _as(self, selection: _Selection) -> Iterator[Reading | InputError]:
        """With a word in each cell, and with a whole pattern in each."""
        may_be_bus = len(selection.places) == 1 and self._width(selection.holds) > 1 and selection.rows
        if self.packed is Packed.NO or not may_be_bus:
            if self.packed not in (None, Packed.NO):
                yield InputError("--packed needs one column with rows in it, and several words to a pattern")
                return
            yield from self._as_words(selection)
        elif self.packed:
            yield from self._as_bus(selection)
            yield InputError(f"its column is too narrow to be a bus of all the {selection.holds}")
        else:
            as_words = list(self._as_words(selection))
            is_bus_likelier = selection.probes.columns[selection.places[0]].bus and not any(
                map(_fits, as_words)
            )
            if is_bus_likelier:
                yield from filter(_fits, self._as_bus(selection))
            yield from as_words
            yield from (found for found in self._as_bus(selection) if not (is_bus_likelier and _fits(found)))

    def _as_words(self, selection: _Selection) -> Iterator[Reading | InputError]:
        holds, width = selection.holds, self._width(selection.holds)
        rows, columns = len(selection.rows), len(selection.places)
        if not rows or not width or columns not in (1, width) or rows * columns % width:
            yield InputError(f"{rows} rows of {columns} column(s) make no whole patterns of {width} {holds}")
            return
        for radix in self._radixes(selection, self._bits(holds)):
            options = selection.options | {"--radix": radix, "--packed": Packed.NO}
            try:
                if radix is Radix.REAL:
                    yield self._of_reals(selection, options)
                else:
                    values = np.column_stack([self._column(selection, n, radix) for n in selection.places])
                    yield from self._of_integers(selection, values.reshape(-1, width), options)
            except InputError as error:
                yield error

    def _column(self, selection: _Selection, n: int, guess: Radix | None) -> Array:
        probe, bits = selection.probes.columns[n], self._signed_bits(selection.holds)
        radix, bus = self.radix or probe.radix or guess or Radix.DEC, probe.bus
        if bits and selection.holds is Holds.ACCUMULATORS:
            # A design may give them fewer bits than the worst case needs, or more.
            bits = min(bits, bus or printed_bits(selection.cells(n), radix) or bits)
            bus = 0
        return np.array(selection.parsed(n, lambda cell: word_value(cell, radix, bits, bus), radix), np.int64)

    def _strides(self, holds: Holds, bus_bits: int | None) -> list[int]:
        """How far apart a bus may have its words: with no gap, in whole bytes, or spread over all of it."""
        bits, width = self._bits(holds), self._width(holds)
        strides = [bits, 8 * -(-bits // 8), 1 << (bits - 1).bit_length()]
        if bus_bits:
            strides = [stride for stride in strides if stride * width <= bus_bits]
            if strides or (holds is Holds.ACCUMULATORS and bus_bits // width >= self._bits(Holds.OUTPUTS)):
                strides.append(bus_bits // width)
        return list(dict.fromkeys(strides))

    def _as_bus(self, selection: _Selection) -> Iterator[Reading | InputError]:
        holds, (place,) = selection.holds, selection.places
        probe, width = selection.probes.columns[place], self._width(holds)
        bits, signed_bits = self._bits(holds), self._signed_bits(holds)
        if holds is Holds.OUTPUTS and bits == 1:
            signed_bits = None  # a +-1 word is its bit
        orders = [self.packed] if self.packed else [Packed.FIRST_LOWEST, Packed.FIRST_HIGHEST]
        may_be_wide = bool(self.packed)
        for guess in self._radixes(selection, width * bits):
            radix = guess or probe.radix or Radix.DEC
            if radix is Radix.REAL:
                continue
            try:
                buses = selection.parsed(place, partial(written_integer, radix=radix), radix)
            except InputError as error:
                yield error
                continue
            bus_bits = probe.bus or printed_bits(set(selection.cells(place)), radix)
            may_be_wide |= bool(bus_bits or max(map(abs, buses)) >> bits or not any(buses))
            if not may_be_wide:
                return  # in its likeliest radix, each cell is one word
            for order, stride in product(orders, self._strides(holds, bus_bits)):
                sign_at = signed_bits and min(signed_bits, stride)
                unsigned = (bus if bus >= 0 else bus + (1 << width * stride) for bus in buses)
                values = np.array([split_bus(bus, width, stride, sign_at) for bus in unsigned], np.int64)
                if order is Packed.FIRST_HIGHEST:
                    values = values[:, ::-1]
                options = selection.options | {"--radix": guess, "--packed": order}
                yield from self._of_integers(selection, values, options)

    def _of_integers(
        self, selection: _Selection, values: Array, options: dict[str, object]
    ) -> Iterator[Reading | InputError]:
        holds, outputs = selection.holds, self.network.outputs
        if holds is not Holds.DECISIONS:
            values, fits = self._raw(holds, values)
            yield Reading(values, holds, options, fits, is_named=selection.is_named)
            return
        classes = outputs if self.network.decision is Decision.ARGMAX else 2
        if values.min() < 0 or values.max() >= classes:
            yield InputError(
                f"its values run from {values.min()} to {values.max()}, so they are no decisions"
            )
            return
        reading = Reading(values, holds, options, is_named=selection.is_named)
        yield reading
        if values.shape[1] < outputs and len(values) % outputs == 0:  # each beat has the best so far
            yield replace(reading, values=values[outputs - 1 :: outputs])

    def _of_reals(self, selection: _Selection, options: dict[str, object]) -> Reading:
        if selection.holds is not Holds.OUTPUTS:
            raise InputError(f"reals are read as outputs only; give the {selection.holds} as raw integers")
        format = self.network.layers[-1].output_format
        cells = [cell for row in zip(*map(selection.cells, selection.places), strict=True) for cell in row]
        least, greatest = raw_bounds(cells, format)
        if (least > greatest).any():
            first = int(np.argmax(least > greatest))
            advice = "a capture holds raw integers, or the reals that they stand for"
            if "softmax" in self.network.left_out:
                advice = SOFTMAX_ADVICE
            column = selection.places[first % len(selection.places)]
            raise selection.refusal(
                column, cells[first], f"is no value of the outputs' format, {format}; {advice}"
            )
        shape = (-1, self.network.outputs)
        fits = bool(greatest.min() >= format.word_range[0] and least.max() <= format.word_range[1])
        unsure = None if np.array_equal(least, greatest) else greatest.reshape(shape)
        return Reading(least.reshape(shape), Holds.OUTPUTS, options, fits, greatest=unsure)


def load_capture(
    source: PathLike,
    network: Network,
    *,
    columns: Sequence[str] = (),
    valid: str | Sequence[str] | None = None,
    radix: str | None = None,
    holds: str | None = None,
    header: int | None = None,
    packed: str | None = None,
) -> Capture:
    """Raw outputs as `[pattern, output]`, from a row per pattern or from one column with a row per output.

    `columns` names the outputs' columns; `valid`, those that are all nonzero on the rows to keep. `radix` is `dec`,
    `unsigned`, `hex`, `oct`, `bin` or `real`; the capture `holds` `outputs`, `accumulators` or `decisions`; and a
    single column is `packed` `first-lowest`, `first-highest` or `no`. By default the file tells all three.
    `header` is the header's line, or 0 for none.
    """
    request = _Request(
        require_fixed(network, "a capture"),
        columns,
        [valid] if isinstance(valid, str) else valid or (),
        Radix.parse(radix) if radix else None,
        Holds.parse(holds) if holds else None,
        Packed.parse(packed) if packed else None,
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
