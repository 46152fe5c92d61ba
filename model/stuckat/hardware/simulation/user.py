"""A design of the user's own, as a device under test. rtl/templates/stuckat_user.v.j2 is its other half."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from enum import IntEnum
from functools import cached_property
from pathlib import Path

import numpy as np

from stuckat.arrays import Array
from stuckat.errors import CheckError, InputError
from stuckat.faults.lists import Filter
from stuckat.faults.names import listed
from stuckat.hardware.dut.registers import Place, RegisterMap
from stuckat.hardware.dut.wiring import Wiring
from stuckat.hardware.simulation.device import Device, Player, Top
from stuckat.hardware.simulation.script import Script, Streams
from stuckat.hardware.tools.build import Build
from stuckat.rtl.sources import render
from stuckat.rtl.streams import Traffic
from stuckat.spec.fault import Fault
from stuckat.spec.golden import Run
from stuckat.spec.sites.site import Site

_FEWEST_SLOTS = 4
_PLACE_WORDS = 2


class _Op(IntEnum):
    RELEASE = 0
    HOLD = 1
    READ_BACK = 2


@dataclass(frozen=True, eq=False)
class UserRtl(Device):
    """Faults get in through hierarchical names. It holds up to `words_held` words at once."""

    wiring: Wiring
    registers: RegisterMap
    words_held: int = _FEWEST_SLOTS
    cycles: int | None = None  # of one inference, once that was measured

    def for_sets(self, fault_sets: Sequence[Sequence[Fault]]) -> "UserRtl":
        return replace(
            self, words_held=max(_FEWEST_SLOTS, 1 << (max(map(len, fault_sets), default=1) - 1).bit_length())
        )

    @property
    def streams(self) -> Streams:
        wiring, keys = self.wiring, self.wiring.dut.keys
        return Streams(
            word=max(wiring.inputs.count, _PLACE_WORDS),
            beat=wiring.scores.count + wiring.decisions.count + 2,
            trace=1,
            beats_per_pattern=wiring.beats,
            cycles_per_pattern=self.cycles or wiring.known_cycles + wiring.guessed_latency,
            patience=wiring.patience,
            can_stall=keys.output.ready is not None,
        )

    @property
    def work(self) -> tuple[float, float]:
        streams, wiring = self.streams, self.wiring
        is_piped = wiring.interval is not None and wiring.dut.keys.output.valid is None
        return (wiring.interval or 1) if is_piped else streams.cycles_per_pattern, wiring.network.parameters

    @property
    def resettable(self) -> bool:
        return self.wiring.dut.keys.reset is not None

    @property
    def takes_faults(self) -> bool:
        return bool(self.registers.places)

    @property
    def top(self) -> Top:
        dut, network = self.wiring.dut, replace(self.wiring.network, redundancy={})
        return Top(dut.keys.top, dut.write, (dut, network), dut.parameters)

    @property
    def held_sites(self) -> list[tuple[int, Site]]:
        return list(self.registers.places)

    @property
    def has_assertions(self) -> bool:
        return self.wiring.dut.has_assertions

    @property
    def advice(self) -> str:
        wiring = self.wiring
        return (
            f"; by {wiring.dut.path}, a pattern goes in as {wiring.inputs} and comes out as "
            f"{wiring.scores if wiring.scores.count else wiring.decisions} within {self.streams.patience:,} cycles "
            "(see the keys input.bits, output.bits, output.stays_valid and patience)"
        )

    @property
    def lacks(self) -> list[str]:
        keys = self.wiring.dut.keys
        has = {
            ("writes", "slots"): False,
            ("held_words",): self.takes_faults,
            ("stall_cycles",): keys.output.ready,
            ("gap_cycles",): keys.input.valid,
            ("resets",): keys.reset,
            ("decision_ties",): keys.output.decision,
            ("overflows", "rounding_ties", "threshold_ties", "table_ends"): self._shows_outputs,
        }
        return [name for names, given in has.items() if not given for name in names]

    @property
    def _shows_outputs(self) -> bool:
        return bool(self.wiring.scores.count) and self.wiring.dut.keys.output.holds == "outputs"

    def reach(self, keep: Filter) -> Filter:
        mapped, dut = [(k, site.name) for k, site in self.registers.places], self.wiring.dut
        if not mapped or not self.registers.unmapped:
            return keep
        layers, parts = (
            keep.layers or sorted({k for k, _ in mapped}),
            keep.parts or sorted({p for _, p in mapped}),
        )
        if gaps := [
            key for key in self.registers.unmapped if key in {f"layer{k}.{p}" for k in layers for p in parts}
        ]:
            raise InputError(
                f"{dut.path}: [registers] has no {gaps[0]}; add it, or leave it out with --layer or --part"
            )
        return replace(keep, layers=layers, parts=parts)

    @property
    def notes(self) -> list[str]:
        notes, registers = [self.wiring.summary], self.registers
        if not registers.places:
            return [
                *notes,
                "Its file has no [registers], so only the fault-free design was checked: no fault was tried.",
            ]
        notes.append(
            f"Its {len(registers.every_place):,} registers were read back as the network's, and each fault as it ran."
        )
        if registers.unmapped:
            notes.append(f"Not in [registers], and so not faulted: {', '.join(registers.unmapped)}.")
        if not self.wiring.decisions.count and self.wiring.network.decisions_per_pattern:
            notes.append("It has no decision port, so wrong decisions are counted on the model.")
        if not self._shows_outputs:
            notes.append("No port has its outputs, so any figure on their error is the model's.")
        return notes

    @cached_property
    def _signals(self) -> dict[str, bool]:
        """Each that holds a register, and whether it is an array."""
        return {place.signal: place.word is not None for place in self.registers.every_place}

    @cached_property
    def _numbers(self) -> dict[str, int]:
        return {signal: number for number, signal in enumerate(self._signals)}

    def _address(self, place: Place) -> int:
        index = (place.word or 0) & 0xFFFF_FFFF
        return self._numbers[place.signal] | index << 24 | place.offset << 56 | place.width << 88

    def write(self, folder: Path) -> Build:
        dut = self.wiring.dut
        build = dut.write(folder)
        adapter = build.home / "stuckat_dut.v"
        adapter.write_text(
            render(
                "stuckat_user.v",
                dut=dut,
                keys=dut.keys,
                wiring=self.wiring,
                parameters=dut.parameters,
                word=self.streams.word,
                slots=self.words_held,
                signals=self._signals,
                wide=max([64, *(place.word_bits for place in self.registers.every_place)]),
            )
        )
        return build.with_sources(adapter)

    def start(self, script: Script) -> None:
        script.reset(self.wiring.reset_cycles)

    def words(self, x: Array) -> Array:
        fields = self.wiring.fields(x)
        return np.pad(fields, ((0, 0), (0, self.streams.word - fields.shape[1])))

    def arm(self, faults: Sequence[Fault]) -> list[int]:
        holds = (
            self._address(h.place) | h.faulty << 96 | h.sound << 160 for h in self.registers.holds(faults)
        )
        return [_Op.RELEASE << 240, *(_Op.HOLD << 240 | hold for hold in holds)]

    def confirm(self, faults: Sequence[Fault], beats: Array) -> None:
        holds, (evidence, lost) = self.registers.holds(faults), beats[:, -2:].T
        if (
            lost.any()
            or (evidence.view(np.uint64) != sum(hold.faulty + 1 for hold in holds) % (1 << 64)).any()
        ):
            name = holds[lost.max() - 1].name if lost.any() else listed(faults)
            raise CheckError(
                f"the fault on {name} did not land: its register in the design did not keep the faulty word"
            )

    def decode(self, patterns: int, beats: Array, traces: Array) -> Run:
        count = self.wiring.scores.count
        return self.wiring.run(beats[:, :count], beats[:, count:-2])

    def examine(self, play: Player) -> None:
        """Read every register back, once the design has had time to load them."""
        if not (places := self.registers.every_place):
            return
        words = np.zeros((len(places), self.streams.word), np.uint64)
        words[:, :_PLACE_WORDS] = [divmod(self._address(place), 1 << 64)[::-1] for place in places]
        script = Script(replace(self.streams, beats_per_pattern=1, cycles_per_pattern=1, patience=4))
        self.start(script)
        waking = self.wiring.dut.keys.startup + self.registers.loading_cycles
        script.quiet("before its registers were read back", waking)
        script.configure([_Op.READ_BACK << 240])
        stream = script.stream(
            "while its registers were read back", words.view(np.int64), len(places), Traffic()
        )
        read, known = play(script)[stream].beats[:, -2:].T
        self.registers.check(read, known != 0)

    def timed(self, play: Player) -> "UserRtl":
        script, network = Script(self.streams), self.wiring.network
        self.start(script)
        x = np.full((1, network.inputs), network.input_format.max)
        streams = [script.stream("with no fault", self.words(x), 1, Traffic()) for _ in range(2)]
        return replace(self, cycles=max(play(script)[streams[-1]].summary.cycles, 1))
