"""The parameters of stuckat_mlp for a design."""

from collections.abc import Iterable

import numpy as np

from stuckat.rtl.images import all_images
from stuckat.rtl.layout import Layout
from stuckat.rtl.roms import data_bits, first_rom_row, scale_bits
from stuckat.rtl.stages import built_stages
from stuckat.spec.fixedpoint.rounding import Overflow
from stuckat.spec.networks.fixed import FixedNetwork
from stuckat.spec.networks.network import Reads
from stuckat.spec.sites.catalog import MULTIPLIER, OFFSET, TABLE, THRESHOLD, ZERO

#: A number, a number for each layer, or a file name.
Parameter = int | list[int] | str
#: The stem of each image's file name.
_IMAGE_STEMS = {
    "WEIGHT_FILE": "weights",
    "BIAS_FILE": "biases",
    "TABLE_FILE": "tables",
    "OUTPUT_FILE": "output_table",
    "WEIGHT_EXTRA_FILE": "weights_extra",
    "BIAS_EXTRA_FILE": "biases_extra",
    "CHECK_FILE": "weights_checks",
    "RESIDUE_FILE": "weights_residues",
    "ZERO_FILE": "weight_zeros",
    "MULTIPLIER_FILE": "multipliers",
    "SHIFT_FILE": "shifts",
    "OFFSET_FILE": "offsets",
    "THRESHOLD_FILE": "thresholds",
    "OUTPUT_MULTIPLIER_FILE": "output_multipliers",
    "OUTPUT_SHIFT_FILE": "output_shifts",
    "OUTPUT_OFFSET_FILE": "output_offsets",
    "OUTPUT_THRESHOLD_FILE": "output_thresholds",
}


def _halves(values: Iterable[int]) -> list[int]:
    """Numbers of 64 bits, each as two of 32."""
    return [half for value in values for half in (value & 0xFFFF_FFFF, value >> 32)]


def _falling(network: FixedNetwork) -> list[int]:
    """A bit for each unit of all layers, in words of 32."""
    bits = [
        layer.thresholds.falling if layer.thresholds else np.zeros(layer.units, bool)
        for layer in network.layers
    ]
    octets = np.packbits(np.concatenate(bits), bitorder="little")
    return list(map(int, np.pad(octets, (0, -len(octets) % 4)).view("<u4")))


def _optional_parameters(layout: Layout) -> dict[str, Parameter]:
    """The parameters that few designs need. Each is left out where it is 0, which is its default."""
    design, network = layout.design, layout.network
    layers = network.layers
    stages = built_stages(network.stages)
    product_shifts = [network.product_shift(k) for k in range(len(layers))]
    parameters: dict[str, int | list[int]] = {
        "IN_ENCODING": network.input_format.encoding.number,
        "IN_ZERO": network.input_format.zero,
        "OUT_ENCODING": [layer.output_format.encoding.number for layer in layers],
        "OUT_ZERO": [layer.output_format.zero for layer in layers],
        "WEIGHT_ENCODING": [layer.weight_format.encoding.number for layer in layers],
        "BIAS_ENCODING": [layer.bias_format.encoding.number for layer in layers],
        "ZERO_BITS": data_bits(design, ZERO),
        "PRODUCT_SHIFT": product_shifts,
        "PRODUCT_ROUNDING": network.product_rounding.number if any(product_shifts) else 0,
        "WRAP_BITS": [network.accumulator_bits(k) if network.wraps(k) else 0 for k in range(len(layers))],
        "STAGE": [int(stage.circuit) for stage in stages],
        "NARROW": [int(stage.narrow) for stage in stages],
        "LEAK": [stage.leak for stage in stages],
        "LOW": _halves(stage.low for stage in stages),
        "HIGH": _halves(stage.high for stage in stages),
        "SCALE_ROUNDING": [layer.scale.rounding.number if layer.scale else 0 for layer in layers],
        "MULTIPLIER_BITS": data_bits(design, MULTIPLIER),
        "OFFSET_BITS": data_bits(design, OFFSET),
        "SCALE_BITS": scale_bits(design),
        "THRESHOLD_BITS": data_bits(design, THRESHOLD),
        "FALLING": _falling(network),
        "DECIDES_ON": int(network.decides_on_outputs),
        "DECISION_LEVEL": _halves([network.decision_level if network.decides_on_outputs else 0]),
        "ROW_CODE": int(design.redundancy.ecc_row),
        "GUARDED": int(design.redundancy.guards_every_memory),
        "ALL_SITES": int(layout.all_sites),
        "SELF_CHECK": int(design.redundancy.self_check),
    }
    return {name: value for name, value in parameters.items() if np.any(value)}


def mlp_parameters(layout: Layout) -> dict[str, Parameter]:
    network = layout.network
    layers = network.layers
    scheme = layout.design.redundancy
    images = all_images(layout)
    stages = built_stages(network.stages)
    word_bits = (max(layer.weight_format.bits, layer.bias_format.bits) for layer in layers)
    codes = [scheme.code(k, bits) for k, bits in enumerate(word_bits)]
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
        "TABLE_BASE": [first_rom_row(layout.design, TABLE, k) for k in range(len(layers))],
        "TABLE_DEPTH": len(images["tables"].words) if "tables" in images else 0,
        **_optional_parameters(layout),
        **{name: f"{stem}.hex" for name, stem in _IMAGE_STEMS.items() if stem in images},
    }
