"""What a network's outputs mean, from its graph and the data's targets together."""

import logging

import numpy as np

from stuckat.analysis.scoring.classes import is_significantly_more
from stuckat.arrays import Array
from stuckat.errors import InputError
from stuckat.spec.golden import last_accumulators
from stuckat.spec.networks.dataset import Dataset
from stuckat.spec.networks.labels import class_indices, looks_like_classes
from stuckat.spec.networks.network import Decision, Network
from stuckat.spec.networks.preprocessing import with_decision

log = logging.getLogger(__name__)
_MEANINGS = {
    Decision.NONE: "a regression",
    Decision.SIGN: "yes or no (sign)",
    Decision.ARGMAX: "class scores (argmax)",
}
_MAX_AMBIGUOUS_SHARE = 0.1  # of the rows, in which the outputs' signs name no class or several


def _conflict(network: Network, reason: str) -> InputError:
    rules = "argmax or sign" if network.outputs > 1 else "sign"
    return InputError(f"{reason}; give --decision {rules} for a classifier, or none for a regression")


def _are_quantities(network: Network, y: Array) -> bool:
    """Whether the targets look like measurements, and not like classes."""
    if y.dtype.kind != "f" or len(np.unique(y)) <= 2:
        return False
    if y.ndim == 2 or network.outputs == 1:
        return True
    are_indices = bool(np.isin(y, np.arange(network.outputs + 1)).all())
    return not (are_indices or looks_like_classes(y) or len(np.unique(y)) == network.outputs < len(y) / 2)


def _are_real_outputs(network: Network, y: Array) -> bool:
    """Whether there is a target for each output, and they cannot be classes."""
    has_one_per_output = y.size == len(y) * network.outputs
    return has_one_per_output and _are_quantities(network, y) and (y.ndim == 2 or not looks_like_classes(y))


def _accumulators(network: Network, data: Dataset) -> Array:
    return last_accumulators(network, network.converted(network.scaled(data.x)))


def _checked_sign(network: Network, data: Dataset, y: Array) -> Decision:
    """A sign cuts at zero, as suits logits. Outputs fitted to the labels' values need a cut midway, so are refused."""
    if y.dtype.kind != "f" or y.min() == -y.max() or network.layers[-1].activation == "sigmoid":
        return Decision.SIGN
    outputs = network.real_outputs(network.activate(network.last, _accumulators(network, data)))
    y = y.reshape(outputs.shape)
    middle = (y.min() + y.max()) / 2
    wrong_at_zero, wrong_midway = (int(np.sum((outputs > cut) != (y > middle))) for cut in (0, middle))
    if np.mean((outputs - y) ** 2) < y.var() or is_significantly_more(wrong_at_zero, wrong_midway):
        raise _conflict(
            network,
            f"the outputs seem to part the two labels at {middle:g}, and a sign parts them at zero. "
            f"Take {middle:g} from the last biases, if that is the model's threshold",
        )
    return Decision.SIGN


def _decision_for_one_class(network: Network, data: Dataset) -> Decision:
    """For targets that name a class in each row. Sigmoids can do so by their signs, if just one is mostly high."""
    if network.decision is not Decision.SIGN:
        return Decision.ARGMAX
    ambiguous = np.mean(network.decide(_accumulators(network, data)).sum(axis=1) != 1)
    if ambiguous > _MAX_AMBIGUOUS_SHARE:
        raise _conflict(network, f"the outputs' signs name no one class in {ambiguous:.0%} of the rows")
    return Decision.SIGN


def _implied_by_labels(network: Network, data: Dataset, y: Array) -> Decision | None:
    classes = len(np.unique(y))
    if network.outputs == 1:
        is_yes_or_no = classes == 2 and (y.dtype.kind != "f" or bool((y == np.rint(y)).all()))
        return _checked_sign(network, data, y) if is_yes_or_no else None
    if network.decision is not Decision.NONE:
        return _decision_for_one_class(network, data)
    marks_anomalies = network.outputs > 2 and bool((class_indices(y, (0, 1)) >= 0).all())
    if not marks_anomalies and network.outputs / 2 <= classes <= network.outputs:
        raise _conflict(network, f"the graph may be an autoencoder, but the labels name {classes} classes")
    return None


def _implied_by_binary_rows(network: Network, data: Dataset, y: Array) -> Decision | None:
    """For targets that have two values, in a column for each output."""
    if np.array_equal(y, data.x) or y.min() == y.max():
        return None
    if ((y == y.max()).sum(axis=1) != 1).any():
        return _checked_sign(network, data, y)
    return _decision_for_one_class(network, data)


def _implied_decision(network: Network, data: Dataset) -> Decision | None:
    """The decision that the targets show, where the graph shows none. None if they do not tell."""
    y = data.y
    if y is None or (y.ndim == 2 and y.shape[1] != network.outputs):
        return None
    if not _are_quantities(network, y):
        if y.ndim == 1:
            return _implied_by_labels(network, data, y)
        return _implied_by_binary_rows(network, data, y)
    if y.ndim == 1 and network.outputs > 1 and network.decision is not Decision.NONE:
        raise _conflict(
            network, f"the graph ends in {network.outputs} scores, and the data has one column of reals"
        )
    if y.ndim == 2 and y.min() >= 0 and np.allclose(y.sum(axis=1), 1, atol=0.02):
        raise _conflict(network, "the targets add up to 1, as the probabilities of classes do")
    return Decision.NONE


def settle_decision(network: Network, data: Dataset) -> Network:
    """The network with the decision that the targets ask for, if its own is a guess. A conflict raises `InputError`."""
    if not network.decision_is_guess:
        if network.classes and data.y is not None and _are_real_outputs(network, data.y):
            raise _conflict(
                network, f"the network decides by {network.decision}, but the targets are quantities"
            )
        return network
    implied = _implied_decision(network, data)
    if implied is None:
        return network
    log.info("the targets show that the outputs are %s", _MEANINGS[implied])
    return with_decision(network, implied)


def require_settled(network: Network, data: Dataset) -> None:
    """Refuse a guess that the targets contradict."""
    implied = _implied_decision(network, data) if network.decision_is_guess else None
    if implied not in (None, network.decision):
        raise InputError(
            f"the decision {network.decision} is a guess, and the targets ask for {implied}; "
            f"give --decision {implied}, or call settle_decision"
        )
