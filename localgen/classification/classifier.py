"""Learns what a training set holds, and then scores one text after another."""

import contextlib
from collections.abc import Callable, Hashable, Iterable, Iterator
from dataclasses import dataclass
from typing import NamedTuple, TypeAlias, TypeVar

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
from localgen.prompting.builder import Prompt
from localgen.prompting.messages import Markup, PromptLike, paragraphs, read_messages
from localgen.prompting.overflow import beyond_context
from localgen.prompting.turns import common_length
from localgen.runtime.jobs import Steps
from localgen.runtime.passes import NoStatesError

T = TypeVar("T")

_CAPTION = "Message:"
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


class Observation(NamedTuple):
    """All that the model says of a text, whatever the examples are. A part is None if it was not asked for."""

    states: TextStates | None
    topic: Topic | None
    answers: Scores | None


class Classifier:
    """It does not change once it is made, so any number of calls and threads can share it."""

    def __init__(self, training: TrainingSet, call: ClassificationCall, run: Run, report: Report) -> None:
        self._training, self._resources, labels = training, call.resources, training.labels
        words = LabelWords(self._resources, labels)
        preamble = self._opening() if training.reads_once else paragraphs(training.system, _CAPTION)
        self._reader = Reader(self._resources, preamble, words=False, whole=True)
        self._topics = TopicScorer(labels, words)
        self._answers, self._checker = AnswerReader(self._resources, labels, words), DescriptionChecker(self._resources)
        self._prior: Scores | float = 0.0
        self.fit, self._kept = training.fit, training.kept
        try:
            self._learn(self._fit.examples if self._fit else len(training.examples), call, run, report)
        except NoStatesError as error:
            self.fit = Fit(len(training.examples), None, [], [f"the examples were not used: {error}"])
            self._kept = None
            self._learn(0, call, run, report)
        if training.prior:
            self._learn_prior(call, run)

    def _opening(self) -> Prompt:
        """What stands before the text in a prompt for an answer."""
        one, other = (self._resources.prompts.build(_CAPTION + text, think=False) for text in (" a", "0"))
        text = one.text[: one.text.rfind(_CAPTION) + len(_CAPTION)]
        return Prompt(text, one.tokens[: common_length(one.tokens, other.tokens)])

    @property
    def _fit(self) -> LabelFit | None:
        """None also where the model shows no hidden states."""
        return self.fit if isinstance(self.fit, LabelFit) else None

    def readings(self, prompt: PromptLike, call: ClassificationCall) -> Readings:
        """Raises whatever is wrong with the prompt."""
        training, text = self._training, read_messages(prompt)[-1]["content"]
        checks = self._checks(text, call)
        answers = training.trusts_answer or (self._asks and (self._has_question(text) or not checks))
        answer = self._answer_sequence(prompt, call.for_answers, training.system) if answers else None
        keeps = self._kept is not None  # A later fit may want what this one does not.
        states, logits = keeps or self._fit is not None, keeps or self._baseline is not None
        if not (states or logits):
            return Readings(None, None, answer, checks)
        reading = TextReading(self._reader, text.strip(), states=states, logits=logits)
        return Readings(reading, SequenceState(call.for_topics.request(reading.prompt)), answer, checks)

    def recalled(self, prompt: PromptLike) -> Observation | None:
        known: Observation | None = self._kept.get(prompt) if self._kept and isinstance(prompt, str) else None
        needs_answers = self._asks or self._training.trusts_answer
        if known is None or (needs_answers and known.answers is None):
            return None
        return known if needs_answers else known._replace(answers=None)

    def observe(self, prompt: PromptLike, readings: Readings) -> Steps[Observation]:
        if readings.reading and readings.topic:
            yield from readings.topic.tokens.ask([readings.reading.query])
        return self._keep(prompt, self._observation(readings.reading, (yield from self._asked(readings))))

    def log_odds(self, observed: Observation) -> Scores:
        """Of each label against "none", which has 0."""
        wording: Scores = np.zeros(len(self._training.labels.names))
        if observed.topic and self._baseline is not None:
            wording = self._topics.scores(observed.topic, self._baseline)
        wording = self._with_answers(wording, observed.answers)
        if self._fit and observed.states:
            learnt = self._fit.regression.predict(observed.states)
            wording = self._fit.blend.log_odds(wording, learnt.astype(np.float64))
        return wording - self._prior

    def _has_question(self, text: str) -> bool:
        return bool(self._training.system) or any(mark in text for mark in _QUESTION_MARKS)

    def _checks(self, text: str, call: ClassificationCall) -> dict[int, SequenceState]:
        described = enumerate(self._training.labels.descriptions if self._asks and not self._corrects else ())
        return {
            label: self._answer_sequence(text, call.for_answers, check_question(description))
            for label, description in described
            if description
        }

    def _answer_sequence(self, prompt: PromptLike, setup: CallSetup, system: str) -> SequenceState:
        training = self._training
        if training.reads_once and isinstance(prompt, str):
            prompt = f"{_CAPTION} {prompt.strip()}"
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

    def _asked(self, readings: Readings) -> Steps[Scores | None]:
        """How the model's answer, and its checks of the descriptions, favour each label."""
        scores: Scores = np.zeros(len(self._training.labels.names))
        if (sequence := readings.answer) is not None:
            yield from think(sequence, answer=list if self._training.raw else self._answers.lead)
            if self._training.raw:
                scores = yield from self._answers.literal(sequence.tokens, sequence.request.prompt.text)
            elif self._corrects:
                scores = yield from self._answers.corrected(sequence.tokens)
            else:
                scores = yield from self._answers.uncorrected(sequence.tokens)
        for label, check in readings.checks.items():
            scores[label] += (yield from self._checker.log_odds(check.tokens)) - self._leanings[label]
        return scores if sequence or readings.checks else None

    def _with_answers(self, topic: Scores, answers: Scores | None) -> Scores:
        scores = topic if answers is None else topic + answers if self._corrects else answers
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
            empty = self._answer_sequence(NO_CONTENT, call.for_answers, training.system).tokens
            self._answers.bias = self._once("bias", lambda: run(self._answers.bias_in(empty)))
        checks = self._checks(NO_CONTENT, call).items()
        self._leanings = self._once(
            ("leanings", len(checks)),
            lambda: {label: BIAS_SHARE * run(self._checker.log_odds(check.tokens)) for label, check in checks},
        )
        if self._fit:
            return
        if examples:
            self.fit = fit = self._learn_examples(call, run, report)
            self._baseline = fit.baseline
        elif self._corrects or labels.multiple or labels.none is not None:
            self._baseline, _ = self._learn_labels(_FEW_LABELS, run, states=False)

    def _read(self, texts: Iterable[tuple[str, str, bool]], run: Run, *, states: bool) -> Iterator[Observation]:
        """Each text comes with its place, for a message, and whether its logits are wanted."""

        keeps = self._kept is not None

        def fitting(text: str, place: str, logits: bool) -> TextReading:
            reading, context = (
                TextReading(self._reader, text.strip(), states=states or keeps, logits=logits or keeps),
                self._resources.backend.context,
            )
            if (size := len(reading.prompt.tokens)) > context:
                problem = f"{place}: with the instructions it has {size} tokens, and the context holds {context}"
                maximum = self._resources.maximum_context
                raise beyond_context(problem, "it", maximum=maximum, needed=size, available=context)
            return reading

        recalled = [(each, self._kept and self._kept.get(each[0])) for each in texts]
        readings = read_all((fitting(*each) for each, known in recalled if not known), run)
        for (text, _, _), known in recalled:
            yield known or self._keep(text, self._observation(next(readings), None), is_example=True)

    def _answers_to(self, text: str, call: ClassificationCall, run: Run) -> Scores | None:
        if known := self.recalled(text):
            return known.answers
        answers = run(self._asked(self.readings(text, call)))
        if self._kept and (known := self._kept.get(text)):
            self._keep(text, known._replace(answers=answers), is_example=True)
        return answers

    def _observation(self, reading: TextReading | None, answers: Scores | None) -> Observation:
        states = TextStates.of(reading) if reading and reading.has_states else None
        return Observation(states, self._topics.topic(reading) if reading and reading.query.logits else None, answers)

    def _keep(self, prompt: PromptLike, found: Observation, *, is_example: bool = False) -> Observation:
        if self._kept and isinstance(prompt, str) and found.states:
            size = sum(each.nbytes for each in found.states) + 16 * len(self._training.labels.names)
            self._kept.put(prompt, found, size, is_example=is_example)
        return found

    def _once(self, name: Hashable, make: Callable[[], T]) -> T:
        return self._kept.made((Classifier, name), make) if self._kept else make()

    def _learn_labels(self, count: int, run: Run, *, states: bool) -> tuple[Baseline, list[TextStates]]:
        """Reads that many labels as texts."""
        meanings = self._training.labels.meanings
        chosen = evenly(range(len(meanings)), count)
        texts = [(each, "a label", True) for each in (NO_CONTENT, *(meanings[label] for label in chosen))]
        read = list(self._read(texts, run, states=states))
        empty, *topics = (each.topic for each in read if each.topic)
        baseline = self._topics.baseline(empty, dict(zip(chosen, topics, strict=True)))
        return baseline, [each.states for each in read[1:] if each.states]

    def _learn_examples(self, call: ClassificationCall, run: Run, report: Report) -> LabelFit:
        labels, examples = self._training.labels, self._training.examples
        targets = np.array([[name in each.labels for name in labels.names] for each in examples], np.float32)
        # Labels serve as examples too, but only all of them: a few among many would be favoured.
        reads_all = len(labels.names) <= max(len(examples), _MOST_LABELS_READ)
        baseline, named = self._learn_labels(len(labels.names) if reads_all else _FEW_LABELS, run, states=True)
        rows = evenly(range(len(examples)), ENOUGH_EXAMPLES if self._asks else _MOST_BLENDED)
        seen, scores, blended = list[TextStates](), list[Scores](), set(rows)
        texts = ((each.text, each.place, index in blended) for index, each in enumerate(examples))
        for states, topic, _ in self._read(texts, run, states=True):
            scores += [self._topics.scores(topic, baseline)] if topic and len(seen) in blended else []
            seen += [states] if states else []
            report(len(seen))
        if reads_all:
            seen, targets = seen + named, np.concatenate([targets, np.eye(len(named), dtype=np.float32)])
        regression, held_out = TextRegression.fit(seen, targets, [slice(None)])

        wording, outputs, wanted = (np.array(each, np.float64) for each in (scores, held_out[rows], targets[rows]))
        for index, row in enumerate(rows if self._asks else ()):
            with contextlib.suppress(TooLongError):  # It fits one prompt and not the other.
                wording[index] = self._with_answers(wording[index], self._answers_to(examples[row].text, call, run))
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
        score = f1(*tallies.sum(axis=1).tolist()) if len(examples) > 1 else None
        return LabelFit(len(examples), score, fields, [], regression, blend, baseline if blend.wording else None)

    def _learn_prior(self, call: ClassificationCall, run: Run) -> None:
        found: list[Scores] = []
        for text in self._training.prior:
            try:
                readings = self.readings(text, call)
            except GenerationError:  # As a row of the job, it gets its error in its own place.
                continue
            found.append(self.log_odds(run(self.observe(text, readings))))
        if len(found) > 1:
            self._prior = np.mean(found, axis=0) - np.mean(found)
