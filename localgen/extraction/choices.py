"""A question with a few known answers, which the model weighs without writing any."""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from typing import TypeAlias

import numpy as np
from numpy.typing import NDArray

from localgen.decoding.logits import log_sum
from localgen.runtime.cache import Query
from localgen.runtime.jobs import BatchStats, Steps

Scores: TypeAlias = NDArray[np.float64]


class MultipleChoice:
    """Work whose outcome is the log-probability of each answer among the answers; None if it was cancelled.

    The model is consulted only where answers part, so most choices take one row of logits.
    """

    def __init__(self, prompt: Sequence[int], answers: Sequence[Sequence[int]]) -> None:
        self.stats = BatchStats()
        self.prompt, self._answers = list(prompt), answers
        self.forks = list(self._forks(range(len(answers)), 0))
        self.longest = len(prompt) + max(map(len, answers))

    def steps(self) -> Steps[Scores | None]:
        queries = [Query([*self.prompt, *path]) for path, _ in self.forks]
        if queries:
            yield queries
        scores = np.zeros(len(self._answers))
        for query, (_, ways) in zip(queries, self.forks, strict=True):
            logits = query.logits[0][list(ways)]
            for logit, members in zip(logits - log_sum(logits), ways.values(), strict=True):
                scores[members] += logit
        return scores

    def cancelled(self) -> Scores | None:
        return None

    def _forks(self, members: Sequence[int], depth: int) -> Iterator[tuple[Sequence[int], dict[int, list[int]]]]:
        while True:
            ways = defaultdict[int, list[int]](list)
            for member in members:
                if depth < len(self._answers[member]):
                    ways[self._answers[member][depth]].append(member)
            if len(ways) != 1 or len(members := next(iter(ways.values()))) < 2:
                break
            depth += 1
        if len(ways) > 1:
            yield self._answers[next(iter(ways.values()))[0]][:depth], ways
            for way in ways.values():
                yield from self._forks(way, depth + 1)
