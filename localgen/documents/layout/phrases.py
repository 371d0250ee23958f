"""Words to phrases, and phrases to lines."""

import bisect
import itertools
import re
import statistics
from collections import defaultdict
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from operator import attrgetter
from typing import TypeAlias

from localgen.documents.layout.bidi import BACKWARDS, is_right_to_left, visual_to_logical
from localgen.documents.shapes import Passage, Rule, Rules, Word
from localgen.documents.spelling import SMALL_FIGURES, UNSPACED, lowered, raised

CAPITALS = 0.8
"""A line's height, from its base up. So the gap between the lines of a paragraph is about 0.4."""

_TOUCHING = 0.13
_WIDEST_BLANK = 0.7
_RAISED, _LOWERED = 0.18, 0.1

_UNSPACED = re.compile(f"[{UNSPACED}]")
_LEADER = re.compile(r"[.·…]{5,}")
_TYPED_RULE = re.compile(r"[-=─━═—]{4,}")
_CURRENCY = re.compile(r"[A-Z]{0,2}[$€£¥₹₩]")
_AMOUNT = re.compile(
    r"[-−+(]?(?:[A-Z]{3}|Rs\.?|[A-Z]{0,2}[$€£¥₹₩])? ?[-−+(]?\d[\d.,' ]*[-)]? ?(?:[A-Z]{1,3}|[$€£¥₹₩%円元])?"
)
_DECIMAL = re.compile(r"[\d.,]*\d[.,]\d\d(?![\d.,])%?")
_BULLETS = ("•", "◦", "▪", "‣", "●", "○", "■", "➢", "·")


@dataclass(eq=False)
class Phrase:
    """Words on one line, with no more than a blank between them. A phrase never spans two cells."""

    words: list[Word]
    left: float
    right: float
    base: float
    size: float
    is_mirrored: bool = False
    """A page that is read from the right is laid out as its mirror image."""

    @property
    def top(self) -> float:
        return self.base - CAPITALS * self.size

    @cached_property
    def text(self) -> str:
        return passage_text(self.passage)

    @cached_property
    def is_figure(self) -> bool:
        """An amount, a date or a code: "1.00 kg" and "3 Mar 2025", but not "4 Mill Road"."""
        digits = sum(map(str.isdecimal, self.text))
        letters = sum(map(str.isalpha, self.text)) + len(_UNSPACED.findall(self.text)) // 2
        return digits > 0 and letters <= max(3, digits)

    @cached_property
    def is_amount(self) -> bool:
        return bool(_AMOUNT.fullmatch(self.text))

    @cached_property
    def is_long(self) -> bool:
        """Enough to be a line of prose."""
        return len(self.words) >= 4 or len(_UNSPACED.findall(self.text)) >= 10

    @cached_property
    def passage(self) -> Passage:
        passage: Passage = []
        before = None
        for word in self.words:
            if before and not _touch(before, word):
                passage.append(" ")
            rise = (self.base - word.base) / self.size
            if rise > _RAISED and (word.size < 0.9 * self.size or (passage and passage[-1] != " ")):
                word = replace(word, text=raised(word.text))
            elif rise < -_LOWERED and before and passage[-1] != " " and word.size < 0.9 * self.size:
                word = replace(word, text=lowered(word.text, before.text))
            elif before and passage[-1] != " " and word.size < SMALL_FIGURES * before.size:
                word = replace(word, text=raised(word.text)) if (before.text[-1] + word.text[0]).isdecimal() else word
            passage.append(before := word)
        if any(not word.text.isascii() and BACKWARDS.search(word.text) for word in self.words):
            return visual_to_logical(passage, self.is_mirrored)
        return passage


Line: TypeAlias = list[Phrase]


def passage_text(passage: Passage) -> str:
    return "".join([piece if isinstance(piece, str) else piece.text for piece in passage])


def phrase_of(words: list[Word], is_mirrored: bool = False) -> Phrase:
    largest = max(word.size for word in words)
    main = max(words, key=lambda word: (word.size > 0.9 * largest, len(word.text), word.base))
    left, right = words[0].left, max(word.right for word in words)
    return Phrase(words, *((-right, -left) if is_mirrored else (left, right)), main.base, main.size, is_mirrored)


def words_to_phrases(words: Sequence[Word], rules: Rules, is_mirrored: bool = False) -> list[Phrase]:
    """Sweeps the page from the left, and adds each word to the phrase that ends just before it."""
    words = _without_typed_lines(words, rules)
    if not words:
        return []
    step = 2 * statistics.median(word.size for word in words)
    walls, widest = sorted(rules.down), _widest_blank(words)
    groups: list[list[Word]] = []
    open_at: defaultdict[int, list[list[Word]]] = defaultdict(list)
    for word in sorted(words, key=attrgetter("left")):
        levels = range(int((word.base - min(word.size, 4 * step)) // step), int(word.base // step) + 1)
        best, best_rank = None, (False, -1e9)
        for level in levels:
            open_at[level] = [group for group in open_at[level] if word.left - group[-1].right < 2 * word.size]
            for group in open_at[level]:
                rank = (group[-1].run == word.run, -abs(group[-1].base - word.base))
                if rank > best_rank and _follows(group[-1], word, walls, widest):
                    best, best_rank = group, rank
        if best is None:
            groups.append(best := [])
        elif _is_overprinted(best[-1], word):
            continue
        best.append(word)
        for level in levels:
            if not any(group is best for group in open_at[level]):
                open_at[level].append(best)
    return [phrase_of(group, is_mirrored) for group in groups]


def _widest_blank(words: Sequence[Word]) -> float:
    """Where the file does not say which gaps are blanks, the page's usual ones must."""
    gaps = (max(b.left - a.right, a.left - b.right) / b.size for a, b in itertools.pairwise(words) if a.base == b.base)
    blanks = sorted(gap for gap in gaps if _TOUCHING < gap < _WIDEST_BLANK)
    return max(0.45, 1.5 * blanks[len(blanks) // 3]) if len(blanks) > 8 else 0.45


def _without_typed_lines(words: Sequence[Word], rules: Rules) -> list[Word]:
    """Dashes that draw a line become a rule, and dots that lead to a figure become the gap that they bridge."""
    kept = []
    for word in words:
        if len(word.text) < 4 or (word.text[-1].isalnum() and ".." not in word.text):
            kept.append(word)
        elif _TYPED_RULE.fullmatch(word.text):
            rules.across.append(Rule(word.base - word.size / 3, word.left, word.right))
        elif leader := _LEADER.search(word.text):
            kept += [word.part(a, b) for a, b in ((0, leader.start()), (leader.end(), len(word.text))) if a < b]
        elif "___" in word.text and any(_is_written_on(word, other) for other in words):
            kept += [word.part(*found.span()) for found in re.finditer("[^_]+", word.text)]
        else:
            kept.append(word)
    return kept


def _is_written_on(blank: Word, word: Word) -> bool:
    return word is not blank and blank.left < word.right and word.left < blank.right and _is_level(blank, word)


def _is_level(a: Word | Phrase, b: Word | Phrase, share: float = 0.4) -> bool:
    shared = min(a.base, b.base) - max(a.base - CAPITALS * a.size, b.base - CAPITALS * b.size)
    return shared > share * CAPITALS * min(a.size, b.size)


def _follows(last: Word, word: Word, walls: list[Rule], widest: float) -> bool:
    size = max(last.size, word.size)
    gap = (word.left - last.right) / size
    may_be_raised = (
        -0.2 < gap < 0.45 and len(min(last, word, key=attrgetter("size")).text) <= 4 and last.size != word.size
    )
    if (last.base != word.base and not _is_level(last, word, 0 if may_be_raised else 0.4)) or size > 3 * min(
        last.size, word.size
    ):
        return False
    if gap < -0.4:
        return _is_overprinted(last, word)
    if last.run != word.run:
        if gap > _TOUCHING:
            return False
    elif gap > (max(_WIDEST_BLANK, widest) if word.run else widest):
        letters = [(each.right - each.left) / len(each.text) / size for each in (last, word)]
        is_typewritten = abs(letters[0] - letters[1]) < 0.01 and max(gap, 0.85) < 1.45 * letters[0] < 1.1
        if not is_typewritten:  # Its blanks are as wide as its letters.
            return False
    if gap > _TOUCHING and word.text[0].isdecimal() and _DECIMAL.fullmatch(last.text) and _DECIMAL.match(word.text):
        return False
    first = bisect.bisect_left(walls, (last.right - 0.05 * size,))
    between = walls[first : bisect.bisect_left(walls, (word.left + 0.05 * size,), first)]
    return not any(wall.start < word.base - size / 2 and word.base < wall.end for wall in between)


def _is_overprinted(last: Word, word: Word) -> bool:
    """Drawn twice, for bold type or a shadow."""
    return (
        word.right < last.right + 0.1 * word.size and word.text in last.text and word.left < last.right - word.size / 5
    )


def _touch(a: Word, b: Word) -> bool:
    return not (b.follows_blank and a.run == b.run) and b.left - a.right <= _TOUCHING * max(a.size, b.size)


def phrases_to_lines(phrases: Iterable[Phrase]) -> list[Line]:
    lines: list[Line] = []
    for phrase in sorted(phrases, key=lambda phrase: phrase.base - phrase.size / 3):
        if lines and (phrase.base == lines[-1][0].base or _is_level(min(lines[-1], key=_size), phrase, 0.45)):
            lines[-1].append(phrase)
        else:
            lines.append([phrase])
    return [sorted(line, key=attrgetter("left")) for line in lines]


def _size(phrase: Phrase) -> float:
    return phrase.size


def rejoined(line: Line) -> Line:
    """Joins the phrases that cannot be cells."""
    joined: Line = []
    for phrase in line:
        joined.append(phrase)
        if len(joined) > 1 and (count := _sign_group(joined[-3:]) or 2 * _is_one_sentence(joined[-2], phrase, line)):
            words = sorted((word for each in joined[-count:] for word in each.words), key=attrgetter("left"))
            joined[-count:] = [phrase_of(words, phrase.is_mirrored)]
    return joined


def _is_one_sentence(a: Phrase, b: Phrase, line: Line) -> bool:
    """Links and changes of font break a line into phrases, and so do the wide blanks of a justified one."""
    gap = (b.left - a.right) / a.size
    if not -_TOUCHING < gap < 5 or a.is_amount or b.is_amount:
        return False
    if gap < 0.5 and (a.is_long or b.is_long) and not a.is_figure:
        return True
    blanks = _blanks(a.words) + _blanks(b.words)
    if gap < 1.5 and len(blanks) > 1 and gap * a.size < 1.5 * statistics.median(blanks):
        return True
    words = sorted((word for phrase in line for word in phrase.words), key=attrgetter("left"))
    blanks = _blanks(words)
    is_even = len(blanks) > 1 and max(blanks) - min(blanks) < 0.05 * a.size
    return is_even and (words[0].run == words[-1].run != 0 or (len(blanks) > 2 and gap < 2 and b.text[0].islower()))


def _blanks(words: list[Word]) -> list[float]:
    return [b.left - a.right for a, b in itertools.pairwise(words) if not _touch(a, b)]


def _sign_group(phrases: Line) -> int:
    """How many of the last belong together: by a bullet, a range's dash, or a currency at the left of its cell."""
    *earlier, sign, phrase = phrases
    if len(sign.words) > 1 or len(sign.text) > 3:
        return 0
    follows_figure = any(it.is_figure and sign.left - it.right < _WIDEST_BLANK * sign.size for it in earlier)
    gap = (phrase.left - sign.right) / sign.size
    if sign.text in ("-", "–"):
        return 3 * (follows_figure and phrase.is_figure and gap < _WIDEST_BLANK)
    if sign.text in _BULLETS:
        return 2 * (not earlier and gap < 3)
    is_suffix = (
        follows_figure and not _CURRENCY.search(earlier[0].text) and sign.left - earlier[0].right < gap * sign.size
    )
    return 2 * bool(phrase.is_figure and _CURRENCY.fullmatch(sign.text) and not is_suffix)


def in_reading_order(line: Line) -> Line:
    """A line may run the other way than its page."""
    text = "".join(phrase.text for phrase in line) if len(line) > 1 else ""
    is_backward = not text.isascii() and is_right_to_left(text, line[0].is_mirrored)
    return line if is_backward == line[0].is_mirrored else line[::-1]


def top_of(phrases: Iterable[Phrase]) -> float:
    return min(phrase.top for phrase in phrases)


def base_of(phrases: Iterable[Phrase]) -> float:
    return max(phrase.base for phrase in phrases)


def gap_between(upper: Sequence[Phrase], lower: Sequence[Phrase]) -> float:
    return (top_of(lower) - base_of(upper)) / min(max(map(_size, upper)), max(map(_size, lower)))
