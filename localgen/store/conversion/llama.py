"""Maps transformers' Llama to llama.cpp's: settings, tensor names and row order."""

import math
from collections.abc import Iterator, Mapping
from functools import partial
from typing import Any

import numpy as np
from gguf.utility import LocalTensor
from numpy.typing import NDArray

from localgen.errors import ModelError
from localgen.store.conversion.checkpoint import UnsupportedError, check_tensor, read_blocks
from localgen.store.conversion.writer import Metadata, PlannedTensor
from localgen.store.hyperparameters import MAX_LAYERS


class Llama:
    architecture = "llama"  # llama.cpp's name for it.

    def __init__(self, config: Mapping[str, Any]) -> None:
        _check_supported(config)
        self.tied = bool(config.get("tie_word_embeddings"))
        self.vocabulary_size = count_in(config, "vocab_size")
        self.width = count_in(config, "hidden_size")
        self.inner = count_in(config, "intermediate_size")
        self.layers = count_in(config, "num_hidden_layers")
        self.heads = count_in(config, "num_attention_heads")
        self.shared_heads = count_in(config, "num_key_value_heads", self.heads)
        self.head_size = count_in(config, "head_dim", self.width // self.heads)
        if self.head_size % 2 or self.heads % self.shared_heads or self.layers > MAX_LAYERS:
            raise UnsupportedError("llama.cpp cannot run its number of heads, head size or number of layers")
        self.rope = {"rope_theta": config.get("rope_theta") or 10_000.0}
        self.rope |= config.get("rope_scaling") or config.get("rope_parameters") or {}
        settings: Metadata = {
            "vocab_size": self.vocabulary_size,
            "context_length": count_in(config, "max_position_embeddings", 2048),
            "embedding_length": self.width,
            "feed_forward_length": self.inner,
            "block_count": self.layers,
            "attention.head_count": self.heads,
            "attention.head_count_kv": self.shared_heads,
            "attention.key_length": self.head_size,
            "attention.value_length": self.head_size,
            "attention.layer_norm_rms_epsilon": float(config.get("rms_norm_eps", 1e-6)),
            "rope.dimension_count": self.head_size,
            "rope.freq_base": float(self.rope["rope_theta"]),
        }
        scaling = self.rope.get("rope_type") or self.rope.get("type") or "default"
        self.rope_divisors = self._llama3_divisors() if scaling == "llama3" else None
        if scaling == "linear":
            settings |= {"rope.scaling.type": "linear", "rope.scaling.factor": float(self.rope["factor"])}
        elif scaling not in ("default", "llama3"):
            raise UnsupportedError(f"it uses {scaling} RoPE scaling")
        self.metadata: Metadata = {f"{self.architecture}.{key}": value for key, value in settings.items()}

    def plan(self, tensors: Mapping[str, LocalTensor]) -> list[PlannedTensor]:
        """Accounts for every tensor: one that is missing, misshapen or unknown is an error."""
        left = {name: tensor for name, tensor in tensors.items() if not name.endswith("rotary_emb.inv_freq")}
        planned = []
        for source, target, shape, required in self._expected():
            if (tensor := left.pop(source, None)) is None:
                if required:
                    raise ModelError(f"the weights lack the tensor {source}")
            else:
                check_tensor(source, tensor, shape)
                read = self._interleaved if ".attn_q." in target or ".attn_k." in target else read_blocks
                planned.append(PlannedTensor(target, shape, partial(read, tensor)))
        if left:
            raise ModelError(
                f"the tensor {min(left)} is no part of a {self.architecture.title()} model; "
                "use llama.cpp's converter, convert_hf_to_gguf.py"
            )
        if (divisors := self.rope_divisors) is not None:
            planned.append(PlannedTensor("rope_freqs.weight", divisors.shape, lambda: [divisors]))
        return planned

    def _expected(self) -> Iterator[tuple[str, str, tuple[int, ...], bool]]:
        """Each tensor's name in transformers and in llama.cpp, its shape, and whether it is required."""
        width, queries, keys = self.width, self.heads * self.head_size, self.shared_heads * self.head_size
        yield "model.embed_tokens.weight", "token_embd.weight", (self.vocabulary_size, width), True
        for layer in range(self.layers):
            for source, target, shape in [
                ("input_layernorm", "attn_norm", (width,)),
                ("self_attn.q_proj", "attn_q", (queries, width)),
                ("self_attn.k_proj", "attn_k", (keys, width)),
                ("self_attn.v_proj", "attn_v", (keys, width)),
                ("self_attn.o_proj", "attn_output", (width, queries)),
                ("post_attention_layernorm", "ffn_norm", (width,)),
                ("mlp.gate_proj", "ffn_gate", (self.inner, width)),
                ("mlp.up_proj", "ffn_up", (self.inner, width)),
                ("mlp.down_proj", "ffn_down", (width, self.inner)),
            ]:
                yield f"model.layers.{layer}.{source}.weight", f"blk.{layer}.{target}.weight", shape, True
                if len(shape) == 2:
                    yield f"model.layers.{layer}.{source}.bias", f"blk.{layer}.{target}.bias", shape[:1], False
        yield "model.norm.weight", "output_norm.weight", (width,), True
        yield "lm_head.weight", "output.weight", (self.vocabulary_size, width), not self.tied

    def _interleaved(self, tensor: LocalTensor) -> Iterator[NDArray[np.float32]]:
        """transformers rotates row i of a head with row i + half; llama.cpp rotates neighbours."""
        for block in read_blocks(tensor, rows_together=self.head_size):
            yield block.reshape(-1, 2, self.head_size // 2, *block.shape[1:]).swapaxes(1, 2).reshape(block.shape)

    def _llama3_divisors(self) -> NDArray[np.float32]:
        """Llama 3.1 slows the low frequencies by `factor`, keeps the high ones, and blends between."""
        rope = self.rope
        frequencies = rope["rope_theta"] ** -(np.arange(0, self.head_size, 2) / self.head_size)
        turns = rope["original_max_position_embeddings"] * frequencies / (2 * math.pi)
        low, high = rope["low_freq_factor"], rope["high_freq_factor"]
        kept = np.clip((turns - low) / (high - low), 0, 1) if high > low else (turns > low).astype(float)
        return np.asarray(1 / (kept + (1 - kept) / rope["factor"]), np.float32)


def _check_supported(config: Mapping[str, Any]) -> None:
    if config.get("quantization_config") or config.get("quantization"):
        raise UnsupportedError("its weights are already quantized")
    if config.get("hidden_act", "silu") not in ("silu", "swish"):
        raise UnsupportedError(f"its activation is {config['hidden_act']}, not Llama's silu")
    if config.get("rope_interleaved") or config.get("partial_rotary_factor", 1) != 1:
        raise UnsupportedError("its rotary embedding is not Llama's")


def count_in(config: Mapping[str, Any], key: str, default: int | None = None) -> int:
    value = default if config.get(key) is None else config[key]
    if type(value) is not int or not 0 < value < 1 << 31:
        raise ValueError(f"{key} in config.json must be a positive integer, not {value!r}")
    return value
