"""`stuckat board`."""

import signal
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import Any

import click

from stuckat.cli import parsing, paths
from stuckat.cli.options import choosing, reading
from stuckat.cli.options.reading import NetArgument
from stuckat.errors import CheckError, InputError
from stuckat.hardware.bitstream.serving import recovered_board
from stuckat.hardware.link.identity import BOARD_SLOTS
from stuckat.hardware.link.simulated import simulated_board
from stuckat.spec.geometry import DEFAULT_LANES


@contextmanager
def _served_bitstream(path: str, board: str, listen: int) -> Iterator[str]:
    """Here, a bitstream that cannot run is bad input."""
    try:
        with recovered_board(path, board, listen) as url:
            yield url
    except CheckError as error:
        raise InputError(f"{path} does not run on --board {board}: {error}") from None


@click.command("board", cls=paths.GuardedCommand)
@reading.net
@click.option(
    "--board", default="icebreaker", help="If NET is a .bin: the iCE40 board that it was built for."
)
@choosing.hardware(DEFAULT_LANES, BOARD_SLOTS)
@click.option(
    "--listen",
    type=click.IntRange(0, 65535),
    default=0,
    metavar="PORT",
    help="The TCP port on 127.0.0.1; 0 takes a free one.",
)
def command(net: NetArgument, board: str, listen: int, **settings: Any) -> int:
    if Path(net.net).suffix.lower() in (".bin", ".bit"):
        options = [parameter.name or "" for parameter in click.get_current_context().command.params]
        parsing.refuse_options("with a bitstream", *set(options) - {"net", "board", "listen"})
        server = _served_bitstream(net.net, board, listen)
    else:
        parsing.refuse_options("without a bitstream", "board")
        server = simulated_board(net.load(), listen=listen, **settings)
    with server as url, suppress(KeyboardInterrupt):
        click.get_current_context().obj.display.stop()
        click.echo(url)
        signal.pause()
    return 0
