"""A tokenizer on its way into GGUF metadata."""

import re
from collections.abc import Iterable
from dataclasses import dataclass, field
from typing import NamedTuple

from gguf import TokenType

from localgen.store.conversion.writer import Metadata

_CONTROL_SHAPE = re.compile(r"<[|｜].*[|｜]>")


class TokenSpec(NamedTuple):
    spelling: str
    kind: TokenType = TokenType.NORMAL
    score: float = 0.0


@dataclass
class TokenList:
    tokens: dict[int, TokenSpec]
    settings: Metadata  # Keys under tokenizer.ggml.
    adds_bos: bool
    roles: dict[str, int] = field(default_factory=dict)  # The tokenizer's own choice of bos, eos and unknown.
    ignored_normalization: str | None = None

    def add(self, added: Iterable[tuple[int, str, bool]]) -> None:
        """Adds tokens that are matched before tokenizing: (id, spelling, whether it is special)."""
        for token, spelling, special in added:
            known = self.tokens.get(token)
            if known and known.kind in (TokenType.UNKNOWN, TokenType.BYTE, TokenType.CONTROL):
                self.tokens[token] = known._replace(spelling=spelling)
            elif special or _CONTROL_SHAPE.fullmatch(spelling):
                self.tokens[token] = TokenSpec(spelling, TokenType.CONTROL)
            else:
                text = spelling.replace("▁", " ") if self.settings["model"] == "llama" else spelling
                self.tokens[token] = TokenSpec(text, TokenType.USER_DEFINED)
