"""The work of classifying one text."""

import json
from dataclasses import replace
from typing import Any

import numpy as np

from localgen.classification.call import ClassificationCall
from localgen.classification.classifier import Classifier, Observation, Readings
from localgen.decoding.results import FinishReason, Result, Usage
from localgen.learning.blend import Scores
from localgen.prompting.messages import PromptLike
from localgen.runtime.jobs import BatchStats, Steps

_LEAST_LOG = -700.0  # A probability of 0 would have no logarithm.


class Labelling:
    def __init__(self, call: ClassificationCall, classifier: Classifier, prompt: PromptLike) -> None:
        self._call, self._classifier, self._prompt = call, classifier, prompt
        self.recalled = classifier.recalled(prompt)
        """If it is there, the model is not needed."""
        self._readings = readings = (
            Readings(None, None, None, {}) if self.recalled else classifier.readings(prompt, call)
        )
        sequences = (readings.topic, *readings.checks.values(), readings.answer)
        self._sequences = [each for each in sequences if each is not None]
        self.stats = self._sequences[-1].stats if self._sequences else BatchStats()

    def steps(self) -> Steps[Result[dict[str, float]]]:
        return self.decided(self.recalled or (yield from self._classifier.observe(self._prompt, self._readings)))

    def decided(self, observed: Observation) -> Result[dict[str, float]]:
        found = self._probabilities(self._classifier.log_odds(observed))
        if self._call.training.labels.multiple:
            text = json.dumps([label for label, chance in found.items() if chance > 0.5], ensure_ascii=False)
        else:
            text = max(sorted(found), key=found.__getitem__)
        return replace(self._result("complete"), text=text, value=found)

    def cancelled(self) -> Result[Any]:
        return self._result("cancelled")

    def _probabilities(self, odds: Scores) -> dict[str, float]:
        labels = self._call.training.labels
        names = labels.names
        if labels.none is not None:
            names, odds = (*names, labels.none), np.append(odds, 0.0)
        logs = odds - (np.logaddexp(0, odds) if labels.multiple else np.logaddexp.reduce(odds))
        found = dict(zip(names, np.exp(logs.clip(_LEAST_LOG)).tolist(), strict=True))
        return {label: found[label] for label in self._call.keys}

    def _result(self, reason: FinishReason) -> Result[Any]:
        results = [sequence.result(sequence.new_answer(), reason) for sequence in self._sequences]
        results = results or [Result("", None, reason, (), Usage(), self._call.settings.seed or 0)]
        usage = replace(
            results[-1].usage,
            prompt_tokens=sum(each.usage.prompt_tokens for each in results),
            cached_tokens=sum(each.usage.cached_tokens for each in results),
        )
        return replace(
            results[-1],
            usage=usage,
            prompt="\n\n".join(each.prompt for each in results),
            confidence=None,
            warnings=(*results[-1].warnings, *(fit.warnings if (fit := self._classifier.fit) else ())),
        )
