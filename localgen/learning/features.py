"""From hidden states and spelling to the rows of a regression. Nothing here depends on a language."""

import math
import re
import zlib
from collections.abc import Sequence
from dataclasses import dataclass
from functools import lru_cache
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from localgen.learning.reading import Offsets, States, unit, widened
from localgen.learning.regression import Matrix

_WIDEST = 1024  # Wider states are folded, since a fit's memory grows as the square of its features.
_SAMPLED = 4096
_FORMS, _GRAMS = 256, 4096  # Buckets that forms and runs of bytes are hashed into.
_SPELT = 6000  # Bytes of a text.
# The share of each part in the likeness of two words.
_OWN, _NEXT_TOKEN, _BEFORE, _AFTER, _FORM, _INTERCEPT = map(math.sqrt, (0.25, 0.25, 0.125, 0.125, 0.15, 0.1))
# The parts of a row: which of a word's states, the words that get it and those that give it, and its share.
_SAME, _EARLIER, _LATER = np.s_[:, :], np.s_[1:, :-1], np.s_[:-1, 1:]
_PARTS = ((0, _SAME, _OWN), (1, _SAME, _OWN), (2, _SAME, _NEXT_TOKEN), (1, _EARLIER, _BEFORE), (1, _LATER, _AFTER))
_CELL_END = re.compile(r"[|\t]")


@dataclass(frozen=True)
class Scaler:
    """A few dimensions of a hidden state are huge whatever the text. This gives all the same say."""

    mean: Matrix
    deviation: Matrix

    @classmethod
    def of(cls, states: Sequence[States]) -> "Scaler":
        step = max(sum(map(len, states)) // _SAMPLED, 1)
        sample = np.concatenate([each[index % step :: step] for index, each in enumerate(states)], dtype=np.float32)
        variance = sample.var(axis=0)
        # Few rows tell a dimension's spread badly.
        usual = variance.mean(axis=-1, keepdims=True) / len(sample) + np.float32(1e-10)
        return cls(sample.mean(axis=0), np.sqrt(variance + usual))

    def __call__(self, states: States) -> Matrix:
        scaled = widened(states)
        scaled -= self.mean
        scaled /= self.deviation
        width = scaled.shape[-1]
        if width > _WIDEST:
            scaled = np.add.reduceat(scaled, np.arange(_WIDEST) * width // _WIDEST, axis=-1)
        return unit(scaled, out=scaled)


class WordStates(NamedTuple):
    """A run of words."""

    states: States
    forms: NDArray[np.uint8]
    own: range
    """Those that get a row. The rest are only their neighbours."""


def word_features(words: WordStates, scaler: Scaler) -> Matrix:
    """The model reads from left to right, so a word's own state lacks what its neighbours' add."""
    scaled = scaler(words.states)
    parts = np.zeros((len(scaled), len(_PARTS), scaled.shape[-1]), np.float32)
    for index, (state, (to, of), share) in enumerate(_PARTS):
        np.multiply(scaled[of, state], share, out=parts[to, index])
    return np.hstack([parts.reshape(len(parts), -1), _form_rows(words.forms)])[words.own.start : words.own.stop]


def word_outputs(runs: Sequence[WordStates], scaler: Scaler, weights: Matrix) -> list[Matrix]:
    """`word_features(run, scaler) @ weights` for each run, in a few products and without making the rows."""
    scaled, ends = scaler(np.concatenate([run.states for run in runs])), np.cumsum([len(run.states) for run in runs])
    *by_part, by_form = np.split(weights, scaled.shape[-1] * np.arange(1, len(_PARTS) + 1))
    outputs = _form_rows(np.concatenate([run.forms for run in runs])) @ by_form
    for (state, (to, of), share), own in zip(_PARTS, by_part, strict=True):
        product = (scaled[:, state] @ own)[of] * share
        if to != of:
            product[ends[:-1] - 1] = 0  # The runs are not each other's neighbours.
        outputs[to] += product
    return [each[run.own.start : run.own.stop] for run, each in zip(runs, np.split(outputs, ends[:-1]), strict=True)]


def _form_rows(forms: NDArray[np.uint8]) -> Matrix:
    rows = np.zeros((len(forms), _FORMS + 1), np.float32)
    rows[np.arange(len(forms))[:, None], forms] = _FORM / np.sqrt(forms.shape[1])
    rows[:, -1] = _INTERCEPT
    return rows


def word_forms(text: str, starts: Offsets, ends: Offsets) -> NDArray[np.uint8]:
    """For each word, hashes of its shape, of the gaps and shapes beside it, and of its column's place and heading."""
    shapes = ["", *(_shape(text[start:end]) for start, end in zip(starts.tolist(), ends.tolist(), strict=True)), ""]
    between = (text[end:start] for end, start in zip(ends.tolist(), starts[1:].tolist(), strict=False))
    gaps = ["\n", *("\n" if "\n" in gap else "\t" if "\t" in gap else gap[:2] for gap in between), "\n"]
    breaks = np.array([-1, *(found.start() for found in re.finditer("\n", text)), len(text)])
    cells, lines = np.array([found.start() for found in _CELL_END.finditer(text)]), np.searchsorted(breaks, starts)
    before, at, after = (np.searchsorted(cells, each) for each in (breaks[lines - 1], starts, breaks[lines]))
    headings, rows = _headings(text), []
    for index, (left, right) in enumerate(zip((at - before).tolist(), (after - at).tolist(), strict=True)):
        previous, own, following = shapes[index : index + 3]
        gap, next_gap = gaps[index : index + 2]
        heading = headings[lines[index] - 1][left]
        column = (f"<{left}", f">{right}", f"<>{left} {right}", *[heading] * 3) if left or right else ("",) * 6
        forms = (f"={own}", f"[{gap}", f"]{next_gap}", gap + own, own + next_gap, previous + gap, next_gap + following)
        rows.append([_bucket(place, form) for place, form in enumerate(forms + column)])
    return np.array(rows, np.uint8)


def _headings(text: str) -> list[list[str]]:
    """For each line, the cells of the first of the run of lines that have as many."""
    found: list[list[str]] = []
    for cells in (_CELL_END.split(line.casefold()) for line in text.split("\n")):
        found.append(found[-1] if found and len(found[-1]) == len(cells) else list(map(str.strip, cells)))
    return found


def gram_counts(text: str) -> NDArray[np.uint8]:
    """How often the text has each run of three to five bytes, hashed."""
    data = np.frombuffer(
        f" {' '.join(text[:_SPELT].casefold().split())} ".encode(errors="replace")[:_SPELT], np.uint8
    ).astype(np.uint32)
    counts, hashes = np.zeros(_GRAMS, np.intp), data
    for length in range(2, 6):
        hashes = (hashes[:-1] * np.uint32(0x9E3779B1) + data[length - 1 :]) * np.uint32(0x85EBCA6B)
        if length > 2:
            counts += np.bincount((hashes >> 16) % _GRAMS, minlength=_GRAMS)
    return counts.clip(max=255).astype(np.uint8)


@lru_cache(maxsize=1 << 14)
def _shape(word: str) -> str:
    """For "Ada" it is "Xx", and for "12.50" "9.9"."""
    kinds = ("9" if each.isdigit() else "X" if each.isupper() else "x" if each.isalpha() else each for each in word)
    return re.sub(r"(.)\1+", r"\1", "".join(kinds))


@lru_cache(maxsize=1 << 14)
def _bucket(place: int, form: str) -> int:
    return zlib.crc32(f"{place}{form}".encode(errors="replace")) % _FORMS
