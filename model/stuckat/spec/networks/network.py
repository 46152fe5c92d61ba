"""A network's structure, and its arithmetic in float64. `fixed.py` swaps in the integer arithmetic."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from functools import cached_property
from itertools import accumulate
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from stuckat.arrays import Array
from stuckat.choices import Mode
from stuckat.errors import InputError
from stuckat.spec.fixedpoint.activations import Activation, activation_named
from stuckat.spec.fixedpoint.fxp import reals
from stuckat.spec.fixedpoint.stages import Stage

MAX_LAYERS = 1024
MAX_PARAMETERS = 16_000_000
MAX_MODEL_BYTES = 16 * MAX_PARAMETERS  # of an imported file: twice what they take as float64
MAX_REAL = 1e38  # leaves float64 room for products and sums
MAX_VALUES = 500_000_000  # patterns x (inputs + units) in one run

Label = str | int | float


class Decision(Mode):
    NONE = "none"
    SIGN = "sign"
    ARGMAX = "argmax"

    def of(self, scores: Array) -> Array:
        """`[pattern, decision]`. The twin of hdl/stuckat_decide.v."""
        if self is Decision.SIGN:
            return (scores > 0).astype(np.int64)
        if self is Decision.ARGMAX:
            return np.asarray(scores.argmax(axis=1)[:, None])
        return np.zeros((len(scores), 0), dtype=np.int64)


class DecidesOn(Mode):
    ACCUMULATORS = "accumulators"
    OUTPUTS = "outputs"


class Reads(Mode):
    PREVIOUS = "previous"
    ALL = "all"


class ClassCode(Mode):
    ONE_HOT = "one-hot"
    BINARY = "binary"


@dataclass(frozen=True, eq=False)
class Layer:
    """`weights[unit, input]`, a bias per unit, and what the layer reads: `previous` or `all`."""

    weights: Array
    bias: Array
    activation: str = "linear"
    reads: Reads = Reads.PREVIOUS

    def __post_init__(self) -> None:
        activation_named(self.activation)
        object.__setattr__(self, "reads", Reads.parse(self.reads))
        object.__setattr__(self, "weights", reals(self.weights, "weights"))
        object.__setattr__(self, "bias", reals(self.bias, "bias"))
        if self.weights.ndim != 2 or self.weights.size == 0:
            raise InputError(f"weights must be a matrix [unit, input]; got shape {self.weights.shape}")
        if self.bias.shape != (self.units,):
            raise InputError(f"{self.units} units need {self.units} biases; got shape {self.bias.shape}")

    @property
    def curve(self) -> Activation:
        return activation_named(self.activation)

    @property
    def units(self) -> int:
        return int(self.weights.shape[0])

    @property
    def fan_in(self) -> int:
        return int(self.weights.shape[1])


@dataclass(frozen=True, eq=False)
class Scaling:
    """(x - offset) * scale for each input, applied on the host."""

    offset: Array
    scale: Array

    def __post_init__(self) -> None:
        object.__setattr__(self, "offset", reals(self.offset, "scaling offset"))
        object.__setattr__(self, "scale", reals(self.scale, "scaling scale"))

    def __call__(self, x: Array) -> Array:
        return np.asarray((x - self.offset) * self.scale)


@dataclass(frozen=True, eq=False)
class Network:
    """A float MLP or cascade network, with what is needed to feed it and to read its decisions."""

    layers: Sequence[Layer]
    decision: Decision = Decision.NONE
    #: An imported graph made no decision, and neither targets nor the user have yet said what its outputs mean.
    decision_is_guess: bool = field(default=False, kw_only=True)
    decides_on: DecidesOn = field(default=DecidesOn.ACCUMULATORS, kw_only=True)
    scaling: Scaling | None = field(default=None, kw_only=True)
    labels: tuple[Label, ...] | None = field(default=None, kw_only=True)
    class_code: ClassCode = field(default=ClassCode.ONE_HOT, kw_only=True)
    features: tuple[str, ...] | None = field(default=None, kw_only=True)
    label_column: str | None = field(default=None, kw_only=True)
    #: The fields of the `Redundancy` that applies where none is asked for.
    redundancy: Mapping[str, Any] = field(default_factory=dict, kw_only=True)
    #: Steps of the imported model that are no layer here, such as its last `softmax`.
    left_out: tuple[str, ...] = field(default=(), kw_only=True)

    def __post_init__(self) -> None:
        object.__setattr__(self, "decision", Decision.parse(self.decision))
        object.__setattr__(self, "decides_on", DecidesOn.parse(self.decides_on))
        object.__setattr__(self, "class_code", ClassCode.parse(self.class_code))
        if not 1 <= len(self.layers) <= MAX_LAYERS:
            raise InputError(f"a network has 1 to {MAX_LAYERS} layers; got {len(self.layers)}")
        if self.parameters > MAX_PARAMETERS:
            raise InputError(f"{self.parameters:,} parameters is past the limit of {MAX_PARAMETERS:,}")
        for k, layer in enumerate(self.layers):
            available = self.sources(k).stop - self.sources(k).start
            if layer.fan_in != available:
                raise InputError(
                    f"layer {k} has {layer.fan_in} weights per unit but reads {available} values"
                )
        if self.scaling and {self.scaling.offset.shape, self.scaling.scale.shape} != {(self.inputs,)}:
            raise InputError(f"the scaling needs an offset and a scale for each of {self.inputs} inputs")
        if self.features is not None and not len(self.features) == len(set(self.features)) == self.inputs:
            raise InputError(f"{self.inputs} inputs need {self.inputs} different feature names")
        if self.labels is not None and self.decision is Decision.NONE:
            raise InputError("a regression has no classes to name; give --decision too")
        if self.labels is not None:
            count = len(self.labels)
            fits = count <= self.classes if self.class_code is ClassCode.BINARY else count == self.classes
            if not fits or len(set(self.labels)) != count:
                raise InputError(
                    f"the network tells {self.classes} classes apart; got {len(set(self.labels))} labels"
                )

    @property
    def inputs(self) -> int:
        return self.layers[0].fan_in

    @property
    def outputs(self) -> int:
        return self.layers[-1].units

    @property
    def last(self) -> int:
        """The last layer's number."""
        return len(self.layers) - 1

    @property
    def parameters(self) -> int:
        return sum(layer.weights.size + layer.units for layer in self.layers)

    @property
    def shape(self) -> str:
        """Such as `60-24-1`."""
        if len(self.layers) > 1 and all(layer.reads is Reads.ALL for layer in self.layers[1:]):
            return f"{self.inputs}-{self.first_unit[-2]}-{self.outputs} cascade"
        return "-".join(str(n) for n in (self.inputs, *(layer.units for layer in self.layers)))

    @property
    def decisions_per_pattern(self) -> int:
        return {Decision.NONE: 0, Decision.SIGN: self.outputs, Decision.ARGMAX: 1}[self.decision]

    @property
    def classes(self) -> int:
        """How many classes the decisions can name."""
        if self.decision is Decision.SIGN and (self.outputs == 1 or self.class_code is ClassCode.BINARY):
            return 1 << self.outputs
        return 0 if self.decision is Decision.NONE else self.outputs

    @cached_property
    def first_unit(self) -> tuple[int, ...]:
        """Where each layer starts when all units are numbered in order; last, their count."""
        return (0, *accumulate(layer.units for layer in self.layers))

    def units_of(self, k: int) -> slice:
        """Layer k's columns in a `Trace`."""
        return slice(self.first_unit[k], self.first_unit[k + 1])

    def sources(self, k: int) -> slice:
        """What layer k reads, within the row of all values: the inputs, then each layer's outputs."""
        from_start = k == 0 or self.layers[k].reads is Reads.ALL
        start = 0 if from_start else self.inputs + self.first_unit[k - 1]
        return slice(start, self.inputs + self.first_unit[k])

    def scaled(self, x: ArrayLike) -> Array:
        """Check real patterns `x[pattern, input]` and apply the input scaling."""
        values = np.atleast_2d(reals(x, "x"))
        if values.ndim != 2 or len(values) == 0:
            raise InputError(f"x must hold one or more rows of inputs; got shape {values.shape}")
        if values.shape[1] != self.inputs:
            raise InputError(f"the network has {self.inputs} inputs but the data has {values.shape[1]}")
        total = len(values) * (self.inputs + self.first_unit[-1])
        if total > MAX_VALUES:
            raise InputError(f"patterns x (inputs + units) is {total:,}, past the limit of {MAX_VALUES:,}")
        with np.errstate(over="ignore"):  # a fixed network saturates infinity, and a float one refuses it
            return self.scaling(values) if self.scaling else values

    def encode(self, x: ArrayLike) -> Array:
        """Real patterns as the first layer receives them."""
        return self.converted(self.scaled(x))

    def converted(self, values: Array) -> Array:
        """Scaled patterns as the first layer receives them."""
        if not np.abs(values).max() <= MAX_REAL:
            raise InputError(f"a scaled input is past the limit of {MAX_REAL:g} for a float network")
        return values

    def accumulate(self, k: int, x: Array, weights: Array, bias: Array) -> Array:
        """Layer k's accumulators, from the parameters as they are read."""
        return np.asarray(x @ weights.T + bias)

    @cached_property
    def stages(self) -> Sequence[Stage]:
        """Each layer's output stage."""
        return [layer.curve for layer in self.layers]

    def activate(self, k: int, acc: Array) -> Array:
        """Layer k's outputs. The twin of hdl/stuckat_activation.v."""
        return self.stages[k](acc)

    @property
    def output_step(self) -> float:
        """The real value of a difference of 1 in an output."""
        return 1.0

    def real_inputs(self, x: Array) -> Array:
        """The real values of encoded patterns, which are scaled."""
        return x

    def real_outputs(self, outputs: Array) -> Array:
        """The real values of the last layer's outputs."""
        return outputs

    @property
    def decides_on_outputs(self) -> bool:
        """In float, a sign is always an accumulator's."""
        return self.decides_on is DecidesOn.OUTPUTS and self.decision is Decision.ARGMAX

    @property
    def decision_level(self) -> int:
        """What an output is measured from, where the decisions are made on the outputs."""
        return 0

    def scores(self, acc: Array, summed: int = 1) -> Array:
        """What decisions are made on, from the last accumulators of so many copies, added up."""
        return self.activate(self.last, acc / summed) if self.decides_on_outputs else acc

    def decide(self, acc: Array, summed: int = 1) -> Array:
        return self.decision.of(self.scores(acc, summed))
