"""The assignment problem, by the Hungarian method. SciPy has it too, but is a heavy dependency."""

import numpy as np
from numpy.typing import NDArray


def best_matching(gains: NDArray[np.float64]) -> list[tuple[int, int]]:
    """Pairs of a row and a column, none taken twice, with the largest sum."""
    if gains.shape[0] > gains.shape[1]:
        return [(row, column) for column, row in best_matching(gains.T)]
    rows, columns = gains.shape
    row_price, column_price = np.zeros(rows), np.zeros(columns + 1)
    owner = np.full(columns + 1, -1)  # The extra column is where each search starts.
    for row in range(rows):
        owner[column := columns] = row
        slack, before, seen = np.full(columns + 1, np.inf), np.zeros(columns + 1, int), np.zeros(columns + 1, bool)
        while owner[column] >= 0:
            seen[column] = True
            cost = np.append(-gains[owner[column]], np.inf) - row_price[owner[column]] - column_price
            nearer = ~seen & (cost < slack)
            slack[nearer], before[nearer] = cost[nearer], column
            step = slack[column := int(np.where(seen, np.inf, slack).argmin())]
            row_price[owner[seen]] += step
            column_price[seen] -= step
            slack[~seen] -= step
        while column != columns:
            owner[column] = owner[before[column]]
            column = before[column]
    return [(int(row), column) for column, row in enumerate(owner[:-1]) if row >= 0]
