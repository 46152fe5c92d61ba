"""The report on training a network."""

from collections.abc import Mapping

from stuckat.analysis.campaign.results import Campaign
from stuckat.analysis.training.train import Trained
from stuckat.report.content import Report, attributes, count, percent
from stuckat.spec.networks.dataset import Dataset
from stuckat.spec.networks.network import Decision


def _verdict(trained: Trained) -> str:
    is_regression = trained.network.decision is Decision.NONE
    kind, measure = ("regression network", "MSE") if is_regression else ("classifier", "accuracy")

    def score(patterns: Dataset, name: str) -> str:
        value = f"{trained.mse_on(patterns):.4g}" if is_regression else percent(trained.accuracy_on(patterns))
        return f"{value} on {len(patterns):,} {name} patterns"

    scores = score(trained.train, "training")
    if trained.test:
        scores += f" and {score(trained.test, 'held-out')}"
    return (
        f"Trained a {trained.network.shape} {kind} in {count(trained.epochs, 'epoch')}: {measure} {scores}."
    )


def training_report(trained: Trained, campaigns: Mapping[str, Campaign]) -> Report:
    """A fault-aware network has `campaigns`, on its `train` and its `test` patterns."""
    test = trained.test
    data = {
        "patterns": len(trained.train) + len(test or ()),
        "train_patterns": len(trained.train),
        "test_patterns": len(test or ()),
        **attributes(trained.network, "inputs", "shape", "decision", "labels"),
        "accuracy": trained.accuracy,
        "train_accuracy": trained.accuracy_on(trained.train),
        "test_accuracy": trained.accuracy_on(test) if test else None,
        "train_mse": trained.mse_on(trained.train),
        "test_mse": trained.mse_on(test) if test else None,
        **attributes(trained, "epochs", "converged"),
    }
    notes = []
    if trained.converged is False and not campaigns:
        notes.append("It ran out of epochs before every output was within 5% of its target.")
    for split, run in campaigns.items():
        data |= {f"{split}_tolerance": run.tolerance, f"{split}_critical": run.critical}
        notes.append(
            f"On the {'training' if split == 'train' else 'held-out'} patterns, {run.critical:,} of {run.active:,} "
            f"active {run.fault_list.kind} faults are critical."
        )
    return Report("Training", _verdict(trained), data, notes=notes)
