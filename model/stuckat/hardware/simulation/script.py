"""What a simulator is told to do, and what it reports. The twin of harness/stuckat_player.v."""

from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field, replace
from enum import IntEnum
from pathlib import Path
from typing import NamedTuple

import numpy as np

from stuckat.arrays import Array
from stuckat.errors import CheckError
from stuckat.rtl.streams import HUNG, SLACK, UNASKED, UNKNOWN, UNSTEADY, Traffic

_OP_SHIFT = 248
_SHORT_STALL = 8  # cycles, at most


class _Op(IntEnum):
    END = 0
    RESET = 1
    CONFIGURE = 2
    STREAM = 3
    CUT = 4
    QUIET = 5
    MARK = 6


_ERRORS = {
    1: HUNG + ": its outputs were not complete after {cycles} cycles",
    2: UNSTEADY,
    3: UNASKED,
    4: f"{UNKNOWN} on a valid or a ready",
}


@dataclass(frozen=True)
class Streams:
    """An input word, an output beat and a trace record are each so many 64-bit words wide."""

    word: int
    beat: int
    trace: int
    beats_per_pattern: int
    cycles_per_pattern: int
    patience: int = 0  # the cycles after which one pattern has hung, if that is more than twice as many
    can_stall: bool = True


class Summary(NamedTuple):
    """Of one stream. `gaps` and `stalls` are the cycles in which the device really waited."""

    status: int
    cycles: int
    beats: int
    traces: int
    gaps: int
    stalls: int


class Records(NamedTuple):
    """Each is `[record, 64-bit word]`, with the lowest word first."""

    beats: Array
    traces: Array
    summaries: Array


class Played(NamedTuple):
    beats: Array
    traces: Array
    summary: Summary
    assertion: (
        str | None
    )  # the first of the design's own that failed, under the faults that were then in place


def _hex_lines(rows: Array) -> str:
    text, digits = rows[:, ::-1].astype(">i8").tobytes().hex(), 16 * rows.shape[1]
    return "".join(text[start : start + digits] + "\n" for start in range(0, len(text), digits))


@dataclass
class Script:
    """It holds stimulus and commands, and never an expected value.

    Each stream, cut and quiet spell returns its place in `played`.
    """

    streams: Streams
    steps: list[int] = field(default_factory=list)
    cycles: int = 0  # nominal
    _words: list[Array] = field(default_factory=list)
    _places: dict[int, int] = field(default_factory=dict)
    _spells: list[tuple[_Op, str, int]] = field(
        default_factory=list
    )  # each with what it is about, and its mark
    _mark: int = 0

    def _add(self, op: _Op, *fields: tuple[int, int]) -> None:
        """Each field is a value and its width, the lowest first."""
        word = 0
        for value, bits in reversed(fields):
            word = word << bits | value & ((1 << bits) - 1)
        self.steps.append(op << _OP_SHIFT | word)

    def reset(self, cycles: int = 1) -> None:
        """It removes every fault."""
        self._add(_Op.RESET, (cycles, 32))
        self.cycles += cycles
        if self._mark:
            self._mark = 0
            self._add(_Op.MARK)

    def mark_faulty(self) -> None:
        """From here to the next mark or reset, an assertion that fails is the design noticing a fault."""
        self._mark = len(self.steps) + 1
        self._add(_Op.MARK, (self._mark, 32))

    def configure(self, commands: Iterable[int]) -> None:
        for command in commands:
            self._add(_Op.CONFIGURE, (command, _OP_SHIFT))
            self.cycles += 1

    def _spell(self, op: _Op, about: str, *fields: tuple[int, int]) -> int:
        self._add(op, *fields)
        self._spells.append((op, about, self._mark))
        return len(self._spells) - 1

    def _stream(self, op: _Op, about: str, words: Array, beats: int, cycles: int, traffic: Traffic) -> int:
        if id(words) not in self._places:
            self._places[id(words)] = sum(map(len, self._words))
            self._words.append(words)
        traffic = traffic if self.streams.can_stall else replace(traffic, stalls=0, long_stall=0)
        first, seed = self._places[id(words)], int(np.random.SeedSequence(traffic.seed).generate_state(1)[0])
        where = ((first, 32), (first + len(words), 32), (beats, 32), (cycles, 48))
        chances = ((round(255 * traffic.gaps), 8), (round(255 * traffic.stalls), 8), (traffic.long_stall, 32))
        return self._spell(op, about, *where, (seed, 32), *chances)

    def stream(self, about: str, words: Array, patterns: int, traffic: Traffic) -> int:
        """Send so many patterns as `words[n, 64-bit word]`, and take all their outputs."""
        beats, cycles = patterns * self.streams.beats_per_pattern, patterns * self.streams.cycles_per_pattern
        late = round(len(words) * traffic.gaps / (1 - traffic.gaps))
        longest = beats * max(traffic.long_stall, _SHORT_STALL)
        self.cycles += cycles + late + longest // 3
        limit = max(2 * cycles, patterns * self.streams.patience) + 4 * late + longest + SLACK
        return self._stream(_Op.STREAM, about, words, beats, limit, traffic)

    def cut(self, about: str, words: Array, cycles: int, traffic: Traffic) -> int:
        """Send for so many cycles and then reset, whatever the device is doing. Its outputs are thrown away."""
        place = self._stream(_Op.CUT, about, words, 0, cycles, traffic)
        self.reset()
        self.cycles += cycles
        return place

    def quiet(self, about: str, cycles: int) -> int:
        """Send nothing. Any output is an error."""
        self.cycles += cycles
        return self._spell(_Op.QUIET, about, (0, 96), (cycles, 48))

    @property
    def stimulus_lines(self) -> int:
        """Both its files have a spare line at the end, where the player's address comes to rest."""
        return sum(map(len, self._words)) + 1

    def write(self, folder: Path) -> None:
        (folder / "script.hex").write_text(
            "".join(f"{step:064x}\n" for step in (*self.steps, _Op.END, _Op.END))
        )
        (folder / "stimulus.hex").write_text(_hex_lines(np.vstack([*self._words, self._words[0][:1]])))

    def played(self, records: Records, assertions: Mapping[str, str]) -> list[Played]:
        """What each stream, cut or quiet spell gave. Raises `CheckError` if the device broke the streams' rules.

        `assertions` are those that failed, by their marks.
        """
        results, beat, trace = [], 0, 0
        summaries = [Summary(*row) for row in records.summaries.tolist()]
        for n, summary in enumerate(summaries):
            op, about, mark = self._spells[min(n, len(self._spells) - 1)]
            if summary.status:
                raise CheckError(f"{_ERRORS[summary.status].format(cycles=summary.cycles)} ({about})")
            beats, traces = (0, 0) if op is _Op.CUT else (summary.beats, summary.traces)
            own_beats = records.beats[beat : beat + beats]
            own_traces = records.traces[trace : trace + traces]
            results.append(Played(own_beats, own_traces, summary, assertions.get(str(mark))))
            beat, trace = beat + beats, trace + traces
        if len(summaries) != len(self._spells):
            raise CheckError(f"the simulator ended after {len(summaries)} of its {len(self._spells)} runs")
        if trace != len(records.traces):
            raise CheckError("the RTL gave words of trace between inferences")
        return results
