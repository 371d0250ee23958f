"""Probabilities from a row of logits: of one token under a mask, and for a trace."""

import functools
import math

import numpy as np
from numpy.typing import NDArray

from localgen.decoding import masks
from localgen.decoding.results import Candidate, Trace
from localgen.errors import GenerationError
from localgen.prompting.tokenizer import Tokenizer
from localgen.runtime.passes import Logits, Mask


def log_sum(logits: Logits) -> float:
    if not len(logits):
        raise GenerationError("the constraint allows no token here")
    top = float(logits.max())
    if not math.isfinite(top):
        raise GenerationError("the model's logits are not finite numbers; its file may be damaged")
    return top + math.log(np.exp(logits - np.float32(top)).sum(dtype=np.float64))


class MaskedLogits:
    """One row of logits under one mask."""

    def __init__(self, logits: Logits, mask: Mask) -> None:
        self._logits = logits
        self._mask = mask
        self._allowed = np.flatnonzero(masks.unpack(mask, len(logits)))
        self._allowed_logits = logits[self._allowed]
        self._log_allowed = log_sum(self._allowed_logits)

    def logprob(self, token: int) -> float:
        return min(float(self._logits[token]) - self._log_allowed, 0.0)

    def unmasked_logprob(self, token: int) -> float:
        return min(float(self._logits[token]) - self._log_all, 0.0)

    @functools.cached_property
    def _log_all(self) -> float:
        return log_sum(self._logits)

    def best(self, count: int) -> list[int]:
        tokens: list[int] = _best(self._logits, count).tolist()
        return tokens

    def best_allowed(self, count: int) -> list[int]:
        tokens: list[int] = self._allowed[_best(self._allowed_logits, count)].tolist()
        return tokens

    @property
    def overridden(self) -> bool:
        return not masks.holds(self._mask, int(self._logits.argmax()))

    def trace(self, token: int, location: str, tokenizer: Tokenizer, count: int) -> Trace:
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

        return Trace(
            logprob=self.logprob(token),
            before=candidates(self.best(count), self._log_all),
            after=candidates(self.best_allowed(count), self._log_allowed),
            removed=max(-math.expm1(self._log_allowed - self._log_all), 0.0),
            location=location,
        )


def _best(values: Logits, count: int) -> NDArray[np.intp]:
    top = np.argpartition(values, -count)[-count:] if len(values) > count else np.arange(len(values))
    return top[np.lexsort((top, -values[top]))]
