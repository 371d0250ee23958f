"""Reads ggml's blocks of weights into registers, turned so that each lane holds one row of the matrix."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, replace
from typing import NamedTuple

from localgen.runtime.products.codegen.instruction_sets import InstructionSet
from localgen.runtime.products.codegen.language import (
    F16,
    F32,
    I16,
    I32,
    Register,
    Type,
    interleave,
    transpose_fours,
    vector,
)

TILE_COLUMNS = 32

_BYTES = 0x01010101  # Times a byte, it is that byte four times.


class Stripe(NamedTuple):
    """32 columns of as many rows as a vector has lanes. A weight is `scale * (byte - zero) - minimum`."""

    words: Sequence[Register]
    """Eight vectors. A lane holds four bytes, one for each of four columns."""
    scales: Sequence[Register]
    """One for each group of columns."""
    minimum: Register | None = None


class Blocks:
    """One block of each row of a stripe."""

    def __init__(self, starts: Sequence[Register], loads: list[Register]) -> None:
        """Each load is added to `loads`."""
        self._starts, self._loads = starts, loads

    def _load(self, offset: int, kind: Type) -> list[Register]:
        self._loads += (loads := [(start + offset).load(kind) for start in self._starts])
        return loads

    def words(self, offset: int) -> list[Register]:
        """32 bytes of each block, transposed."""
        rows = self._load(offset, vector(I32, 8))
        if len(rows) > 8:
            rows = [low.pick(range(16), high) for low, high in zip(rows[:8], rows[8:], strict=True)]
        squares = zip(transpose_fours(*rows[:4]), transpose_fours(*rows[4:]), strict=True)
        first, second = zip(*(interleave(upper, lower, 4, 8) for upper, lower in squares), strict=True)
        return [*first, *second]

    def half_float(self, offset: int) -> Register:
        numbers = self._load(offset, I16)
        return numbers[0].function.gather(numbers).view(F16).to(F32)


@dataclass(frozen=True)
class WeightFormat:
    name: str
    ggml_type: int
    block_bytes: int
    block_columns: int
    read: Callable[["WeightFormat", Blocks], Iterator[Stripe]]
    largest: int
    """Of the bytes that `read` gives."""
    zero: int = 0
    groups: int = 1
    """Scales in 32 columns."""
    has_minimum: bool = False
    signed: bool = False

    def on(self, instructions: InstructionSet) -> "WeightFormat":
        """Only VNNI has room in its sums for a whole unsigned byte."""
        return replace(self, signed=False, zero=128, largest=255) if self.signed and instructions.vnni else self


def _q8_0(form: WeightFormat, blocks: Blocks) -> Iterator[Stripe]:
    """A scale, and 32 signed bytes."""
    yield Stripe([word ^ (form.zero * _BYTES) for word in blocks.words(2)], [blocks.half_float(0)])


def _q4_k(_: WeightFormat, blocks: Blocks) -> Iterator[Stripe]:
    """Two scales; by which eight scales and eight minimums of 6 bits are multiplied; and 256 weights of 4 bits."""
    both, scales, minimums, rest = blocks.words(0)[:4]
    of_scales, of_minimums = (each.to(I16).view(F16).to(F32) for each in (both, both >> 16))

    def six_bits(first_four: Register, low_bits: Register, index: int) -> Register:
        packed = first_four if index < 4 else low_bits & (0x0F * _BYTES) | (first_four >> 2) & (0x30 * _BYTES)
        return ((packed >> 8 * (index % 4)) & 0x3F).to(F32)

    for pair in range(4):
        words = blocks.words(16 + 32 * pair)
        for index in (2 * pair, 2 * pair + 1):
            yield Stripe(
                [(word >> 4 * (index % 2)) & (0x0F * _BYTES) for word in words],
                [of_scales * six_bits(scales, rest, index)],
                of_minimums * six_bits(minimums, rest >> 4, index),
            )


def _q6_k(_: WeightFormat, blocks: Blocks) -> Iterator[Stripe]:
    """The lower 4 bits of 256 weights, their upper 2 bits, a signed byte for every 16 of them, and a scale."""
    scale, packed = blocks.half_float(208), blocks.words(176)[4:]

    def scale_of(group: int) -> Register:
        return scale * (packed[group // 4] << 24 - 8 * (group % 4)).signed_shift(24).to(F32)

    for half in range(2):
        uppers = blocks.words(128 + 32 * half)
        lowers: list[list[Register]] = []
        for quarter in range(4):
            if quarter < 2:
                lowers.append(blocks.words(64 * half + 32 * quarter))
            low = [(word >> 4 * (quarter // 2)) & (0x0F * _BYTES) for word in lowers[quarter % 2]]
            high = [((word >> 2 * quarter) << 4) & (0x30 * _BYTES) for word in uppers]
            group = 8 * half + 2 * quarter
            yield Stripe([a | b for a, b in zip(low, high, strict=True)], [scale_of(group), scale_of(group + 1)])


FORMATS = (
    WeightFormat("Q8_0", 8, 34, 32, _q8_0, largest=128, signed=True),
    WeightFormat("Q4_K", 12, 144, 256, _q4_k, largest=15, has_minimum=True),
    WeightFormat("Q6_K", 14, 210, 256, _q6_k, largest=63, zero=32, groups=2),
)
