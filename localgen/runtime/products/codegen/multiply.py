"""The product of quantized weights and activations. ../README.md says what a tile is, and why."""

from collections.abc import Sequence
from typing import Any

from localgen.runtime.products.codegen.formats import TILE_COLUMNS, Blocks, Stripe, WeightFormat
from localgen.runtime.products.codegen.instruction_sets import LARGEST_ACTIVATION, InstructionSet
from localgen.runtime.products.codegen.language import F32, I8, I32, I64, POINTER, ROUNDER, Register, Routine, vector

_TOKENS_AT_ONCE = 4  # Their sums do not wait for each other, which hides the latency of the multiplier.
_TOKENS_A_SWEEP = 128  # Their totals stay in the first-level cache.
_CACHE_LINE = 64
_LEADS = (0, 4096, 8192)  # Each line is asked for three times, since a busy core drops prefetches.
_TINY = 1e-30

# A record is 32 activations of one token: their bytes, their scale, and a correction for each group of weights.
_SCALE, _CORRECTIONS = TILE_COLUMNS, TILE_COLUMNS + 4


def record_bytes(form: WeightFormat) -> int:
    return _CORRECTIONS + 4 * form.groups


def write_quantize(module: Any, form: WeightFormat) -> Routine:
    """Rounds activations to bytes as Q8_0 does. The records of all tokens for the same columns lie together."""
    with Routine(module, f"quantize_{form.name}", POINTER, I64, I64, I64, POINTER, I64) as f:
        activations, token_stride, columns, tokens, records, tile_stride = f.arguments
        with f.loop(0, columns // TILE_COLUMNS) as tile, f.loop(0, tokens) as token:
            numbers = (activations + token * token_stride + tile * (4 * TILE_COLUMNS)).load(vector(F32, TILE_COLUMNS))
            # Compared as integers, so that a NaN wins and reaches the result.
            largest = (numbers.view(I32) & 0x7FFFFFFF).reduce("smax").view(F32).maximum(_TINY)
            scale = largest / LARGEST_ACTIVATION
            rounded = (numbers * (f.value(F32, LARGEST_ACTIVATION) / largest) + ROUNDER).view(I32).to(I8)
            record = records + tile * tile_stride + token * record_bytes(form)
            record.store(rounded)
            (record + _SCALE).store(scale)
            size = TILE_COLUMNS // form.groups
            for group in range(form.groups):
                total = rounded.pick(range(group * size, (group + 1) * size)).to(I32).reduce("add")
                correction = total.to(F32) * scale * -1 if form.has_minimum else total * -form.zero
                (record + _CORRECTIONS + 4 * group).store(correction)
    return f


def write_multiply(module: Any, instructions: InstructionSet, form: WeightFormat) -> Routine:
    """Multiplies one panel of rows with all tokens, and meanwhile fetches the panel at `upcoming` from memory."""
    lanes, rows = instructions.lanes, instructions.panel_rows
    with Routine(module, f"multiply_{form.name}", POINTER, I64, POINTER, POINTER, I64, POINTER, I64) as f:
        panel, row_bytes, upcoming, records, all_tokens, results, result_stride = f.arguments
        tile_stride, tiles_a_block = all_tokens * record_bytes(form), form.block_columns // TILE_COLUMNS
        totals = f.reserve(F32, _TOKENS_A_SWEEP * rows)

        with f.loop(0, all_tokens, _TOKENS_A_SWEEP) as first:
            tokens = (all_tokens - first).minimum(_TOKENS_A_SWEEP)
            with f.loop(0, tokens * instructions.stripes) as index:
                (totals + index * (4 * lanes)).store(f.value(instructions.floats, 0))

            with f.loop(0, row_bytes // form.block_bytes) as block:
                starts = [panel + block * form.block_bytes + row_bytes * row for row in range(rows)]
                loads: list[Register] = []
                ahead = upcoming + block * (rows * form.block_bytes)
                stripes = [form.read(form, Blocks(starts[row : row + lanes], loads)) for row in range(0, rows, lanes)]
                for part, tile in enumerate(zip(*stripes, strict=True)):
                    of_tile = records + (block * tiles_a_block + part) * tile_stride + first * record_bytes(form)
                    most = tokens & -_TOKENS_AT_ONCE
                    for start, stop, count in ((0, most, _TOKENS_AT_ONCE), (most, tokens, 1)):
                        with f.loop(start, stop, count) as token:
                            each = [of_tile + (token + step) * record_bytes(form) for step in range(count)]
                            _add_tile(instructions, form, tile, each, totals + token * (4 * rows))
                _prefetch_among(loads, ahead, rows * form.block_bytes)

            with f.loop(0, tokens) as token:
                total = (totals + token * (4 * rows)).load(vector(F32, rows))
                (results + (first + token) * result_stride).store(total)
    return f


def _prefetch_among(loads: Sequence[Register], start: Register, size: int) -> None:
    """In order and evenly spread, since memory is read at half the speed in several streams or in bursts."""
    for line in range(0, size, _CACHE_LINE):
        with start.function.after(loads[len(loads) * line // size]):
            for lead in _LEADS:
                (start + line + lead).prefetch()


def _add_tile(
    instructions: InstructionSet,
    form: WeightFormat,
    tile: Sequence[Stripe],
    records: Sequence[Register],
    totals: Register,
) -> None:
    """Adds the tile's share to the totals of a few tokens. Each token gets the same instructions in the same order."""
    f, words = totals.function, TILE_COLUMNS // 4 // form.groups
    run = min(instructions.run_length(form.largest), words)

    def spread(place: Register) -> Register:
        return f.value(instructions.words, place.load(I32))

    def start(record: Register, group: int) -> Register:
        return spread(record + _CORRECTIONS + 4 * group) if form.zero else f.value(instructions.words, 0)

    pairs = [(record, stripe) for record in records for stripe in tile]
    shares: list[Register] = []
    for group in range(form.groups):
        sums = [start(record, group) for record, _ in pairs]
        for first in range(group * words, (group + 1) * words, run):
            for index, (record, stripe) in enumerate(pairs):
                activations = [spread(record + 4 * word) for word in range(first, first + run)]
                weights = stripe.words[first : first + run]
                sums[index] = instructions.dot(sums[index], weights, activations, signed=form.signed)
        shares = [
            sums[index].to(F32).times_plus(stripe.scales[group], shares[index])
            if shares
            else sums[index].to(F32) * stripe.scales[group]
            for index, (_, stripe) in enumerate(pairs)
        ]
    for index, (record, stripe) in enumerate(pairs):
        place = totals + index * 4 * instructions.lanes
        total = shares[index].times_plus((record + _SCALE).load(F32), place.load(instructions.floats))
        if stripe.minimum is not None:
            total = stripe.minimum.times_plus((record + _CORRECTIONS).load(F32), total)
        place.store(total)
