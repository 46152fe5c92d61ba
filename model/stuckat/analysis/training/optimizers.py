"""Update rules. Each turns a gradient into the step to add to the parameters."""

import numpy as np

from stuckat.arrays import Array

MOMENTUM = 0.9
RPROP_FIRST_STEP = 0.07


def cosine_rate(first_rate: float, angle: float) -> float:
    """A learning rate that falls to zero as the angle goes from 0 to pi."""
    return float(first_rate * (1 + np.cos(angle)) / 2)


class Momentum:
    """Backpropagation with momentum (Rumelhart, Hinton and Williams)."""

    def __init__(self, rate: float) -> None:
        self._rate = rate
        self._step: Array = np.zeros(())

    def __call__(self, gradient: Array) -> Array:
        self._step = MOMENTUM * self._step - self._rate * gradient
        return self._step


class Adam:
    """Kingma and Ba's rule, with their constants."""

    def __init__(self) -> None:
        self._updates = 0
        self._mean: Array = np.zeros(())
        self._mean_square: Array = np.zeros(())

    def __call__(self, gradient: Array, rate: float) -> Array:
        self._updates += 1
        self._mean = 0.9 * self._mean + 0.1 * gradient
        self._mean_square = 0.999 * self._mean_square + 0.001 * gradient**2
        rms = np.sqrt(self._mean_square / (1 - 0.999**self._updates)) + 1e-8
        return np.asarray(-rate / (1 - 0.9**self._updates) * self._mean / rms)


class Rprop:
    """Riedmiller and Braun's rule without backtracking. Each parameter has a step size of its own."""

    def __init__(self, first_step: float, largest_step: float) -> None:
        self._step_size: Array = np.asarray(first_step)
        self._largest_step = largest_step
        self._direction: Array = np.zeros(())

    def __call__(self, gradient: Array) -> Array:
        direction = np.sign(gradient)
        agreement = direction * self._direction
        factor = np.where(agreement > 0, 1.2, np.where(agreement < 0, 0.5, 1.0))
        self._step_size = np.clip(self._step_size * factor, 1e-9, self._largest_step)
        self._direction = direction
        return np.asarray(-direction * self._step_size)
