"""The name by which built hardware says which design it is."""

import hashlib
import json
from dataclasses import asdict

from stuckat.formats.network_file import network_to_dict
from stuckat.rtl.layout import Layout
from stuckat.spec.networks.fixed import MODES

#: The keys of a network file that the hardware has built in. The others are the host's, or can be loaded.
_NETWORK_KEYS = {"decision", "input_format", *MODES} - {"input_rounding", "input_overflow"}
_LOADED_KEYS = {"weights", "bias"}


def design_digest(layout: Layout) -> bytes:
    """Of the shape, formats, tables, constants, protection, lanes and saboteurs: all but the weights and biases.

    It depends on the design alone, and not on how the Verilog's parameters are named or ordered.
    """
    document = network_to_dict(layout.network)
    built = {key: value for key, value in document.items() if key in _NETWORK_KEYS}
    built["layers"] = [
        {key: layer[key] for key in layer.keys() - _LOADED_KEYS} for layer in document["layers"]
    ]
    built["shape"] = [layer.weights.shape for layer in layout.network.layers]
    built["protection"] = {key: value for key, value in asdict(layout.design.redundancy).items() if value}
    built["saboteurs"] = [layout.slots, layout.all_sites]
    built["lanes"] = layout.lanes
    return hashlib.sha256(json.dumps(built, sort_keys=True).encode()).digest()[:8]
