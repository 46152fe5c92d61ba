"""Update rules. Each turns a gradient into the step to add to the parameters."""

import numpy as np

from stuckat.arrays import Array


class Momentum:
    """Backpropagation with momentum (Rumelhart, Hinton and Williams)."""

    def __init__(self, rate: float, momentum: float = 0.9) -> None:
        self.rate, self.momentum = rate, momentum
        self.step: Array = np.zeros(())

    def __call__(self, gradient: Array) -> Array:
        self.step = self.momentum * self.step - self.rate * gradient
        return self.step


class Adam:
    """Kingma and Ba's rule, with their constants."""

    def __init__(self, rate: float) -> None:
        self.rate, self.steps = rate, 0
        self.mean: Array = np.zeros(())
        self.square: Array = np.zeros(())

    def __call__(self, gradient: Array) -> Array:
        self.steps += 1
        self.mean = 0.9 * self.mean + 0.1 * gradient
        self.square = 0.999 * self.square + 0.001 * gradient**2
        spread = np.sqrt(self.square / (1 - 0.999**self.steps)) + 1e-8
        return np.asarray(-self.rate / (1 - 0.9**self.steps) * self.mean / spread)


class Rprop:
    """Riedmiller and Braun's rule without backtracking. Each parameter has a step size of its own."""

    def __init__(self, first_step: float, largest_step: float) -> None:
        self.size: Array = np.asarray(first_step)
        self.largest_step = largest_step
        self.direction: Array = np.zeros(())

    def __call__(self, gradient: Array) -> Array:
        direction = np.sign(gradient)
        agreement = direction * self.direction
        factor = np.where(agreement > 0, 1.2, np.where(agreement < 0, 0.5, 1.0))
        self.size = np.clip(self.size * factor, 1e-9, self.largest_step)
        self.direction = direction
        return np.asarray(-direction * self.size)
