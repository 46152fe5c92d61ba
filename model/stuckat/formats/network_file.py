"""The network file, which docs/reference/network-file.md describes. Versions 1 to 3 are read; 2 and 3 are written."""

import dataclasses
import hashlib
import json
from collections import Counter
from collections.abc import Callable
from dataclasses import asdict, replace
from pathlib import Path
from typing import Any

import numpy as np

from stuckat.errors import InputError
from stuckat.files import PathLike, write_text
from stuckat.spec.fixedpoint.constants import Scale, Table, Thresholds
from stuckat.spec.fixedpoint.formats import AccumulatorFormat, Format
from stuckat.spec.networks.fixed import MODES, FixedLayer, FixedNetwork
from stuckat.spec.networks.network import ClassCode, DecidesOn, Layer, Network, Scaling
from stuckat.spec.redundancy.scheme import Redundancy

VERSIONS = (1, 2, 3)
MAX_FILE_BYTES = 1 << 30
#: These modes are written even at their defaults. A float network's file may have them, to no effect.
_ALWAYS_WRITTEN = ("rounding", "overflow")
_NO_REDUNDANCY: dict[str, Any] = asdict(Redundancy()) | {"triplicate": []}
_LAYER_FORMATS = ("weight_format", "bias_format", "output_format")
#: The keys that only a fixed-point layer has, each with what reads its value.
_FIXED_LAYER_KEYS: dict[str, Callable[[Any], Any]] = {
    **dict.fromkeys(_LAYER_FORMATS, Format.parse),
    "table": lambda table: Table(table["frac"], np.array(table["values"])),
    "scale": lambda scale: Scale(**scale),
    "thresholds": lambda thresholds: Thresholds(**thresholds),
    "accumulator_format": AccumulatorFormat.parse,
    "weight_zeros": np.array,
}


def _layer_from_dict(entry: dict[str, Any], is_fixed: bool) -> Any:
    fields = {key: value for key, value in entry.items() if value is not None}
    if not is_fixed:
        if fields.keys() & _FIXED_LAYER_KEYS:
            raise InputError("it has fixed-point keys, but the network has no input_format")
        return Layer(**fields)
    if missing := [key for key in _LAYER_FORMATS if key not in fields]:
        raise InputError(f"a layer of a fixed-point network needs {missing[0]}")
    fields |= {key: read(fields[key]) for key, read in _FIXED_LAYER_KEYS.items() if key in fields}
    return FixedLayer(**fields)


def network_from_dict(document: object) -> Network:
    """Build a network from the parsed JSON of a network file. Its keys are the names of the network's fields."""
    from stuckat.formats.network_schema import validated  # pydantic is slow to import

    if not isinstance(document, dict) or "stuckat" not in document:
        raise InputError('not a network file: it has no "stuckat" format version')
    if document["stuckat"] not in VERSIONS:
        raise InputError(
            f"unknown format version {document['stuckat']!r}; this stuckat reads versions 1 to {VERSIONS[-1]}"
        )
    fields = {key: value for key, value in validated(document).items() if value is not None}
    del fields["stuckat"]
    is_fixed = "input_format" in fields
    layers = []
    for k, entry in enumerate(fields.pop("layers")):
        try:
            layers.append(_layer_from_dict(entry, is_fixed))
        except InputError as error:
            raise InputError(f"layer {k}: {error}") from None
    fields |= {
        key: tuple(fields[key]) for key in ("labels", "features", "left_out", "fitted") if key in fields
    }
    if "scaling" in fields:
        fields["scaling"] = Scaling(**fields["scaling"])
    redundancy = fields.get("redundancy", {})
    fields["redundancy"] = {key: value for key, value in redundancy.items() if value != _NO_REDUNDANCY[key]}
    if is_fixed:
        fields["input_format"] = Format.parse(fields["input_format"])
        return FixedNetwork(layers, **fields)
    for name in _ALWAYS_WRITTEN:
        fields.pop(name, None)
    if fixed_keys := (fields.keys() & {*MODES, "fitted"}) - {"decides_on"}:
        raise InputError(f"{min(fixed_keys)} is a fixed-point key, but the network has no input_format")
    return Network(layers, **fields)


def _as_json(value: Any) -> Any:
    if isinstance(value, Format):
        return str(value)
    if dataclasses.is_dataclass(value):
        return {name: _as_json(part) for name, part in vars(value).items()}
    return np.asarray(value).tolist()


def _layer_to_dict(layer: Layer) -> dict[str, Any]:
    """Every field that is set, so that none can be lost. The long ones come last."""
    names = [field.name for field in dataclasses.fields(layer) if field.name not in ("bias", "weights")]
    values = {name: getattr(layer, name) for name in (*names, "bias", "weights")}
    return {name: _as_json(value) for name, value in values.items() if value is not None}


def _version(network: Network) -> int:
    """2, unless the network needs something that came with version 3."""
    is_float_on_outputs = network.decides_on is DecidesOn.OUTPUTS and not isinstance(network, FixedNetwork)
    has_s_curve = any(layer.activation.startswith("s_curve") for layer in network.layers)
    has_remarks = network.left_out or network.decision_is_guess or getattr(network, "fitted", ())
    return 3 if has_remarks or is_float_on_outputs or has_s_curve else 2


def network_to_dict(network: Network) -> dict[str, Any]:
    """The JSON of a network's file."""
    document: dict[str, Any] = {"stuckat": _version(network), "decision": network.decision}
    if network.decision_is_guess:
        document["decision_is_guess"] = True
    if network.decides_on is DecidesOn.OUTPUTS:
        document["decides_on"] = network.decides_on
    if isinstance(network, FixedNetwork):
        document["input_format"] = str(network.input_format)
        for name, default in MODES.items():
            if name in _ALWAYS_WRITTEN or getattr(network, name) != default:
                document[name] = getattr(network, name)
        if network.fitted:
            document["fitted"] = list(network.fitted)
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
    """SHA-256 of the network's content, whichever file it came from and however that was laid out."""
    if isinstance(network, FixedNetwork):
        network = replace(network, fitted=())
    content = network_to_dict(replace(network, left_out=(), decision_is_guess=False))
    canonical = json.dumps(content, sort_keys=True, separators=(",", ":"))
    return hashlib.sha256(canonical.encode()).hexdigest()
