"""The hierarchical names, below stuckat_mlp, of the signals that a bench upsets."""

from stuckat.rtl.layout import Layout
from stuckat.rtl.saboteurs import fault_address
from stuckat.spec.fault import Fault
from stuckat.spec.sites.catalog import BIAS, CHECK, WEIGHT

CHECKER = "g_self_check.checker_core"
#: The numbers of the output paths. Only self-check has the second.
DESIGN_SIDE, CHECKER_SIDE = 0, 1


def core(copy: int) -> str:
    return f"g_copy[{copy}].core"


def output_path(side: int = DESIGN_SIDE) -> str:
    return f"g_output[{side}].path"


def control(n: int, side: int = DESIGN_SIDE) -> str:
    return f"{output_path(side)}.controls.g_control[{n}].control"


def control_state(n: int, side: int = DESIGN_SIDE) -> str:
    return f"{control(n, side)}.register.state"


def decision(n: int) -> str:
    decider = f"g_spare[{n}].decide" if n else "first"
    return f"{output_path()}.deciders.{decider}.decision"


def stored_bit(layout: Layout, fault: Fault) -> tuple[str, int]:
    """The memory row that holds a bit of a weight, a bias or a row's check bits; and that bit's place in the row."""
    design = layout.design
    bit = fault.effect.bit or 0
    _, row, lane = fault_address(design, fault)
    site, instance = (BIAS, "bias_adder.bias_store") if fault.site is BIAS else (WEIGHT, "weight_store")
    store = f"{core(fault.copy or 0)}.{instance}"
    if fault.site is CHECK:
        return f"{store}.g_rows.memory.checks.rows[{row}]", bit
    low_bits = max(site.format(layer).bits for layer in layout.network.layers)
    if bit < low_bits:
        memory = "g_rows.memory.words" if site.store(design).row_code else "g_words.memory"
        return f"{store}.{memory}.rows[{row}]", lane * low_bits + bit
    # Check bits past the widest word lie in a second memory, which begins at the first layer that has any.
    stored_bits = [site.bits(design, k) for k in range(len(layout.network.layers))]
    first_wide_layer = next(k for k, bits in enumerate(stored_bits) if bits > low_bits)
    extra_row = row - site.store(design).first_row[first_wide_layer]
    extra_bits = max(stored_bits) - low_bits
    return f"{store}.g_two_memories.memory.rows[{extra_row}]", lane * extra_bits + bit - low_bits
