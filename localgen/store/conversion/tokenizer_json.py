"""Reads a tokenizer.json.

A GGUF names its pre-tokenizer rather than describing it, and a wrong name tokenizes wrongly without any error. So the
description must equal one that llama.cpp is known to implement.
"""

import re
from typing import Any

from gguf import TokenType

from localgen.store.conversion.checkpoint import UnsupportedError
from localgen.store.conversion.token_list import TokenList, TokenSpec

_WORDS = r"(?i:'s|'t|'re|'ve|'m|'ll|'d)|[^\r\n\p{L}\p{N}]?\p{L}+|%s| ?[^\s\p{L}\p{N}]+[\r\n]*|\s*[\r\n]+|\s+(?!\S)|\s+"
LLAMA3_SPLIT, QWEN2_SPLIT = _WORDS % r"\p{N}{1,3}", _WORDS % r"\p{N}"

# (the steps, whether a word that is in the vocabulary skips the merges) -> llama.cpp's name
_PRE_TOKENIZERS = {
    (("gpt-2 words",), False): "gpt-2",
    (("single digits", "gpt-2 words"), False): "smollm",
    ((LLAMA3_SPLIT, "bytes"), True): "llama-bpe",
    ((LLAMA3_SPLIT, "bytes"), False): "dbrx",
    ((QWEN2_SPLIT, "bytes"), False): "qwen2",
}
_MARK_SPACES = {"type": "Replace", "pattern": {"String": " "}, "content": "▁"}
_MARK_START = {"type": "Prepend", "prepend": "▁"}


def read_tokenizer_json(description: dict[str, Any]) -> TokenList:
    model = description["model"]
    if model.get("type", "BPE") != "BPE" or "merges" not in model:
        raise UnsupportedError(f"its tokenizer is {model.get('type')}, not BPE")
    if model.get("continuing_subword_prefix") or model.get("end_of_word_suffix"):
        raise UnsupportedError("its tokenizer marks the parts of words")
    merges = [tuple(merge.split(" ") if isinstance(merge, str) else merge) for merge in model["merges"]]
    read = _with_byte_fallback if model.get("byte_fallback") else _byte_level
    found = read(description, merges)
    for step in _steps(description.get("post_processor"), "processors"):
        if step["type"] == "TemplateProcessing" and (first := step["single"][0].get("SpecialToken")):
            found.adds_bos, found.roles["bos"] = True, step["special_tokens"][first["id"]]["ids"][0]
    return found


def _byte_level(description: dict[str, Any], merges: list[tuple[str, ...]]) -> TokenList:
    model = description["model"]
    steps = _steps(description.get("pre_tokenizer"), "pretokenizers")
    name = _PRE_TOKENIZERS.get((tuple(map(_step_name, steps)), bool(model.get("ignore_merges"))))
    if name is None:
        kinds = " + ".join(step["type"] for step in steps) or "none"
        raise UnsupportedError(f"its pre-tokenizer ({kinds}) is unknown to localgen, and a guess would mis-tokenize")
    normalizers = [step["type"] for step in _steps(description.get("normalizer"), "normalizers")]
    if normalizers not in ([], ["NFC"]):
        raise UnsupportedError(f"its tokenizer normalizes text ({', '.join(normalizers)})")
    if not merges:
        raise UnsupportedError("its tokenizer has no merges")
    return TokenList(
        {token: TokenSpec(spelling) for spelling, token in model["vocab"].items()},
        {"model": "gpt2", "pre": name, "merges": [" ".join(merge) for merge in merges]},
        adds_bos=False,
        ignored_normalization="NFC" if normalizers else None,
    )


def _with_byte_fallback(description: dict[str, Any], merges: list[tuple[str, ...]]) -> TokenList:
    """A SentencePiece model in tokenizers' format. Its scores are lost, but the order of the merges equals theirs."""
    model = description["model"]
    vocabulary: dict[str, int] = model["vocab"]
    adds_space = _adds_space(description)
    ranks: dict[str, int] = {}
    for rank, merge in enumerate(merges):
        ranks.setdefault("".join(merge), rank)
    added, listed = {entry["content"] for entry in description.get("added_tokens") or ()}, set(merges)
    tokens = {}
    for spelling, token in vocabulary.items():
        if re.fullmatch(r"<0x[0-9A-F]{2}>", spelling):
            tokens[token] = TokenSpec(spelling, TokenType.BYTE)
        elif spelling == model.get("unk_token"):
            tokens[token] = TokenSpec(spelling, TokenType.UNKNOWN)
        else:
            # llama.cpp joins any two pieces that make a token, whether or not that merge is listed.
            splits = ((spelling[:cut], spelling[cut:]) for cut in range(1, len(spelling)))
            if spelling not in added and any(set(s) <= vocabulary.keys() and s not in listed for s in splits):
                raise UnsupportedError("its tokenizer has byte fallback, but does not merge as SentencePiece does")
            tokens[token] = TokenSpec(spelling, score=-float(ranks.get(spelling, len(merges))))
    return TokenList(tokens, {"model": "llama", "pre": "default", "add_space_prefix": adds_space}, adds_bos=False)


def _adds_space(description: dict[str, Any]) -> bool:
    normalizers = _steps(description.get("normalizer"), "normalizers")
    steps = _steps(description.get("pre_tokenizer"), "pretokenizers")
    if not steps and normalizers in ([_MARK_SPACES], [_MARK_START, _MARK_SPACES]):
        return len(normalizers) == 2
    match steps:
        case [{"type": "Metaspace", "replacement": "▁", "split": False} as step] if not normalizers:
            return bool(step.get("prepend_scheme") != "never")
    raise UnsupportedError("its pre-tokenizer is unknown to localgen, and a guess would mis-tokenize")


def _steps(stage: dict[str, Any] | None, members: str) -> list[dict[str, Any]]:
    if stage is None:
        return []
    return [step for part in stage[members] for step in _steps(part, members)] if members in stage else [stage]


def _step_name(step: dict[str, Any]) -> str:
    match step:
        case {"type": "ByteLevel", "add_prefix_space": False}:
            return "gpt-2 words" if step.get("use_regex", True) else "bytes"
        case {"type": "Digits", "individual_digits": True}:
            return "single digits"
        case {"type": "Split", "pattern": {"Regex": str(pattern)}, "behavior": "Isolated", "invert": False}:
            return pattern
        case {"type": "Split", "pattern": {"Regex": str(pattern)}, "behavior": "Removed", "invert": True}:
            return pattern  # This drops the text between matches, and the known patterns leave none.
    return "unknown"
