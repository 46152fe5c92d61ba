"""The keys of a network file, and their types."""

from typing import Any, NotRequired, Required

from pydantic import ConfigDict, TypeAdapter, ValidationError, with_config
from typing_extensions import TypedDict  # pydantic cannot use typing's before Python 3.12

from stuckat.errors import InputError, validation_problem


class _TableKeys(TypedDict):
    frac: int
    values: list[float]


class _ScaleKeys(TypedDict):
    multiplier: list[int]
    shift: list[int]
    offset: NotRequired[list[int]]
    rounding: NotRequired[str]


class _ThresholdKeys(TypedDict):
    values: list[list[int]]
    falling: NotRequired[list[bool]]


class _LayerKeys(TypedDict, total=False):
    weights: Required[list[list[float]]]
    bias: Required[list[float]]
    activation: Required[str]
    reads: str
    weight_format: str | None
    bias_format: str | None
    output_format: str | None
    table: _TableKeys | None
    scale: _ScaleKeys | None
    thresholds: _ThresholdKeys | None
    accumulator_format: str | None
    weight_zeros: list[float] | None


class _ScalingKeys(TypedDict):
    offset: list[float]
    scale: list[float]


class _RedundancyKeys(TypedDict, total=False):
    copies: int
    vote: bool
    ecc: bool
    triplicate: list[int]
    ecc_row: bool
    self_check: bool


# An unknown key is refused at every depth: a misspelt "rounding" would silently change the results.
@with_config(ConfigDict(strict=True, extra="forbid"))
class _NetworkKeys(TypedDict, total=False):
    stuckat: Required[int]
    decision: Required[str]
    layers: Required[list[_LayerKeys]]
    decision_is_guess: bool
    input_format: str | None
    rounding: str
    overflow: str
    input_rounding: str
    input_overflow: str
    product_rounding: str
    decides_on: str
    scaling: _ScalingKeys | None
    labels: list[str | int | float] | None
    class_code: str
    features: list[str] | None
    label_column: str | None
    left_out: list[str]
    fitted: list[str]
    redundancy: _RedundancyKeys


_VALIDATOR = TypeAdapter(_NetworkKeys)


def validated(document: object) -> dict[str, Any]:
    """The parsed JSON of a network file, if each key is known and its value has the right type."""
    try:
        return dict(_VALIDATOR.validate_python(document))
    except ValidationError as error:
        raise InputError(validation_problem(error)) from None
