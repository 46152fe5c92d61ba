"""`stuckat gates` on Sonar, whole process, beside Verilator on the same netlist with one fault at a time."""

import argparse
import json
import os
import subprocess
import sys
import tempfile
import time
from pathlib import Path

import numpy as np

import stuckat
from stuckat.analysis.gates.simulate import simulate_faults
from stuckat.analysis.gates.subject import prepare_gates
from stuckat.hardware.gates.verilog import write_bench
from stuckat.hardware.tools.verilator import verilate

LEAST_RATIO = 300
VERILATOR_FAULTS = 24
MAIN = """
#include "Vtop.h"
#include "verilated.h"
int main() {
    Vtop bench;
    while (!Verilated::gotFinish()) { bench.clk = !bench.clk; bench.eval(); }
}
"""


def time_command(*arguments):
    """Its results, its seconds, and the most megabytes that it or Yosys held."""
    start = time.perf_counter()
    words = [Path(sys.executable).with_name("stuckat"), "gates", *map(str, arguments), "--json", "--restart"]
    process = subprocess.Popen(words, stdout=subprocess.PIPE, stderr=subprocess.DEVNULL)
    text = process.stdout.read()
    _, status, usage = os.wait4(process.pid, 0)
    assert status == 0
    return json.loads(text), time.perf_counter() - start, usage.ru_maxrss / 1024


def time_verilator(network, x, folder):
    """Faults a second, and the share of the cycles that it needs if each fault stops at its first failure.

    Its build is left out. Only the sampled faults are wired in, so they cost it nothing.
    """
    prepared, _ = prepare_gates(network, x, lanes=4)
    rng = np.random.default_rng(0)
    cycles = int(prepared.recording.beat_cycles[-1]) + 1
    faults = prepared.pins.faults(rng.choice(prepared.pins.numbers, VERILATOR_FAULTS, replace=False))
    (folder / "main.cpp").write_text(MAIN)
    build = write_bench(prepared.netlist, prepared.bench, faults, cycles, folder)
    program = verilate(build.with_sources(folder / "main.cpp"), "stuckat_gate_bench", ["-Wno-lint"])
    start = time.perf_counter()
    subprocess.run([program], cwd=folder, check=True, stdout=subprocess.DEVNULL)
    seconds = time.perf_counter() - start
    assert len(set((folder / "ports.txt").read_text().split())) > len(x), "the faults changed nothing"
    sample = prepared.pins.faults(rng.choice(prepared.pins.numbers, 2000, replace=False))
    outcomes, _ = simulate_faults(prepared, sample)
    return VERILATOR_FAULTS / seconds, np.minimum(outcomes.cycle, cycles).mean() / cycles


def main():
    argparse.ArgumentParser(description=__doc__).parse_args()
    data = stuckat.load_data("sonar")
    network = stuckat.quantize(stuckat.train(data, hidden=[24]).network, data).network
    with tempfile.TemporaryDirectory() as name:
        stuckat.save_network(network, net := Path(name, "sonar.json"))
        rate, needed = time_verilator(network, data.x, Path(name))
        print(
            f"Verilator, 4 lanes: {rate * len(data.x):,.0f} inferences/s; {rate / needed:.2f} faults/s, stopping early"
        )
        ratios = []
        fewer = ("--patterns", 26, "-j", 2)
        runs = [
            ("--lanes", 4, "-j", 1),
            ("--lanes", 4, "-j", 2),
            ("--lanes", 4, *fewer),
            ("--lanes", 16, "--tmr", *fewer),
        ]
        for options in runs:
            result, seconds, megabytes = time_command(net, "sonar", *options)
            ratios.append(result["faults"] / seconds * needed / rate)
            print(
                f"gates {' '.join(map(str, options))}: {result['gates']:,} gates, {result['faults']:,} faults, "
                f"{seconds:.1f} s, {result['faults'] / seconds:,.0f} faults/s, {megabytes:.0f} MB"
            )
    print(f"On one core: {ratios[0]:,.0f} x Verilator; on two, {ratios[1] / ratios[0]:.2f} x that")
    return int(ratios[0] < LEAST_RATIO)


if __name__ == "__main__":
    sys.exit(main())
