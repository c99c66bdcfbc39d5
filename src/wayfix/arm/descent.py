"""Fit a network's weights: backpropagation, and steps of AdamW (Loshchilov and Hutter, 2019)."""

import math
from collections.abc import Callable
from dataclasses import dataclass

import numpy as np

from wayfix.arm.network import forward, matrices, weight_count
from wayfix.arrays import Array
from wayfix.compiled import fast_kernel

BATCH = 128
WARM_UP = 100
"""Steps over which the rate rises, while Adam learns the size of the gradient."""
RATE, DECAY_SHARE = {"relu": 5e-3, "sigmoid": 2e-2}, {"relu": 1.0, "sigmoid": 1 / 16}
FIRST_WEIGHTS = {"relu": (0.5, 0.5, 0.05), "sigmoid": (2.0, 2.0, 0.05)}
"""A sigmoid's slope is at most a quarter of a ReLU's, so its weights are four times as large: they start
so in each hidden layer, move at four times the rate, and bear a sixteenth of the penalty on their square."""
MEAN_UPDATE, SQUARE_UPDATE = np.float32(0.1), np.float32(0.01)
"""The weight of the newest gradient in Adam's running mean, and in its running mean square."""
LEAST_GRADIENT, EPSILON = np.float32(1e-10), np.float32(1e-8)
"""Added to keep slow denormal numbers, and a division by zero, away."""


@dataclass(frozen=True)
class Optimizer:
    """How the networks of one controller are fitted."""

    activation: str
    steps: int
    rng: np.random.Generator

    def fit(
        self, inputs: Array, outputs: int, loss_gradient: Callable[[Array, Array], Array], decay: float
    ) -> Array:
        """The weights that minimize a loss over the rows of `inputs`, with weight `decay`.

        `loss_gradient(outputs, rows)` is the loss's derivative by the outputs, for those rows of the inputs.
        """
        sigmoid, decay = self.activation == "sigmoid", decay * DECAY_SHARE[self.activation]
        weights, gradient, mean, square = np.zeros((4, weight_count(inputs.shape[1], outputs)), np.float32)
        layers, gradients = matrices(weights, inputs.shape[1]), matrices(gradient, inputs.shape[1])
        for layer, size in zip(layers, FIRST_WEIGHTS[self.activation]):
            layer[:-1] = self.rng.normal(0, size / math.sqrt(len(layer)), layer[:-1].shape)
        ones = np.ones(BATCH, np.float32)
        for step, rows in enumerate(self.rng.integers(len(inputs), size=(self.steps, BATCH)), start=1):
            values = [inputs[rows]]
            values += forward(weights, values[0], sigmoid)
            delta = loss_gradient(values.pop(), rows).reshape(BATCH, outputs) / BATCH
            for depth, below in reversed([*enumerate(values)]):
                np.matmul(below.T, delta, out=gradients[depth][:-1])
                gradients[depth][-1] = ones @ delta
                if depth:
                    delta = delta @ layers[depth][:-1].T
                    delta *= below * (1 - below) if sigmoid else below > 0
            rate = RATE[self.activation] * min(step / WARM_UP, 1 - step / self.steps)
            _adam(weights, gradient, mean, square, np.float32(rate), np.float32(decay))
        return weights


@fast_kernel
def _adam(
    weights: Array, gradient: Array, mean: Array, square: Array, rate: np.float32, decay: np.float32
) -> None:
    for i in range(len(weights)):
        slope = gradient[i] + LEAST_GRADIENT
        mean[i] += MEAN_UPDATE * (slope - mean[i])
        square[i] += SQUARE_UPDATE * (slope * slope - square[i])
        weights[i] -= rate * (mean[i] / (np.sqrt(square[i]) + EPSILON) + decay * weights[i])
