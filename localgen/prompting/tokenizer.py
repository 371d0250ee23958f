"""Text to tokens, for text that llama.cpp's tokenizer cannot be handed as it is."""

import codecs
import functools
import itertools
import re
from collections.abc import Callable, Iterable, Iterator

from localgen.errors import GenerationError
from localgen.vocabulary import Vocabulary, untokenizable

# Some pre-tokenizers run on std::regex, which recurses for each character of a match and overflows the stack.
_LONGEST_RUN = 1000
_LONG_RUNS = [
    re.compile(rf"(?<!\S)\S{{{_LONGEST_RUN + 1},}}", re.ASCII),
    re.compile(rf"(?<!\s)\s{{{_LONGEST_RUN + 1},}}"),
]
_PRIVATE_USE = range(0x10FFFD, 0xEFFFF, -1)


class Tokenizer:
    def __init__(self, vocabulary: Vocabulary, encode: Callable[[str, bool], list[int]]) -> None:
        """`encode(text, special)` is llama.cpp's tokenizer."""
        self.vocabulary = vocabulary
        self._encode = encode
        self._names = {token: name for name, token in vocabulary.special.items()}
        # User-defined tokens may be plain text, such as runs of blanks. Those in brackets are markers.
        self._markers = {
            name
            for name, token in vocabulary.special.items()
            if not vocabulary.pieces[token] or (name[0] in "<[" and name[-1] in ">]")
        }
        self._marker_sizes = sorted({len(name) for name in self._markers})
        # Also the bar of `<|end|>`, since some templates print a key between angle brackets of their own.
        bars = {name[1] for name in self._markers if name[1:2] in ("|", "｜")}
        self._marker_starts = sorted({name[0] for name in self._markers} | {"<"} | bars)
        self._adds_space = self._join(self._encode("a", False)) == b" a" if self._can_encode("a") else False

    @functools.cached_property
    def byte_tokens(self) -> dict[int, int]:
        """A token for each byte that has one."""
        return {piece[0]: token for token, piece in enumerate(self.vocabulary.pieces) if len(piece) == 1}

    def spelling(self, token: int) -> bytes:
        """The token's bytes, or the name of a control token."""
        return self.vocabulary.pieces[token] or self._names.get(token, "").encode()

    def escape(self, text: str) -> "SpecialTokenEscape":
        """For a user's text on its way through a chat template."""
        present = set(text)
        unused = (code for code in _PRIVATE_USE if chr(code) not in present)
        stand_ins = dict(zip(map(ord, self._marker_starts), unused, strict=False))
        if (spare := next(unused, None)) is None:
            raise GenerationError("the prompt holds every character of Unicode's private planes")
        return SpecialTokenEscape(stand_ins, chr(spare))

    def encode(self, text: str, escape: "SpecialTokenEscape | None", *, continues: bool = False) -> list[int]:
        """The name of a special token becomes that token, unless it starts in escaped text. See `encode_plain`.

        `continues` says that other text goes before, so that SentencePiece must not add its leading space.
        """
        hidden = escape.positions(text) if escape else []
        text = escape.remove(text) if escape else text
        self._check(text)
        # llama.cpp matches user-defined tokens even when told not to, so a quoted name is cut in two.
        quoted = {at for position in hidden for at in (position - 1, position) if self._covers(text, at, position)}
        cuts = sorted({0, len(text), *quoted, *(position + 1 for position in quoted), *self._run_cuts(text)})
        tokens: list[int] = []
        for start, end in itertools.pairwise(cuts):
            encode = self._encode_fragment if start or continues else self._encode
            tokens += encode(text[start:end], start not in quoted)
        return tokens

    def encode_plain(self, text: str, *, continues: bool) -> list[int]:
        escape = self.escape(text)
        return self.encode(escape.apply(text), escape, continues=continues)

    def count(self, text: str) -> int:
        return len(self.encode_plain(text, continues=True))

    def continuation(self, before: bytes, data: bytes) -> list[int]:
        """The tokens that the model would write for `data` after `before`.

        They spell a prefix of `data`: all of it, but for a last half character and what the vocabulary cannot spell.
        """
        try:
            text, size = codecs.utf_8_decode(data[:_LONGEST_RUN], "strict", False)
        except UnicodeDecodeError:
            return []  # It starts inside a character.
        if not text or not self._can_encode(text):
            return []
        # Where `before` and `data` would merge into one token, only a neutral context gives a boundary between them.
        for context in (before[-16:].decode(errors="ignore"), "\n", "0"):
            if context and self._can_encode(context):
                tokens = self._encode(context + text, False)
                if (start := self._boundary(tokens, data[:size])) is not None:
                    return tokens[start:]
        return []

    def _boundary(self, tokens: list[int], suffix: bytes) -> int | None:
        pieces, start, size = self.vocabulary.pieces, len(tokens), 0
        while start and size < len(suffix) and pieces[tokens[start - 1]]:
            start -= 1
            size += len(pieces[tokens[start]])
        return start if self._join(tokens[start:]) == suffix else None

    def _encode_fragment(self, text: str, special: bool) -> list[int]:
        if self._adds_space and self._can_encode("\n"):
            lead, tokens = self._encode("\n", False), self._encode("\n" + text, special)
            if tokens[: len(lead)] == lead:
                return tokens[len(lead) :]
        return self._encode(text, special)

    def _join(self, tokens: Iterable[int]) -> bytes:
        return b"".join(self.vocabulary.pieces[token] for token in tokens)

    def _marker_size(self, text: str, position: int) -> int:
        return next((size for size in self._marker_sizes if text[position : position + size] in self._markers), 0)

    def _covers(self, text: str, start: int, position: int) -> bool:
        return start >= 0 and start + self._marker_size(text, start) > position

    def _run_cuts(self, text: str) -> Iterator[int]:
        longest = max(self._marker_sizes, default=0)
        for pattern in _LONG_RUNS:
            for run in pattern.finditer(text):
                for cut in range(run.start() + _LONGEST_RUN, run.end(), _LONGEST_RUN):
                    starts = range(max(cut - longest, 0), cut)
                    yield next((start for start in starts if start + self._marker_size(text, start) > cut), cut)

    def _can_encode(self, text: str) -> bool:
        return untokenizable(self.vocabulary, text) is None

    def _check(self, text: str) -> None:
        try:
            text.encode()
        except UnicodeEncodeError as error:
            code = ord(text[error.start])
            raise GenerationError(f"the prompt is not valid Unicode: it has the lone surrogate U+{code:04X}") from None
        if (character := untokenizable(self.vocabulary, text)) is not None:
            raise GenerationError(f"this model's vocabulary cannot spell {character!r}, which is in the prompt")


class SpecialTokenEscape:
    """Swaps each character that could start a special token for a private one, which no template knows."""

    def __init__(self, stand_ins: dict[int, int], spare: str) -> None:
        self.spare = spare
        """One more character that the text lacks."""
        self._stand_ins = stand_ins
        self._originals = {stand_in: original for original, stand_in in stand_ins.items()}

    def apply(self, text: str) -> str:
        return text.translate(self._stand_ins)

    def remove(self, text: str) -> str:
        return text.translate(self._originals)

    def positions(self, text: str) -> list[int]:
        pattern = "|".join(map(chr, self._originals))
        return [match.start() for match in re.finditer(pattern, text)] if pattern else []
