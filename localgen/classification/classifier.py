"""Learns what a training set holds, and then scores one text after another."""

import contextlib
from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass
from typing import NamedTuple, TypeAlias

import numpy as np

from localgen.classification.answer_scores import AnswerReader
from localgen.classification.call import ClassificationCall, TrainingSet
from localgen.classification.description_checks import BIAS_SHARE, DescriptionChecker, check_question
from localgen.classification.topics import NO_CONTENT, Baseline, LabelWords, Topic, TopicScorer
from localgen.decoding.request import CallSetup
from localgen.decoding.sequence import SequenceState
from localgen.decoding.thinking import think
from localgen.errors import GenerationError, TooLongError
from localgen.learning.blend import ENOUGH_EXAMPLES, ENOUGH_FOR_A_LABEL, Blend, Scores, decided, fit_blend
from localgen.learning.fits import FieldScore, Fit, f1
from localgen.learning.reading import Reader, Run, TextReading, read_all
from localgen.learning.texts import TextRegression, TextStates, evenly
from localgen.prompting.messages import Markup, PromptLike, paragraphs, read_messages
from localgen.prompting.overflow import beyond_context
from localgen.runtime.jobs import Steps
from localgen.runtime.passes import NoStatesError

_MOST_BLENDED = 200
_FEW_LABELS = 16
_MOST_LABELS_READ = 100
_QUESTION_MARKS = "?\uff1f\u061f"

Report: TypeAlias = Callable[[int], object]
"""Is told how many examples have been read."""


@dataclass(frozen=True, eq=False, repr=False)
class LabelFit(Fit):
    regression: TextRegression
    blend: Blend
    baseline: Baseline | None
    """None where the regression decides alone."""


class Readings(NamedTuple):
    """The prompts for one text. At least one is there."""

    reading: TextReading | None
    topic: SequenceState | None
    """Of the same prompt as `reading`."""
    answer: SequenceState | None
    checks: dict[int, SequenceState]
    """By the index of the label whose description each asks about."""


class Classifier:
    """It does not change once it is made, so any number of calls and threads can share it."""

    def __init__(self, training: TrainingSet, call: ClassificationCall, run: Run, report: Report) -> None:
        self._training, self._resources, labels = training, call.resources, training.labels
        words = LabelWords(self._resources, labels)
        self._reader = Reader(self._resources, paragraphs(training.system, "Message:"), words=False, whole=True)
        self._topics = TopicScorer(labels, words)
        self._answers, self._checker = AnswerReader(self._resources, labels, words), DescriptionChecker(self._resources)
        self._prior: Scores | float = 0.0
        self.fit = training.fit
        try:
            self._learn(self._fit.examples if self._fit else len(training.examples), call, run, report)
        except NoStatesError as error:
            self.fit = Fit(len(training.examples), None, [], [f"the examples were not used: {error}"])
            self._learn(0, call, run, report)
        if training.prior:
            self._learn_prior(call, run)

    @property
    def _fit(self) -> LabelFit | None:
        """None also where the model shows no hidden states."""
        return self.fit if isinstance(self.fit, LabelFit) else None

    def readings(self, prompt: PromptLike, call: ClassificationCall) -> Readings:
        """Raises whatever is wrong with the prompt."""
        training, text = self._training, read_messages(prompt)[-1]["content"]
        checks = self._checks(text, call)
        has_question = bool(training.system) or any(mark in text for mark in _QUESTION_MARKS)
        answers = training.trusts_answer or (self._asks and (has_question or not checks))
        answer = self._answer_sequence(prompt, call.for_answers, training.system) if answers else None
        if self._fit is None and self._baseline is None:
            return Readings(None, None, answer, checks)
        reading = TextReading(
            self._reader, text.strip(), states=self._fit is not None, logits=self._baseline is not None
        )
        return Readings(reading, SequenceState(call.for_topics.request(reading.prompt)), answer, checks)

    def log_odds(self, readings: Readings) -> Steps[Scores]:
        """Of each label against "none", which has 0."""
        wording: Scores = np.zeros(len(self._training.labels.names))
        if readings.reading and readings.topic:
            yield from readings.topic.tokens.ask([readings.reading.query])
            if self._baseline is not None:
                wording = self._topics.scores(self._topics.topic(readings.reading), self._baseline)
        wording = yield from self._with_answers(wording, readings)
        if self._fit and readings.reading:
            learnt = self._fit.regression.predict(TextStates.of(readings.reading))
            wording = self._fit.blend.log_odds(wording, learnt.astype(np.float64))
        return wording - self._prior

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
            images=setup.settings.images,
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

    def _learn(self, examples: int, call: ClassificationCall, run: Run, report: Report) -> None:
        training, labels = self._training, self._training.labels
        # With this many examples, the answer adds too little to be worth a second reading of each text.
        is_taught = examples >= max(ENOUGH_EXAMPLES, ENOUGH_FOR_A_LABEL * len(labels.names))
        self._asks = not (training.trusts_answer or is_taught or labels.multiple)
        self._corrects = self._asks and not labels.are_yes_and_no
        self._baseline = self._fit.baseline if self._fit else None
        if self._corrects:
            run(self._answers.learn_bias(self._answer_sequence(NO_CONTENT, call.for_answers, training.system).tokens))
        checks = self._checks(NO_CONTENT, call).items()
        self._leanings = {label: BIAS_SHARE * run(self._checker.log_odds(check.tokens)) for label, check in checks}
        if self._fit:
            return
        if examples:
            self.fit = fit = self._learn_examples(call, run, report)
            self._baseline = fit.baseline
        elif self._corrects or labels.multiple or labels.none is not None:
            self._baseline, _ = self._learn_labels(_FEW_LABELS, run, states=False)

    def _read(self, texts: Iterable[tuple[str, str, bool]], run: Run, *, states: bool) -> Iterator[TextReading]:
        """Each text comes with its place, for a message, and whether its logits are wanted."""

        def fitting(text: str, place: str, logits: bool) -> TextReading:
            reading, context = (
                TextReading(self._reader, text.strip(), states=states, logits=logits),
                self._resources.backend.context,
            )
            if (size := len(reading.prompt.tokens)) > context:
                problem = f"{place}: with the instructions it has {size} tokens, and the context holds {context}"
                maximum = self._resources.maximum_context
                raise beyond_context(problem, "it", maximum=maximum, needed=size, available=context)
            return reading

        return read_all((fitting(*each) for each in texts), run)

    def _learn_labels(self, count: int, run: Run, *, states: bool) -> tuple[Baseline, list[TextStates]]:
        """Reads that many labels as texts."""
        meanings, topics, found = self._training.labels.meanings, list[Topic](), []
        chosen = evenly(range(len(meanings)), count)
        texts = [(each, "a label", True) for each in (NO_CONTENT, *(meanings[label] for label in chosen))]
        for reading in self._read(texts, run, states=states):
            topics.append(self._topics.topic(reading))
            found += [TextStates.of(reading)] if states else []
        return self._topics.baseline(topics[0], dict(zip(chosen, topics[1:], strict=True))), found[1:]

    def _learn_examples(self, call: ClassificationCall, run: Run, report: Report) -> LabelFit:
        labels, examples = self._training.labels, self._training.examples
        targets = np.array([[name in each.labels for name in labels.names] for each in examples], np.float32)
        # Labels serve as examples too, but only all of them: a few among many would be favoured.
        reads_all = len(labels.names) <= max(len(examples), _MOST_LABELS_READ)
        baseline, named = self._learn_labels(len(labels.names) if reads_all else _FEW_LABELS, run, states=True)
        rows = evenly(range(len(examples)), ENOUGH_EXAMPLES if self._asks else _MOST_BLENDED)
        seen, scores, blended = list[TextStates](), list[Scores](), set(rows)
        texts = ((each.text, each.place, index in blended) for index, each in enumerate(examples))
        for reading in self._read(texts, run, states=True):
            seen.append(TextStates.of(reading))
            scores += [self._topics.scores(self._topics.topic(reading), baseline)] if reading.query.logits else []
            report(len(seen))
        if reads_all:
            seen, targets = seen + named, np.concatenate([targets, np.eye(len(named), dtype=np.float32)])
        regression, held_out = TextRegression.fit(seen, targets, [slice(None)])

        wording, outputs, wanted = (np.array(each, np.float64) for each in (scores, held_out[rows], targets[rows]))
        for index, row in enumerate(rows if self._asks else ()):
            with contextlib.suppress(TooLongError):  # It fits one prompt and not the other.
                wording[index] = run(self._with_answers(wording[index], self.readings(examples[row].text, call)))
        blend = fit_blend(labels.kind, wording, outputs, wanted, targets.sum(axis=0, dtype=np.float64))
        if not blend.wording:  # Then every example can be scored.
            wording, outputs, wanted = (
                np.zeros(1),
                *(each[: len(examples)].astype(np.float64) for each in (held_out, targets)),
            )
        given = decided(labels.kind, blend.log_odds(wording, outputs))
        tallies, counts = np.stack([given * wanted, given, wanted]).sum(axis=1), targets[: len(examples)].sum(axis=0)
        fields = [
            FieldScore(name, int(count), f1(*tally))
            for name, count, tally in zip(labels.names, counts, tallies.T.tolist(), strict=True)
        ]
        blend = blend._replace(wording=1.0) if self._training.trusts_answer else blend
        score = f1(*tallies.sum(axis=1).tolist())
        return LabelFit(len(examples), score, fields, [], regression, blend, baseline if blend.wording else None)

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
