"""What a verdict on faults covers and leaves out: the network as it was tested, the fault list, and the rest."""

from collections.abc import Sequence
from dataclasses import replace
from itertools import groupby
from typing import Any

from stuckat.analysis.quantizing.names import formats_of
from stuckat.faults.lists import FaultList
from stuckat.formats.network_file import network_hash
from stuckat.spec.design import Design
from stuckat.spec.fixedpoint.formats import Format
from stuckat.spec.networks.fixed import FixedLayer, FixedNetwork
from stuckat.spec.networks.network import Decision
from stuckat.spec.sites.catalog import SITES, site_named
from stuckat.spec.sites.site import Site

_RULES = {
    Decision.ARGMAX: "the decision is the largest last accumulator (argmax)",
    Decision.SIGN: "each decision is whether a last accumulator is above zero (sign)",
    Decision.NONE: "it makes no decision (regression)",
}
_RULES_ON_OUTPUTS = {
    Decision.ARGMAX: "the decision is the largest output (argmax)",
    Decision.SIGN: "each decision is whether an output is above its middle (sign)",
}
LOGIC = ("multipliers and adders", "control")


def _word(format: Format) -> str:
    """Without its scale and zero point, which would fill the screen."""
    return str(replace(format, scale=1.0, zero=0, narrow=False))


def _layer_formats(layer: FixedLayer) -> str:
    notes = [f"sums in {layer.accumulator_format}"] if layer.accumulator_format else []
    notes += (
        [f"scaled, {layer.scale.rounding} rounding"]
        if layer.scale
        else ["thresholds"] * bool(layer.thresholds)
    )
    words = " ".join(map(_word, (layer.weight_format, layer.bias_format, layer.output_format)))
    return f"{words} ({'; '.join(notes)})" if notes else words


def _formats(network: FixedNetwork) -> str:
    """Each layer's weight, bias and output formats; a run of equal layers is given once."""
    each = list(map(_layer_formats, network.layers))
    runs = [(list(places), text) for text, places in groupby(range(len(each)), each.__getitem__)]
    layers = "; ".join(f"layer {ks[0]}{f' to {ks[-1]}' if ks[1:] else ''} {text}" for ks, text in runs)
    modes = f"; {network.rounding}, {network.overflow}" * any(
        not (n.scale or n.thresholds) for n in network.layers
    )
    return f"Formats: input {_word(network.input_format)}; weights, biases and outputs of {layers}{modes}."


def network_scope(design: Design) -> tuple[list[str], dict[str, Any]]:
    """As lines and as JSON."""
    network, digest = design.network, network_hash(design.network)
    rule = (_RULES_ON_OUTPUTS if network.decides_on_outputs else _RULES)[network.decision]
    rule = str(design.criterion or rule)
    lines = [f"Network: {network.shape}, {design.redundancy}; {rule}. SHA-256 {digest}."]
    data: dict[str, Any] = {"network_sha256": digest, "decision": network.decision, "formats": None}
    if not isinstance(network, FixedNetwork):
        return [*lines, "Formats: float64 throughout."], data
    return [*lines, _formats(network)], data | {
        "formats": {n: str(f) for n, f in formats_of(network).items()}
    }


def filter_text(faults: FaultList) -> str:
    """Such as `bit 0 only: 6,932 of 110,912`; empty without a filter."""
    keep = faults.keep
    named = [
        f"{one if len(set(kept)) == 1 else several} {', '.join(map(str, sorted(set(kept))))}"
        for one, several, kept in (("layer", "layers", keep.layers), ("bit", "bits", keep.bits))
        if kept
    ]
    named += (
        [" and ".join(site_named(part).plural for part in dict.fromkeys(keep.parts))] if keep.parts else []
    )
    return (
        f"{', '.join(named)} only: {len(faults):,} of {len(FaultList(faults.design, faults.kind)):,}"
        if named
        else ""
    )


def _has(design: Design, site: Site) -> bool:
    return not site.is_in_a_layer or any(
        0 not in site.shape(design, k) for k in range(len(design.network.layers))
    )


def fault_scope(faults: FaultList, how: str = "One fault at a time") -> tuple[list[str], dict[str, Any]]:
    design, filtered = faults.design, filter_text(faults)
    lines, data = network_scope(design)
    faulted = {block.site for block in faults.blocks}
    spared = [site.plural for site in SITES.values() if site not in faulted and _has(design, site)]
    spared += LOGIC
    if any(
        isinstance(n, FixedLayer) and (n.scale or n.weight_zeros is not None) for n in design.network.layers
    ):
        spared.append("scales and zero points")
    if faults.uses_lanes:
        lines.append(f"Lanes: {design.lanes}. Unit u is in lane u mod {design.lanes}.")
    if design.redundancy.is_coded:
        spared.append("the code's decoders")
    if design.redundancy.self_check:
        spared.append("the checker and its memories")
        lines.append("Self-check masks nothing: a wrong decision counts here even if it raises the alarm.")
    if design.redundancy.copies > 1:
        spared.append("the voter" if design.redundancy.vote else "the combiner")
    if filtered:
        lines.append(f"Filter: {filtered} {faults.kind} faults.")
        spared.insert(0, "all outside the filter")
    lines.append(f"{how}. Not faulted: {', '.join(spared)}.")
    return lines, data | {"not_faulted": spared, "unfiltered_faults": len(FaultList(design, faults.kind))}


def edit_notes(not_run: Sequence[str]) -> list[str]:
    """On the edited files that a run did not reach."""
    return (
        [f"Edited, but never run, so the verdict says nothing of: {', '.join(not_run)}."] if not_run else []
    )
