"""Learns what a training set holds, and then scores one text after another."""

import contextlib
from collections.abc import Callable, Sequence
from typing import NamedTuple, Protocol, TypeVar

import numpy as np

from localgen.classification.answer_scores import AnswerReader
from localgen.classification.blend import ENOUGH_EXAMPLES, ENOUGH_FOR_A_LABEL, Blend, fit_blend
from localgen.classification.call import ClassificationCall, TrainingSet
from localgen.classification.description_checks import BIAS_SHARE, DescriptionChecker, check_question
from localgen.classification.labels import Scores, evenly
from localgen.classification.regression import Regression
from localgen.classification.topics import NO_CONTENT, Features, LabelWords, TopicReader
from localgen.decoding.request import CallSetup
from localgen.decoding.sequence import SequenceState
from localgen.decoding.thinking import think
from localgen.errors import GenerationError, TooLongError
from localgen.prompting.builder import Prompt
from localgen.prompting.messages import Markup, PromptLike, read_messages
from localgen.prompting.overflow import beyond_context
from localgen.runtime.cache import Query
from localgen.runtime.jobs import Steps

T = TypeVar("T")

_MOST_BLENDED = 1000
_FEW_LABELS = 16
_MOST_LABELS_READ = 100
_TEXTS_AT_ONCE = 6
_QUESTION_MARKS = "?\uff1f\u061f"


class Run(Protocol):
    """Has the model take the steps, and waits."""

    def __call__(self, steps: Steps[T], /) -> T: ...


class Readings(NamedTuple):
    """The prompts for one text. At least one is there."""

    text: str
    topic: list[SequenceState]
    answer: SequenceState | None
    checks: dict[int, SequenceState]
    """By the index of the label whose description each asks about."""


class Classifier:
    """It does not change once it is made, so any number of calls and threads can share it."""

    def __init__(self, training: TrainingSet, call: ClassificationCall, run: Run) -> None:
        self._training, self._resources, labels = training, call.resources, training.labels
        words = LabelWords(self._resources, labels)
        self._topics = TopicReader(
            self._resources, labels, words, training.system, has_examples=bool(training.examples)
        )
        self._answers, self._checker = AnswerReader(self._resources, labels, words), DescriptionChecker(self._resources)
        self._blend = Blend()
        self._regression: Regression | None = None
        self._prior: Scores | float = 0.0
        # With this many examples, the answer adds too little to be worth a second reading of each text.
        is_taught = len(training.examples) >= max(ENOUGH_EXAMPLES, ENOUGH_FOR_A_LABEL * len(labels.names))
        self._asks = not (training.trusts_answer or is_taught or labels.multiple)
        self._corrects = self._asks and not labels.are_yes_and_no
        self._reads_topic = self._corrects or bool(training.examples) or labels.multiple or labels.none is not None

        if self._corrects:
            run(self._answers.learn_bias(self._answer_sequence(NO_CONTENT, call.for_answers, training.system).tokens))
        checks = self._checks(NO_CONTENT, call).items()
        self._leanings = {label: BIAS_SHARE * run(self._checker.log_odds(check.tokens)) for label, check in checks}
        if self._reads_topic:
            named = self._learn_labels(run)
            if training.examples:
                self._learn_examples(named, call, run)
        if training.prior:
            self._learn_prior(call, run)

    def readings(self, prompt: PromptLike, call: ClassificationCall) -> Readings:
        """Raises whatever is wrong with the prompt."""
        training, text = self._training, read_messages(prompt)[-1]["content"]
        checks = self._checks(text, call)
        has_question = bool(training.system) or any(mark in text for mark in _QUESTION_MARKS)
        answers = training.trusts_answer or (self._asks and (has_question or not checks))
        answer = self._answer_sequence(prompt, call.for_answers, training.system) if answers else None
        prompts = self._topics.prompts(text) if self._reads_topic else []
        topic = [SequenceState(call.for_topics.request(each)) for each in prompts]
        return Readings(text, topic, answer, checks)

    def log_odds(self, readings: Readings) -> Steps[Scores]:
        """Of each label against "none", which has 0."""
        wording: Scores = np.zeros(len(self._training.labels.names))
        learnt = None
        if readings.topic:
            queries = [Query(sequence.tokens.tokens) for sequence in readings.topic]
            yield from readings.topic[0].tokens.ask(queries)
            features = self._topics.features(readings.text, queries)
            wording = self._topics.scores(features)
            learnt = self._regression.predict(features) if self._regression else None
        return self._blend.log_odds((yield from self._with_answers(wording, readings)), learnt) - self._prior

    def _checks(self, text: str, call: ClassificationCall) -> dict[int, SequenceState]:
        described = enumerate(self._training.labels.descriptions if self._asks and not self._corrects else ())
        return {
            label: self._answer_sequence(text, call.for_answers, check_question(description))
            for label, description in described
            if description
        }

    def _answer_sequence(self, prompt: PromptLike, setup: CallSetup, system: str) -> SequenceState:
        training = self._training
        if isinstance(prompt, str) and system and not training.raw:  # A small model answers what it has read last.
            prompt, system = f"{prompt}\n\n{system}", ""
        built = self._resources.prompts.build(
            Markup.of(prompt) if training.raw else prompt,
            training.listing,
            system=system,
            raw=training.raw,
            think=setup.settings.think,
            variables=setup.settings.template_variables,
        )
        request, answers = setup.request(built), self._answers
        thought = request.think_budget if built.thought else 0
        left = self._resources.backend.context - len(built.tokens) - (built.thought.overhead if built.thought else 0)
        spelt = answers.longest if training.raw else answers.longest_with_lead
        for size, room in ((answers.longest, request.budget - thought), (spelt, left - thought)):
            if size > room:
                message = f"the longest option has {size} tokens, but there is room for {room}"
                raise TooLongError(message, part="answer", needed=size, available=room)
        return SequenceState(request)

    def _with_answers(self, topic: Scores, readings: Readings) -> Steps[Scores]:
        scores = np.zeros_like(topic) if readings.checks else topic
        if (sequence := readings.answer) is not None:
            yield from think(sequence, answer=list if self._training.raw else self._answers.lead)
            if self._training.raw:
                scores = yield from self._answers.literal(sequence.tokens, sequence.request.prompt.text)
            elif self._corrects:
                scores = topic + (yield from self._answers.corrected(sequence.tokens))
            else:
                scores = yield from self._answers.uncorrected(sequence.tokens)
        for label, check in readings.checks.items():
            scores[label] += (yield from self._checker.log_odds(check.tokens)) - self._leanings[label]
        # An answer says which label is best, but not whether it fits.
        return scores - float(scores.max() - topic.max())

    def _features(self, texts: Sequence[str], place: Callable[[int], str], run: Run) -> list[Features]:
        found: list[Features] = []
        for start in range(0, len(texts), _TEXTS_AT_ONCE):
            some = texts[start : start + _TEXTS_AT_ONCE]
            prompts = [self._fitting_prompts(text, place(index)) for index, text in enumerate(some, start)]
            found += run(self._topics.read(some, prompts))
        return found

    def _fitting_prompts(self, text: str, place: str) -> list[Prompt]:
        prompts, context = self._topics.prompts(text), self._resources.backend.context
        if (size := max(len(each.tokens) for each in prompts)) > context:
            raise beyond_context(
                f"{place}: with the instructions it has {size} tokens, and the context holds {context}",
                "it",
                maximum=self._resources.maximum_context,
                needed=size,
                available=context,
            )
        return prompts

    def _learn_labels(self, run: Run) -> dict[int, Features]:
        """Reads labels as texts: all of them where they can serve as examples at a fair cost, and else a few."""
        meanings, examples = self._training.labels.meanings, len(self._training.examples)
        reads_all = examples and len(meanings) <= max(examples, _MOST_LABELS_READ)
        read = evenly(range(len(meanings)), len(meanings) if reads_all else _FEW_LABELS)
        empty, *seen = self._features([NO_CONTENT, *(meanings[label] for label in read)], lambda _: "a label", run)
        named = dict(zip(read, seen, strict=True))
        self._topics.take_probes(empty, named)
        return named

    def _learn_examples(self, named: dict[int, Features], call: ClassificationCall, run: Run) -> None:
        labels, examples = self._training.labels, self._training.examples
        seen = self._features([each.text for each in examples], lambda index: examples[index].place, run)
        columns = {name: column for column, name in enumerate(labels.names)}
        right = [[columns[name] for name in example.labels if name != labels.none] for example in examples]
        if len(named) == len(columns):  # A few among many would be favoured.
            seen += named.values()
            right += [[label] for label in named]
        targets = np.zeros((len(seen), len(columns)))
        for target, applying in zip(targets, right, strict=True):
            target[applying] = 1
        self._regression = Regression(seen, targets)

        rows = evenly(range(len(examples)), ENOUGH_EXAMPLES if self._asks else _MOST_BLENDED)
        wording = np.array([self._topics.scores(seen[row]) for row in rows]).reshape(len(rows), len(columns))
        for index, row in enumerate(rows if self._asks else ()):
            with contextlib.suppress(TooLongError):  # It fits one prompt and not the other.
                wording[index] = run(self._with_answers(wording[index], self.readings(seen[row].text, call)))
        blend = fit_blend(labels, wording, self._regression.held_out[rows], targets[rows], targets.sum(axis=0))
        self._blend = blend._replace(wording=1.0) if self._training.trusts_answer else blend

    def _learn_prior(self, call: ClassificationCall, run: Run) -> None:
        found: list[Scores] = []
        for text in self._training.prior:
            try:
                readings = self.readings(text, call)
            except GenerationError:  # As a row of the job, it gets its error in its own place.
                continue
            found.append(run(self.log_odds(readings)))
        if len(found) > 1:
            self._prior = np.mean(found, axis=0) - np.mean(found)
