"""The `stuckat` command, and how its errors become one line and an exit status."""

import io
import logging
import os
import shlex
import signal
import sys
import threading
import time
from collections.abc import Sequence

import click

from stuckat.cli.commands import LazyCommands
from stuckat.cli.invocation import Invocation, MessageHandler
from stuckat.cli.junit import JunitFile
from stuckat.cli.progress import ProgressDisplay
from stuckat.errors import StuckatError
from stuckat.files import remove_scratch
from stuckat.report.content import printable
from stuckat.version import VERSION

BAD_INPUT = 2
INTERRUPTED = 130
_GRACE_SECONDS = 1.2  # for a command to unwind by itself after Ctrl-C


@click.group(
    cls=LazyCommands,
    context_settings={"help_option_names": ["-h", "--help"], "show_default": True, "max_content_width": 110},
    epilog="stuckat COMMAND --help gives a command's options and an example.\n"
    "The exit status is 0 if all is well, 1 if a check failed, and 2 for bad input or a missing tool.",
)
@click.version_option(VERSION)
def stuckat() -> None:
    """Inject stuck-at faults into a fixed-point MLP, in a bit-exact model and in its Verilog."""


def run(arguments: Sequence[str]) -> int:
    """Run a command line and return its exit status."""
    messages = MessageHandler()
    log = logging.getLogger("stuckat")
    log.setLevel(logging.INFO)
    log.addHandler(messages)
    command_line = shlex.join(["stuckat", *arguments])
    junit = JunitFile(arguments, command_line)

    def fail(message: str, status: int = BAD_INPUT) -> int:
        line = " ".join(message.split())
        click.echo(printable(f"stuckat: {line}"), err=True)
        junit.fail(line)
        return status

    try:
        junit.begin(stuckat)
        with ProgressDisplay() as display:
            invocation = Invocation(command_line, messages, junit, display)
            return int(stuckat.main(arguments, "stuckat", standalone_mode=False, obj=invocation) or 0)
    except click.exceptions.NoArgsIsHelpError as error:
        error.show()
        return BAD_INPUT
    except click.ClickException as error:
        return fail(error.format_message())
    except click.Abort:
        return fail("interrupted", INTERRUPTED)
    except StuckatError as error:
        return fail(str(error), error.exit_status)
    except OSError as error:
        return fail(f"{error.filename}: {error.strerror}" if error.filename else str(error))
    except MemoryError:
        return fail("out of memory; use fewer patterns or faults")
    finally:
        log.removeHandler(messages)


def _end_interrupted() -> None:
    """Exit at once. An ordinary exit would wait for any thread that is still compiling."""
    remove_scratch()
    os._exit(INTERRUPTED)


def _watch_for_signals(pipe: int) -> None:
    """Python sees Ctrl-C only between calls, and one call into NumPy or LLVM can take many seconds."""
    os.read(pipe, 1)
    time.sleep(_GRACE_SECONDS)
    os.write(sys.stderr.fileno(), b"stuckat: interrupted\n")
    _end_interrupted()


def _handle_interrupts() -> None:
    for number in (signal.SIGINT, signal.SIGTERM):  # being terminated unwinds like Ctrl-C
        signal.signal(number, signal.default_int_handler)
    read_end, write_end = os.pipe()
    os.set_blocking(write_end, False)
    signal.set_wakeup_fd(write_end)
    threading.Thread(target=_watch_for_signals, args=(read_end,), daemon=True).start()


def main() -> None:
    _handle_interrupts()
    if isinstance(sys.stdout, io.TextIOWrapper):  # the terminal may lack the characters of a label
        sys.stdout.reconfigure(errors="backslashreplace")
    status = run(sys.argv[1:])
    if status == INTERRUPTED:
        _end_interrupted()
    sys.exit(status)
