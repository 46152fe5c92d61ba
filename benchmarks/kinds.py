"""The cost of every fault kind under every scheme, in stuck bits; and of `redundancy`, in runs of `faults`.

Times are of the processor, on one thread, and the best of three. A kind's time is for its whole list, after its
first fault has been run once, which leaves out compiling and the fault-free run. The unit is the mean time of a fault
in the unprotected design's `stuck-bit` list, on the same rows. The first three columns are of the first scheme that has
the kind.

The *registers* of a fault are the stored words that it changes, before any decoder, and at least one:
- a data or address line changes each weight whose word then reads otherwise;
- a dead lane changes each of its weights that is not zero;
- any other fault changes one, even if many units read that word, or if a row's code then spoils a second.
"""

import argparse
import logging
import sys
import time
from contextlib import suppress
from dataclasses import replace
from functools import partial
from pathlib import Path

import numpy as np
from threadpoolctl import threadpool_limits

import networks
import stuckat
from stuckat import FaultList, FixedLayer, FixedNetwork, Format, Redundancy
from stuckat.analysis.campaign.schedule import run_chunks
from stuckat.engine.job import EngineJob
from stuckat.errors import InputError
from stuckat.faults.kinds import KINDS
from stuckat.spec.design import Design
from stuckat.spec.fixedpoint.constants import Scale, Thresholds
from stuckat.spec.golden import forward
from stuckat.spec.store import FaultyStore, Store
from stuckat.spec.words import FixedRegisters

KIND_BAR, REDUNDANCY_BAR = 50, 5
LONG_SECONDS = 1.0  # a run that takes longer is not repeated
DRAWN_ROWS = 200
ONE_CORE = stuckat.Execution(jobs=1)
SCHEMES = {
    "plain": stuckat.PLAIN,
    "x2": Redundancy(2),
    "TMR": stuckat.TMR,
    "top 4": Redundancy(triplicate=(4,)),
    "ECC": Redundancy(ecc=True),
    "row ECC": Redundancy(ecc_row=True),
    "check": Redundancy(self_check=True),
}


def imported_style(seed):
    """64-32-32-10 in 8 bits, with the memories of a quantised file: zero points, scales and thresholds."""
    rng = np.random.default_rng(seed)
    byte, two_bits = Format(8, 0), Format(2, 0, "u")
    words = partial(FixedLayer, weight_format=byte, bias_format=Format(16, 0))

    def weights(units, inputs):
        return rng.normal(0, 30, (units, inputs)).round().clip(-127, 127).astype(np.int64)

    x = weights(networks.ROWS, 64)
    scale = Scale(rng.integers(1 << 14, 1 << 15, 32), [22], [0], "half_up")
    zeros = rng.integers(-4, 5, 32)
    first = words(weights(32, 64), [0] * 32, "relu", output_format=byte, scale=scale, weight_zeros=zeros)
    second = words(weights(32, 32), [0] * 32, output_format=byte)
    acc = forward(FixedNetwork([first, second], input_format=byte), x).accumulators[:, 32:]
    quartiles = np.quantile(acc, [0.25, 0.5, 0.75], axis=0).T.astype(np.int64)
    second = replace(second, output_format=two_bits, thresholds=Thresholds(quartiles))
    last = words(weights(10, 32), [0] * 10, output_format=Format(16, 0))
    return FixedNetwork([first, second, last], "argmax", input_format=byte), x


def on_outputs(seed, activation, decision, overflow):
    """It decides on its outputs, which wrap or are not monotone, so no formula gives the groups that a fault needs."""
    rng = np.random.default_rng(seed)
    hidden = stuckat.Layer(rng.normal(size=(12, 8)), rng.normal(size=12), "relu")
    last = stuckat.Layer(rng.normal(size=(9, 12)) / 4, rng.normal(size=9), activation)
    x = rng.normal(size=(300, 8))
    network = stuckat.quantize(stuckat.Network([hidden, last], decision), x, overflow=overflow).network
    if overflow == "wrap":  # even without a fault
        hidden, last = network.layers
        network = replace(network, layers=[hidden, replace(last, output_format=Format(16, 16))])
    return replace(network, decides_on="outputs"), x


def first_rows(make):
    network, x = make()
    return network, x[:DRAWN_ROWS]


def best_seconds(prepare):
    """`prepare` gives the function to time."""
    times = []
    while len(times) < 3 and sum(times) < LONG_SECONDS:
        run = prepare()
        start = time.process_time()
        run()
        times.append(time.process_time() - start)
    return min(times)


def seconds_per_fault(faults, x):
    def prepare():
        job = EngineJob(faults, x)
        job(range(1))
        return partial(run_chunks, job, range(len(faults)), ONE_CORE)

    return best_seconds(prepare) / len(faults)


def registers_per_fault(faults):
    design, store = faults.design, faults.design.weight_store
    if faults.blocks[0].site.is_in_a_layer:
        return 1
    if faults.kind != "dead-lane":  # the same words, with no decoder
        undecoded = [FixedRegisters(Format(words.bits, 0, "u"), None) for words in store.registers]
        store = Store(store.words, undecoded, store.lanes)
    counts = []
    for fault in faults.faults_at(np.arange(faults.blocks[0].per_copy)):
        faulty = FaultyStore(store)
        fault.site.corrupt(design, fault.layer, faulty, fault.index, [fault.effect])
        layers, _ = faulty.read()
        counts.append(max(sum(map(np.count_nonzero, map(np.not_equal, layers, store.values))), 1))
    return np.mean(counts)


def kinds_table(name, network, x, kinds):
    """Returns how many entries are past the bar."""
    x = network.encode(x)
    stuck_bits = FaultList(Design(network, stuckat.PLAIN))
    seconds_per_fault(stuck_bits, x[:8])
    unit = seconds_per_fault(stuck_bits, x)
    print(f"\n{name}, {network.shape}, {len(x):,} rows: a stuck bit takes {unit * 1e6:.3f} µs")
    print(
        f"{'stuck bits a register':22}{'list, ms':>10}{'fault, µs':>10}{'registers':>10}",
        *(f"{n:>8} " for n in SCHEMES),
    )
    past_bar = 0
    for kind in kinds:
        costs, sizes = {}, {}
        for label, scheme in SCHEMES.items():
            with suppress(InputError):  # the design has no such faults
                faults = FaultList(Design(network, scheme), kind)
                seconds_per_fault(faults, x[:8])  # compiles
                costs[label] = seconds_per_fault(faults, x), registers_per_fault(faults)
                sizes[label] = len(faults)
        if not costs:
            continue
        ratios = {label: seconds / registers / unit for label, (seconds, registers) in costs.items()}
        past_bar += sum(ratio > KIND_BAR for ratio in ratios.values())
        cells = {label: f"{ratio:8,.1f}{'!' if ratio > KIND_BAR else ' '}" for label, ratio in ratios.items()}
        first = next(iter(costs))
        seconds, registers = costs[first]
        row = (cells.get(label, " " * 9) for label in SCHEMES)
        print(
            f"{kind:22}{seconds * sizes[first] * 1e3:10,.1f}{seconds * 1e6:10,.2f}{registers:10,.0f}",
            *row,
            flush=True,
        )
    return past_bar


def redundancy_table(cases):
    """Returns how many rows are past the bar."""
    print(f"\n{'':22}{'faults, s':>10}{'redundancy, s':>15}{'times':>8}")
    past_bar = 0
    for name, (network, x) in cases.items():
        times = []
        for command in (stuckat.run_campaign, stuckat.study_replication):
            command(network, x[:8], execution=ONE_CORE)  # compiles
            run = partial(command, network, x, execution=ONE_CORE)
            times.append(best_seconds(lambda run=run: run))
        ratio = times[1] / times[0]
        past_bar += ratio > REDUNDANCY_BAR
        print(f"{name:22}{times[0]:10.3f}{times[1]:15.3f}{ratio:8.1f}{'!' if ratio > REDUNDANCY_BAR else ''}")
    return past_bar


def main():
    logging.disable(logging.WARNING)
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("--data", type=Path, help="the third-party files that docs/reference/code.md lists")
    parser.add_argument("--seed", type=int, default=0, help="draws other networks")
    parser.add_argument("--kind", action="append", choices=KINDS, help="only these kinds")
    parser.add_argument("--network", action="append", help="only these: its own, or any of the suite")
    options = parser.parse_args()
    suite = networks.suite(options.data, options.seed)
    for_kinds = {
        "sonar": suite["sonar"],
        "imported-style": partial(imported_style, options.seed),
        "drawn": partial(first_rows, suite[f"seed-{options.seed}"]),
    }
    for_groups = {
        "wrapping-sign": partial(on_outputs, options.seed, "linear", "sign", "wrap"),
        "wrapping-argmax": partial(on_outputs, options.seed, "linear", "argmax", "wrap"),
        "gelu-argmax": partial(on_outputs, options.seed, "gelu", "argmax", "saturate"),
        "sigmoid-argmax": partial(on_outputs, options.seed, "sigmoid", "argmax", "saturate"),
    }
    if options.data:
        for_groups |= {name: suite[name] for name in ("ort_qdq", "brev_qonnx", "TFC_2W2A")}
    makers = for_kinds | for_groups
    cases = {name: (suite | makers)[name]() for name in options.network or makers}
    kinds = options.kind or KINDS
    past_bar = sum(kinds_table(name, *case, kinds) for name, case in cases.items() if name not in for_groups)
    past_bar += redundancy_table(cases)
    print(
        f"\n{past_bar} past the bar (!) of {KIND_BAR} stuck bits a register, or {REDUNDANCY_BAR} runs of faults"
    )
    return 1 if past_bar else 0


if __name__ == "__main__":
    with threadpool_limits(1):
        sys.exit(main())
