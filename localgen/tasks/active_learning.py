"""Teaching a task row by row: a new fit after each, answers that can be scored, and the row to check next."""

import contextlib
import re
import threading
import unicodedata
from collections import OrderedDict, defaultdict
from collections.abc import Generator, Iterable, Mapping, Sequence
from typing import Any, TypeAlias

from localgen.decoding.results import Result
from localgen.documents import Document
from localgen.errors import LocalgenError
from localgen.extraction.combining import MANY
from localgen.generation import Model
from localgen.learning.kept import Kept
from localgen.learning.texts import evenly
from localgen.store.progress import ProgressCallback
from localgen.tables.example_files import Example, read_examples
from localgen.tasks.outcomes import RowOutcome
from localgen.tasks.task import Answers, Task, TaskSource, digest
from localgen.tasks.teaching import varied

Source: TypeAlias = TaskSource | LocalgenError
HeldOut: TypeAlias = Generator[tuple[int, Result[Any] | LocalgenError], None, None]

FOLDS = 5
MEMORY = 512 << 20

_MOST_FITS, _LARGEST_KEPT_FIT = 48, 200  # The second counts examples.
_MOST_COMPARED = 500
_FAMILIAR = 0.3  # What a text of known words is worth; one of new words is worth 1 more.
_WORD = re.compile(r"\w+")


class ActiveLearner:
    """Reads each text once, and keeps up to `memory` bytes of the model's states. It serves one call at a time.

    Examples are pairs of a text and its right answer, in the order in which they were checked.
    """

    def __init__(
        self, task: Task, model: Model, *, memory: int = MEMORY, progress: ProgressCallback | None = None
    ) -> None:
        self.model, self._kept, self._progress = model, Kept(memory), progress
        self.own_answers = self._kept.own_answers
        """By text: what the model extracts with no examples. It is slow to get, so it may be stored and put back."""
        self.lacks_states = task.method != "generate" and not model._gives_states()
        self.learns = task.method != "generate" and not self.lacks_states
        """Otherwise the examples are at best shown in the prompt, and every answer takes as long as the first."""
        self.task = task.replace(examples=None, test=None, prompt="")
        self._document = task.document
        self._fits: OrderedDict[str, Task] = OrderedDict()

    def taught(self, examples: Iterable[Any], cancel: threading.Event | None = None) -> Task:
        """The task with these examples and its fit to them, to be saved or run. It gives the answers of `answer`."""
        return self._taught(examples, cancel).replace(kept=None, cancel=None)

    def answer(
        self, sources: Iterable[Source], examples: Iterable[Any], cancel: threading.Event | None = None
    ) -> Answers:
        """As `Task.run` with these examples."""
        return self._taught(examples, cancel).answer(self.model, map(self._read, sources))

    def held_out(
        self, sources: Sequence[Source], examples: Iterable[Any], cancel: threading.Event | None = None
    ) -> HeldOut:
        """Each source's index with its answer, from a whole new fit that has seen neither its text nor a twin."""
        known, documents = read_examples(examples), list(map(self._read, sources))
        keys = [twin_key(each.text) for each in known]
        checked = dict.fromkeys(key for key, each in zip(keys, known, strict=True) if not each.labelled_by)
        folds = dict.fromkeys(keys, FOLDS) | {key: count % FOLDS for count, key in enumerate(checked)}
        groups = defaultdict[int | None, list[int]](list)
        for index, document in enumerate(documents):
            groups[folds.get(twin_key(document.text)) if isinstance(document, Document) else None].append(index)
        for fold, indexes in groups.items():
            if cancel is not None and cancel.is_set():
                return
            task = self._taught([each for key, each in zip(keys, known, strict=True) if folds[key] != fold], cancel)
            with contextlib.closing(task.answer(self.model, (documents[index] for index in indexes))) as results:
                yield from zip(indexes, results, strict=False)

    def read_ahead(self, sources: Iterable[Source], example: Any, cancel: threading.Event | None = None) -> None:
        """Spares the first example the wait for every text's states. Any valid pair will do, and it teaches nothing."""
        for _ in self.answer(sources, [example], cancel):
            pass

    def doubt(self, text: str, outcome: RowOutcome) -> float:
        """How much there is to learn from a text that has just been given this outcome."""
        return self._kept.doubts.get(text, 1 - (outcome.confidence or {}).get("", 0.0))

    def _taught(self, examples: Iterable[Any], cancel: threading.Event | None) -> Task:
        known: list[Example] = read_examples(examples)
        self._kept.doubts.clear()
        key = digest([(*each, each.labelled_by) for each in known])
        if (task := self._fits.pop(key, None)) is None:
            task = self.task.replace(examples=known, kept=self._kept if self.learns else None, cancel=cancel)
            task = task.learn(self.model, progress=self._progress) if known and self.learns else task
        if len(known) <= _LARGEST_KEPT_FIT:
            self._fits[key] = task
        if len(self._fits) > _MOST_FITS:
            self._fits.popitem(last=False)
        return task.replace(cancel=cancel)

    def _read(self, source: Source) -> Document | LocalgenError:
        return source if isinstance(source, Document | LocalgenError) else self._document(source)


def needs_own_answers(task: Task, examples: int) -> bool:
    """Whether a fit to so many is weighed against what the model answers to them unaided."""
    return task.method == "extract" and examples < MANY


def most_telling(doubts: Mapping[str, float], checked: Iterable[str]) -> list[str]:
    """Of these texts, with the doubt about each, those to check next come first. Twins of checked ones are left out."""
    texts = list(checked)
    known, words = set(map(twin_key, texts)), {word for text in texts for word in _WORD.findall(text.casefold())}

    def worth(text: str) -> float:
        """Doubt alone dwells on a few hard cases while whole kinds of text are still unseen."""
        own = _WORD.findall(text.casefold())
        return doubts[text] * (_FAMILIAR + sum(word not in words for word in own) / max(len(own), 1))

    ranked = sorted((text for text in doubts if twin_key(text) not in known), key=worth, reverse=True)
    if known or not ranked:
        return ranked
    typical = [each.text for each in varied(map(Document, evenly(ranked, _MOST_COMPARED)), 1)]
    return list(dict.fromkeys([*typical, *ranked]))


def twin_key(text: str) -> str:
    """The same for texts that differ only in case, blanks and signs."""
    return "".join(filter(str.isalnum, unicodedata.normalize("NFKC", text).casefold())) or text
