"""The data sets that come with stuckat."""

from collections.abc import Callable
from pathlib import Path

import numpy as np

from stuckat.networks.dataset import Dataset


def sonar() -> Dataset:
    """Gorman and Sejnowski's mines and rocks; sonar/README.md gives the source."""
    cells = np.loadtxt(Path(__file__).parent / "sonar" / "sonar.csv", dtype=str, delimiter=",", skiprows=1)
    return Dataset(cells[:, :-1].astype(np.float64), cells[:, -1])


def xor() -> Dataset:
    return Dataset(np.array([[0, 0], [0, 1], [1, 0], [1, 1]]), np.array([0, 1, 1, 0]))


BUILTIN: dict[str, Callable[[], Dataset]] = {"sonar": sonar, "xor": xor}
