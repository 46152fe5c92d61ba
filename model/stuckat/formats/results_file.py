"""Writing a table of results as Parquet or CSV, a batch of rows at a time."""

import json
from collections.abc import Iterator
from itertools import chain
from pathlib import Path
from typing import Any, BinaryIO

import pyarrow as pa
from pyarrow import csv, parquet

from stuckat.files import PathLike, atomic_file, write_text

BATCH_ROWS = 1 << 18
_ENCODED_ROWS = 1 << 14  # at a time; Arrow's default of 1,024 is much slower


def _csv_writer(file: BinaryIO, schema: pa.Schema) -> csv.CSVWriter:
    return csv.CSVWriter(file, schema, write_options=csv.WriteOptions(batch_size=_ENCODED_ROWS))


def _parquet_writer(file: BinaryIO, schema: pa.Schema) -> parquet.ParquetWriter:
    return parquet.ParquetWriter(
        file,
        schema,
        use_dictionary=[field.name for field in schema if pa.types.is_dictionary(field.type)],
        write_statistics=[field.name for field in schema if pa.types.is_primitive(field.type)],
        store_schema=False,  # so a dictionary is read as the strings that it stands for
        write_batch_size=_ENCODED_ROWS,
    )


def save_batches(batches: Iterator[pa.RecordBatch], provenance: dict[str, Any], path: PathLike) -> None:
    """The provenance goes in a Parquet file's `DataFrame.attrs`, or in `FILE.csv.json`."""
    is_csv = Path(path).suffix.lower() == ".csv"
    open_writer = _csv_writer if is_csv else _parquet_writer
    first = next(batches)
    with atomic_file(path) as scratch, scratch.open("wb") as file, open_writer(file, first.schema) as writer:
        for batch in chain([first], batches):
            writer.write_batch(batch)
        if not is_csv:
            writer.add_key_value_metadata({"PANDAS_ATTRS": json.dumps(provenance)})
    if is_csv:
        write_text(f"{path}.json", json.dumps(provenance) + "\n")
