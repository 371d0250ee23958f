"""Runs the extractions from any number of texts, with the questions of several windows in shared batches."""

import contextlib
import os
import threading
from collections import deque
from collections.abc import Callable, Generator, Iterator, Sequence
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from typing import Any, TypeAlias

from localgen.decoding.options import Settings
from localgen.decoding.results import Result
from localgen.documents import Document, read_document
from localgen.errors import GenerationError, InputError, LocalgenError
from localgen.extraction.call import ExtractionCall
from localgen.extraction.combining import learn
from localgen.extraction.extraction import Extraction, Extractor
from localgen.extraction.rounds import Pass, Rounds
from localgen.extraction.tagging.tagger import Tagger
from localgen.generation.learning import Cancelled, Learner, reporting
from localgen.learning.reading import Run
from localgen.runtime.jobs import Job
from localgen.store.progress import Progress, ProgressCallback

Source: TypeAlias = str | os.PathLike[str] | Document
Outcome: TypeAlias = Result[Any] | LocalgenError

_BATCHES_AHEAD = 3
_RECALLED_AHEAD = 128


@dataclass(eq=False)
class _Text:
    passes: Sequence[Pass] = ()
    extraction: Extraction | None = None
    error: LocalgenError | None = None

    @property
    def is_done(self) -> bool:
        return self.error is not None or all(each.is_done for each in self.passes)


def tagger_for(call: ExtractionCall, learner: Learner, progress: ProgressCallback | None = None) -> Tagger | None:
    """What the call's examples teach, if it has any. Raises Cancelled."""
    if isinstance(call.fit, Tagger):
        return call.fit
    if (key := call.key()) is None:
        return None

    def finish(passes: Sequence[Pass]) -> None:
        for text in _Batches(learner, call.settings).run(partial(_Text, [each]) for each in passes):
            if text.error is not None:
                raise text.error
        if not all(each.is_done and not each.is_cancelled for each in passes):
            raise Cancelled

    def learnt(run: Run) -> Tagger:
        examples = call.examples
        return learn(call, examples, run, finish, reporting(progress, len(examples)))

    return learner.learnt(key, learnt, call.settings)


def extract_one(
    extractor: Extractor, learner: Learner, source: Source, progress: ProgressCallback | None
) -> Result[Any]:
    name, reported = Path(source).name if isinstance(source, os.PathLike) else "", -1

    def report(text: _Text) -> None:
        nonlocal reported
        total = sum(each.window_count for each in text.passes)
        done = sum(
            each.window_count if each.is_done and not each.is_cancelled else each.windows_read for each in text.passes
        )
        if progress is not None and done > reported:
            progress(Progress("extract", name, reported := done, total))

    [text] = _Batches(learner, extractor.call.settings, report).run(iter([partial(_begun, extractor, source)]))
    if isinstance(outcome := _outcome(text), LocalgenError):
        raise outcome
    return outcome


def extract_each(
    extractor: Extractor,
    learner: Learner,
    sources: Iterator[Source],
    progress: ProgressCallback | None,
    total: int | None,
) -> Generator[Outcome, None, None]:
    batches, begun = _Batches(learner, extractor.call.settings), (partial(_begun, extractor, each) for each in sources)
    with contextlib.closing(batches.run(begun, _RECALLED_AHEAD if extractor.call.kept else 0)) as texts:
        for done, outcome in enumerate(map(_outcome, texts), 1):
            if progress is not None:
                progress(Progress("extract", "", done, total))
            yield outcome


class _Batches:
    def __init__(
        self, learner: Learner, settings: Settings, on_window: Callable[[_Text], None] = lambda _: None
    ) -> None:
        self._submit, self._settings, self._on_window = learner.submit, settings, on_window
        self._most_jobs = _BATCHES_AHEAD * learner.scheduler.backend.parallel
        self._texts: deque[_Text] = deque()
        self._rounds: deque[tuple[_Text, Rounds[None], list[Job[Any]]]] = deque()

    def run(self, texts: Iterator[Callable[[], _Text]], ahead: int = 0) -> Generator[_Text, None, None]:
        """Yields each when it is done, in order. Once `cancel` is set, no more are begun.

        Texts that are done together are decoded together, so up to `ahead` wait for others that need no model either.
        """
        try:
            has_more = True
            while has_more or self._texts:
                while self._texts and self._texts[0].is_done:
                    if not (text := self._texts.popleft()).error:
                        self._on_window(text)
                    yield text
                if self._has_room() and self._ask():
                    continue
                if self._texts and self._texts[0].is_done:
                    continue
                if has_more and self._has_room() and len(self._texts) < self._most_jobs:
                    has_more = self._begin(texts)
                    while has_more and len(self._texts) < ahead and not self._rounds and self._needs_no_model():
                        has_more = self._begin(texts)
                elif self._rounds:
                    self._collect()
        finally:
            for _, _, jobs in reversed(self._rounds):
                for job in jobs:
                    job.abandon()

    def _has_room(self) -> bool:
        """Two windows at the least, so that the batch is not empty between one and the next."""
        return len(self._rounds) < 2 or sum(len(jobs) for _, _, jobs in self._rounds) < self._most_jobs

    def _begin(self, texts: Iterator[Callable[[], _Text]]) -> bool:
        for begin in texts:
            try:
                self._texts.append(begin())
                self._on_window(self._texts[-1])
            except LocalgenError as error:
                self._texts.append(_Text(error=error))
            cancel = self._settings.cancel
            return cancel is None or not cancel.is_set()
        return False

    def _needs_no_model(self) -> bool:
        """Of the newest text."""
        text = self._texts[-1]
        self._ask_about(text)
        return text.is_done

    def _ask(self) -> bool:
        return any(map(self._ask_about, self._texts))

    def _ask_about(self, text: _Text) -> bool:
        for each in () if text.error else text.passes:
            if rounds := each.next_window():
                self._advance(text, rounds, None)
                return True
        return False

    def _collect(self) -> None:
        text, rounds, jobs = self._rounds[0]
        if not text.is_done:
            self._advance(text, rounds, jobs)
            self._on_window(text)
        for job in self._rounds.popleft()[2]:
            if not job.done:
                job.abandon()

    def _advance(self, text: _Text, rounds: Rounds[None], jobs: list[Job[Any]] | None) -> None:
        try:
            works = next(rounds) if jobs is None else rounds.send([job.result() for job in jobs])
            self._rounds.append((text, rounds, started := list[Job[Any]]()))
            for work in works:
                started.append(self._submit(work, self._settings))
        except StopIteration:
            pass
        except LocalgenError as error:
            text.error = error


def _begun(extractor: Extractor, source: Source) -> _Text:
    extraction = Extraction(extractor, _document(source, extractor.call.settings.cancel))
    return _Text(extraction.passes, extraction)


def _outcome(text: _Text) -> Outcome:
    try:
        if text.error is None and text.extraction is not None:
            return text.extraction.result()
    except LocalgenError as error:
        return error
    assert text.error is not None
    return text.error


def _document(source: object, cancel: threading.Event | None) -> Document:
    if isinstance(source, str):
        return Document(source)
    if isinstance(source, os.PathLike):
        try:
            return read_document(source, cancel=cancel)
        except InputError:
            if cancel is None or not cancel.is_set():
                raise
            return Document("")  # Its extraction ends as cancelled.
    if not isinstance(source, Document):
        raise GenerationError(f"the source must be a text or a pathlib.Path, not {source!r:.40}")
    return source
