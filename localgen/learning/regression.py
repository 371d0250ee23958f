"""Ridge regression on groups of rows, with what each group would get from a fit to all the others."""

from collections.abc import Callable, Sequence
from typing import TypeAlias

import numpy as np
from numpy.typing import NDArray

Matrix: TypeAlias = NDArray[np.float32]

_ROWS_AT_ONCE = 2048


class Ridge:
    """All that follows from the features, so that any number of targets cost little more than one.

    With more rows than features it holds one square of the features' size and a batch of rows, and no more.
    """

    def __init__(self, features: Callable[[int], Matrix], sizes: Sequence[int], penalty: float) -> None:
        """`features(group)` gives that group's rows, of which there are `sizes[group]`."""
        self._features, self._penalty = features, penalty
        self._bounds = np.cumsum([0, *sizes])
        self._is_dual = self._bounds[-1] <= features(0).shape[1]
        if self._is_dual:
            self._rows = np.concatenate([features(group) for group in range(len(sizes))])
            gram = self._rows @ self._rows.T
        else:
            gram = self._summed(lambda rows, _: rows.T @ rows)
        gram[np.diag_indices_from(gram)] += penalty
        self._inverse: Matrix = np.linalg.inv(gram).astype(np.float32, copy=False)

    def weights(self, targets: Matrix) -> Matrix:
        """`targets` has a row for each row of each group."""
        if self._is_dual:
            return self._rows.T @ (self._inverse @ targets)
        return self._inverse @ self._summed(lambda rows, part: rows.T @ targets[part])

    def held_out(self, targets: Matrix, folds: Sequence[range]) -> list[Matrix]:
        """For each fold, a range of rows, the outputs of a fit without it. They are exact, and take no such fit."""
        solved = self._inverse @ targets if self._is_dual else self.weights(targets)
        outputs = []
        for fold in folds:
            part = slice(fold.start, fold.stop)
            if self._is_dual:
                errors = np.linalg.solve(self._inverse[part, part], solved[part])
            else:
                rows = self._between(fold.start, fold.stop)
                unexplained = np.eye(len(rows), dtype=np.float32) - rows @ self._inverse @ rows.T
                errors = np.linalg.solve(unexplained, targets[part] - rows @ solved)
            outputs.append(targets[part] - errors)
        return outputs

    def _summed(self, product: Callable[[Matrix, slice], Matrix]) -> Matrix:
        total = None
        for start in range(0, self._bounds[-1], _ROWS_AT_ONCE):
            stop = min(start + _ROWS_AT_ONCE, self._bounds[-1])
            term = product(self._between(start, stop), slice(start, stop))
            total = term if total is None else np.add(total, term, out=total)
        assert total is not None
        return total

    def _between(self, start: int, stop: int) -> Matrix:
        first, after = np.searchsorted(self._bounds, start, "right") - 1, np.searchsorted(self._bounds, stop)
        rows = np.concatenate([self._features(group) for group in range(first, after)])
        return rows[start - self._bounds[first] : stop - self._bounds[first]]
