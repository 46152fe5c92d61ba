"""A user's design that has a driver of their own: under cocotb, or as a replay of one such run."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Any, ClassVar

import numpy as np

from stuckat.arrays import Array
from stuckat.errors import CheckError
from stuckat.hardware.dut.registers import words_and_known
from stuckat.hardware.dut.takes import DriverWiring
from stuckat.hardware.simulation.device import PlayScript, Workload
from stuckat.hardware.simulation.driver_run import SECONDS_PER_CYCLE, DriverJob, run_driver, run_job
from stuckat.hardware.simulation.pin_record import PinRecord
from stuckat.hardware.simulation.script import StreamShape
from stuckat.hardware.simulation.user_rtl import PLACE_WORDS, STATUS_WORDS, UserRtl
from stuckat.spec.compare import differing_patterns
from stuckat.spec.fault import Fault
from stuckat.spec.golden import Run


@dataclass(frozen=True, eq=False)
class DrivenRtl(UserRtl):
    """It has streams once it has a `record`. A beat holds a pattern's results, and whether the run is on course."""

    wiring: DriverWiring
    record: PinRecord | None = None
    recorded_x: Array | None = None
    template: ClassVar[str] = "stuckat_replay.v"
    can_be_drilled: ClassVar[bool] = False

    def recorded(self, x: Array) -> "DrivenRtl":
        """With a record of the driver's fault-free run on these encoded patterns."""
        if self.recorded_x is not None and np.array_equal(x, self.recorded_x):
            return self
        job = DriverJob(self.wiring, self.registers.design, x, [()], records=True)
        record = PinRecord(run_driver(job))
        return replace(self, wiring=record.driven.wiring, record=record, recorded_x=x)

    def can_replay(self, faults: Sequence[Fault]) -> bool:
        """A word that the driver holds changes what it sends."""
        return not any(word.place.is_in_driver for word in self.registers.holds(faults))

    @property
    def _record(self) -> PinRecord:
        assert self.record is not None
        return self.record

    @property
    def may_fetch_ahead(self) -> bool:
        """No harm comes of that, since the reset comes after the faults."""
        return False

    @property
    def remembers_faults(self) -> bool:
        return True

    @property
    def workload(self) -> Workload:
        return Workload(self.wiring.estimated_cycles, self.wiring.network.parameters)

    @property
    def driver_seconds(self) -> float:
        return SECONDS_PER_CYCLE * self.wiring.estimated_cycles

    @property
    def streams(self) -> StreamShape:
        cycles, width = self._record.words.shape
        return StreamShape(
            input_width=max(width, PLACE_WORDS),
            output_width=self.alarm_word + 1 + STATUS_WORDS,
            trace_width=1,
            beats_per_pattern=1,
            cycles_per_pattern=-(-cycles // len(self._record.driven.result.pattern_starts)),
            patience=cycles,
            can_stall=False,
        )

    @property
    def stream_error_hint(self) -> str:
        return ""

    @property
    def result_notes(self) -> list[str]:
        notes = ["What the driver does not take, of the outputs and the decisions, is the model's."]
        if keys := self.registers.keys_in_driver:
            notes.append(f"The driver holds {', '.join(keys)}, so those faults are in words that it sends.")
        return notes

    @property
    def template_values(self) -> dict[str, Any]:
        return {"record": self._record, "held_ports": self._held_ports}

    @property
    def _held_ports(self) -> set[str]:
        """The inputs that carry weights or biases. In a simulation they are registers of the adapter."""
        names = {place.signal.partition("[")[0] for place in self.registers.every_place}
        return names & self.wiring.dut.ties.keys()

    def path_of(self, signal: str) -> str:
        name, bracket, indices = signal.partition("[")
        if name not in self._held_ports:
            return super().path_of(signal)
        return f"port_{list(self.wiring.dut.found.ports).index(name)}{bracket}{indices}"

    def words(self, x: Array) -> Array:
        words = self._record.words
        return np.pad(words, ((0, 0), (0, self.streams.input_width - words.shape[1])))

    def decode(self, patterns: int, beats: Array, traces: Array) -> Run:
        """A replay that strayed shows nothing."""
        count = self.wiring.scores.count
        run = self.wiring.run(beats[:, :count], beats[:, count : self.alarm_word])
        return run if beats[:, self.alarm_word].all() else replace(run, shown=())

    def read_registers(self, play: PlayScript) -> tuple[Array, Array]:
        no_patterns = np.zeros((0, self.wiring.network.inputs), np.int64)
        job = DriverJob(self.wiring, self.registers.design, no_patterns, [()], only_reads_registers=True)
        result, _ = run_job(job)
        return words_and_known(result.registers)

    def check_registers(self, play: PlayScript) -> None:
        """Every run of the driver begins with that."""

    def check_replay(self, replayed: Run) -> None:
        """Without a fault, it must give what the driver took."""
        (driven,) = self._record.driven.runs
        if not replayed.shown or differing_patterns(self.wiring.network, driven, replayed).any():
            raise CheckError(
                f"a replay of {self.wiring.dut.keys.driver}'s pins differs from its own run, with no fault. "
                "It may write a signal that is no port, or act between clock edges; or the design may depend on an X"
            )
