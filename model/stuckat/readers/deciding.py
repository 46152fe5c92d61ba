"""How an imported network decides, where its file does not say."""

import logging

import numpy as np

from stuckat.fixedpoint.activations import Clamp, Squash
from stuckat.networks.network import Decision, Layer

log = logging.getLogger(__name__)


def guess_decision(inputs: int, outputs: int, is_yes_or_no: bool, is_stacked: bool = False) -> Decision:
    """`is_yes_or_no` if it ends in a sigmoid or a sign. skl2onnx stacks a regressor's outputs in one column."""
    if outputs == inputs > 1 and not is_stacked:
        log.warning(
            "the graph has as many outputs as inputs, as an autoencoder does, and is taken as a regression; "
            "for a classifier, give --decision %s",
            Decision.SIGN if is_yes_or_no else Decision.ARGMAX,
        )
        return Decision.NONE
    if is_yes_or_no:
        return Decision.SIGN
    decision = Decision.ARGMAX if outputs > 1 and not is_stacked else Decision.NONE
    meaning = "class scores (argmax)" if decision is Decision.ARGMAX else "a regression (none)"
    log.info("the graph ends in %d bare score(s), taken as %s; --decision overrides that", outputs, meaning)
    return decision


def deciding_layers(layers: tuple[Layer, ...], decision: Decision) -> tuple[Layer, ...]:
    """A float network decides on its last accumulators. Those differ from outputs that tie or fall, as a ReLU's do."""
    last = layers[-1]
    if decision is not Decision.ARGMAX or last.curve == Clamp() or isinstance(last.curve, Squash):
        return layers
    after = "a ReLU" if last.activation == "relu" else last.activation
    log.info(
        "the class is chosen after %s, so a layer is added that passes the %d scores on", after, last.units
    )
    return (*layers, Layer(np.eye(last.units), np.zeros(last.units)))
