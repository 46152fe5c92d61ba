"""How long `stuckat diagnose` takes on Sonar, beside trying every stuck bit on the golden model."""

import json
import subprocess
import sys
import tempfile
import time
from pathlib import Path

import numpy as np

import stuckat

CASES, AS_COMMANDS = 200, 10


def main():
    data, rng = stuckat.load_data("sonar"), np.random.default_rng(0)
    network = stuckat.quantize(stuckat.train(data, 24).network, data).network
    faults, healthy = stuckat.FaultList(stuckat.Design(network)), stuckat.predict(network, data).outputs
    stuckat.diagnose(network, data, healthy + 1)  # warms the cache
    seconds, commands, counts, missed = [], [], [], 0
    for index in rng.permutation(len(faults)):
        capture = stuckat.predict(network, data, faults=[faults[index]]).outputs
        if (capture == healthy).all():
            continue
        start = time.perf_counter()
        found = stuckat.diagnose(network, data, capture).candidates
        seconds.append(time.perf_counter() - start)
        counts.append(len(found))
        missed += faults[index] not in found
        if len(counts) <= AS_COMMANDS or seconds[-1] == max(seconds):
            with tempfile.TemporaryDirectory() as folder:
                stuckat.save_network(network, Path(folder, "net.json"))
                np.savetxt(Path(folder, "capture.txt"), capture, "%d")
                command = [
                    sys.executable,
                    "-m",
                    "stuckat",
                    "diagnose",
                    "net.json",
                    "sonar",
                    "capture.txt",
                    "--json",
                ]
                start = time.perf_counter()
                done = subprocess.run(command, cwd=folder, capture_output=True, check=True)
                commands.append(time.perf_counter() - start)
                missed += str(faults[index]) not in json.loads(done.stdout)["candidates"]
        if len(counts) == CASES:
            break
    start = time.perf_counter()
    stuckat.run_campaign(network, data, on="golden", execution=stuckat.Execution(jobs=1))
    print(f"Diagnosing {CASES} random stuck bits that show in Sonar's outputs: {missed} missed")
    print(
        f"  candidates: median {np.median(counts):g}, most {max(counts)}; {counts.count(1)} cases have just one"
    )
    print(f"  diagnose(): median {np.median(seconds):.3f} s, slowest {max(seconds):.2f} s")
    print(
        f"  the whole command, on {len(commands)} cases that include the slowest: at most {max(commands):.2f} s"
    )
    print(f"  every stuck bit on the golden model instead: {time.perf_counter() - start:.1f} s")
    return int(missed > 0)


if __name__ == "__main__":
    sys.exit(main())
