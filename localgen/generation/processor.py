"""A constraint for a `llama_cpp.Llama` that the caller already owns."""

import logging
import weakref
from collections.abc import Callable, Iterator
from typing import Any, Self

import numpy as np
from numpy.typing import NDArray

from localgen.constraints import Constraint, TypeHint
from localgen.decoding import masks
from localgen.decoding.budget import BudgetState, Masker
from localgen.decoding.options import whole_number
from localgen.decoding.request import as_constraint
from localgen.errors import GenerationError, TooLongError
from localgen.prompting.tokenizer import Tokenizer
from localgen.vocabulary import Vocabulary

_LOG = logging.getLogger("localgen")
_LONGEST_PIECE = 32  # Llama's detokenizer drops longer tokens from the text.
_NO_BUDGET = 1 << 62
_CHECKED_CANDIDATES = 40  # Llama's own default for top_k.

_vocabularies: "weakref.WeakKeyDictionary[Any, Vocabulary]" = weakref.WeakKeyDictionary()


class LogitsProcessor:
    """Pass it as `logits_processor`, alone or in a list, to any number of calls, one at a time.

    It cannot see the caller's `max_tokens`. Tell it the same number, and it steers the answer to a valid end in time.

    llama-cpp-python swallows exceptions at this point. So a failure ends the generation, and `check` raises it.
    """

    def __init__(self, constraint: Constraint[Any] | TypeHint, llama: Any, *, max_tokens: int | None = None) -> None:
        constraint = as_constraint(constraint)
        if not hasattr(llama, "model_path"):
            raise GenerationError(f"llama must be a llama_cpp.Llama, not a {type(llama).__name__}")
        if getattr(llama, "draft_model", None) is not None:
            raise GenerationError("a Llama with a draft_model shows unverified tokens to its logits processors")
        self._vocabulary = vocabulary = _vocabulary_of(llama)
        if not vocabulary.end_tokens:
            raise GenerationError("this model has no end token, so nothing could stop it at the end of the answer")
        self._end_token = (
            llama.token_eos() if llama.token_eos() in vocabulary.end_tokens else min(vocabulary.end_tokens)
        )
        matcher = constraint.compile(vocabulary).matcher()
        budget = _NO_BUDGET if max_tokens is None else whole_number("max_tokens", max_tokens, 1)
        shortest = tuple(matcher.completion())
        if len(shortest) > budget:
            message = f"the shortest valid answer needs {len(shortest)} tokens, but max_tokens is {budget}"
            raise TooLongError(message, part="answer", needed=len(shortest), available=budget)
        # Nothing here is forced, so nothing is tokenized.
        masker = Masker(Tokenizer(vocabulary, lambda text, special: []), masks.free_mask(vocabulary))
        self._start = self._state = BudgetState(masker, matcher, budget, shortest)
        self._llama = weakref.ref(llama)
        self._sampler: Callable[[], object] = lambda: None
        self._sampler_lasted = False
        self.reset()

    def reset(self) -> None:
        """Makes the next token start a new answer. A new completion does so by itself."""
        self._seen: NDArray[np.intc] | None = None
        self._error: BaseException | None = None
        self.shortened = False
        """Whether the budget steered the latest answer."""

    def check(self) -> None:
        """Raises the error that ended the latest generation, if one did."""
        if self._error is not None:
            raise self._error

    def __iter__(self) -> Iterator[Self]:
        """Llama iterates over what it is given. It would swallow the TypeError, and go on with no mask."""
        yield self

    def __call__(self, input_ids: NDArray[np.intc], scores: NDArray[np.single]) -> NDArray[np.single]:
        try:
            self._follow(np.asarray(input_ids))
            allowed = masks.unpack(self._state.mask(), len(scores))
            if not allowed.any():
                raise GenerationError("the constraint allows no token here")
            masked = np.where(allowed, np.maximum(scores, np.single(-1e30)), np.single(-np.inf))
            return masked if self._start.remaining == _NO_BUDGET else self._within_budget(masked)
        except BaseException as error:
            _LOG.error("the constraint failed, so the generation was ended: %r", error)
            self._error, self._seen = error, None
            return _only([self._end_token], np.zeros_like(scores))

    def _follow(self, tokens: NDArray[np.intc]) -> None:
        seen, last = self._seen, int(tokens[-1]) if len(tokens) else -1
        extends = seen is not None and np.array_equal(tokens[:-1], seen) and not self._state.ends(last)
        # A new prompt may extend the last one by just a token. Llama makes a sampler for each completion, which tells
        # them apart; but under a loop around `Llama.sample` it makes one for each token.
        sampler = getattr(self._llama(), "_sampler", None)
        if sampler is self._sampler():
            self._sampler_lasted = True
        else:
            extends = extends and not self._sampler_lasted and self._state.allows(last)
            self._sampler, self._sampler_lasted = (lambda: None) if sampler is None else weakref.ref(sampler), False
        if extends:
            following = self._state.after(last)
            if following is None:
                raise GenerationError("the answer ran past the max_tokens that the processor was told")
            self._state = following
        else:
            self.reset()
            self._state = self._start
        self._seen = tokens.copy()

    def _within_budget(self, scores: NDArray[np.single]) -> NDArray[np.single]:
        """The caller samples, so every token that it could take must be checked: all but the likeliest are dropped."""
        state = self._state
        count = min(_CHECKED_CANDIDATES, len(scores))
        best = [token for token in np.argpartition(scores, -count)[-count:].tolist() if scores[token] > -np.inf]
        fitting = [token for token in best if state.ends(token) or state.after(token)]
        self.shortened |= int(scores.argmax()) not in fitting
        return _only(fitting or [*state.plan(), self._end_token][:1], scores)


def _only(tokens: list[int], scores: NDArray[np.single]) -> NDArray[np.single]:
    kept = np.full(len(scores), -np.inf, dtype=np.single)
    kept[tokens] = scores[tokens]
    return kept


def _vocabulary_of(llama: Any) -> Vocabulary:
    if llama not in _vocabularies:
        from localgen.runtime.weights import NativeTokenizer

        whole = NativeTokenizer(llama.model).correct(Vocabulary.from_gguf(llama.model_path))
        pieces = [piece if len(piece) <= _LONGEST_PIECE else b"" for piece in whole.pieces]
        _vocabularies[llama] = Vocabulary(pieces, whole.end_tokens, special=whole.special, family=whole.family)
    return _vocabularies[llama]
