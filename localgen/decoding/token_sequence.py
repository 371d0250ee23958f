"""The tokens that the model has been given, and the logits that have been computed ahead of them."""

import time
from collections import deque
from collections.abc import Callable, Iterable, Mapping
from typing import NamedTuple

import numpy as np

from localgen.runtime.cache import Query
from localgen.runtime.jobs import Steps
from localgen.runtime.passes import Logits

_LOWEST_BIAS = -1e6  # An infinite one could leave the mask with no finite logit.


class Expected(NamedTuple):
    """A token that is likely to come, and whether the logits after it will be needed."""

    token: int
    wants_logits: bool


class TokenSequence:
    def __init__(self, prompt: Iterable[int], bias: Mapping[int, float], keep: Iterable[int] = ()) -> None:
        self.tokens = list(prompt)
        self.drafted = 0
        self.reused = 0
        """How many tokens the first query found in the KV cache."""
        self.first_answered: float | None = None
        self._keep = list(keep)
        self._biased, self._biases = list(bias), np.maximum(list(bias.values()), _LOWEST_BIAS)
        self._ahead: deque[int] = deque()
        self._rows: dict[int, Logits] = {}

    def extend(self, tokens: Iterable[int]) -> None:
        for token in tokens:
            self.tokens.append(token)
            if not self._ahead or self._ahead.popleft() != token:
                self._forget()

    def rewind(self, length: int) -> None:
        del self.tokens[length:]
        self._forget()

    def _forget(self) -> None:
        self._ahead.clear()
        self._rows.clear()

    def expects(self, token: int) -> bool:
        return bool(self._ahead) and self._ahead[0] == token

    def logits(self, look_ahead: Callable[[], list[Expected]] = list) -> Steps[Logits]:
        """For the next token. If that takes a pass, the pass also reads what `look_ahead` expects."""
        last = len(self.tokens) - 1
        if last not in self._rows:
            expected = look_ahead()
            rows = [last, *(last + offset for offset, item in enumerate(expected, 1) if item.wants_logits)]
            self._ahead = deque(item.token for item in expected)
            query = Query([*self.tokens, *self._ahead][: rows[-1] + 1], rows)
            yield from self.ask([query])
            self._rows = dict(zip(rows, query.logits, strict=True))
        return self._rows[last]

    def ask(self, queries: list[Query]) -> Steps[None]:
        """Waits for the scheduler to answer the queries, and adds the caller's `logit_bias`."""
        queries[0].keep, self._keep = self._keep, []
        yield queries
        if self.first_answered is None:
            self.first_answered, self.reused = time.perf_counter(), queries[0].reused or 0
        if self._biased:
            for query in queries:
                for row in query.logits:
                    row[self._biased] += self._biases
