"""A gate campaign's results as a table. docs/reference/gates.md describes the columns."""

import hashlib
from typing import TYPE_CHECKING, Any

import numpy as np

from stuckat.analysis.campaign.saving import check_results_path
from stuckat.analysis.gates.run import GateCampaign
from stuckat.files import PathLike
from stuckat.formats.network_file import network_hash
from stuckat.hardware.gates.faults import VERDICT_NAMES
from stuckat.version import VERSION

if TYPE_CHECKING:
    import pyarrow as pa

FORMAT_VERSION = 1


def provenance(campaign: GateCampaign) -> dict[str, Any]:
    subject, design = campaign.subject, campaign.subject.design
    return {
        "stuckat_version": VERSION,
        "network_sha256": network_hash(design.network) if subject.has_network else None,
        "inputs_sha256": hashlib.sha256(subject.bench.words.tobytes()).hexdigest(),
        "patterns": len(campaign.rows),
        "options": [*design.redundancy.options, *(design.criterion.options if design.criterion else ())],
        "lanes": None if subject.dut else design.lanes,
        "dut": subject.dut and subject.dut.keys.top,
        **{name: getattr(campaign, name) for name in ("cycles", "seed")},
    }


def gate_rows(campaign: GateCampaign) -> "pa.Table":
    import pyarrow as pa  # slow to import

    netlist, outcomes = campaign.subject.netlist, campaign.outcomes
    cells = campaign.tried.cell
    columns = {
        "fault": campaign.tried.names(netlist),
        "cell": pa.array([cell.kind.name.lower().replace("read", "memory") for cell in netlist.cells]).take(
            cells
        ),
        "module": pa.array([cell.module for cell in netlist.cells], pa.string()).take(cells),
        "line": pa.array([cell.line or None for cell in netlist.cells], pa.string()).take(cells),
        "outcome": pa.array(VERDICT_NAMES).take(outcomes.verdict),
        "pattern": pa.array(campaign.rows[outcomes.pattern].astype(np.int32), mask=~campaign.dangerous),
        "flagged": outcomes.flagged,
        "exposed": outcomes.exposed,
    }
    if campaign.strikes is not None:
        columns["strike"] = campaign.strikes
    if campaign.sample:
        columns["weight"] = campaign.sample.weights
    return pa.table(columns)


def save_gates(campaign: GateCampaign, path: PathLike) -> None:
    """Write a row per fault, as .parquet or .csv."""
    from stuckat.formats.results_file import BATCH_ROWS, save_batches

    check_results_path(path)
    about = {"stuckat_gates": FORMAT_VERSION, **provenance(campaign)}
    about |= {"gates": campaign.gates, "all_faults": campaign.all_faults}
    save_batches(iter(gate_rows(campaign).to_batches(BATCH_ROWS)), about, path)
