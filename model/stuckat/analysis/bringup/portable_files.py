"""An export's files for other benches: one unprotected copy, layer by layer, and faults with their results."""

from dataclasses import dataclass, replace
from pathlib import Path

import numpy as np

from stuckat.analysis.campaign.cosim import pick_covering
from stuckat.arrays import Array
from stuckat.errors import InputError
from stuckat.faults.lists import FaultList
from stuckat.faults.targets import Golden
from stuckat.spec.design import Design
from stuckat.spec.fault import Fault
from stuckat.spec.fixedpoint.formats import Format
from stuckat.spec.golden import Run, forward, run_design
from stuckat.spec.networks.fixed import FixedNetwork
from stuckat.spec.networks.network import Decision
from stuckat.spec.redundancy.scheme import PLAIN
from stuckat.spec.sites.catalog import BIAS, WEIGHT
from stuckat.threads import raise_if_stopped

DEFAULT_FAULTS = 16
MOST_FAULTS = 100_000
_MOST_WORDS = 20_000_000  # of expected outputs
_DEFAULT_SECONDS = 1.0
_DEFAULT_WORDS = 1_000_000
_COLUMNS = ("layer", "part", "unit", "input", "bit", "value", "address", "word")


@dataclass(frozen=True)
class PortableFile:
    name: str
    about: str  # for the README
    text: str


def _image(stem: str, about: str, words: Array, bits: int) -> PortableFile:
    line = f"%0{-(-bits // 4)}x\n"
    unsigned = words.ravel() & ((1 << bits) - 1)
    text = (line * words.size) % tuple(unsigned.tolist())
    return PortableFile(f"{stem}.hex", f"{words.size} words of {bits} bits{about}", text)


def _words(stem: str, values: Array, format: Format, index: str) -> PortableFile:
    return _image(stem, f" in {format}, at `[{index}]`", format.word(values), format.bits)


def layer_files(network: FixedNetwork) -> list[PortableFile]:
    files = []
    for k, layer in enumerate(network.layers):
        files.append(
            _words(f"layer{k}_weights", layer.weights, layer.weight_format, f"unit * {layer.fan_in} + input")
        )
        if layer.has_bias:
            files.append(_words(f"layer{k}_biases", layer.bias, layer.bias_format, "unit"))
        if layer.table:
            entries = layer.table.values
            files.append(
                _words(f"layer{k}_table", entries, layer.output_format, f"bin + {len(entries) // 2}")
            )
        if layer.thresholds:
            values, falling = layer.thresholds.values, layer.thresholds.falling
            bits = max(int(values.max()), ~int(values.min())).bit_length() + 1
            about = f", signed and rising, at `[unit * {values.shape[1]} + n]`"
            files.append(_image(f"layer{k}_thresholds", about, values, bits))
            about = ", at `[unit]`: 0 if its level counts the thresholds reached, and 1 if the others"
            files.append(_image(f"layer{k}_falling", about, falling.astype(np.int64), 1))
    return files


def _results(network: FixedNetwork, prefix: str, runs: list[Run]) -> list[PortableFile]:
    format = network.layers[-1].output_format
    patterns = len(runs[0].outputs)
    row = f"(fault * {patterns} + pattern)" if prefix else "pattern"
    place = f"at `[{row} * {network.outputs} + output]`"
    outputs = np.array([run.outputs for run in runs])
    decisions = np.array([run.decisions for run in runs])
    files = [_image(f"{prefix}outputs", f" in {format}, {place}", format.word(outputs), format.bits)]
    if network.decision is Decision.SIGN:
        files.append(_image(f"{prefix}decisions", f", 1 for a positive score, {place}", decisions, 1))
    elif network.decision is Decision.ARGMAX:
        bits = max(1, (network.outputs - 1).bit_length())
        files.append(_image(f"{prefix}decisions", f", the winning output, at `[{row}]`", decisions, bits))
    return files


def pick_faults(network: FixedNetwork, x: Array, count: int | None, seed: int) -> list[Fault]:
    """Active stuck bits, as cosim picks them. By default there are fewer where they would take long."""
    design = Design(network, PLAIN)
    words = len(x) * network.outputs
    if count is None:
        affordable = min(_DEFAULT_SECONDS / (Golden().seconds(design) * len(x)), _DEFAULT_WORDS / words)
        count = min(DEFAULT_FAULTS, int(affordable))
    most = min(MOST_FAULTS, _MOST_WORDS // words)
    if not 0 <= count <= most:
        raise InputError(f"an export with {len(x):,} vectors has 0 to {most:,} faults; got {count}")
    if count == 0:
        return []
    faults = FaultList(design, "stuck-bit")
    return faults.faults_at(pick_covering(faults, x, count, np.random.default_rng(seed), only_active=True))


def _fault_columns(design: Design, fault: Fault) -> list[int]:
    site = WEIGHT if fault.site is WEIGHT else BIAS
    k = fault.layer
    stored = site.stored(design, k)
    word = site.faulty_words(design, k, site.registers(design, k).encode(stored[fault.index]), [fault.effect])
    address = int(np.ravel_multi_index(fault.index, stored.shape))
    where = [k, int(site is BIAS), fault.unit, fault.input or 0]
    return [*where, fault.effect.bit or 0, int(fault.effect.value), address, int(word)]


def result_files(network: FixedNetwork, x: Array, faults: list[Fault]) -> list[PortableFile]:
    """What the encoded patterns give without a fault, and under each of these alone."""
    design = Design(network, PLAIN)
    fault_free = forward(network, x)
    files = _results(network, "", [run_design(design, x, (), fault_free)])
    if not faults:
        return files
    runs = []
    for fault in faults:
        raise_if_stopped()
        run = run_design(design, x, [fault], fault_free)
        runs.append(replace(run, copies=()))  # the traces would fill the memory
    rows = [_fault_columns(design, fault) for fault in faults]
    lines = [f"fault,name,{','.join(_COLUMNS)}\n"]
    for number, (fault, (layer, _, *others)) in enumerate(zip(faults, rows, strict=True)):
        lines.append(",".join(map(str, [number, f'"{fault}"', layer, fault.part, *others])) + "\n")
    about = f", at `[fault * {len(_COLUMNS)} + n]`: {', '.join(_COLUMNS)}"
    listed = f"the same {len(faults)} faults in decimal, with their names"
    return [
        *files,
        _image("faults", about, np.array(rows), 32),
        PortableFile("faults.csv", listed, "".join(lines)),
        *_results(network, "fault_", runs),
    ]


def write_portable_files(files: list[PortableFile], folder: Path) -> None:
    for file in files:
        path = folder / file.name
        if path.exists() and path.read_text(errors="replace") != file.text:
            raise InputError(
                f"the top reads a {file.name} of its own, and an export needs that name; rename it"
            )
        path.write_text(file.text)
