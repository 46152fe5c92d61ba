"""Running a design's RTL under Icarus or Verilator, as a target.

simulator.py turns patterns and faults into a script (script.py). The Verilog player in harness/ plays it on a device:
stuckat_top (device.py) or a user's design (user_rtl.py). icarus.py and verilator.py each start the player and read its
records. coverage.py and edited_files.py tell which of the Verilog was run.
"""
