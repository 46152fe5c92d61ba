"""The parameters of stuckat_mlp for a design."""

from collections.abc import Iterable

from stuckat.rtl.constants import scale_widths
from stuckat.rtl.images import all_images, hidden_tables
from stuckat.rtl.layout import Layout
from stuckat.rtl.stages import built_stages
from stuckat.rtl.timing import has_zero_points
from stuckat.spec.fixedpoint.rounding import Overflow
from stuckat.spec.networks.network import Reads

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


def _optional_parameters(layout: Layout) -> dict[str, Parameter]:
    """Those that few designs need. Each is left out where it is 0, which is its default."""
    network = layout.network
    layers = network.layers
    stages = built_stages(network.stages)
    widths = scale_widths(network)
    shifts = [network.product_shift(k) for k in range(len(layers))]
    parameters: dict[str, int | list[int]] = {
        "IN_ENCODING": network.input_format.encoding.number,
        "IN_ZERO": network.input_format.zero,
        "OUT_ENCODING": [n.output_format.encoding.number for n in layers],
        "OUT_ZERO": [n.output_format.zero for n in layers],
        "WEIGHT_ENCODING": [n.weight_format.encoding.number for n in layers],
        "BIAS_ENCODING": [n.bias_format.encoding.number for n in layers],
        "WEIGHT_REACH": [n.weight_magnitude * has_zero_points(n) for n in layers],
        "PRODUCT_SHIFT": shifts,
        "PRODUCT_ROUNDING": network.product_rounding.number * any(shifts),
        "WRAP_BITS": [network.accumulator_bits(k) * network.wraps(k) for k in range(len(layers))],
        "STAGE": [int(stage.circuit) for stage in stages],
        "NARROW": [int(stage.narrow) for stage in stages],
        "LEAK": [stage.leak for stage in stages],
        "LOW": _halves(stage.low for stage in stages),
        "HIGH": _halves(stage.high for stage in stages),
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
    network, scheme, images = layout.network, layout.design.redundancy, all_images(layout)
    layers, (entries, bases) = network.layers, hidden_tables(network)
    stages = built_stages(network.stages)
    widths = (max(layer.weight_format.bits, layer.bias_format.bits) for layer in layers)
    codes = [scheme.code(k, bits) for k, bits in enumerate(widths)]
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
        "CODE": [code.number if code else 0 for code in codes],
        "BIAS_SHIFT": [network.bias_shift(k) for k in range(len(layers))],
        "OUT_BITS": [layer.output_format.bits for layer in layers],
        "OUT_SHIFT": [stage.shift for stage in stages],
        "RELU": [int(stage.relu) for stage in stages],
        "INDEX_BITS": [stage.index_bits for stage in stages],
        "TABLE_BASE": bases,
        "TABLE_DEPTH": len(entries),
        **_optional_parameters(layout),
        **{name: f"{stem}.hex" for name, stem in _FILES.items() if stem in images},
    }
