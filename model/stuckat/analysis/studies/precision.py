"""Fixed point against float: how many bits a network needs, and what they do to its fault tolerance."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cache, partial
from itertools import product

from stuckat.analysis.campaign.run import run_campaign
from stuckat.analysis.campaign.schedule import Execution
from stuckat.analysis.quantizing.names import FormatChoice, formats_of
from stuckat.analysis.quantizing.quantize import Calibration, Quantized
from stuckat.analysis.studies.format_search import Narrowest, loss_measure, narrowest_formats
from stuckat.analysis.studies.rounding_errors import ValueRange, split_error, value_ranges
from stuckat.errors import InputError
from stuckat.result import Result
from stuckat.spec.fixedpoint.choosing import needs_table
from stuckat.spec.fixedpoint.formats import Format
from stuckat.spec.fixedpoint.rounding import SHIFT_ROUNDINGS
from stuckat.spec.networks.dataset import Data, as_dataset
from stuckat.spec.networks.fixed import FixedNetwork
from stuckat.spec.networks.network import Decision, Network
from stuckat.steps import step, stepping

BITS = (4, 6, 8, 10, 12, 16)
TABLE_SIZES = (16, 64, 256, 1024)
ROUNDINGS = tuple(map(str, SHIFT_ROUNDINGS))
SPARE_BITS = (0, 1, 2, 4)
_REGRESSION_SAMPLE = 20_000  # MSE lets the engine skip nothing


@dataclass(frozen=True)
class PrecisionPoint:
    """One way to quantise, and its stuck-bit campaign. A setting that the network does not use is None."""

    bits: int
    table_size: int | None
    rounding: str | None
    spare_bits: int  # integer bits of the weights and biases beyond those that they need
    quantized: Quantized
    faults: int
    critical: int | None
    tolerance: float | None
    fault_mse: float | None
    loss: float  # on all the rows, in the points of `max_loss`


@dataclass(frozen=True)
class Precision(Result):
    """`errors` is the split for each word length. `choice` is None if no formats are good enough."""

    points: list[PrecisionPoint]
    spare: list[PrecisionPoint]
    errors: dict[int, dict[str, float]]
    measure: str  # what `max_loss` is a loss of
    max_loss: float
    choice: Narrowest | None
    ranges: list[ValueRange]  # against the narrowest formats, or else the widest tried

    @property
    def narrowest(self) -> Quantized | None:
        """The network with the narrowest formats, on all the rows."""
        return self.choice.result if self.choice else None

    @property
    def loss(self) -> float | None:
        """That of the narrowest formats, on the rows that were held out of the search."""
        return self.choice.loss if self.choice else None


def study_precision(
    network: Network,
    data: Data,
    *,
    bits: Sequence[int] = BITS,
    table_sizes: Sequence[int] = TABLE_SIZES,
    roundings: Sequence[str] = ROUNDINGS,
    max_loss: float = 0.5,
    seed: int = 0,
    execution: Execution | None = None,
) -> Precision:
    """Sweep every combination that matters to the network, and find its narrowest per-layer formats.

    `max_loss` is in percentage points: of accuracy; without labels, of agreement with float; for regression,
    of RMS error relative to the outputs' deviation. A seeded third of the rows is held out of the search, to judge it.
    """
    if not (bits and table_sizes and roundings):
        raise InputError("the sweep needs at least one word length, table size and rounding")
    if not max_loss >= 0:
        raise InputError(f"the loss to allow is 0 or more percentage points; got {max_loss}")
    dataset = as_dataset(data)
    widths = sorted(set(bits))
    has_table = [needs_table(layer.curve) for layer in network.layers]
    rows = Calibration.of(network, dataset)
    rows.require_better_than_chance()
    usual_size = 256 if 256 in table_sizes else max(table_sizes)
    usual_rounding = "half_up" if "half_up" in roundings else roundings[0]
    convert = partial(rows.quantize, table_size=usual_size, rounding=usual_rounding)
    widest = convert(bits=widths[-1])
    measure, loss_of = loss_measure(rows)

    @cache  # the widest without spare bits is asked for twice
    def point(width: int, table: int | None, rounding: str | None, spare: int) -> PrecisionPoint:
        formats: dict[str, FormatChoice] = {
            name: Format(width, format.frac - spare)
            for name, format in formats_of(widest.network).items()
            if spare and name.endswith(("weight", "bias"))
        }
        result = convert(
            bits=width, table_size=table or usual_size, rounding=rounding or usual_rounding, formats=formats
        )
        is_regression = network.decision is Decision.NONE
        sample = _REGRESSION_SAMPLE if is_regression else None
        run = run_campaign(result.network, dataset.x, sample=sample, seed=seed, execution=execution)
        return PrecisionPoint(
            width,
            table,
            rounding,
            spare,
            result,
            faults=run.faults,
            critical=None if is_regression else run.critical,
            tolerance=run.tolerance,
            fault_mse=run.mean("mse") if is_regression else None,
            loss=loss_of(result),
        )

    tables: Sequence[int | None] = sorted(set(table_sizes)) if any(has_table) else [None]
    modes: Sequence[str | None] = [None] if all(has_table) else list(dict.fromkeys(roundings))
    sweep = list(product(widths, tables, modes))
    points = []
    for settings in stepping("trying each word length", sweep):
        points.append(point(*settings, 0))
    table = usual_size if any(has_table) else None
    rounding = None if all(has_table) else usual_rounding
    spare = [point(widths[-1], table, rounding, extra) for extra in SPARE_BITS]
    errors = {width: split_error(network, convert(bits=width).network, rows.x) for width in widths}

    # A small table may be what stands in the way, whatever the word length.
    larger = [usual_size, *(n for n in (1024, 4096, 16384) if n > usual_size and any(has_table))]
    with step("searching for the narrowest formats"):
        choice = narrowest_formats(rows, max_loss, larger, usual_rounding, seed)
    ranges = value_ranges(network, (choice.result if choice else widest).network, rows.x)
    return Precision(points, spare, errors, measure, max_loss, choice, ranges)


def compare_with_float(network: FixedNetwork, original: Network, data: Data) -> Quantized:
    """How a network that was quantised elsewhere differs from its float original, and what its accumulators need."""
    if not isinstance(network, FixedNetwork) or isinstance(original, FixedNetwork):
        raise InputError("the comparison needs a fixed-point network and, as --float, a float one")
    interface, float_interface = (
        f"{either.inputs} inputs, {either.outputs} outputs and the decision '{either.decision}'"
        for either in (network, original)
    )
    if interface != float_interface:
        raise InputError(f"the network has {interface}, but the float one has {float_interface}")
    for name in ("labels", "features"):
        if len({getattr(network, name), getattr(original, name)} - {None}) > 1:
            raise InputError(f"the network and the float one have different {name}")
    dataset = as_dataset(data)
    rows = Calibration.of(replace(original, labels=network.labels or original.labels), dataset)
    return rows.compare(network, network.encode(dataset.x), {})
