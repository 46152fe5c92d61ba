"""Where the signals that a bench upsets lie, below stuckat_mlp."""

from stuckat.rtl.layout import Layout
from stuckat.rtl.saboteurs import fault_address
from stuckat.spec.fault import Fault
from stuckat.spec.sites.catalog import BIAS, CHECK, WEIGHT


def core(copy: int) -> str:
    """Under self-check, 1 is the checker."""
    return f"g_copy[{copy}].core"


def output_path(side: int = 0) -> str:
    """All that follows the cores. Under self-check, 1 is the checker's."""
    return f"g_end[{side}]"


def control(n: int, side: int = 0) -> str:
    return f"{output_path(side)}.control.g_kept[{n}].control"


def control_state(n: int, side: int = 0) -> str:
    return f"{control(n, side)}.register.state"


def decision(n: int) -> str:
    decider = f"g_spare[{n}].decide" if n else "first"
    return f"{output_path()}.decide.{decider}.decision"


def stored_bit(layout: Layout, fault: Fault) -> tuple[str, int]:
    """The memory row that holds a bit of a weight, a bias or a row's check bits; and that bit's place in the row."""
    design, bit = layout.design, fault.effect.bit or 0
    _, row, lane = fault_address(design, fault)
    site = BIAS if fault.site is BIAS else WEIGHT
    store = f"{core(fault.copy or 0)}.{'bias_store' if site is BIAS else 'g_whole.weight_store'}"
    if fault.site is CHECK:
        return f"{store}.g_rows.memory.checks.rows[{row}]", bit
    low_bits = max(site.format(layer).bits for layer in layout.network.layers)
    if bit < low_bits:
        memory = "g_rows.memory.words" if site.store(design).row_code else "g_words.memory"
        return f"{store}.{memory}.rows[{row}]", lane * low_bits + bit
    # Check bits past the widest word lie in a second memory, which begins at the first layer that has any.
    stored = [site.bits(design, k) for k in range(len(layout.network.layers))]
    first_wide = next(k for k, bits in enumerate(stored) if bits > low_bits)
    extra_row = row - site.store(design).first_row[first_wide]
    return f"{store}.g_two_memories.memory.rows[{extra_row}]", lane * (
        max(stored) - low_bits
    ) + bit - low_bits
