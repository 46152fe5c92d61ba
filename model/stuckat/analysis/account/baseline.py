"""An account beside an earlier one, as `assess --json` printed it."""

import json
import logging
from dataclasses import dataclass
from typing import Annotated

from pydantic import BaseModel, Field, ValidationError

from stuckat.analysis.account.account import Account
from stuckat.analysis.account.parts import CONFIGURATION, LOGIC, MEMORY, Part
from stuckat.analysis.campaign.sampling import Estimate, hoeffding_bounds
from stuckat.errors import InputError, validation_problem
from stuckat.files import PathLike
from stuckat.formats.load import input_file
from stuckat.formats.network_file import network_hash
from stuckat.spec.design import Design

log = logging.getLogger(__name__)
_MOST_BYTES = 1 << 24
_Count = Annotated[float, Field(ge=0, allow_inf_nan=False)]


class _Intervals(BaseModel):
    unflagged: tuple[_Count, _Count]


class _Counts(BaseModel):
    detected: _Count = 0
    silent: _Count
    hung: _Count
    intervals: _Intervals | None = None

    @property
    def unflagged(self) -> Estimate:
        value = self.silent + self.hung
        return Estimate(value, *self.intervals.unflagged) if self.intervals else Estimate.exact(value)


class _Part(_Counts):
    name: str
    kind: str


class Baseline(_Counts):
    """The keys of an earlier `assess --json` that a comparison reads."""

    parts: list[_Part]
    redundancy: list[str] = []
    lanes: int | None = None
    patterns: int | None = None
    criterion: list[str] | None = None
    decision: str | None = None
    network_sha256: str | None = None

    @property
    def has_logic(self) -> bool:
        return any(part.kind == LOGIC for part in self.parts)


def load_baseline(source: PathLike) -> Baseline:
    with input_file(source, "baseline") as path, path.open("rb") as file:
        content = file.read(_MOST_BYTES)
        try:
            return Baseline.model_validate(json.loads(content))
        except ValidationError as error:
            problem = f"this is other JSON ({validation_problem(error).removeprefix(': ')})"
        except (ValueError, RecursionError):
            problem = "it is no JSON" if content.strip() else "it is empty"
        raise InputError(f"a baseline is what `assess --json` printed, and {problem}")


@dataclass(frozen=True)
class Change:
    """In the faults that are silent or hung. It `counts` unless the two designs' parts are not alike."""

    name: str
    before: Estimate
    after: Estimate
    counts: bool

    @property
    def is_worse(self) -> bool:
        return self.counts and bool(self.after.low > self.before.high)


def check_comparable(
    baseline: Baseline, design: Design, patterns: int, has_logic: bool, has_configuration: bool
) -> None:
    """Fewer rows, fewer parts or another idea of a failure would pass by hiding harm."""
    criterion = design.criterion.options if design.criterion else []
    if baseline.has_logic != has_logic:
        raise InputError("give --memories-only for both the baseline and this run, or for neither")
    if any(part.kind == CONFIGURATION for part in baseline.parts) != has_configuration:
        raise InputError(
            "only one of the baseline and this run has the configuration of a --board; make a new one"
        )
    if patterns < (baseline.patterns or 0):
        raise InputError(
            f"the baseline is for {baseline.patterns:,} rows, and {patterns:,} would show less harm"
        )
    if baseline.criterion not in (None, criterion) or baseline.decision not in (
        None,
        design.network.decision,
    ):
        raise InputError("the baseline has another decision, --max-error or --reconstruction; make a new one")
    if baseline.network_sha256 not in (None, network_hash(design.network)):
        log.warning("the baseline is for another network, or for other weights")


def _with_luck_of_strikes(unflagged: Estimate, detected: float, confidence: float) -> Estimate:
    """Whether a logic fault is detected depends on its seeded row, so even a whole list has a sampling error."""
    if unflagged.interval or not detected:
        return unflagged
    harmful = round(unflagged.value + detected)
    low, high = hoeffding_bounds(unflagged.value / harmful, harmful, confidence)
    return Estimate(unflagged.value, low * harmful, high * harmful)


def compare_with_baseline(account: Account, baseline: Baseline, lanes: int | None) -> list[Change]:
    """Part by part, and last as a whole. Another scheme or other `lanes` move the logic from part to part."""
    confidence = account.total.confidence
    is_alike = (baseline.redundancy, baseline.lanes) == (account.design.redundancy.options, lanes)

    def change(part: Part, earlier: _Counts | None) -> Change:
        before = earlier.unflagged if earlier else Estimate()
        after = part.unflagged
        if account.logic and part.kind != MEMORY:
            before = _with_luck_of_strikes(before, earlier.detected if earlier else 0, confidence)
            after = _with_luck_of_strikes(after, part.detected, confidence)
        return Change(part.name, before, after, counts=is_alike or part.kind != LOGIC)

    earlier_parts = {part.name: part for part in baseline.parts}
    return [
        *(change(part, earlier_parts.get(part.name)) for part in account.parts),
        change(account.total, baseline),
    ]
