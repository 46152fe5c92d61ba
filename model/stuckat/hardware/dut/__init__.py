"""A user's design (a DUT), as its TOML file describes it. docs/reference/your-rtl.md is the user's guide.

description.py loads a `Dut`: keys.py reads the TOML, elaboration.py the Verilog, and file_search.py finds the files.
With a network, wiring.py lays out patterns on the ports, and registers.py maps weights and biases to the signals that
places.py locates. In the other direction, draft.py writes a first TOML file from guesses.py.
"""
