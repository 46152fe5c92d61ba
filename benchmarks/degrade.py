"""Trials per second of `degrade` at its own choice of rates, on one core, beside MRFI. Linux only.

Times are of the processor, without start-up. The two take turns, and each gets the median of three spells.
"""

import argparse
import logging
import os
import sys
import time
from functools import partial
from pathlib import Path

import numpy as np
from threadpoolctl import threadpool_limits

import networks
import peers
import stuckat
from stuckat.analysis.campaign.schedule import run_chunks
from stuckat.engine.target import Model
from stuckat.faults.trials import BitErrorTrials
from stuckat.spec.design import Design

BAR = 2
TRIALS, PEER_SECONDS = 100, 0.3  # in a spell


def drawn(seed):
    """A classifier of a random shape."""
    rng = np.random.default_rng(seed)
    inputs, *hidden = (int(2 ** rng.uniform(6, 9)) for _ in range(rng.integers(2, 5)))
    return networks._taught(inputs, hidden, 10, rng.choice(["relu", "tanh"]), "classification", seed)


def compare(network, fixed, x, rate):
    """Prints the row of one rate, and returns how many times as fast stuckat is."""
    chips = BitErrorTrials(Design(fixed), "stuck-bit", [rate], 4 * TRIALS)
    job = Model().job(chips, fixed.encode(x))
    start_up, *spells = np.arange(len(chips)).reshape(-1, TRIALS)
    run_chunks(job, start_up, None)
    our_speeds, wrong, their_spells = [], [], []
    for spell in spells:
        start = time.process_time()
        wrong.append(run_chunks(job, spell, None).columns["wrong"])
        our_speeds.append(TRIALS / (time.process_time() - start))
        their_spells.append(peers.mrfi_trials(network, fixed, x, rate, PEER_SECONDS))
    ours = np.median(our_speeds)
    theirs, their_agreement = np.median(their_spells, axis=0)
    print(
        f"  {rate:7g}  stuckat {ours:6,.0f} ({1 - np.mean(wrong) / len(x):7.2%})  "
        f"MRFI {theirs:5,.0f} ({their_agreement:7.2%})  {ours / theirs:4.1f} times",
        flush=True,
    )
    return ours / theirs


def main():
    os.sched_setaffinity(0, sorted(os.sched_getaffinity(0))[:1])
    logging.disable(logging.WARNING)  # at high rates, MRFI would spend time on a warning in each trial
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--data", type=Path, help="the third-party files that docs/reference/code.md lists")
    parser.add_argument("--seed", type=int, default=0, help="draws another network")
    parser.add_argument("--network", action="append", choices=["mnist", "jet", "drawn"], help="only these")
    options = parser.parse_args()
    makers = {
        "mnist": partial(networks.mnist, options.data),
        "jet": partial(networks.jet, options.data),
        "drawn": partial(drawn, options.seed),
    }
    ratios = []
    for name in options.network or makers:
        network, x = makers[name]()
        x = x[: networks.ROWS]
        fixed = stuckat.quantize(network, x).network
        print(f"{name}, {network.shape}, 16 bits, {len(x):,} patterns: trials per second, and mean agreement")
        rates = stuckat.degrade(fixed, x, trials=1).trials.rates
        ratios += [compare(network, fixed, x, rate) for rate in rates]
    print(f"the least is {min(ratios):.1f} times, and the bar is {BAR}")
    return 1 if min(ratios) < BAR else 0


if __name__ == "__main__":
    with threadpool_limits(1):
        sys.exit(main())
