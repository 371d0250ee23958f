"""Classifies a prompt that has pictures, by the model's answers alone: examples and topics are learnt from texts."""

import functools
import operator

import numpy as np

from localgen.classification.call import ClassificationCall
from localgen.classification.classifier import Classifier, Observation, Readings
from localgen.decoding.logits import log_sum
from localgen.decoding.sequence import SequenceState
from localgen.decoding.thinking import think
from localgen.learning.blend import Scores
from localgen.prompting.messages import PromptLike, paragraphs, read_messages
from localgen.runtime.jobs import Steps


class PictureClassifier(Classifier):
    """A caller's question is scored by its answers. Without one, the model is asked whether each label is there.

    It is also asked that where the names are not enough: labels have descriptions, or none or several may apply.
    """

    def readings(self, prompt: PromptLike, call: ClassificationCall) -> Readings:
        training, labels = self._training, self._training.labels
        if training.raw:
            return Readings(None, None, self._answer_sequence(prompt, call.for_answers, training.system), {})
        *earlier, last = messages = read_messages(prompt)

        def asking(*more: str) -> SequenceState:
            """After the pictures, so that all questions share their reading."""
            asked = last | {"content": paragraphs(last["content"], training.system, *more)}
            return self._answer_sequence([*earlier, asked], call.for_answers, "")

        is_question = labels.are_yes_and_no or len(messages) > 1 or self._has_question(last["content"])
        needs_checks = not is_question or labels.kind != "one" or any(labels.descriptions)
        checked = enumerate(labels.meanings if needs_checks and not labels.are_yes_and_no else ())
        checks = {index: asking(f"Is there {meaning} in the image?") for index, meaning in checked}
        are_codes = bool(checks) and any(map(operator.eq, labels.meanings, labels.descriptions))
        return Readings(None, None, asking() if is_question and not (labels.multiple or are_codes) else None, checks)

    def observe(self, prompt: PromptLike, readings: Readings) -> Steps[Observation]:
        shown: Scores = np.zeros(len(self._training.labels.names))
        for label, check in readings.checks.items():
            yield from think(check)
            row = yield from check.tokens.logits()
            shown[label] = log_sum(row[self._yes_and_no[0]]) - log_sum(row[self._yes_and_no[1]])
        answers = yield from self._asked(readings._replace(checks={}))
        scores = shown if answers is None else shown + answers
        # An answer says which label is best, but not whether it is there.
        return Observation(None, None, scores - float(scores.max() - shown.max()))

    def log_odds(self, observed: Observation) -> Scores:
        assert observed.answers is not None
        return observed.answers

    @functools.cached_property
    def _yes_and_no(self) -> list[list[int]]:
        """The tokens that start each. Vision models are trained to begin with it, and a lead spoils their answer."""
        encode = functools.partial(self._resources.tokenizer.encode_plain, continues=True)
        yes, no = (
            {encode(space + form)[0] for space in ("", " ") for form in (word, word.title())} for word in ("yes", "no")
        )
        return [sorted(yes - no), sorted(no - yes)]
