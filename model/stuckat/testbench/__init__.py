"""The pieces of a cocotb test of stuckat_top. docs/cocotb.md shows them at work."""

from stuckat.rtl.layout import Layout
from stuckat.rtl.sources import module_files, write_design
from stuckat.testbench.driver import Configurator, Driver
from stuckat.testbench.launch import run_bench
from stuckat.testbench.monitor import Monitor
from stuckat.testbench.scoreboard import Scoreboard

__all__ = [
    "Configurator",
    "Driver",
    "Layout",
    "Monitor",
    "Scoreboard",
    "module_files",
    "run_bench",
    "write_design",
]
