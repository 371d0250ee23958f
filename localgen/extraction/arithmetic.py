"""Finds the arithmetic that most rows of figures keep."""

import itertools
from collections.abc import Iterator, Sequence
from decimal import Decimal
from typing import Literal, NamedTuple, TypeAlias

import numpy as np
from numpy.typing import NDArray

Figures: TypeAlias = Sequence[Sequence[Decimal | None]]
"""By row and column."""
Floats: TypeAlias = NDArray[np.float64]

_MOST_COLUMNS = 10
_USUAL = 0.6  # The share of the rows that must keep a rule.
_LEAST_KEPT = 2


class Relation(NamedTuple):
    """`result` is the product or the sum of `operands`; or a balance, which they add to and take from."""

    kind: Literal["product", "sum", "balance"]
    result: int
    operands: tuple[int, ...]
    expected: Floats
    """For each row. NaN where it cannot be worked out."""
    kept: NDArray[np.bool_]
    broken: NDArray[np.bool_]


def rules_of(figures: Figures) -> list[Relation]:
    """The best for each column that follows from others."""
    if len(figures) < _LEAST_KEPT:
        return []
    rows = [row[:_MOST_COLUMNS] for row in figures]
    table = np.array([[np.nan if each is None else float(each) for each in row] for row in rows], np.float64).T
    steps = [_step(column) for column in zip(*rows, strict=True)]
    best: dict[frozenset[int], Relation] = {}
    with np.errstate(all="ignore"):
        for kind, result, operands, expected, slack, telling in _candidates(table, steps):
            is_near = np.abs(expected - table[result]) <= slack + 1e-9 * np.abs(expected)
            rule = Relation(kind, result, operands, expected, is_near, ~is_near & ~np.isnan(expected + table[result]))
            # Rows of ones and zeros keep almost any rule, and a row that repeats another adds nothing.
            kept, shown = int(is_near.sum()), len(set(table[result][is_near & telling].tolist()))
            if shown and kept >= max(_LEAST_KEPT, _USUAL * (kept + rule.broken.sum())):
                key = frozenset((result, *operands))
                is_sure = shown >= _LEAST_KEPT or kind == "product" or not rule.broken.any()
                if is_sure and (key not in best or kept > best[key].kept.sum()):
                    best[key] = rule
    rules: list[Relation] = []
    for rule in sorted(best.values(), key=lambda each: (each.broken.sum(), -each.kept.sum())):
        if all(rule.result != other.result for other in rules):
            rules.append(rule)
    return rules


def _step(column: Sequence[Decimal | None]) -> float:
    """The last place that it prints."""
    return 10.0 ** min((int(each.as_tuple().exponent) for each in column if each is not None), default=0)


def _candidates(
    table: Floats, steps: Sequence[float]
) -> Iterator[
    tuple[Literal["product", "sum", "balance"], int, tuple[int, ...], Floats, Floats | float, NDArray[np.bool_]]
]:
    columns = range(len(table))
    for result in columns:
        others, half = [each for each in columns if each != result], min(steps[result], 1) / 2
        for a, b in itertools.combinations(others, 2):
            first, second = table[a], table[b]
            # A price that is printed to the cent may have been rounded too.
            rounding = sum(np.abs(x) * steps[n] / 2 for x, n in ((first, b), (second, a)) if steps[n] <= 0.01)
            slack = np.minimum(half + rounding, np.maximum(0.01 * np.abs(table[result]), min(half, 0.005)))
            yield "product", result, (a, b), first * second, slack, (first != 1) & (second != 1) & (first * second != 0)
            yield "sum", result, (a, b), first + second, 2 * half * (half < 0.01), first * second != 0
        before, after = np.append(np.nan, table[result][:-1]), np.append(table[result][1:], np.nan)
        moves: list[tuple[tuple[int, ...], Floats]] = [((a,), table[a]) for a in others]
        for a, b in itertools.combinations(others, 2):  # Paid in and paid out.
            if np.isnan(table[a] + table[b]).any() or not (table[a] * table[b]).any():
                moves.append(((a, b), np.nan_to_num(table[a]) - np.nan_to_num(table[b])))
        for (operands, move), start in itertools.product(moves, (before, after)):
            # A statement may print every amount without its sign.
            way = np.where(table[result] < start, -1, 1) * np.where(move < 0, -1, 1)
            if len(operands) > 1 or (move < 0).any():
                way = np.sign(np.nansum(np.sign((table[result] - start) * move)) + 0.5)
            yield "balance", result, operands, start + way * move, 0.0, np.abs(move) > 1
