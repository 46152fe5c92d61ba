"""An iCE40's configuration: the design that it holds, and what each of its bits does to that when it flips.

A *wire* is a piece of the chip's metal, and a *net* a signal of the netlist. A *switch* drives a wire from one of
several others, by the code in its bits.

    database, configuration     Project IceStorm's description of the chip, and the bits of one design
    routing                     which wire drives which
    cells, recovering           the design's cells, and those as a netlist for the gate simulator
    hard_cells                  the block RAM and the DSP, as gates
    effects                     what a flip can do to that netlist
    switch_flips, setting_flips the effect of each bit; `flips` gathers them
    pinning, placing            from Verilog to all of these
    serving                     a bitstream as a simulated board
"""
