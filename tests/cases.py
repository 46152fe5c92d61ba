"""Networks for the tests: the conformance cases, and seeded random ones."""

import json
from contextlib import suppress
from dataclasses import replace
from pathlib import Path

import numpy as np

from stuckat import PLAIN, TMR, FaultList, FixedLayer, FixedNetwork, Format, Layer, Network, Redundancy, Table
from stuckat.errors import InputError
from stuckat.faults.kinds import KINDS
from stuckat.formats.network_file import network_from_dict
from stuckat.spec.fixedpoint.activations import ACTIVATIONS, S_CURVES
from stuckat.spec.fixedpoint.constants import Scale, Thresholds, bin_centres
from stuckat.spec.fixedpoint.formats import NO_BIAS, AccumulatorFormat
from stuckat.spec.fixedpoint.rounding import SCALE_ROUNDINGS, SHIFT_ROUNDINGS

CONFORMANCE = {
    path.stem: json.loads(path.read_text())
    for path in sorted(Path(__file__).parent.glob("conformance/*.json"))
}
SCHEMES = (PLAIN, Redundancy(2), Redundancy(3), TMR, Redundancy(5, vote=True))
CODED = (Redundancy(ecc=True), Redundancy(triplicate=(3,)), Redundancy(3, vote=True, ecc=True))
#: Seeds of `deployed_network`. Between them, a hidden and a last layer have every output stage, and zero points.
EVERY_STAGE = (68, 63, 4, 13)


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
    values = np.where(rng.random(shape) < 0.2, special, rng.integers(format.min, format.max + 1, shape))
    return np.where(values == 0, -1, values) if format.stride > 1 else np.clip(values, format.min, format.max)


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
        activation, table = pick(rng, ["linear", "relu", *S_CURVES, "relu", "linear"]), None
        if activation in S_CURVES:
            size, frac = 1 << int(rng.integers(1, 7)), int(rng.integers(-1, 4))
            curve = source.raw(S_CURVES[activation]((np.arange(size) - size // 2 + 0.5) * 2.0**-frac))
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


def random_word(rng, widest, scaled, bipolar=True):
    """Signed, unsigned, narrow or +-1; and, if `scaled`, with a free scale and often a zero point."""
    encoding, bits = pick(rng, "ssuub" if bipolar else "ssu"), int(rng.integers(2, widest + 1))
    if encoding == "b":
        return Format(1, 0, "b", scale=0.7 if scaled else 1.0)
    bits -= encoding == "u" and int(rng.integers(2))
    format = Format(bits, bits - int(rng.integers(0, 4)), encoding, narrow=bits > 1 and rng.random() < 0.3)
    if scaled:
        zero = int(rng.integers(format.min, format.max + 1)) * int(rng.integers(2))
        format = replace(format, scale=float(rng.uniform(0.5, 1)), zero=zero)
    return format


def _random_scale(rng, acc, low, high, bound):
    """It spreads `acc` over somewhat more than low to high. Short multipliers make ties common."""
    units = pick(rng, (1, acc.shape[1]))
    bits = min(pick(rng, (2, 8, 31)), 61 - bound.bit_length())
    multiplier = rng.integers(1 << (bits - 1), 1 << bits, units) * rng.choice([1, 1, 1, -1], units)
    wanted = np.log2((np.ptp(acc) + 1) * 2.0**bits / (2 * (high - low)))
    shift = np.clip(round(wanted) + rng.integers(-1, 2, pick(rng, (1, units))), 0, 60)
    offset = (low + high) / 2 * 2.0**shift - acc.mean() * multiplier + rng.integers(-9, 9, units)
    offset = np.clip(offset, -(2**59), 2**59).astype(np.int64) if rng.random() < 0.6 else [0]
    return Scale(multiplier, shift, offset, pick(rng, SCALE_ROUNDINGS))


def _random_stage(rng, form, output, acc, bound):
    """The keys of a layer that give it this form of output stage."""
    if form == "narrow":
        return {"activation": pick(rng, ("linear", "relu", "relu6", "clip(-0.3,0.8)", "leaky_relu(0.3)"))}
    if form == "thresholds":
        values = rng.choice(acc.reshape(-1), (acc.shape[1], output.levels - 1))
        values = values + rng.choice([0, 0, 0, 1, 1, -1, 3 * bound, -3 * bound], values.shape)
        return {"thresholds": Thresholds(np.sort(values, axis=1), rng.random(len(values)) < 0.3)}
    if form == "scale":
        scale = _random_scale(rng, acc, output.min - output.zero, output.max - output.zero, bound)
        return {"activation": pick(rng, ("linear", "relu", "clip(-0.3,0.8)")), "scale": scale}
    size, activation = 1 << int(rng.integers(1, 7)), pick(rng, ("sigmoid", "gelu", "elu", "hard_sigmoid"))
    frac = int(rng.integers(0, 4))
    table = Table(frac, output.raw(ACTIVATIONS[activation](bin_centres(frac, size))))
    scale = _random_scale(rng, acc, -size // 2, size // 2, bound) if form == "scaled table" else None
    return {"activation": activation, "table": table, "scale": scale}


def _deployed_layer(rng, layers, values, modes, widest, scaled):
    """A layer to follow `layers`, and its outputs on their `values`."""
    k, source = len(layers), layers[-1].output_format if layers else modes["input_format"]
    units, weight = int(rng.integers(1, 6)), random_word(rng, widest, scaled)
    keys, frac = {"weight_format": weight}, weight.frac + source.frac
    if scaled and weight.encoding != "b" and not weight.zero and rng.random() < 0.4:
        keys["weight_zeros"] = raw_values(rng, weight, units)
    if rng.random() < 0.35:
        drop = 0 if "weight_zeros" in keys else int(rng.integers(0, min(weight.bits + source.bits, 6)))
        frac, bits = frac - drop, weight.bits + source.bits - drop + int(rng.integers(-1, 4))
        keys["accumulator_format"] = AccumulatorFormat(max(bits, 2), frac)
    bias = random_word(rng, pick(rng, (widest, 2 * widest)), False, bipolar=False)
    bias = pick(rng, [NO_BIAS, *[replace(bias, frac=frac - int(rng.integers(0, 3)))] * 3])
    if rng.random() < 0.1:  # as TFLite has them
        bias, keys["accumulator_format"] = Format(32, frac), AccumulatorFormat(32, frac)
    words = (
        raw_values(rng, weight, (units, values.shape[1])),
        raw_values(rng, bias, units) >> max(bias.bits - 12, 0),
    )
    bare = FixedLayer(
        *words,
        bias_format=bias,
        output_format=Format(1, 0, "b"),
        thresholds=Thresholds([[0]] * units),
        **keys,
    )
    summing = FixedNetwork([*layers, bare], **modes)
    acc = summing.accumulate(k, values, *words)
    forms = (
        "scale",
        "scale",
        "thresholds",
        "scaled table",
        *(() if scaled else ("narrow",) * 4 + ("table",)),
    )
    form = pick(rng, forms)
    few_levels = form == "thresholds"
    source = random_word(
        rng, pick(rng, (2, 4)) if few_levels else widest, scaled, few_levels or "table" in form
    )
    stage = {"thresholds": None} | _random_stage(rng, form, source, acc, summing.accumulator_bound(k))
    layer = replace(bare, output_format=source, **stage)
    return layer, FixedNetwork([*layers, layer], **modes).activate(k, acc)


def deployed_network(seed, decision=None):
    """Like `random_network`, over all the arithmetic that imported networks use."""
    rng = np.random.default_rng([seed, 2])
    widest, scaled = pick(rng, (3, 5, 8, 8, 14)), rng.random() < 0.6
    source = random_word(rng, widest, scaled)
    values = raw_values(rng, source, (10, int(rng.integers(1, 7))))
    x, layers = source.real(values), []
    modes = {
        "input_format": source,
        "rounding": pick(rng, SHIFT_ROUNDINGS),
        "overflow": pick(rng, ("saturate", "saturate", "wrap")),
        "product_rounding": pick(rng, SHIFT_ROUNDINGS),
        "decides_on": pick(rng, ("outputs", "outputs", "accumulators")),
    }
    for _ in range(rng.integers(1, 5)):
        tries = (_deployed_layer(rng, layers, values, modes, widest, scaled) for _ in range(3))
        layer, values = max(tries, key=lambda tried: min(len(np.unique(tried[1], axis=0)), 4))
        layers.append(layer)
    return FixedNetwork(layers, decision or pick(rng, ("sign", "argmax", "argmax", "none")), **modes), x


def fault_list(rng, design):
    """Of a kind that the design can have."""
    while True:
        with suppress(InputError):
            return FaultList(design, pick(rng, KINDS))


def random_float_network(seed, decision=None):
    """Half of these have small whole weights and inputs, which make exact ties common."""
    shape, x = random_network(seed, decision)
    rng = np.random.default_rng(seed)
    draw = (lambda size: rng.integers(-2, 3, size) / 1) if seed % 2 else (lambda size: rng.normal(size=size))
    layers = [Layer(draw(n.weights.shape), draw(n.units), n.activation, n.reads) for n in shape.layers]
    return Network(layers, shape.decision), draw(x.shape)


def random_faults(rng, design, count):
    """Faults of any kinds, which may share a register."""
    lists = [fault_list(rng, design) for _ in range(count)]
    return [faults[int(rng.integers(len(faults)))] for faults in lists]
