"""The whole flow on Sonar: train, quantise, and co-simulate with and without redundancy."""

from dataclasses import dataclass

from stuckat.campaign.cosim import Cosim, cosim
from stuckat.campaign.predict import predict
from stuckat.campaign.schedule import Execution
from stuckat.quantizing.quantize import Quantized, quantize
from stuckat.readers.builtin import sonar
from stuckat.redundancy.scheme import PLAIN, TMR, Redundancy
from stuckat.targets.base import Target
from stuckat.training.train import Trained, train

SCHEMES = (PLAIN, Redundancy(2), TMR)


@dataclass(frozen=True)
class Demo:
    """Accuracies and co-simulations are on the held-out patterns."""

    trained: Trained
    quantized: Quantized
    float_accuracy: float | None
    fixed_accuracy: float | None
    cosims: dict[Redundancy, Cosim]


def demo(
    *, sample: int = 32, on: str | Target = "icarus", seed: int = 0, execution: Execution | None = None
) -> Demo:
    """Run `sample` stuck bits in each configuration, spread over weights, biases and their sign bits."""
    data = sonar()
    trained = train(data, 24, seed=seed)
    held_out, quantized = trained.test or data, quantize(trained.network, data)
    cosims = {
        scheme: cosim(
            quantized.network,
            held_out,
            sample=sample,
            redundancy=scheme,
            on=on,
            seed=seed,
            execution=execution,
        )
        for scheme in SCHEMES
    }
    return Demo(trained, quantized, trained.accuracy, predict(quantized.network, held_out).accuracy, cosims)
