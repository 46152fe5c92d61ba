"""Options that name a capture of a design's results, and say how to read it."""

from collections.abc import Callable
from functools import partial

import click

from stuckat.cli import parsing
from stuckat.cli.help import Heading
from stuckat.cli.options import choosing, reading
from stuckat.formats.captures.capture import Capture, Holds, Packing, load_capture
from stuckat.formats.captures.words import Radix
from stuckat.spec.networks.network import Network

#: A capture is read once the network is known.
CaptureLoader = Callable[[Network], Capture]
_GUESSED = "[default: told from the capture]"


def _capture_loader(
    capture: str,
    columns: tuple[str, ...],
    valid: tuple[str, ...],
    radix: str | None,
    holds: str | None,
    packed: str | None,
    capture_header: int | None,
) -> CaptureLoader:
    return partial(
        load_capture,
        capture,
        columns=columns,
        valid=valid,
        radix=radix,
        holds=holds,
        packed=packed,
        header=capture_header,
    )


_capture_file = parsing.option_group(
    "load_capture",
    _capture_loader,
    click.argument("capture"),
    Heading.CAPTURE.option(
        "--columns",
        multiple=True,
        callback=parsing.names,
        metavar="NAME,...",
        help="The capture's output columns, by name or by number from 1.",
    ),
    Heading.CAPTURE.option(
        "--valid",
        multiple=True,
        callback=parsing.names,
        metavar="NAME,...",
        help="Keep only the capture's rows where none of these columns is 0.",
    ),
    Heading.CAPTURE.option(
        "--radix", type=click.Choice(list(map(str, Radix))), help=f"How its numbers are written.  {_GUESSED}"
    ),
    Heading.CAPTURE.option(
        "--holds", type=click.Choice(list(map(str, Holds))), help=f"What its numbers are.  {_GUESSED}"
    ),
    Heading.CAPTURE.option(
        "--packed",
        type=click.Choice(list(map(str, Packing))),
        help=f"Whether one column is a bus of all the outputs.  {_GUESSED}",
    ),
    Heading.CAPTURE.option(
        "--capture-header",
        type=click.IntRange(0),
        metavar="LINE",
        help="The capture's header line, or 0 for none.",
    ),
)
capture_options = parsing.stack(
    reading.inputs,
    _capture_file,
    Heading.CAPTURE.option(
        "--partial", is_flag=True, help="The capture covers only the first patterns of DATA."
    ),
    choosing.redundancy,
)
