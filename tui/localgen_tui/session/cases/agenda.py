"""What the table lacks, in the order in which a person wants it, put to an `ActiveLearner` on the model's thread."""

import contextlib
import threading
from collections.abc import Callable, Hashable, Iterator, Sequence
from typing import Any

import localgen
from localgen.evaluation import Scorecard
from localgen.evaluation.learning_curve import learning_curve
from localgen.tasks.active_learning import ActiveLearner, twin_key
from localgen_tui.session.cases.answers import CaseAnswer, Outcome, tokens_to_keep
from localgen_tui.session.cases.case import Case
from localgen_tui.session.cases.standings import Review

Answered = tuple[Case, CaseAnswer, "list[localgen.Token]"]

_MOST_ASKED_AT_ONCE = 1500  # Characters. Cases that share batches end together, and a correction waits for them.


class _Either(threading.Event):
    def __init__(self, *events: threading.Event) -> None:
        super().__init__()
        self._events = events

    def is_set(self) -> bool:
        return any(event.is_set() for event in self._events)


class Agenda:
    """It copies what it needs of the review, which goes on changing."""

    def __init__(self, review: Review, in_sight: Sequence[Case]) -> None:
        self.is_outdated = threading.Event()
        """Set when a label changes."""
        self._job, self._examples, self._bases = review.job, review.examples, (review.basis, review.held_out_basis)
        pending = review.pending()
        if waiting := [case for case in pending if (case.labels or case.proposed) and not review.is_checked(case)]:
            pending = waiting  # They teach once the model has filled their other fields.
        ahead = set(in_sight)
        pending.sort(key=lambda case: case not in ahead)
        self._documents = {case: review.prompt(case) for case in pending}
        self._checked = [case for case in pending if review.examples and review.is_checked(case)]
        rest = [case for case in pending if not (review.examples and review.is_checked(case))]
        self._answered = [case for case in rest if review.answer(case)]
        self._unanswered = [case for case in rest if not review.answer(case)]
        self.count, self.to_update = len(pending), len(self._answered)
        answers = ((case, review.answer(case)) for case in (() if pending or review.examples else review.cases))
        self._samples = [
            (review.document(case), answer.outcome.value)
            for case, answer in answers
            if answer and answer.outcome.finish_reason == "complete"
        ]
        self._scored: dict[Hashable, tuple[localgen.Document, Any]] = {
            case.id: (review.document(case), example.value)
            for case in review.cases
            if review.is_checked(case) and (example := review.example(case))
        }

    def answers(self, learner: ActiveLearner, stop: threading.Event) -> Iterator[Answered]:
        either, seen = _Either(stop, self.is_outdated), {twin_key(each.text) for each in self._examples}

        def answered(case: Case, result: Outcome, *, is_held_out: bool = False) -> Answered:
            text = getattr(self._documents[case], "text", "")
            has_seen = not is_held_out and twin_key(text) in seen
            answer = CaseAnswer.of(result, learner, text, self._bases[is_held_out], has_seen=has_seen)
            return case, answer, tokens_to_keep(self._job, result)

        def in_order(cases: list[Case], cancel: threading.Event) -> Iterator[Answered]:
            if cases and not either.is_set():
                with contextlib.closing(
                    learner.answer(map(self._documents.__getitem__, cases), self._examples, cancel)
                ) as results:
                    for case, result in zip(cases, results, strict=False):
                        if cancel.is_set():
                            return
                        yield answered(case, result)

        with _unless_cancelled(either.is_set):
            yield from in_order(self._answered, either)
            documents = [self._documents[case] for case in self._checked]
            with contextlib.closing(learner.held_out(documents, self._examples, either)) as results:
                for index, result in results:
                    if either.is_set():
                        return
                    yield answered(self._checked[index], result, is_held_out=True)
            for group in self._groups():
                yield from in_order(group, stop)  # Asking is slow, so what is begun is finished.

    def read_ahead(self, learner: ActiveLearner, stop: threading.Event) -> None:
        either = _Either(stop, self.is_outdated)
        with _unless_cancelled(either.is_set):
            for example in self._samples[:1]:
                learner.read_ahead((document for document, _ in self._samples), (example[0].text, example[1]), either)

    def curve(self, learner: ActiveLearner, stop: threading.Event) -> list[tuple[int, Scorecard]] | None:
        """None if it was cut short."""
        either = _Either(stop, self.is_outdated)
        with _unless_cancelled(either.is_set):
            points = list(learning_curve(learner, self._scored, self._examples, either))
        return None if either.is_set() else points

    def _groups(self) -> Iterator[list[Case]]:
        """They grow from one case, so that the first answers come soon."""
        group, size, most = list[Case](), 0, 1
        for case in self._unanswered:
            group.append(case)
            size += len(getattr(self._documents[case], "text", ""))
            if len(group) >= most or size >= _MOST_ASKED_AT_ONCE:
                yield group
                group, size, most = [], 0, 2 * most
        yield group


@contextlib.contextmanager
def _unless_cancelled(is_cancelled: Callable[[], bool]) -> Iterator[None]:
    """Learning has no result to give when it is cancelled, and so raises."""
    try:
        yield
    except localgen.GenerationError:
        if not is_cancelled():
            raise
