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


def load_arrays(path: Path, required: str, *optional: str) -> dict[str, Array]:
    """The named arrays, whatever their letter case in the file. A `.npy` file holds the `required` one alone."""
    wanted = (required, *optional)
    with path.open("rb") as file, warnings.catch_warnings(action="ignore"):
        try:
            loaded = np.load(file, allow_pickle=False)
            stored = {required: loaded} if isinstance(loaded, np.ndarray) else loaded
            names = {name.lower(): name for name in sorted(stored)}
            arrays = {key: stored[names[key]] for key in wanted if key in names}
        except Exception as error:  # zipfile, zlib, tokenize and NumPy raise all sorts for damage
            if "pickle" in str(error):
                raise InputError("cannot read it: it is not NumPy data, or holds Python objects") from None
            raise InputError(f"cannot read it: it is damaged ({error})") from None
    if required not in arrays:
        present = ", ".join(names.values()) or "none"
        raise InputError(f"it needs an array called {required}, and has {present}")
    for name, array in arrays.items():
        if not isinstance(array, np.ndarray):
            raise InputError(f"cannot read it: its {name} is damaged, or is not NumPy data")
    if unused := [name for key, name in names.items() if key not in wanted]:
        log.info("%s: not used: %s", path.name, ", ".join(unused))
    return arrays


def read_arrays(path: Path, network: Network | None) -> Dataset:
    """`.npy` holds the inputs alone. `.npz` holds `x`, and may hold labels under any of `LABEL_NAMES`."""
    arrays = load_arrays(path, "x", *LABEL_NAMES)
    x = arrays.pop("x")
    if len(arrays) > 1 and "y" not in arrays:
        raise InputError(f"{' and '.join(arrays)} each look like the labels; call the right one y")
    y = arrays.pop("y", None)
    if y is None and arrays:
        _, y = arrays.popitem()
    if arrays:
        log.info("%s: not used: %s", path.name, ", ".join(arrays))
    has_one_input = network.inputs == 1 if network else y is not None and y.shape[:1] == x.shape
    return Dataset(x[:, None] if x.ndim == 1 and has_one_input else x, y)
