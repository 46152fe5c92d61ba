"""The names by which a network's formats are chosen and reported."""

from collections.abc import Mapping

from stuckat.errors import InputError
from stuckat.spec.fixedpoint.formats import AccumulatorFormat, Format
from stuckat.spec.fixedpoint.hls import refuse_hls_type
from stuckat.spec.networks.fixed import FixedNetwork
from stuckat.spec.networks.network import Network, Reads

#: A format, its spelling, or a word length whose binary point is to be fitted.
FormatChoice = Format | str | int
Choices = dict[str, Format | int]


def accumulator_names(network: Network) -> list[str]:
    """The formats that a network need not have."""
    return [f"layer{k}.accumulator" for k in range(len(network.layers))]


def format_names(network: Network) -> list[str]:
    """The formats that every network has."""
    parts = ("weight", "bias", "output")
    return ["input", *(f"layer{k}.{part}" for k in range(len(network.layers)) for part in parts)]


def formats_of(network: FixedNetwork) -> dict[str, Format]:
    per_layer = (f for n in network.layers for f in (n.weight_format, n.bias_format, n.output_format))
    return dict(zip(format_names(network), (network.input_format, *per_layer), strict=True))


def shared_names(network: Network) -> list[str]:
    """The formats that must be equal, since one cascade layer reads them all."""
    reach = max((k for k, layer in enumerate(network.layers) if layer.reads is Reads.ALL), default=0)
    return ["input", *(f"layer{k}.output" for k in range(reach))]


def _parsed(name: str, choice: FormatChoice) -> Format | int:
    if isinstance(choice, str):
        refuse_hls_type(choice)
    kind = AccumulatorFormat if name.endswith("accumulator") else Format
    return kind.parse(str(choice)) if isinstance(choice, str | Format) else int(choice)


def choices_for(network: Network, bits: int, given: Mapping[str, FormatChoice]) -> Choices:
    """Every format's choice. `weight` stands for all layers' weights, and `layer1.weight` overrides it."""
    names, optional = format_names(network), accumulator_names(network)
    parsed = {name: _parsed(name, choice) for name, choice in given.items()}
    if unknown := set(parsed) - {*names, *optional, "weight", "bias", "output", "accumulator"}:
        raise InputError(f"no format is called {min(unknown)!r}; the names run from input to {names[-1]}")
    chosen = {
        name: c
        for name in names + optional
        if (c := parsed.get(name, parsed.get(name.split(".")[-1]))) is not None
    }
    shared = {chosen[name] for name in shared_names(network) if name in chosen}
    if len(shared) > 1:
        raise InputError("in a cascade network the input and the hidden outputs need one format")
    if shared:
        chosen |= dict.fromkeys(shared_names(network), shared.pop())
    return dict.fromkeys(names, bits) | chosen
