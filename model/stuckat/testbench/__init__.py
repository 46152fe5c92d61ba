"""The pieces of a cocotb testbench for stuckat_top or for a user's DUT. See docs/reference/cocotb.md."""

from stuckat.rtl.exported import load_export
from stuckat.rtl.layout import Layout
from stuckat.rtl.sources import module_files, write_design
from stuckat.spec.fault import Fault
from stuckat.spec.golden import Run
from stuckat.testbench.driver import Driver
from stuckat.testbench.injector import Injector
from stuckat.testbench.launch import check_log, run_bench, run_dut_bench
from stuckat.testbench.layer_shifts import Shifts, shifts
from stuckat.testbench.monitor import Monitor
from stuckat.testbench.scoreboard import Scoreboard
from stuckat.testbench.top_bfm import Configurator

__all__ = [
    "Configurator",
    "Driver",
    "Fault",
    "Injector",
    "Layout",
    "Monitor",
    "Run",
    "Scoreboard",
    "Shifts",
    "check_log",
    "load_export",
    "module_files",
    "run_bench",
    "run_dut_bench",
    "shifts",
    "write_design",
]
