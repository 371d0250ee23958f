"""Collects tokens into text: whole characters only, and nothing of a stop string."""

import codecs
import copy
from collections.abc import Callable, Sequence
from dataclasses import replace

from localgen.decoding.results import Token, TokenKind, Trace


class TextBuffer:
    def __init__(self, stops: Sequence[str], may_stop: Callable[[str], bool] | None = None) -> None:
        """`may_stop` says whether the text before a stop string will do as the whole answer."""
        self.tokens: list[Token] = []
        """Those that no stop string can take back."""
        self.logprobs: list[float] = []
        self.warnings: dict[str, str] = {}
        """By JSON Pointer."""
        self.stopped = False
        self._stops = stops
        self._may_stop = may_stop
        self._held: list[Token] = []
        self._half_character = b""

    @property
    def text(self) -> str:
        return "".join(token.text for token in self.tokens)

    def fork(self) -> "TextBuffer":
        twin = copy.copy(self)
        twin.tokens, twin.logprobs, twin._held = self.tokens[:], self.logprobs[:], self._held[:]
        return twin

    def add(
        self,
        token: int,
        piece: bytes,
        kind: TokenKind,
        trace: Trace | None = None,
        logprob: float = 0.0,
        wanted: str = "",
    ) -> None:
        data = self._half_character + piece
        text, used = codecs.utf_8_decode(data, "replace", False)
        self._half_character = data[used:]
        self.logprobs.append(logprob)
        if not self._stops:
            self.tokens.append(Token(token, text, kind, trace, wanted))
            return
        self._held.append(Token(token, text, kind, trace, wanted))
        held = "".join(token.text for token in self._held)
        cut = self._find_stop(held, len(held) - len(text))
        self.stopped = cut is not None
        self._release(self._safe_length(held) if cut is None else cut)

    def flush(self) -> None:
        """The output has ended, so what looked like the start of a stop string is text after all."""
        self.tokens += self._held
        self._held = []

    def _find_stop(self, held: str, new: int) -> int | None:
        starts = []
        for stop in self._stops:
            start = held.find(stop, max(new - len(stop) + 1, 0))
            while start >= 0:
                starts.append(start)
                start = held.find(stop, start + 1)
        may_stop = self._may_stop
        return next((start for start in sorted(starts) if not may_stop or may_stop(self.text + held[:start])), None)

    def _safe_length(self, held: str) -> int:
        """How much of the text no stop string can start in."""
        first = max(len(held) - max(map(len, self._stops)) + 1, 0)
        starts = (start for start in range(first, len(held)) for stop in self._stops if stop.startswith(held[start:]))
        return next(starts, len(held))

    def _release(self, length: int) -> None:
        while self._held and 0 < length >= len(self._held[0].text):
            self.tokens.append(self._held.pop(0))
            length -= len(self.tokens[-1].text)
        if self.stopped:
            if length:
                self.tokens.append(replace(self._held[0], text=self._held[0].text[:length]))
            self._held = []
