"""Writes the pages' blocks as one text, in which nothing interrupts a sentence or a table."""

import itertools
import re
from collections.abc import Callable, Iterable
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import cast

from localgen.documents.document import Document
from localgen.documents.layout.bands import spans_of
from localgen.documents.layout.blocks import Block, Paragraph, phrases_to_blocks
from localgen.documents.layout.hyphens import HYPHENS, is_broken
from localgen.documents.layout.margins import Sheet, is_page_number, line_text, pages_to_sheets
from localgen.documents.layout.phrases import (
    Line,
    Phrase,
    base_of,
    in_reading_order,
    phrases_to_lines,
    words_to_phrases,
)
from localgen.documents.layout.rows import Cells, Grid, figure_columns, figures_in, phrases_in
from localgen.documents.layout.tables import MARKER, continued, line_to_cells
from localgen.documents.shapes import Page, Passage, Rules, Word
from localgen.documents.spelling import UNSPACED
from localgen.documents.writer import Writer

_SENTENCE_END = re.compile(r"[.!?:;。！？؟।][\"'”’)\]」⁰¹²³⁴⁵⁶⁷⁸⁹]*$")
_UNSPACED = re.compile(f"[{UNSPACED}]")
_LOW = 0.7
"""A table that ends higher on its page than this had room to go on there."""
_MOST_HEADER_ROWS = 3


def pages_to_document(pages: Iterable[Page], warnings: Callable[[], Iterable[str]]) -> Document:
    """`warnings` is asked once all pages are read."""
    flow = _Flow()
    for leaf, following in itertools.pairwise(itertools.chain(map(_leaf, pages_to_sheets(pages)), [None])):
        assert leaf is not None
        flow.write(leaf, following)
    return flow.writer.document(warnings())


@dataclass
class _Leaf:
    """A page's blocks."""

    page: Page
    head: list[Block]
    body: list[Block]
    foot: list[Block]
    is_entered: bool = False
    """Whether its first block goes on from the page before."""

    @cached_property
    def spellings(self) -> set[str]:
        return {word.text.strip(".,;:()\"'“”").lower() for word in self.page.words}


def _leaf(sheet: Sheet) -> _Leaf:
    def blocks(lines: list[Line]) -> list[Block]:
        return phrases_to_blocks([phrase for line in lines for phrase in line], sheet.rules, sheet.page.is_scanned)

    head, foot = ([line for line in lines if not is_page_number(line)] for lines in (sheet.head, sheet.foot))
    body, aside = _with_sentences_joined(blocks(sheet.body)), blocks(foot)
    for words in sheet.page.turned:
        aside += phrases_to_blocks(words_to_phrases(words, Rules()), Rules(), sheet.page.is_scanned)
    return _Leaf(sheet.page, blocks(head), body, aside)


def _before_footnotes(blocks: list[Block], after: Paragraph) -> int | None:
    """Which of the last blocks reads on in `after`, with only smaller print behind it."""
    largest = 0.0
    for at in reversed(range(len(blocks))):
        if isinstance(block := blocks[at], Grid):
            break
        if largest < 0.9 * block[-1][-1].size and largest < 0.9 * after[0][0].size and _reads_on(block, after):
            return at
        largest = max(largest, block[-1][-1].size)
    return None


def _runs_on(paragraph: Paragraph) -> bool:
    last = paragraph[-1]
    is_prose = any(phrase.is_long for phrase in last) or (last[-1].text.endswith(HYPHENS) and not last[-1].is_figure)
    return is_prose and not _SENTENCE_END.search(last[-1].text) and (len(last) == 1 or not last[-1].is_figure)


def _with_sentences_joined(blocks: list[Block]) -> list[Block]:
    """A paragraph may go on at the top of the next column, or past the page number of a document that was reprinted."""
    joined: list[Block] = []
    for block in blocks:
        match [*joined[-2:], block]:
            case [list(before), [line], list(after)] if is_page_number(line) and _reads_on(before, after):
                joined[-2:] = [before + after]
            case [*_, list(before), list(after)] if (
                after[0][0].base < before[-1][0].base and (at := _before_footnotes(joined, after)) is not None
            ):
                cast(Paragraph, joined[at]).extend(after)
            case _:
                joined.append(block)
    return joined


def _reads_on(before: Paragraph, after: Paragraph) -> bool:
    first = after[0][0]
    return _runs_on(before) and (first.is_long or first.text[0].islower()) and not first.text[0].isupper()


@dataclass
class _Flow:
    writer: Writer = field(default_factory=Writer)
    joint: str = "\n\n"
    """Between the last page and the next."""
    header: list[list[str]] = field(default_factory=list)
    """The first rows of the last table."""
    seen: set[str] = field(default_factory=set)
    """What the margins have said."""
    waiting: list[Block] = field(default_factory=list)
    """Margins for which their own page had no place."""

    def write(self, leaf: _Leaf, following: _Leaf | None) -> None:
        self.writer.page(self.joint)
        body = leaf.body
        if following and body and following.body and not leaf.page.entries:
            following.is_entered = self._goes_on(leaf, following)
        is_left = bool(following and following.is_entered)
        # A margin that would interrupt moves into the page, or is left out if it has been said before.
        head, foot = self._new(leaf.head, leaf.is_entered), self._new(leaf.foot, is_left)
        if leaf.is_entered and is_left and len(body) == 1:
            self.waiting += [block for block in head + foot if not _counts_pages(block)]
            blocks = body
        else:
            first, last = body[: leaf.is_entered], body[len(body) - is_left :]
            blocks = [*first, *self.waiting, *head, *body[len(first) : len(body) - is_left], *foot, *last]
            self.waiting = []
        self.joint = "\n" if is_left else "\n\n"
        for at, block in enumerate(blocks):
            if isinstance(block, Grid):
                self.writer.table(
                    [_row(row, len(block.columns), leaf) for row in block.rows], leaf.is_entered and not at
                )
                continue
            passage = _lines_to_passage(block, "\n", leaf)
            if following and is_left and at + 1 == len(blocks) and not isinstance(after := following.body[0], Grid):
                self.joint = _join(passage, after[0][0], "\n", leaf)
            self.writer.paragraph(passage)
        if leaf.page.entries:
            self.writer.paragraph([piece for entry in leaf.page.entries for piece in ("\n", entry)][1:])

    def _new(self, blocks: list[Block], would_interrupt: bool) -> list[Block]:
        new = [block for block in blocks if not would_interrupt or _block_text(block) not in self.seen]
        self.seen.update(map(_block_text, blocks))
        return new

    def _goes_on(self, leaf: _Leaf, following: _Leaf) -> bool:
        """A table that does is given the columns of its first part, and loses its repeated header."""
        last, first = leaf.body[-1], following.body[0]
        if not isinstance(last, Grid):
            if isinstance(first, Grid):
                return False
            match leaf.body[-2:]:
                case [list(before), [line]] if is_page_number(line) and _reads_on(before, first):
                    leaf.body.pop()
            if (at := _before_footnotes(leaf.body, first)) is not None:
                leaf.foot[:0] = leaf.body[at + 1 :]
                del leaf.body[at + 1 :]
            return at is not None or _runs_on(last)
        if not (leaf.is_entered and len(leaf.body) == 1):
            self.header = [_row_texts(row) for row in last.rows[:_MOST_HEADER_ROWS]]
        if not isinstance(first, Grid):  # A single row makes no table by itself.
            if len(first[0]) < 2 or any(len(line) > 1 for line in first[1:]):
                return False
            columns = spans_of(phrase for line in first for phrase in line)
            first = Grid([line_to_cells([phrase for line in first for phrase in line], columns)], columns)
        page = leaf.page
        is_low = base_of(phrases_in(last.rows[-1])) > page.top + _LOW * (page.bottom - page.top)
        # A statement may end each page early. Then the figures on the next have no header of their own.
        rest = continued(last, first) if is_low or (figures_in(first.rows[0]) and len(last.columns) > 2) else None
        if rest is None:
            return False
        repeated = 0
        for row, header in zip(rest.rows[:-1], self.header, strict=False):
            if _row_texts(row) != header or (repeated and figures_in(row)):
                break
            repeated += 1
        headings = figure_columns(last.rows) & set(rest.rows[0])
        if not repeated and headings and not figures_in(rest.rows[0]):  # The header of another table.
            return False
        following.body[0] = Grid(rest.rows[repeated:], rest.columns)
        return True


def _row_texts(row: Cells) -> list[str]:
    return [phrase.text for phrase in phrases_in(row)]


def _block_text(block: Block) -> str:
    return "\n".join(map(line_text, map(phrases_in, block.rows) if isinstance(block, Grid) else block))


def _counts_pages(block: Block) -> bool:
    first = phrases_in(block.rows[0])[0] if isinstance(block, Grid) else block[0][0]
    return str(first.words[0].page) in re.findall(r"\d+", _block_text(block))


def _row(row: Cells, width: int, leaf: _Leaf) -> list[Passage]:
    def cell(phrases: list[Phrase]) -> Passage:
        if len(phrases) == 1:
            return phrases[0].passage
        return _lines_to_passage(phrases_to_lines(phrases), " ", leaf)

    return [cell(row[column]) if column in row else [] for column in range(width)]


def _lines_to_passage(lines: list[Line], joint: str, leaf: _Leaf) -> Passage:
    passage: Passage = []
    widest = max(line[-1].right - line[0].left for line in lines)
    is_prose = any(phrase.text.endswith(".") or "。" in phrase.text for line in lines for phrase in line)
    for before, line in zip([None, *lines], map(in_reading_order, lines), strict=False):
        if before:
            is_full = joint == " " or (is_prose and widest - (before[-1].right - before[0].left) < 2 * before[0].size)
            passage.append(_join(passage, line[0], joint, leaf, is_full))
        passage += line[0].passage
        for a, b in itertools.pairwise(line):
            passage += [" | " if joint == "\n" and _are_apart(a, b, line) else " ", *b.passage]
    return passage


def _are_apart(a: Phrase, b: Phrase, line: Line) -> bool:
    """Two things on one line, and not a label with its value or the words of a justified line."""
    gap = max(b.left - a.right, a.left - b.right) / max(a.size, b.size)
    if a.is_figure and b.is_figure and gap > 0.7:
        return True
    return gap > 2.5 and not a.text.endswith((":", "：")) and not (a is line[0] and MARKER.fullmatch(a.text))


def _join(passage: Passage, after: Phrase, joint: str, leaf: _Leaf, is_full: bool = True) -> str:
    """What stands for the end of a line. It takes the hyphen of a broken word off the passage."""
    last = passage[-1]
    assert isinstance(last, Word)
    if last.text.endswith(HYPHENS) and after.text[0].isalnum():
        tail = itertools.takewhile(lambda piece: isinstance(piece, Word) or not piece, reversed(passage))
        word = "".join(piece.text for piece in list(tail)[::-1] if isinstance(piece, Word))
        if word[-2:-1].isalnum() and not (word[-2].isdecimal() and joint == "\n" and not is_full):
            if is_broken(word, after.text, leaf.spellings):
                passage[-1] = replace(last, text=last.text[:-1])
            return ""
    is_unspaced = _UNSPACED.match(last.text[-1]) and _UNSPACED.match(after.text)
    return "" if is_unspaced and is_full and not _SENTENCE_END.search(last.text) else joint
