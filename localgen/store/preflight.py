"""What to check before llama.cpp opens a file: it aborts the process on some faults, and is terse about the rest."""

from collections import Counter
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path

from localgen.errors import ModelError
from localgen.store.job import format_size
from localgen.store.references import shard_paths
from localgen.vocabulary import GgufFile, read_gguf
from localgen.vocabulary.families import family_of
from localgen.vocabulary.tokens import read_spellings

_MAX_LAYERS, _MAX_EXPERTS = 512, 1024  # Fixed arrays in llama.cpp.
_USUAL_CONTEXT = 4096
_CONTAINER_MEMORY_LIMITS = ("/sys/fs/cgroup/memory.max", "/sys/fs/cgroup/memory/memory.limit_in_bytes")

_NOT_GENERATIVE = {
    "clip": "a multimodal projector (mmproj), which accompanies a language model",
    "controlvector": "a control vector, which accompanies a language model",
    "t5": "an encoder-decoder model",
    **dict.fromkeys(["dream", "llada", "llada-moe", "rnd1"], "a diffusion model, which does not write token by token"),
    **dict.fromkeys(["eagle3", "dflash"], "a draft model, which accompanies a language model"),
    **dict.fromkeys(["wavtokenizer-dec", "kokoro"], "a speech model"),
}
_EMBEDDING_ARCHITECTURES = ("t5encoder", "gemma-embedding", "gemma-embedding2", "llama-embed")


@dataclass(frozen=True)
class CheckedModel:
    file: GgufFile  # The first shard.
    size: int
    parameters: int
    warnings: tuple[str, ...]


def check_model(path: Path, context: int | None = None) -> CheckedModel:
    """Raises a ModelError unless this is a whole language model that is safe to hand to llama.cpp."""
    return check_shards(read_shards(path), context)


def check_shards(shards: Sequence[GgufFile], context: int | None = None) -> CheckedModel:
    file = shards[0]
    if kind := _other_kind(file):
        raise ModelError(f"{file.path} is {kind}; localgen needs a language model that generates text")
    _check_vocabulary(file)
    parameters = sum(tensor.values for shard in shards for tensor in shard.tensors)
    if not parameters:
        raise ModelError(f"{file.path} holds a vocabulary but no weights")
    _check_shape(file)
    _check_experts(file)
    size = sum(shard.size for shard in shards)
    return CheckedModel(file, size, parameters, memory_warnings(file.path.name, size + _cache_size(file, context)))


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


def memory_warnings(name: str, needed: int) -> tuple[str, ...]:
    available = available_memory()
    if needed <= available:
        return ()
    return (
        f"{name} needs about {format_size(needed)} of memory, and {format_size(available)} is available. "
        "It may be very slow or be killed: choose a smaller model, quantization or context",
    )


def available_memory() -> int:
    import psutil

    limits = [psutil.virtual_memory().available]
    for path in _CONTAINER_MEMORY_LIMITS:
        with suppress(OSError, ValueError):
            limits.append(int(Path(path).read_text()))
    return min(limits)


def _other_kind(file: GgufFile) -> str | None:
    architecture, kind = file.architecture, file.text("general.type")
    if kind == "adapter" or "adapter.type" in file.metadata:
        return "a LoRA adapter, which has to be merged into its base model"
    if kind == "imatrix":
        return "an importance matrix, which serves to quantize a model"
    if kind in ("mmproj", "projector"):
        architecture = "clip"
    if architecture in _NOT_GENERATIVE:
        return _NOT_GENERATIVE[architecture]
    pooling = file.integer(f"{architecture}.pooling_type")
    if pooling == 4:
        return "a reranking model, a kind of embedding model"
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


def _setting(file: GgufFile, key: str) -> Sequence[int]:
    """A setting's values: one for the model, or one for each layer."""
    return file.integers(f"{file.architecture}.{key}") or [0]


def _check_shape(file: GgufFile) -> None:
    if not file.architecture:
        raise file.damaged("it names no architecture")
    layers = _setting(file, "block_count")[0]
    if not 0 < layers <= _MAX_LAYERS or _setting(file, "nextn_predict_layers")[0] > layers:
        raise file.damaged(f"it declares {layers:,} layers; llama.cpp takes 1 to {_MAX_LAYERS}")
    for key in ("embedding_length", "context_length"):
        if not 0 < _setting(file, key)[0] < 1 << 31:
            raise file.damaged(f"its {key} is missing or out of range")
    heads, shared_heads = _setting(file, "attention.head_count"), _setting(file, "attention.head_count_kv")
    if len(heads) == len(shared_heads) == 1 and shared_heads[0] > 0 and heads[0] % shared_heads[0]:
        raise file.damaged(f"its {heads[0]} attention heads cannot share {shared_heads[0]} key heads")
    scaling = file.text(f"{file.architecture}.rope.scaling.type")
    if scaling not in (None, "none", "linear", "yarn", "longrope"):
        raise ModelError(f"{file.path} uses the RoPE scaling {scaling[:80]!r}, which llama.cpp does not know")


def _check_experts(file: GgufFile) -> None:
    experts, used = _setting(file, "expert_count")[0], max(_setting(file, "expert_used_count"))
    groups, used_groups = _setting(file, "expert_group_count")[0], _setting(file, "expert_group_used_count")[0]
    if experts <= 1 and file.architecture.startswith("hunyuan"):
        experts = used = 0
    if experts == 0:
        consistent = used == groups == 0
    else:
        grouped = groups <= 1 or (experts % groups == 0 and 0 < used_groups < groups)
        consistent = 0 < used <= experts <= _MAX_EXPERTS and groups < experts and grouped
    if not consistent:
        raise file.damaged(f"it declares {experts} experts in {groups} groups, of which {used} are used")


def _cache_size(file: GgufFile, context: int | None) -> int:
    """Roughly, the bytes of 16-bit keys and values. Sliding windows and latent attention need less."""
    heads = max(_setting(file, "attention.head_count"))
    if heads <= 0:
        return 0
    shared_heads = file.integers(f"{file.architecture}.attention.head_count_kv") or [heads]
    head_size = max(_setting(file, "attention.key_length")) or _setting(file, "embedding_length")[0] // heads
    per_token = 4 * head_size * _setting(file, "block_count")[0] * sum(shared_heads) // len(shared_heads)
    return per_token * (context or min(_USUAL_CONTEXT, _setting(file, "context_length")[0]))
