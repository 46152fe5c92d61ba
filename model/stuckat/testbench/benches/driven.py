"""A user's own driver, under each set of faults. hardware/simulation/driver_run.py starts it.

Each set has a cocotb test and a fresh import of the driver, so that no task or variable of the driver's outlives it.
"""

import operator
import pickle
import sys
import traceback
from collections.abc import Awaitable, Callable, Mapping, Sequence
from functools import cache, partial
from pathlib import Path
from typing import Any

import cocotb
import numpy as np
from cocotb.simtime import convert, get_sim_time
from cocotb.triggers import RisingEdge, SimTimeoutError, current_gpi_trigger, with_timeout

from stuckat.errors import CheckError, InputError, StuckatError
from stuckat.faults.names import describe_faults
from stuckat.hardware.dut.places import IN_DRIVER, RegisterPlace
from stuckat.hardware.dut.registers import RegisterMap
from stuckat.hardware.dut.takes import Pin, Take, pins_of
from stuckat.hardware.simulation.driver_run import JOB_FILE, RESULT_FILE, DriverJob, DriverResult, Sighting
from stuckat.spec.fault import Fault
from stuckat.testbench.backdoor import RegisterBackdoor
from stuckat.testbench.dut_ports import CYCLE_NS, DutPorts
from stuckat.testbench.injector import log_faults
from stuckat.testbench.pins import handle_at

_CLOSING_CYCLES = 3  # of a record, after its last take

job: DriverJob = pickle.loads(Path(JOB_FILE).read_bytes())
result = DriverResult()
described = job.wiring.dut
driver_name = described.keys.driver or ""
sys.path.append(str(job.driver_path.parent))  # so that the driver can import its neighbours


def _bits(handle: Any) -> str:
    """Past any spy of `DriverBench._record`."""
    return str(type(handle).get(handle))


class DriverBackdoor(RegisterBackdoor):
    """It also reaches the words that the driver holds, which are raw integers."""

    def __init__(self, top: Any, ports: DutPorts, registers: RegisterMap) -> None:
        super().__init__(top, ports, registers)
        self.driver: dict[str, Any] = {}  # its variables
        self._formats = {
            place.signal: site.format(job.design.fixed.layers[k])
            for (k, site), (places,) in registers.places.items()
            for place in places.values()
            if place.is_in_driver
        }

    def _row(self, place: RegisterPlace) -> Any:
        """The list or array that has the word."""
        try:
            row = handle_at(self.driver, place.signal.removeprefix(IN_DRIVER))
            operator.index(row[place.word])
        except (LookupError, TypeError):
            raise InputError(f"{driver_name} has no integer {place} once it is imported") from None
        return row

    def _peek(self, place: RegisterPlace) -> int | None:
        if not place.is_in_driver:
            return super()._peek(place)
        return int(self._formats[place.signal].word(np.array(self._row(place)[place.word], np.int64)))

    def _poke(self, values: Mapping[RegisterPlace, int]) -> None:
        for place, value in values.items():
            if place.is_in_driver:
                self._row(place)[place.word] = int(self._formats[place.signal].of_word(np.array(value)))
        super()._poke({place: value for place, value in values.items() if not place.is_in_driver})


class DriverBench:
    """It runs the clock and the reset, and holds the faults. The driver does the rest."""

    def __init__(self, top: Any) -> None:
        self._top = top
        self._ports = DutPorts(top, described)
        self._clock = top[described.clock]
        self._backdoor = DriverBackdoor(top, self._ports, RegisterMap(described, job.design))
        self._inputs, self._outputs = (
            {pin: handle_at(top[pin.port], pin.element) for pin in pins_of(described, kind)}
            for kind in ("input", "output")
        )
        self._period = convert(CYCLE_NS, "ns", to="step")
        self._first_edge = 0  # in steps too, which are whole numbers
        self._driver: dict[str, Any] = {}

    def _sighting(self, pin: Pin) -> Sighting:
        """What is read as the clock rises belongs to that edge, and anything later to the next."""
        cycle = (get_sim_time("step") - self._first_edge) // self._period
        is_at_edge = current_gpi_trigger() is RisingEdge(self._clock)
        return Sighting(cycle + (not is_at_edge), pin, _bits(self._outputs[pin]))

    async def _sample_pins(self) -> None:
        handles = self._inputs | self._outputs
        while True:
            await RisingEdge(self._clock)
            result.pins.append({pin: _bits(handle) for pin, handle in handles.items()})

    def _record(self) -> None:
        """The pins at each edge, and each read of an output: the driver's timing may depend on those."""

        def spy(pin: Pin, handle: Any) -> Any:
            result.reads.append(self._sighting(pin))
            return type(handle).get(handle)

        for pin, handle in self._outputs.items():
            handle.get = partial(spy, pin, handle)
        cocotb.start_soon(self._sample_pins())

    async def _within_patience(self, step: Awaitable[None], what: str) -> None:
        cycles = job.wiring.patience
        try:
            await with_timeout(cocotb.start_soon(step), cycles * CYCLE_NS, "ns")
        except SimTimeoutError:
            raise CheckError(
                f"the RTL hung: {what} had not ended after {cycles:,} cycles; see `patience`"
            ) from None

    async def _start(self, faults: Sequence[Fault], records: bool = False) -> None:
        self._driver = {"__name__": job.driver_path.stem, "__file__": str(job.driver_path)}
        exec(compile(described.driver, driver_name, "exec"), self._driver)
        self._backdoor.driver = self._driver
        if "infer" not in self._driver:
            raise InputError(f"{driver_name} has no `async def infer(dut, x, take)`")
        self._ports.start_clock()
        for pin, handle in self._inputs.items():
            handle.value = described.ties.get(pin.port, 0)
        self._ports.drive("reset", 1)
        await self._ports.cycles()  # for those writes to land before any fault's
        await (self._backdoor.inject(faults) if faults else self._backdoor.release())
        await self._ports.cycles(2)
        log_faults(describe_faults(faults) if faults else None)
        self._first_edge = get_sim_time("step") + self._period
        await self._ports.mid_cycle()
        if records:
            self._record()
        await self._ports.cycles(job.wiring.reset_cycles)
        self._ports.drive("reset", 0)
        await self._ports.cycles(described.keys.startup)
        if "setup" in self._driver:
            await self._within_patience(self._driver["setup"](self._top), "`setup`")

    def _pins_of(self, port: Any) -> list[Pin]:
        pins = [pin for pin, handle in self._outputs.items() if port is handle or port is self._top[pin.port]]
        if not pins:
            raise InputError(
                f"{driver_name}: take needs an output port of {described.keys.top}, as in take(dut.y)"
            )
        return pins

    async def _infer(self, n: int, x: list[int]) -> list[Sighting]:
        takes: list[Take] = []
        sightings: list[Sighting] = []

        def take(port: Any, decision: bool = False) -> None:
            for pin in self._pins_of(port):
                takes.append(Take(pin, bool(decision)))
                sightings.append(self._sighting(pin))

        await self._within_patience(self._driver["infer"](self._top, x, take), f"pattern {n}")
        result.takes = result.takes or takes
        if not takes or takes != result.takes:
            raise InputError(f"{driver_name} must take the same ports for every pattern, and at least one")
        return sightings

    async def read_back(self) -> None:
        registers = self._backdoor.registers
        if not registers.places:
            return
        await self._start(())
        if job.only_reads_registers:
            await self._ports.cycles(registers.loading_cycles)
            result.registers = self._backdoor.peek_all()
        else:
            await self._backdoor.read_back()

    async def run(self, faults: Sequence[Fault]) -> None:
        await self._start(faults, job.records)
        patterns = []
        for n, x in enumerate(job.x.tolist()):
            if job.records:
                result.pattern_starts.append(len(result.pins))
            patterns.append(await self._infer(n, x))
        await self._ports.cycles(_CLOSING_CYCLES)
        result.taken.append(patterns)


_bench = cache(DriverBench)


def _as_our_error(error: Exception) -> StuckatError:
    """A failed check of the driver's own fails the run, and any other exception is a mistake in the driver."""
    frames = [frame for frame in traceback.extract_tb(error.__traceback__) if frame.filename == driver_name]
    place = f"{driver_name}:{frames[-1].lineno}" if frames else driver_name
    if isinstance(error, StuckatError):
        return error
    kind = CheckError if isinstance(error, AssertionError) else InputError
    return kind(f"{place}: {type(error).__name__}: {' '.join(str(error).split())}")


async def _keep_result(step: Callable[[], Awaitable[None]], about: str, is_last: bool) -> None:
    try:
        if result.error is None:
            await step()
    except Exception as error:
        ours = _as_our_error(error)
        result.error = type(ours)(f"{ours}{about}")
        raise
    finally:
        if is_last:
            Path(RESULT_FILE).write_bytes(pickle.dumps(result))


@cocotb.test()
async def the_registers_hold_the_network(top: Any) -> None:
    await _keep_result(lambda: _bench(top).read_back(), "", is_last=False)


@cocotb.test()
@cocotb.parametrize(n=range(len(job.fault_sets)))
async def the_driver_runs_under_each_fault(top: Any, n: int) -> None:
    faults = job.fault_sets[n]
    about = f" (with {describe_faults(faults)})" if faults else ""
    await _keep_result(lambda: _bench(top).run(faults), about, is_last=n == len(job.fault_sets) - 1)
