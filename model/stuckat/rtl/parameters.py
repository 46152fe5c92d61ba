"""The parameters of stuckat_mlp for a design."""

import hashlib
from collections.abc import Iterable

from stuckat.fixedpoint.rounding import Overflow
from stuckat.fixedpoint.stages import LEAK_BITS, Lookup, Narrowing
from stuckat.networks.network import Reads
from stuckat.rtl.constants import scale_widths
from stuckat.rtl.images import all_images, fixed_images, hidden_tables
from stuckat.rtl.layout import Layout
from stuckat.rtl.stages import Form, form, front, limits
from stuckat.rtl.timing import has_zero_points

#: A number, a number for each layer, or a file name.
Parameter = int | list[int] | str
_FILES = {
    "WEIGHT_FILE": "weights",
    "BIAS_FILE": "biases",
    "TABLE_FILE": "tables",
    "OUTPUT_FILE": "output_table",
    "WEIGHT_EXTRA_FILE": "weights_extra",
    "BIAS_EXTRA_FILE": "biases_extra",
    "CHECK_FILE": "weights_checks",
    "RESIDUE_FILE": "weights_residues",
    "ZERO_FILE": "weight_zeros",
    "SCALE_FILE": "scales",
    "THRESHOLD_FILE": "thresholds",
    "OUTPUT_SCALE_FILE": "output_scales",
    "OUTPUT_THRESHOLD_FILE": "output_thresholds",
}


def _halves(values: Iterable[int]) -> list[int]:
    """Numbers of 64 bits, each as two of 32."""
    return [half for value in values for half in (value & 0xFFFF_FFFF, value >> 32)]


def _narrowings(layout: Layout) -> list[Narrowing]:
    """A layer that does not narrow has one that asks for nothing."""
    fronts = map(front, layout.network.stages)
    return [stage if isinstance(stage, Narrowing) else Narrowing(0, 0) for stage in fronts]


def _optional_parameters(layout: Layout) -> dict[str, Parameter]:
    """Those that few designs need. Each is left out where it is 0, which is its default."""
    network, narrowings, widths = layout.network, _narrowings(layout), scale_widths(layout.network)
    layers, forms = network.layers, [form(stage) for stage in network.stages]
    shifts = [network.product_shift(k) for k in range(len(layers))]
    leaks = [1 << LEAK_BITS if n.leak is None else n.leak for n in narrowings]
    lows, highs = zip(*map(limits, network.stages), strict=True)
    parameters: dict[str, int | list[int]] = {
        "IN_ENCODING": network.input_format.encoding.number,
        "IN_ZERO": network.input_format.zero,
        "OUT_ENCODING": [n.output_format.encoding.number for n in layers],
        "OUT_ZERO": [n.output_format.zero for n in layers],
        "WEIGHT_ENCODING": [n.weight_format.encoding.number for n in layers],
        "BIAS_ENCODING": [n.bias_format.encoding.number for n in layers],
        "WEIGHT_REACH": [n.weight_reach * has_zero_points(n) for n in layers],
        "PRODUCT_SHIFT": shifts,
        "PRODUCT_ROUNDING": network.product_rounding.number * any(shifts),
        "WRAP_BITS": [network.accumulator_bits(k) * network.wraps(k) for k in range(len(layers))],
        "STAGE": list(map(int, forms)),
        "NARROW": [int(n.narrow and n.overflow is Overflow.SATURATE) for n in narrowings],
        "LEAK": [leak * (own is Form.CLAMPS) for leak, own in zip(leaks, forms, strict=True)],
        "LOW": _halves(lows),
        "HIGH": _halves(highs),
        "SCALE_ROUNDING": [n.scale.rounding.number if n.scale else 0 for n in layers],
        "MULTIPLIER_BITS": widths.multiplier,
        "OFFSET_BITS": widths.offset,
        "SCALE_BITS": widths.total,
        "DECIDES_ON": int(network.decides_on_outputs),
        "DECISION_LEVEL": _halves([network.decision_level if network.decides_on_outputs else 0]),
        "ROW_CODE": int(layout.design.redundancy.ecc_row),
        "ALL_SITES": int(layout.all_sites),
        "SELF_CHECK": int(layout.design.redundancy.self_check),
    }
    return {name: v for name, v in parameters.items() if (any(v) if isinstance(v, list) else v)}


def mlp_parameters(layout: Layout) -> dict[str, Parameter]:
    """A bitstream's identity is a digest of these, so their names and order are part of the board protocol."""
    network, scheme, images = layout.network, layout.design.redundancy, all_images(layout)
    layers, (entries, bases) = network.layers, hidden_tables(network)
    narrowings = _narrowings(layout)
    widths = (max(layer.weight_format.bits, layer.bias_format.bits) for layer in layers)
    return {
        "LAYERS": len(layers),
        "INPUTS": network.inputs,
        "IN_BITS": network.input_format.bits,
        "ACC_BITS": layout.acc_bits,
        "LANES": layout.lanes,
        "SLOTS": layout.slots,
        "COPIES": layout.copies,
        "VOTE": int(scheme.vote),
        "ROUNDING": network.rounding.number,
        "WRAP": int(network.overflow is Overflow.WRAP),
        "DECISION": network.decision.number,
        "DECISION_BITS": layout.decision_bits,
        "UNITS": [layer.units for layer in layers],
        "READS_ALL": [int(layer.reads is Reads.ALL) for layer in layers],
        "WEIGHT_BITS": [layer.weight_format.bits for layer in layers],
        "BIAS_BITS": [max(layer.bias_format.bits, 1) for layer in layers],
        "CODE": [scheme.code(k, bits).number for k, bits in enumerate(widths)],
        "BIAS_SHIFT": [network.bias_shift(k) for k in range(len(layers))],
        "OUT_BITS": [layer.output_format.bits for layer in layers],
        "OUT_SHIFT": [narrowing.shift for narrowing in narrowings],
        "RELU": [int(narrowing.floor == 0) for narrowing in narrowings],
        "INDEX_BITS": [
            len(s.entries).bit_length() - 1 if isinstance(s, Lookup) else 0 for s in network.stages
        ],
        "TABLE_BASE": bases,
        "TABLE_DEPTH": len(entries),
        **_optional_parameters(layout),
        **{name: f"{stem}.hex" for name, stem in _FILES.items() if stem in images},
    }


def design_digest(layout: Layout) -> bytes:
    """Names the shape, formats, tables, constants and protection: all but the weights, which can be loaded."""
    scheme, tables = (
        layout.design.redundancy,
        [image.words.tolist() for image in fixed_images(layout).values()],
    )
    built: tuple[object, ...] = (mlp_parameters(layout), tables)
    if scheme.vote and scheme.is_coded:
        built += ("voted flags",)  # a bitstream that ORs them gives other results
    return hashlib.sha256(repr(built).encode()).digest()[:8]
