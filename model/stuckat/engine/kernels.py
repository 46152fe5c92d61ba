"""The Numba kernels, for int64 and float64 alike.

A single fault changes one unit's accumulator by d. For each unit and pattern, interval arithmetic first
finds a range of d that provably changes no decision. Only a fault that leaves the range is propagated, and
then only as a difference from the fault-free run.

In float64 a difference rounds otherwise than a full run does. A fault that brings any decision within
rounding distance of a tie is marked doubtful, and the caller asks the golden model about it.
"""

from typing import Any, NamedTuple

import numpy as np

from stuckat.arrays import Array
from stuckat.engine.compiling import compiled, inlined
from stuckat.engine.packing import Packed
from stuckat.networks.network import Decision
from stuckat.redundancy.groups import COUNTLESS, NEVER

_SIGN, _ARGMAX = Decision.SIGN.number, Decision.ARGMAX.number
_ROUNDING = 1e-9  # relative: millions of times float64's own error
_ACC_LIMIT = 2**62 - 1
_HALVINGS = 12
_FEW_FAULTS = 6  # in one unit; for so few, finding the range costs more than it saves


class Scratch(NamedTuple):
    """The values that changed (`changed`), by how much (`low` to `high`), and the next layer's accumulators."""

    changed: Array
    low: Array
    high: Array
    acc_low: Array
    acc_high: Array
    loss: Array  # per output: a bound on how far its margin falls
    needs: Array  # per decision that went wrong: the copies that would put it right
    verdict: Array  # _WRONG, _GAINED, _DOUBT, _MATCHED; and _HARMED, the rows in use of the next two
    errors: Array  # squared, and relative
    harmed: Array  # per harmful inference: its flat [site, effect], and its pattern. No rows if not wanted
    harms: Array  # and its last accumulators' changes
    stop: Array


_WRONG, _GAINED, _DOUBT, _MATCHED, _HARMED = range(5)


class Counts(NamedTuple):
    """Each is [site, effect], and starts at zero. Empty ones are not wanted."""

    wrong: Array
    gained: Array  # patterns that came to be decided as labelled, less those that ceased to be
    matching: Array  # likewise, for equalling the reference
    doubt: Array
    squared: Array
    relative: Array
    groups: Array  # the least number of summed copies that tolerates the fault, or 0 where one does
    limit: Array  # the first pattern that needs so many
    curve: Array  # [site, effect, g]: decisions that are wrong with g + 1 copies


@compiled
def _is_float(value: Any) -> bool:
    """Numba settles `isinstance` while it compiles, but only on an argument that is never assigned to."""
    return isinstance(value, float)


@inlined
def _narrow(layer: Any, acc: Any) -> Any:
    """A float layer's output; or a fixed layer's output or table bin."""
    if isinstance(acc, float):
        if layer.half:
            return layer.middle + layer.half * np.tanh(layer.steepness * acc)
        return min(max(acc, layer.least), layer.most)
    a = min(max(acc, layer.floor), layer.ceiling)
    value, high = (a + layer.nudge + ((a >> layer.right) & layer.even)) >> layer.right, layer.high
    if layer.wrap:
        return (((value << layer.left) + high + 1) & (2 * high + 1)) - high - 1
    return min(max(min(max(value, ~high), high) << layer.left, ~high), high)


@inlined
def _activate(net: Packed, layer: Any, acc: Any) -> Any:
    value = _narrow(layer, acc)
    if isinstance(acc, float):
        return value
    return net.tables[layer.table + value] if layer.table >= 0 else value


@compiled
def _activate_all(net: Packed, layer: Any, p: int, change: Array) -> None:
    """Turn changes of a layer's accumulators into changes of its outputs, in place."""
    own = slice(layer.first, layer.first + layer.units)
    acc, values = net.acc[p, own], net.values[p, own]
    if layer.table >= 0 or layer.half:
        for j in range(len(acc)):
            if change[j] != 0:
                change[j] = _activate(net, layer, acc[j] + change[j]) - values[j]
    else:  # this loop vectorises
        for j in range(len(acc)):
            change[j] = _narrow(layer, acc[j] + change[j]) - values[j]


@compiled
def _fed_by(layer: Any, value: int) -> slice:
    """Where the layer's weights on one value lie."""
    start = layer.weights + (value - layer.source) * layer.units
    return slice(start, start + layer.units)


@inlined
def _propagate(net: Packed, s: Scratch, k: int, unit: int, p: int, change: Any) -> float:
    """Leave the last accumulators' changes in `acc_low`. Returns the total size of the changes on the way.

    `change` is that of the unit's output or, in the last layer, of its accumulator.
    """
    last, acc = len(net.layers) - 1, s.acc_low
    if k == last:
        acc[: net.layers[k].units] = 0
        acc[unit] = change
    s.changed[0], s.low[0], count, mass = net.layers[k].first + unit, change, 1, abs(float(change))
    for n in range(k + 1, last + 1):
        layer = net.layers[n]
        acc[: layer.units] = 0
        for c in range(count):
            if s.changed[c] >= layer.source:
                weights, by = net.weights[_fed_by(layer, s.changed[c])], s.low[c]
                for j in range(len(weights)):
                    acc[j] += weights[j] * by
        if n < last:
            _activate_all(net, layer, p, acc)
            for j in range(layer.units):
                s.changed[count], s.low[count] = layer.first + j, acc[j]
                count += acc[j] != 0
    if isinstance(change, float):
        for c in range(1, count):
            mass += abs(s.low[c])
    return mass


@inlined
def _spread(net: Packed, s: Scratch, k: int, p: int) -> int:
    """From the one range in `low` and `high`, bound the change of every later hidden value.

    Returns how many values can change, or 0 if a layer on the way is not monotone.
    """
    low, high, count = s.acc_low, s.acc_high, 1
    for n in range(k + 1, len(net.layers) - 1):
        layer = net.layers[n]
        if not layer.monotone:
            return 0
        low[: layer.units], high[: layer.units] = 0, 0
        for c in range(count):
            if s.changed[c] >= layer.source:
                weights, down, up = net.weights[_fed_by(layer, s.changed[c])], s.low[c], s.high[c]
                for j in range(len(weights)):
                    low[j] += weights[j] * (down if weights[j] > 0 else up)
                    high[j] += weights[j] * (up if weights[j] > 0 else down)
        _activate_all(net, layer, p, low)
        _activate_all(net, layer, p, high)
        for j in range(layer.units):
            s.changed[count], s.low[count], s.high[count] = layer.first + j, low[j], high[j]
            count += low[j] != high[j]
    return count


@inlined
def _bound_hidden_losses(net: Packed, s: Scratch, p: int, count: int) -> float:
    """Set `loss` to how far the first `count` ranges can lower each margin. Returns their size at the outputs."""
    layer, mass = net.layers[-1], 0.0
    z, best = net.acc[p, layer.first :], net.decisions[p, 0]
    s.loss[: layer.units] = 0
    for c in range(count):
        down, up = float(s.low[c]), float(s.high[c])  # a loss may pass 64 bits
        mass += up - down
        if s.changed[c] >= layer.source:
            weights = net.weights[_fed_by(layer, s.changed[c])]
            rival = weights[best] if net.decision == _ARGMAX else 0
            for j in range(len(weights)):
                pull = -weights[j] if net.decision == _SIGN and z[j] > 0 else weights[j] - rival
                s.loss[j] += max(pull * down, pull * up)
    return mass * net.gain


@inlined
def _bound_output_losses(net: Packed, s: Scratch, p: int, unit: int, d: float) -> float:
    """Likewise, where an output unit's own accumulator moves by up to d."""
    layer = net.layers[-1]
    z, best = net.acc[p, layer.first :], net.decisions[p, 0]
    for j in range(layer.units):
        pull = int(j == unit)
        if net.decision == _ARGMAX:
            pull -= int(best == unit)
        elif z[j] > 0:
            pull = -pull
        s.loss[j] = max(pull * d, 0.0)
    return abs(d)


@inlined
def _margins_hold(net: Packed, s: Scratch, p: int, mass: float) -> bool:
    """Whether every margin exceeds its `loss` by more than rounding could take."""
    z, best = net.acc[p, net.layers[-1].first :], net.decisions[p, 0]
    slack = _ROUNDING * (net.scale[p] + mass)
    for j in range(len(z)):
        margin = z[best] - z[j] if net.decision == _ARGMAX else abs(z[j])
        if (net.decision == _SIGN or j != best) and net.summed * float(margin) - s.loss[j] <= slack:
            return False
    return True


@compiled
def _is_safe(net: Packed, s: Scratch, k: int, unit: int, p: int, d: Any) -> bool:
    """Whether no change of this unit's accumulator between 0 and d can change a decision."""
    if k == len(net.layers) - 1:
        if d == 0 and not isinstance(d, float):
            return True
        return _margins_hold(net, s, p, _bound_output_losses(net, s, p, unit, float(d)))
    if not net.layers[k].monotone:
        return False
    own = net.layers[k].first + unit
    change = _activate(net, net.layers[k], net.acc[p, own] + d) - net.values[p, own]
    if change == 0 and not isinstance(d, float):
        return True
    s.changed[0], s.low[0], s.high[0] = own, min(change, 0), max(change, 0)
    count = _spread(net, s, k, p)
    return count > 0 and _margins_hold(net, s, p, _bound_hidden_losses(net, s, p, count))


@compiled
def _safe_reach(net: Packed, s: Scratch, k: int, unit: int, p: int, d: Any) -> Any:
    """How far toward d the accumulator can safely move: all the way, or nearly as far as can be shown."""
    for halvings in range(_HALVINGS):
        if _is_safe(net, s, k, unit, p, d):
            step = d
            for _ in range(3 if halvings else 0):
                step = _half(step)
                if _is_safe(net, s, k, unit, p, d + step):
                    d += step
            return d
        d = _half(d)
    return d - d


@compiled
def _half(d: Any) -> Any:
    if isinstance(d, float):
        return d / 2
    return (d + (d < 0)) >> 1


@compiled
def _need(s: Scratch, margin: Any, faulty: Any, tie_is_right: bool, slack: float) -> Any:
    """The least G for which (G - 1) * margin + faulty is above zero, or at zero where that is right."""
    if faulty > 0 or (faulty == 0 and tie_is_right):
        return 1
    if margin == 0:
        return NEVER
    if isinstance(margin, float):
        ratio = -faulty / margin
        if ratio >= COUNTLESS:
            return NEVER - 1
        if abs(ratio - np.rint(ratio)) * margin <= slack * (1 + ratio):
            s.verdict[_DOUBT] = 1
        return int(ratio) + 2
    return (-faulty - tie_is_right) // margin + 2


@inlined
def _judge(net: Packed, s: Scratch, p: int, mass: float, wants_groups: bool) -> None:
    """Fill in `verdict` and `needs` from the last accumulators' changes."""
    z, change, copies = net.acc[p, net.layers[-1].first :], s.acc_low, net.summed
    slack = _ROUNDING * (net.scale[p] + mass * max(net.gain, 1.0)) if _is_float(z[0]) else -1.0
    labelled, was_right, is_right, wrong = net.expected.shape[1] > 0, True, True, 0
    s.verdict[_DOUBT] = 0
    if net.decision == _SIGN:
        for j in range(len(z)):
            faulty = copies * z[j] + change[j]
            s.verdict[_DOUBT] |= abs(faulty) <= slack or (
                slack >= 0 and abs(z[j]) <= _ROUNDING * net.scale[p]
            )
            if labelled:
                was_right &= net.expected[p, j] == (z[j] > 0)
                is_right &= net.expected[p, j] == (faulty > 0)
            if (faulty > 0) != (z[j] > 0):
                if wants_groups:
                    s.needs[wrong] = _need(s, abs(z[j]), faulty if z[j] > 0 else -faulty, z[j] <= 0, slack)
                wrong += 1
    elif net.decision == _ARGMAX:
        best, winner, top = net.decisions[p, 0], 0, copies * z[0] + change[0]
        for j in range(1, len(z)):
            if copies * z[j] + change[j] > top:
                winner, top = j, copies * z[j] + change[j]
        if slack >= 0:
            for j in range(len(z)):
                s.verdict[_DOUBT] |= j != winner and top - (copies * z[j] + change[j]) <= slack
                s.verdict[_DOUBT] |= j != best and z[best] - z[j] <= _ROUNDING * net.scale[p]
        if labelled:
            was_right, is_right = net.expected[p, 0] == best, net.expected[p, 0] == winner
        wrong = int(winner != best)
        if wrong and wants_groups:
            s.needs[0] = 1
            for j in range(len(z)):
                if j != best:
                    faulty = (z[best] + change[best]) - (z[j] + change[j])
                    s.needs[0] = max(s.needs[0], _need(s, z[best] - z[j], faulty, best < j, slack))
    s.verdict[_WRONG], s.verdict[_GAINED] = wrong, int(is_right) - int(was_right)


@compiled
def _mean(z: Any, change: Any, copies: int) -> Any:
    if isinstance(z, float):
        return z + change / copies
    return (copies * z + change) // copies


@compiled
def _measure(net: Packed, s: Scratch, p: int) -> None:
    """Fill in `errors`, in raw output units, from the last accumulators' changes."""
    layer = net.layers[-1]
    s.errors[:] = 0
    for j in range(layer.units):
        z, healthy, change = net.acc[p, layer.first + j], net.values[p, layer.first + j], s.acc_low[j]
        if change != 0:
            error = float(_activate(net, layer, _mean(z, change, net.summed)) - healthy)
            s.errors[0] += error * error
            if healthy != 0:
                s.errors[1] += abs(error / healthy)


@compiled
def _matches(net: Packed, s: Scratch, p: int) -> bool:
    layer = net.layers[-1]
    for j in range(layer.units):
        z, change = net.acc[p, layer.first + j], s.acc_low[j]
        value = (
            net.summed * z + change
            if net.of_accumulators
            else _activate(net, layer, _mean(z, change, net.summed))
        )
        if value != net.reference[p, j]:
            return False
    return True


@compiled
def _evaluate(net: Packed, s: Scratch, out: Counts, k: int, unit: int, p: int, change: Any) -> None:
    _judge(net, s, p, _propagate(net, s, k, unit, p, change), out.groups.size > 0)
    if out.squared.size:
        _measure(net, s, p)
    if net.reference.size:
        s.verdict[_MATCHED] = int(_matches(net, s, p)) - int(net.matches[p])


@inlined
def _note_harm(net: Packed, s: Scratch, out: Counts, cell: int, p: int) -> None:
    row, moved = s.verdict[_HARMED], False
    for j in range(s.harms.shape[1]):
        s.harms[row, j] = s.acc_low[j]
        moved |= s.acc_low[j] != 0
    s.harmed[row, 0], s.harmed[row, 1] = cell, p
    s.verdict[_HARMED] += moved if out.squared.size + net.reference.size else s.verdict[_WRONG] > 0


@inlined
def _must_pause(s: Scratch, faults: int) -> bool:
    return bool(s.stop[0]) or 0 < len(s.harmed) < s.verdict[_HARMED] + faults


@inlined
def _record(net: Packed, s: Scratch, out: Counts, site: int, effect: int, p: int) -> None:
    if s.harmed.size:
        _note_harm(net, s, out, site * out.wrong.shape[1] + effect, p)
    out.wrong[site, effect] += s.verdict[_WRONG]
    out.gained[site, effect] += s.verdict[_GAINED]
    out.matching[site, effect] += s.verdict[_MATCHED]
    out.doubt[site, effect] |= s.verdict[_DOUBT] != 0
    if out.squared.size:
        out.squared[site, effect] += s.errors[0]
        out.relative[site, effect] += s.errors[1]
    if out.groups.size:
        for need in s.needs[: s.verdict[_WRONG]]:
            if need > out.groups[site, effect]:
                out.groups[site, effect], out.limit[site, effect] = need, p
            for g in range(min(need - 1, out.curve.shape[2])):
                out.curve[site, effect, g] += 1


@compiled
def _bounded(acc: Any, bound: float) -> Any:
    """`bound` as a change of `acc`, cut back to what an accumulator can hold."""
    if isinstance(acc, float):
        return bound
    return min(max(int(min(max(bound, -9e18), 9e18)), -_ACC_LIMIT - acc), _ACC_LIMIT - acc)


@compiled
def run_unit(
    net: Packed,
    s: Scratch,
    out: Counts,
    k: int,
    unit: int,
    start: int,
    sources: Array,
    deltas: Array,
    least: Array,
    most: Array,
    reach: Array,
    first: int,
) -> int:
    """Register faults in one unit, whose rows in `out` begin at `start`.

    Site i multiplies the value `sources[i]`; `deltas[i]` are its word's changes, from `least[i]` to `most[i]`.
    `reach[p]` bounds the change of the accumulator in pattern p. It begins at pattern `first`, and returns the
    pattern at which it paused.
    """
    layer, hidden = net.layers[k], k < len(net.layers) - 1
    prune = out.squared.size + net.reference.size == 0 and deltas.size > _FEW_FAULTS
    for p in range(first, len(net.acc)):
        if _must_pause(s, deltas.size):
            return p
        acc, values = net.acc[p, layer.first + unit], net.values[p]
        low = high = known = acc - acc
        if prune:
            down, up = _bounded(acc, -reach[p]), _bounded(acc, reach[p])
            low, high = _safe_reach(net, s, k, unit, p, down), _safe_reach(net, s, k, unit, p, up)
            if low == down and high == up and reach[p] < 9e18:
                continue
        evaluated = False
        for i in range(len(sources)):
            x = values[sources[i]]
            a, b = x * least[i], x * most[i]
            if (min(a, b) >= low) & (max(a, b) <= high):
                continue
            if s.stop[0]:
                return p
            for effect in range(deltas.shape[1]):
                d = x * deltas[i, effect]
                if (d >= low) & (d <= high):
                    continue
                change = _activate(net, layer, acc + d) - values[layer.first + unit] if hidden else d
                # Saturation gives many faults in a row the same output.
                if not (evaluated and change == known):
                    _evaluate(net, s, out, k, unit, p, change)
                    evaluated, known = True, change
                _record(net, s, out, start + i, effect, p)
    return len(net.acc)


@compiled
def run_nodes(net: Packed, s: Scratch, out: Counts, k: int, units: Array, levels: Array, first: int) -> int:
    """Nodes stuck at `levels[site, effect]`. It begins and pauses as `run_unit` does."""
    passed_on = net.values if k < len(net.layers) - 1 else net.acc
    for p in range(first, len(net.acc)):
        if _must_pause(s, levels.size):
            return p
        for site, unit in enumerate(units):
            for effect in range(levels.shape[1]):
                _evaluate(
                    net, s, out, k, unit, p, levels[site, effect] - passed_on[p, net.layers[k].first + unit]
                )
                _record(net, s, out, site, effect, p)
    return len(net.acc)
