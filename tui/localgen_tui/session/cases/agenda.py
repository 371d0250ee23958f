"""What the table lacks, in the order in which a person wants it, put to an `ActiveLearner` on the model's thread."""

import contextlib
import itertools
import math
import threading
import time
from collections.abc import Callable, Hashable, Iterable, Iterator, Sequence
from typing import Any

import localgen
from localgen.evaluation.learning_curve import learning_curve
from localgen.tasks.active_learning import ActiveLearner, needs_own_answers, twin_key
from localgen_tui.session.cases.answers import CaseAnswer, Outcome, tokens_to_keep
from localgen_tui.session.cases.case import Case
from localgen_tui.session.cases.standings import Review

Answered = tuple[Case, CaseAnswer, "list[localgen.Token]"]

_MOST_ASKED_AT_ONCE = 1500  # Characters. Cases that share batches end together.
_UPDATE_SECONDS, _GROUP_SECONDS = 3.0, 6.0


class _Either(threading.Event):
    def __init__(self, *events: threading.Event) -> None:
        super().__init__()
        self._events = events

    def is_set(self) -> bool:
        return any(event.is_set() for event in self._events)


class Agenda:
    """It copies what it needs of the review, which goes on changing."""

    def __init__(self, review: Review, in_sight: Sequence[Case] | None) -> None:
        self.in_sight = in_sight
        """These come first, and may be replaced at any time. None if nobody waits for any one row."""
        self.is_outdated = threading.Event()
        """Set when a label changes."""
        self._review = review
        self._job, self._examples, self._bases = review.job, review.examples, (review.basis, review.held_out_basis)
        pending = review.pending()
        if waiting := [case for case in pending if (case.labels or case.proposed) and not review.is_checked(case)]:
            pending = waiting  # They teach once the model has filled their other fields.
        # The fit would ask for these itself, but then none would be shown or stored until it has all.
        is_weighed = pending and review.learns and needs_own_answers(review.job.task, len(review.examples))
        teaching = (case for case in review.cases if review.standing(case).teaches) if is_weighed else ()
        self._untried = [case for case in teaching if not review.answer(case)]
        self._documents = {case: review.prompt(case) for case in (*pending, *self._untried)}
        self._checked = [case for case in pending if review.examples and review.is_checked(case)]
        rest = [case for case in pending if not (review.examples and review.is_checked(case))]
        self._answered = [case for case in rest if review.answer(case)]
        self._unanswered = [case for case in rest if not review.answer(case)]
        self.quick = 0 if self._untried else len(pending) - len(self._unanswered)
        """How many need little of the model. They come first."""
        self.count, self.to_update = len(self._untried) + len(pending), len(self._untried) + len(self._answered)
        self.to_update_in_sight = len(set(self._answered).intersection(in_sight or ()))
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
        cancels = itertools.chain([stop], itertools.repeat(either))

        def answered(case: Case, result: Outcome, basis: str) -> Answered:
            text = self._text(case)
            has_seen = basis == self._bases[0] != "" and twin_key(text) in seen
            answer = CaseAnswer.of(result, learner, text, basis, has_seen=has_seen)
            return case, answer, tokens_to_keep(self._job, result)

        def in_order(cases: Iterable[Case], cancel: threading.Event, *, is_taught: bool = True) -> Iterator[Answered]:
            if not either.is_set():
                to_ask, to_give = itertools.tee(cases)
                examples, basis = (self._examples, self._bases[0]) if is_taught else ([], "")
                documents = map(self._documents.__getitem__, to_ask)
                with contextlib.closing(learner.answer(documents, examples, cancel)) as results:
                    for result, case in zip(results, to_give, strict=False):
                        if cancel.is_set():
                            return
                        yield answered(case, result, basis)

        def in_groups(left: dict[Case, None], *, is_taught: bool = True) -> Iterator[Answered]:
            """A check ends any group but the first, so that even the quickest person gets new rows to check."""
            for group in self._groups(left):
                if either.is_set():
                    return
                yield from in_order(group, next(cancels), is_taught=is_taught)

        with _unless_cancelled(either.is_set):
            yield from in_groups(dict.fromkeys(self._untried), is_taught=False)
            if left := dict.fromkeys(self._answered):
                yield from in_order(self._while_quick(left), either)
            documents = [self._documents[case] for case in self._checked]
            with contextlib.closing(learner.held_out(documents, self._examples, either)) as results:
                for index, result in results:
                    if either.is_set():
                        return
                    yield answered(self._checked[index], result, self._bases[1])
            left |= dict.fromkeys(self._unanswered)
            yield from in_groups({case: left.pop(case) for case in self.in_sight or () if case in left})
            if left and self.in_sight is not None and not either.is_set():
                self.draw_curve(learner, stop)  # A slow model may take hours over the rest.
            yield from in_groups(left)

    def read_ahead(self, learner: ActiveLearner, stop: threading.Event) -> None:
        either = _Either(stop, self.is_outdated)
        with _unless_cancelled(either.is_set):
            for example in self._samples[:1]:
                learner.read_ahead((document for document, _ in self._samples), (example[0].text, example[1]), either)

    def draw_curve(self, learner: ActiveLearner, stop: threading.Event) -> None:
        """Gives it to the review, unless that has it or it is cut short."""
        either, review, basis = _Either(stop, self.is_outdated), self._review, self._bases[1]
        if learner.learns and review.curve_basis != basis:
            with _unless_cancelled(either.is_set):
                points = list(learning_curve(learner, self._scored, self._examples, either))
            if not either.is_set():
                review.curve, review.curve_basis = points, basis

    def _text(self, case: Case) -> str:
        return getattr(self._documents[case], "text", "")

    def _by_urgency(self, left: dict[Case, None]) -> Iterator[Case]:
        """Takes each out of `left`."""
        for case in [*(self.in_sight or ()), *left]:
            if case in left:
                del left[case]
                yield case

    def _while_quick(self, left: dict[Case, None]) -> Iterator[Case]:
        """Where the model must read the texts again, the score and the empty rows in sight do not wait for all."""
        deadline, in_sight = time.monotonic() + _UPDATE_SECONDS, set(self.in_sight or ())
        for case in self._by_urgency(left):
            yield case
            if case not in in_sight and time.monotonic() > deadline:
                return

    def _groups(self, left: dict[Case, None]) -> Iterator[list[Case]]:
        """They grow from one case, as long as rows that come into sight will not wait long for theirs."""
        most = math.inf if self.in_sight is None else 0.0
        while left:
            group, size, started = list[Case](), 0, time.monotonic()
            for case in self._by_urgency(left):
                group.append(case)
                if (size := size + len(self._text(case))) >= most:
                    break
            yield group
            most = min(size * _GROUP_SECONDS / max(time.monotonic() - started, _GROUP_SECONDS / 2), _MOST_ASKED_AT_ONCE)


@contextlib.contextmanager
def _unless_cancelled(is_cancelled: Callable[[], bool]) -> Iterator[None]:
    """Learning has no result to give when it is cancelled, and so raises."""
    try:
        yield
    except localgen.GenerationError:
        if not is_cancelled():
            raise
