"""A fault-aware network's tolerance, on the patterns that it was trained on and beside those that it was not."""

from stuckat.analysis.campaign.results import Campaign
from stuckat.analysis.campaign.run import run_campaign
from stuckat.analysis.quantizing.quantize import quantize
from stuckat.analysis.training.train import Trained


def trained_tolerance(trained: Trained) -> dict[str, Campaign]:
    """Exhaustive campaigns under `train` and `test`. Stuck bits are those of the default 16-bit quantisation."""
    network = trained.network
    if trained.fault_aware == "stuck-bit":
        network = quantize(network, trained.train.x).network
    parts = {"train": trained.train, "test": trained.test}
    return {
        name: run_campaign(network, rows, kind=trained.fault_aware) for name, rows in parts.items() if rows
    }
