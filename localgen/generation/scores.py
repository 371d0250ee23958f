"""Probabilities from a row of logits: of one token, for a trace, and of each value in a JSON answer."""

import bisect
import itertools
import json
import math
import re
from collections.abc import Iterator, Sequence

import numpy as np
from numpy.typing import NDArray

from localgen.errors import GenerationError
from localgen.generation import masks
from localgen.generation.results import Candidate, Token, Trace
from localgen.generation.tokenizer import Tokenizer
from localgen.runtime.passes import Logits, Mask

TRACE_CANDIDATES = 8
_JSON_TOKEN = re.compile(r'"(?:[^"\\]+|\\.)*+"|[][{}]|[^][{},:\s]+')


def log_sum(logits: Logits) -> float:
    if not len(logits):
        raise GenerationError("the constraint allows no token here")
    top = float(logits.max())
    if not math.isfinite(top):
        raise GenerationError("the model's logits are not finite numbers; its file may be damaged")
    return top + math.log(np.exp(logits - np.float32(top)).sum(dtype=np.float64))


class Row:
    """One row of logits under one mask."""

    def __init__(self, logits: Logits, mask: Mask) -> None:
        self._logits = logits
        self._mask = mask
        self._allowed = np.flatnonzero(masks.unpack(mask, len(logits)))
        self._allowed_logits = logits[self._allowed]
        self._log_allowed = log_sum(self._allowed_logits)

    def logprob(self, token: int) -> float:
        return min(float(self._logits[token]) - self._log_allowed, 0.0)

    def best_allowed(self, count: int) -> list[int]:
        tokens: list[int] = self._allowed[_best(self._allowed_logits, count)].tolist()
        return tokens

    @property
    def overridden(self) -> bool:
        return not masks.holds(self._mask, int(self._logits.argmax()))

    def trace(self, token: int, location: str, tokenizer: Tokenizer) -> Trace:
        def candidates(tokens: list[int], log_total: float) -> tuple[Candidate, ...]:
            return tuple(
                Candidate(
                    token,
                    tokenizer.spelling(token).decode(errors="backslashreplace"),
                    min(math.exp(float(self._logits[token]) - log_total), 1.0),
                    masks.holds(self._mask, token),
                )
                for token in tokens
            )

        log_all = log_sum(self._logits)
        return Trace(
            logprob=self.logprob(token),
            before=candidates(_best(self._logits, TRACE_CANDIDATES).tolist(), log_all),
            after=candidates(self.best_allowed(TRACE_CANDIDATES), self._log_allowed),
            removed=max(-math.expm1(self._log_allowed - log_all), 0.0),
            location=location,
        )


def _best(values: Logits, count: int) -> NDArray[np.intp]:
    top = np.argpartition(values, -count)[-count:] if len(values) > count else np.arange(len(values))
    return top[np.lexsort((top, -values[top]))]


def confidence(tokens: Sequence[Token], logprobs: Sequence[float], *, is_json: bool) -> dict[str, float]:
    """The probability of the tokens that overlap each value, by JSON Pointer."""
    sums = [0.0, *itertools.accumulate(logprobs[: len(tokens)])]
    found = {"": math.exp(sums[-1])}
    if is_json:
        offsets = [0, *itertools.accumulate(len(token.text) for token in tokens)]
        # A token with no text of its own holds the first bytes of the next character.
        ends = [max(end, start + 1) for start, end in itertools.pairwise(offsets)]
        for pointer, start, end in _value_spans("".join(token.text for token in tokens)):
            first, last = bisect.bisect_right(ends, start), bisect.bisect_left(offsets, end)
            found.setdefault(pointer, math.exp(sums[last] - sums[first]))
    return found


def _value_spans(text: str) -> Iterator[tuple[str, int, int]]:
    # For each open container: its pointer, where it starts, and its next index (None for an object).
    stack: list[tuple[str, int, Iterator[int] | None]] = []
    key = None
    for match in _JSON_TOKEN.finditer(text):
        word = match[0]
        if word in "]}":
            pointer, start, _ = stack.pop()
            yield pointer, start, match.end()
            continue
        pointer = ""
        if stack:
            parent, _, indices = stack[-1]
            if indices is None and key is None:
                key = json.loads(word).replace("~", "~0").replace("/", "~1")
                continue
            pointer, key = f"{parent}/{key if indices is None else next(indices)}", None
        if word in "[{":
            stack.append((pointer, match.start(), itertools.count() if word == "[" else None))
        else:
            yield pointer, match.start(), match.end()
