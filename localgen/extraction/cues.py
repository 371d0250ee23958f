"""The words of a field's name and description, as a sign of where in a text its value stands."""

import itertools
import math
import re
from collections.abc import Sequence

from localgen.extraction.spans import Span

_STEM = 5  # Letters that two forms of a word are taken to share: "governing" and "governed".
_NEAR = 200  # Characters.
_DESCRIPTION_WEIGHT = 0.4
_SATURATION = 1.5
_WORD = re.compile(r"[\u3040-\u9fff]{1,2}|[^\W\d_\u3040-\u9fff]+")
_LETTERS = re.compile(r"[^\W\d_]+")


def words_of(name: str, word: re.Pattern[str] = _WORD) -> list[str]:
    """By default, a run of Chinese or Japanese is cut into pairs, which stand in for its words."""
    return word.findall(re.sub(r"(?<=[a-z])(?=[A-Z])", " ", name).lower())


class Cues:
    def __init__(self, name: str, description: str) -> None:
        self.name = " ".join(words_of(name, _LETTERS))
        named = [word for word in words_of(name) if _tells(word)]
        described = [word for word in words_of(description) if _tells(word)]
        weights = dict.fromkeys(map(_pattern, described), _DESCRIPTION_WEIGHT) | dict.fromkeys(
            map(_pattern, named), 1.0
        )
        self._words = {re.compile(pattern, re.IGNORECASE): weight for pattern, weight in weights.items()}
        self._pairs = {
            re.compile(rf"{_pattern(first)}\w*\W{{0,3}}{_pattern(second)}", re.IGNORECASE): 1.0
            for first, second in itertools.pairwise(named)
        }

    def rank(self, text: str, windows: Sequence[Span]) -> list[float]:
        """How much each window speaks of the field, by BM25."""
        scores = [0.0] * len(windows)
        for pattern, weight in (self._words | self._pairs).items():
            counts = [len(pattern.findall(text, *window)) for window in windows]
            rarity = math.log(1 + len(windows) / (0.5 + sum(map(bool, counts))))
            scores = [
                score + weight * rarity * count / (count + _SATURATION)
                for score, count in zip(scores, counts, strict=True)
            ]
        return scores

    def nearness(self, text: str, span: Span) -> float:
        """From 0, where no cue is near the span, to 1, where all stand right beside it."""
        near = 0.0
        for pattern, weight in self._words.items():
            gaps = [
                span.start - found.end() for found in pattern.finditer(text, max(span.start - _NEAR, 0), span.start)
            ]
            if after := pattern.search(text, span.end, span.end + _NEAR):
                gaps.append(10 + 2 * (after.start() - span.end))  # A label more often comes first.
            near += weight * max(1 - min(gaps, default=_NEAR) / _NEAR, 0)
        return min(near / max(sum(weight for weight in self._words.values() if weight == 1), 1), 1)

    def is_label(self, quote: str) -> bool:
        """Whether the quote only names the field, as "Total:" does."""
        return bool(self.name) and words_of(quote) == words_of(self.name) and not any(map(str.isdigit, quote))


def _tells(word: str) -> bool:
    return len(word) > 2 or not word.isascii()


def _pattern(word: str) -> str:
    if "\u3040" <= word[0] <= "\u9fff":
        return word
    return rf"\b{word[: min(_STEM, max(len(word) - 1, 4))]}"
