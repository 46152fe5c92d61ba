"""An export's files for other benches: one unprotected copy, layer by layer, and faults with their results."""

import re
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
from stuckat.spec.golden import Run, forward, run_design
from stuckat.spec.networks.fixed import FixedNetwork
from stuckat.spec.networks.network import Decision
from stuckat.spec.redundancy.scheme import PLAIN
from stuckat.spec.sites.catalog import BIAS, WEIGHT
from stuckat.threads import raise_if_stopped

DEFAULT_FAULTS = 16
MOST_FAULTS = 100_000
_MOST_WORDS = 20_000_000  # of expected outputs
_DEFAULT_SECONDS, _DEFAULT_WORDS = 1.0, 1_000_000
_COLUMNS = ("layer", "part", "unit", "input", "bit", "value", "address", "word")
_NAMES = re.compile(
    r"(layer\d+_(weights|biases|table|thresholds|falling)|(fault_)?(outputs|decisions))\.hex|faults\.(hex|csv)"
)


@dataclass(frozen=True)
class PlainFile:
    name: str
    about: str  # for the README
    text: str


def _image(stem: str, about: str, words: Array, bits: int) -> PlainFile:
    line, mask = f"%0{-(-bits // 4)}x\n", (1 << bits) - 1
    text = (line * words.size) % tuple((words.ravel() & mask).tolist())
    return PlainFile(f"{stem}.hex", f"{words.size} words of {bits} bits{about}", text)


def layer_files(network: FixedNetwork) -> list[PlainFile]:
    files = []
    for k, layer in enumerate(network.layers):
        table = layer.table.values if layer.table else None
        for name, values, format, index in (
            ("weights", layer.weights, layer.weight_format, f"unit * {layer.fan_in} + input"),
            ("biases", layer.bias if layer.has_bias else None, layer.bias_format, "unit"),
            ("table", table, layer.output_format, f"bin + {0 if table is None else len(table) // 2}"),
        ):
            if values is not None:
                about = f" in {format}, at `[{index}]`"
                files.append(_image(f"layer{k}_{name}", about, format.word(values), format.bits))
        if layer.thresholds:
            values, falling = layer.thresholds.values, layer.thresholds.falling
            bits = max(int(values.max()), ~int(values.min())).bit_length() + 1
            about = f", signed and rising, at `[unit * {values.shape[1]} + n]`"
            files.append(_image(f"layer{k}_thresholds", about, values, bits))
            about = ", at `[unit]`: 0 if its level counts the thresholds reached, and 1 if the others"
            files.append(_image(f"layer{k}_falling", about, falling.astype(np.int64), 1))
    return files


def _results(network: FixedNetwork, prefix: str, runs: list[Run]) -> list[PlainFile]:
    format, patterns = network.layers[-1].output_format, len(runs[0].outputs)
    row = f"(fault * {patterns} + pattern)" if prefix else "pattern"
    place = f"at `[{row} * {network.outputs} + output]`"
    outputs, decisions = np.array([r.outputs for r in runs]), np.array([r.decisions for r in runs])
    files = [_image(f"{prefix}outputs", f" in {format}, {place}", format.word(outputs), format.bits)]
    if network.decision is Decision.SIGN:
        files.append(_image(f"{prefix}decisions", f", 1 for a positive score, {place}", decisions, 1))
    elif network.decision is Decision.ARGMAX:
        bits = max(1, (network.outputs - 1).bit_length())
        files.append(_image(f"{prefix}decisions", f", the winning output, at `[{row}]`", decisions, bits))
    return files


def pick_faults(network: FixedNetwork, x: Array, count: int | None, seed: int) -> list[Fault]:
    """Active stuck bits, as cosim picks them. By default there are fewer where they would take long."""
    design, words = Design(network, PLAIN), len(x) * network.outputs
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


def _row(design: Design, fault: Fault) -> list[int]:
    site, k = WEIGHT if fault.site is WEIGHT else BIAS, fault.layer
    stored, registers = site.stored(design, k), site.registers(design, k)
    word = site.faulty_words(design, k, registers.encode(stored[fault.index]), [fault.effect])
    address = int(np.ravel_multi_index(fault.index, stored.shape))
    where = [k, int(site is BIAS), fault.unit, fault.input or 0]
    return [*where, fault.effect.bit or 0, int(fault.effect.value), address, int(word)]


def result_files(network: FixedNetwork, x: Array, faults: list[Fault]) -> list[PlainFile]:
    """What the encoded patterns give without a fault, and under each of these alone."""
    design, healthy, runs = Design(network, PLAIN), forward(network, x), []
    files = _results(network, "", [run_design(design, x, (), healthy)])
    if not faults:
        return files
    for fault in faults:
        raise_if_stopped()
        run = run_design(design, x, [fault], healthy)
        runs.append(replace(run, copies=()))  # the traces would fill the memory
    rows = [_row(design, fault) for fault in faults]
    table = "".join(
        f'{n},"{fault}",{row[0]},{fault.part},{",".join(map(str, row[2:]))}\n'
        for n, (fault, row) in enumerate(zip(faults, rows, strict=True))
    )
    about = f", at `[fault * {len(_COLUMNS)} + n]`: {', '.join(_COLUMNS)}"
    listed = f"the same {len(faults)} faults in decimal, with their names"
    return [
        *files,
        _image("faults", about, np.array(rows), 32),
        PlainFile("faults.csv", listed, f"fault,name,{','.join(_COLUMNS)}\n{table}"),
        *_results(network, "fault_", runs),
    ]


def write_plain(files: list[PlainFile], folder: Path) -> None:
    for file in files:
        if (path := folder / file.name).exists() and path.read_text(errors="replace") != file.text:
            raise InputError(
                f"the top reads a {file.name} of its own, and an export needs that name; rename it"
            )
        path.write_text(file.text)


def remove_stale(folder: Path, readme: str, names: list[str]) -> None:
    """Remove what an earlier export's README listed and this one lacks: a bench would take it for this network's."""
    for name in set(re.findall(r"`([\w.]+)`", readme)) - set(names):
        if _NAMES.fullmatch(name):
            (folder / name).unlink(missing_ok=True)
