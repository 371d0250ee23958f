"""Turns a model folder's tokenizer, special tokens and chat template into GGUF metadata."""

import logging
from collections import Counter
from collections.abc import Iterator
from pathlib import Path
from typing import Any

from gguf import TokenType

from localgen.errors import ModelError
from localgen.store.conversion.checkpoint import UnsupportedError, read_json
from localgen.store.conversion.sentencepiece_model import read_sentencepiece
from localgen.store.conversion.token_list import TokenList, TokenSpec
from localgen.store.conversion.tokenizer_json import read_tokenizer_json
from localgen.store.conversion.writer import Metadata
from localgen.vocabulary.tokens import MAX_TOKENS

_log = logging.getLogger("localgen.store")


def tokenizer_metadata(folder: Path, size: int) -> Metadata:
    """`size` is the number of embedding rows, up to which the tokens are padded."""
    config = read_json(folder / "special_tokens_map.json", optional=True)
    config |= read_json(folder / "tokenizer_config.json", optional=True)
    found = _read_tokens(folder, config)
    if size > MAX_TOKENS:
        raise UnsupportedError(f"it has {size:,} tokens, and the limit is {MAX_TOKENS:,}")
    if any(token >= size and entry.kind == TokenType.NORMAL for token, entry in found.tokens.items()):
        raise ModelError(f"the tokenizer in {folder} has more tokens than the model's {size:,}; is it the right one?")
    tokens = [found.tokens.get(token) or TokenSpec(f"[PAD{token}]", TokenType.UNUSED) for token in range(size)]
    spelling, count = Counter(token.spelling for token in tokens).most_common(1)[0]
    if count > 1:
        raise UnsupportedError(f"its tokenizer has the token {spelling!r} twice")
    if found.ignored_normalization:
        _log.warning(
            "the tokenizer in %s normalizes text (%s), which llama.cpp will not do", folder, found.ignored_normalization
        )

    roles = _roles(folder, config, found, {token.spelling: index for index, token in enumerate(tokens)})
    adds_bos = config["add_bos_token"] if isinstance(config.get("add_bos_token"), bool) else found.adds_bos
    settings: Metadata = {
        **found.settings,
        "tokens": [token.spelling for token in tokens],
        "token_type": [int(token.kind) for token in tokens],
        "add_bos_token": adds_bos and "bos" in roles,
        **{f"{role}_token_id": token for role, token in roles.items()},
    }
    if settings["model"] == "llama":
        settings["scores"] = [token.score for token in tokens]
    metadata: Metadata = {f"tokenizer.ggml.{key}": value for key, value in settings.items()}
    if template := _chat_template(folder, config):
        metadata["tokenizer.chat_template"] = template
    return metadata


def _read_tokens(folder: Path, config: dict[str, Any]) -> TokenList:
    description = read_json(folder / "tokenizer.json", optional=True)
    # Llama 3 has a tokenizer.model too, in another format.
    found = read_sentencepiece(folder / "tokenizer.model") if (folder / "tokenizer.model").is_file() else None
    if found is None and description:
        found = read_tokenizer_json(description)
    if found is None:
        raise UnsupportedError("it has neither a tokenizer.json nor a SentencePiece tokenizer.model")
    if found.settings["model"] == "llama" and config.get("add_prefix_space") is False:
        found.settings["add_space_prefix"] = False
    found.add(_added_tokens(folder, description, config))
    return found


def _added_tokens(folder: Path, description: dict[str, Any], config: dict[str, Any]) -> Iterator[tuple[int, str, bool]]:
    added = {token: {"content": text} for text, token in read_json(folder / "added_tokens.json", optional=True).items()}
    added |= {int(token): entry for token, entry in (config.get("added_tokens_decoder") or {}).items()}
    added |= {entry["id"]: entry for entry in description.get("added_tokens") or ()}
    return ((token, entry["content"], bool(entry.get("special"))) for token, entry in added.items())


def _roles(folder: Path, config: dict[str, Any], found: TokenList, ids: dict[str, int]) -> dict[str, int]:
    model_config = read_json(folder / "config.json")
    generation = read_json(folder / "generation_config.json", optional=True)

    def candidates(role: str, key: str) -> list[int]:
        """Most trusted first."""
        named = config.get(key)
        tokens = [ids.get(named["content"] if isinstance(named, dict) else named or ""), found.roles.get(role)]
        if role == "eos" or tokens == [None, None]:
            for listed in (model_config.get(f"{key}_id"), generation.get(f"{key}_id")):
                tokens += listed if isinstance(listed, list) else [listed]
        return [token for token in dict.fromkeys(tokens) if token is not None and 0 <= token < len(ids)]

    # GGUF has keys for three end tokens; llama.cpp knows most others by name.
    roles = dict(zip(("eos", "eot", "eom"), candidates("eos", "eos_token"), strict=False))
    if not roles:
        raise UnsupportedError("it names no end token")
    for role, key in [("bos", "bos_token"), ("unknown", "unk_token"), ("padding", "pad_token")]:
        roles.update(zip([role], candidates(role, key), strict=False))
    return roles


def _chat_template(folder: Path, config: dict[str, Any]) -> str | None:
    if (folder / "chat_template.jinja").is_file():
        return (folder / "chat_template.jinja").read_text(encoding="utf-8-sig")
    template = config.get("chat_template") or read_json(folder / "chat_template.json", optional=True).get(
        "chat_template"
    )
    if isinstance(template, list):
        template = next((entry["template"] for entry in template if entry["name"] == "default"), None)
    return template if isinstance(template, str) else None
