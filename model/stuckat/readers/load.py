"""Loading a network or a data set from wherever a user names."""

from pathlib import Path

from stuckat.errors import InputError
from stuckat.files import PathLike
from stuckat.networks.dataset import Dataset
from stuckat.networks.file import read_network_file
from stuckat.networks.network import Network
from stuckat.readers.arrays import read_arrays
from stuckat.readers.builtin import BUILTIN


def load_network(path: PathLike) -> Network:
    """Read a network file."""
    if not Path(path).is_file():
        raise InputError(f"there is no network file {path}")
    return read_network_file(path)


def load_data(source: PathLike) -> Dataset:
    """Read a built-in data set by name, or an .npz or .npy file."""
    if isinstance(source, str) and source in BUILTIN:
        return BUILTIN[source]()
    path = Path(source)
    if not path.is_file():
        raise InputError(f"there is no data file {path}; the built-in sets are {', '.join(BUILTIN)}")
    try:
        return read_arrays(path)
    except InputError as error:
        raise InputError(f"{path}: {error}") from None
