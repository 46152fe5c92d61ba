"""What options and other commands cost, as whole processes on one core. Linux only."""

import argparse
import os
from dataclasses import replace
from pathlib import Path

import numpy as np

import networks
import stuckat
from processes import CORES, scratch_files, stuckat_command

FAULTS = ("faults", "net.json", "data.npz", "--json")


def timed(network, x, *arguments):
    with scratch_files(network, x) as folder:
        return stuckat_command(folder, *arguments)


def options(network, x):
    """Each variant of the campaign, as a cell."""
    plain = timed(network, x, *FAULTS)
    variants = {
        "`wrap`": timed(replace(network, overflow="wrap"), x, *FAULTS),
        "`--errors`": timed(network, x, *FAULTS, "--errors"),
        "`--report`": timed(network, x, *FAULTS, "--report", "page.html"),
        "`-o FILE.parquet`": timed(network, x, *FAULTS, "-o", "faults.parquet"),
        "ten times the rows": timed(network, np.tile(x, (10, 1)), *FAULTS),
    }
    os.sched_setaffinity(0, CORES[:2])
    variants["two cores"] = timed(network, x, *FAULTS)
    os.sched_setaffinity(0, CORES[:1])
    return {"plain": f"{plain.seconds:.2f} s, {plain.megabytes:.0f} MB"} | {
        name: f"{run.seconds / plain.seconds:.2f} times, {run.megabytes:.0f} MB"
        for name, run in variants.items()
    }


def diagnosis(network, x):
    """Of a capture with one critical stuck bit."""
    fault = stuckat.worst_faults(stuckat.run_campaign(network, x))[-1].fault
    with scratch_files(network, x) as folder:
        stuckat.save_capture(stuckat.predict(network, x, faults=[fault]).outputs, folder / "capture.csv")
        return stuckat_command(folder, "diagnose", "net.json", "data.npz", "capture.csv")


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--data", type=Path, help="the third-party files; without them, stand-ins are timed")
    folder = parser.parse_args().data
    os.sched_setaffinity(0, CORES[:1])
    suite, (original, rows) = networks.suite(folder), networks.jet(folder)
    jet, mnist, few = stuckat.quantize(original, rows).network, suite["mnist-relu"](), rows[: networks.ROWS]
    columns = {
        f"jet, {len(few):,} rows": options(jet, few),
        f"jet, {len(rows):,} rows": options(jet, rows),
        "mnist-relu": options(*mnist),
    }
    print(f"| `faults` | {' | '.join(columns)} |")
    for name in columns["mnist-relu"]:
        print(f"| {name} | {' | '.join(column[name] for column in columns.values())} |", flush=True)
    regression = "ad01_int8" if folder else "regression-8"
    others = {
        "`--version`": timed(jet, few, "--version"),
        f"`precision` on {len(few):,} rows of jet": timed(original, few, "precision", "net.json", "data.npz"),
        f"`export --compact` on {regression}": timed(
            *suite[regression](), "export", "net.json", "data.npz", "--compact", "-o", "exported"
        ),
        "`diagnose` on mnist-relu": diagnosis(*mnist),
    }
    for name, run in others.items():
        print(f"| {name} | {run.seconds:.2f} s | {run.megabytes:.0f} MB |")


if __name__ == "__main__":
    main()
