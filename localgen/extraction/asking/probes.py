"""A question that the model answers in one pass, by how likely it is to go on with certain words."""

import itertools
import math
from collections.abc import Callable, Iterable, Mapping
from typing import Any, TypeAlias

from localgen.decoding.logits import log_sum
from localgen.decoding.request import ModelResources
from localgen.extraction.rounds import Rounds
from localgen.prompting.turns import common_length
from localgen.runtime.cache import Query
from localgen.runtime.jobs import BatchStats, Steps

Chances: TypeAlias = dict[Any, float]
Ask: TypeAlias = Callable[[Mapping[Any, "Probe"]], Rounds[dict[Any, Chances]]]
"""Runs probes. One that was cancelled, or does not fit the context, gives no chances."""


class Probe:
    """Work whose outcome is the probability of each set of tokens after a text; None if it was cancelled."""

    def __init__(
        self, resources: ModelResources, wanted: Mapping[Any, list[int]], text: str, *, system: str = "", lead: str = ""
    ) -> None:
        """With `lead`, the text is a user's message, and the answer begins so. Otherwise it is plain."""
        self.stats = BatchStats()
        self.tokens = resources.prompts.build(text, system=system, raw=not lead, think=False, lead=lead).tokens
        self._fits = len(self.tokens) < resources.backend.context
        self._wanted = wanted

    def steps(self) -> Steps[Chances | None]:
        if not self._fits:
            return {}
        yield [query := Query(self.tokens)]
        row, total = query.logits[0], log_sum(query.logits[0])
        return {key: math.exp(log_sum(row[tokens]) - total) for key, tokens in self._wanted.items() if tokens}

    def cancelled(self) -> Chances | None:
        return None


def size(probes: Iterable[Probe]) -> int:
    """The tokens that the model reads for them. A start that they share counts once."""
    pairs = itertools.pairwise([[], *sorted(probe.tokens for probe in probes)])
    return sum(len(tokens) - common_length(before, tokens) for before, tokens in pairs)
