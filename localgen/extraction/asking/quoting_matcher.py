"""A matcher that lets a schema's matcher write, where a string is to be quoted, only a piece of the source."""

import json
import weakref
from collections.abc import Callable, Iterator
from typing import NamedTuple

import numpy as np

from localgen.decoding import masks
from localgen.decoding.budget import TokenMatcher
from localgen.decoding.path import Position
from localgen.decoding.place import Container, Place
from localgen.errors import ConstraintError
from localgen.extraction.slots import KeyPath
from localgen.extraction.spans import Quotable
from localgen.runtime.passes import Mask
from localgen.vocabulary import Vocabulary

_LONGEST_TOKEN = 24  # Bytes. A longer token is never needed, and looking for it would slow every mask.
_tables: "weakref.WeakKeyDictionary[Vocabulary, TokenTable]" = weakref.WeakKeyDictionary()


class TokenTable:
    """A vocabulary's tokens by their text."""

    def __init__(self, pieces: tuple[bytes, ...]) -> None:
        self.pieces = pieces
        self._last = dict(zip(pieces, range(len(pieces)), strict=True))
        self._earlier: dict[bytes, list[int]] = {}  # Few tokens share their text, and a list for each is slow to make.
        self.by_head: dict[bytes, list[int]] = {}
        """Those that hold a quotation mark, by what comes before it."""
        for token, piece in enumerate(pieces):
            if self._last[piece] != token:
                self._earlier.setdefault(piece, []).append(token)
            if b'"' in piece:
                self.by_head.setdefault(piece.partition(b'"')[0], []).append(token)
        self.with_marks = np.array([token for tokens in self.by_head.values() for token in tokens], dtype=np.intp)

    @classmethod
    def of(cls, vocabulary: Vocabulary) -> "TokenTable":
        if vocabulary not in _tables:
            _tables[vocabulary] = cls(vocabulary.pieces)
        return _tables[vocabulary]

    def spelling(self, piece: bytes) -> list[int]:
        return [*self._earlier.get(piece, ()), self._last[piece]] if piece and piece in self._last else []

    def starting(self, data: bytes) -> Iterator[int]:
        """The tokens that `data` starts with, longest first."""
        for size in range(min(len(data), _LONGEST_TOKEN), 0, -1):
            yield from reversed(self.spelling(data[:size]))


class Quote(NamedTuple):
    """An unfinished quote: its length in bytes, and the starts from which the source reads the same."""

    source: Quotable
    starts: tuple[int, ...]
    size: int = 0

    def after(self, data: bytes) -> "Quote | None":
        source, size = self.source, self.size + len(data)
        starts = tuple(
            start
            for start in self.starts
            if source.data.startswith(data, start + self.size) and source.next_end(start, start + size) is not None
        )
        return Quote(source, starts, size) if starts else None

    @property
    def is_whole(self) -> bool:
        return any(self.source.next_end(start, start + self.size) == start + self.size for start in self.starts)

    @property
    def can_close(self) -> bool:
        """The empty string says that there is nothing to quote. With it, no answer runs into a dead end."""
        return not self.size or self.is_whole

    def rests(self) -> list[bytes]:
        """For each start, the shortest way to a whole quote."""
        source, size = self.source, self.size
        return [source.data[start + size : source.next_end(start, start + size)] for start in self.starts]

    def ahead(self, start: int) -> bytes:
        return self.source.data[start + self.size : start + self.size + _LONGEST_TOKEN]


class QuotingMatcher:
    """It has the methods of `Matcher`. The schema's masks stay cached, since it only ever takes tokens out of them."""

    __slots__ = ("_inner", "_place", "_source_at", "_table", "quote")

    def __init__(self, inner: TokenMatcher, table: TokenTable, source_at: Callable[[KeyPath], Quotable | None]) -> None:
        """`inner` must accept any string wherever `source_at` gives something to quote from."""
        self._inner, self._table, self._source_at = inner, table, source_at
        self._place = Place.first(is_json=True)
        self.quote: Quote | None = None

    def fork(self) -> "QuotingMatcher":
        twin = QuotingMatcher(self._inner.fork(), self._table, self._source_at)
        twin._place, twin.quote = self._place, self.quote
        return twin

    @property
    def can_finish(self) -> bool:
        return self._inner.can_finish

    @property
    def must_finish(self) -> bool:
        return self._inner.must_finish

    @property
    def location(self) -> str:
        return self._inner.location

    def allows(self, token: int) -> bool:
        return self._inner.allows(token) and self._after(self._table.pieces[token]) is not None

    def advance(self, token: int) -> None:
        if not self._inner.allows(token) or (following := self._after(self._table.pieces[token])) is None:
            raise ConstraintError(f"token {token} is not allowed here")
        self._inner.advance(token)
        self._place, self.quote = following

    def fill_mask(self, words: Mask) -> None:
        self._inner.fill_mask(words)
        table = self._table
        flags = masks.unpack(words, 32 * len(words))
        if self.quote is None:
            doubtful = table.with_marks[flags[table.with_marks]].tolist()
            flags[[token for token in doubtful if self._after(table.pieces[token]) is None]] = False
        else:
            kept = [token for token in self._candidates(self.quote) if flags[token]]
            flags[:] = False
            flags[kept] = True
        words[:] = np.packbits(flags, bitorder="little").view(np.uint32)

    def forced_bytes(self) -> bytes:
        if self.quote is None:
            return self._inner.forced_bytes()
        if self.quote.can_close:
            quote = self.quote
            goes_on = any(quote.source.next_end(start, start + quote.size + 1) is not None for start in quote.starts)
            return b"" if goes_on else b'"'
        first, last = min(rests := self.quote.rests()), max(rests)
        return first[: next((at for at, byte in enumerate(first) if last[at] != byte), len(first))]

    def allows_longer(self, prefix: bytes) -> bool:
        if self.quote is None and b'"' not in prefix:
            return self._inner.allows_longer(prefix)
        tokens = self._table.with_marks.tolist() if self.quote is None else self._candidates(self.quote)
        pieces = self._table.pieces
        return any(
            pieces[token].startswith(prefix) and pieces[token] != prefix and self.allows(token) for token in tokens
        )

    def completion(self) -> list[int]:
        inner, tokens, rest = self._inner.fork(), [], self._shortest_rest()
        while rest:
            if (token := next(filter(inner.allows, self._table.starting(rest)), None)) is None:
                raise ConstraintError("the model's vocabulary cannot spell the rest of this quote")
            inner.advance(token)
            tokens.append(token)
            rest = rest[len(self._table.pieces[token]) :]
        return tokens + inner.completion()

    def completion_size(self) -> int:
        return len(self._shortest_rest()) + self._inner.completion_size()

    def _shortest_rest(self) -> bytes:
        return b"" if self.quote is None or self.quote.can_close else min(self.quote.rests(), key=len)

    def _candidates(self, quote: Quote) -> set[int]:
        """The tokens that the quote allows, whatever the schema says."""
        table, found = self._table, set[int]()
        marked = set(table.by_head.get(b"", ()))
        for start in quote.starts:
            ahead = quote.ahead(start)
            end = start + quote.size
            for size in range(1, len(ahead) + 1):
                piece = ahead[:size]
                if piece in table.by_head:
                    marked.update(table.by_head[piece])
                if (tokens := table.spelling(piece)) and b'"' not in piece and tokens[0] not in found:
                    if quote.source.next_end(start, end + size) is None:
                        break
                    found.update(tokens)
        inner = self._inner
        return found | {token for token in marked if inner.allows(token) and self._after(table.pieces[token])}

    def _after(self, piece: bytes) -> tuple[Place, Quote | None] | None:
        """None if the piece leaves the source. It must be one that the schema allows."""
        place, quote = self._place, self.quote
        while piece:
            text, mark, piece = piece.partition(b'"')
            place = place.after(text)
            if quote is not None:
                quoted = text + mark if place.escaped else text
                if quoted and (quote := quote.after(quoted)) is None:
                    return None
                if mark and not place.escaped:
                    if not quote.can_close:
                        return None
                    quote = None
            opens = bool(mark) and not place.quoted
            place = place.after(mark)
            if opens and place.mode == "string" and (source := self._source_at(path_in(place.container))):
                quote = Quote(source, tuple(source.starts))
        return place, quote


def quote_at(position: Position) -> Quote | None:
    matcher = position.state.matcher
    return matcher.quote if isinstance(matcher, QuotingMatcher) else None


def path_in(container: Container | None) -> KeyPath:
    """Of the member that is being written."""
    if container is None:
        return ()
    key = container.size if container.is_array else json.loads(b'"%s"' % container.members[-1].text)
    return (*path_in(container.parent), key)
