"""The names by which a network's formats are chosen and reported."""

from collections.abc import Mapping

from stuckat.errors import InputError
from stuckat.spec.fixedpoint.formats import AccumulatorFormat, Format
from stuckat.spec.fixedpoint.hls import refuse_hls_type
from stuckat.spec.networks.fixed import FixedNetwork
from stuckat.spec.networks.network import Network, Reads

#: A format, its spelling, or a word length whose binary point is to be fitted.
FormatChoice = Format | str | int
FormatChoices = dict[str, Format | int]
LAYER_PARTS = ("weight", "bias", "output")


def accumulator_names(network: Network) -> list[str]:
    """The optional formats."""
    return [f"layer{k}.accumulator" for k in range(len(network.layers))]


def format_names(network: Network) -> list[str]:
    """The formats that every network has."""
    return ["input", *(f"layer{k}.{part}" for k in range(len(network.layers)) for part in LAYER_PARTS)]


def formats_of(network: FixedNetwork) -> dict[str, Format]:
    formats = [network.input_format]
    for layer in network.layers:
        formats += [layer.weight_format, layer.bias_format, layer.output_format]
    return dict(zip(format_names(network), formats, strict=True))


def shared_names(network: Network) -> list[str]:
    """The formats that must be equal, since one cascade layer reads them all."""
    last_cascaded = max((k for k, layer in enumerate(network.layers) if layer.reads is Reads.ALL), default=0)
    return ["input", *(f"layer{k}.output" for k in range(last_cascaded))]


def _parse_choice(name: str, choice: FormatChoice) -> Format | int:
    if isinstance(choice, str):
        refuse_hls_type(choice)
    kind = AccumulatorFormat if name.endswith("accumulator") else Format
    return kind.parse(str(choice)) if isinstance(choice, str | Format) else int(choice)


def resolve_choices(network: Network, bits: int, requested: Mapping[str, FormatChoice]) -> FormatChoices:
    """Every format's choice. `weight` stands for all layers' weights, and `layer1.weight` overrides it."""
    required = format_names(network)
    names = required + accumulator_names(network)
    parsed = {name: _parse_choice(name, choice) for name, choice in requested.items()}
    if unknown := parsed.keys() - {*names, *LAYER_PARTS, "accumulator"}:
        raise InputError(f"no format is called {min(unknown)!r}; the names run from input to {required[-1]}")
    choices = {}
    for name in names:
        _, _, part = name.partition(".")
        if (choice := parsed.get(name, parsed.get(part))) is not None:
            choices[name] = choice
    shared = {choices[name] for name in shared_names(network) if name in choices}
    if len(shared) > 1:
        raise InputError("in a cascade network the input and the hidden outputs need one format")
    if shared:
        choices |= dict.fromkeys(shared_names(network), shared.pop())
    return dict.fromkeys(required, bits) | choices
