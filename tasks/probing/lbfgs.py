"""L-BFGS (Nocedal and Wright 2006, chapter 7) on a grid of smooth convex problems at once."""

from collections.abc import Callable

import numpy as np

from bench.tasks.probing.arrays import Array, library, put, to_numpy, zeros

HISTORY = 8
_SUFFICIENT_DECREASE = 1e-4
_ROUNDING = 1e-6  # of a float32 loss
_STEPS_BETWEEN_LOOKS = 4  # on a GPU, which runs dry whenever the host reads from it

# From points (rows, columns, size) and their columns' places in the whole grid: the losses, the
# gradients, and whether each problem is solved.
Evaluate = Callable[[Array, Array], tuple[Array, Array, Array]]


def minimise(
    evaluate: Evaluate, shape: tuple[int, int, int], device: str, most_steps: int
) -> tuple[Array, Array]:
    """The minima, and which were reached. Each search starts at 0, expecting a curvature of 1.

    A step costs one evaluation: a problem whose step fails stays, and next tries a shorter one.
    A solved problem stands still, and a column leaves once all its rows are solved.
    """
    point = zeros(put(np.zeros(1), device), *shape)
    xp, history, columns = library(point), _History(point), put(np.arange(shape[1]), device)
    loss, gradient, solved = evaluate(point, columns)
    minima, reached, length = xp.zeros_like(point), xp.zeros_like(solved), xp.ones_like(loss)
    for number in range(most_steps):
        if device == "cpu" or number % _STEPS_BETWEEN_LOOKS == 0:
            still_open = np.flatnonzero(~to_numpy(solved.all(axis=0)))
            if not len(still_open):
                break
            if len(still_open) < len(columns):
                minima[:, columns], reached[:, columns] = point, solved
                kept = put(still_open, device)
                point, loss, gradient, solved, length = (
                    each[:, kept] for each in (point, loss, gradient, solved, length)
                )
                columns = columns[kept]
                history.keep(kept)
        step = history.newton_step(gradient) * (-length * ~solved)[..., None]
        new_loss, new_gradient, new_solved = evaluate(point + step, columns)
        wanted = _SUFFICIENT_DECREASE * xp.linalg.vecdot(step, gradient)
        # If a convex loss still falls at the step's end, it has fallen, whatever rounding says.
        still_falls = xp.linalg.vecdot(step, new_gradient) < wanted
        is_good = (still_falls | (new_loss <= loss + _ROUNDING * (1 + loss) + wanted)) & ~solved
        step = xp.where(is_good[..., None], step, 0)
        new_gradient = xp.where(is_good[..., None], new_gradient, gradient)
        history.add(step, new_gradient - gradient)
        point, gradient = point + step, new_gradient
        loss, solved = xp.where(is_good, new_loss, loss), solved | (is_good & new_solved)
        length = xp.where(is_good, 1.0, 0.3 * length)
    minima[:, columns], reached[:, columns] = point, solved
    return minima, reached


class _History:
    """The last steps and their changes of gradient, in a ring. A failed step leaves zeros.

    Each of the recursion's two loops is a product with the inverse of a triangular matrix, that of
    each step times each later change (Byrd, Nocedal and Schnabel 1994).
    """

    def __init__(self, point: Array) -> None:
        rows, columns, size = point.shape
        self._steps = zeros(point, rows, columns, HISTORY, size)
        self._changes = zeros(point, rows, columns, HISTORY, size)
        self._inverse = zeros(point, rows, columns, HISTORY, HISTORY)
        self._curvatures = zeros(point, rows, columns, 1, HISTORY)
        self._scale, self._count = zeros(point, rows, columns) + 1, 0

    def keep(self, columns: Array) -> None:
        self._steps = self._steps[:, columns]
        self._changes = self._changes[:, columns]
        self._inverse, self._curvatures = self._inverse[:, columns], self._curvatures[:, columns]
        self._scale = self._scale[:, columns]

    def add(self, step: Array, change: Array) -> None:
        xp, slot = library(step), self._count % HISTORY
        self._count += 1
        self._steps[:, :, slot], self._changes[:, :, slot] = step, change
        products = self._steps @ change[..., None]
        curvature, square = products[..., slot, 0], xp.linalg.vecdot(change, change)
        is_curved = (curvature > 1e-30) & (square > 1e-30)
        self._scale = xp.where(is_curved, curvature / square.clip(1e-30), self._scale)
        reciprocal = is_curved / curvature.clip(1e-30)
        self._inverse[..., slot, :] = self._inverse[..., slot] = 0
        self._inverse[..., slot] = (self._inverse @ products)[..., 0] * -reciprocal[..., None]
        self._inverse[..., slot, slot], self._curvatures[..., 0, slot] = reciprocal, curvature

    def newton_step(self, gradient: Array) -> Array:
        row = gradient[:, :, None]
        first = row @ self._steps.mT @ self._inverse.mT
        row = (row - first @ self._changes) * self._scale[..., None, None]
        second = (first * self._curvatures - row @ self._changes.mT) @ self._inverse
        return (row + second @ self._steps)[:, :, 0]
