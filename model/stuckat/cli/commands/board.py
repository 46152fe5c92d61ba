"""`stuckat board`."""

import signal
from contextlib import suppress
from pathlib import Path
from typing import Any

import click

from stuckat.cli import parsing, paths
from stuckat.cli.options import choosing, reading
from stuckat.cli.options.reading import NetArgument
from stuckat.hardware.bitstream.serving import recovered_board
from stuckat.hardware.link.identity import BOARD_SLOTS
from stuckat.hardware.link.simulated import simulated_board
from stuckat.spec.geometry import DEFAULT_LANES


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
        server = recovered_board(net.net, board, listen)
    else:
        parsing.refuse_options("without a bitstream", "board")
        server = simulated_board(net.load(), listen=listen, **settings)
    with server as url, suppress(KeyboardInterrupt):
        click.echo(url)
        signal.pause()
    return 0
