"""A bitstream campaign's results as a table. docs/reference/bitstream.md describes the columns."""

from typing import TYPE_CHECKING

import numpy as np

from stuckat.analysis.bitstream.run import CLASS_NAMES, BitClass, BitstreamCampaign
from stuckat.analysis.campaign.saving import check_results_path
from stuckat.analysis.gates.saving import provenance
from stuckat.files import PathLike
from stuckat.hardware.bitstream.effects import Certainty

if TYPE_CHECKING:
    import pyarrow as pa

FORMAT_VERSION = 1


def bit_rows(campaign: BitstreamCampaign) -> "pa.Table":
    import pyarrow as pa  # slow to import

    gates, flips, placement = campaign.gates, campaign.flips, campaign.netlist.placement
    tried, worst = campaign.tried, campaign.worst
    is_harmless = np.isin(campaign.classes, (BitClass.MASKED, BitClass.NOT_MODELLED))
    columns = {
        "bit": placement.configuration.bit_names(flips.bits[tried]),
        "kind": flips.kinds[tried],
        "effect": flips.effects[tried],
        "net": flips.nets[tried],
        "guessed": flips.certainty[tried] == Certainty.GUESSED,
        "outcome": pa.array(CLASS_NAMES).take(campaign.classes),
        "pattern": pa.array(gates.rows[gates.outcomes.pattern[worst]].astype(np.int32), mask=is_harmless),
    }
    if gates.strikes is not None:
        columns["strike"] = pa.array(gates.strikes[worst], mask=is_harmless)
    if campaign.is_sampled:
        columns["weight"] = campaign.sample.weights
    return pa.table(columns).take(np.argsort(tried))


def save_bitstream(campaign: BitstreamCampaign, path: PathLike) -> None:
    """Write a row for each bit that touches the design and was tried, as .parquet or .csv."""
    from stuckat.formats.results_file import BATCH_ROWS, save_batches

    check_results_path(path)
    about = {
        "stuckat_bitstream": FORMAT_VERSION,
        **provenance(campaign.gates),
        "device": campaign.netlist.placement.board.device,
        "bits": campaign.bits,
        "touching": campaign.touching,
    }
    save_batches(iter(bit_rows(campaign).to_batches(BATCH_ROWS)), about, path)
