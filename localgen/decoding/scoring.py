"""The log-probability that the model gives to each of some whole answers."""

import itertools
import math
from collections.abc import Sequence

from localgen.decoding.logits import log_sum
from localgen.decoding.token_sequence import TokenSequence
from localgen.runtime.cache import Query
from localgen.runtime.jobs import Steps

_ROWS_AT_ONCE = 64

Answer = tuple[int, ...]


def score_answers(
    given: TokenSequence,
    answers: Sequence[Answer],
    ends: list[int],
    *,
    floor: float = -math.inf,
    width: int | None = None,
) -> Steps[list[float]]:
    """Scores each answer's tokens and then any of `ends`, so that "cat" gets no credit for "cat food".

    The answers are read a little at a time, and those that start alike are read together. One is given up, with the
    score -inf, once it has fallen below `floor` or is not among the `width` likeliest beginnings.
    """
    first = yield from given.logits()
    total = log_sum(first)
    scores = {answer: (float(first[answer[0]]) if answer else log_sum(first[ends])) - total for answer in answers}
    unfinished, read = list(filter(None, scores)), 0
    while unfinished:
        upto = 2 * read or 1
        groups: dict[Answer, list[Answer]] = {}
        for answer in sorted(unfinished, key=scores.__getitem__, reverse=True):
            if scores[answer] > floor and (answer[:upto] in groups or len(groups) != width):
                groups.setdefault(answer[:upto], []).append(answer)
            else:
                scores[answer] = -math.inf
        yield from _read_on(given, groups, read, ends, scores)
        unfinished, read = [answer for group in groups.values() for answer in group if len(answer) > upto], upto
    return [scores[answer] for answer in answers]


def _read_on(
    given: TokenSequence, groups: dict[Answer, list[Answer]], read: int, ends: list[int], scores: dict[Answer, float]
) -> Steps[None]:
    """Reads each beginning past its first `read` tokens, and adds what follows them to the scores of its answers."""
    start, beginnings = len(given.tokens), iter(groups)
    while some := list(itertools.islice(beginnings, max(_ROWS_AT_ONCE // max(read, 1), 1))):
        queries = [Query([*given.tokens, *each], range(start + read, start + len(each))) for each in some]
        yield from given.ask(queries)
        for beginning, query in zip(some, queries, strict=True):
            for position, row in enumerate(query.logits, read + 1):
                total = log_sum(row)
                for answer in groups[beginning]:
                    scores[answer] += log_sum(row[list(answer[position : position + 1]) or ends]) - total
