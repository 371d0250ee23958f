"""Cuts a page into paragraphs and tables, in reading order."""

import itertools
import statistics
from collections.abc import Iterator
from dataclasses import dataclass
from typing import TypeAlias

from localgen.documents.layout.bands import Slab, phrases_to_slabs, slabs_to_bands
from localgen.documents.layout.columns import band_divide, page_divide, sides_of
from localgen.documents.layout.grids import lattice_to_grids, rules_to_lattices
from localgen.documents.layout.phrases import (
    Line,
    Phrase,
    base_of,
    gap_between,
    phrases_to_lines,
    rejoined,
    top_of,
)
from localgen.documents.layout.rows import Grid, phrases_in
from localgen.documents.layout.tables import band_to_blocks
from localgen.documents.shapes import Rules

Paragraph: TypeAlias = list[Line]
Block: TypeAlias = Paragraph | Grid

SNAP = 0.35
"""Rules that are nearer to each other than this are one."""


def phrases_to_blocks(phrases: list[Phrase], rules: Rules, is_rough: bool) -> list[Block]:
    if not phrases:
        return []
    slack = SNAP * statistics.median(phrase.size for phrase in phrases)
    return list(_Cutter(rules, list(rules_to_lattices(rules, slack)), slack, is_rough).blocks(phrases))


@dataclass
class _Cutter:
    rules: Rules
    lattices: list[Rules]
    slack: float
    is_rough: bool

    def blocks(self, phrases: list[Phrase]) -> Iterator[Block]:
        slabs = phrases_to_slabs(phrases)
        if divide := page_divide(slabs, self.rules, self.is_rough):
            sides = [_joined(slabs[divide.first : divide.last + 1])]
            for at in divide.at:
                sides[-1:] = sides_of(sides[-1], at)
            for part in (_joined(slabs[: divide.first]), *sides, _joined(slabs[divide.last + 1 :])):
                yield from self.blocks(part)
            return
        grids = [grid for each in self.lattices for grid in lattice_to_grids(each, phrases, self.slack, self.is_rough)]
        if not grids:
            yield from self._unruled(phrases)
            return
        # Smaller tables first: a frame around the page holds them all.
        found: list[tuple[list[Phrase], Grid]] = []
        rest = dict.fromkeys(phrases)
        for grid in sorted(grids, key=lambda grid: sum(map(len, grid.rows))):
            inside = list(dict.fromkeys(phrase for row in grid.rows for phrase in phrases_in(row)))
            if all(phrase in rest for phrase in inside):
                found.append((inside, grid))
                for phrase in inside:
                    del rest[phrase]
        left = list(rest)
        for inside, grid in sorted(found, key=lambda each: (round(top_of(each[0]) / self.slack), each[1].columns)):
            top, bottom, edge = top_of(inside), base_of(inside), grid.columns[0][0]
            before = {it: None for it in left if it.base < top or (it.base <= bottom and it.right <= edge)}
            yield from self._unruled(list(before))
            yield grid
            left = [phrase for phrase in left if phrase not in before]
        yield from self._unruled(left)

    def _unruled(self, phrases: list[Phrase]) -> Iterator[Block]:
        slabs = phrases_to_slabs(phrase for line in phrases_to_lines(phrases) for phrase in rejoined(line))
        done = 0
        for band in slabs_to_bands(slabs, self.is_rough):
            yield from lines_to_paragraphs(phrases_to_lines(_joined(slabs[done : band.first])))
            done = band.last + 1
            inside = _joined(slabs[band.first : done])
            if (divide := band_divide(inside, band.columns, self.is_rough)) is not None:
                for side in sides_of(inside, divide):
                    yield from self._unruled(side)
                continue
            for block in band_to_blocks(phrases_to_lines(inside), band.columns, self.rules.across, self.is_rough):
                yield from [block] if isinstance(block, Grid) else lines_to_paragraphs(block)
        yield from lines_to_paragraphs(phrases_to_lines(_joined(slabs[done:])))


def _joined(slabs: list[Slab]) -> list[Phrase]:
    return [phrase for slab in slabs for phrase in slab]


def lines_to_paragraphs(lines: list[Line]) -> Iterator[Paragraph]:
    """A paragraph ends at a gap that is wider than the usual one, which is itself wide in double-spaced text."""
    gaps = list(itertools.starmap(gap_between, itertools.pairwise(lines)))
    usual = sorted(gaps)[len(gaps) // 4] if len(gaps) > 2 else 0.6
    starts = [0, *(at for at, gap in enumerate(gaps, 1) if gap > min(max(usual, 0.4), 1.8) + 0.5), len(lines)]
    return (lines[start:end] for start, end in itertools.pairwise(starts) if start < end)
