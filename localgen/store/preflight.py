"""What to check before llama.cpp opens a file: it aborts the process on some faults, and is terse about the rest."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

from rich.filesize import decimal

from localgen.errors import ModelError
from localgen.store.footprint import Footprint, read_footprint
from localgen.store.hyperparameters import check_hyperparameters, setting
from localgen.store.memory import available_memory
from localgen.store.ollama import refuse_dialect
from localgen.store.references import shard_paths
from localgen.vocabulary import GgufFile, read_gguf
from localgen.vocabulary.families import family_of
from localgen.vocabulary.tokens import read_spellings

_DRAFT = "a draft model, which accompanies a language model"
_NOT_GENERATIVE = {
    "clip": "a multimodal projector (mmproj), which accompanies a language model",
    "controlvector": "a control vector, which accompanies a language model",
    "t5": "an encoder-decoder model",
    **dict.fromkeys(["dream", "llada", "llada-moe", "rnd1"], "a diffusion model, which does not write token by token"),
    **dict.fromkeys(["eagle3", "dflash", "gemma4-assistant"], _DRAFT),
    **dict.fromkeys(["wavtokenizer-dec", "kokoro"], "a speech model"),
}
_EMBEDDING_ARCHITECTURES = ("t5encoder", "gemma-embedding", "gemma-embedding2", "llama-embed")


@dataclass(frozen=True)
class CheckedModel:
    file: GgufFile  # The first shard.
    parameters: int
    footprint: Footprint


def check_model(path: Path) -> CheckedModel:
    """Raises a ModelError unless this is a whole language model that is safe to hand to llama.cpp."""
    return check_shards(read_shards(path))


def check_shards(shards: Sequence[GgufFile]) -> CheckedModel:
    file = shards[0]
    if kind := _other_kind(shards):
        raise ModelError(f"{file.path} is {kind}; localgen needs a language model that generates text")
    refuse_dialect(shards)
    _check_vocabulary(file)
    parameters = sum(tensor.values for shard in shards for tensor in shard.tensors)
    if not parameters:
        raise ModelError(f"{file.path} holds a vocabulary but no weights")
    check_hyperparameters(file)
    if any((shard.integer("general.alignment") or 32) < 32 for shard in shards):
        raise ModelError(f"the tensors of {file.path} are not aligned to 32 bytes, which llama.cpp needs to map them")
    return CheckedModel(file, parameters, read_footprint(shards))


def read_shards(path: Path) -> list[GgufFile]:
    paths = shard_paths(Path(path))
    if len(paths) > 1 and (missing := [shard.name for shard in paths if not shard.exists()]):
        raise ModelError(
            f"{path} is one of {len(paths)} shards, which must lie in one folder. Missing: {', '.join(missing[:5])}"
        )
    shards = [read_gguf(paths[0])]
    count = shards[0].integer("split.count") or 1
    if count > 1:
        shards += map(read_gguf, paths[1:])
    for number, shard in enumerate(shards):
        declared = shard.integer("split.no") or 0
        if count > 1 and (declared != number or count != len(paths)):
            raise ModelError(
                f"{shard.path} is shard {declared + 1} of {count}, but is not named so. "
                f"All the shards must lie in one folder, named like NAME-00001-of-{count:05}.gguf"
            )
    return shards


def template_warnings(name: str, file: GgufFile) -> tuple[str, ...]:
    if file.chat_template:
        return ()
    return (
        f"{name} has no chat template, so it gets prompts as plain text. That suits a base model; a chat model "
        "answers badly until it is given its template, with chat_template or --chat-template",
    )


def memory_warnings(name: str, needed: int) -> tuple[str, ...]:
    available = available_memory()
    if needed <= available:
        return ()
    return (
        f"{name} needs about {decimal(needed)} of memory, and {decimal(available)} is available. "
        "It may be very slow or be killed: choose a smaller model, quantization or context",
    )


def _other_kind(shards: Sequence[GgufFile]) -> str | None:
    file = shards[0]
    architecture, kind = file.architecture, file.text("general.type")
    if kind == "adapter" or "adapter.type" in file.metadata:
        return "a LoRA adapter, which goes with its base model as lora= or --lora"
    if kind == "imatrix":
        return "an importance matrix, which serves to quantize a model"
    if kind in ("mmproj", "projector"):
        architecture = "clip"
    if architecture in _NOT_GENERATIVE:
        return _NOT_GENERATIVE[architecture]
    names = [tensor.name for shard in shards for tensor in shard.tensors]
    if names and setting(file, "nextn_predict_layers") and not any(name.startswith("blk.0.") for name in names):
        return _DRAFT
    pooling = file.integer(f"{architecture}.pooling_type")
    if pooling == 4:
        return "a reranking model, a kind of embedding model"
    if f"{architecture}.classifier.activation" in file.metadata:
        return "a classifier, a kind of embedding model"
    bidirectional = file.flag(f"{architecture}.attention.causal") is False
    if pooling in (1, 2, 3) or bidirectional or "bert" in architecture or architecture in _EMBEDDING_ARCHITECTURES:
        return "an embedding model"
    return None


def _check_vocabulary(file: GgufFile) -> None:
    family = family_of(file).name
    if family == "WordPiece":
        raise ModelError(f"{file.path} has a WordPiece vocabulary, as embedding models do, which cannot spell text")
    spellings = [spelling or b"[EMPTY_%d]" % token for token, spelling in enumerate(read_spellings(file))]
    distinct = set(spellings)
    if len(distinct) < len(spellings):
        repeated = Counter(spellings).most_common(1)[0][0].decode(errors="replace")
        raise file.damaged(f"it has duplicate tokens, such as {repeated[:80]!r}. Convert the model again")
    if family == "RWKV" and distinct.isdisjoint([b"\\n", b"\n", b"\\x0a"]):
        raise file.damaged("its vocabulary has no line feed")
