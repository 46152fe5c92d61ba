"""Reading a large table, beside pandas."""

import statistics
import tempfile
import time
from pathlib import Path

import numpy as np
import pandas as pd

import stuckat


def median_seconds(work):
    times = []
    for _ in range(5):
        start = time.perf_counter()
        work()
        times.append(time.perf_counter() - start)
    return statistics.median(times)


def main():
    rng = np.random.default_rng(0)
    tables = {
        "reals": rng.normal(size=(150_000, 64)).round(6),
        "pixels": rng.integers(256, size=(50_000, 784)) * (rng.random((50_000, 784)) < 0.2),
    }
    for name, x in tables.items():
        with tempfile.TemporaryDirectory() as folder:
            path = Path(folder, "table.csv")
            frame = pd.DataFrame(x).add_prefix("x").assign(label=rng.integers(10, size=len(x)))
            frame.to_csv(path, index=False)
            by_stuckat = median_seconds(lambda path=path: stuckat.load_data(path))
            by_pandas = median_seconds(lambda path=path: pd.read_csv(path).to_numpy(np.float64))
            megabytes = path.stat().st_size / 1e6
            print(
                f"{name}, {x.shape}, {megabytes:.0f} MB: stuckat {by_stuckat:.2f} s, pandas {by_pandas:.2f} s"
            )


if __name__ == "__main__":
    main()
