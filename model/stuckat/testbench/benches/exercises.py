"""The drill's exercises, on stuckat_top or on a described design. testbench/drill/scripted.py is its twin."""

from typing import Any, Self

import cocotb

from stuckat.spec.redundancy.codes import ALARM
from stuckat.testbench.benches.bench import Bench, drill_test, findings, orders
from stuckat.testbench.benches.orders import CLOSING_CYCLES, Exercise, Observation
from stuckat.testbench.driver import Driver
from stuckat.testbench.monitor import Monitor
from stuckat.testbench.pins import known

_LIKELIEST_STALL = 0.8  # in each cycle, so that a beat waits a few of them


class ExerciseBench(Bench):
    def __init__(self, dut: Any) -> None:
        super().__init__(dut)
        self.driver = Driver(dut, *orders().subject, seed=orders().seed)
        self.monitor = Monitor(dut, *orders().subject, seed=orders().seed)

    @classmethod
    async def start(cls, dut: Any) -> Self:
        bench = cls(dut)
        await bench.driver.start()
        return bench

    async def _cut_short(self, exercise: Exercise) -> bool:
        """Reset while its patterns run. Says whether they had yet to end."""
        sending = cocotb.start_soon(self.driver.send(exercise.x))
        receiving = cocotb.start_soon(self.monitor.receive(len(exercise.x)))
        await self.driver.wait(exercise.cut)
        was_cut_short = not receiving.done()
        sending.cancel()
        receiving.cancel()
        await self.driver.reset(cycles=1)
        return was_cut_short

    async def play(self, exercise: Exercise) -> Observation:
        driver, monitor = self.driver, self.monitor
        driver.idle = exercise.traffic.gaps
        monitor.stall = min(exercise.traffic.stalls, _LIKELIEST_STALL)
        monitor.long_stall = exercise.traffic.long_stall
        if exercise.resets_first:
            await driver.reset()
        await driver.configure(write.command(orders().subject[0]) for write in exercise.writes)
        await driver.inject(exercise.faults)
        was_cut_short = exercise.cut > 0 and await self._cut_short(exercise)
        await monitor.expect_nothing(exercise.rest)

        driver.gap_cycles = monitor.stall_cycles = 0
        sending = cocotb.start_soon(driver.send(exercise.x))
        run = await monitor.receive(len(exercise.x))
        assert sending.done(), "the RTL gave all its outputs before it had taken all its inputs"
        if exercise.design.redundancy.self_check:  # every exercise with faults is followed by a reset
            is_flagged = (run.flags & ALARM).any()
            assert known(self.dut.alarm) == is_flagged, (
                "the RTL's alarm is high, although no check has failed"
            )
        return Observation(
            run, exercise.mismatch(run), driver.gap_cycles, monitor.stall_cycles, was_cut_short
        )


@drill_test(ExerciseBench)
async def every_exercise_equals_the_model(bench: ExerciseBench) -> None:
    for n, exercise in enumerate(orders().exercises):
        bench.trial = f"in exercise {n} of the drill: {exercise.about}"
        findings.observations.append(await bench.play(exercise))
    bench.trial = "at the end of the drill"
    await bench.monitor.expect_nothing(CLOSING_CYCLES)
    for observation in findings.observations:
        if observation.mismatch:
            raise observation.mismatch
