"""What a simulator is told to do, and what it reports. The twin of harness/stuckat_player.v."""

from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from enum import IntEnum
from pathlib import Path
from typing import NamedTuple

import numpy as np

from stuckat.arrays import Array
from stuckat.errors import CheckError
from stuckat.rtl.streams import HUNG, SLACK, UNASKED, UNKNOWN, UNSTEADY, Traffic

WORD_BITS = 64  # the stimulus and the records are arrays of such words
_OPERAND_BITS = 248  # an instruction is its opcode, above an operand
#: The fields in the operand of a transfer, lowest first, with their widths.
_TRANSFER_FIELDS = {
    "first_address": 32,
    "end_address": 32,
    "beats": 32,
    "cycle_limit": 48,
    "seed": 32,
    "gap_chance": 8,
    "stall_chance": 8,
    "long_stall": 32,
}
_SHORT_STALL = 8  # cycles, at most
#: By the player's status.
_ERRORS = {
    1: HUNG + ": its outputs were not complete after {cycles} cycles",
    2: UNSTEADY,
    3: UNASKED,
    4: f"{UNKNOWN} on a valid or a ready",
}


class _Opcode(IntEnum):
    END = 0
    RESET = 1
    CONFIGURE = 2
    STREAM = 3
    CUT = 4
    QUIET = 5
    MARK = 6


@dataclass(frozen=True)
class StreamShape:
    """The size and timing of a device's streams. The three widths count 64-bit words."""

    input_width: int
    output_width: int
    trace_width: int
    beats_per_pattern: int
    cycles_per_pattern: int
    patience: int = 0  # the cycles after which a pattern has hung, if more than twice `cycles_per_pattern`
    can_stall: bool = True


class TransferSummary(NamedTuple):
    status: int  # 0, or a key of _ERRORS
    cycles: int
    beats: int
    traces: int
    gaps: int  # the cycles in which the device waited for an input
    stalls: int  # the cycles in which it waited with an output


class PlayerRecords(NamedTuple):
    """All that the player recorded. Each array is `[record, 64-bit word]`, with the lowest word first."""

    beats: Array
    traces: Array
    summaries: Array


class TransferResult(NamedTuple):
    beats: Array
    traces: Array
    summary: TransferSummary
    assertion: str | None  # the design's first failed assertion under the faults then in place


class _Transfer(NamedTuple):
    opcode: _Opcode
    about: str  # for an error message
    mark: int  # labels its faults in the log; 0 if it has none


def _hex_lines(rows: Array) -> str:
    text = rows[:, ::-1].astype(">i8").tobytes().hex()
    digits = rows.shape[1] * WORD_BITS // 4
    return "".join(text[start : start + digits] + "\n" for start in range(0, len(text), digits))


class Script:
    """The player's instructions and stimulus. It never holds an expected value.

    `stream`, `cut` and `quiet` each add a transfer, and return its index in the list that `results` gives.
    """

    def __init__(self, shape: StreamShape) -> None:
        self.shape = shape
        self.instructions: list[int] = []
        self.cycles = 0  # an estimate, for the timeout
        self._stimulus: list[Array] = []
        self._address_by_id: dict[int, int] = {}  # so that an array which is sent again is stored once
        self._transfers: list[_Transfer] = []
        self._mark = 0

    def _add(self, opcode: _Opcode, operand: int = 0) -> None:
        self.instructions.append(opcode << _OPERAND_BITS | operand % (1 << _OPERAND_BITS))

    def reset(self, cycles: int = 1) -> None:
        """A reset removes every fault."""
        self._add(_Opcode.RESET, cycles)
        self.cycles += cycles
        if self._mark:
            self._mark = 0
            self._add(_Opcode.MARK)

    def mark_faulty(self) -> None:
        """From here to the next mark or reset, a failed assertion means that the design noticed a fault."""
        self._mark = len(self.instructions) + 1
        self._add(_Opcode.MARK, self._mark)

    def configure(self, commands: Iterable[int]) -> None:
        for command in commands:
            self._add(_Opcode.CONFIGURE, command)
            self.cycles += 1

    def _add_transfer(self, opcode: _Opcode, about: str, **fields: int) -> int:
        operand = 0
        for name, bits in reversed(_TRANSFER_FIELDS.items()):
            operand = operand << bits | fields.get(name, 0) % (1 << bits)
        self._add(opcode, operand)
        self._transfers.append(_Transfer(opcode, about, self._mark))
        return len(self._transfers) - 1

    def _sending_fields(self, words: Array, traffic: Traffic) -> dict[str, int]:
        """Store the words in the stimulus, and return the fields of a transfer that sends them."""
        if id(words) not in self._address_by_id:
            self._address_by_id[id(words)] = sum(map(len, self._stimulus))
            self._stimulus.append(words)
        address = self._address_by_id[id(words)]
        return {
            "first_address": address,
            "end_address": address + len(words),
            "seed": int(np.random.SeedSequence(traffic.seed).generate_state(1)[0]),
            "gap_chance": round(255 * traffic.gaps),
            "stall_chance": round(255 * traffic.stalls) if self.shape.can_stall else 0,
            "long_stall": traffic.long_stall if self.shape.can_stall else 0,
        }

    def stream(self, about: str, words: Array, patterns: int, traffic: Traffic) -> int:
        """Send `words[input beat, 64-bit word]`, which hold so many patterns, and record all their outputs."""
        beats = patterns * self.shape.beats_per_pattern
        cycles = patterns * self.shape.cycles_per_pattern
        expected_gaps = round(len(words) * traffic.gaps / (1 - traffic.gaps))
        most_stalls = beats * max(traffic.long_stall, _SHORT_STALL)
        self.cycles += cycles + expected_gaps + most_stalls // 3
        limit = max(2 * cycles, patterns * self.shape.patience) + 4 * expected_gaps + most_stalls + SLACK
        fields = self._sending_fields(words, traffic)
        return self._add_transfer(_Opcode.STREAM, about, beats=beats, cycle_limit=limit, **fields)

    def cut(self, about: str, words: Array, cycles: int, traffic: Traffic) -> int:
        """Send for so many cycles and then reset, whatever the device is doing. Its outputs are thrown away."""
        index = self._add_transfer(
            _Opcode.CUT, about, cycle_limit=cycles, **self._sending_fields(words, traffic)
        )
        self.reset()
        self.cycles += cycles
        return index

    def quiet(self, about: str, cycles: int) -> int:
        """Send nothing. Any output is an error."""
        self.cycles += cycles
        return self._add_transfer(_Opcode.QUIET, about, cycle_limit=cycles)

    @property
    def stimulus_lines(self) -> int:
        return sum(map(len, self._stimulus)) + 1

    def write(self, folder: Path) -> None:
        """Both files end with a spare line, where the player's address comes to rest."""
        instructions = [*self.instructions, _Opcode.END, _Opcode.END]
        (folder / "script.hex").write_text("".join(f"{instruction:064x}\n" for instruction in instructions))
        spare_line = self._stimulus[0][:1]
        (folder / "stimulus.hex").write_text(_hex_lines(np.vstack([*self._stimulus, spare_line])))

    def results(self, records: PlayerRecords, assertion_by_mark: Mapping[str, str]) -> list[TransferResult]:
        """Split the records by transfer. Raises `CheckError` if the device broke a rule of its streams."""
        results = []
        first_beat = first_trace = 0
        summaries = records.summaries.tolist()
        for n, row in enumerate(summaries):
            summary = TransferSummary(*row)
            transfer = self._transfers[min(n, len(self._transfers) - 1)]  # an error may follow the last one
            if summary.status:
                raise CheckError(
                    f"{_ERRORS[summary.status].format(cycles=summary.cycles)} ({transfer.about})"
                )
            is_cut = transfer.opcode is _Opcode.CUT  # its outputs are counted, but not recorded
            beats = slice(first_beat, first_beat if is_cut else first_beat + summary.beats)
            traces = slice(first_trace, first_trace if is_cut else first_trace + summary.traces)
            assertion = assertion_by_mark.get(str(transfer.mark))
            results.append(TransferResult(records.beats[beats], records.traces[traces], summary, assertion))
            first_beat, first_trace = beats.stop, traces.stop
        if len(summaries) != len(self._transfers):
            raise CheckError(f"the simulator ended after {len(summaries)} of its {len(self._transfers)} runs")
        if first_trace != len(records.traces):
            raise CheckError("the RTL gave words of trace between inferences")
        return results
