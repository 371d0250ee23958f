"""The bytes of every token, and the end tokens."""

import os
import threading
from collections.abc import Callable, Iterable, Mapping, Sequence
from functools import cached_property
from types import MappingProxyType
from typing import TYPE_CHECKING, Any

from localgen.errors import ModelError
from localgen.vocabulary.gguf_file import GgufFile, read_gguf
from localgen.vocabulary.tokens import read_tokens

if TYPE_CHECKING:
    from localgen.kernel import TokenIndex


class Vocabulary:
    """A model's tokens. Immutable, and safe to share between threads.

    `pieces[token]` is empty for a token that is never text: control, unknown, unused, padding, suppressed and end
    tokens. `special` maps the spelling of control and user-defined tokens to their ids. `suppressed` holds the tokens
    that the model's publisher bans even from free text.
    """

    def __init__(
        self,
        pieces: Sequence[bytes],
        end_tokens: Iterable[int],
        *,
        special: Mapping[str, int] = MappingProxyType({}),
        family: str = "custom",
        suppressed: Iterable[int] = (),
    ) -> None:
        self.end_tokens = frozenset(end_tokens)
        self.suppressed = frozenset(suppressed)
        self.special: Mapping[str, int] = MappingProxyType(dict(special))
        self.family = family
        text = list(pieces)
        for token in self.end_tokens | self.suppressed:
            _check_token(token, len(text))
            text[token] = b""
        self.pieces = tuple(text)
        self._index: TokenIndex | None = None
        self._index_locks: dict[int, threading.Lock] = {}  # By process, since a fork may copy a held one.

    @classmethod
    def from_gguf(cls, path: str | os.PathLike[str] | GgufFile) -> "Vocabulary":
        """Reads the metadata only: no weights, and no llama.cpp."""
        tokens = read_tokens(path if isinstance(path, GgufFile) else read_gguf(path))
        return cls(
            tokens.pieces, tokens.end_tokens, special=tokens.special, family=tokens.family, suppressed=tokens.suppressed
        )

    def __len__(self) -> int:
        return len(self.pieces)

    def __repr__(self) -> str:
        return f"<Vocabulary: {self.family}, {len(self):,} tokens>"

    def __reduce__(self) -> tuple[Any, ...]:
        return _restore, (self.pieces, self.end_tokens, dict(self.special), self.family, self.suppressed)

    def token_bytes(self, token: int) -> bytes:
        _check_token(token, len(self.pieces))
        return self.pieces[token]

    @cached_property
    def missing_bytes(self) -> bytes:
        """The bytes that have no token of their own."""
        return bytes(sorted(set(range(256)).difference(piece[0] for piece in self.pieces if len(piece) == 1)))

    @property
    def index(self) -> "TokenIndex":
        """The trie of all pieces, built on first use."""
        with self._index_lock():
            if self._index is None:
                from localgen.kernel import TokenIndex

                self._index = TokenIndex(list(self.pieces), sorted(self.end_tokens))
            return self._index

    def _index_lock(self) -> threading.Lock:
        return self._index_locks.setdefault(os.getpid(), threading.Lock())

    def warmup(self) -> None:
        """Does now the work that the first constraint would otherwise wait for."""
        _ = self.index


def _check_token(token: int, size: int) -> None:
    if not 0 <= token < size:
        raise ModelError(f"there is no token {token} in a vocabulary of {size:,} tokens")


def _restore(
    pieces: Sequence[bytes], ends: Iterable[int], special: Mapping[str, int], family: str, suppressed: Iterable[int]
) -> Vocabulary:
    return Vocabulary(pieces, ends, special=special, family=family, suppressed=suppressed)


def reconcile(vocabulary: Vocabulary, piece_of: Callable[[int], bytes], is_end: Callable[[int], bool]) -> Vocabulary:
    """Gives a loaded model the last word; returns the same object where it agrees.

    llama.cpp overrides a file only for tokens that it knows by name, and all those names have a bracket. So the model
    is asked about a few hundred tokens rather than all. A token that is not text here never becomes text.
    """
    pieces = list(vocabulary.pieces)
    doubtful = [token for token, piece in enumerate(pieces) if not piece or 0x3C in piece or 0x5B in piece]  # < and [
    end_tokens = set(filter(is_end, doubtful))
    special = dict(vocabulary.special)
    for token in doubtful:
        if piece := pieces[token]:
            pieces[token] = piece_of(token)
            if not pieces[token]:
                special.setdefault(piece.decode(errors="replace"), token)
    if end_tokens == vocabulary.end_tokens and tuple(pieces) == vocabulary.pieces:
        return vocabulary
    return _restore(pieces, end_tokens, special, vocabulary.family, vocabulary.suppressed)


def untokenizable(vocabulary: Vocabulary, text: str) -> str | None:
    """A character of `text` on which llama.cpp's tokenizer would abort: SentencePiece, with no byte fallback for it."""
    if vocabulary.family != "SentencePiece" or not vocabulary.missing_bytes:
        return None
    missing, pieces = set(vocabulary.missing_bytes), set(vocabulary.pieces)
    for character in dict.fromkeys(text):
        encoded = character.encode(errors="surrogatepass")
        if encoded not in pieces and not missing.isdisjoint(encoded):
            return character
    return None
