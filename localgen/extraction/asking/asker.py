"""Asks the model about one text: which window is asked what next, and what it has answered."""

import dataclasses
import functools
from collections.abc import Iterable, Iterator, Mapping, Sequence
from typing import Any

from localgen.constraints import pointer
from localgen.decoding.results import Result, Token, Usage
from localgen.extraction.asking.checking import drop_unsaid
from localgen.extraction.asking.judging import judged, needs_judging
from localgen.extraction.asking.merging import ListMerger, SingleMerger
from localgen.extraction.asking.probes import Chances, Probe, size
from localgen.extraction.asking.rereading import doubtful_lines, mended
from localgen.extraction.asking.settling import read_answer, settle
from localgen.extraction.asking.setup import AskingSetup
from localgen.extraction.findings import Tree, spans_of
from localgen.extraction.questions import FieldQuestion
from localgen.extraction.rounds import Pass, Rounds
from localgen.extraction.spans import Span
from localgen.extraction.windows import Window
from localgen.values import ValueReader

_WINDOWS_AT_ONCE = 2  # While the next window to read depends on the answers.
_PROBES_AT_ONCE = 64
_SUMMED = ("output_tokens", "reasoning_tokens", "forced_tokens", "drafted_tokens", "budget", "mask_seconds")


class Asker(Pass):
    def __init__(
        self,
        setup: AskingSetup,
        questions: Iterable[FieldQuestion],
        source: str,
        values: ValueReader,
        seed: int,
        within: Span | None = None,
    ) -> None:
        self._setup, self._source, self._values, self._seed = setup, source, values, seed
        self._windows = setup.cut(source, within or Span(0, len(source)))
        super().__init__(len(self._windows), setup.settings.cancel)
        self._mergers: dict[FieldQuestion, ListMerger | SingleMerger] = {
            each: ListMerger(each) if each.is_list else SingleMerger(each, source, self._windows) for each in questions
        }
        self.is_shortened, self.reasoning = False, ""
        self.tokens: list[Token] = []
        self._warnings: dict[str, None] = {}

    def trees(self) -> dict[FieldQuestion, Tree]:
        return {question: merger.merged() for question, merger in self._mergers.items()}

    def warnings(self, question: FieldQuestion) -> Iterator[str]:
        """About its answer to that question."""
        path = pointer(question.path)
        yield from (each for each in self._warnings if each.startswith(path))
        place = path or "the answer"
        if count := self._mergers[question].left_out():
            yield f"{place}: the text has {count} more items than the schema allows; the least sure were left out"
        if question.slot.freeform and len(self._windows) > 1:
            yield f"{place}: the text is long, so this was written from only a part of it"

    def _in_order(self) -> Iterator[Rounds[None] | None]:
        has_lists = any(each.is_list for each in self._mergers)
        for index in self._likeliest_first(reads_all=has_lists):
            window = Window(self._source, self._windows[index], self._values)
            asked = [each for each, merger in self._mergers.items() if merger.wants(index)]
            if answerable := [each for each in asked if _is_answerable(each, window)]:
                yield self._read(index, window, answerable)
            else:
                self._merge(index, {})
            yield from () if has_lists else self._until_fewer_than(_WINDOWS_AT_ONCE)

    def _read(self, index: int, window: Window, questions: list[FieldQuestion]) -> Rounds[None]:
        trees = dict(zip(questions, (yield from self._answers([(each, window) for each in questions])), strict=True))
        if self._setup.checks_judgements:
            yield from drop_unsaid(trees, window.text, self._setup.resources, self._ask)
        yield from self._judge(trees, window)
        yield from self._setup.check.weigh(trees, window, self._ask)
        believed = settle(trees, window)
        used = [span for tree in believed.values() for span in spans_of(tree)]
        for question, items in believed.items():
            if question.lists_objects and isinstance(items, list) and isinstance(written := trees[question], list):
                alone = yield from self._read_alone(question, doubtful_lines(written, items, used, window))
                believed[question] = mended(items, alone, self._source)
        if not self.is_cancelled:
            self._merge(index, believed)

    def _read_alone(self, question: FieldQuestion, lines: list[Span]) -> Rounds[dict[Span, Tree]]:
        windows = [Window(self._source, line, self._values) for line in lines]
        trees = (yield from self._answers([(question, each) for each in windows])) if lines else []
        return {each.span: settle({question: tree}, each)[question] for each, tree in zip(windows, trees, strict=True)}

    def _answers(self, asked: Sequence[tuple[FieldQuestion, Window]]) -> Rounds[list[Tree]]:
        """Each is None if it was cancelled."""
        setup, trees = self._setup, list[Tree]()
        prompt, guides = functools.cache(setup.prompt), [setup.guide(*each) for each in asked]
        answers = yield [
            setup.sampling(question, guide, prompt(window, is_quoted=question.is_quoted), self._seed)
            for (question, window), guide in zip(asked, guides, strict=True)
        ]
        self._count(answers)
        if any(answer.finish_reason == "cancelled" for answer in answers):
            self.is_cancelled = True
            return [None] * len(asked)
        for (question, window), guide, answer in zip(asked, guides, answers, strict=True):
            trees.append(read_answer(question, answer, guide, window))
            self.is_shortened |= answer.finish_reason == "shortened"
            place = pointer(question.path)
            self._warnings |= dict.fromkeys(each for each in answer.answer_warnings if each.startswith(place))
        return trees

    def _ask(self, probes: Mapping[Any, Probe]) -> Rounds[dict[Any, Chances]]:
        works, outcomes = list(probes.values()), list[Chances | None]()
        for start in range(0, len(works), _PROBES_AT_ONCE):
            part = works[start : start + _PROBES_AT_ONCE]
            outcomes += [None] * len(part) if self.is_cancelled else (yield list(part))
            self.is_cancelled |= None in outcomes[start:]
        self.usage = dataclasses.replace(self.usage, prompt_tokens=self.usage.prompt_tokens + size(works))
        return {key: outcome or {} for key, outcome in zip(probes, outcomes, strict=True)}

    def _judge(self, trees: dict[FieldQuestion, Tree], window: Window) -> Rounds[None]:
        judges = self._setup.judges
        asked = [each for each in trees if each in judges and needs_judging(trees[each], window.text)]
        works = {each: work for each in asked if (work := self._setup.labeller(judges[each], window.text))}
        outcomes = (yield list(works.values())) if works else []
        self.is_cancelled |= len(works) < len(asked) or any(each.value is None for each in outcomes)
        read = self.usage.prompt_tokens + sum(each.usage.prompt_tokens for each in outcomes)
        self.usage = dataclasses.replace(self.usage, prompt_tokens=read)
        for question, outcome in () if self.is_cancelled else zip(works, outcomes, strict=True):
            trees[question] = judged(question, trees[question], outcome, window.text)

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
        """A prompt counts once, however many questions share it."""
        prompts = {answer.prompt: answer.usage.prompt_tokens for answer in answers}
        usages, before = [answer.usage for answer in answers], self.usage
        sums = {name: getattr(before, name) + sum(getattr(each, name) for each in usages) for name in _SUMMED}
        self.usage = Usage(
            prompt_tokens=before.prompt_tokens + sum(prompts.values()),
            cached_tokens=before.cached_tokens + min(each.cached_tokens for each in usages),
            forward_passes=before.forward_passes + max(each.forward_passes for each in usages),
            first_token_seconds=before.first_token_seconds or usages[0].first_token_seconds,
            **sums,
        )
        if len(self._windows) == 1 or self._setup.settings.trace:
            self.tokens += [token for answer in answers for token in answer.tokens]
        if not self.prompt:
            self.prompt, self.reasoning = answers[0].prompt, answers[0].reasoning


def _is_answerable(question: FieldQuestion, window: Window) -> bool:
    """A date cannot be found where there is none, and a blank text gives no ground for a judgement."""
    if not window.text.strip():
        return len(question.slot.options) == 1 and not question.is_optional
    slot = question.slot.items if question.is_list else question.slot
    if slot is None or not slot.quoted or slot.options or slot.types & {"object", "array"}:
        return True
    return bool(window.quotable(slot).starts)
