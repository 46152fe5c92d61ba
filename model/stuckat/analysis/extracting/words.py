"""A network with the words that a design's registers or memory images hold."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import replace
from functools import partial
from itertools import pairwise

import numpy as np

from stuckat.analysis.quantizing.names import FormatChoice, resolve_choices
from stuckat.arrays import Array
from stuckat.errors import InputError
from stuckat.files import PathLike
from stuckat.formats.memory_images import read_image
from stuckat.hardware.dut.description import Dut, as_dut
from stuckat.hardware.dut.elaboration import suggestion
from stuckat.hardware.simulation.choosing import simulator_for
from stuckat.hardware.simulation.simulator import user_device
from stuckat.spec.design import Design
from stuckat.spec.fixedpoint.choosing import needs_table
from stuckat.spec.fixedpoint.constants import Table
from stuckat.spec.fixedpoint.formats import Format
from stuckat.spec.networks.fixed import FixedLayer, FixedNetwork
from stuckat.spec.networks.network import MAX_PARAMETERS, DecidesOn, Decision, Layer, Network


def _structure(sizes: Sequence[int], activations: Sequence[str]) -> Network:
    """One activation stands for all the hidden layers, and leaves the last linear."""
    if len(sizes) < 2 or min(sizes) < 1:
        raise InputError("the sizes are the inputs, and then each layer's units, such as 4,8,3")
    if sum(units * (inputs + 1) for inputs, units in pairwise(sizes)) > MAX_PARAMETERS:
        raise InputError(f"those sizes are past the limit of {MAX_PARAMETERS:,} parameters")
    layers = len(sizes) - 1
    if len(activations) != layers:
        if len(activations) > 1:
            raise InputError(f"give one activation for the hidden layers, or one for each of {layers} layers")
        activations = [activations[0] if activations else "relu"] * (layers - 1) + ["linear"]
    return Network(
        [
            Layer(np.zeros((units, inputs)), np.zeros(units), activation)
            for (inputs, units), activation in zip(pairwise(sizes), activations, strict=True)
        ]
    )


def _formats(structure: Network, requested: Mapping[str, FormatChoice]) -> dict[str, Format]:
    """By default a layer's biases have the format of its weights, and its outputs that of its inputs."""
    if bare_widths := [name for name, choice in requested.items() if isinstance(choice, int)]:
        raise InputError(f"the format {bare_widths[0]} needs its sign and its fraction too, such as s8/4")
    choices = resolve_choices(structure, 0, requested)
    formats = {name: choice for name, choice in choices.items() if isinstance(choice, Format)}
    source = "input"
    for k in range(len(structure.layers)):
        for needed in (source, f"layer{k}.weight"):
            if needed not in formats:
                raise InputError(f"give the format of {needed}, as in --format {needed.split('.')[-1]}=s8/4")
        formats.setdefault(f"layer{k}.bias", formats[f"layer{k}.weight"])
        formats.setdefault(f"layer{k}.output", formats[source])
        source = f"layer{k}.output"
    return formats


def _table(layer: Layer, k: int, format: Format, images: Mapping[str, PathLike]) -> Table | None:
    """Its bins are at first those that `quantize` would choose."""
    key = f"layer{k}.table"
    if not needs_table(layer.curve):
        return None
    if key not in images:
        raise InputError(f"layer {k} has {layer.activation}, so give its table, as in --image {key}=FILE")
    entries = read_image(images[key], format)
    return replace(Table(0, entries), frac=layer.curve.table_frac(len(entries), 8.0))


def _blank_network(
    sizes: Sequence[int],
    formats: Mapping[str, FormatChoice],
    activations: Sequence[str],
    decision: str | None,
    images: Mapping[str, PathLike],
) -> FixedNetwork:
    """It has its tables, but its weights and biases mean nothing yet."""
    structure = _structure(sizes, activations)
    named = _formats(structure, formats)
    layers = [
        FixedLayer(
            layer.weights + named[f"layer{k}.weight"].max,
            layer.bias,
            layer.activation,
            weight_format=named[f"layer{k}.weight"],
            bias_format=named[f"layer{k}.bias"],
            output_format=named[f"layer{k}.output"],
            accumulator_format=named.get(f"layer{k}.accumulator"),
            table=_table(layer, k, named[f"layer{k}.output"], images),
        )
        for k, layer in enumerate(structure.layers)
    ]
    usual_decision = Decision.ARGMAX if structure.outputs > 1 else Decision.SIGN
    return FixedNetwork(layers, Decision.parse(decision or usual_decision), input_format=named["input"])


def _words_in_registers(blank: FixedNetwork, dut: Dut) -> Iterator[tuple[str, Array]]:
    design = Design(blank)
    device = user_device(dut, design)
    words, is_known = device.read_registers(partial(simulator_for(dut).play, design, device))
    for contents in device.registers.contents(words, is_known):
        key = f"layer{contents.layer}.{contents.site.name}"
        if not contents.is_known.all() or not (contents.raw.any() or contents.raw.ndim == 1):
            raise InputError(
                f'{dut.path}: registers."{key}" is not loaded. Name its memory file under `files`, or give a '
                "`startup` if it loads itself"
            )
        yield key, contents.raw


def _words_in_image(key: str, source: PathLike, format: Format, shape: tuple[int, ...]) -> Array:
    words = read_image(source, format)
    needed = int(np.prod(shape))
    if len(words) < needed or words[needed:].any():
        raise InputError(f"{source} has {len(words):,} words, and {key} has {needed:,}")
    return words[:needed].reshape(shape)


def _with_words(blank: FixedNetwork, dut: Dut, images: Mapping[str, PathLike]) -> FixedNetwork:
    """Each memory comes from its image, if it has one, and otherwise from the design's `[registers]`."""
    memories: dict[str, tuple[Format, tuple[int, ...]]] = {}
    for k, layer in enumerate(blank.layers):
        memories[f"layer{k}.weight"] = (layer.weight_format, layer.weights.shape)
        if layer.has_bias:
            memories[f"layer{k}.bias"] = (layer.bias_format, layer.bias.shape)
    keys = [*memories, *(f"layer{k}.table" for k, layer in enumerate(blank.layers) if layer.table)]
    if unknown := sorted(images.keys() - set(keys)):
        raise InputError(f"the network has no memory {unknown[0]}{suggestion(unknown[0], keys)}")
    if missing := [key for key in memories if key not in images and key not in dut.keys.registers]:
        raise InputError(
            f"{missing[0]} is not under [registers] of {dut.path}; add it, or give --image {missing[0]}=FILE. "
            "A layer without biases has the format bias=none"
        )

    words = {key: _words_in_image(key, images[key], *memories[key]) for key in memories if key in images}
    if words.keys() != memories.keys():
        words = dict(_words_in_registers(blank, dut)) | words
    layers = []
    for k, layer in enumerate(blank.layers):
        try:
            bias = words.get(f"layer{k}.bias", layer.bias)
            layers.append(replace(layer, weights=words[f"layer{k}.weight"], bias=bias))
        except InputError as error:
            raise InputError(f"{dut.path}: layer {k}: {error}") from None
    return replace(blank, layers=layers, fitted=("its stored words",))


def extract(
    dut: PathLike | Dut,
    sizes: Sequence[int],
    formats: Mapping[str, FormatChoice],
    *,
    activations: Sequence[str] = (),
    decision: str | None = None,
    images: Mapping[str, PathLike] | None = None,
) -> FixedNetwork:
    """A network with the design's weights and biases, and the default arithmetic. `fit_arithmetic` comes next.

    `sizes` are the inputs and each layer's units. `formats` are named as for `quantize`. `images` gives the files of
    memories that are not under `[registers]`, by names such as `layer1.weight` and `layer0.table`.
    """
    images = images or {}
    dut = as_dut(dut)
    network = _with_words(_blank_network(sizes, formats, activations, decision, images), dut, images)
    keeps_outputs = dut.keys.output.holds != "accumulators" and network.decision is not Decision.NONE
    return replace(network, decides_on=DecidesOn.OUTPUTS) if keeps_outputs else network
