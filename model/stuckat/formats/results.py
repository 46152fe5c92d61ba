"""Writing millions of rows as Parquet or CSV. What many rows share is converted once, and then only copied.

Arrays are made from buffers, since `pyarrow.array` imports pandas wherever that is installed.
"""

import json
from collections.abc import Iterator, Sequence
from functools import cache
from itertools import chain, groupby
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from stuckat.arrays import Array
from stuckat.files import PathLike, replacing, write_text

BATCH = 1 << 18  # rows
_CSV_ROWS = 1 << 13  # so that their text stays in the cache


class Piece(NamedTuple):
    """Each row has `values[code]`; without `codes`, its own value."""

    values: Any  # an Arrow array
    codes: Array | None = None


#: Some rows, by column. A column of several pieces is their texts, joined.
Rows = dict[str, Sequence[Piece]]


def numbers(values: Array, is_null: bool = False) -> Any:
    kind = pa.from_numpy_dtype(values.dtype)
    if is_null:
        return pa.nulls(len(values), kind)
    data = (
        np.packbits(values, bitorder="little") if values.dtype == np.bool_ else np.ascontiguousarray(values)
    )
    return pa.Array.from_buffers(kind, len(values), [None, pa.py_buffer(data)])


def texts(values: Sequence[str]) -> Any:
    encoded = list(map(str.encode, values))
    ends = np.cumsum([0, *map(len, encoded)], dtype=np.int32)
    return pa.StringArray.from_buffers(len(values), pa.py_buffer(ends), pa.py_buffer(b"".join(encoded)))


@cache
def _text(value: str) -> Any:
    return texts([value])[0]


def _codes(piece: Piece) -> Array:
    return np.arange(len(piece.values)) if piece.codes is None else piece.codes


def _joined(pieces: Sequence[Piece], step: int = BATCH) -> Iterator[Any]:
    """Each row's texts end to end, `step` rows at a time. One `take` of all the pieces in turn lays them out so."""
    values, each = pa.concat_arrays([piece.values for piece in pieces]), list(map(_codes, pieces))
    firsts = np.cumsum([0, *(len(piece.values) for piece in pieces)]).tolist()
    for start in range(0, len(each[0]), step):
        codes = np.empty((min(step, len(each[0]) - start), len(pieces)), np.int32)
        for n, own in enumerate(each):
            np.add(own[start : start + step], firsts[n], out=codes[:, n], dtype=np.int32, casting="unsafe")
        _, ends, data = pc.take(values, numbers(codes.reshape(-1)), boundscheck=False).buffers()
        row_ends = np.frombuffer(ends, np.int32, codes.size + 1)[:: len(pieces)].copy()
        yield pa.StringArray.from_buffers(len(codes), pa.py_buffer(row_ends), data)


def _column(pieces: Sequence[Piece]) -> Any:
    (values, codes), *others = pieces
    if others:
        return next(_joined(pieces))
    if codes is None:
        return values
    if pa.types.is_string(values.type):
        return pa.DictionaryArray.from_arrays(numbers(codes.astype(np.int32, copy=False)), values, safe=False)
    return pc.take(values, numbers(codes), boundscheck=False)


def _write_parquet(batches: Iterator[Rows], about: str, path: Path) -> None:
    from pyarrow import parquet  # slow to import

    tables = (pa.Table.from_arrays(list(map(_column, rows.values())), list(rows)) for rows in batches)
    first = next(tables)
    with parquet.ParquetWriter(
        str(path),
        first.schema,
        use_dictionary=[field.name for field in first.schema if pa.types.is_dictionary(field.type)],
        write_statistics=[field.name for field in first.schema if pa.types.is_primitive(field.type)],
        store_schema=False,  # so a dictionary is read as the strings that it stands for
        write_batch_size=1 << 14,
    ) as writer:
        for table in chain([first], tables):
            writer.write_table(table)
        writer.add_key_value_metadata({"PANDAS_ATTRS": about})


def _coded(piece: Piece) -> Piece:
    """Small counts are their own codes."""
    values = piece.values
    if piece.codes is None and pa.types.is_integer(values.type) and not values.null_count:
        counts = np.from_dlpack(values)
        if 0 <= counts.min() <= counts.max() < len(counts):
            return Piece(numbers(np.arange(int(counts.max()) + 1)), counts)
    return piece


def _cells(pieces: Sequence[Piece], end: str) -> Iterator[Piece]:
    """A column as CSV: text in quotes, nothing for a null, and then `end`."""
    nothing = _text("")
    for n, (values, codes) in enumerate(map(_coded, pieces)):
        quote, is_last = '"' * pa.types.is_string(values.type), n == len(pieces) - 1
        text = pc.replace_substring(values, '"', '""') if quote else values.cast(pa.string())
        text = pc.binary_join_element_wise(_text(quote * (n == 0)), text, _text(quote * is_last), nothing)
        yield Piece(
            pc.binary_join_element_wise(pc.coalesce(text, nothing), _text(end * is_last), nothing), codes
        )


def _write_csv(batches: Iterator[Rows], path: Path) -> None:
    first = next(batches)
    ends = [*"," * (len(first) - 1), "\n"]
    with path.open("wb") as file:
        file.write("".join(f'"{name}"{end}' for name, end in zip(first, ends, strict=True)).encode())
        for rows in chain([first], batches):
            cells = chain.from_iterable(map(_cells, rows.values(), ends))
            neighbours = (list(alike) for _, alike in groupby(cells, lambda piece: id(piece.codes)))
            pieces = [
                Piece(pc.binary_join_element_wise(*(p.values for p in alike), _text("")), alike[0].codes)
                for alike in neighbours
            ]
            for lines in _joined(pieces, _CSV_ROWS):
                _, offsets, data = lines.buffers()
                file.write(data[: np.frombuffer(offsets, np.int32)[-1]])


def save_tables(batches: Iterator[Rows], attributes: dict[str, Any], path: PathLike) -> None:
    """The attributes go in a Parquet file's `DataFrame.attrs`, or in `FILE.csv.json`."""
    about, is_csv = json.dumps(attributes), Path(path).suffix.lower() == ".csv"
    with replacing(path) as scratch:
        if is_csv:
            _write_csv(batches, scratch)
        else:
            _write_parquet(batches, about, scratch)
    if is_csv:
        write_text(f"{path}.json", about + "\n")
