"""A simulated board: the real board top under Verilator, reached through a loopback socket."""

import time
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from stuckat.errors import InputError
from stuckat.files import PathLike, scratch_folder
from stuckat.hardware.link.identity import BOARD_SLOTS, write_board_design
from stuckat.hardware.tools.build import Build
from stuckat.hardware.tools.process import gist, started
from stuckat.hardware.tools.verilator import verilate
from stuckat.rtl.exported import layout_for
from stuckat.spec.design import Design
from stuckat.spec.geometry import DEFAULT_LANES
from stuckat.spec.networks.network import Network
from stuckat.spec.redundancy.scheme import Redundancy


@contextmanager
def simulated_board(
    network: Network,
    *,
    redundancy: Redundancy | None = None,
    lanes: int | None = None,
    slots: int | None = None,
    all_sites: bool = False,
    hdl: PathLike | None = None,
    listen: int = 0,
    clocks_per_bit: int = 8,
) -> Iterator[str]:
    """Yield the URL to give as a board's port. It listens on 127.0.0.1, by default on any free port.

    It has 8 lanes and 2 slots, unless they are given or `hdl`, a folder of Verilog, is an export.
    """
    layout = layout_for(
        Design(network, redundancy), hdl, lanes, slots, (DEFAULT_LANES, BOARD_SLOTS), all_sites
    )
    with scratch_folder() as folder:
        sources = [
            *write_board_design(layout, folder, clocks_per_bit, hdl),
            Path(__file__).with_suffix(".cpp"),
        ]
        program = verilate(Build(sources, folder), "stuckat_board", ["-CFLAGS", "-std=c++17"])
        arguments = (listen, clocks_per_bit, layout.cycles + 30 * clocks_per_bit)
        with started([program, *map(str, arguments)], folder) as (process, log):
            announced = folder / "port.txt"
            while not (announced.exists() and announced.read_text().endswith("\n")):
                if process.poll() is not None:
                    raise InputError(
                        f"the simulated board did not start on port {listen}: {gist(log.read_text())}"
                    )
                time.sleep(0.01)
            yield f"socket://127.0.0.1:{int(announced.read_text())}"
