"""Delimited text as a data set."""

import logging
import re
from pathlib import Path

import numpy as np

from stuckat.arrays import Array
from stuckat.errors import InputError
from stuckat.formats.tables import cells
from stuckat.formats.tables.columns import Columns
from stuckat.formats.tables.delimited import Grid, read_grid
from stuckat.formats.tables.header import FirstRow, Syntax
from stuckat.formats.tables.lines import read_text
from stuckat.formats.tables.roles import Roles, TableOptions, choose_roles
from stuckat.spec.networks.dataset import Dataset
from stuckat.spec.networks.network import Network

log = logging.getLogger(__name__)
_BLOCK = 1000
_TOTAL = re.compile(r"(grand )?(total|sum|mean|average)s?:?", re.IGNORECASE)
#: Text that is no delimited table, by how it begins.
_OTHER_FORMATS = {
    "ARFF": r"(\s*%.*\n)*\s*@relation\b",
    "JSON": r'\s*(\[\s*[\[{]|\{\s*")',
    "LIBSVM's sparse format": r"[-+]?[\d.]+( \d+:[-+.\de]+){2}",
}


def _grid(path: Path, header: int | None) -> Grid:
    text = read_text(path)
    for name, start in _OTHER_FORMATS.items():
        if re.match(start, text, re.IGNORECASE):
            raise InputError(f"it is {name}, which stuckat does not read; save it as CSV or .npz")
    grid = read_grid(text, header, Syntax())
    if grid.first is FirstRow.ODD or (grid.first is FirstRow.COUNTS and len(grid.columns) > 2):
        line = grid.lines[0]
        raise InputError(
            f"line {line} may be data, or a header of numbers; give --header 0 or --header {line}"
        )
    return grid


def _refuse_totals(columns: Columns) -> None:
    """The word may be in a column that is left out, or pass for a label."""
    for column in columns.all:
        if (
            column.plain is None
            and _TOTAL.fullmatch(last := column.cells[-1])
            and column.cells.count(last) == 1
        ):
            raise InputError(f"line {columns.lines[-1]} looks like a row of totals ({last!r}); remove it")


def _holds_text(column: cells.Column, network: Network | None) -> bool:
    """Whether the labels are names, even if they could be read as numbers."""
    named = network is not None and any(
        isinstance(label, str) and cells.NUMBER.fullmatch(label) for label in network.labels or ()
    )
    return named or column.numeric_share < 0.75 or column.spells_a_number_in_two_ways()


def _bad_cell(columns: Columns, roles: Roles, bad: Array) -> InputError:
    row, place = np.argwhere(bad)[0]
    column = (roles.inputs + roles.labels)[place]
    cell = columns.all[column].cells[row]
    problem = f"{cell[:40]!r} is not a finite number"
    if cell.lower() in cells.MISSING:
        problem = f"the value is missing ({cell!r})"
    remedy = f"--drop-incomplete leaves out the {bad.any(axis=1).sum():,} row(s) with such a cell"
    if cells.GROUPED.fullmatch(cell):
        remedy = "write numbers with one decimal mark throughout, and no thousands marks"
    elif column in roles.labels and bad[:, place].all():
        remedy = "give --label none, or name another column"
    elif bad[:, place].mean() > 0.5:
        remedy = "inputs must be numbers, so encode the column, --drop it, or make it the --label"
    elif row == 0 and not columns.given:
        remedy += f", and --header {columns.lines[0]} makes this line the header"
    return InputError(f"line {columns.lines[row]}, {columns.describe(column)}: {problem}; {remedy}")


def _side_by_side(columns: list[Array]) -> Array:
    """Some rows at a time, which is several times faster than a column at a time."""
    values = np.empty((len(columns[0]), len(columns)))
    for start in range(0, len(values), _BLOCK):
        values[start : start + _BLOCK] = np.array([column[start : start + _BLOCK] for column in columns]).T
    return values


def read_table(path: Path, options: TableOptions, network: Network | None) -> Dataset:
    columns = Columns(_grid(path, options.header), options.decimal)
    _refuse_totals(columns)
    inputs, labels = roles = choose_roles(columns, options, network)
    is_text = len(labels) == 1 and _holds_text(columns.all[labels[0]], network)
    numeric = [columns.all[n] for n in (inputs if is_text else inputs + labels)]
    decimal = options.decimal or cells.decimal_mark(numeric, columns.lines)
    values = _side_by_side([column.numbers(decimal) for column in numeric])
    y, bad = values[:, len(inputs) :], ~np.isfinite(values)
    if is_text:
        y = columns.all[labels[0]].labels(columns.lines)
        bad = np.column_stack([bad, y == ""])
    incomplete = bad.any(axis=1)
    if incomplete.any() and (not options.drop_incomplete or incomplete.all()):
        raise _bad_cell(columns, roles, bad)
    log.info("label: %s", " and ".join(map(columns.describe, labels)) or "none")
    if options.drop_incomplete:
        log.info("left out %d incomplete row(s) of %d", incomplete.sum(), len(bad))
    rows = ~incomplete if incomplete.any() else slice(None)
    return Dataset(
        values[rows, : len(inputs)],
        y[rows] if labels else None,
        tuple(columns.names[n] for n in inputs) if columns.given else None,
        columns.names[labels[0]] if len(labels) == 1 else None,
    )
