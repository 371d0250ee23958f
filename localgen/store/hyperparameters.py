"""Checks the settings on which llama.cpp asserts rather than reports."""

from collections.abc import Sequence

from localgen.errors import ModelError
from localgen.vocabulary import GgufFile

MAX_LAYERS, MAX_EXPERTS = 512, 1024  # Fixed arrays in llama.cpp.
# Others may carry rotary settings that they never use, or change their heads from layer to layer.
_PLAIN_ROTARY_ARCHITECTURES = ("llama", "gemma2", "gemma3", "lfm2", "phi3", "qwen2", "qwen3", "smollm3")


def check_hyperparameters(file: GgufFile) -> None:
    if not file.architecture:
        raise file.damaged("it names no architecture")
    _check_sizes(file)
    _check_attention(file)
    _check_experts(file)


def per_layer(file: GgufFile, key: str) -> Sequence[int]:
    """One value for the model, one for each layer, or none."""
    return file.integers(f"{file.architecture}.{key}") or []


def setting(file: GgufFile, key: str) -> int:
    return max(per_layer(file, key), default=0)


def head_size(file: GgufFile) -> int:
    heads = setting(file, "attention.head_count")
    return setting(file, "attention.key_length") or (setting(file, "embedding_length") // heads if heads else 0)


def _check_sizes(file: GgufFile) -> None:
    layers = setting(file, "block_count")
    if not 0 < layers <= MAX_LAYERS or setting(file, "nextn_predict_layers") > layers:
        raise file.damaged(f"it declares {layers:,} layers; llama.cpp takes 1 to {MAX_LAYERS}")
    for key, least in [("embedding_length", 1), ("context_length", 1), ("attention.sliding_window", 0)]:
        if not least <= setting(file, key) <= 1 << 30:
            raise file.damaged(f"its {key} is missing or out of range")
    for key, value in file.metadata.items():
        if key.endswith("_epsilon") and isinstance(value, float) and not value >= 0:
            raise file.damaged(f"its {key[:80]} is {value}")


def _check_attention(file: GgufFile) -> None:
    architecture = file.architecture
    heads, shared_heads = per_layer(file, "attention.head_count"), per_layer(file, "attention.head_count_kv")
    if len(heads) == len(shared_heads) == 1 and shared_heads[0] > 0 and heads[0] % shared_heads[0]:
        raise file.damaged(f"its {heads[0]} attention heads cannot share {shared_heads[0]} key heads")
    scaling = file.text(f"{architecture}.rope.scaling.type")
    if scaling not in (None, "none", "linear", "yarn", "longrope"):
        raise ModelError(f"{file.path} uses the RoPE scaling {scaling[:80]!r}, which llama.cpp does not know")
    if architecture in _PLAIN_ROTARY_ARCHITECTURES:
        if len(set(heads)) != 1 or heads[0] <= 0:
            raise file.damaged("its attention.head_count is not one positive number")
        size = head_size(file)
        rotated = max(per_layer(file, "rope.dimension_count"), default=size)
        if rotated % 2 or not 0 < rotated <= size:
            raise file.damaged(f"it rotates {rotated} dimensions of heads that have {size}")
    pattern = file.metadata.get(f"{architecture}.attention.sliding_window_pattern")
    if architecture in ("gemma2", "gemma3") and pattern == 1 and setting(file, "attention.sliding_window"):
        raise file.damaged("it has a sliding window, but no layer that uses it")


def _check_experts(file: GgufFile) -> None:
    experts, used = setting(file, "expert_count"), setting(file, "expert_used_count")
    groups, used_groups = setting(file, "expert_group_count"), setting(file, "expert_group_used_count")
    if experts <= 1 and file.architecture in ("hunyuan-dense", "hunyuan_vl"):  # llama.cpp forgives these.
        experts = used = 0
    if experts == 0:
        consistent = used == groups == 0
    else:
        grouped = groups <= 1 or (experts % groups == 0 and 0 < used_groups < groups)
        consistent = 0 < used <= experts <= MAX_EXPERTS and groups < experts and grouped
    if not consistent:
        raise file.damaged(f"it declares {experts} experts in {groups} groups, of which {used} are used")
