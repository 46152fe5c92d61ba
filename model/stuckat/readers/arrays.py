"""NumPy's .npz and .npy files. Nothing in them is ever unpickled."""

import zipfile
import zlib
from pathlib import Path

import numpy as np

from stuckat.errors import InputError
from stuckat.networks.dataset import Dataset
from stuckat.networks.network import Network


def read_arrays(path: Path, network: Network | None) -> Dataset:
    """`.npy` holds the inputs alone; `.npz` holds `x` and optionally `y`."""
    try:
        with path.open("rb") as file:
            loaded = np.load(file, allow_pickle=False)
            found = {"x": loaded} if isinstance(loaded, np.ndarray) else loaded
            names = {name.lower(): name for name in sorted(found)}
            arrays = {key: np.asarray(found[names[key]]) for key in ("x", "y") if key in names}
    except (ValueError, EOFError, zipfile.BadZipFile, zlib.error) as error:
        cause = "it is not NumPy data, or holds Python objects" if "pickle" in str(error) else str(error)
        raise InputError(f"cannot read it: {cause}") from None
    if "x" not in arrays:
        raise InputError(f"it needs an array called x, and has {', '.join(names.values()) or 'none'}")
    x, y = arrays["x"], arrays.get("y")
    one_input = x.ndim == 1 and (network.inputs == 1 if network else y is not None and y.shape[:1] == x.shape)
    return Dataset(x[:, None] if one_input else x, y)
