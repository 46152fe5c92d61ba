"""Exhaustive stuck-bit campaigns on the suite, on one core, beside the peers. It fails under the bar. Linux only.

Both sides are compared by processor time without their start-up: stuckat's median of three, and a peer's best of three.
The time of the whole `faults` process is shown beside them.
"""

import argparse
import logging
import os
import statistics
import sys
import time
from pathlib import Path

import numpy as np
from threadpoolctl import threadpool_limits

import networks
import peers
import stuckat
from processes import CORES, scratch_files, stuckat_command
from stuckat.spec.golden import run_design

BAR, FEWEST_FAULTS = 100, 50_000
RUNS = 3


def spot_check(campaign):
    """Speed counts only if the results are right: try some harmful and some harmless faults on the golden model."""
    rng, design, columns = np.random.default_rng(0), campaign.design, campaign.columns
    healthy, harm = run_design(design, campaign.x), columns["wrong" if campaign.decisions else "max_error"]
    for kept in (harm > 0, (harm == 0) & columns["active"]):
        for index in rng.choice(np.flatnonzero(kept), 10 * kept.any()):
            run = run_design(design, campaign.x, [campaign.fault_list[index]])
            if campaign.decisions:
                assert np.count_nonzero(run.decisions != healthy.decisions) == harm[index]
            else:
                assert np.abs(run.outputs - healthy.outputs).max() * design.network.output_step == harm[index]


def shape(network):
    sizes = network.shape.split("-")
    return network.shape if len(sizes) < 8 else f"{sizes[0]}-…-{sizes[-1]}, {len(network.layers)} layers"


def timed_campaign(network, x):
    """The campaign, and its seconds once the kernels are loaded."""
    stuckat.run_campaign(network, x[:20], sample=1000)
    seconds = []
    for _ in range(RUNS):
        start = time.process_time()
        campaign = stuckat.run_campaign(network, x)
        seconds.append(time.process_time() - start)
    return campaign, statistics.median(seconds)


def measure(name, network, x):
    """A row of the table, and the lead over PyTorchFI if it must reach the bar."""
    with scratch_files(network, x) as folder:
        process = stuckat_command(folder, "faults", "net.json", "data.npz", "--json")
    campaign, seconds = timed_campaign(network, x)
    spot_check(campaign)
    rates = peers.rates(network, x)
    leads = [campaign.active / seconds / rate for rate in rates]
    layer = network.layers[0]
    curve = "thresholds" if layer.thresholds else layer.activation.replace("linear", "clamp")
    task = "" if campaign.decisions else ", regression"
    cells = [name, shape(network), f"{layer.weight_format.bits}, {curve}{task}", f"{len(x):,}"]
    cells += [f"{campaign.active:,}", f"{seconds:.2f}", f"{process.seconds:.2f}", f"{process.megabytes:.0f}"]
    cells += [f"{rates[0]:,.0f}", *(f"{lead:,.{int(lead < 9.5)}f}" for lead in leads)]
    return f"| {' | '.join(cells)} |", leads[0] if campaign.active >= FEWEST_FAULTS else None


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--data", type=Path, help="the third-party files that docs/reference/code.md lists")
    parser.add_argument("--seed", type=int, default=0, help="of the first drawn shape")
    parser.add_argument("names", nargs="*", help="only these networks")
    given, leads = parser.parse_args(), {}
    logging.getLogger("stuckat").setLevel(logging.ERROR)  # PyTorchFI sets a format that no other message fits
    os.sched_setaffinity(0, CORES[:1])
    suite = networks.suite(given.data, given.seed)
    if unknown := set(given.names) - suite.keys():
        parser.error(f"the suite has no {', '.join(sorted(unknown))}")
    print(
        "| Network | Shape | Bits and activation | Rows | Active faults | Campaign, s | Whole process, s | MB "
        "| PyTorchFI, faults/s | × PyTorchFI | × PyTorch |"  # noqa: RUF001
    )
    for name, make in suite.items():
        if name in (given.names or [name]):
            row, leads[name] = measure(name, *make())
            print(row, flush=True)
    short = {name: int(lead) for name, lead in leads.items() if lead and lead < BAR}
    print(f"Under {BAR} times PyTorchFI, with {FEWEST_FAULTS:,} active faults or more: {short or 'none'}")
    return 1 if short else 0


if __name__ == "__main__":
    with threadpool_limits(1):
        sys.exit(main())
