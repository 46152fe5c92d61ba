"""Choosing a simulator that can read a user's Verilog."""

import logging
import shutil

from stuckat.errors import InputError
from stuckat.files import scratch_folder
from stuckat.hardware.dut.description import Dut
from stuckat.hardware.simulation.icarus import Icarus
from stuckat.hardware.simulation.simulator import Simulator
from stuckat.hardware.simulation.verilator import Verilator
from stuckat.hardware.tools.assertions import with_errors_only
from stuckat.hardware.tools.icarus import compile_icarus
from stuckat.hardware.tools.verilator import verilator_reads

log = logging.getLogger(__name__)


def needs_verilator(dut: Dut) -> bool:
    """Icarus starts at once and sees X, but it reads less of SystemVerilog."""
    if not (shutil.which("iverilog") and shutil.which("verilator")):
        return False
    with scratch_folder() as folder:
        build = with_errors_only(dut.write(folder))
        try:
            compile_icarus(build, dut.keys.top, dut.parameters, waves=False)
        except InputError as error:
            if verilator_reads(build, dut.keys.top, dut.parameters):
                log.warning("it runs on Verilator, which shows no X, since %s", error.__cause__)
                return True
    return False


def simulator_for(dut: Dut) -> Simulator:
    return Verilator(dut=dut) if needs_verilator(dut) else Icarus(dut=dut)
