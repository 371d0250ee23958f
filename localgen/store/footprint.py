"""How much memory a model takes, layer by layer, worked out from its header as llama.cpp would allocate it."""

import re
from collections import Counter, defaultdict
from collections.abc import Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass, replace
from pathlib import Path
from typing import NamedTuple

from localgen.store.hyperparameters import head_size, per_layer, setting
from localgen.vocabulary import GgufFile

# Larger passes gain nothing on a CPU, and would keep streams waiting behind another call's prompt.
CPU_PASS_TOKENS = 256
GPU_PASS_TOKENS = 512
PICTURE_PASS_TOKENS = 512  # For a tile whose rows all see each other, and so cannot be divided.

_DEFAULT_CONTEXT = 4096
_DEFAULT_PARALLEL = 16
_DEFAULT_PARALLEL_RECURRENT = 4  # Each sequence has a state of its own, tens of megabytes in a real model.
_CELL_PADDING = 256
_LAYER_TENSOR = re.compile(r"blk\.(\d{1,6})\.([^.]*)")
_STATE_TENSORS = ("ssm_", "shortconv", "time_mix")
# Where a file does not say which layers slide, llama.cpp has one layer in so many see the whole context.
_FULL_LAYER_PERIODS = {
    "afmoe": 4, "cohere2": 4, "exaone-moe": 4, "gemma2": 2, "gemma3": 6, "gemma3n": 5, "gpt-oss": 2, "olmo2": 4,
    "plamo3": 8,
}  # fmt: skip


class _Layer(NamedTuple):
    weights: int
    per_token: int
    """Bytes of keys and values."""
    window: int
    """0 if it sees the whole context."""
    per_sequence: int
    """Bytes of recurrent state."""


@dataclass(frozen=True)
class Footprint:
    """In bytes, without llama.cpp's working buffers."""

    size: int
    """Of the files."""
    layers: Sequence[_Layer]
    output: int
    trained_context: int
    layer_bytes: Mapping[int | None, int]
    """By the type of the matrices. All else, such as a stack of experts, is under None."""

    @property
    def default_context(self) -> int:
        return min(self.trained_context, _DEFAULT_CONTEXT)

    @property
    def recurrent(self) -> bool:
        return any(layer.per_sequence for layer in self.layers)

    @property
    def all_layers(self) -> int:
        """As `gpu_layers` counts them: the output is one too."""
        return len(self.layers) + 1

    def with_projector(self, projector: Path | None) -> "Footprint":
        """Like the output, a projector goes to the GPU if any layer does."""
        size = 0
        with suppress(OSError):  # The first picture reports it.
            size = projector.stat().st_size if projector else 0
        return replace(self, size=self.size + size, output=self.output + size)

    def total(self, context: int | None = None, parallel: int | None = None, *, gpu: bool = False) -> int:
        return self.size + sum(self.caches(context or self.default_context, parallel, gpu=gpu))

    def on_gpu(self, gpu_layers: int, context: int, parallel: int | None) -> int:
        """llama.cpp offloads the output first, and then the layers from the last one back."""
        caches = self.caches(context, parallel, gpu=True)
        parts = [self.output, *(layer.weights + cache for layer, cache in zip(self.layers, caches, strict=True))]
        return sum([parts[0], *parts[:0:-1]][:gpu_layers])

    def caches(self, context: int, parallel: int | None, *, gpu: bool) -> list[int]:
        """What each layer keeps of the tokens that it has read."""
        sequences = sequence_count(parallel, recurrent=self.recurrent)
        sizes = []
        for layer in self.layers:
            cells = window_cells(context, layer.window, sequences, gpu=gpu) if layer.window else _padded(context)
            sizes.append(cells * layer.per_token + sequences * layer.per_sequence)
        return sizes


def sequence_count(parallel: int | None, *, recurrent: bool) -> int:
    """A recurrent model gets one more than it runs at once, to keep the state at a shared prefix."""
    return (parallel or (_DEFAULT_PARALLEL_RECURRENT if recurrent else _DEFAULT_PARALLEL)) + recurrent


def window_cells(context: int, window: int, sequences: int, *, gpu: bool) -> int:
    """A layer that slides has room for a window of each sequence, and one pass."""
    return _padded(min(context, window * sequences + (GPU_PASS_TOKENS if gpu else CPU_PASS_TOKENS)))


def read_footprint(shards: Sequence[GgufFile]) -> Footprint:
    file = shards[0]
    weights: Counter[int] = Counter()
    parts: defaultdict[int, set[str]] = defaultdict(set)
    others, by_type = {}, Counter[int | None]()
    for tensor in (tensor for shard in shards for tensor in shard.tensors):
        if match := _LAYER_TENSOR.match(tensor.name):
            weights[int(match[1])] += tensor.size
            by_type[tensor.matrix_type] += tensor.size
            parts[int(match[1])].add(match[2])
        else:
            others[tensor.name] = tensor.size

    count = setting(file, "block_count")
    used = count - setting(file, "nextn_predict_layers")  # Layers that draft tokens are not loaded.
    with_own_cache = used - setting(file, "attention.shared_kv_layers")
    layers = []
    for index in range(used):
        has_state = any(part.startswith(_STATE_TENSORS) for part in parts[index])
        attends = index < with_own_cache and (not has_state or "attn_output" in parts[index])
        window = _window(file, index)
        per_token = _bytes_per_token(file, index, slides=window > 0) if attends else 0
        layers.append(_Layer(weights[index], per_token, window, _state_bytes(file) if has_state else 0))
    layers += [_Layer(0, 0, 0, 0)] * (count - used)
    # The input embeddings stay on the CPU. Where they serve as the output too, the GPU gets a copy.
    output = others.get("output.weight") or others.get("token_embd.weight", 0)
    return Footprint(sum(shard.size for shard in shards), layers, output, setting(file, "context_length"), by_type)


def _padded(cells: int) -> int:
    return cells + -cells % _CELL_PADDING


def _window(file: GgufFile, layer: int) -> int:
    pattern = per_layer(file, "attention.sliding_window_pattern")
    if len(pattern) > 1:
        slides = layer < len(pattern) and bool(pattern[layer])
    else:
        period = pattern[0] if pattern else _FULL_LAYER_PERIODS.get(file.architecture, 1)
        slides = period <= 0 or (layer + 1) % period > 0
    return setting(file, "attention.sliding_window") if slides else 0


def _bytes_per_token(file: GgufFile, layer: int, *, slides: bool) -> int:
    """Keys and values have 16 bits. Latent attention keeps only keys."""
    counts = per_layer(file, "attention.head_count_kv") or per_layer(file, "attention.head_count") or [0]
    key = (slides and setting(file, "attention.key_length_swa")) or head_size(file)
    value = (slides and setting(file, "attention.value_length_swa")) or setting(file, "attention.value_length") or key
    latent = setting(file, "attention.key_length_mla") > 0
    return 2 * counts[min(layer, len(counts) - 1)] * (key if latent else key + value)


def _state_bytes(file: GgufFile) -> int:
    """States have 32 bits."""
    width = setting(file, "embedding_length")
    if head := setting(file, "wkv.head_size"):  # RWKV
        return 4 * width * (head + 2)
    if taps := setting(file, "shortconv.l_cache"):  # LFM2
        return 4 * width * (taps - 1)
    inner, state = setting(file, "ssm.inner_size"), setting(file, "ssm.state_size")
    convolved = inner + 2 * setting(file, "ssm.group_count") * state
    return 4 * (max(setting(file, "ssm.conv_kernel") - 1, 0) * convolved + inner * state)
