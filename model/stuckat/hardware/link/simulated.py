"""A simulated board: the real board top under Verilator, reached through a loopback socket."""

import time
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from stuckat.errors import InputError
from stuckat.files import PathLike, scratch_folder
from stuckat.hardware.link.identity import BOARD_SLOTS, write_board_design
from stuckat.hardware.tools.build import Build
from stuckat.hardware.tools.process import error_line, running_tool
from stuckat.hardware.tools.verilator import verilate
from stuckat.rtl.exported import layout_for
from stuckat.spec.design import Design
from stuckat.spec.geometry import DEFAULT_LANES
from stuckat.spec.networks.network import Network
from stuckat.spec.redundancy.scheme import Redundancy

_BRIDGE = Path(__file__).with_suffix(".cpp")
_QUIET_BITS = 30  # of silence on the UART, beyond one inference, after which the simulation sleeps


@contextmanager
def serving(build: Build, listen: int, clocks_per_bit: int, inference_cycles: int) -> Iterator[str]:
    """Run the top `stuckat_board`, and yield the URL of its UART."""
    program = verilate(build.with_sources(_BRIDGE), "stuckat_board", ["-CFLAGS", "-std=c++17"])
    quiet_cycles = inference_cycles + _QUIET_BITS * clocks_per_bit
    command = [str(word) for word in (program, listen, clocks_per_bit, quiet_cycles)]
    with running_tool(command, build.home) as (process, log):
        port_file = build.home / "port.txt"
        while not (port_file.exists() and port_file.read_text().endswith("\n")):
            if process.poll() is not None:
                raise InputError(
                    f"the simulated board did not start on port {listen}: {error_line(log.read_text())}"
                )
            time.sleep(0.01)
        yield f"socket://127.0.0.1:{int(port_file.read_text())}"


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
    defaults = (DEFAULT_LANES, BOARD_SLOTS)
    layout = layout_for(Design(network, redundancy), hdl, lanes, slots, defaults, all_sites)
    with scratch_folder() as folder:
        build = Build(write_board_design(layout, folder, clocks_per_bit, hdl), folder)
        with serving(build, listen, clocks_per_bit, layout.cycles) as url:
            yield url
