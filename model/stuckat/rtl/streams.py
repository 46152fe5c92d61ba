"""The traffic that a bench puts on a design's streams, and the rules that the design must keep under it.

The cocotb pieces and the Verilog player both use these.
"""

from dataclasses import dataclass

HUNG = "the RTL hung"
UNSTEADY = "the RTL changed or withdrew an output while it was stalled"
UNASKED = "the RTL gave an output that no input asked for"
UNKNOWN = "the RTL drove X or Z"

SLACK = 200  # cycles that a design gets beyond its time limit, before it counts as hung


@dataclass(frozen=True)
class Traffic:
    """The chances that an input is late and that an output is stalled. Half the stalls last up to `long_stall`."""

    gaps: float = 0.0
    stalls: float = 0.0
    long_stall: int = 0
    seed: int = 0
