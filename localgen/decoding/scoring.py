"""The log-probability that the model gives to each of some whole answers."""

from collections.abc import Sequence

from localgen.decoding.logits import log_sum
from localgen.decoding.sequence import SequenceState
from localgen.decoding.thinking import think
from localgen.errors import GenerationError
from localgen.runtime.cache import Query
from localgen.runtime.jobs import Steps

_ROWS_AT_ONCE = 64


class Scoring:
    """Scores each answer's tokens and then any of `ends`, so that "cat" gets no credit for "cat food"."""

    def __init__(self, sequence: SequenceState, answers: Sequence[list[int]], ends: list[int]) -> None:
        self.stats = sequence.stats
        self._sequence = sequence
        self._answers = answers
        self._ends = ends

    def steps(self) -> Steps[list[float]]:
        given = self._sequence.tokens
        yield from think(self._sequence)
        first, start = (yield from given.logits()), len(given.tokens)
        first_total = log_sum(first)
        scores = [log_sum(first[answer[:1] or self._ends]) - first_total for answer in self._answers]
        waiting = [index for index in reversed(range(len(self._answers))) if self._answers[index]]
        while waiting:
            queries: dict[int, Query] = {}
            while waiting and sum(len(query.rows) for query in queries.values()) < _ROWS_AT_ONCE:
                answer = self._answers[index := waiting.pop()]
                queries[index] = Query([*given.tokens, *answer], range(start, start + len(answer)))
            yield from given.ask(list(queries.values()))
            for index, query in queries.items():
                targets = [*([token] for token in self._answers[index][1:]), self._ends]
                for row, target in zip(query.logits, targets, strict=True):
                    scores[index] += log_sum(row[target]) - log_sum(row)
        return scores

    def cancelled(self) -> list[float]:
        raise GenerationError("the classification was cancelled")
