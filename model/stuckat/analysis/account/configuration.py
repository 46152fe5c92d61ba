"""An FPGA's configuration as a part. Each bit that touches the design has one fault: its flip."""

from dataclasses import dataclass

import numpy as np

from stuckat.analysis.account.logic import FEWEST_FAULTS
from stuckat.analysis.account.parts import CONFIGURATION, Counts, Part
from stuckat.analysis.bitstream.run import BitClass, BitstreamCampaign, run_placed
from stuckat.analysis.campaign.schedule import Execution
from stuckat.analysis.gates.prepare import PreparedNetlist
from stuckat.arrays import Array
from stuckat.hardware.gates.faults import Verdict

_SECONDS_PER_CELL_AND_CYCLE = 1e-11  # nominal, for one bit on one core


@dataclass(frozen=True, eq=False)
class ConfigurationAccount:
    """In the `part`, a bit that is undetermined or not modelled counts as silent, but is `unsure`."""

    campaign: BitstreamCampaign
    part: Part


def affordable_bits(prepared: PreparedNetlist, seconds: float) -> int:
    each = _SECONDS_PER_CELL_AND_CYCLE * len(prepared.netlist.cells) * prepared.busy_cycles
    return max(int(seconds / each), FEWEST_FAULTS)


def judge_configuration(
    prepared: PreparedNetlist,
    rows: Array,
    *,
    sample: int | None,
    confidence: float,
    seed: int,
    execution: Execution | None,
) -> ConfigurationAccount:
    """Of a placed design."""
    campaign = run_placed(
        prepared, rows, sample=sample, confidence=confidence, seed=seed, execution=execution
    )
    strata = []
    for stratum, classes in zip(campaign.sample.strata, campaign.sample.split(campaign.classes), strict=True):
        is_unsure = classes >= BitClass.UNDETERMINED
        counts = Counts.of(stratum.population, np.where(is_unsure, Verdict.SILENT, classes))
        strata.append(counts._replace(unsure=int(is_unsure.sum())))
    return ConfigurationAccount(
        campaign, Part(CONFIGURATION, CONFIGURATION, campaign.touching, strata, confidence)
    )
