"""What a verdict on faults covers and leaves out: the network as it was tested, and the faults."""

from collections.abc import Sequence
from dataclasses import replace
from itertools import groupby
from typing import Any, NamedTuple

from stuckat.analysis.quantizing.names import formats_of
from stuckat.faults.lists import FaultList
from stuckat.formats.network_file import network_hash
from stuckat.spec.design import Design
from stuckat.spec.fixedpoint.formats import Format
from stuckat.spec.networks.fixed import FixedLayer, FixedNetwork
from stuckat.spec.networks.network import Decision
from stuckat.spec.sites.catalog import SITES, site_named
from stuckat.spec.sites.site import Site

_DECISION_RULES = {
    Decision.ARGMAX: "the decision is the largest last accumulator (argmax)",
    Decision.SIGN: "each decision is whether a last accumulator is above zero (sign)",
    Decision.NONE: "it makes no decision (regression)",
}
_DECISION_RULES_ON_OUTPUTS = {
    Decision.ARGMAX: "the decision is the largest output (argmax)",
    Decision.SIGN: "each decision is whether an output is above its middle (sign)",
}
LOGIC_PARTS = ("multipliers and adders", "control")


class Scope(NamedTuple):
    lines: list[str]
    leaves_out: list[str]  # sentences
    data: dict[str, Any]


def _bare_format(format: Format) -> str:
    """Without its scale and zero point, which would fill the screen."""
    return str(replace(format, scale=1.0, zero=0, narrow=False))


def _layer_formats(layer: FixedLayer) -> str:
    remarks = []
    if layer.accumulator_format:
        remarks.append(f"sums in {layer.accumulator_format}")
    if layer.scale:
        remarks.append(f"scaled, {layer.scale.rounding} rounding")
    elif layer.thresholds:
        remarks.append("thresholds")
    formats = " ".join(map(_bare_format, (layer.weight_format, layer.bias_format, layer.output_format)))
    return f"{formats} ({'; '.join(remarks)})" if remarks else formats


def _formats_line(network: FixedNetwork) -> str:
    """Each layer's weight, bias and output formats. Neighbouring layers with equal formats are given once."""
    parts = []
    for formats, group in groupby(
        range(len(network.layers)), key=lambda k: _layer_formats(network.layers[k])
    ):
        first, *rest = group
        layers = f"{first} to {rest[-1]}" if rest else first
        parts.append(f"layer {layers} {formats}")
    if any(not (layer.scale or layer.thresholds) for layer in network.layers):
        parts.append(f"{network.rounding}, {network.overflow}")
    return f"Formats: input {_bare_format(network.input_format)}; weights, biases and outputs of {'; '.join(parts)}."


def network_scope(design: Design) -> Scope:
    """The network that was tested."""
    network = design.network
    digest = network_hash(network)
    rules = _DECISION_RULES_ON_OUTPUTS if network.decides_on_outputs else _DECISION_RULES
    rule = design.criterion or rules[network.decision]
    lines = [f"Network: {network.shape}, {design.redundancy}; {rule}. Digest of its content: {digest}."]
    data: dict[str, Any] = {"network_sha256": digest, "decision": network.decision}
    formats = None
    leaves_out = []
    if isinstance(network, FixedNetwork):
        lines.append(_formats_line(network))
        formats = {name: str(format) for name, format in formats_of(network).items()}
        if network.fitted:
            leaves_out.append(
                f"Taken from the design or fitted to it, and so not checked: {'; '.join(network.fitted)}."
            )
            data["fitted"] = network.fitted
    else:
        lines.append("Formats: float64 throughout.")
    return Scope(lines, leaves_out, data | {"formats": formats})


def filter_text(faults: FaultList) -> str:
    """Such as `bit 0 only: 6,932 of 110,912`; empty without a filter."""
    limits = []
    for noun, numbers in (("layer", set(faults.keep.layers)), ("bit", set(faults.keep.bits))):
        if numbers:
            limits.append(f"{noun}{'s' if len(numbers) > 1 else ''} {', '.join(map(str, sorted(numbers)))}")
    if faults.keep.parts:
        limits.append(" and ".join(site_named(part).plural for part in dict.fromkeys(faults.keep.parts)))
    if not limits:
        return ""
    return f"{', '.join(limits)} only: {len(faults):,} of {len(FaultList(faults.design, faults.kind)):,}"


def _has_site(design: Design, site: Site) -> bool:
    layers = range(len(design.network.layers))
    return not site.is_in_a_layer or any(0 not in site.shape(design, k) for k in layers)


def _not_faulted(faults: FaultList) -> list[str]:
    """The parts of the design that have no fault in this list."""
    design = faults.design
    faulted = {block.site for block in faults.blocks}
    parts = [site.plural for site in SITES.values() if site not in faulted and _has_site(design, site)]
    parts += LOGIC_PARTS
    if design.redundancy.is_coded:
        parts.append("the code's decoders")
    if design.redundancy.self_check:
        parts.append("the rest of the checker")
    if design.redundancy.copies > 1:
        parts.append("the voter" if design.redundancy.vote else "the combiner")
    return parts


def fault_scope(faults: FaultList, method: str = "One fault at a time") -> Scope:
    """The network's scope and the fault list's."""
    design = faults.design
    lines, leaves_out, data = network_scope(design)
    not_faulted = _not_faulted(faults)
    if faults.uses_lanes:
        lines.append(f"Lanes: {design.lanes}. Unit u is in lane u mod {design.lanes}.")
    if design.redundancy.self_check:
        lines.append("Self-check masks nothing: a fault is critical even if it raises the alarm.")
    if text := filter_text(faults):
        leaves_out.append(f"Filter: {text} {faults.kind} faults.")
        not_faulted.insert(0, "all outside the filter")
    leaves_out.append(f"{method}, on these patterns only. Not faulted: {', '.join(not_faulted)}.")
    data |= {"not_faulted": not_faulted, "unfiltered_faults": len(FaultList(design, faults.kind))}
    return Scope(lines, leaves_out, data)


def edit_notes(edits_not_run: Sequence[str]) -> list[str]:
    """A warning about edited Verilog files that the run did not reach."""
    if not edits_not_run:
        return []
    return [f"Edited, but never run, so the verdict says nothing of: {', '.join(edits_not_run)}."]
