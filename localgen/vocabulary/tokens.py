"""Reads a file's tokens the way llama.cpp does.

The token types in a file are not the whole truth: at load, llama.cpp also picks end and control tokens by name.
"""

import re
from collections.abc import Sequence
from typing import NamedTuple

from localgen.errors import ModelError
from localgen.vocabulary.families import Family, family_of
from localgen.vocabulary.gguf_file import GgufFile

MAX_TOKENS = 1 << 21
MAX_TOKEN_BYTES = 1 << 14
MAX_VOCABULARY_BYTES = 32 << 20

_NORMAL, _UNKNOWN, _CONTROL, _USER_DEFINED, _UNUSED, _BYTE = range(1, 7)

_END_NAMES = """
    <|eot_id|> <|eot|> <|im_end|> <|end|> <|return|> <|call|> <|flush|> <|calls|> <end_of_turn> <|endoftext|> </s>
    <|eom_id|> <EOT> _<EOT> [EOT] [EOS] <|end_of_text|> <end_of_utterance> <eos> <turn|> <|tool_response>
    <｜end▁of▁sentence｜> [e~[ <|ifm|im_end|>
"""
_ALWAYS_SHOWN_NAMES = "<|channel|> <|message|> <|start|> <|constrain|>"


class _Role(NamedTuple):
    """A fill-in-the-middle token: given by a key, or else found by name and made a control token."""

    keys: str
    names: str
    ends: bool


_ROLES = [
    _Role(
        "prefix fim_pre",
        "<|fim_prefix|> <fim-prefix> <fim_prefix> <｜fim▁begin｜> <PRE> ▁<PRE> <|code_prefix|> <|prefix|> "
        "<|plamo:fim_prefix|>",
        ends=False,
    ),
    _Role(
        "suffix fim_suf",
        "<|fim_suffix|> <fim-suffix> <fim_suffix> <｜fim▁hole｜> <SUF> ▁<SUF> <|code_suffix|> <|suffix|> "
        "<|plamo:fim_suffix|>",
        ends=False,
    ),
    _Role(
        "middle fim_mid",
        "<|fim_middle|> <fim-middle> <fim_middle> <｜fim▁end｜> <MID> ▁<MID> <|code_middle|> <|middle|> "
        "<|plamo:fim_middle|>",
        ends=False,
    ),
    _Role("fim_pad", "<|fim_pad|> <fim-pad> <fim_pad> <PAD> [PAD]", ends=True),
    _Role("fim_rep", "<|fim_repo|> <|repo_name|> <fim-repo> <REPO> <reponame>", ends=True),
    _Role("fim_sep", "<|file_sep|> <|plamo:file_separator|>", ends=True),
]

# Converters fill the vocabulary up to the size of the embedding matrix. Older ones typed the filler as text.
_PADDING = re.compile(rb"\[PAD\d+\]|<dummy\d{5}>")
_BYTE_TOKEN = re.compile(rb"<0x([0-9A-Fa-f]{2})>")


class TokenFacts(NamedTuple):
    family: str
    pieces: list[bytes]
    end_tokens: set[int]
    special: dict[str, int]
    suppressed: set[int]


def read_spellings(file: GgufFile) -> Sequence[bytes]:
    """Every token as the file spells it."""
    strings = file.strings("tokenizer.ggml.tokens")
    if strings is None or not strings.length:
        raise ModelError(f"{file.path} holds no vocabulary, so it is not a language model")
    if strings.length > MAX_TOKENS:
        raise ModelError(f"{file.path} has {strings.length:,} tokens, and the limit is {MAX_TOKENS:,}")
    if len(strings.packed) - 8 * strings.length > MAX_VOCABULARY_BYTES:
        raise ModelError(f"the tokens of {file.path} exceed the limit of {MAX_VOCABULARY_BYTES >> 20} MiB in all")
    spellings = strings.unpacked
    if (longest := max(map(len, spellings))) > MAX_TOKEN_BYTES:
        raise ModelError(f"{file.path} has a token of {longest:,} bytes, and the limit is {MAX_TOKEN_BYTES:,}")
    if b"\0" in b"".join(spellings):  # llama.cpp reads them as C strings.
        return [spelling.partition(b"\0")[0] for spelling in spellings]
    return spellings


def read_tokens(file: GgufFile) -> TokenFacts:
    table = _TokenTable(file, family_of(file))
    end_tokens = table.find_end_tokens()
    spellings, decode = table.spellings, table.family.decode
    pieces = list(map(decode, spellings))
    special = {}
    suppressed = {token for token in file.integers("tokenizer.ggml.suppress_tokens") or () if 0 <= token < len(pieces)}
    for token, kind in enumerate(table.types):
        if kind == _NORMAL:
            continue
        spelling = spellings[token]
        if kind in (_CONTROL, _UNKNOWN, _USER_DEFINED) and spelling:
            special[spelling.decode(errors="replace")] = token
            pieces[token] = spelling if kind == _USER_DEFINED and not _PADDING.fullmatch(spelling) else b""
        elif kind == _BYTE and (byte := _BYTE_TOKEN.fullmatch(spelling)):
            pieces[token] = bytes([int(byte[1], 16)])
        else:
            pieces[token] = b""
    return TokenFacts(table.family.name, pieces, end_tokens, special, suppressed)


class _TokenTable:
    def __init__(self, file: GgufFile, family: Family) -> None:
        self.file = file
        self.family = family
        self.spellings = read_spellings(file)
        size = len(self.spellings)
        types = file.integers("tokenizer.ggml.token_type")
        if types is not None and len(types) < size:
            raise file.damaged(f"it has {size:,} tokens but {len(types):,} token types")
        self.types = [_NORMAL] * size if types is None else list(types[:size])
        self.ids = dict(zip(self.spellings, range(size), strict=True))

    def find_end_tokens(self) -> set[int]:
        """Also corrects the types of the tokens that llama.cpp knows by name."""
        ends = set(self.retype(_END_NAMES, _CONTROL))
        if self.file.text("tokenizer.ggml.pre") == "flint":
            ends.update(self.retype("<|user|> <|observation|>", _CONTROL))
        for role in _ROLES:
            token = self.keyed(role.keys)
            if token is None and (token := next(iter(self.named(role.names)), None)) is not None:
                self.types[token] = _CONTROL
            if token is not None and role.ends:
                ends.add(token)
        self.retype(_ALWAYS_SHOWN_NAMES, _USER_DEFINED)
        eos = self.keyed("eos")
        for token in (self.family.default_eos if eos is None else eos, self.keyed("eot"), self.keyed("eom")):
            if token is not None and token < len(self.spellings):
                ends.add(token)

        names = {self.spellings[token] for token in ends}
        # In the harmony format, <|end|> closes a message within a turn.
        if names & {b"<|call|>", b"<|calls|>"} and names & {b"<|return|>", b"<|flush|>"}:
            ends.difference_update(self.retype("<|end|>", _USER_DEFINED))
        # Gemma 4, PLaMo and Beam have </s> as an HTML tag.
        if names & {b"<|tool_response>", b"<|plamo:eos|>"} or b'<rfl:parameter name="' in self.ids:
            ends.difference_update(self.retype("</s>", _NORMAL))
        return ends

    def keyed(self, roles: str) -> int | None:
        for role in roles.split():
            token = self.file.integer(f"tokenizer.ggml.{role}_token_id")
            if token is not None and 0 <= token < len(self.spellings):
                return token
        return None

    def named(self, names: str) -> list[int]:
        return [self.ids[name] for name in names.encode().split() if name in self.ids]

    def retype(self, names: str, kind: int) -> list[int]:
        tokens = self.named(names)
        for token in tokens:
            self.types[token] = kind
        return tokens
