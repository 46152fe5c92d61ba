"""Fixed point against float: how many bits a network needs, and what they do to its fault tolerance."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import partial
from itertools import product

from stuckat.campaign.predict import predict
from stuckat.campaign.run import run_campaign
from stuckat.campaign.schedule import Execution
from stuckat.errors import InputError
from stuckat.fixedpoint.formats import MIN_BITS, Format
from stuckat.fixedpoint.rounding import ROUNDINGS
from stuckat.networks.activations import SQUASHES
from stuckat.networks.dataset import Data, Dataset, as_dataset
from stuckat.networks.network import Network
from stuckat.networks.quantize import (
    FormatChoice,
    Quantized,
    format_names,
    formats_of,
    quantize,
    shared_names,
)
from stuckat.studies.rounding_errors import Range, split_error, value_ranges

BITS = (4, 6, 8, 10, 12, 16)
TABLE_SIZES = (16, 64, 256, 1024)
SPARE_BITS = (0, 1, 2, 4)
_WIDEST_START = 24
_REGRESSION_SAMPLE = 20_000  # MSE lets the engine skip nothing


@dataclass(frozen=True)
class Point:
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


@dataclass(frozen=True)
class Precision:
    """`errors` is the split for each word length. `narrowest` is None if no formats are good enough."""

    points: list[Point]
    spare: list[Point]
    errors: dict[int, dict[str, float]]
    measure: str  # what `max_loss` is a loss of
    max_loss: float
    narrowest: Quantized | None
    loss: float | None
    ranges: list[Range]  # against the narrowest formats, or else the widest tried


def _loss_measure(
    network: Network, data: Dataset, any_result: Quantized
) -> tuple[str, Callable[[Quantized], float]]:
    if any_result.accuracy is not None:
        return "accuracy", lambda q: 100 * ((q.float_accuracy or 0) - (q.accuracy or 0))
    if any_result.agreement is not None:
        return "agreement with float", lambda q: 100 * (1 - (q.agreement or 0))
    spread = float(predict(network, data).outputs.std()) or 1.0
    return "RMS error, relative to the outputs' deviation", lambda q: 100 * q.rms_error / spread


def narrowest_formats(
    network: Network, convert: Callable[..., Quantized], good: Callable[[Quantized], bool]
) -> Quantized | None:
    """Narrow all formats together and then each alone, largest memory first, until none can lose a bit."""
    sizes = {
        f"layer{k}.{part}": values.size
        for k, n in enumerate(network.layers)
        for part, values in (("weight", n.weights), ("bias", n.bias))
    }
    shared = shared_names(network)
    groups = [
        [name]
        for name in sorted(format_names(network), key=lambda name: -sizes.get(name, 0))
        if name not in shared
    ] + [shared]
    if network.decision != "none":  # no decision depends on the last outputs, so they would shrink to nothing
        groups.remove([format_names(network)[-1]])
    start = next((bits for bits in (16, 20, _WIDEST_START) if good(convert(bits=bits))), None)
    if start is None:
        return None
    widths, best = dict.fromkeys(format_names(network), start), convert(bits=start)

    def narrow(names: list[str]) -> bool:
        nonlocal widths, best
        trial = widths | {name: widths[name] - 1 for name in names}
        if min(trial.values()) < MIN_BITS or not good(result := convert(formats=trial)):
            return False
        widths, best = trial, result
        return True

    while narrow([name for group in groups for name in group]):
        pass
    while sum(narrow(group) for group in groups):
        pass
    return best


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
    of RMS error relative to the outputs' deviation.
    """
    if not (bits and table_sizes and roundings):
        raise InputError("the sweep needs at least one word length, table size and rounding")
    if not max_loss >= 0:
        raise InputError(f"the loss to allow is 0 or more percentage points; got {max_loss}")
    dataset, widths, squashed = (
        as_dataset(data),
        sorted(set(bits)),
        [n.activation in SQUASHES for n in network.layers],
    )
    size = 256 if 256 in table_sizes else max(table_sizes)
    mode = "half_up" if "half_up" in roundings else roundings[0]
    convert = partial(quantize, network, dataset, table_size=size, rounding=mode)
    widest, x = convert(bits=widths[-1]), network.scaled(dataset.x)

    def point(width: int, table: int | None, rounding: str | None, spare: int = 0) -> Point:
        formats: dict[str, FormatChoice] = {
            name: Format(width, format.frac - spare)
            for name, format in formats_of(widest.network).items()
            if spare and name.endswith(("weight", "bias"))
        }
        result = convert(bits=width, table_size=table or size, rounding=rounding or mode, formats=formats)
        if network.decision == "none":
            run = run_campaign(
                result.network, dataset, sample=_REGRESSION_SAMPLE, seed=seed, execution=execution
            )
            return Point(width, table, rounding, spare, result, run.faults, None, None, run.mean("mse"))
        run = run_campaign(result.network, dataset, execution=execution)
        return Point(width, table, rounding, spare, result, run.faults, run.critical, run.tolerance, None)

    tables: Sequence[int | None] = sorted(set(table_sizes)) if any(squashed) else [None]
    modes: Sequence[str | None] = [None] if all(squashed) else list(dict.fromkeys(roundings))
    points = [point(*settings) for settings in product(widths, tables, modes)]
    spare = [point(widths[-1], tables[0] and size, modes[0] and mode, extra) for extra in SPARE_BITS]
    errors = {width: split_error(network, convert(bits=width).network, x) for width in widths}

    measure, loss = _loss_measure(network, dataset, widest)

    def good(result: Quantized) -> bool:
        return loss(result) <= max_loss + 1e-9

    # A small table may be what stands in the way, whatever the word length.
    larger = [size, *(n for n in (1024, 4096, 16384) if n > size and any(squashed))]
    narrowest = next(
        filter(None, (narrowest_formats(network, partial(convert, table_size=n), good) for n in larger)), None
    )
    ranges = value_ranges(network, (narrowest or widest).network, x)
    return Precision(
        points, spare, errors, measure, max_loss, narrowest, loss(narrowest) if narrowest else None, ranges
    )
