"""Loading a network or a data set from wherever a user names."""

from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import replace
from pathlib import Path

from stuckat.errors import InputError
from stuckat.files import PathLike, note_input
from stuckat.formats import arrays
from stuckat.formats.builtin import BUILTIN
from stuckat.formats.deciding import announce_guess
from stuckat.formats.network_file import read_network_file
from stuckat.formats.runtimes import Runtime
from stuckat.formats.tables.roles import TableOptions
from stuckat.formats.tables.table import read_table
from stuckat.spec.fixedpoint.formats import Format
from stuckat.spec.fixedpoint.hls import refuse_hls_type
from stuckat.spec.networks.dataset import Dataset
from stuckat.spec.networks.network import MAX_MODEL_BYTES, Decision, Network
from stuckat.spec.networks.preprocessing import with_decision

MODEL_SUFFIXES = (".onnx", ".tflite")
_FRAMEWORK_SUFFIXES = (".pt", ".pth", ".ckpt", ".pkl", ".pickle", ".joblib", ".h5", ".keras", ".safetensors")
_UNREAD_FORMATS = {
    ".xlsx": "workbooks",
    ".xls": "workbooks",
    ".ods": "workbooks",
    ".parquet": "Parquet",
    ".mat": "MATLAB files",
}


@contextmanager
def input_file(source: PathLike, what: str) -> Iterator[Path]:
    """Yield the path of a file that exists, and put its name before any complaint about it."""
    path = Path(source)
    if not path.exists() or path.is_dir():
        raise InputError(f"{path}: there is no such {what}")
    note_input(path)
    try:
        yield path
    except InputError as error:
        raise InputError(f"{path}: {error}") from None


def _replace_decision(network: Network, decision: Decision | None) -> Network:
    if decision is None:
        return network
    if decision is not network.decision:
        network = replace(network, labels=None)
    if network.decision_is_guess:
        return with_decision(network, decision)
    return replace(network, decision=decision)


def load_network(
    source: PathLike,
    *,
    decision: str | None = None,
    runtime: str | None = None,
    input_format: Format | str | None = None,
) -> Network:
    """Read a network file, `.onnx` or `.tflite`. `decision` replaces the one that it has or implies.

    `runtime` is whose rounding an int8 `.tflite` gets: `tflite-micro`, the default, or `litert`.
    `input_format` is for a quantised ONNX model whose inputs have no quantiser.
    """
    asked_decision = None if decision is None else Decision.parse(decision)
    asked_runtime = None if runtime is None else Runtime.parse(runtime)
    refuse_hls_type(str(input_format))
    format = Format.parse(input_format) if isinstance(input_format, str) else input_format
    with input_file(source, "network file") as path:
        suffix = path.suffix.lower()
        if suffix in _FRAMEWORK_SUFFIXES:
            raise InputError(
                "stuckat reads no framework's own files, and never unpickles; export the model to ONNX"
            )
        if asked_runtime and suffix != ".tflite":
            raise InputError("--runtime has no effect on any but an int8 .tflite file")
        if format and suffix != ".onnx":
            raise InputError("--input-format has no effect on any but a quantised ONNX file")
        if suffix in MODEL_SUFFIXES and path.stat().st_size > MAX_MODEL_BYTES:
            raise InputError(f"a model's file may have up to {MAX_MODEL_BYTES:,} bytes")
        if suffix == ".tflite":
            from stuckat.formats.tflite.network import read_tflite  # its schema is slow to import

            network = read_tflite(path, asked_decision, asked_runtime)
        elif suffix == ".onnx":
            from stuckat.formats.onnx.graph import read_onnx  # onnx is slow to import

            network = read_onnx(path, asked_decision, format)
        else:
            network = _replace_decision(read_network_file(path), asked_decision)
    if asked_decision is Decision.ARGMAX and network.outputs == 1:
        raise InputError("the argmax of one output is always 0; give --decision sign")
    announce_guess(network)
    return network


def load_data(
    source: PathLike, network: Network | None = None, options: TableOptions | None = None
) -> Dataset:
    """Read a built-in set by name, `.npz`, `.npy`, or delimited text, which may be gzipped.

    With a `network`, a table's columns are matched to its inputs, by name where both have names.
    """
    options = options or TableOptions()
    is_builtin = isinstance(source, str) and source in BUILTIN
    suffix = Path(source).suffix.lower()
    if suffix in _UNREAD_FORMATS:
        raise InputError(f"{source}: stuckat does not read {_UNREAD_FORMATS[suffix]}; save it as CSV or .npz")
    is_text = not is_builtin and suffix not in arrays.SUFFIXES
    unlabelled = tuple(options.label) == ("none",)
    table_options = replace(options, label=()) if unlabelled else options
    if not is_text and table_options.arguments:
        raise InputError(f"{source} is no text table, so options such as --label and --drop do not apply")
    if is_builtin:
        data = BUILTIN[str(source)]()
    else:
        with input_file(source, f"data file; the built-in sets are {', '.join(BUILTIN)}") as path:
            data = read_table(path, options, network) if is_text else arrays.read_arrays(path, network)
    return replace(data, y=None) if unlabelled and not is_text else data
