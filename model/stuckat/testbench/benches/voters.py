"""The drill of the votes of TMR and n-MR. Each copy and each output path is upset in turn. No output may change."""

from collections.abc import Sequence
from contextlib import nullcontext
from dataclasses import replace
from itertools import product
from typing import Any

import cocotb
from cocotb.triggers import FallingEdge, RisingEdge

from stuckat.rtl import paths
from stuckat.spec.fault import Fault
from stuckat.spec.golden import RUN_ARRAYS, Run, Trace
from stuckat.spec.sites.catalog import SCALES, TABLE, THRESHOLD, WEIGHT
from stuckat.testbench.benches.bench import TopBench, bench_result, drill_test, in_copies
from stuckat.testbench.scoreboard import Scoreboard

#: All that a core gives to the logic which the copies share.
_CORE_OUTPUTS = (
    "pipeline.sequencer.in_ready",
    *(f"result_stage.{name}" for name in ("result_valid", "result_last", "trace_valid", "flags", "result")),
)
#: All that a restart must set right.
_CORE_STATE = (
    *(
        f"pipeline.sequencer.{name}"
        for name in ("layer", "row", "source", "lane", "unit", "in_flight", "pause")
    ),
    *(f"pipeline.{name}" for name in ("fetch_at", "first_at", "drain_at", "hidden_at")),
    *(f"result_stage.{name}" for name in ("units_done", "acc_waiting", "flags")),
)
#: All that an output path gives to the other paths, to its copies and to the last voter.
_PATH_OUTPUTS = (
    *("control.state", "restart", "take", "in_ready", "trace_valid", "out_valid", "out_last", "raw"),
    *("acc", "decider.decision", "outvoted", "flags", "stage_flags"),
)
_PATHS = 3
_LEVELS = (0, 1)


class VoterBench(TopBench):
    async def expect_outvoted(
        self, stuck: Sequence[str], level: int, upset_copies: Sequence[int] = (), faults: Sequence[Fault] = ()
    ) -> None:
        """Two inferences while these signals are stuck, under gaps and stalls; and one after, in which all agree."""
        signals = list(map(self.signal, stuck))
        await FallingEdge(self.dut.clk)
        for signal in signals:
            self.injector.stick(signal, (1 << len(signal)) - 1 if level else 0)
        self.driver.idle = 0.2
        self.monitor.stall = 0.5
        await self.check(self.patterns(len(self.within_budget(range(2)))), faults, upset_copies)
        await FallingEdge(self.dut.clk)
        self.injector.unstick()
        await self.driver.wait(2)
        self.trial += ", and then freed"
        await self.check(self.patterns(1), faults)

    def state_registers(self, copy: int) -> list[Any]:
        return [self.signal(f"{paths.core(copy)}.{name}") for name in _CORE_STATE]

    def scramble(self, registers: Sequence[Any]) -> None:
        for register in registers:
            self.injector.flip(register, 1 | self.random_below(1 << min(len(register), 32)))

    def flagged_faults(self) -> list[Fault]:
        """In every copy: a word that a code corrects and, if there is another row, one that it cannot."""
        if not self.design.redundancy.is_coded:
            return []
        last = self.network.last
        faults = self.bit_flips(WEIGHT, 0, (0, 0), [self.network.layers[0].weight_format.bits - 1])
        if self.layout.geometry.first_row[-1] > 1:
            index = (self.network.outputs - 1, self.network.layers[last].fan_in - 1)
            faults += self.bit_flips(WEIGHT, last, index, range(min(WEIGHT.bits(self.design, last), 2)))
        return in_copies(faults, range(self.layout.copies))


def _of_pattern(run: Run, n: int) -> Run:
    rows = slice(n, n + 1)
    traces = [Trace(trace.accumulators[rows], trace.hidden[rows]) for trace in run.copies]
    return replace(run, copies=traces, **{name: getattr(run, name)[rows] for name in RUN_ARRAYS})


@drill_test(VoterBench, "copy_upsets")
async def a_minority_of_stuck_copies_is_outvoted(bench: VoterBench) -> None:
    """Their handshakes, flags and results. Those stuck at 0 must not hide the flags of the others."""
    copies = bench.layout.copies
    for first, level in bench.within_budget(list(product(range(copies), _LEVELS)), least=6):
        minority = [(first + n) % copies for n in range(copies // 2)]
        stuck = [f"{paths.core(copy)}.{name}" for copy in minority for name in _CORE_OUTPUTS]
        faults = [] if level else bench.flagged_faults()
        async with bench.bits_flipped(faults) if faults else nullcontext():
            bench.trial = f"the handshakes, flags and result of copy {first} stuck at {level}"
            await bench.expect_outvoted(stuck, level, minority, faults)
        bench_result.counts["copy_upsets"] += 1


@drill_test(VoterBench, "copy_upsets")
async def an_upset_copy_is_in_step_by_the_next_inference(bench: VoterBench) -> None:
    """The two inferences run back to back."""

    async def upset(registers: Sequence[Any]) -> None:
        await RisingEdge(bench.dut.trace_valid)
        await FallingEdge(bench.dut.clk)
        bench.scramble(registers)

    scoreboard = Scoreboard(bench.design)
    for copy in bench.within_budget(range(bench.layout.copies), least=3):
        bench.trial = f"an upset of the control of copy {copy}"
        cocotb.start_soon(upset(bench.state_registers(copy)))
        x = bench.patterns(2)
        run = await bench.infer(x, [copy])
        scoreboard.check(x[:1], _of_pattern(run, 0), upset_copies=[copy])
        bench.trial += ", in the inference before"
        scoreboard.check(x[1:], _of_pattern(run, 1))
        bench_result.counts["copy_upsets"] += 1


@drill_test(VoterBench, "copy_upsets")
async def idle_copies_are_held_at_their_start(bench: VoterBench) -> None:
    bench.trial = "an upset of the control of every copy, while no input comes"
    await bench.check(bench.patterns(1))
    await bench.driver.wait(2)
    await FallingEdge(bench.dut.clk)
    for copy in range(bench.layout.copies):
        bench.scramble(bench.state_registers(copy))
    await bench.driver.wait(2)
    await bench.check(bench.patterns(1))
    bench_result.counts["copy_upsets"] += 1


@drill_test(VoterBench, "control_upsets")
async def each_output_path_is_outvoted(bench: VoterBench) -> None:
    """It takes its own copies with it. The other two must then be right, even after a reset in mid-output."""
    for n, level in product(range(_PATHS), _LEVELS):
        if level:
            cocotb.start_soon(bench.driver.send(bench.patterns(1)))
            await bench.driver.wait(bench.layout.cycles + 2)
            await bench.driver.reset()
        stuck = [f"{paths.output_path(n)}.{name}" for name in _PATH_OUTPUTS]
        faults = [] if level else bench.flagged_faults()
        async with bench.bits_flipped(faults) if faults else nullcontext():
            bench.trial = f"all outputs of output path {n} stuck at {level}"
            await bench.expect_outvoted(stuck, level, range(n, bench.layout.copies, _PATHS), faults)
        await bench.driver.reset()
        bench_result.counts["control_upsets"] += 1


@drill_test(VoterBench, "control_upsets")
async def a_control_follows_the_vote(bench: VoterBench) -> None:
    """So its path and its copies stay right, although its own state is stuck."""
    for n, level in bench.within_budget(list(product(range(_PATHS), _LEVELS)), least=3):
        bench.trial = f"the state of control {n} stuck at {level}"
        await bench.expect_outvoted([f"{paths.control(n)}.state"], level)
        bench_result.counts["control_upsets"] += 1


@drill_test(VoterBench)
async def a_bad_last_stage_is_outvoted_and_named(bench: VoterBench) -> None:
    """Each path has its own ROMs. A word is inverted in each alone, and then in two, where the vote must show it."""
    last = bench.network.last
    for site in (TABLE, THRESHOLD, *SCALES):
        if site.has_words(bench.design, last):
            for faulty_paths in bench.within_budget([[2], [0, 1], [1], [0], [1, 2]], least=2):
                x = bench.patterns(1)
                index = bench.index_read_by(x, site, last)
                bits = range(site.words(bench.design, last).registers.format.bits)
                faults = in_copies(bench.bit_flips(site, last, index, bits), faulty_paths)
                async with bench.bits_flipped(faults):
                    await bench.check(x, faults)
                bench_result.counts["control_upsets"] += 1


@drill_test(VoterBench, "copy_upsets")
async def copies_that_differ_give_their_median(bench: VoterBench) -> None:
    """All copies differ, and then each alone. It needs no saboteur."""
    copies = list(range(bench.layout.copies))
    last = bench.network.last
    bits = bench.network.layers[last].weight_format.bits
    trials = [copies] * 6 + [[copy] for copy in reversed(copies)]
    for faulty_copies in bench.within_budget(trials):
        faults = []
        for copy in faulty_copies:
            index = (0, bench.random_below(bench.network.layers[last].fan_in))
            faults += bench.bit_flips(WEIGHT, last, index, bench.rng.permutation(bits)[:2].tolist(), copy)
        async with bench.bits_flipped(faults):
            await bench.check(bench.patterns(1), faults)
        bench_result.counts["copy_upsets"] += 1
