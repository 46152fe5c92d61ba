"""The few small networks on which `cosim` meets each mutant. Between them they use every option of the RTL."""

import numpy as np

from cases import raw_values
from stuckat import FixedLayer, FixedNetwork, Format, Redundancy, Table


def _case(scheme, lanes, inputs, layers, decision, rounding, overflow="saturate"):
    """A layer is its units, activation, weight bits, output format, and what it reads."""
    rng, source, widths, built = np.random.default_rng(0), Format(7, 4), [inputs], []
    for units, activation, bits, output, reads in layers:
        formats = {
            "weight_format": Format(bits, bits - 2),
            "bias_format": Format(bits + 1, 3),
            "output_format": output,
        }
        weights = raw_values(
            rng, formats["weight_format"], (units, sum(widths) if reads == "all" else widths[-1])
        )
        table = Table(1, raw_values(rng, output, 16)) if activation in ("tanh", "sigmoid") else None
        bias = raw_values(rng, formats["bias_format"], units) >> 2
        built.append(FixedLayer(weights, bias, activation, reads, table=table, **formats))
        widths.append(units)
    network = FixedNetwork(built, decision, input_format=source, rounding=rounding, overflow=overflow)
    return network, source.real(raw_values(rng, source, (1, inputs))), scheme, lanes


_USUAL, _WIDE, _LAST = Format(7, 4), Format(9, 5), "previous"

#: Each is a network, its data, its protection and the lanes.
CASES = {
    "plain": _case(
        Redundancy(),
        8,
        3,
        [(10, "relu", 6, _WIDE, _LAST), (4, "linear", 6, _USUAL, _LAST)],
        "argmax",
        "half_up",
    ),
    "one layer": _case(Redundancy(), 1, 16, [(3, "linear", 3, _WIDE, _LAST)], "none", "half_even"),
    "ECC": _case(
        Redundancy(ecc=True),
        2,
        2,
        [(2, "tanh", 8, _USUAL, _LAST), (1, "sigmoid", 5, _WIDE, _LAST), (2, "sigmoid", 5, _USUAL, _LAST)],
        "sign",
        "floor",
    ),
    "TMR": _case(
        Redundancy(3, vote=True, triplicate=(2, 0)),
        1,
        2,
        [(1, "linear", 4, _USUAL, _LAST), (3, "relu", 4, _USUAL, _LAST)],
        "argmax",
        "half_even",
    ),
    "replicated": _case(
        Redundancy(3, triplicate=(0, 1, 0)),
        2,
        1,
        [
            (1, "tanh", 4, _USUAL, _LAST),
            (1, "linear", 5, _USUAL, "all"),
            (2, "linear", 4, Format(10, 7), "all"),
        ],
        "sign",
        "half_up",
        "wrap",
    ),
}
