"""Networks for the tests: the conformance cases, and seeded random ones."""

import json
from pathlib import Path

import numpy as np

from stuckat import PLAIN, TMR, FaultList, FixedLayer, FixedNetwork, Format, Layer, Network, Redundancy, Table
from stuckat.faults.kinds import KINDS
from stuckat.fixedpoint.activations import ACTIVATIONS, SQUASHES
from stuckat.networks.file import network_from_dict

CONFORMANCE = {
    path.stem: json.loads(path.read_text())
    for path in sorted(Path(__file__).parent.glob("conformance/*.json"))
}
SCHEMES = (PLAIN, Redundancy(2), Redundancy(3), TMR, Redundancy(5, vote=True))
CODED = (Redundancy(ecc=True), Redundancy(triplicate=(3,)), Redundancy(3, vote=True, ecc=True))


def conformance(name):
    """A case's network and its real inputs."""
    return network_from_dict(CONFORMANCE[name]["network"]), np.array(CONFORMANCE[name]["inputs"])


def scheme(options):
    return TMR if options == ["--tmr"] else Redundancy(int(options[1])) if options else PLAIN


def pick(rng, choices):
    return list(choices)[rng.integers(len(choices))]


def raw_values(rng, format, shape):
    """Uniform, with the ends of the range and zero far more often than chance would give."""
    special = rng.choice([format.min, format.max, 0, 0, -1], shape)
    return np.where(rng.random(shape) < 0.2, special, rng.integers(format.min, format.max + 1, shape))


def random_format(rng, widest, frac=None):
    bits = int(rng.integers(2, widest + 1))
    return Format(bits, bits - 1 + int(rng.integers(-4, 2)) if frac is None else frac)


def random_network(seed, decision=None, widest=None):
    """A small fixed network of any depth, activations, formats and modes, and real patterns for it."""
    rng = np.random.default_rng(seed)
    widest = widest or pick(rng, (4, 8, 12, 26))
    reads = [pick(rng, ("previous", "previous", "all")) for _ in range(rng.integers(1, 5))]
    input_format = source = random_format(rng, widest)
    widths, layers = [int(rng.integers(1, 7))], []
    for k, read in enumerate(reads):
        units, fan_in = int(rng.integers(1, 6)), sum(widths) if read == "all" else widths[-1]
        weight_format, bias_format = random_format(rng, widest), random_format(rng, widest)
        bias_format = Format(bias_format.bits, min(bias_format.frac, weight_format.frac + source.frac))
        source = input_format if "all" in reads[k + 1 :] else random_format(rng, widest)
        activation, table = pick(rng, [*ACTIVATIONS, "relu", "linear"]), None
        if activation in SQUASHES:
            size, frac = 1 << int(rng.integers(1, 7)), int(rng.integers(-1, 4))
            curve = source.raw(SQUASHES[activation]((np.arange(size) - size // 2 + 0.5) * 2.0**-frac))
            table = Table(frac, raw_values(rng, source, size) if rng.random() < 0.2 else curve)
        formats = {"weight_format": weight_format, "bias_format": bias_format, "output_format": source}
        weights, bias = raw_values(rng, weight_format, (units, fan_in)), raw_values(rng, bias_format, units)
        layers.append(FixedLayer(weights, bias, activation, read, table=table, **formats))
        widths.append(units)
    network = FixedNetwork(
        layers,
        decision or pick(rng, ("sign", "argmax", "sign", "argmax", "none")),
        input_format=input_format,
        rounding=pick(rng, ("floor", "half_up", "half_even")),
        overflow=pick(rng, ("saturate", "saturate", "wrap")),
    )
    return network, input_format.real(raw_values(rng, input_format, (8, widths[0])))


def random_float_network(seed, decision=None):
    """Half of these have small whole weights and inputs, which make exact ties common."""
    shape, x = random_network(seed, decision)
    rng = np.random.default_rng(seed)
    draw = (lambda size: rng.integers(-2, 3, size) / 1) if seed % 2 else (lambda size: rng.normal(size=size))
    layers = [Layer(draw(n.weights.shape), draw(n.units), n.activation, n.reads) for n in shape.layers]
    return Network(layers, shape.decision), draw(x.shape)


def random_faults(rng, design, count):
    """Faults of any kinds, which may share a register."""
    lists = [FaultList(design, pick(rng, KINDS)) for _ in range(count)]
    return [faults[int(rng.integers(len(faults)))] for faults in lists]
