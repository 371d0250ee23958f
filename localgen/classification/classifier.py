"""Learns what a lesson holds, and then scores one text after another."""

import contextlib
from collections.abc import Callable, Sequence
from typing import NamedTuple, Protocol, TypeVar

import numpy as np

from localgen.classification.answers import AnswerReader
from localgen.classification.blend import Blend, fit_blend
from localgen.classification.call import ClassificationCall, Lesson
from localgen.classification.labels import Scores, evenly
from localgen.classification.regression import Regression
from localgen.classification.topics import NO_CONTENT, Impression, LabelWords, TopicReader
from localgen.decoding.request import CallSetup
from localgen.decoding.sequence import SequenceState
from localgen.decoding.thinking import think
from localgen.errors import GenerationError, TooLongError
from localgen.prompting.builder import Prompt
from localgen.prompting.messages import PromptLike, read_messages
from localgen.prompting.overflow import beyond_context
from localgen.runtime.cache import Query
from localgen.runtime.jobs import Steps

T = TypeVar("T")

# With this many examples, the answer adds too little to be worth a second reading of each text.
_ENOUGH_EXAMPLES = 50
_ENOUGH_FOR_A_LABEL = 5
_MOST_BLENDED = 1000


class Run(Protocol):
    """Has the model take the steps, and waits."""

    def __call__(self, steps: Steps[T], /) -> T: ...


class Readings(NamedTuple):
    """The prompts for one text. At least one is there."""

    text: str
    topic: list[SequenceState]
    answer: SequenceState | None


class Classifier:
    """It does not change once it is made, so any number of calls and threads can share it."""

    def __init__(self, lesson: Lesson, call: ClassificationCall, run: Run) -> None:
        self._lesson, self._resources, labels = lesson, call.resources, lesson.labels
        words = LabelWords(self._resources, labels)
        self._topics = TopicReader(self._resources, labels, words, lesson.system, has_examples=bool(lesson.examples))
        self._answers = AnswerReader(self._resources, labels, words)
        self._blend = Blend()
        self._regression: Regression | None = None
        self._prior: Scores | float = 0.0
        is_taught = len(lesson.examples) >= max(_ENOUGH_EXAMPLES, _ENOUGH_FOR_A_LABEL * len(labels.names))
        judges_each = labels.multiple or labels.none is not None
        self._reads_answer = lesson.trusts_answer or not (is_taught or labels.multiple)
        self._reads_topic = not lesson.trusts_answer or bool(lesson.examples) or judges_each

        if self._reads_topic:
            self._topics.take_probes(self._impressions(self._topics.probe_texts(), lambda _: "a label", run))
        if self._reads_answer and not lesson.trusts_answer:
            empty = self.readings(NO_CONTENT, call).answer
            assert empty is not None
            run(self._answers.learn_bias(empty.tokens))
        if lesson.examples:
            self._learn_examples(call, run)
        if lesson.prior:
            self._learn_prior(call, run)

    def readings(self, prompt: PromptLike, call: ClassificationCall) -> Readings:
        """Raises whatever is wrong with the prompt."""
        text = read_messages(prompt)[-1]["content"]
        answer = self._answer_sequence(prompt, call.for_answers) if self._reads_answer else None
        topic = self._topics.prompts(text) if self._reads_topic else []
        return Readings(text, [SequenceState(call.for_topics.request(each)) for each in topic], answer)

    def log_odds(self, readings: Readings) -> Steps[Scores]:
        """Of each label against "none", which has 0."""
        wording: Scores = np.zeros(len(self._lesson.labels.names))
        learnt = None
        if readings.topic:
            queries = [Query(sequence.tokens.tokens) for sequence in readings.topic]
            yield from readings.topic[0].tokens.ask(queries)
            impression = self._topics.impression(readings.text, queries)
            wording = self._topics.scores(impression)
            learnt = self._regression.predict(impression) if self._regression else None
        if readings.answer is not None:
            wording = yield from self._with_answer(wording, readings.answer)
        return self._blend.log_odds(wording, learnt) - self._prior

    def _answer_sequence(self, prompt: PromptLike, setup: CallSetup) -> SequenceState:
        lesson, system = self._lesson, self._lesson.system
        if isinstance(prompt, str) and system and not lesson.raw:  # A small model answers what it has read last.
            prompt, system = f"{prompt}\n\n{system}", ""
        built = self._resources.prompts.build(
            prompt,
            lesson.listing,
            system=system,
            raw=lesson.raw,
            think=setup.settings.think,
            variables=setup.settings.template_variables,
        )
        request, answers = setup.request(built), self._answers
        thought = request.think_budget if built.thought else 0
        left = self._resources.backend.context - len(built.tokens) - (built.thought.overhead if built.thought else 0)
        spelt = answers.longest if lesson.raw else answers.longest_with_lead
        for size, room in ((answers.longest, request.budget - thought), (spelt, left - thought)):
            if size > room:
                message = f"the longest option has {size} tokens, but there is room for {room}"
                raise TooLongError(message, part="answer", needed=size, available=room)
        return SequenceState(request)

    def _with_answer(self, topic: Scores, sequence: SequenceState) -> Steps[Scores]:
        yield from think(sequence)
        if self._lesson.raw:
            scores = yield from self._answers.literal(sequence.tokens, sequence.request.prompt.text)
        elif self._lesson.trusts_answer:
            scores = yield from self._answers.uncorrected(sequence.tokens)
        else:
            scores = topic + (yield from self._answers.corrected(sequence.tokens))
        return scores - float(
            scores.max() - topic.max()
        )  # An answer says which label is best, but not whether it fits.

    def _impressions(self, texts: Sequence[str], place: Callable[[int], str], run: Run) -> list[Impression]:
        prompts: list[list[Prompt]] = []
        context = self._resources.backend.context
        for index, text in enumerate(texts):
            prompts.append(self._topics.prompts(text))
            if (size := max(len(each.tokens) for each in prompts[-1])) > context:
                raise beyond_context(
                    f"{place(index)}: with the instructions it has {size} tokens, and the context holds {context}",
                    "it",
                    maximum=self._resources.maximum_context,
                    needed=size,
                    available=context,
                )
        return run(self._topics.read(texts, prompts))

    def _learn_examples(self, call: ClassificationCall, run: Run) -> None:
        labels, examples = self._lesson.labels, self._lesson.examples
        seen = self._impressions([each.text for each in examples], lambda index: examples[index].place, run)
        columns, targets = (
            {name: column for column, name in enumerate(labels.names)},
            np.zeros((len(seen), len(labels.names))),
        )
        for target, example in zip(targets, examples, strict=True):
            target[[columns[name] for name in example.labels if name != labels.none]] = 1
        self._regression = Regression(seen, targets, self._topics.probes)
        asks = self._reads_answer and not self._lesson.trusts_answer
        rows = evenly(range(len(seen)), _ENOUGH_EXAMPLES if asks else _MOST_BLENDED)
        wording = np.array([self._topics.scores(seen[row]) for row in rows])
        for index, row in enumerate(rows if asks else ()):
            with contextlib.suppress(TooLongError):  # It fits one prompt and not the other.
                sequence = self._answer_sequence(seen[row].text, call.for_answers)
                wording[index] = run(self._with_answer(wording[index], sequence))
        blend = fit_blend(labels, wording, self._regression.held_out[rows], targets[rows], targets.sum(axis=0))
        self._blend = blend._replace(wording=1.0) if self._lesson.trusts_answer else blend

    def _learn_prior(self, call: ClassificationCall, run: Run) -> None:
        found: list[Scores] = []
        for text in self._lesson.prior:
            try:
                readings = self.readings(text, call)
            except GenerationError:  # As a row of the job, it gets its error in its own place.
                continue
            found.append(run(self.log_odds(readings)))
        if len(found) > 1:
            self._prior = np.mean(found, axis=0) - np.mean(found)
