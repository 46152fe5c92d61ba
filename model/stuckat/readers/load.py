"""Loading a network or a data set from wherever a user names."""

from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import replace
from pathlib import Path

from stuckat.errors import InputError
from stuckat.files import PathLike
from stuckat.networks.dataset import Dataset
from stuckat.networks.file import read_network_file
from stuckat.networks.network import Network
from stuckat.readers.arrays import read_arrays
from stuckat.readers.builtin import BUILTIN
from stuckat.readers.table import TableOptions, read_table

_FRAMEWORK_FILES = (".pt", ".pth", ".ckpt", ".pkl", ".pickle", ".joblib", ".h5", ".keras", ".safetensors")


@contextmanager
def reading(source: PathLike, what: str) -> Iterator[Path]:
    """Yield the path of a file that exists, and put its name before any complaint about it."""
    path = Path(source)
    if not path.exists() or path.is_dir():
        raise InputError(f"{path}: there is no such {what}")
    try:
        yield path
    except InputError as error:
        raise InputError(f"{path}: {error}") from None


def load_network(source: PathLike, *, decision: str | None = None) -> Network:
    """Read a network file or an `.onnx` file. `decision` replaces the one that it has or implies."""
    with reading(source, "network file") as path:
        if path.suffix.lower() in _FRAMEWORK_FILES:
            raise InputError(
                "stuckat reads no framework's own files, and never unpickles; export the model to ONNX"
            )
        if path.suffix.lower() == ".onnx":
            from stuckat.readers.onnx_graph import read_onnx  # onnx is slow to import

            return read_onnx(path, decision)
        network = read_network_file(path)
        return (
            network
            if decision in (None, network.decision)
            else replace(network, decision=decision, labels=None)
        )


def load_data(
    source: PathLike, network: Network | None = None, options: TableOptions | None = None
) -> Dataset:
    """Read a built-in set by name, `.npz`, `.npy`, or delimited text, which may be gzipped.

    With a `network`, a table's columns are matched to its inputs, by name where both have names.
    """
    options, is_builtin = options or TableOptions(), isinstance(source, str) and source in BUILTIN
    is_arrays = Path(source).suffix.lower() in (".npz", ".npy")
    if (is_builtin or is_arrays) and options != TableOptions():
        raise InputError(f"{source} is no text table, so options such as --label and --drop do not apply")
    if is_builtin:
        return BUILTIN[str(source)]()
    with reading(source, f"data file; the built-in sets are {', '.join(BUILTIN)}") as path:
        return read_arrays(path, network) if is_arrays else read_table(path, options, network)
