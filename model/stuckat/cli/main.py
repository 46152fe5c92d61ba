"""The `stuckat` command, and how its errors become one line and an exit status."""

import gc
import io
import logging
import os
import signal
import sys
import threading
import time
from collections.abc import Sequence

import click

from stuckat.cli.commands import Commands
from stuckat.cli.invocation import Invocation, MessageHandler
from stuckat.cli.junit import JunitFile
from stuckat.errors import StuckatError
from stuckat.files import remove_scratch
from stuckat.report.content import printable
from stuckat.version import VERSION

INTERRUPTED = 130
_GRACE_SECONDS = 1.2
_REUSED_BYTES = 31 << 20
_COLLECT_AFTER = 50_000  # new objects; imports make many, and little garbage


@click.group(
    cls=Commands,
    context_settings={"help_option_names": ["-h", "--help"], "show_default": True, "max_content_width": 110},
)
@click.version_option(VERSION)
def stuckat() -> None:
    """Inject stuck-at faults into a fixed-point MLP, in a bit-exact model and in its Verilog.

    NET is a network file, .onnx or .tflite. DATA is a built-in name (such as sonar), a delimited text file, .npy, or
    .npz with x and optionally y.
    Exit status: 0 fine, 1 a check failed, 2 bad input or a missing tool.
    """


def run(arguments: Sequence[str]) -> int:
    """Run a command line and return its exit status."""
    log, handler = logging.getLogger("stuckat"), MessageHandler()
    log.setLevel(logging.INFO)
    log.addHandler(handler)
    junit = JunitFile(arguments)

    def fail(message: str, status: int) -> int:
        line = " ".join(message.split())
        click.echo(printable(f"stuckat: {line}"), err=True)
        junit.fail(line)
        return status

    try:
        junit.begin(stuckat)
        invocation = Invocation(arguments, handler, junit)
        return int(stuckat.main(arguments, "stuckat", standalone_mode=False, obj=invocation) or 0)
    except click.exceptions.NoArgsIsHelpError as error:
        error.show()
        return 2
    except click.ClickException as error:
        return fail(error.format_message(), 2)
    except click.Abort:
        return fail("interrupted", INTERRUPTED)
    except StuckatError as error:
        return fail(str(error), error.exit_status)
    except OSError as error:
        return fail(f"{error.filename}: {error.strerror}" if error.filename else str(error), 2)
    except MemoryError:
        return fail("out of memory; use fewer patterns or faults", 2)
    finally:
        log.removeHandler(handler)


def _end_interrupted() -> None:
    """At once: an ordinary exit would wait for any thread that is still compiling."""
    remove_scratch()
    os._exit(INTERRUPTED)


def _watch_for_signals(pipe: int) -> None:
    """Python sees Ctrl-C only between calls, and one call into NumPy or LLVM can take many seconds."""
    os.read(pipe, 1)
    time.sleep(_GRACE_SECONDS)
    os.write(sys.stderr.fileno(), b"stuckat: interrupted\n")
    _end_interrupted()


def _tune_memory() -> None:
    gc.set_threshold(_COLLECT_AFTER)
    # Once glibc has freed so large a block, it reuses the memory of arrays, and asks for no fresh pages for each.
    bytes(_REUSED_BYTES)


def main() -> None:
    _tune_memory()
    for number in (signal.SIGINT, signal.SIGTERM):  # being terminated unwinds like Ctrl-C
        signal.signal(number, signal.default_int_handler)
    pipe, wakeup = os.pipe()
    os.set_blocking(wakeup, False)
    signal.set_wakeup_fd(wakeup)
    threading.Thread(target=_watch_for_signals, args=(pipe,), daemon=True).start()
    if isinstance(sys.stdout, io.TextIOWrapper):  # a label may be in any script, and the terminal not
        sys.stdout.reconfigure(errors="backslashreplace")
    status = run(sys.argv[1:])
    if status == INTERRUPTED:
        _end_interrupted()
    if "pyslang" not in sys.modules:  # it would report all that was frozen as leaked
        gc.freeze()  # or Python would search all that it imported for garbage, only to end
    sys.exit(status)
