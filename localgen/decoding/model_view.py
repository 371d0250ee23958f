"""The answer as the model reads it: the same tokens, but for the line breaks that it wanted and the answer lacks.

A small model that has begun a list with a line break keeps count of its items only if it sees them one to a line.
"""

from typing import NamedTuple

from localgen.decoding.token_sequence import TokenSequence
from localgen.prompting.tokenizer import Tokenizer

_LOOK_AHEAD = 128  # Room in the context for forced tokens, drafts and rollouts.


class _Own(NamedTuple):
    text: bytes
    """The whole answer, once the tokens that stand for the model's own have been taken."""
    tokens: tuple[int, ...]


class ModelView:
    def __init__(self, tokens: TokenSequence, tokenizer: Tokenizer, context: int) -> None:
        self._tokens, self._tokenizer, self._context = tokens, tokenizer, context
        self._answer: list[int] = []
        self._read: list[tuple[int, ...]] = []
        """For each token of the answer. A stretch in the model's own spelling has all its tokens at its last."""
        self._own: _Own | None = None
        self.has_own_layout = False

    @property
    def has_room(self) -> bool:
        """The budget counts only the answer's tokens, so near the end of the context the blanks must go."""
        return len(self._tokens.tokens) + _LOOK_AHEAD < self._context

    def reads_as_it_is(self, index: int) -> bool:
        return self._read[index] == (self._answer[index],)

    def substitute(self, text: bytes, tokens: tuple[int, ...]) -> None:
        """The model reads `tokens` for all that the answer takes until it is `text`."""
        self._own, self.has_own_layout = _Own(text, tokens), True

    def append(self, token: int, text: bytes) -> None:
        """`text` is the answer with the token."""
        read: tuple[int, ...] = (token,)
        if own := self._own:
            if text.startswith(own.text):
                read, self._own = (*own.tokens, *self._tokenizer.continuation(own.text, text[len(own.text) :])), None
            elif own.text.startswith(text):
                read = ()
            else:
                self.rewind(len(self._answer))
        self._answer.append(token)
        self._read.append(read)
        self._tokens.extend(read)
        if self.has_own_layout and not self.has_room:
            self.has_own_layout = False
            self._read_plainly(0, len(self._answer))

    def rewind(self, length: int) -> None:
        start = length
        while start and not self._read[start - 1]:
            start -= 1
        self._read_plainly(start, length)

    def _read_plainly(self, start: int, end: int) -> None:
        if dropped := sum(map(len, self._read[start:])):
            self._tokens.rewind(len(self._tokens.tokens) - dropped)
        del self._answer[end:]
        self._read[start:] = [(token,) for token in self._answer[start:]]
        self._tokens.extend(self._answer[start:])
        self._own = None
