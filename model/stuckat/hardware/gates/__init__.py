"""A design as gates, flip-flops and memories, and a parallel-fault simulator of it.

A *machine* is a copy of the circuit with one fault. A *vector* holds one net of 512 machines, so one operation
evaluates a gate in them all. The fault-free run is recorded once. A faulty machine keeps only its differences from
that, and a block of gates that no difference reaches is skipped. A machine is dropped at its first failure.

    from_yosys, yosys_json  Verilog becomes a `Netlist` of `netlist`
    faults, rewiring        its faults, their names and verdicts, and fault collapsing; and those of an FPGA's wiring
    blocks, steps, program  the netlist cut into blocks, their gates grouped into steps, and those as tables
    bench, recording        the stimulus, and the record of the fault-free run on it, which `recorder` makes
    machines, monitor       the state of a vector of faulty machines, and what the bench knows of each
    simulation              the loop that runs them, and drops those that have failed
    vectors, *_kernels      the Numba code: one cycle of the gates, and the driver and monitor around that
    verilog                 the same netlist and faults under Icarus, as a check
"""
