"""Timing `stuckat` as a whole process, on the cores that it inherits. Linux only."""

import os
import subprocess
import sys
import tempfile
import time
from contextlib import contextmanager
from pathlib import Path
from typing import NamedTuple

import numpy as np

import stuckat

CORES = sorted(os.sched_getaffinity(0))
_LONG_SECONDS = 15
# A child's ru_maxrss would begin at this process's own, so the command reports its VmHWM.
_MAIN = """import atexit, sys
atexit.register(lambda: sys.stderr.write(open("/proc/self/status").read()))
from stuckat.cli.main import main
main()"""


class Process(NamedTuple):
    seconds: float
    megabytes: float


@contextmanager
def scratch_files(network, x):
    """A folder with net.json and data.npz."""
    with tempfile.TemporaryDirectory() as folder:
        stuckat.save_network(network, Path(folder, "net.json"))
        np.savez(Path(folder, "data.npz"), x=x)
        yield Path(folder)


def stuckat_command(folder, *arguments, status=0):
    """The median of three runs, after one that may have had to compile. A long one is run once more."""
    env = {name: value for name, value in os.environ.items() if name != "PYTHONDONTWRITEBYTECODE"}
    runs = []
    while len(runs) < (2 if runs and runs[-1].seconds > _LONG_SECONDS else 4):
        start, command = time.perf_counter(), [sys.executable, "-c", _MAIN, *map(str, arguments)]
        done = subprocess.run(command, cwd=folder, env=env, capture_output=True, text=True, check=False)
        seconds = time.perf_counter() - start
        assert done.returncode == status, done.stderr
        runs.append(Process(seconds, int(done.stderr.split("VmHWM:")[1].split()[0]) / 1024))
    return sorted(runs[1:])[(len(runs) - 1) // 2]
