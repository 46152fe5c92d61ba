"""Per-fault results as Parquet or CSV, which pandas reads. docs/campaigns.md describes the columns."""

import hashlib
import json
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import numpy as np

from stuckat.campaign.results import OUTCOMES, Campaign
from stuckat.errors import InputError
from stuckat.faults.names import name_pieces
from stuckat.faults.sources import as_array
from stuckat.files import PathLike, check_writable, replacing, write_text
from stuckat.networks.file import network_hash
from stuckat.version import VERSION

FORMAT_VERSION = 1
_BATCH = 1 << 18


def check_results_path(path: PathLike) -> None:
    if Path(path).suffix.lower() not in (".parquet", ".csv"):
        raise InputError(f"cannot write {path}: per-fault results are saved as .parquet or .csv")
    check_writable(path)
    if Path(path).suffix.lower() == ".csv":
        check_writable(f"{path}.json")


def provenance(campaign: Campaign) -> dict[str, Any]:
    """What identifies a campaign."""
    return {
        "stuckat_campaign": FORMAT_VERSION,
        "stuckat_version": VERSION,
        "network_sha256": network_hash(campaign.design.network),
        "inputs_sha256": hashlib.sha256(campaign.x.tobytes()).hexdigest(),
        "patterns": campaign.patterns,
        "decisions": campaign.decisions,
        **campaign.options,
    }


def _tables(campaign: Campaign) -> Iterator[Any]:
    import pyarrow as pa
    import pyarrow.compute as pc

    def text(values: Any) -> Any:
        return pa.array(values).cast(pa.string())

    for block, span in campaign.fault_list.split(campaign.indices):
        for start in range(span.start, span.stop, _BATCH):
            rows = slice(start, min(start + _BATCH, span.stop))
            copy, place, which = block.locate(as_array(campaign.indices[rows]))
            index, effects = (
                np.unravel_index(place, block.shape),
                text([str(e) for e in block.effects]).take(which),
            )
            named_copy = text(copy) if block.copies > 1 else None
            name = name_pieces(named_copy, block.layer, block.site, list(map(text, index)), effects)
            columns = {
                "fault": pc.binary_join_element_wise(*name, ""),
                "copy": copy.astype(np.int16),
                "layer": pa.repeat(
                    pa.scalar(block.layer if block.site.is_in_a_layer else None, pa.int16()), len(place)
                ),
                "part": pa.repeat(block.part, len(place)),
                "unit": index[0].astype(np.int32),
                "input": pa.array(index[1], pa.int32()) if index[1:] else pa.nulls(len(place), pa.int32()),
                "bit": pa.array([effect.bit for effect in block.effects], pa.int8()).take(which),
                "outcome": text(OUTCOMES).take(campaign.outcomes(rows)),
                **{key: column[rows] for key, column in campaign.columns.items() if key != "active"},
            }
            yield pa.table(
                columns if campaign.weights is None else columns | {"weight": campaign.weights[rows]}
            )


def save_campaign(campaign: Campaign, path: PathLike) -> None:
    """Write a row per fault. The provenance goes in a Parquet file's `DataFrame.attrs`, or in `FILE.csv.json`."""
    save_tables(_tables(campaign), provenance(campaign), path)


def save_tables(tables: Iterator[Any], attributes: dict[str, Any], path: PathLike) -> None:
    from pyarrow import csv, parquet  # slow to import

    check_results_path(path)
    about, is_csv = json.dumps(attributes), Path(path).suffix.lower() == ".csv"
    first = next(tables)
    schema = first.schema.with_metadata({"PANDAS_ATTRS": about})
    with (
        replacing(path) as scratch,
        (csv.CSVWriter if is_csv else parquet.ParquetWriter)(str(scratch), schema) as writer,
    ):
        writer.write_table(first)
        for table in tables:
            writer.write_table(table)
    if is_csv:
        write_text(f"{path}.json", about + "\n")
