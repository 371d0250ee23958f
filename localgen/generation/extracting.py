"""Runs the extractions from any number of texts, with the questions of several windows in shared batches."""

import contextlib
import os
import threading
from collections import deque
from collections.abc import Callable, Generator, Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import Any, TypeAlias

from localgen.decoding.options import Settings
from localgen.decoding.results import Result
from localgen.documents import Document, read_document
from localgen.errors import GenerationError, InputError, LocalgenError
from localgen.extraction.call import ExtractionCall
from localgen.extraction.extraction import Extraction, Rounds
from localgen.runtime.jobs import Job, Work
from localgen.store.progress import Progress, ProgressCallback

Source: TypeAlias = str | os.PathLike[str] | Document
Outcome: TypeAlias = Result[Any] | LocalgenError
Submit: TypeAlias = Callable[[Work[Any], Settings], Job[Any]]

_BATCHES_AHEAD = 3


@dataclass(eq=False)
class _Text:
    extraction: Extraction | None
    error: LocalgenError | None = None

    @property
    def is_done(self) -> bool:
        return self.error is not None or self.extraction is None or self.extraction.is_done


def extract_one(call: ExtractionCall, submit: Submit, source: Source, progress: ProgressCallback | None) -> Result[Any]:
    name, reported = Path(source).name if isinstance(source, os.PathLike) else "", -1

    def report(extraction: Extraction) -> None:
        nonlocal reported
        done = (
            extraction.window_count if extraction.is_done and not extraction.is_cancelled else extraction.windows_read
        )
        if progress is not None and done > reported:
            progress(Progress("extract", name, reported := done, extraction.window_count))

    [outcome] = _Extractions(call, submit, report).run(iter([source]))
    if isinstance(outcome, LocalgenError):
        raise outcome
    return outcome


def extract_each(
    call: ExtractionCall,
    submit: Submit,
    sources: Iterator[Source],
    progress: ProgressCallback | None,
    total: int | None,
) -> Generator[Outcome, None, None]:
    with contextlib.closing(_Extractions(call, submit, lambda _: None).run(sources)) as outcomes:
        for done, outcome in enumerate(outcomes, 1):
            if progress is not None:
                progress(Progress("extract", "", done, total))
            yield outcome


class _Extractions:
    def __init__(self, call: ExtractionCall, submit: Submit, on_window: Callable[[Extraction], None]) -> None:
        self._call, self._submit, self._on_window = call, submit, on_window
        self._most_jobs = _BATCHES_AHEAD * call.resources.backend.parallel
        self._texts: deque[_Text] = deque()
        self._rounds: deque[tuple[_Text, Rounds, list[Job[Any]]]] = deque()

    def run(self, sources: Iterator[Source]) -> Generator[Outcome, None, None]:
        """An outcome for each source, in order. Once `cancel` is set, no more sources are read."""
        try:
            has_more = True
            while has_more or self._texts:
                while self._texts and self._texts[0].is_done:
                    if (text := self._texts.popleft()).extraction and not text.error:
                        self._on_window(text.extraction)
                    yield _outcome(text)
                if self._has_room() and self._ask():
                    continue
                if self._texts and self._texts[0].is_done:
                    continue
                if has_more and self._has_room() and len(self._texts) < self._most_jobs:
                    has_more = self._begin(sources)
                elif self._rounds:
                    self._collect()
        finally:
            for _, _, jobs in reversed(self._rounds):
                for job in jobs:
                    job.abandon()

    def _has_room(self) -> bool:
        """Two windows at the least, so that the batch is not empty between one and the next."""
        return len(self._rounds) < 2 or sum(len(jobs) for _, _, jobs in self._rounds) < self._most_jobs

    def _begin(self, sources: Iterator[Source]) -> bool:
        cancel = self._call.settings.cancel
        for source in sources:
            try:
                extraction = Extraction(self._call, _document(source, cancel))
                self._texts.append(_Text(extraction))
                self._on_window(extraction)
            except LocalgenError as error:
                self._texts.append(_Text(None, error))
            return cancel is None or not cancel.is_set()
        return False

    def _ask(self) -> bool:
        for text in self._texts:
            if text.extraction and not text.is_done and (rounds := text.extraction.next_window()):
                self._advance(text, rounds, None)
                return True
        return False

    def _collect(self) -> None:
        text, rounds, jobs = self._rounds[0]
        if text.extraction and not text.is_done:
            self._advance(text, rounds, jobs)
            self._on_window(text.extraction)
        for job in self._rounds.popleft()[2]:
            if not job.done:
                job.abandon()

    def _advance(self, text: _Text, rounds: Rounds, jobs: list[Job[Any]] | None) -> None:
        try:
            works = next(rounds) if jobs is None else rounds.send([job.result() for job in jobs])
            self._rounds.append((text, rounds, started := list[Job[Any]]()))
            for work in works:
                started.append(self._submit(work, self._call.settings))
        except StopIteration:
            pass
        except LocalgenError as error:
            text.error = error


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
