"""A question with a few known answers, which the model weighs without writing any."""

import itertools
from collections import defaultdict
from collections.abc import Iterator, Sequence
from typing import TypeAlias

import numpy as np
from numpy.typing import NDArray

from localgen.decoding.logits import log_sum
from localgen.prompting.turns import common_length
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
        return self._scores(queries)

    def _scores(self, queries: Sequence[Query]) -> Scores:
        scores = np.zeros(len(self._answers))
        for query, (_, ways) in zip(queries, self.forks, strict=True):
            _add_fork(scores, query, ways)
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


class Naming(MultipleChoice):
    """The log-probability of each name among all that the model might write, so none need be likely.

    A name has several spellings, which add up. Each is followed only until it parts from those of the other names.
    """

    def __init__(self, prompt: Sequence[int], names: Sequence[Sequence[Sequence[int]]]) -> None:
        self._starts = [list(dict.fromkeys(_starts(names, number))) for number in range(len(names))]
        super().__init__(prompt, list(itertools.chain(*self._starts)))
        self.forks = [((), {}), *(fork for fork in self.forks if fork[0])]

    def _scores(self, queries: Sequence[Query]) -> Scores:
        first = queries[0].logits[0]
        scores = first[[each[0] for each in self._answers]].astype(np.float64) - log_sum(first)
        for query, (_, ways) in zip(queries[1:], self.forks[1:], strict=True):
            _add_fork(scores, query, ways)
        return np.logaddexp.reduceat(scores, np.cumsum([0, *map(len, self._starts[:-1])]))


def _add_fork(scores: Scores, query: Query, ways: dict[int, list[int]]) -> None:
    logits = query.logits[0][list(ways)]
    for logit, members in zip(logits - log_sum(logits), ways.values(), strict=True):
        scores[members] += logit


def _starts(names: Sequence[Sequence[Sequence[int]]], number: int) -> Iterator[tuple[int, ...]]:
    others = [list(each) for place, name in enumerate(names) if place != number for each in name]
    for spelling in map(list, names[number]):
        yield tuple(spelling[: 1 + max((common_length(spelling, each) for each in others), default=0)])
