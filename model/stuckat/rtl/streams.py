"""The traffic that a bench puts on a design's streams, and the rules that the design must keep under it.

The cocotb pieces and the Verilog player both go by these.
"""

from dataclasses import dataclass

HUNG = "the RTL hung"
UNSTEADY = "the RTL changed or withdrew an output while it was stalled"
UNASKED = "the RTL gave an output that no input asked for"
UNKNOWN = "the RTL drove X or Z"

SLACK = 200  # cycles past a design's patience, before it has hung


@dataclass(frozen=True)
class Traffic:
    """The chances that an input comes late and that an output waits. One wait in two is up to `long_stall` cycles."""

    gaps: float = 0.0
    stalls: float = 0.0
    long_stall: int = 0
    seed: int = 0
