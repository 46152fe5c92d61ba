"""How often `stuckat diagnose` puts the truth among its first three explanations on Sonar, and how long it takes."""

import argparse
import subprocess
import sys
import tempfile
import time
from dataclasses import replace
from functools import partial
from pathlib import Path

import numpy as np

import stuckat

LANES, AIM, MOST_SECONDS = 8, 0.95, 10


class Failures:
    """Each method draws one failure, and gives its true cause and its capture. None uses the diagnosis's own code."""

    def __init__(self, network, data, rng):
        self.network, self.data, self.rng = network, data, rng
        self.design, self.healthy = stuckat.Design(network, lanes=LANES), self.outputs()

    def outputs(self, faults=(), network=None):
        return stuckat.predict(network or self.network, self.data, faults=faults).outputs

    def pick(self, choices):
        return choices[self.rng.integers(len(choices))]

    def showing(self, draw):
        while True:
            truth, capture = draw()
            if (capture != self.healthy).any():
                return truth, capture

    def fault(self, kind):
        fault = self.pick(stuckat.FaultList(self.design, kind))
        return {fault}, self.outputs([fault])

    def edited(self, edit):
        """In every layer, or in one."""
        k = self.pick([None, *range(len(self.network.layers))])
        layers = [
            replace(n, **edit(n)) if k in (None, place) else n for place, n in enumerate(self.network.layers)
        ]
        where = "every layer" if k is None else f"layer {k}"
        return where, self.outputs(network=replace(self.network, layers=layers))

    def reversed_lanes(self):
        def edit(layer):
            padded = np.pad(layer.weights, ((0, -layer.units % LANES), (0, 0)))
            return {"weights": padded[np.arange(layer.units) ^ (LANES - 1)]}

        where, capture = self.edited(edit)
        return f"reversed lane order: the weights of {where}", capture

    def unloaded(self):
        what, ones = self.pick(["weights", "biases", "table"]), self.pick([0, 1])

        def edit(layer):
            if what == "table":
                word = layer.output_format.of_word(np.full_like(layer.table.values, -ones))
                return {"table": replace(layer.table, values=word)}
            field = "weights" if what == "weights" else "bias"
            return {field: np.full_like(getattr(layer, field), -ones)}

        where, capture = self.edited(edit)
        return f"unloaded memory: {('zeros', 'all ones')[ones]} in the {what} of {where}", capture

    def output_bit(self):
        format = self.network.layers[-1].output_format
        bit, value = self.pick(range(format.bits)), self.pick([0, 1])
        capture = format.of_word(self.healthy & ~(1 << bit) | value << bit)
        return f"stuck output bit: bit {bit} of every output is {value}", capture

    def two_bits(self):
        """Each shows: the capture differs from that of either alone."""
        while True:
            (one, first), (other, second) = (self.showing(partial(self.fault, "stuck-bit")) for _ in range(2))
            capture = self.outputs(sorted(one | other, key=str))
            if (capture != first).any() and (capture != second).any():
                return one | other, capture

    def glitched(self):
        truth, capture = self.showing(partial(self.fault, "stuck-bit"))
        format = self.network.layers[-1].output_format
        capture[self.pick(range(len(capture)))] = self.rng.integers(format.min, format.max, capture.shape[1])
        return truth, capture

    def classes(self):
        kinds = ("node-bit", "table-bit", "data-line", "address-line", "dead-lane")
        return {kind.replace("-", " "): partial(self.fault, kind) for kind in kinds} | {
            "reversed lanes": self.reversed_lanes,
            "unloaded memory": self.unloaded,
            "stuck output bit": self.output_bit,
            "two stuck bits": self.two_bits,
            "stuck bit, glitched row": self.glitched,
        }


def is_among(truth, causes):
    return any(truth == (cause.mistake or set(cause.faults)) for cause in causes)


def command_seconds(network, capture):
    with tempfile.TemporaryDirectory() as folder:
        stuckat.save_network(network, Path(folder, "net.json"))
        np.savetxt(Path(folder, "capture.txt"), capture, "%d")
        command = [sys.executable, "-m", "stuckat", "diagnose", "net.json", "sonar", "capture.txt"]
        start = time.perf_counter()
        done = subprocess.run(command, cwd=folder, capture_output=True, check=False)
        assert b"Tried" in done.stdout, done.stderr
        return time.perf_counter() - start


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--seed", type=int, default=1)
    parser.add_argument("--cases", type=int, default=50)
    options = parser.parse_args()
    data = stuckat.load_data("sonar")
    network = stuckat.quantize(stuckat.train(data, 24).network, data).network
    failures, is_met = Failures(network, data, np.random.default_rng(options.seed)), True
    stuckat.diagnose(network, data, failures.healthy + 1)  # warms the cache
    print(
        "| Failure | In the first three | Or `alike` one of them | Where the capture can tell | Slowest command |"
    )
    print("|---|---|---|---|---|")
    for name, draw in failures.classes().items():
        strict, loose, telling, timed = [], [], [], []
        for _ in range(options.cases):
            truth, capture = failures.showing(draw)
            start = time.perf_counter()
            first = stuckat.diagnose(network, data, capture).nearest[:3]
            timed.append((time.perf_counter() - start, capture))
            strict.append(is_among(truth, first))
            loose.append(strict[-1] or any(is_among(truth, entry.alike) for entry in first))
            # It cannot where more than three causes, the truth among them, give the very same rows.
            if not any(len(e.alike) >= 3 and is_among(truth, [e, *e.alike]) for e in first):
                telling.append(strict[-1])
        slowest = command_seconds(network, max(timed, key=lambda each: each[0])[1])
        shares = f"{np.mean(strict):.0%} | {np.mean(loose):.0%} | {sum(telling)} of {len(telling)}"
        print(f"| {name} | {shares} | {slowest:.1f} s |", flush=True)
        is_met &= sum(telling) >= AIM * len(telling) and slowest < MOST_SECONDS
    return int(not is_met)


if __name__ == "__main__":
    sys.exit(main())
