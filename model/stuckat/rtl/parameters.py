"""The parameters of stuckat_mlp for a design."""

import hashlib

from stuckat.fixedpoint.rounding import Overflow
from stuckat.fixedpoint.stages import Lookup
from stuckat.networks.network import Reads
from stuckat.rtl.images import all_images, hidden_tables, table_images
from stuckat.rtl.layout import Layout

#: A number, a number for each layer, or a file name.
Parameter = int | list[int] | str
_FILES = {
    "WEIGHT_FILE": "weights",
    "BIAS_FILE": "biases",
    "TABLE_FILE": "tables",
    "OUTPUT_FILE": "output_table",
    "WEIGHT_EXTRA_FILE": "weights_extra",
    "BIAS_EXTRA_FILE": "biases_extra",
}


def mlp_parameters(layout: Layout) -> dict[str, Parameter]:
    """A bitstream's identity is a digest of these, so their names and order are part of the board protocol."""
    network, scheme, images = layout.network, layout.design.redundancy, all_images(layout)
    layers, (entries, bases) = network.layers, hidden_tables(network)
    narrowings = [stage.bins if isinstance(stage, Lookup) else stage for stage in network.stages]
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
        "BIAS_BITS": [layer.bias_format.bits for layer in layers],
        "CODE": [scheme.code(k, bits).number for k, bits in enumerate(widths)],
        "BIAS_SHIFT": [network.bias_shift(k) for k in range(len(layers))],
        "OUT_BITS": [layer.output_format.bits for layer in layers],
        "OUT_SHIFT": [narrowing.shift for narrowing in narrowings],
        "RELU": [int(narrowing.floor == 0) for narrowing in narrowings],
        "INDEX_BITS": [stage.bins.bits if isinstance(stage, Lookup) else 0 for stage in network.stages],
        "TABLE_BASE": bases,
        "TABLE_DEPTH": len(entries),
        **{name: f"{stem}.hex" for name, stem in _FILES.items() if stem in images},
    }


def design_digest(layout: Layout) -> bytes:
    """Names the shape, formats, tables and protection: all but the weights, which can be loaded."""
    scheme, tables = (
        layout.design.redundancy,
        [image.words.tolist() for image in table_images(layout).values()],
    )
    built: tuple[object, ...] = (mlp_parameters(layout), tables)
    if scheme.vote and scheme.is_coded:
        built += ("voted flags",)  # a bitstream that ORs them gives other results
    return hashlib.sha256(repr(built).encode()).digest()[:8]
