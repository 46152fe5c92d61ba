"""A table as a data set: which columns are the inputs, and which is the label."""

import logging
import unicodedata
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

import numpy as np

from stuckat.errors import InputError
from stuckat.networks.dataset import Dataset
from stuckat.networks.network import Network
from stuckat.readers import cells
from stuckat.readers.delimited import Grid, read_grid, read_text

log = logging.getLogger(__name__)
_LABEL_NAMES = ("label", "class", "target", "y")


@dataclass(frozen=True, kw_only=True)
class TableOptions:
    """A column is given by its name, or its number from 1 (-1 is the last). The label `none` means no label."""

    label: Sequence[str] = ()
    drop: Sequence[str] = ()
    header: int | None = None  # its line, or 0 for none
    decimal: str | None = None
    drop_incomplete: bool = False

    @property
    def arguments(self) -> list[str]:
        """The same, as command-line options."""
        given = {"label": self.label, "drop": self.drop, "header": [self.header], "decimal": [self.decimal]}
        valued = [
            f"--{name}={value}" for name, values in given.items() for value in values if value is not None
        ]
        return valued + ["--drop-incomplete"] * self.drop_incomplete


def _key(name: str) -> str:
    return " ".join(unicodedata.normalize("NFKC", name).casefold().split())


class _Columns:
    def __init__(self, grid: Grid) -> None:
        self.lines = [row.line for row in grid.rows]
        self.cells = list(zip(*(row.cells for row in grid.rows), strict=True))
        self.given = grid.header.cells if grid.header else None
        self.names = [(self.given[n] if self.given else "") or f"column {n + 1}" for n in range(grid.width)]
        if grid.header and (unfit := [n for n in self.names if self.names.count(n) > 1 or n == "?"]):
            raise InputError(
                f"line {grid.header.line} is taken for the header, but {unfit[0]!r} cannot name one column"
            )
        self._exact = {name: n for n, name in enumerate(self.names)}
        self._loose: dict[str, list[int]] = {}
        for n, name in enumerate(self.names):
            self._loose.setdefault(_key(name), []).append(n)

    def describe(self, n: int) -> str:
        return f"column {n + 1}" + (f" ({self.given[n]!r})" if self.given and self.given[n] else "")

    def named(self, name: str) -> int | None:
        """Letter case and spacing matter only where they tell two columns apart."""
        loose = self._loose.get(_key(name), [])
        return self._exact.get(name, loose[0] if len(loose) == 1 else None)

    def find(self, wanted: str) -> int:
        if (place := self.named(wanted)) is not None:
            return place
        if wanted.removeprefix("-").isdecimal() and 0 < abs(int(wanted)) <= len(self.names):
            return int(wanted) - 1 if int(wanted) > 0 else len(self.names) + int(wanted)
        raise InputError(
            f"there is no column {wanted!r}; give a name from the header, or a number from 1 to {len(self.names)}"
        )

    def is_text(self, n: int) -> bool:
        return any(self.cells[n]) and cells.numeric_share(self.cells[n]) < 0.5


def _grid(path: Path, header: int | None) -> Grid:
    """Also settles the two headers that look like data: pandas' 0, 1, 2, ..., and numbers before a word."""
    text = read_text(path)
    grid = read_grid(text, header)
    if header is not None or grid.header or len(grid.rows) < 2:
        return grid
    first, *others = grid.rows
    inner = first.cells[first.cells[0] == "" : -1]
    counts = len(inner) >= 2 and inner == [str(n) for n in range(len(inner))]
    later_labels = {row.cells[-1] for row in others}
    odd_label = (
        _key(first.cells[-1]) in _LABEL_NAMES
        and first.cells[-1] not in later_labels
        and len(first.cells[-1]) > 1
    )
    if odd_label or (counts and any("." in cell for cell in others[0].cells)):
        log.info("line %d is taken for the header; --header 0 makes it data", first.line)
        return read_grid(text, first.line)
    if counts and (len(inner) >= 4 or first.cells[-1] not in later_labels):
        raise InputError(
            f"line {first.line} may be data, or a header of column numbers; give --header 0 or --header {first.line}"
        )
    return grid


def _likely_label(columns: _Columns, kept: list[int], network: Network | None) -> int:
    for name in (*([network.label_column] if network and network.label_column else ()), *_LABEL_NAMES):
        is_coordinate = name == "y" and columns.named("x") is not None
        if (place := columns.named(name)) is not None and place in kept and not is_coordinate:
            return place
    first = columns.cells[kept[0]]
    repeats = len(set(first)) < len(first) or len(first) < 10  # a column of IDs does not
    return kept[0] if columns.is_text(kept[0]) and repeats and not columns.is_text(kept[-1]) else kept[-1]


def _choose(columns: _Columns, options: TableOptions, network: Network | None) -> tuple[list[int], list[int]]:
    """The input columns, in the network's order, and the label columns."""
    labels = [
        columns.find(name) for name in options.label if name != "none" or columns.named(name) is not None
    ]
    left_out = {*labels, *map(columns.find, options.drop)}
    if columns.given and not columns.given[0] and 0 not in left_out:
        log.info("column 1 has no name, so it is taken for row names and left out")
        left_out.add(0)
    kept = [
        n
        for n in range(len(columns.names))
        if n not in left_out and (any(columns.cells[n]) or (columns.given and columns.given[n]))
    ]
    if network and network.features and columns.given:
        places = [columns.named(name) for name in network.features]
        if missing := [
            name for name, place in zip(network.features, places, strict=True) if place not in kept
        ]:
            raise InputError(
                f"the network needs {len(missing)} column(s) that the data lacks, such as {missing[0]!r}"
            )
        inputs = [place for place in places if place is not None]
        others = sorted(set(kept) - set(inputs))
        if not options.label:
            names = [network.label_column] if network.label_column else _LABEL_NAMES
            labels = [n for n in others if n in map(columns.named, names)][:1]
        if unused := [columns.describe(n) for n in others if n not in labels]:
            log.info("not used by the network: %s", ", ".join(unused))
        return inputs, labels
    if (
        kept
        and not options.label
        and (network is None or len(kept) != network.inputs or columns.is_text(kept[-1]))
    ):
        labels = [_likely_label(columns, kept, network)]
    inputs = [n for n in kept if n not in labels]
    if network and len(inputs) != network.inputs:
        raise InputError(
            f"the network has {network.inputs} inputs but the data has {len(inputs)}"
            + " and a label" * bool(labels)
            + "; see --drop and --label"
        )
    if not inputs:
        raise InputError("it has no column left for the inputs")
    return inputs, labels


def read_table(path: Path, options: TableOptions, network: Network | None) -> Dataset:
    columns = _Columns(_grid(path, options.header))
    inputs, labels = _choose(columns, options, network)
    is_text = len(labels) == 1 and cells.numeric_share(columns.cells[labels[0]]) < 0.75
    numeric = inputs if is_text else inputs + labels
    decimal = options.decimal or cells.decimal_mark([columns.cells[n] for n in numeric], columns.lines)
    values = np.column_stack([cells.numbers(columns.cells[n], decimal) for n in numeric])
    y = cells.labels(columns.cells[labels[0]], columns.lines) if is_text else values[:, len(inputs) :]
    bad = np.column_stack([~np.isfinite(values), *([y == ""] if is_text else [])])
    incomplete = bad.any(axis=1)
    if incomplete.any() and (not options.drop_incomplete or incomplete.all()):
        row, place = np.argwhere(bad)[0]
        column = (inputs + labels)[place]
        cell = columns.cells[column][row]
        problem = (
            f"the value is missing ({cell!r})"
            if cell.lower() in cells.MISSING
            else f"{cell[:40]!r} is not a finite number"
        )
        remedy = f"--drop-incomplete leaves out the {incomplete.sum():,} row(s) with such a cell"
        if bad[:, place].mean() > 0.5:
            remedy = "inputs must be numbers, so encode the column, --drop it, or make it the --label"
        if cells.GROUPED.fullmatch(cell):
            remedy = "write numbers with one decimal mark throughout, and no thousands marks"
        elif column in labels and bad[:, place].all():
            remedy = "give --label none, or name another column"
        raise InputError(f"line {columns.lines[row]}, {columns.describe(column)}: {problem}; {remedy}")
    log.info("label: %s", " and ".join(map(columns.describe, labels)) or "none")
    if options.drop_incomplete:
        log.info("left out %d incomplete row(s) of %d", incomplete.sum(), len(bad))
    return Dataset(
        np.ascontiguousarray(values[~incomplete, : len(inputs)]),
        y[~incomplete] if labels else None,
        tuple(columns.names[n] for n in inputs) if columns.given else None,
        columns.names[labels[0]] if len(labels) == 1 else None,
    )
