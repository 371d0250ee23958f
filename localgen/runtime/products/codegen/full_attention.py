"""Attention with no mask, as in an encoder of pictures, for one head of a block of tokens.

Each lane is one token, so nothing is summed across lanes, and a head may have any size that is a multiple of 8.
"""

import math
from collections.abc import Callable
from typing import Any

from localgen.runtime.products.codegen.exponential import exp
from localgen.runtime.products.codegen.instruction_sets import InstructionSet
from localgen.runtime.products.codegen.language import F16, F32, I64, POINTER, Register, Routine, Variable, vector

CELLS = 64
"""Keys and values are widened so many at a time, and the softmax is corrected after each such run."""

_ROWS = 4  # Of a product, whose sums are in registers together.
_WIDENED = 8


def block_tokens(instructions: InstructionSet) -> int:
    return instructions.lanes * (4 if instructions.lanes == 16 else 2)  # There are 32 registers, or 16.


def write_attend_fully(module: Any, instructions: InstructionSet) -> Routine:
    """`scratch` has room for (key size + value size) * (block tokens + CELLS) + CELLS * block tokens numbers."""
    matrix = (POINTER, I64, I64)
    with Routine(module, "attend_fully", *matrix, *matrix, *matrix, POINTER, I64, I64, F32, POINTER) as f:
        queries, query_stride, tokens, keys, key_stride, key_size, values, value_stride, value_size = f.arguments[:9]
        results, result_stride, count, scale, scratch = f.arguments[9:]
        block, floats = block_tokens(instructions), instructions.floats
        parts = range(0, 4 * block, 4 * instructions.lanes)  # The vectors of a line, which has a number for each token.
        # Lines of the scaled queries and of the results so far, by column; lines of weights, by cell; and plain rows.
        turned, sums = scratch, scratch + key_size * (4 * block)
        weights = sums + value_size * (4 * block)
        widened = weights + CELLS * 4 * block

        def line(lines: Register, index: Register) -> list[Register]:
            return [lines + index * (4 * block) + part for part in parts]

        def widen(rows: Register, stride: Register, size: Register, first: Register) -> None:
            with f.loop(0, CELLS) as cell, f.loop(0, size, _WIDENED) as column:
                row = rows + (first + cell).minimum(count - 1) * stride
                (widened + (cell * size + column) * 4).store((row + column * 2).load(vector(F16, _WIDENED)).to(F32))

        def multiply(
            starts: list[list[Register]], lines: Register, size: Register, number: Callable[[int, Register], Register]
        ) -> list[list[Register]]:
            """Adds each line to each row of `starts`, times the widened number at that index."""
            totals = [list(map(Variable, row)) for row in starts]
            with f.loop(0, size) as index:
                factors = [place.load(floats) for place in line(lines, index)]
                for row, of_row in enumerate(totals):
                    factor = f.value(floats, (widened + number(row, index) * 4).load(F32))
                    for other, total in zip(factors, of_row, strict=True):
                        total.value = other.times_plus(factor, total.value)
            return [[total.value for total in row] for row in totals]

        with f.loop(0, block) as token, f.loop(0, key_size) as column:
            query = queries + token.minimum(tokens - 1) * query_stride
            (turned + (column * block + token) * 4).store((query + column * 4).load(F32) * scale)
        with f.loop(0, value_size) as column:
            for place in line(sums, column):
                place.store(f.value(floats, 0))
        tops, masses = ([Variable(f.value(floats, start)) for _ in parts] for start in (-math.inf, 0))

        with f.loop(0, count, CELLS) as first:
            earlier = [top.value for top in tops]
            widen(keys, key_stride, key_size, first)
            with f.loop(0, CELLS, _ROWS) as cell:
                # `widen` repeats the last cell to fill a run, and the repeats get no weight.
                biases = [f.value(F32, -math.inf).where(first + cell + row < count, 0) for row in range(_ROWS)]
                starts = [[f.value(floats, bias)] * len(parts) for bias in biases]
                scores = multiply(starts, turned, key_size, lambda row, column: (cell + row) * key_size + column)
                for row, of_row in enumerate(scores):
                    for score, place, top in zip(of_row, line(weights, cell + row), tops, strict=True):
                        place.store(score)
                        top.value = top.value.maximum(score)

            # What has been summed so far was weighted against a lower top score.
            fadings = [exp(before - top.value) for before, top in zip(earlier, tops, strict=True)]
            for mass, fading in zip(masses, fadings, strict=True):
                mass.value *= fading
            with f.loop(0, CELLS) as cell:
                for place, top, mass in zip(line(weights, cell), tops, masses, strict=True):
                    place.store(weight := exp(place.load(floats) - top.value))
                    mass.value += weight

            widen(values, value_stride, value_size, first)
            with f.loop(0, value_size, _ROWS) as column:
                places = [line(sums, column + row) for row in range(_ROWS)]
                starts = [[at.load(floats) * fading for at, fading in zip(row, fadings, strict=True)] for row in places]
                totals = multiply(starts, weights, f.value(I64, CELLS), lambda row, at: at * value_size + column + row)
                for of_row, its_places in zip(totals, places, strict=True):
                    for total, place in zip(of_row, its_places, strict=True):
                        place.store(total)

        for part, mass in zip(parts, masses, strict=True):
            (weights + part).store(f.value(floats, 1) / mass.value)
        with f.loop(0, tokens) as token, f.loop(0, value_size) as column:
            result = (sums + (column * block + token) * 4).load(F32) * (weights + token * 4).load(F32)
            (results + token * result_stride + column * 4).store(result)
    return f
