"""A user's design as a device. The adapter in rtl/templates/stuckat_user.v.j2 is its Verilog half."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from enum import IntEnum
from functools import cached_property
from pathlib import Path
from typing import Any, ClassVar, Self

import numpy as np

from stuckat.arrays import Array
from stuckat.errors import CheckError, InputError
from stuckat.faults.lists import Filter
from stuckat.faults.names import describe_faults
from stuckat.hardware.dut.places import RegisterPlace
from stuckat.hardware.dut.registers import RegisterMap
from stuckat.hardware.dut.wiring import Wiring
from stuckat.hardware.simulation.device import CocotbTop, Device, PlayScript, Workload
from stuckat.hardware.simulation.script import WORD_BITS, Script, StreamShape
from stuckat.hardware.tools.build import Build
from stuckat.rtl.sources import render
from stuckat.rtl.streams import Traffic
from stuckat.spec.fault import Fault
from stuckat.spec.golden import Run
from stuckat.spec.redundancy.codes import ALARM
from stuckat.spec.sites.site import Site

_FEWEST_SLOTS = 4
PLACE_WORDS = 2  # in an input beat that asks to read a register back
STATUS_WORDS = 2  # at the end of each output beat
# The lowest bit of each field of a command. The first four make up a place.
_SIGNAL, _INDEX, _OFFSET, _WIDTH, _FAULTY, _FAULT_FREE, _OPCODE = 0, 24, 56, 88, 96, 160, 240


class _AdapterOpcode(IntEnum):
    RELEASE = 0
    HOLD = 1
    READ_BACK = 2


@dataclass(frozen=True, eq=False)
class UserRtl(Device):
    """The adapter writes faulty words into the design's registers, through their hierarchical names."""

    wiring: Wiring
    registers: RegisterMap
    hold_slots: int = _FEWEST_SLOTS  # how many words can be faulty at once
    measured_cycles: int | None = None  # of one inference
    copy: int = 0  # of a word that has several places: the one that takes its fault
    template: ClassVar[str] = "stuckat_user.v"

    def with_each_place(self, faults: Sequence[Fault]) -> list[Device]:
        return [replace(self, copy=copy) if copy else self for copy in range(self.registers.copies(faults))]

    @property
    def is_protected(self) -> bool:
        return self.registers.is_protected

    @property
    def may_fetch_ahead(self) -> bool:
        return self.takes_faults and self.wiring.dut.keys.clock is not None

    @property
    def remembers_faults(self) -> bool:
        return self.has_assertions or self.is_protected

    @property
    def alarm_word(self) -> int:
        """Where an output beat has the alarm, if the design has one."""
        return self.wiring.scores.count + self.wiring.decisions.count

    def with_slots_for(self, fault_sets: Sequence[Sequence[Fault]]) -> Self:
        """The slots are a power of two, so that Verilator needs few builds."""
        most_faults = max([_FEWEST_SLOTS, *map(len, fault_sets)])
        return replace(self, hold_slots=1 << (most_faults - 1).bit_length())

    @property
    def streams(self) -> StreamShape:
        wiring = self.wiring
        return StreamShape(
            input_width=max(wiring.inputs.count, PLACE_WORDS),
            output_width=self.alarm_word + bool(wiring.dut.keys.output.alarm) + STATUS_WORDS,
            trace_width=1,
            beats_per_pattern=wiring.beats,
            cycles_per_pattern=self.measured_cycles or wiring.estimated_cycles,
            patience=wiring.patience,
            can_stall=wiring.dut.keys.output.ready is not None,
        )

    @property
    def workload(self) -> Workload:
        pipeline_interval = self.wiring.interval if self.wiring.dut.keys.output.valid is None else None
        return Workload(pipeline_interval or self.streams.cycles_per_pattern, self.wiring.network.parameters)

    @property
    def resettable(self) -> bool:
        return self.wiring.dut.keys.reset is not None

    @property
    def takes_faults(self) -> bool:
        return bool(self.registers.places)

    @property
    def top(self) -> CocotbTop:
        dut = self.wiring.dut
        network = replace(self.wiring.network, redundancy={})
        return CocotbTop(dut.keys.top, dut.write, (dut, network), dut.parameters)

    @property
    def mapped_sites(self) -> list[tuple[int, Site]]:
        return list(self.registers.places)

    @property
    def has_assertions(self) -> bool:
        return self.wiring.dut.has_assertions

    @property
    def stream_error_hint(self) -> str:
        wiring = self.wiring
        return (
            f"; by {wiring.dut.path}, a pattern goes in as {wiring.inputs} and comes out as "
            f"{wiring.scores if wiring.scores.count else wiring.decisions} within {wiring.patience:,} cycles "
            "(see the keys input.bits, output.bits, output.stays_valid and patience)"
        )

    @property
    def inapplicable_counts(self) -> list[str]:
        keys = self.wiring.dut.keys
        needs = {
            "held_words": self.takes_faults and not self.is_protected,
            "stall_cycles": keys.output.ready,
            "gap_cycles": keys.input.valid,
            "resets": keys.reset,
            "decision_ties": keys.output.decision,
        }
        counts = ["writes", "slots", *(count for count, feature in needs.items() if not feature)]
        if not self._shows_outputs:
            counts += ["overflows", "rounding_ties", "threshold_ties", "table_ends"]
        return counts

    @property
    def _shows_outputs(self) -> bool:
        return bool(self.wiring.scores.count) and self.wiring.dut.keys.output.holds == "outputs"

    def narrow_filter(self, keep: Filter) -> Filter:
        if not self.mapped_sites or not self.registers.unmapped_keys:
            return keep
        layers = keep.layers or sorted({k for k, _ in self.mapped_sites})
        parts = keep.parts or sorted({site.name for _, site in self.mapped_sites})
        needed_keys = {f"layer{k}.{part}" for k in layers for part in parts}
        for key in self.registers.unmapped_keys:
            if key in needed_keys:
                raise InputError(
                    f"{self.wiring.dut.path}: [registers] has no {key}; add it, or leave it out with --layer or --part"
                )
        return replace(keep, layers=layers, parts=parts)

    @property
    def caveats(self) -> list[str]:
        if not self.takes_faults:
            return [
                self.wiring.summary,
                "Its file has no [registers], so only the fault-free design was checked: no fault was tried.",
            ]
        unmapped = ", ".join(self.registers.unmapped_keys)
        not_faulted = [f"Not in [registers], and so not faulted: {unmapped}."] if unmapped else []
        return [self.wiring.summary, *not_faulted, *self.result_notes]

    @property
    def details(self) -> list[str]:
        if not self.takes_faults:
            return []
        count = len(self.registers.every_place)
        return [f"Its {count:,} registers were read back as the network's, and each fault as it ran."]

    @property
    def result_notes(self) -> list[str]:
        """On what its ports do not show."""
        notes = []
        if not self.wiring.decisions.count and self.wiring.network.decisions_per_pattern:
            notes.append("It has no decision port, so wrong decisions are counted on the model.")
        if not self._shows_outputs:
            notes.append("No port has its outputs, so any figure on their error is the model's.")
        return notes

    @cached_property
    def _signal_numbers(self) -> dict[str, int]:
        """The adapter's number for each signal that holds a register."""
        signals = dict.fromkeys(
            place.signal for place in self.registers.every_place if not place.is_in_driver
        )
        return {signal: number for number, signal in enumerate(signals)}

    def path_of(self, signal: str) -> str:
        """What the adapter calls it."""
        return f"user.{signal}"

    def _encode_place(self, place: RegisterPlace) -> int:
        signal = self._signal_numbers[place.signal]
        index = (place.word or 0) & 0xFFFF_FFFF  # it may be negative
        return signal << _SIGNAL | index << _INDEX | place.offset << _OFFSET | place.width << _WIDTH

    @property
    def template_values(self) -> dict[str, Any]:
        """Any more that its template needs."""
        return {}

    def write(self, folder: Path) -> Build:
        places = self.registers.every_place
        verilog = render(
            self.template,
            wiring=self.wiring,
            streams=self.streams,
            slots=self.hold_slots,
            signal_numbers=self._signal_numbers,
            path_of=self.path_of,
            arrays={place.signal for place in places if place.word is not None},
            widest_word=max([WORD_BITS, *(place.word_bits for place in places)]),
            **self.template_values,
        )
        build = self.wiring.dut.write(folder)
        adapter = build.home / "stuckat_dut.v"
        adapter.write_text(verilog)
        return build.with_sources(adapter)

    def start(self, script: Script) -> None:
        script.reset(self.wiring.reset_cycles)

    def words(self, x: Array) -> Array:
        spare_words = self.streams.input_width - self.wiring.inputs.count
        return np.pad(self.wiring.fields(x), ((0, 0), (0, spare_words)))

    def arm(self, faults: Sequence[Fault]) -> list[int]:
        commands = [_AdapterOpcode.RELEASE << _OPCODE]
        for word in self.registers.holds(faults, self.copy):
            operand = self._encode_place(word.place) | word.faulty << _FAULTY | word.fault_free << _FAULT_FREE
            commands.append(_AdapterOpcode.HOLD << _OPCODE | operand)
        return commands

    def check_faults_landed(self, faults: Sequence[Fault], beats: Array) -> None:
        """A beat ends with a checksum of the held words, and with the slot, from 1, of any that was lost."""
        held_words = self.registers.holds(faults, self.copy)
        checksums, lost_slots = beats[:, -STATUS_WORDS:].T
        expected_checksum = sum(word.faulty + 1 for word in held_words) % (1 << WORD_BITS)
        if lost_slots.any() or (checksums.view(np.uint64) != expected_checksum).any():
            name = held_words[lost_slots.max() - 1].name if lost_slots.any() else describe_faults(faults)
            raise CheckError(
                f"the fault on {name} did not land: its register in the design did not keep the faulty word"
            )

    def decode(self, patterns: int, beats: Array, traces: Array) -> Run:
        count = self.wiring.scores.count
        run = self.wiring.run(beats[:, :count], beats[:, count : self.alarm_word])
        if not self.wiring.dut.keys.output.alarm:
            return run
        alarms = beats[self.wiring.beats - 1 :: self.wiring.beats, self.alarm_word, None]
        if (alarms < 0).any():
            raise CheckError(f"the RTL drove X or Z on {self.wiring.dut.keys.output.alarm}")
        return replace(run, flags=ALARM * alarms, shown=(*run.shown, "flags"))

    def check_registers(self, play: PlayScript) -> None:
        if self.takes_faults:
            self.registers.check(*self.read_registers(play))

    def read_registers(self, play: PlayScript) -> tuple[Array, Array]:
        """The word in every place, once the design has had time to load them; and whether it is free of X and Z."""
        places = self.registers.every_place
        requests = np.zeros((len(places), self.streams.input_width), np.uint64)
        for request, place in zip(requests, places, strict=True):
            request[1], request[0] = divmod(self._encode_place(place), 1 << WORD_BITS)
        script = Script(replace(self.streams, beats_per_pattern=1, cycles_per_pattern=1, patience=4))
        self.start(script)
        loading_cycles = self.wiring.dut.keys.startup + self.registers.loading_cycles
        script.quiet("before its registers were read back", loading_cycles)
        script.configure([_AdapterOpcode.READ_BACK << _OPCODE])
        script.stream("while its registers were read back", requests.view(np.int64), len(places), Traffic())
        _, replies = play(script)
        words, is_known = replies.beats[:, -STATUS_WORDS:].T
        return words, is_known != 0

    def with_measured_cycles(self, play: PlayScript) -> "UserRtl":
        network = self.wiring.network
        x = np.full((1, network.inputs), network.input_format.max)
        script = Script(self.streams)
        self.start(script)
        for _ in range(2):  # the first may have to wait for the design's startup
            script.stream("with no fault", self.words(x), 1, Traffic())
        _, second = play(script)
        return replace(self, measured_cycles=max(second.summary.cycles, 1))
