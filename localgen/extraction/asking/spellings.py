"""Gives an allowed token the probability of the forbidden ones that differ from it only in spelling."""

import math
import re
from typing import TypeAlias

import numpy as np

from localgen.decoding import masks
from localgen.decoding.path import Position
from localgen.extraction.asking.quoting_matcher import Quote, TokenTable, quote_at
from localgen.extraction.spans import Quotable, Shortlist, Span

_TOP_TOKENS = 16  # How many of the model's likeliest tokens are looked at.
_LIKE_SIGNS = str.maketrans("‘’“”–—‑−⁄", "''\"\"----/")
_LINE_BREAK = re.compile(rb"\\n|\\r|,|\s+")

Chances: TypeAlias = dict[int, float]


class SpellingPool:
    def __init__(self, table: TokenTable) -> None:
        self._table = table
        self._folded: dict[Quotable, str] = {}

    def chances(self, position: Position, total: float) -> Chances:
        """The probability of the likeliest allowed tokens, each with that of the forbidden ones that mean the same."""
        logits = position.logits
        assert logits is not None
        top = np.argpartition(logits, -min(_TOP_TOKENS, len(logits)))[-_TOP_TOKENS:].tolist()
        chances: Chances = {}
        for wanted in dict.fromkeys([*top, *position.row.best_allowed(_TOP_TOKENS)]):
            token = wanted if masks.holds(position.mask, wanted) else self._stand_in(position, wanted)
            if token is not None:
                chances[token] = chances.get(token, 0.0) + max(math.exp(float(logits[wanted]) - total), 1e-300)
        return self._by_value(position, chances)

    def _by_value(self, position: Position, chances: Chances) -> Chances:
        """Of tokens that begin the same values, as `2` and `two` may, the likeliest gets the probability of all."""
        quote = quote_at(position) if position.place.mode == "string" else None
        if not quote or quote.size or not isinstance(quote.source, Shortlist):
            return chances
        pooled: Chances = {}
        likeliest: dict[frozenset[Span], int] = {}
        for token in sorted(chances, key=chances.__getitem__, reverse=True):
            begun = quote.after(self._table.pieces[token])
            spans = quote.source.named(begun.starts, begun.size) if begun else None
            taker = likeliest.setdefault(spans, token) if spans else token
            pooled[taker] = pooled.get(taker, 0.0) + chances[token]
        return pooled

    def _stand_in(self, position: Position, wanted: int) -> int | None:
        pieces, piece = self._table.pieces, self._table.pieces[wanted]
        if position.place.mode == "string" and b'"' not in piece:
            quote = quote_at(position)
            token = self._respelled(position, quote, piece) if quote and piece else None
            goes_on = quote and isinstance(quote.source, Shortlist) and quote.is_whole and piece[:1].isspace()
            # A date is no less the right one because the model would add its time, nor a number for its unit.
            return self._closer(position) if token is None and goes_on else token
        # The model does not know that its answer ends after this field, or that it has no line breaks.
        least = piece.find(b'"') if position.place.mode == "string" else len(piece) - len(piece.lstrip()) + 1
        shorter = (token for token in self._table.starting(piece) if len(pieces[token]) >= least)
        return next((token for token in shorter if masks.holds(position.mask, token)), None)

    def _closer(self, position: Position) -> int | None:
        return next((token for token in self._table.starting(b'"') if masks.holds(position.mask, token)), None)

    def _respelled(self, position: Position, quote: Quote, piece: bytes) -> int | None:
        """The source's token for one that differs in case, in the style of a sign, or in how it breaks a line."""
        wanted, breaks_line = _folded(piece), bool(_LINE_BREAK.fullmatch(piece))
        if not breaks_line and (not wanted.strip() or wanted not in self._folded_source(quote.source)):
            return None
        for start in quote.starts:
            ahead = quote.ahead(start)
            if start + quote.size in quote.source.breaks if breaks_line else _folded(ahead).startswith(wanted):
                allowed = [token for token in self._table.starting(ahead) if masks.holds(position.mask, token)]
                if allowed and position.logits is not None:
                    return max(allowed, key=position.logits.__getitem__)
        return None

    def _folded_source(self, source: Quotable) -> str:
        if source not in self._folded:
            self._folded[source] = _folded(source.data)
        return self._folded[source]


def _folded(piece: bytes) -> str:
    return piece.decode(errors="ignore").casefold().translate(_LIKE_SIGNS)
