"""Whether the netlist of a user's design behaves as its Verilog does; and if not, the likely cause."""

import logging
import re
from collections.abc import Iterator

from stuckat.arrays import Array
from stuckat.errors import CheckError, InputError, MissingToolError
from stuckat.hardware.dut.description import Dut
from stuckat.hardware.dut.stand_in import StandIn
from stuckat.hardware.simulation.icarus import Icarus
from stuckat.hardware.simulation.verilator import Verilator
from stuckat.spec.compare import Difference, first_difference
from stuckat.spec.design import Design
from stuckat.spec.golden import Run, run_design
from stuckat.steps import step

log = logging.getLogger(__name__)
_HIERARCHICAL = re.compile(r"(\S.*:\d+): Warning: Identifier `\\?(\S+\.\S+)' is implicitly declared")
#: What Verilog may have that simulates in one way and synthesises in another, the likeliest first.
_CAUSES = {
    r"`(ifn?def|elsif)\s+(SYNTHESIS|YOSYS)\b": "Yosys defines SYNTHESIS and YOSYS, so it reads other code there",
    r"(synthesis|synopsys)\s+translate_off": "Yosys skips what follows translate_off",
    r"\bfor\s*\([^$]{0,200}?\]\s*<?=[^$]{0,400}\$readmem": "Yosys lets this loop win over the later $readmemh",
    r"\balways\s*@\s*\((?![^)]*(edge|\*))": "synthesis ignores a sensitivity list, which may lack a signal",
}


def _likely_causes(dut: Dut, yosys_log: str) -> Iterator[str]:
    """Each cause that the sources or the log show, with the first place that has it."""
    if reference := _HIERARCHICAL.search(yosys_log):
        yield f"{reference[1]}: Yosys makes the hierarchical reference {reference[2]} 0, so use a port"
    for pattern, cause in _CAUSES.items():
        for path, text in dut.verilog.items():
            if match := re.search(pattern, text):
                line = text.count("\n", 0, match.start()) + 1
                yield f"{path.name}:{line}: {cause}"
                break


def likely_cause(dut: Dut, yosys_log: str) -> str:
    if causes := list(_likely_causes(dut, yosys_log)):
        return f"Likely cause: {'; or '.join(causes)}"
    return (
        "Look for what only a simulator obeys: a delay, a race between blocking assignments, a force or an X"
    )


def _simulate_verilog(design: Design, x: Array, dut: Dut) -> Run:
    """Icarus starts at once, and Verilator reads more SystemVerilog."""
    with step("simulating the Verilog, to compare the netlist with it"):
        try:
            (run,) = Icarus(dut=dut).run(design, x, [()])
        except (InputError, MissingToolError):
            (run,) = Verilator(dut=dut).run(design, x, [()])
    return run


def check_netlist(design: Design, x: Array, dut: Dut, netlist_run: Run, yosys_log: str) -> Difference | None:
    """A design may differ from the model, but its netlist must then differ in just the same way. Returns how."""
    has_model = not isinstance(design.network, StandIn)
    from_model = first_difference(design.network, run_design(design, x), netlist_run) if has_model else None
    if has_model and from_model is None:
        return None
    if difference := first_difference(design.network, _simulate_verilog(design, x, dut), netlist_run):
        raise CheckError(
            f"without any fault, the netlist does not behave as the design does: on pattern {difference.pattern}, "
            f"{difference.quantity} {difference.unit} is {difference.model} in simulation and "
            f"{difference.observed} in the netlist. {likely_cause(dut, yosys_log)}"
        )
    if from_model:
        log.warning(
            "without any fault, the design differs from the model: %s. Its netlist does the same, "
            "and is judged against its own run",
            from_model,
        )
    return from_model
