"""NumPy's .npz and .npy files. Nothing in them is ever unpickled."""

import logging
import warnings
from pathlib import Path

import numpy as np

from stuckat.arrays import Array
from stuckat.errors import InputError
from stuckat.formats.tables.header import LABEL_NAMES
from stuckat.spec.networks.dataset import Dataset
from stuckat.spec.networks.network import Network

log = logging.getLogger(__name__)
SUFFIXES = (".npz", ".npy")


def load_arrays(path: Path, *wanted: str) -> dict[str, Array]:
    """The `wanted` arrays that are there, in any letter case. The first must be, and is all that .npy holds."""
    with path.open("rb") as file, warnings.catch_warnings(action="ignore"):
        try:
            loaded = np.load(file, allow_pickle=False)
            found = {wanted[0]: loaded} if isinstance(loaded, np.ndarray) else loaded
            names = {name.lower(): name for name in sorted(found)}
            arrays = {key: found[names[key]] for key in wanted if key in names}
        except (
            Exception
        ) as error:  # damage comes out of zipfile, zlib, tokenize and NumPy as errors of any type
            cause = (
                "it is not NumPy data, or holds Python objects"
                if "pickle" in str(error)
                else f"it is damaged ({error})"
            )
            raise InputError(f"cannot read it: {cause}") from None
    if wanted[0] not in arrays:
        raise InputError(
            f"it needs an array called {wanted[0]}, and has {', '.join(names.values()) or 'none'}"
        )
    if strays := [name for name, array in arrays.items() if not isinstance(array, np.ndarray)]:
        raise InputError(f"cannot read it: its {strays[0]} is damaged, or is not NumPy data")
    if unused := [name for key, name in names.items() if key not in wanted]:
        log.info("%s: not used: %s", path.name, ", ".join(unused))
    return arrays


def read_arrays(path: Path, network: Network | None) -> Dataset:
    """`.npy` holds the inputs alone; `.npz` holds `x` and optionally `y`, which has the names of a label column."""
    arrays = load_arrays(path, "x", *LABEL_NAMES)
    x = arrays.pop("x")
    if len(arrays) > 1 and "y" not in arrays:
        raise InputError(f"{' and '.join(arrays)} each look like the labels; call the right one y")
    y = arrays.pop("y") if "y" in arrays else arrays.popitem()[1] if arrays else None
    if arrays:
        log.info("%s: not used: %s", path.name, ", ".join(arrays))
    one_input = x.ndim == 1 and (network.inputs == 1 if network else y is not None and y.shape[:1] == x.shape)
    return Dataset(x[:, None] if one_input else x, y)
