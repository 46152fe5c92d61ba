"""`stuckat board`."""

import signal
from contextlib import suppress
from pathlib import Path

import click

from stuckat.cli import parsing
from stuckat.cli.options import choosing, reading
from stuckat.cli.options.reading import Net
from stuckat.hardware.link.identity import BOARD_SLOTS
from stuckat.hardware.link.simulated import simulated_board
from stuckat.spec.geometry import DEFAULT_LANES
from stuckat.spec.redundancy.scheme import Redundancy


@click.command("board", cls=parsing.Command)
@reading.net
@choosing.hardware(DEFAULT_LANES, BOARD_SLOTS)
@click.option(
    "--listen",
    type=click.IntRange(0, 65535),
    default=0,
    metavar="PORT",
    help="The TCP port on 127.0.0.1; 0 takes a free one.",
)
def command(
    net: Net,
    redundancy: Redundancy | None,
    lanes: int | None,
    slots: int | None,
    all_sites: bool,
    hdl: Path | None,
    listen: int,
) -> int:
    board = simulated_board(
        net.load(),
        redundancy=redundancy,
        lanes=lanes,
        slots=slots,
        all_sites=all_sites,
        hdl=hdl,
        listen=listen,
    )
    with board as url, suppress(KeyboardInterrupt):
        click.echo(url)
        signal.pause()
    return 0
