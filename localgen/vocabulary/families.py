"""How each tokenizer family spells the bytes of an ordinary token."""

import codecs
import re
from collections.abc import Callable
from typing import NamedTuple

from localgen.errors import ModelError
from localgen.vocabulary.gguf_file import GgufFile


class Family(NamedTuple):
    name: str
    decode: Callable[[bytes], bytes]
    default_eos: int | None


def byte_level_alphabet() -> list[str]:
    """GPT-2's character for each byte: printable bytes stand for themselves, the rest count up from U+0100."""
    printable = {*range(0x21, 0x7F), *range(0xA1, 0xAD), *range(0xAE, 0x100)}
    substitutes = iter(range(0x100, 0x200))
    return [chr(byte if byte in printable else next(substitutes)) for byte in range(256)]


_BYTE_OF_CHARACTER = {ord(character): byte for byte, character in enumerate(byte_level_alphabet())}
_SPACE_MARK = "▁".encode()
_RWKV_ESCAPE = re.compile(rb"\\(x[0-9a-f]{2}|.)", re.DOTALL)
_RWKV_CONTROLS = {b"t": b"\t", b"n": b"\n", b"r": b"\r"}


def _decode_byte_level(spelling: bytes) -> bytes:
    try:
        return codecs.charmap_encode(spelling.decode(), "strict", _BYTE_OF_CHARACTER)[0]
    except UnicodeError:
        return b""  # No text tokenizes to it, and llama.cpp prints a placeholder.


def _decode_space_marks(spelling: bytes) -> bytes:
    return spelling.replace(_SPACE_MARK, b" ")


def _decode_rwkv(spelling: bytes) -> bytes:
    def unescape(match: re.Match[bytes]) -> bytes:
        escape = match[1]
        return bytes([int(escape[1:], 16)]) if len(escape) == 3 else _RWKV_CONTROLS.get(escape, escape)

    return _RWKV_ESCAPE.sub(unescape, spelling)


_BYTE_LEVEL = Family("byte-level BPE", _decode_byte_level, 11)
_BY_MODEL = {
    "llama": Family("SentencePiece", _decode_space_marks, 2),
    "gpt2": _BYTE_LEVEL,
    "whitespace": _BYTE_LEVEL,
    "gemma4": Family("Gemma BPE", _decode_space_marks, None),
    "bert": Family("WordPiece", _decode_space_marks, None),
    "t5": Family("Unigram", _decode_space_marks, 1),
    "rwkv": Family("RWKV", _decode_rwkv, None),
    "plamo2": Family("PLaMo", bytes, 2),
    "plamo3": Family("PLaMo", bytes, 2),
}
# These call themselves "gpt2" too, but do not use its byte alphabet.
_BPE_BY_PRE_TOKENIZER = {
    **dict.fromkeys(
        ["gemma4", "granite-embed-multi-311m", "mmbert", "sarvam-moe", "domyn-small"],
        Family("Gemma BPE", _decode_space_marks, 11),
    ),
    "soprano": Family("plain-text BPE", bytes, 11),
}


def family_of(file: GgufFile) -> Family:
    model = file.text("tokenizer.ggml.model")
    if model in (None, "none", "no_vocab"):
        raise ModelError(f"{file.path} holds no vocabulary, so it is not a language model")
    if model not in _BY_MODEL:
        raise ModelError(f"{file.path} has the tokenizer {model[:80]!r}; localgen knows {', '.join(_BY_MODEL)}")
    family = _BY_MODEL[model]
    if family is _BYTE_LEVEL:
        return _BPE_BY_PRE_TOKENIZER.get(file.text("tokenizer.ggml.pre") or "", family)
    return family
