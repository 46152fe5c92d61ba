"""Delimited text as a data set."""

import logging
import re
from pathlib import Path

import numpy as np

from stuckat.arrays import Array
from stuckat.errors import InputError
from stuckat.formats.tables.cells import NUMBER, Column, decimal_mark, is_missing
from stuckat.formats.tables.columns import DataTable
from stuckat.formats.tables.delimited import read_grid
from stuckat.formats.tables.header import FirstRow, Syntax
from stuckat.formats.tables.lines import read_text
from stuckat.formats.tables.roles import Roles, TableOptions, choose_roles
from stuckat.spec.networks.dataset import Dataset
from stuckat.spec.networks.network import Network

log = logging.getLogger(__name__)
_BLOCK_ROWS = 1000
_GROUPED_NUMBER = re.compile(r"[-+]?\d+([.,\s']\d+)+")
_TOTAL = re.compile(r"(grand )?(total|sum|mean|average)s?:?", re.IGNORECASE)
#: Text that is no delimited table, by how it begins.
_OTHER_FORMATS = {
    "ARFF": r"(\s*%.*\n)*\s*@relation\b",
    "JSON": r'\s*(\[\s*[\[{]|\{\s*")',
    "LIBSVM's sparse format": r"[-+]?[\d.]+( \d+:[-+.\de]+){2}",
}


def _parse_table(text: str, options: TableOptions) -> DataTable:
    for name, start in _OTHER_FORMATS.items():
        if re.match(start, text, re.IGNORECASE):
            raise InputError(f"it is {name}, which stuckat does not read; save it as CSV or .npz")
    grid = read_grid(text, options.header, Syntax())
    if grid.first_row is FirstRow.UNCLEAR or (grid.first_row is FirstRow.COUNTING and len(grid.columns) > 2):
        line = grid.lines[0]
        raise InputError(
            f"line {line} may be data, or a header of numbers; give --header 0 or --header {line}"
        )
    return DataTable(grid, options.decimal)


def _refuse_totals(table: DataTable) -> None:
    """A word such as `Total` would go unnoticed in a column that is left out, or as a label."""
    for column in table.columns:
        if column.doubles is None:
            last = column.cells[-1]
            if _TOTAL.fullmatch(last) and column.cells.count(last) == 1:
                raise InputError(f"line {table.lines[-1]} looks like a row of totals ({last!r}); remove it")


def _labels_are_names(column: Column, network: Network | None) -> bool:
    """Labels may be names even if they can be read as numbers."""
    classes = (network and network.labels) or ()
    if any(isinstance(label, str) and NUMBER.fullmatch(label) for label in classes):
        return True
    return column.numeric_share < 0.75 or column.spells_a_number_in_two_ways()


def _bad_cell_error(table: DataTable, roles: Roles, is_bad: Array) -> InputError:
    """For the first bad cell. `is_bad` has a column for each input, and then for each label."""
    row, place = np.argwhere(is_bad)[0]
    n = (roles.inputs + roles.labels)[place]
    cell = table.columns[n].cells[row]
    problem = f"{cell[:40]!r} is not a finite number"
    if is_missing(cell):
        problem = f"the value is missing ({cell!r})"
    remedy = f"--drop-incomplete leaves out the {is_bad.any(axis=1).sum():,} row(s) with such a cell"
    if _GROUPED_NUMBER.fullmatch(cell):
        remedy = "write numbers with one decimal mark throughout, and no thousands marks"
    elif n in roles.labels and is_bad[:, place].all():
        remedy = "give --label none, or name another column"
    elif is_bad[:, place].mean() > 0.5:
        remedy = "inputs must be numbers, so encode the column, --drop it, or make it the --label"
    elif row == 0 and not table.has_header:
        remedy += f", and --header {table.lines[0]} makes this line the header"
    return InputError(f"line {table.lines[row]}, {table.describe(n)}: {problem}; {remedy}")


def _column_stack(columns: list[Array]) -> Array:
    """As `np.column_stack`, but a block of rows at a time, which is several times faster."""
    values = np.empty((len(columns[0]), len(columns)))
    for start in range(0, len(values), _BLOCK_ROWS):
        rows = slice(start, start + _BLOCK_ROWS)
        values[rows] = np.array([column[rows] for column in columns]).T
    return values


def read_table(path: Path, options: TableOptions, network: Network | None) -> Dataset:
    table = _parse_table(read_text(path), options)
    _refuse_totals(table)
    inputs, labels = roles = choose_roles(table, options, network)
    has_text_labels = len(labels) == 1 and _labels_are_names(table.columns[labels[0]], network)
    numeric = [table.columns[n] for n in (inputs if has_text_labels else inputs + labels)]
    decimal = options.decimal or decimal_mark(numeric, table.lines)
    values = _column_stack([column.numbers(decimal) for column in numeric])
    x, y = np.hsplit(values, [len(inputs)])
    is_bad = ~np.isfinite(values)
    if has_text_labels:
        y = table.columns[labels[0]].labels(table.lines)
        is_bad = np.column_stack([is_bad, y == ""])

    incomplete = is_bad.any(axis=1)
    if incomplete.any():
        if not options.drop_incomplete or incomplete.all():
            raise _bad_cell_error(table, roles, is_bad)
        x, y = x[~incomplete], y[~incomplete]
    log.info("label: %s", " and ".join(map(table.describe, labels)) or "none")
    if options.drop_incomplete:
        log.info("left out %d incomplete row(s) of %d", incomplete.sum(), table.rows)
    features = tuple(table.names[n] for n in inputs) if table.has_header else None
    label_column = table.names[labels[0]] if len(labels) == 1 else None
    return Dataset(x, y if labels else None, features, label_column)
