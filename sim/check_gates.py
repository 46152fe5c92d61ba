"""The gate simulator against Icarus, on every fault of a small design and on 200 seeded faults of Sonar."""

import sys

import stuckat
from gate_oracle import differing_ports, differing_verdicts, icarus_ports, seeded_faults, tiny_netlist
from stuckat.analysis.gates.replay import replay_gates
from stuckat.analysis.gates.subject import prepare_gates
from stuckat.threads import on_threads, usable_cores

FAULTS_PER_BUILD = 256
SONAR_ROWS = [0, 207]


def main():
    tiny = tiny_netlist()
    all_faults = tiny.pins.faults(tiny.pins.numbers)
    starts = range(0, len(all_faults.cell), FAULTS_PER_BUILD)
    batches = {n: all_faults.take(slice(n, n + FAULTS_PER_BUILD)) for n in starts}
    ports = classes = 0
    for n, seen in on_threads(lambda faults: icarus_ports(tiny, faults), batches, usable_cores()):
        ports += differing_ports(tiny, batches[n], seen)
        classes += differing_verdicts(tiny, batches[n], seen)
    print(
        f"2-2-2, {tiny.netlist.gates} gates, {len(all_faults.cell):,} faults: "
        f"{ports} differ at a port, {classes} in class",
        flush=True,
    )
    data = stuckat.load_data("sonar")
    network = stuckat.quantize(stuckat.train(data, hidden=[24]).network, data).network
    sonar, _ = prepare_gates(network, data, lanes=4, rows=SONAR_ROWS)
    replay = replay_gates(sonar, seeded_faults(sonar, 200))
    print(
        f"Sonar, {sonar.netlist.gates:,} gates, 200 faults, {replay.cycles:,} cycles each: {replay.mismatches} differ "
        f"at a port; {replay.outcomes.exposed.sum()} of them show at one"
    )
    return int(ports + classes + replay.mismatches > 0)


if __name__ == "__main__":
    sys.exit(main())
