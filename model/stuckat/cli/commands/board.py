"""`stuckat board`."""

import signal
from contextlib import suppress
from typing import Any

import click

from stuckat.cli import paths
from stuckat.cli.options import choosing, reading
from stuckat.cli.options.reading import NetArgument
from stuckat.hardware.link.identity import BOARD_SLOTS
from stuckat.hardware.link.simulated import simulated_board
from stuckat.spec.geometry import DEFAULT_LANES


@click.command("board", cls=paths.GuardedCommand)
@reading.net
@choosing.hardware(DEFAULT_LANES, BOARD_SLOTS)
@click.option(
    "--listen",
    type=click.IntRange(0, 65535),
    default=0,
    metavar="PORT",
    help="The TCP port on 127.0.0.1; 0 takes a free one.",
)
def command(net: NetArgument, **settings: Any) -> int:
    with simulated_board(net.load(), **settings) as url, suppress(KeyboardInterrupt):
        click.echo(url)
        signal.pause()
    return 0
