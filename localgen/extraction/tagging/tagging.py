"""Reads one text, window by window, and keeps only the regressions' outputs."""

import time
from collections.abc import Iterator, Mapping
from dataclasses import replace

import numpy as np

from localgen.extraction.call import ExtractionCall
from localgen.extraction.findings import Tree
from localgen.extraction.questions import FieldQuestion
from localgen.extraction.rounds import Pass, Rounds
from localgen.extraction.tagging.deciding import Decision
from localgen.extraction.tagging.fields import Fields
from localgen.extraction.tagging.tagger import TaggedText, Tagger, WindowStates, reader_for
from localgen.learning.features import word_features
from localgen.learning.regression import Matrix
from localgen.learning.texts import TextStates
from localgen.values import ValueReader


class TaggingSetup:
    """What all texts of a call share."""

    def __init__(self, call: ExtractionCall, tagger: Tagger) -> None:
        self.tagger, self.fields, self.cancel = tagger, Fields(call.plan), call.settings.cancel
        self.reader = reader_for(call.resources, self.fields, call.settings.system or "", call.kept)


class Tagging(Pass):
    def __init__(self, setup: TaggingSetup, text: str, values: ValueReader) -> None:
        self._setup, self._values, self._started = setup, values, time.perf_counter()
        words = setup.tagger.words
        self._text = TaggedText.of(text, setup.reader, splits_figures=words is not None and words.splits_figures)
        super().__init__(len(self._text.windows), setup.cancel)
        self._for_words: dict[int, Matrix] = {}
        self._parts: dict[int, TextStates] = {}

    def trees(self, asked: Mapping[FieldQuestion, Tree]) -> dict[FieldQuestion, Tree]:
        """`asked` holds the model's own answers."""
        tagger, fields, order = self._setup.tagger, self._setup.fields, range(self.window_count)
        for_words = np.concatenate([self._for_words[index] for index in order]) if self._for_words else None
        for_text = None
        if tagger.texts and self._parts:
            for_text = tagger.texts.predict(TextStates.joined([self._parts[index] for index in order]))
        decision = Decision(tagger, fields, self._text, self._values, for_words, for_text)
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
        if (words := self._setup.tagger.words) and states.words:
            self._for_words[index] = word_features(states.words, words.scaler) @ words.weights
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
