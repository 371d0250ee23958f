"""What examples have taught, as plain data that can be saved; and how a text is laid before the model."""

import re
from collections.abc import Hashable, Iterator, Sequence
from dataclasses import dataclass, field
from functools import partial
from typing import Any, NamedTuple

import numpy as np

from localgen.decoding.request import ModelResources
from localgen.extraction.spans import Span, word_edges
from localgen.extraction.tables.lessons import Lesson
from localgen.extraction.tagging.fields import Field, Fields
from localgen.extraction.tagging.grouping import ItemLayout
from localgen.extraction.windows import cut
from localgen.learning.blend import Blend
from localgen.learning.features import Scaler, WordStates, word_forms
from localgen.learning.fits import Fit
from localgen.learning.kept import Kept
from localgen.learning.reading import Reader, TextReading
from localgen.learning.regression import Matrix
from localgen.learning.spans import SpanModel, TaggedSpan
from localgen.learning.texts import TextRegression, TextStates

_LONGEST_PREAMBLE = 1500  # Characters.


@dataclass(frozen=True)
class WordTagger:
    scaler: Scaler
    weights: Matrix
    """Three columns for each quoted field, and then those of the choices in items."""
    spans: SpanModel
    splits_figures: bool
    """Whether a value may begin or end between a figure and a letter, as in "5kg"."""
    least: list[float]
    """For each quoted field, the probability from which a span is taken."""
    layouts: dict[str, ItemLayout]


@dataclass(frozen=True, eq=False, repr=False)
class Tagger(Fit):
    words: WordTagger | None
    texts: TextRegression | None
    blends: dict[str, Blend]
    """For the choices about a whole text."""
    asked: dict[str, float]
    """How much the model's own answer counts, by the field's pointer. It is alone for a field that is not here."""
    shown: list[tuple[str, Any]]
    """The examples for the prompts, if any field is asked for."""
    tables: dict[str, Lesson] = field(default_factory=dict)
    """By the list's pointer."""

    def spans(self, texts: Sequence[Matrix | None]) -> list[list[TaggedSpan]]:
        """From the outputs for each text's words. Many texts take little longer than one."""
        if self.words is None:
            return [[] for _ in texts]
        count = len(self.words.least)
        by_tag = [each[:, : 3 * count].reshape(-1, count, 3) for each in texts if each is not None]
        found = iter(self.words.spans.spans(by_tag))
        return [[] if each is None else next(found) for each in texts]


class WordWindow(NamedTuple):
    """A window, with the words that it holds and those that it speaks for. The others give it context."""

    span: Span
    words: range
    own: range


class WindowStates(NamedTuple):
    """Those that the fields need."""

    words: WordStates | None
    whole: TextStates | None


class TaggedText:
    """A text's words, and the windows in which the model reads them."""

    def __init__(self, text: str, reader: Reader, *, splits_figures: bool) -> None:
        self.text, self._reader = text, reader
        self.starts, self.ends = word_edges(text, splits_figures=splits_figures)
        self._forms = word_forms(text, self.starts, self.ends) if len(self.starts) else None
        self.windows = list(self._windows(cut(text, reader.room, reader.resources.tokenizer.count)))

    @classmethod
    def of(cls, text: str, reader: Reader, *, splits_figures: bool) -> "TaggedText":
        make = partial(cls, text, reader, splits_figures=splits_figures)
        return reader.kept.made(("words", text, splits_figures), make, 8 * len(text)) if reader.kept else make()

    def reading(self, window: WordWindow) -> TextReading:
        return TextReading(self._reader, self.text[slice(*window.span)])

    def recalled(self, window: WordWindow) -> WindowStates | None:
        return self._reader.kept.get(self._key(window)) if self._reader.kept else None

    def states(self, window: WordWindow, reading: TextReading, *, is_example: bool = False) -> WindowStates:
        reader = self._reader
        words = self._word_states(window, reading) if reader.words else None
        states = WindowStates(words, TextStates.of(reading) if reader.whole else None)
        if reader.kept:
            size = sum(part[0].nbytes + part[1].nbytes for part in states if part)
            reader.kept.put(self._key(window), states, size, is_example=is_example)
        return states

    def _key(self, window: WordWindow) -> Hashable:
        """Splitting figures changes the words of few texts, and the others keep their states."""
        return self.text, len(self.starts), window.span

    def _word_states(self, window: WordWindow, reading: TextReading) -> WordStates:
        assert self._forms is not None
        words, (start, end) = slice(window.words.start, window.words.stop), window.span
        starts, ends = self.starts[words].clip(min=start) - start, self.ends[words].clip(max=end) - start
        own = range(window.own.start - words.start, window.own.stop - words.start)
        return WordStates(reading.words(starts, ends), self._forms[words], own)

    def words_in(self, span: Span) -> range:
        """Those that overlap it."""
        return range(np.searchsorted(self.ends, span.start, "right"), np.searchsorted(self.starts, span.end))

    def _windows(self, spans: Sequence[Span]) -> Iterator[WordWindow]:
        first = 0
        for span, following in zip(spans, [*spans[1:], None], strict=True):
            middle = span.end if following is None else (following.start + span.end + 1) // 2
            if own := range(first, np.searchsorted(self.starts, middle)):
                yield WordWindow(span, self.words_in(span), own)
                first = own.stop


def reader_for(resources: ModelResources, fields: Fields, system: str, kept: Kept | None = None) -> Reader:
    """A model that has read what is wanted gives states that tell more of it."""
    named: list[Field] = [*fields.quotes, *fields.of_items, *fields.of_texts]
    names = [re.sub(r"[\W_]+", " ", each.name.rpartition("*/")[2]).strip() for each in named]
    notes = [
        f"{name} ({each.slot.description})" if each.slot.description else name
        for name, each in zip(names, named, strict=True)
    ]
    longest = min(_LONGEST_PREAMBLE, resources.backend.context // 4)
    preamble = f"{system}\nFields: {', '.join(notes)}".strip()[:longest]
    return Reader(resources, f"{preamble}\n\nText:", words=bool(fields.quotes), whole=bool(fields.of_texts), kept=kept)
