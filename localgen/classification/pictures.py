"""Classifies a prompt that has pictures, by the model's answers alone: examples and topics are learnt from texts."""

import numpy as np

from localgen.classification.call import ClassificationCall
from localgen.classification.classifier import Classifier, Observation, Readings
from localgen.decoding.sequence import SequenceState
from localgen.decoding.thinking import think
from localgen.learning.blend import Scores
from localgen.prompting.messages import PromptLike, paragraphs, read_messages
from localgen.runtime.jobs import Steps

_QUESTION = "What does the picture show?"


class PictureClassifier(Classifier):
    """Questions follow the pictures, so that they share their reading."""

    def readings(self, prompt: PromptLike, call: ClassificationCall) -> Readings:
        training, labels = self._training, self._training.labels
        if training.raw:
            return Readings(None, None, self._answer_sequence(prompt, call.for_answers, training.system), {})
        *earlier, last = read_messages(prompt)

        def asking(question: str) -> SequenceState:
            asked = last | {"content": paragraphs(last["content"], question)}
            return self._answer_sequence([*earlier, asked], call.for_answers, "")

        question = training.system or ("" if last["content"].strip() else _QUESTION)
        checks = {
            index: asking(paragraphs(training.system, f"Does the picture show this: {meaning}? Answer yes or no."))
            for index, meaning in enumerate(labels.meanings if labels.kind != "one" else ())
        }
        return Readings(None, None, None if labels.multiple else asking(question), checks)

    def observe(self, prompt: PromptLike, readings: Readings) -> Steps[Observation]:
        shown: Scores = np.zeros(len(self._training.labels.names))
        for label, check in readings.checks.items():
            yield from think(check)
            shown[label] = yield from self._checker.log_odds(check.tokens)
        answers = yield from self._asked(readings._replace(checks={}))
        return Observation(None, None, self._with_answers(shown, answers))

    def log_odds(self, observed: Observation) -> Scores:
        assert observed.answers is not None
        return observed.answers
