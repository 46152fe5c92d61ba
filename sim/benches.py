"""Launching the benches. Each test file holds its cocotb tests and the pytest functions that start them."""

import os
import random
import shutil
from pathlib import Path

import numpy as np
from cocotb.clock import Clock
from cocotb.triggers import FallingEdge

from cases import random_faults
from stuckat import Icarus
from stuckat.faults.sources import ExplicitFaultSets
from stuckat.rtl.commands import needs_all_sites
from stuckat.rtl.sources import HDL
from stuckat.spec.redundancy.codes import Secded, Triplicated
from stuckat.testbench.benches.messages import BenchConfig
from stuckat.testbench.drill.benches import further_benches, run_drill_bench
from stuckat.testbench.pins import known

SEED = int(os.environ.get("SEED") or 0)
WAVES = os.environ.get("WAVES", "0") not in ("", "0")
BUILD = Path(__file__).parents[1] / "build" / "sim"


def packed(values, bits):
    """A vector from its fields, the first lowest."""
    return sum((int(value) & ((1 << bits) - 1)) << (n * bits) for n, value in enumerate(values))


def per_layer(**parameters):
    """Each list as a Verilog literal with 32 bits for each layer."""
    return {name: f"{32 * len(values)}'h{packed(values, 32):x}" for name, values in parameters.items()}


def neighbours(value, bits):
    """The value with each of its bits inverted in turn."""
    return [value ^ 1 << bit for bit in range(bits)]


def parameter(dut, name):
    """A parameter as the simulator has it."""
    return getattr(dut, name).value.to_signed()


def random_signed(bits):
    """cocotb seeds `random` from SEED."""
    low, high = -(1 << (bits - 1)), (1 << (bits - 1)) - 1
    return random.choice([low, high, 0, -1, *(random.randint(low, high) for _ in range(6))])


def signed_range(bits):
    return range(-(1 << (bits - 1)), 1 << (bits - 1))


async def start_clock(dut):
    Clock(dut.clk, 10, "ns").start()
    await FallingEdge(dut.clk)


async def cycle(dut, **inputs):
    """Set inputs, let one rising edge pass, and return when the outputs have settled."""
    for name, value in inputs.items():
        getattr(dut, name).value = value
    await FallingEdge(dut.clk)


async def streamed(dut, latency, work, *outputs):
    """Give each set of inputs with `valid`, back to back, and return the outputs `latency` cycles after each."""
    await start_clock(dut)
    results = []
    for n, inputs in enumerate([*work, *[{}] * (latency - 1)], 1):
        await cycle(dut, valid=bool(inputs), **inputs)
        if n >= latency:
            results.append(tuple(known(getattr(dut, name)) for name in outputs))
    return results


def mutant(folder, file, old, new):
    """A copy of the RTL with one line changed."""
    copy = shutil.copytree(HDL, folder / "mutant hdl")
    text = (copy / file).read_text()
    assert text.count(old) == 1, f"{old!r} is in {file} {text.count(old)} times"
    (copy / file).write_text(text.replace(old, new))
    return copy


def drill_bench(name, design, hdl=None):
    """Run one of the drill's further benches, in full."""
    (bench,) = [bench for bench in further_benches(Icarus(hdl=hdl).device(design)) if bench.name == name]
    return run_drill_bench(bench, BenchConfig(bench.top.subject, SEED, share=1.0), timeout=600, waves=None)


def touched(folder, file):
    """A copy of the RTL in which that file has one more comment."""
    return mutant(folder, file, "endmodule", "endmodule  // edited")


def armable_faults(rng, layout, count):
    """Random faults that this hardware has saboteurs for."""
    faults = []
    while len(faults) < count:
        drawn = random_faults(rng, layout.design, 1)
        faults += [fault for fault in drawn if layout.all_sites or not needs_all_sites(layout.design, fault)]
    return faults


def checked(design, target, x, fault_sets):
    """The tally of these sets on a target, compared with the golden model."""
    return target.job(ExplicitFaultSets(design, fault_sets), x)(range(len(fault_sets)))


def sabotage(word, masks):
    """What one slot of a saboteur does to a word."""
    result = (word & ~masks.clear) ^ masks.flip
    if not masks.negate:
        return result
    field = result & masks.flip
    is_most_negative = field == masks.flip >> 1  # it has no opposite, and reads as the most positive
    return np.where(is_most_negative, result, (result ^ field) | ((field + 1) & masks.flip))


def code_numbered(number, bits):
    """The Python twin of the Verilog's CODE. To triplicate no bit is to have no code."""
    return Secded(bits) if number < 0 else Triplicated(bits, min(number, bits))
