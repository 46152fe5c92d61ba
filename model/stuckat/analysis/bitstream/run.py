"""A flip of every configuration bit of a placed design, or of a sample of them."""

from collections.abc import Sequence
from dataclasses import dataclass
from enum import IntEnum
from functools import cached_property

import numpy as np

from stuckat.analysis.campaign.sampling import Estimate, Sample, Stratum, check_confidence
from stuckat.analysis.campaign.schedule import Execution
from stuckat.analysis.gates.prepare import PreparedNetlist
from stuckat.analysis.gates.run import GateCampaign, run_faults
from stuckat.analysis.gates.subject import prepare_gates
from stuckat.arrays import Array
from stuckat.errors import InputError
from stuckat.files import PathLike
from stuckat.hardware.bitstream.effects import Certainty
from stuckat.hardware.bitstream.flips import Flips
from stuckat.hardware.bitstream.placing import PlacedNetlist, on_board
from stuckat.hardware.dut.description import Dut
from stuckat.hardware.gates.faults import Verdict, rewired
from stuckat.result import Result
from stuckat.spec.fixedpoint.formats import Format
from stuckat.spec.networks.dataset import Data
from stuckat.spec.networks.network import Network
from stuckat.spec.redundancy.scheme import Redundancy
from stuckat.steps import step


class BitClass(IntEnum):
    """Of a bit that touches the design. The first four are the `Verdict`s."""

    MASKED = 0
    DETECTED = 1
    SILENT = 2
    HUNG = 3
    UNDETERMINED = 4
    NOT_MODELLED = 5


CLASS_NAMES = tuple(bit_class.name.lower() for bit_class in BitClass)
CERTAIN = (BitClass.SILENT, BitClass.HUNG)
#: The unflagged failures, and all that may be such.
POSSIBLE = (*CERTAIN, BitClass.UNDETERMINED, BitClass.NOT_MODELLED)


def placed(prepared: PreparedNetlist) -> PlacedNetlist:
    assert isinstance(prepared.netlist, PlacedNetlist)
    return prepared.netlist


def classes_of(certainty: Array, worst_verdicts: Array) -> Array:
    """From each bit's worst verdict under any of its guesses."""
    may_fail = (certainty == Certainty.GUESSED) & (worst_verdicts >= Verdict.SILENT)
    classes = np.where(may_fail, BitClass.UNDETERMINED, worst_verdicts)
    return np.where(certainty == Certainty.NOT_MODELLED, BitClass.NOT_MODELLED, classes).astype(np.int8)


@dataclass(frozen=True, eq=False)
class BitstreamCampaign(Result):
    """`tried` are rows of the `flips`: first all that need no simulation, and then the others or a sample of them.

    `classes` and `worst` have an entry for each. `worst` is the row of `gates` with its worst guess, or -1.
    """

    gates: GateCampaign
    tried: Array
    sample: Sample
    classes: Array
    worst: Array

    @property
    def netlist(self) -> PlacedNetlist:
        return placed(self.gates.subject)

    @property
    def flips(self) -> Flips:
        return self.netlist.flips

    @property
    def bits(self) -> int:
        """All in the chip's tiles."""
        return self.netlist.placement.configuration.chip.bit_count

    @property
    def touching(self) -> int:
        return len(self.flips.bits)

    @property
    def is_sampled(self) -> bool:
        return len(self.tried) < self.touching

    def estimate(self, *classes: BitClass) -> Estimate:
        """How many bits have one of these classes."""
        found = [int(np.isin(of_stratum, classes).sum()) for of_stratum in self.sample.split(self.classes)]
        value = sum(
            number * stratum.weight for number, stratum in zip(found, self.sample.strata, strict=True)
        )
        return Estimate(value, *self.sample.total_bounds(found, self.gates.confidence))

    @cached_property
    def counts(self) -> dict[str, int]:
        """By class, with `unused`. They add up to `bits`."""
        harmful = {name: round(self.estimate(BitClass(n)).value) for n, name in enumerate(CLASS_NAMES) if n}
        return {
            "unused": self.bits - self.touching,
            "masked": self.touching - sum(harmful.values()),
            **harmful,
        }

    @property
    def failures(self) -> tuple[int, int]:
        """The bits whose flip fails unflagged: from the certain ones to all that may, with any sampling error."""
        return round(self.estimate(*CERTAIN).low), round(self.estimate(*POSSIBLE).high)


def run_placed(
    prepared: PreparedNetlist,
    rows: Array,
    *,
    sample: int | None = None,
    confidence: float = 0.95,
    seed: int = 0,
    execution: Execution | None = None,
) -> BitstreamCampaign:
    netlist = placed(prepared)
    flips = netlist.flips
    listed, simulated = np.flatnonzero(~flips.is_simulated), np.flatnonzero(flips.is_simulated)
    if not len(simulated):
        raise InputError("the design has no logic: its outputs are constants")
    count = min(sample or len(simulated), len(simulated))
    drawn = np.sort(np.random.default_rng(seed).choice(len(simulated), count, replace=False))
    strata = [Stratum(0, len(listed), 1, range(len(listed))), Stratum(len(listed), len(simulated), 1, drawn)]
    tried = np.concatenate([listed, simulated[drawn]])

    guesses = flips.rewirings[tried]
    numbers = np.unique(guesses[guesses >= 0])
    with step(f"flipping {count:,} configuration bits"):
        gates = run_faults(prepared, rows, rewired(netlist, numbers), None, confidence, seed, execution)
    runs = np.where(guesses >= 0, np.searchsorted(numbers, guesses), -1)
    verdicts = np.where(runs >= 0, gates.outcomes.verdict[runs], Verdict.MASKED)
    worst = runs[np.arange(len(tried)), verdicts.argmax(axis=1)]
    classes = classes_of(flips.certainty[tried], verdicts.max(axis=1))
    return BitstreamCampaign(
        gates, tried, Sample([stratum for stratum in strata if stratum.population]), classes, worst
    )


def run_bitstream(
    network: Network | None,
    data: Data,
    *,
    board: PathLike = "icebreaker",
    redundancy: Redundancy | None = None,
    lanes: int | None = None,
    dut: PathLike | Dut | None = None,
    max_error: float | None = None,
    rows: Sequence[int] | None = None,
    input_format: Format | str | None = None,
    beats: int | None = None,
    sample: int | None = None,
    confidence: float = 0.95,
    keep: PathLike | None = None,
    seed: int = 0,
    execution: Execution | None = None,
) -> BitstreamCampaign:
    """Place the design on an iCE40 `board`, and class a flip of each configuration bit, or of a `sample`.

    It has 1 lane, unless they are given. The folder `keep` receives the tools' files. The rest is as for `run_gates`.
    """
    check_confidence(confidence)
    if sample is not None and sample < 1:
        raise InputError(f"a sample has at least 1 bit; got {sample}")
    prepared, chosen = prepare_gates(
        network,
        data,
        redundancy=redundancy,
        lanes=lanes if dut else lanes or 1,
        dut=dut,
        max_error=max_error,
        rows=rows,
        input_format=input_format,
        beats=beats,
        reduce=on_board(board, seed, keep),
    )
    return run_placed(prepared, chosen, sample=sample, confidence=confidence, seed=seed, execution=execution)
