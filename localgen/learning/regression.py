"""Ridge regression on groups of rows, with what each group would get from a fit to all the others."""

from collections.abc import Callable, Iterator, Sequence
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
        self._unexplained: dict[tuple[range, ...], list[Matrix]] = {}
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
        errors = []
        for batch in _batches(folds):
            if self._is_dual:
                parts = [slice(fold.start, fold.stop) for fold in batch]
                errors += [np.linalg.solve(self._inverse[part, part], solved[part]) for part in parts]
                continue
            rows = [self._between(fold.start, fold.stop) for fold in batch]
            if batch not in self._unexplained:  # One product for many folds reads the large inverse only once.
                products = np.split(np.concatenate(rows) @ self._inverse, np.cumsum(list(map(len, rows)))[:-1])
                pairs = zip(products, rows, strict=True)
                self._unexplained[batch] = [np.eye(len(own), dtype=np.float32) - each @ own.T for each, own in pairs]
            for fold, own, unexplained in zip(batch, rows, self._unexplained[batch], strict=True):
                errors.append(np.linalg.solve(unexplained, targets[fold.start : fold.stop] - own @ solved))
        return [targets[fold.start : fold.stop] - each for fold, each in zip(folds, errors, strict=True)]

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
        starts = {group: self._bounds[group] for group in range(first, after)}
        return np.concatenate([self._features(group)[max(start - at, 0) : stop - at] for group, at in starts.items()])


def _batches(folds: Sequence[range]) -> Iterator[tuple[range, ...]]:
    start = size = 0
    for stop, fold in enumerate(folds, 1):
        size += len(fold)
        if size >= _ROWS_AT_ONCE or stop == len(folds):
            yield tuple(folds[start:stop])
            start, size = stop, 0
