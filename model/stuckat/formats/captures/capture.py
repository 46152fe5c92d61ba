"""A capture of what a network gave, and each way in which its file can be read."""

import math
import re
from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import partial
from itertools import filterfalse, product
from typing import Any

import numpy as np

from stuckat.arrays import Array
from stuckat.choices import Mode
from stuckat.errors import InputError
from stuckat.files import PathLike, atomic_file
from stuckat.formats.captures.probes import Probes, read_probes
from stuckat.formats.captures.words import (
    Radix,
    parse_integer,
    parse_word,
    possible_radixes,
    printed_bits,
    raw_bounds,
    split_bus,
)
from stuckat.formats.load import input_file
from stuckat.spec.fixedpoint.formats import Encoding, Format
from stuckat.spec.networks.fixed import FixedNetwork, require_fixed
from stuckat.spec.networks.network import Decision, Network


class Holds(Mode):
    """What a capture is of. Each is the name of an array of a `Run`."""

    OUTPUTS = "outputs"
    ACCUMULATORS = "accumulators"
    DECISIONS = "decisions"


class Packing(Mode):
    """Whether one column is a bus with all of a pattern's words, and at which end the first one lies."""

    NO = "no"
    FIRST_LOWEST = "first-lowest"
    FIRST_HIGHEST = "first-highest"


SOFTMAX_ADVICE = (
    "the network leaves out its file's last softmax, so capture the scores before it, or the decisions"
)
_COLUMN_NAMES = {Holds.ACCUMULATORS: "acc", Holds.DECISIONS: "decision|class|label|pred|argmax"}


@dataclass(frozen=True, eq=False)
class CaptureReading:
    """One way to read a capture, with a row of `values` per pattern. `options` would ask for just this way."""

    values: Array
    holds: Holds = Holds.OUTPUTS
    options: dict[str, object] = field(default_factory=dict)
    fits: bool = True  # every value is within its word
    has_idle_rows: bool = False  # it keeps rows on which a handshake is low
    is_named: bool = False  # the header says that the columns hold this
    greatest: Array | None = None  # where reals have too few digits, each lies between `values` and this


#: A way to read the file, or the reason why the file rules that way out.
_Attempt = CaptureReading | InputError
_Options = Mapping[str, object]


class Capture(np.ndarray[Any, Any]):
    """The values of a file's likeliest reading. `compare` and `diagnose` also weigh its other `readings`."""

    readings: Callable[[], Iterator[CaptureReading]] | None = None  # None in any array derived from it


def _fits(attempt: _Attempt) -> bool:
    return isinstance(attempt, CaptureReading) and attempt.fits


def _fits_signed(values: Array, bits: int) -> bool:
    return bool((values >> (bits - 1) == values >> 63).all())


@dataclass(frozen=True)
class _Decoder:
    """Reads some columns and rows of a file as one kind of value, in each radix and packing that they allow."""

    network: FixedNetwork
    holds: Holds
    asked_radix: Radix | None
    probes: Probes
    columns: list[int]
    rows: list[int]
    row_options: dict[str, object]  # that ask for these rows
    has_idle_rows: bool

    @property
    def format(self) -> Format:
        return self.network.layers[-1].output_format

    @property
    def words_per_pattern(self) -> int:
        return self.network.decisions_per_pattern if self.holds is Holds.DECISIONS else self.network.outputs

    @property
    def classes(self) -> int:
        """How many values a decision can have."""
        return self.network.outputs if self.network.decision is Decision.ARGMAX else 2

    @property
    def bits(self) -> int:
        if self.holds is Holds.OUTPUTS:
            return self.format.bits
        if self.holds is Holds.ACCUMULATORS:
            return self.network.accumulator_bits(self.network.last)
        return max((self.classes - 1).bit_length(), 1)

    @property
    def signed_bits(self) -> int | None:
        """The width at which a word is two's complement, if it is. The values +1 and -1 take two bits."""
        if self.holds is Holds.OUTPUTS:
            return {Encoding.SIGNED: self.bits, Encoding.BIPOLAR: 2}.get(self.format.encoding)
        return self.bits if self.holds is Holds.ACCUMULATORS else None

    def attempts(self, packing: Packing | None) -> Iterator[_Attempt]:
        """With a word in each cell, and with a whole pattern in each. The likeliest comes first."""
        may_be_bus = len(self.columns) == 1 and self.words_per_pattern > 1 and self.rows
        if packing is Packing.NO or not (packing or may_be_bus):
            yield from self._as_words()
        elif not may_be_bus:
            yield InputError("--packed needs one column with rows in it, and several words to a pattern")
        elif packing:
            yield from self._as_bus(packing)
            yield InputError(f"its column is too narrow to be a bus of all the {self.holds}")
        else:
            as_words = list(self._as_words())
            is_bus_likelier = self.probes.columns[self.columns[0]].bus_bits and not any(map(_fits, as_words))
            if is_bus_likelier:
                yield from filter(_fits, self._as_bus())
            yield from as_words
            yield from filterfalse(_fits, self._as_bus()) if is_bus_likelier else self._as_bus()

    def _cells(self, n: int) -> list[str]:
        return [self.probes.columns[n].cells[row] for row in self.rows]

    def _parse_column(self, n: int, parse: Callable[[str, Radix], int], radix: Radix) -> list[int]:
        cells = self._cells(n)
        value_of = {}
        for cell in dict.fromkeys(cells):
            try:
                value_of[cell] = parse(cell, radix)
            except ValueError:
                row = self.rows[cells.index(cell)]
                raise self.probes.cell_error(row, n, f"is no raw integer in the radix {radix}") from None
        return [value_of[cell] for cell in cells]

    def _radixes(self, cell_bits: int) -> Sequence[Radix | None]:
        """Those to try. None stands for the ones that the file declares."""
        undeclared = [n for n in self.columns if not self.probes.columns[n].radix]
        if self.asked_radix or not undeclared:
            return [self.asked_radix]
        cells = {cell for n in undeclared for cell in self._cells(n)}
        return possible_radixes(cells, cell_bits, self.probes.from_analyzer)

    def _as_words(self) -> Iterator[_Attempt]:
        width = self.words_per_pattern
        rows, columns = len(self.rows), len(self.columns)
        if not rows or not width or columns not in (1, width) or rows * columns % width:
            yield InputError(
                f"{rows} rows of {columns} column(s) make no whole patterns of {width} {self.holds}"
            )
            return
        for radix in self._radixes(self.bits):
            options = {"--radix": radix, "--packed": Packing.NO}
            try:
                if radix is Radix.REAL:
                    yield self._from_reals(options)
                else:
                    values = np.column_stack([self._words(n, radix) for n in self.columns])
                    yield from self._from_integers(values.reshape(-1, width), options)
            except InputError as error:
                yield error

    def _words(self, n: int, guessed_radix: Radix | None) -> Array:
        probe = self.probes.columns[n]
        radix = self.asked_radix or probe.radix or guessed_radix or Radix.DEC
        parse = partial(parse_word, signed_bits=self.signed_bits, bus_bits=probe.bus_bits)
        if self.holds is Holds.ACCUMULATORS:
            # A design may give them fewer bits than the worst case needs, or more.
            shown_bits = probe.bus_bits or printed_bits(self._cells(n), radix) or self.bits
            parse = partial(parse_word, signed_bits=min(self.bits, shown_bits), bus_bits=0)
        return np.array(self._parse_column(n, parse, radix), np.int64)

    def _strides(self, bus_bits: int | None) -> list[int]:
        """How far apart a bus may have its words: with no gap, in bytes, in a power of two, or evenly spread."""
        strides = [self.bits, 8 * math.ceil(self.bits / 8), 1 << (self.bits - 1).bit_length()]
        if bus_bits:
            widest = bus_bits // self.words_per_pattern
            strides = [stride for stride in strides if stride <= widest]
            if strides or (self.holds is Holds.ACCUMULATORS and widest >= self.format.bits):
                strides.append(widest)
        return list(dict.fromkeys(strides))

    def _as_bus(self, packing: Packing | None = None) -> Iterator[_Attempt]:
        (n,) = self.columns
        probe = self.probes.columns[n]
        width = self.words_per_pattern
        is_one_bit_output = self.holds is Holds.OUTPUTS and self.bits == 1  # a +-1 word is packed as its bit
        signed_bits = None if is_one_bit_output else self.signed_bits
        orders = [packing] if packing else [Packing.FIRST_LOWEST, Packing.FIRST_HIGHEST]
        may_be_bus = bool(packing)
        for guessed_radix in self._radixes(width * self.bits):
            radix = guessed_radix or probe.radix or Radix.DEC
            if radix is Radix.REAL:
                continue
            try:
                buses = self._parse_column(n, parse_integer, radix)
            except InputError as error:
                yield error
                continue
            bus_bits = probe.bus_bits or printed_bits(set(self._cells(n)), radix)
            may_be_bus |= bool(bus_bits or max(map(abs, buses)) >> self.bits or not any(buses))
            if not may_be_bus:
                return  # in its likeliest radix, each cell is one word
            for order, stride in product(orders, self._strides(bus_bits)):
                stored_bits = signed_bits and min(signed_bits, stride)
                values = np.array([split_bus(bus, width, stride, stored_bits) for bus in buses], np.int64)
                if order is Packing.FIRST_HIGHEST:
                    values = values[:, ::-1]
                yield from self._from_integers(values, {"--radix": guessed_radix, "--packed": order})

    def _reading(self, values: Array, options: _Options, **details: Any) -> CaptureReading:
        options = {**self.row_options, "--holds": self.holds, **options}
        return CaptureReading(values, self.holds, options, has_idle_rows=self.has_idle_rows, **details)

    def _from_integers(self, values: Array, options: _Options) -> Iterator[_Attempt]:
        header = _COLUMN_NAMES.get(self.holds)
        names = [(self.probes.columns[n].name or "").lower() for n in self.columns]
        is_named = header is not None and all(re.search(header, name) for name in names)
        reading = self._reading(values, options, is_named=is_named)
        format, outputs = self.format, self.network.outputs
        if self.holds is Holds.OUTPUTS:
            if format.encoding is Encoding.BIPOLAR and values.min() >= 0:  # given as bits, not as +-1
                values = np.where(values == 0, -1, values)
            if format.encoding is Encoding.UNSIGNED and _fits_signed(values, format.bits):
                values = format.word(values)  # they were printed as signed
            fits = np.array_equal(format.of_word(format.word(values)), values)
            yield replace(reading, values=values, fits=fits)
        elif self.holds is Holds.ACCUMULATORS:
            yield replace(reading, fits=_fits_signed(values, self.bits))
        elif values.min() < 0 or values.max() >= self.classes:
            yield InputError(
                f"its values run from {values.min()} to {values.max()}, so they are no decisions"
            )
        else:
            yield reading
            if values.shape[1] < outputs and len(values) % outputs == 0:
                # Each beat has the best class so far.
                yield replace(reading, values=values[outputs - 1 :: outputs])

    def _from_reals(self, options: _Options) -> CaptureReading:
        if self.holds is not Holds.OUTPUTS:
            raise InputError(f"reals are read as outputs only; give the {self.holds} as raw integers")
        cells = [self.probes.columns[n].cells[row] for row in self.rows for n in self.columns]
        least, greatest = raw_bounds(cells, self.format)
        if (least > greatest).any():
            row, column = divmod(int(np.argmax(least > greatest)), len(self.columns))
            advice = "a capture holds raw integers, or the reals that they stand for"
            if "softmax" in self.network.left_out:
                advice = SOFTMAX_ADVICE
            reason = f"is no value of the outputs' format, {self.format}; {advice}"
            raise self.probes.cell_error(self.rows[row], self.columns[column], reason)
        lowest_word, highest_word = self.format.word_range
        fits = bool(greatest.min() >= lowest_word and least.max() <= highest_word)
        shape = (-1, self.network.outputs)
        upper_bounds = None if np.array_equal(least, greatest) else greatest.reshape(shape)
        return self._reading(least.reshape(shape), options, fits=fits, greatest=upper_bounds)


@dataclass(frozen=True)
class _CaptureOptions:
    """What the user has said of the file. Whatever is left open is tried in every way."""

    columns: Sequence[str]
    valid: Sequence[str]
    radix: Radix | None
    holds: Holds | None
    packing: Packing | None

    def attempts(self, network: FixedNetwork, probes: Probes) -> Iterator[_Attempt]:
        """On the rows that `valid` marks, and then on those where every handshake is high as well."""
        valid = list(map(probes.find, self.valid))
        columns = list(map(probes.find, self.columns)) or probes.value_columns(valid, network.outputs)
        handshakes = probes.handshakes
        with_handshakes = list(dict.fromkeys(valid + handshakes))
        for flags in [valid] if with_handshakes == valid else [valid, with_handshakes]:
            try:
                rows = probes.rows_with(flags)
            except InputError as error:
                if flags is valid:
                    raise
                yield error
                continue
            flag_names = [probes.columns[n].name or str(n + 1) for n in flags]
            options = probes.options | {"--valid": ",".join(flag_names)}
            has_idle_rows = any(probes.columns[n].cells[row] == "0" for n in handshakes for row in rows)
            for holds in [self.holds] if self.holds else Holds:
                decoder = _Decoder(network, holds, self.radix, probes, columns, rows, options, has_idle_rows)
                yield from decoder.attempts(self.packing)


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
    fixed = require_fixed(network, "a capture")
    options = _CaptureOptions(
        columns,
        [valid] if isinstance(valid, str) else valid or (),
        Radix.parse(radix) if radix else None,
        Holds.parse(holds) if holds else None,
        Packing.parse(packed) if packed else None,
    )
    with input_file(source, "capture") as path:
        splits = read_probes(path, header)

        def attempts() -> Iterator[_Attempt]:
            for probes in splits:
                yield from options.attempts(fixed, probes)

        errors = []
        for attempt in attempts():
            if isinstance(attempt, CaptureReading):
                capture = attempt.values.view(Capture)
                capture.readings = lambda: (way for way in attempts() if isinstance(way, CaptureReading))
                return capture
            errors.append(attempt)
        raise errors[0]


def save_capture(outputs: Array, path: PathLike) -> None:
    """Write raw outputs as `load_capture` reads them: `.npy`, or else CSV in decimal with a header."""
    with atomic_file(path) as scratch, scratch.open("wb") as file:
        if scratch.suffix.lower() == ".npy":
            np.save(file, outputs)
        else:
            header = ",".join(f"out{n}" for n in range(outputs.shape[1]))
            np.savetxt(file, outputs, fmt="%d", delimiter=",", header=header, comments="")
