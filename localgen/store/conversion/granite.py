"""IBM's dense Granite: a Llama with four multipliers."""

import math
from collections.abc import Mapping
from dataclasses import replace
from typing import Any

from gguf.utility import LocalTensor

from localgen.errors import ModelError
from localgen.store.conversion.checkpoint import UnsupportedError, check_tensor
from localgen.store.conversion.llama import Llama
from localgen.store.conversion.writer import PlannedTensor

_MULTIPLIERS = {
    "embedding_multiplier": "embedding_scale",
    "attention_multiplier": "attention.scale",
    "residual_multiplier": "residual_scale",
    "logits_scaling": "logit_scale",
}


class Granite(Llama):
    architecture = "granite"

    def __init__(self, config: Mapping[str, Any]) -> None:
        super().__init__(config)
        for source, target in _MULTIPLIERS.items():
            value = config.get(source, 1.0)
            # llama.cpp takes zero to mean "not set".
            if type(value) not in (int, float) or not 0 < value < math.inf:
                raise ValueError(f"{source} in config.json must be a positive number, not {value!r}")
            self.metadata[f"{self.architecture}.{target}"] = float(value)


class Granite4(Granite):
    """Granite 4 calls itself a hybrid mixture of experts even when it has neither Mamba layers nor experts.

    Its feed-forward layer is then the part that all experts would share.
    """

    def __init__(self, config: Mapping[str, Any]) -> None:
        # Where a key is absent, transformers assumes Mamba layers, eight experts and no rotary embedding.
        if others := set(config.get("layer_types") or ["mamba"]) - {"attention", "full_attention"}:
            raise UnsupportedError(f"it is a hybrid with {min(others)} layers, and localgen imports only dense Granite")
        if config.get("num_local_experts", 8):
            raise UnsupportedError("it is a mixture of experts, and localgen imports only dense Granite")
        if config.get("position_embedding_type") != "rope":
            raise UnsupportedError("it has no rotary embedding")
        super().__init__({**config, "intermediate_size": config.get("shared_intermediate_size", 1024)})

    def plan(self, tensors: Mapping[str, LocalTensor]) -> list[PlannedTensor]:
        renamed = dict(tensors)
        for layer in range(self.layers):
            shared, mlp = f"model.layers.{layer}.shared_mlp", f"model.layers.{layer}.mlp"
            fused = _take(renamed, f"{shared}.input_linear.weight", (2 * self.inner, self.width))
            renamed[f"{mlp}.gate_proj.weight"], renamed[f"{mlp}.up_proj.weight"] = _halves(fused)
            renamed[f"{mlp}.down_proj.weight"] = _take(
                renamed, f"{shared}.output_linear.weight", (self.width, self.inner)
            )
        return super().plan(renamed)


def _take(tensors: dict[str, LocalTensor], name: str, shape: tuple[int, ...]) -> LocalTensor:
    if (tensor := tensors.pop(name, None)) is None:
        raise ModelError(f"the weights lack the tensor {name}")
    check_tensor(name, tensor, shape)
    return tensor


def _halves(tensor: LocalTensor) -> tuple[LocalTensor, LocalTensor]:
    """The upper rows and the lower rows."""
    place = replace(tensor.data_range, size=tensor.data_range.size // 2)
    upper = replace(tensor, shape=(tensor.shape[0] // 2, *tensor.shape[1:]), data_range=place)
    return upper, replace(upper, data_range=replace(place, offset=place.offset + place.size))
