"""Reads one text, window by window, and keeps only the regressions' outputs."""

import time
from collections.abc import Iterator, Mapping
from dataclasses import dataclass, field, replace

import numpy as np

from localgen.extraction.call import ExtractionCall
from localgen.extraction.findings import Tree
from localgen.extraction.questions import FieldQuestion
from localgen.extraction.rounds import Pass, Rounds
from localgen.extraction.tagging.deciding import Decision
from localgen.extraction.tagging.fields import Fields
from localgen.extraction.tagging.tagger import TaggedText, Tagger, WindowStates, reader_for
from localgen.learning.features import WordStates, word_outputs
from localgen.learning.regression import Matrix
from localgen.learning.spans import TaggedSpan
from localgen.learning.texts import TextStates
from localgen.values import ValueReader

_WORDS_AT_ONCE = 64  # Their states still fit in the processor's cache.


@dataclass
class _Words:
    """What the tagger makes of a text's words."""

    windows: int
    outputs: dict[int, Matrix] = field(default_factory=dict)
    spans: list[TaggedSpan] | None = None

    def joined(self) -> Matrix | None:
        return np.concatenate([self.outputs[index] for index in range(self.windows)]) if self.outputs else None


class TaggingSetup:
    """What all texts of a call share. It weighs and decodes the words of several at once, when the first is wanted."""

    def __init__(self, call: ExtractionCall, tagger: Tagger) -> None:
        self.tagger, self.fields, self.cancel = tagger, Fields(call.plan), call.settings.cancel
        self.reader = reader_for(call.resources, self.fields, call.settings.system or "", call.kept)
        # The last digits of a product depend on the rows beside it.
        self._at_once = 0 if call.settings.deterministic else _WORDS_AT_ONCE
        self._unweighed: list[tuple[_Words, int, WordStates]] = []
        self._undecoded: list[_Words] = []

    def add(self, text: _Words, window: int, states: WordStates) -> None:
        self._unweighed.append((text, window, states))
        if sum(len(each.states) for _, _, each in self._unweighed) >= self._at_once:
            self._weigh()

    def spans(self, text: _Words) -> list[TaggedSpan]:
        if text.spans is None:
            self._weigh()
            texts, self._undecoded = self._undecoded, []
            for each, spans in zip(texts, self.tagger.spans([each.joined() for each in texts]), strict=True):
                each.spans = spans
        return text.spans or []

    def _weigh(self) -> None:
        waiting, self._unweighed = self._unweighed, []
        if waiting and (words := self.tagger.words):
            found = word_outputs([states for _, _, states in waiting], words.scaler, words.weights)
            for (text, window, _), outputs in zip(waiting, found, strict=True):
                text.outputs[window] = outputs
                self._undecoded += [text] * (len(text.outputs) == text.windows)


class Tagging(Pass):
    def __init__(self, setup: TaggingSetup, text: str, values: ValueReader) -> None:
        self._setup, self._values, self._started = setup, values, time.perf_counter()
        words = setup.tagger.words
        self._text = TaggedText.of(text, setup.reader, splits_figures=words is not None and words.splits_figures)
        super().__init__(len(self._text.windows), setup.cancel)
        self._words = _Words(self.window_count)
        self._parts: dict[int, TextStates] = {}

    def trees(self, asked: Mapping[FieldQuestion, Tree]) -> dict[FieldQuestion, Tree]:
        """`asked` holds the model's own answers."""
        tagger, fields, spans = self._setup.tagger, self._setup.fields, self._setup.spans(self._words)
        for_words, for_text = self._words.joined() if fields.of_items else None, None
        if tagger.texts and self._parts:
            for_text = tagger.texts.predict(TextStates.joined([part for _, part in sorted(self._parts.items())]))
        decision = Decision(tagger, fields, self._text, self._values, for_words, for_text, spans)
        trees = decision.trees(asked, tagger.asked)
        if kept := self._setup.reader.kept:
            kept.doubts[self._text.text] = decision.doubt(trees)
        return trees

    def _in_order(self) -> Iterator[Rounds[None]]:
        for index, window in enumerate(self._text.windows):
            if states := self._text.recalled(window):
                self._apply(index, states)
            else:
                yield self._read(index)

    def _apply(self, index: int, states: WindowStates) -> None:
        if states.words:
            self._setup.add(self._words, index, states.words)
        if states.whole:
            self._parts[index] = states.whole
        self.windows_read += 1

    def _read(self, index: int) -> Rounds[None]:
        window = self._text.windows[index]
        [reading] = yield [self._text.reading(window)]
        if reading is None:
            self.is_cancelled = True
            return
        self._apply(index, self._text.states(window, reading))
        self.prompt = self.prompt or reading.prompt.text
        self.usage = replace(
            self.usage,
            prompt_tokens=self.usage.prompt_tokens + len(reading.prompt.tokens),
            cached_tokens=self.usage.cached_tokens + (reading.query.reused or 0),
            forward_passes=self.usage.forward_passes + reading.stats.passes,
            first_token_seconds=self.usage.first_token_seconds or time.perf_counter() - self._started,
        )
