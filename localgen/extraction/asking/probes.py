"""A question that the model answers in one pass, by how likely it is to go on with certain words."""

import itertools
from collections.abc import Callable, Iterable, Mapping, Sequence
from typing import Any, TypeAlias

import numpy as np

from localgen.decoding.request import ModelResources
from localgen.extraction.choices import Naming
from localgen.extraction.rounds import Rounds
from localgen.prompting.turns import common_length
from localgen.runtime.jobs import Steps

Chances: TypeAlias = dict[Any, float]
Ask: TypeAlias = Callable[[Mapping[Any, "Probe"]], Rounds[dict[Any, Chances]]]
"""Runs probes. One that was cancelled, or does not fit the context, gives no chances."""


class Probe:
    """Work whose outcome is the probability of each name, in any of its spellings, after a text; None if cancelled."""

    def __init__(self, resources: ModelResources, wanted: Mapping[Any, Sequence[Sequence[int]]], text: str) -> None:
        self.tokens = resources.prompts.build(text, raw=True, think=False).tokens
        self._keys, self._naming = list(wanted), Naming(self.tokens, list(wanted.values()))
        self.stats, self._fits = self._naming.stats, self._naming.longest < resources.backend.context

    def steps(self) -> Steps[Chances | None]:
        scores = (yield from self._naming.steps()) if self._fits else None
        return {} if scores is None else dict(zip(self._keys, np.exp(scores).tolist(), strict=True))

    def cancelled(self) -> Chances | None:
        return None


def size(probes: Iterable[Probe]) -> int:
    """The tokens that the model reads for them. A start that they share counts once."""
    pairs = itertools.pairwise([[], *sorted(probe.tokens for probe in probes)])
    return sum(len(tokens) - common_length(before, tokens) for before, tokens in pairs)
