"""The network file: JSON, in format version 1, 2 or 3. docs/network-file.md describes it."""

import hashlib
import json
from collections import Counter
from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np

from stuckat.errors import InputError
from stuckat.files import PathLike, write_text
from stuckat.formats.network_schema import validated
from stuckat.spec.fixedpoint.constants import Scale, Table, Thresholds
from stuckat.spec.fixedpoint.formats import AccumulatorFormat, Format
from stuckat.spec.networks.fixed import MODES, FixedLayer, FixedNetwork
from stuckat.spec.networks.network import ClassCode, DecidesOn, Decision, Layer, Network, Scaling

VERSIONS = (1, 2, 3)
#: What version 1 has. A network that needs no more is written in it, so that every release opens it.
_FIRST_ACTIVATIONS = ("linear", "relu", "sigmoid", "bipolar", "centered", "tanh")
_FIRST_MODES = ("rounding", "overflow")
_LATER_LAYER_KEYS = ("scale", "thresholds", "accumulator_format", "weight_zeros")
_PLAIN_KEYS = ("class_code", "label_column", "decision_is_guess", "decides_on")
MAX_FILE_BYTES = 1 << 30
_LAYER_FORMATS = ("weight_format", "bias_format", "output_format")
_UNPROTECTED = {
    "copies": 1,
    "vote": False,
    "ecc": False,
    "triplicate": [],
    "ecc_row": False,
    "self_check": False,
}


def _layer(entry: dict[str, Any], fixed: bool) -> Any:
    common: Any = (entry["weights"], entry["bias"], entry["activation"], entry.get("reads", "previous"))
    given: dict[str, Any] = {key: text for key in _LAYER_FORMATS if (text := entry.get(key)) is not None}
    if not fixed:
        if given or any(entry.get(key) is not None for key in ("table", *_LATER_LAYER_KEYS)):
            raise InputError("it has fixed-point keys, but the network has no input_format")
        return Layer(*common)
    if missing := [key for key in _LAYER_FORMATS if key not in given]:
        raise InputError(f"a layer of a fixed-point network needs {missing[0]}")
    given = {key: Format.parse(text) for key, text in given.items()}
    if table := entry.get("table"):
        given["table"] = Table(table["frac"], np.array(table["values"]))
    if scale := entry.get("scale"):
        given["scale"] = Scale(**scale)
    if thresholds := entry.get("thresholds"):
        given["thresholds"] = Thresholds(**thresholds)
    if (accumulator := entry.get("accumulator_format")) is not None:
        given["accumulator_format"] = AccumulatorFormat.parse(accumulator)
    if (zeros := entry.get("weight_zeros")) is not None:
        given["weight_zeros"] = np.array(zeros)
    return FixedLayer(*common, **given)


def network_from_dict(document: object) -> Network:
    """Build a network from the parsed JSON of a network file."""
    if not isinstance(document, dict) or "stuckat" not in document:
        raise InputError('not a network file: it has no "stuckat" format version')
    if document["stuckat"] not in VERSIONS:
        raise InputError(
            f"unknown format version {document['stuckat']!r}; this stuckat reads versions 1 to {VERSIONS[-1]}"
        )
    entry, layers = validated(document), []
    input_format, scaling = entry.get("input_format"), entry.get("scaling")
    for k, layer in enumerate(entry["layers"]):
        try:
            layers.append(_layer(layer, input_format is not None))
        except InputError as error:
            raise InputError(f"layer {k}: {error}") from None
    about: dict[str, Any] = {
        "scaling": Scaling(np.array(scaling["offset"]), np.array(scaling["scale"])) if scaling else None,
        **{
            key: tuple(entry[key]) for key in ("labels", "features", "left_out") if entry.get(key) is not None
        },
        **{key: entry[key] for key in _PLAIN_KEYS if key in entry},
        "redundancy": {
            key: value for key, value in entry.get("redundancy", {}).items() if value != _UNPROTECTED[key]
        },
    }
    if input_format is None:
        if later := sorted(entry.keys() & MODES.keys() - {*_FIRST_MODES, "decides_on"}):
            raise InputError(f"{later[0]} is a fixed-point key, but the network has no input_format")
        return Network(layers, Decision.parse(entry["decision"]), **about)
    about |= {name: entry.get(name, usual) for name, usual in MODES.items()}
    return FixedNetwork(
        layers, Decision.parse(entry["decision"]), input_format=Format.parse(input_format), **about
    )


def _layer_to_dict(layer: Layer) -> dict[str, Any]:
    entry: dict[str, Any] = {"activation": layer.activation, "reads": layer.reads}
    if isinstance(layer, FixedLayer):
        entry |= {key: str(getattr(layer, key)) for key in _LAYER_FORMATS}
        if layer.table:
            entry["table"] = {"frac": layer.table.frac, "values": layer.table.values.tolist()}
        if layer.accumulator_format:
            entry["accumulator_format"] = str(layer.accumulator_format)
        if layer.weight_zeros is not None:
            entry["weight_zeros"] = layer.weight_zeros.tolist()
        for key, part in (("scale", layer.scale), ("thresholds", layer.thresholds)):
            if part:
                entry[key] = {name: np.asarray(value).tolist() for name, value in vars(part).items()}
    return entry | {"bias": layer.bias.tolist(), "weights": layer.weights.tolist()}


def _version(network: Network) -> int:
    is_float_on_outputs = network.decides_on is DecidesOn.OUTPUTS and not isinstance(network, FixedNetwork)
    has_own_curve = any(layer.activation.startswith("s_curve") for layer in network.layers)
    if network.left_out or network.decision_is_guess or is_float_on_outputs or has_own_curve:
        return 3
    later = [layer.activation not in _FIRST_ACTIVATIONS for layer in network.layers]
    later.append(bool(network.redundancy.keys() - {"copies", "vote", "ecc", "triplicate"}))
    if isinstance(network, FixedNetwork):
        later += [
            getattr(network, name) != usual for name, usual in MODES.items() if name not in _FIRST_MODES
        ]
        later.append(not network.input_format.is_plain)
        for layer in network.layers:
            later += [not getattr(layer, key).is_plain for key in _LAYER_FORMATS]
            later += [getattr(layer, key) is not None for key in _LATER_LAYER_KEYS]
    return 2 if any(later) else 1


def network_to_dict(network: Network) -> dict[str, Any]:
    """The JSON of a network's file."""
    document: dict[str, Any] = {"stuckat": _version(network), "decision": network.decision}
    if network.decision_is_guess:
        document["decision_is_guess"] = True
    if network.decides_on is DecidesOn.OUTPUTS:
        document["decides_on"] = network.decides_on
    if isinstance(network, FixedNetwork):
        document["input_format"] = str(network.input_format)
        for name, usual in MODES.items():
            if name in _FIRST_MODES or getattr(network, name) != usual:
                document[name] = getattr(network, name)
    if network.labels is not None:
        document["labels"] = list(network.labels)
    if network.class_code is not ClassCode.ONE_HOT:
        document["class_code"] = network.class_code
    if network.features is not None:
        document["features"] = list(network.features)
    if network.label_column is not None:
        document["label_column"] = network.label_column
    if network.left_out:
        document["left_out"] = list(network.left_out)
    if network.redundancy:
        document["redundancy"] = dict(network.redundancy)
    if scaling := network.scaling:
        document["scaling"] = {"offset": scaling.offset.tolist(), "scale": scaling.scale.tolist()}
    return document | {"layers": [_layer_to_dict(layer) for layer in network.layers]}


def _unique_keys(pairs: list[tuple[str, Any]]) -> dict[str, Any]:
    for key, count in Counter(key for key, _ in pairs).items():
        if count > 1:
            raise InputError(f"the key {key!r} appears twice")
    return dict(pairs)


def read_network_file(path: Path) -> Network:
    if path.stat().st_size > MAX_FILE_BYTES:
        raise InputError(f"a network file may have up to {MAX_FILE_BYTES:,} bytes")
    try:
        document = json.loads(path.read_bytes(), object_pairs_hook=_unique_keys)
    except (ValueError, RecursionError) as error:
        raise InputError(f"not a network file, since it is not JSON: {error}") from None
    return network_from_dict(document)


def save_network(network: Network, path: PathLike) -> None:
    """Write a network file, a line for each key and each layer."""
    document = network_to_dict(network)
    layers = ",\n  ".join(json.dumps(layer) for layer in document.pop("layers"))
    head = "".join(f"{json.dumps(key)}: {json.dumps(value)},\n " for key, value in document.items())
    write_text(path, f'{{{head}"layers": [\n  {layers}]}}\n')


def network_hash(network: Network) -> str:
    """SHA-256 of the network's content, whatever the file that it came from and its layout."""
    content = network_to_dict(replace(network, left_out=(), decision_is_guess=False))
    canonical = json.dumps(content, sort_keys=True, separators=(",", ":"))
    return hashlib.sha256(canonical.encode()).hexdigest()
