"""Reads a SentencePiece tokenizer.model."""

from collections.abc import Iterator
from pathlib import Path

from gguf import TokenType

from localgen.store.conversion.checkpoint import UnsupportedError
from localgen.store.conversion.token_list import TokenList, TokenSpec

# Field numbers in sentencepiece_model.proto, for what sentencepiece's Python API does not tell.
_PIECES, _TRAINER, _NORMALIZER = 1, 2, 3
_PIECE_TYPE = 3
_MODEL_TYPE, _WHITESPACE_AS_SUFFIX = 3, 24
_CHARACTER_MAP, _ADD_DUMMY_PREFIX, _REMOVE_EXTRA_WHITESPACE = 2, 3, 4
_MODEL_TYPES: dict[int | bytes, str] = {1: "unigram", 2: "BPE", 3: "word", 4: "character"}


def read_sentencepiece(path: Path) -> TokenList | None:
    """None if the file has another format."""
    from sentencepiece import SentencePieceProcessor

    data = path.read_bytes()
    processor = SentencePieceProcessor()
    try:
        processor.LoadFromSerializedProto(data)
    except RuntimeError:
        return None
    fields = list(_fields(data))
    trainer, normalizer = (dict(_fields(dict(fields).get(number, b""))) for number in (_TRAINER, _NORMALIZER))
    if (model_type := _MODEL_TYPES.get(trainer.get(_MODEL_TYPE, 1))) != "BPE":
        raise UnsupportedError(f"its SentencePiece model is {model_type}, and llama.cpp would tokenize it as BPE")
    if trainer.get(_WHITESPACE_AS_SUFFIX):
        raise UnsupportedError("its SentencePiece model puts spaces after words")
    adds_space = bool(normalizer.get(_ADD_DUMMY_PREFIX, True))

    tokens = {}
    for token, piece in enumerate(value for number, value in fields if number == _PIECES):
        spelling, kind = processor.IdToPiece(token), TokenType(int(dict(_fields(piece)).get(_PIECE_TYPE, 1)))
        if kind == TokenType.USER_DEFINED:
            # llama.cpp puts the prefix space after each user-defined token, which is tolerable only after a tag.
            if adds_space and not (len(spelling) > 2 and spelling[0] in "<["):
                kind = TokenType.NORMAL
            else:
                spelling = spelling.replace("▁", " ")
        tokens[token] = TokenSpec(spelling, kind, processor.GetScore(token))
    roles = {"bos": processor.bos_id(), "eos": processor.eos_id(), "unknown": processor.unk_id()}
    ignored = ["Unicode forms"] if normalizer.get(_CHARACTER_MAP) else []
    ignored += ["repeated spaces"] if normalizer.get(_REMOVE_EXTRA_WHITESPACE, True) else []
    return TokenList(
        tokens,
        {"model": "llama", "pre": "default", "add_space_prefix": adds_space},
        adds_bos=True,
        roles={role: token for role, token in roles.items() if token >= 0},
        ignored_normalization=" and ".join(ignored) or None,
    )


def _fields(message: int | bytes) -> Iterator[tuple[int, int | bytes]]:
    """The numbered fields of a protocol buffer, which sentencepiece has already found well-formed."""
    if isinstance(message, int):
        return
    position = 0

    def varint() -> int:
        nonlocal position
        value = shift = 0
        while True:
            byte = message[position]
            value, shift, position = value | (byte & 0x7F) << shift, shift + 7, position + 1
            if byte < 0x80:
                return value

    while position < len(message):
        number, wire_type = divmod(varint(), 8)
        if wire_type == 0:
            yield number, varint()
        else:
            size = varint() if wire_type == 2 else {1: 8, 5: 4}[wire_type]
            position += size
            yield number, message[position - size : position]
