"""Running the HDL tools so that none outlives stuckat, however stuckat ends."""

import os
import re
import shutil
import subprocess
import threading
import time
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager, suppress
from pathlib import Path

from stuckat.errors import CheckError, MissingToolError
from stuckat.files import PathLike
from stuckat.hardware.tools.escaping import unescaped
from stuckat.threads import raise_if_stopped

#: Each program's package in Debian and Ubuntu, where that has another name.
_PACKAGES = {"vvp": "iverilog", "icepack": "fpga-icestorm"}
_READING_INTERVAL = 1.0  # seconds between readings of a tool's `_Stopwatch`

# The tool runs in a process group of its own, beside a watcher that reads a pipe from us. When that
# pipe closes, because we closed it or because we were killed, the watcher kills the whole group.
_WATCHER_SCRIPT = """
exec 3<&0
(read -r _ <&3; kill -KILL 0) & watcher=$!
"$@" </dev/null 3<&-
status=$?
kill $watcher; wait $watcher 2>/dev/null
exit $status
"""

# A child holds our open files until it execs, and a program that anyone holds open for writing cannot start.
_forking = threading.Lock()


def write_program(path: Path, content: bytes) -> None:
    with _forking:
        path.write_bytes(content)
    path.chmod(0o700)


def require(*programs: str) -> None:
    for program in programs:
        if shutil.which(program) is None:
            package = _PACKAGES.get(program, program)
            raise MissingToolError(
                f"{program} is not on the PATH; on Debian or Ubuntu: apt install {package}"
            )


def installation(program: str) -> tuple[Path, float]:
    """It changes when another version of the program is installed, or comes first on the PATH."""
    require(program)
    installed = Path(shutil.which(program) or "").resolve()
    return installed, installed.stat().st_mtime


def error_line(log: str) -> str:
    """The line of a tool's output that most likely says what went wrong."""
    log = re.sub(r"(?<=\S)ERROR: ", "\nERROR: ", log)  # Yosys's may break into a line that is half printed
    lines = [" ".join(line.split()) for line in log.splitlines() if line.strip()]
    errors = [line for line in lines if re.search(r"(?<![\w/])error\b", line, re.IGNORECASE)]
    if errors:
        return errors[0]
    return lines[-1] if lines else "it printed nothing"


@contextmanager
def running_tool(
    command: Sequence[PathLike], folder: Path, env: Mapping[str, str] | None = None
) -> Iterator[tuple["subprocess.Popen[bytes]", Path]]:
    """Start a program in `folder`, and yield it with the log of what it prints. Leaving kills it."""
    program = os.fspath(command[0])
    require(program)
    log = folder / f"{Path(program).name}.log"
    watched = ["/bin/sh", "-c", _WATCHER_SCRIPT, program, *command]
    with log.open("wb") as sink, _forking:
        process = subprocess.Popen(
            watched,
            cwd=folder,
            env={**(env or os.environ), "TMPDIR": "."},  # its own scratch files go with the folder
            stdin=subprocess.PIPE,
            stdout=sink,
            stderr=sink,
            start_new_session=True,
        )
    with process:
        yield process, log


class _Stopwatch:
    """The seconds that a tool has had: its processor time, and any time for which all its processes slept.

    Waiting for a processor or a disk does not count, and nor does being suspended. So a busy machine is no hang.
    """

    def __init__(self, pid: int) -> None:
        self._pid = pid
        self._cpu_seconds = 0.0
        self._sleep_seconds = 0.0

    def read(self) -> float:
        """Call it every `_READING_INTERVAL`."""
        import psutil  # most tools end before it is needed

        with suppress(psutil.Error):  # a process that ends meanwhile is counted by its parent next time
            shell = psutil.Process(self._pid)
            processes = [shell, *shell.children(recursive=True)]
            times = [process.cpu_times() for process in processes]
            cpu_seconds = sum(t.user + t.system + t.children_user + t.children_system for t in times)
            is_asleep = all(process.status() == psutil.STATUS_SLEEPING for process in processes)
            if is_asleep and cpu_seconds == self._cpu_seconds:
                self._sleep_seconds += _READING_INTERVAL
            self._cpu_seconds = cpu_seconds
        return self._cpu_seconds + self._sleep_seconds


def run_tool(
    command: Sequence[PathLike], folder: Path, *, timeout: float, env: Mapping[str, str] | None = None
) -> str:
    """Run a program to its end, and return what it printed. `timeout` is in the seconds of `_Stopwatch`."""
    with running_tool(command, folder, env) as (process, log):
        stopwatch = _Stopwatch(process.pid)
        next_reading = time.monotonic() + _READING_INTERVAL
        while (status := process.poll()) is None:
            raise_if_stopped()
            if time.monotonic() >= next_reading:
                if stopwatch.read() >= timeout:
                    raise CheckError(f"{log.stem} hung: it was stopped after {timeout:.0f} s of its own time")
                next_reading = time.monotonic() + _READING_INTERVAL
            with suppress(subprocess.TimeoutExpired):
                process.wait(0.1)
    output = unescaped(log.read_text(errors="replace"))
    if status:
        raise CheckError(f"{log.stem} failed with status {status}: {error_line(output)}")
    return output
