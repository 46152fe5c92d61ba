"""Fault-aware training beside ordinary training: Sonar 60-24-1 on raw inputs, seeds 0 to 9, a quarter held out."""

import time

import numpy as np

import stuckat


def measure(data, seed, kind, aware):
    start = time.perf_counter()
    trained = stuckat.train(data, 24, scale="none", seed=seed, fault_aware=kind if aware else None)
    seconds = time.perf_counter() - start
    network = stuckat.quantize(trained.network, data).network if kind == "stuck-bit" else trained.network
    groups = stuckat.study_replication(network, trained.train).minimum_groups or np.inf
    return groups, trained.accuracy, stuckat.run_campaign(network, trained.test).tolerance, seconds


def main():
    data = stuckat.load_data("sonar")
    for kind in ("stuck-value", "stuck-bit"):
        for aware in (False, True):
            groups, accuracy, tolerance, seconds = np.array(
                [measure(data, seed, kind, aware) for seed in range(10)]
            ).T
            print(
                f"{kind}, {'fault-aware' if aware else 'ordinary'}: groups {' '.join(f'{g:g}' for g in groups)}"
            )
            print(f"  held out: accuracy {accuracy.mean():.1%}, tolerance {tolerance.mean():.2%}")
            print(f"  the slowest training took {seconds.max():.1f} s")


if __name__ == "__main__":
    main()
