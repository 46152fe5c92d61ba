"""Draws docs/images/bit-errors.png. Usage: bit_errors.py FOLDER, as docs/reference/code.md describes it."""

import sys
from pathlib import Path

import stuckat
from stuckat.analysis.campaign.degrade import USUAL_SCHEMES
from stuckat.report.content import Plot
from stuckat.report.degrade import draw_scores
from stuckat.report.figures import save_plots

RATES = [float(f"{lead}e{decade}") for decade in range(-5, 0) for lead in (1, 3)]


def main(folder):
    digits = stuckat.load_data(folder / "mnist_5k.csv.gz").take(slice(None, None, 5))
    digits = stuckat.Dataset(digits.x / 255, digits.y)
    wide = stuckat.quantize(stuckat.load_network(folder / "models/mnist-net_256x2.onnx"), digits).network
    networks = {
        "784-256-256-10 with 16 bits, 8 lanes": (wide, 8),
        "TFC_2W2A with 2 bits, 32 lanes": (stuckat.load_network(folder / "quantized/TFC_2W2A.onnx"), 32),
    }
    studies = {
        name: stuckat.degrade(network, digits, rates=RATES, trials=100, compare=USUAL_SCHEMES, lanes=lanes)
        for name, (network, lanes) in networks.items()
    }

    def draw(figure):
        for ax, (name, study) in zip(figure.subplots(1, 2, sharey=True), studies.items(), strict=True):
            draw_scores(ax, study)
            ax.set_title(name)
            ax.legend(loc="lower left")
            print(name, {str(each.design.redundancy): each.highest_rate for each in (study, *study.others)})

    save_plots(
        [Plot("bit-errors", "", draw, (9.5, 4))], Path(__file__).parents[1] / "docs/images/bit-errors.png"
    )


if __name__ == "__main__":
    main(Path(sys.argv[1]))
