"""Attention under a mask, for four heads of one token: the scores, their softmax, and the weighted values."""

import math
from collections.abc import Callable, Sequence
from typing import Any

from localgen.runtime.products.codegen.exponential import exp
from localgen.runtime.products.codegen.instruction_sets import InstructionSet
from localgen.runtime.products.codegen.language import (
    F16,
    F32,
    I32,
    I64,
    POINTER,
    Register,
    Routine,
    Variable,
    interleave,
    vector,
)

HEADS = 4
"""They share their keys and values, which are then read and widened once for all of them."""


def write_attend(module: Any, instructions: InstructionSet) -> Routine:
    """`cells` lists the rows of the KV cache that the token sees, and `biases` has the mask's value for each."""
    parameters = (POINTER, POINTER, F32, POINTER, I64, I64, POINTER, I64, I64, POINTER, POINTER, I64, POINTER)
    with Routine(module, "attend", *parameters) as f:
        queries, results, scale, keys, key_stride, key_size, values, value_stride, value_size = f.arguments[:9]
        cells, biases, count, scores = f.arguments[9:]
        lanes, floats, halves = instructions.lanes, instructions.floats, vector(F16, instructions.lanes)
        heads = [(queries + 8 * head).load(POINTER) for head in range(HEADS)]
        at_once = lanes // HEADS  # A vector of scores has the four heads of so many cells.

        def row(matrix: Register, stride: Register, index: Register) -> Register:
            return matrix + (cells + index * 4).load(I32).to(I64) * stride

        def zeros(rows: int) -> list[list[Variable]]:
            return [[Variable(f.value(floats, 0)) for _ in range(HEADS)] for _ in range(rows)]

        highest = Variable(f.value(floats, -math.inf))
        with f.loop(0, count, at_once) as first:
            rows, sums = [row(keys, key_stride, first + cell) for cell in range(at_once)], zeros(at_once)
            with f.loop(0, key_size, lanes) as column:
                query = [(head + column * 4).load(floats) for head in heads]
                for start, of_cell in zip(rows, sums, strict=True):
                    key = (start + column * 2).load(halves).to(F32)
                    for part, total in zip(query, of_cell, strict=True):
                        total.value = key.times_plus(part, total.value)
            bias = (biases + first * 2).load(vector(F16, at_once)).to(F32)
            score = _sum_each([total.value for of_cell in sums for total in of_cell])
            score = score.times_plus(scale, bias.pick([lane // HEADS for lane in range(lanes)]))
            (scores + first * (4 * HEADS)).store(score)
            highest.value = highest.value.maximum(score)

        top, weights = _over_cells(highest.value, Register.maximum), Variable(f.value(floats, 0))
        with f.loop(0, count, at_once) as first:
            place = scores + first * (4 * HEADS)
            weight = exp(place.load(floats) - top)
            place.store(weight)
            weights.value += weight
        shares = f.value(floats, 1) / _over_cells(weights.value, Register.__add__)

        with f.loop(0, value_size, at_once * lanes) as column:
            sums = zeros(at_once)
            with f.loop(0, count) as cell:
                start = row(values, value_stride, cell) + column * 2
                of_heads = [(scores + cell * (4 * HEADS) + 4 * head).load(F32) for head in range(HEADS)]
                for index, of_part in enumerate(sums):
                    value = (start + 2 * lanes * index).load(halves).to(F32)
                    for weight, total in zip(of_heads, of_part, strict=True):
                        total.value = value.times_plus(weight, total.value)
            for index, of_part in enumerate(sums):
                for head, total in enumerate(of_part):
                    place = (results + 8 * head).load(POINTER) + (column + lanes * index) * 4
                    place.store(total.value * shares.pick([head] * lanes))
    return f


def _sum_each(vectors: Sequence[Register]) -> Register:
    """Lane i is the sum of the lanes of vector i. Each round halves the number of vectors."""
    run = 1
    while len(vectors) > 1:
        pairs = zip(vectors[::2], vectors[1::2], strict=True)
        vectors = [Register.__add__(*interleave(left, right, run, max(2 * run, 4))) for left, right in pairs]
        run *= 2
    return vectors[0]


def _over_cells(scores: Register, combine: Callable[[Register, Register], Register]) -> Register:
    """Gives each lane the combination of all lanes of its head."""
    distance = HEADS
    while distance < scores.lanes:
        scores = combine(scores, scores.pick([lane ^ distance for lane in range(scores.lanes)]))
        distance *= 2
    return scores
