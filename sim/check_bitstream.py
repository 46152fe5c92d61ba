"""The classes of 200 seeded configuration flips of each of two designs, against icebox_vlog and Icarus."""

import sys
from collections import Counter

import stuckat
from bitstream_oracle import HX1K, disagreement, placed_campaign, seeded_flips, small_network
from stuckat.analysis.bitstream.run import CLASS_NAMES
from stuckat.files import scratch_folder
from stuckat.threads import on_threads, usable_cores

FLIPS = 200


def check(title, network, x, board, folder, **options):
    campaign = placed_campaign(network, x, board, folder, **options)
    asc = (folder / "placed.asc").read_text()
    chosen = seeded_flips(campaign, FLIPS)
    results = on_threads(lambda n: disagreement(campaign, asc, n), dict(enumerate(chosen)), usable_cores())
    problems = [problem for _, problem in results if problem]
    classes = Counter(CLASS_NAMES[campaign.classes[n]] for n in chosen)
    cost = campaign.netlist.placement.cost
    print(
        f"{title}, {cost.block_rams} block RAMs, {cost.dsps} DSPs: "
        f"{len(problems)} of {len(chosen)} differ; {dict(classes)}"
    )
    print(*problems, sep="\n", flush=True)
    return len(problems)


def main():
    data = stuckat.load_data("sonar")
    sonar = stuckat.quantize(stuckat.train(data, hidden=[4]).network, data, bits=8).network
    with scratch_folder() as folder:
        board = folder / "hx1k.toml"
        board.write_text(HX1K)
        differing = check("Sonar 60-4-1 on the HX1K", sonar, data.x[::52], board, folder / "first", lanes=1)
        differing += check("3-3-2 on the UP5K", *small_network(), "icebreaker", folder / "second", lanes=2)
    return int(differing > 0)


if __name__ == "__main__":
    sys.exit(main())
