"""What a network's outputs mean, from its graph and the data's targets together."""

import logging

import numpy as np

from stuckat.arrays import Array
from stuckat.errors import InputError
from stuckat.spec.golden import last_accumulators
from stuckat.spec.networks.dataset import Dataset
from stuckat.spec.networks.labels import class_indices, looks_like_classes
from stuckat.spec.networks.network import Decision, Network
from stuckat.spec.networks.preprocessing import with_decision

log = logging.getLogger(__name__)
_READINGS = {
    Decision.NONE: "a regression",
    Decision.SIGN: "yes or no (sign)",
    Decision.ARGMAX: "class scores (argmax)",
}
_MOST_UNNAMED = 0.1  # of the rows: those in which a network's signs may name no one class


def _conflict(network: Network, why: str) -> InputError:
    rules = "argmax or sign" if network.outputs > 1 else "sign"
    return InputError(f"{why}; give --decision {rules} for a classifier, or none for a regression")


def _are_quantities(network: Network, y: Array) -> bool:
    if y.dtype.kind != "f" or len(np.unique(y)) <= 2:
        return False
    if y.ndim == 2 or network.outputs == 1:
        return True
    are_indices = bool(np.isin(y, np.arange(network.outputs + 1)).all())
    return not (are_indices or looks_like_classes(y) or len(np.unique(y)) == network.outputs < len(y) / 2)


def _are_real_outputs(network: Network, y: Array) -> bool:
    """Whether there is a target for each output, and they cannot be classes."""
    has_one_for_each = y.size == len(y) * network.outputs
    return has_one_for_each and _are_quantities(network, y) and (y.ndim == 2 or not looks_like_classes(y))


def _accumulators(network: Network, data: Dataset) -> Array:
    return last_accumulators(network, network.converted(network.scaled(data.x)))


def _signs(network: Network, data: Dataset, y: Array) -> Decision:
    """Outputs that were fitted to the labels' own values part midway between those, and not at zero as logits do."""
    if y.dtype.kind != "f" or y.min() == -y.max() or network.layers[-1].activation == "sigmoid":
        return Decision.SIGN
    outputs = network.real_outputs(network.activate(network.last, _accumulators(network, data)))
    y, middle = y.reshape(outputs.shape), (y.min() + y.max()) / 2
    at_zero, midway = (np.count_nonzero((outputs > cut) != (y > middle)) for cut in (0, middle))
    if np.mean((outputs - y) ** 2) < y.var() or at_zero - midway > 2 * np.sqrt(at_zero + midway):
        raise _conflict(
            network,
            f"the outputs seem to part the two labels at {middle:g}, and a sign parts them at zero. "
            f"Take {middle:g} from the last biases, if that is the model's threshold",
        )
    return Decision.SIGN


def _one_class(network: Network, data: Dataset) -> Decision:
    """For targets that name a class in each row. Sigmoids can do so by their signs, if just one is mostly high."""
    if network.decision is not Decision.SIGN:
        return Decision.ARGMAX
    names_none = network.decide(_accumulators(network, data)).sum(axis=1) != 1
    if names_none.mean() > _MOST_UNNAMED:
        raise _conflict(
            network, f"the outputs' signs name no one class in {names_none.mean():.0%} of the rows"
        )
    return Decision.SIGN


def _asked_by_labels(network: Network, data: Dataset, y: Array) -> Decision | None:
    classes = len(np.unique(y))
    if network.outputs == 1:
        is_yes_or_no = classes == 2 and (y.dtype.kind != "f" or bool((y == np.rint(y)).all()))
        return _signs(network, data, y) if is_yes_or_no else None
    if network.decision is not Decision.NONE:
        return _one_class(network, data)
    marks_anomalies = network.outputs > 2 and bool((class_indices(y, (0, 1)) >= 0).all())
    if not marks_anomalies and network.outputs / 2 <= classes <= network.outputs:
        raise _conflict(network, f"the graph may be an autoencoder, but the labels name {classes} classes")
    return None


def _asked_by_rows(network: Network, data: Dataset, y: Array) -> Decision | None:
    """Of targets with two values, and a column for each output."""
    if np.array_equal(y, data.x) or y.min() == y.max():
        return None
    if ((y == y.max()).sum(axis=1) != 1).any():
        return _signs(network, data, y)
    return _one_class(network, data)


def _asked(network: Network, data: Dataset) -> Decision | None:
    """The decision that the targets show, where the graph shows none. None if they do not tell."""
    y = data.y
    if y is None or (y.ndim == 2 and y.shape[1] != network.outputs):
        return None
    if not _are_quantities(network, y):
        return (_asked_by_labels if y.ndim == 1 else _asked_by_rows)(network, data, y)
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
    if (asked := _asked(network, data)) is None:
        return network
    log.info("the targets show that the outputs are %s", _READINGS[asked])
    return with_decision(network, asked)


def require_settled(network: Network, data: Dataset) -> None:
    """Refuse a guess that the targets deny."""
    if network.decision_is_guess and (asked := _asked(network, data)) not in (None, network.decision):
        raise InputError(
            f"the decision {network.decision} is a guess, and the targets ask for {asked}; "
            f"give --decision {asked}, or call settle_decision"
        )
