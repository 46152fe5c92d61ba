"""Per-fault results as Parquet or CSV, which pandas reads."""

import hashlib
from pathlib import Path
from typing import Any

from stuckat.analysis.campaign.results import Campaign
from stuckat.errors import InputError
from stuckat.files import PathLike, check_writable
from stuckat.formats.network_file import network_hash
from stuckat.version import VERSION

FORMAT_VERSION = 1


def check_results_path(path: PathLike) -> None:
    if Path(path).suffix.lower() not in (".parquet", ".csv"):
        raise InputError(f"cannot write {path}: per-fault results are saved as .parquet or .csv")
    check_writable(path)
    if Path(path).suffix.lower() == ".csv":
        check_writable(f"{path}.json")


def _provenance(campaign: Campaign) -> dict[str, Any]:
    return {
        "stuckat_campaign": FORMAT_VERSION,
        "stuckat_version": VERSION,
        "network_sha256": network_hash(campaign.design.network),
        "inputs_sha256": hashlib.sha256(campaign.x.tobytes()).hexdigest(),
        "patterns": campaign.patterns,
        "decisions": campaign.decisions,
        **campaign.options,
    }


def save_campaign(campaign: Campaign, path: PathLike) -> None:
    """Write a row per fault. The provenance goes in a Parquet file's `DataFrame.attrs`, or in `FILE.csv.json`."""
    from stuckat.analysis.campaign.rows import record_batches  # Arrow is slow to import
    from stuckat.formats.results_file import save_batches

    check_results_path(path)
    save_batches(record_batches(campaign), _provenance(campaign), path)
