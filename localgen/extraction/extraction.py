"""The extraction from one text: which window is asked what next, and the result of it all."""

import dataclasses
import json
import math
import secrets
import time
from collections.abc import Iterator, Mapping
from typing import Any, TypeAlias

from localgen.constraints import pointer
from localgen.decoding.results import Evidence, Result, Token, Usage
from localgen.documents import Document
from localgen.errors import GenerationError, MissingFieldsError
from localgen.extraction.assembly import Assembly, assemble
from localgen.extraction.call import ExtractionCall
from localgen.extraction.captions import or_labelled
from localgen.extraction.checking import QuoteChecker
from localgen.extraction.completing import complete
from localgen.extraction.findings import DOUBTFUL, Finding, Tree, read_answer, settle
from localgen.extraction.judging import judged, needs_judging
from localgen.extraction.merging import ListMerger, SingleMerger
from localgen.extraction.probes import Asking, Chances, Probe, size
from localgen.extraction.questions import FieldQuestion
from localgen.extraction.roles import introductions
from localgen.extraction.spans import Span
from localgen.extraction.windows import Window

_WINDOWS_AT_ONCE = 2  # While the next window to read depends on the answers.
_PROBES_AT_ONCE = 64
_SUMMED = ("output_tokens", "reasoning_tokens", "forced_tokens", "drafted_tokens", "budget", "mask_seconds")

Rounds: TypeAlias = Asking[None]


class Extraction:
    def __init__(self, call: ExtractionCall, document: Document) -> None:
        self._call, self._document, self._started = call, document, time.perf_counter()
        self._values = call.value_reader(document.text)
        self._windows = call.cut(document.text)
        self._seed = secrets.randbits(31) if call.settings.seed is None else call.settings.seed
        self._mergers: dict[FieldQuestion, ListMerger | SingleMerger] = {
            each: ListMerger(each) if each.is_list else SingleMerger(each, document.text, self._windows)
            for each in call.plan.questions
        }
        self._lists = {each: merger for each, merger in self._mergers.items() if isinstance(merger, ListMerger)}
        self._checker = QuoteChecker(call.resources, call.names, document.text)
        self._steps = self._in_order()
        self._open = self.windows_read = 0
        self._is_exhausted = self._is_shortened = self.is_cancelled = False
        self._usage, self._prompt, self._reasoning = Usage(), "", ""
        self._tokens: list[Token] = []
        self._warnings: dict[str, None] = {}

    @property
    def window_count(self) -> int:
        return len(self._windows)

    @property
    def is_done(self) -> bool:
        return self.is_cancelled or (self._is_exhausted and not self._open)

    def next_window(self) -> Rounds | None:
        """None if there is nothing to ask, for now or for good."""
        if (cancel := self._call.settings.cancel) is not None and cancel.is_set() and not self.is_done:
            self.is_cancelled = True
        if self.is_done or (rounds := next(self._steps, None)) is None:
            return None
        self._open += 1
        return self._counted(rounds)

    def _counted(self, rounds: Rounds) -> Rounds:
        yield from rounds
        self._open -= 1

    def _in_order(self) -> Iterator[Rounds | None]:
        """Yields None while what comes next depends on answers that are still open."""
        if self._lists:
            yield self._read_introductions()
            yield from self._until_fewer_than(1)
        open_lists = {each: merger for each, merger in self._lists.items() if not merger.is_whole}
        for index in self._likeliest_first(reads_all=bool(open_lists)):
            window = Window(self._document.text, self._windows[index], self._values)
            asked = [each for each, merger in self._mergers.items() if merger.wants(index)]
            if answerable := [each for each in asked if _is_answerable(each, window)]:
                yield self._read(index, window, answerable)
            else:
                self._merge(index, {})
            yield from () if open_lists else self._until_fewer_than(_WINDOWS_AT_ONCE)
        unsorted = [each for each in open_lists if each.lists_strings and each not in self._call.sorter.questions]
        if unsorted and len(self._windows) > 1:
            yield from self._until_fewer_than(1)
            yield complete({each: open_lists[each] for each in unsorted}, self._checker, self._ask)
        self._is_exhausted = True

    def _until_fewer_than(self, count: int) -> Iterator[None]:
        while self._open >= count:
            yield None

    def _read_introductions(self) -> Rounds:
        source = self._document.text
        for question, introduction in (yield from introductions(self._lists, self._checker, self._ask)).items():
            start, end = introduction.span
            for part in self._call.cut(source[start:end]):
                window = Window(source, Span(start + part.start, start + part.end), self._values)
                trees = yield from self._answers(window, [question])
                trees = {question: introduction.members(question, trees.get(question), window)}
                yield from self._checker.check_strings(trees, self._ask)
                self._lists[question].add(0, settle(trees, window, may_share=True)[question])
            self._lists[question].is_whole = self._lists[question].merged() is not None

    def _read(self, index: int, window: Window, questions: list[FieldQuestion]) -> Rounds:
        sorter = self._call.sorter
        trees = yield from self._answers(window, questions)
        yield from self._judge(trees, window)
        yield from sorter.sort(trees, window, self._ask)
        yield from self._checker.check_numbers(trees, self._ask)
        yield from self._checker.check_strings({k: v for k, v in trees.items() if k not in sorter.questions}, self._ask)
        if not self.is_cancelled:
            self._merge(index, settle(trees, window, may_share=self._call.may_share))

    def _answers(self, window: Window, questions: list[FieldQuestion]) -> Asking[dict[FieldQuestion, Tree]]:
        """Empty if it was cancelled."""
        call, prompt = self._call, self._call.prompt(window)
        guides = {each: call.guide(each, window) for each in questions}
        answers = yield [call.sampling(each, guide, prompt, self._seed) for each, guide in guides.items()]
        self._count(answers)
        if any(answer.finish_reason == "cancelled" for answer in answers):
            self.is_cancelled = True
            return {}
        # In a long text, a table of contents puts a page's number after each name.
        trees, trusts_labels = {}, len(self._windows) == 1 and not call.has_examples
        for question, answer in zip(questions, answers, strict=True):
            tree = read_answer(question, answer.text, answer.confidence or {}, window)
            trees[question] = or_labelled(question, tree, window) if trusts_labels else tree
            self._is_shortened |= answer.finish_reason == "shortened"
            place = pointer(question.path)
            self._warnings |= dict.fromkeys(each for each in answer.answer_warnings if each.startswith(place))
        for_null = {each: guide.for_null for each, guide in guides.items() if guide and each in call.may_be_unsaid}
        yield from self._checker.check_judgements(trees, for_null, window.text, self._ask)
        return trees

    def _ask(self, probes: Mapping[Any, Probe]) -> Asking[dict[Any, Chances]]:
        works, outcomes = list(probes.values()), list[Chances | None]()
        for start in range(0, len(works), _PROBES_AT_ONCE):
            part = works[start : start + _PROBES_AT_ONCE]
            outcomes += [None] * len(part) if self.is_cancelled else (yield list(part))
            self.is_cancelled |= None in outcomes[start:]
        self._usage = dataclasses.replace(self._usage, prompt_tokens=self._usage.prompt_tokens + size(works))
        return {key: outcome or {} for key, outcome in zip(probes, outcomes, strict=True)}

    def _judge(self, trees: dict[FieldQuestion, Tree], window: Window) -> Rounds:
        judges = self._call.judges
        asked = [each for each in trees if each in judges and needs_judging(trees[each], window.text)]
        works = {each: work for each in asked if (work := self._call.labeller(judges[each], window.text))}
        outcomes = (yield list(works.values())) if works else []
        self.is_cancelled |= len(works) < len(asked) or any(each.value is None for each in outcomes)
        read = self._usage.prompt_tokens + sum(each.usage.prompt_tokens for each in outcomes)
        self._usage = dataclasses.replace(self._usage, prompt_tokens=read)
        for question, outcome in () if self.is_cancelled else zip(works, outcomes, strict=True):
            trees[question] = judged(question, trees[question], outcome, window.text)

    def result(self) -> Result[Any]:
        """Raises MissingFieldsError, or whatever the caller's validators raise."""
        usage = dataclasses.replace(self._usage, seconds=time.perf_counter() - self._started)
        result = Result("", None, "cancelled", tuple(self._tokens), usage, self._seed, self._reasoning, self._prompt)
        if self.is_cancelled:
            return result
        made, settings = assemble(self._tree(), self._call.plan.slot), self._call.settings
        if not made.missing and not self._call.plan.slot.accepts_as_answer(made.text):
            made.missing.append(())
        found = {pointer(path): finding for path, finding in made.findings.items()}
        scores = {at: each.score for at, each in found.items()}
        doubts = tuple(self._doubts(made))
        result = dataclasses.replace(
            result,
            text=self._call.with_enum_values(made.text),
            finish_reason="shortened" if self._is_shortened else "complete",
            confidence={"": math.prod(scores.values()), **scores} if settings.confidence or settings.trace else None,
            warnings=(*self._call.constraint.warnings, *self._document.warnings, *doubts),
            answer_warnings=doubts,
            evidence={at: self._evidence(each) for at, each in found.items() if each.span},
        )
        if made.missing:
            raise _missing(made, dataclasses.replace(result, value=json.loads(result.text)))
        return dataclasses.replace(result, value=self._call.constraint.parse(result.text))

    def _likeliest_first(self, *, reads_all: bool) -> Iterator[int]:
        """Each single field in turn names its likeliest unread window. Lists then need all that are left."""
        orders = {merger: iter(merger.order) for merger in self._mergers.values() if isinstance(merger, SingleMerger)}
        unread = dict.fromkeys(range(len(self._windows)))
        while unread and (unsure := [merger for merger in orders if merger.wants(0)]):
            for merger in unsure:
                if merger.wants(0) and (index := next(filter(unread.__contains__, orders[merger]), None)) is not None:
                    del unread[index]
                    yield index
        if reads_all:
            yield from unread

    def _merge(self, index: int, trees: Mapping[FieldQuestion, Tree]) -> None:
        self.windows_read += 1
        for question, merger in self._mergers.items():
            merger.add(index, trees.get(question))

    def _count(self, answers: list[Result[Any]]) -> None:
        """The window's prompt counts once, since its questions share it."""
        usages, before = [answer.usage for answer in answers], self._usage
        sums = {name: getattr(before, name) + sum(getattr(each, name) for each in usages) for name in _SUMMED}
        self._usage = Usage(
            prompt_tokens=before.prompt_tokens + usages[0].prompt_tokens,
            cached_tokens=before.cached_tokens + min(each.cached_tokens for each in usages),
            forward_passes=before.forward_passes + max(each.forward_passes for each in usages),
            first_token_seconds=before.first_token_seconds or usages[0].first_token_seconds,
            **sums,
        )
        if len(self._windows) == 1 or self._call.settings.trace:
            self._tokens += [token for answer in answers for token in answer.tokens]
        if not self._prompt:
            self._prompt, self._reasoning = answers[0].prompt, answers[0].reasoning

    def _tree(self) -> Tree:
        top: dict[str | int, Any] = {}
        for question, merger in self._mergers.items():
            *parents, key = "", *question.path
            holder = top
            for parent in parents:
                holder = holder.setdefault(parent, {})
            holder[key] = merger.merged()
        tree: Tree = top.get("")
        return tree

    def _doubts(self, made: Assembly) -> Iterator[str]:
        yield from self._warnings
        for path, finding in made.findings.items():
            place = pointer(path) or "the answer"
            if finding.warning:
                yield f"{place}: {finding.warning}"
            if finding.span and self._document.unsure(*finding.span):
                yield f"{place}: the OCR was unsure of {finding.json:.80}, so check it against the page"
            if finding.score < (2 if finding.span else 1) * DOUBTFUL and not finding.is_free:
                yield f"{place}: the model wanted to write something else than {finding.json:.80}, so it may be wrong"
        for question, merger in self._mergers.items():
            place = pointer(question.path) or "the answer"
            if count := merger.left_out():
                yield f"{place}: the text has {count} more items than the schema allows; the least sure were left out"
            if question.slot.freeform and len(self._windows) > 1:
                yield f"{place}: the text is long, so this was written from only a part of it"
        yield from made.warnings

    def _evidence(self, finding: Finding) -> Evidence:
        assert finding.span is not None
        start, end = finding.span
        rivals = tuple(self._evidence(rival) for rival in finding.rivals if rival.span)
        document = self._document
        boxes = document.boxes(start, end)
        return Evidence(start, end, document.text[start:end], document.page_at(start), rivals, boxes)


def _is_answerable(question: FieldQuestion, window: Window) -> bool:
    """A date cannot be found where there is none, and a blank text gives no ground for a judgement."""
    if not window.text.strip():
        return len(question.slot.options) == 1 and not question.is_optional
    slot = question.slot.items if question.is_list else question.slot
    if slot is None or not slot.quoted or slot.options or slot.types & {"object", "array"}:
        return True
    return bool(window.quotable(slot).starts)


def _missing(made: Assembly, rest: Result[Any]) -> GenerationError:
    fields = tuple(map(pointer, made.missing))
    names = ", ".join(field or "the answer" for field in fields)
    return MissingFieldsError(
        f"the text gives no value that the schema allows for {names}; if that is to be expected, let it be null",
        fields=fields,
        result=rest,
    )
