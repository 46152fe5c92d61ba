"""The gate simulator against Icarus, on every fault of a small design and on 200 seeded faults of Sonar."""

import sys

import stuckat
from gate_oracle import differing_ports, differing_verdicts, icarus_ports, some_faults, tiny_subject
from stuckat.analysis.gates.replay import replay_gates
from stuckat.analysis.gates.run import prepare_gates
from stuckat.threads import on_threads, usable_cores

AT_ONCE, SONAR_ROWS = 256, [0, 207]


def main():
    tiny = tiny_subject()
    every = tiny.pins.at(tiny.pins.numbers)
    batches = {n: every.take(slice(n, n + AT_ONCE)) for n in range(0, len(every.cell), AT_ONCE)}
    ports = classes = 0
    for n, seen in on_threads(lambda faults: icarus_ports(tiny, faults), batches, usable_cores()):
        ports += differing_ports(tiny, batches[n], seen)
        classes += differing_verdicts(tiny, batches[n], seen)
    print(
        f"2-2-2, {tiny.netlist.gates} gates, {len(every.cell):,} faults: {ports} differ at a port, {classes} in class",
        flush=True,
    )
    data = stuckat.load_data("sonar")
    network = stuckat.quantize(stuckat.train(data, hidden=[24]).network, data).network
    sonar, _ = prepare_gates(network, data, lanes=4, rows=SONAR_ROWS)
    replay = replay_gates(sonar, some_faults(sonar, 200))
    print(
        f"Sonar, {sonar.netlist.gates:,} gates, 200 faults, {replay.cycles:,} cycles each: {replay.mismatches} differ "
        f"at a port; {replay.outcomes.exposed.sum()} of them show at one"
    )
    return int(ports + classes + replay.mismatches > 0)


if __name__ == "__main__":
    sys.exit(main())
