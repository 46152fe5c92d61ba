"""Guessing an imported network's decision, where its file makes none. The data's targets may correct it later."""

import logging
from dataclasses import replace

from stuckat.spec.fixedpoint.formats import Encoding
from stuckat.spec.networks.fixed import FixedLayer
from stuckat.spec.networks.network import Decision, Network
from stuckat.spec.networks.preprocessing import with_decision

log = logging.getLogger(__name__)


def _guess(network: Network) -> Decision:
    last = network.layers[-1]
    is_binary = isinstance(last, FixedLayer) and last.output_format.encoding is Encoding.BIPOLAR
    if network.outputs == network.inputs > 1:
        return Decision.NONE
    if last.activation == "sigmoid" or is_binary:
        return Decision.SIGN
    return Decision.ARGMAX if network.outputs > 1 else Decision.NONE


def with_decision_or_guess(network: Network, decision: Decision | None) -> Network:
    """`decision` is the user's or the graph's. Without one, the network gets a guess that is marked as such."""
    if decision:
        return with_decision(network, decision)
    return replace(with_decision(network, _guess(network)), decision_is_guess=True)


def announce_guess(network: Network) -> None:
    if not network.decision_is_guess:
        return
    if network.outputs == network.inputs > 1:
        log.warning(
            "the graph has as many outputs as inputs, as an autoencoder does, and is taken as a regression; "
            "for a classifier, give --decision argmax or sign"
        )
    elif network.decision is not Decision.SIGN:
        log.info(
            "the graph makes no decision; %s is a guess, which DATA's targets or --decision may replace",
            network.decision,
        )
