"""Idefics3, such as SmolVLM: a Llama, and a projector made of a SigLIP encoder and one matrix."""

from collections.abc import Iterator, Mapping
from functools import partial
from typing import Any

from gguf.utility import LocalTensor

from localgen.errors import ModelError
from localgen.store.conversion.checkpoint import UnsupportedError, check_tensor, read_blocks
from localgen.store.conversion.llama import Llama, count_in
from localgen.store.conversion.writer import Metadata, PlannedTensor

_TEXT, _ENCODER, _CONNECTOR = "model.text_model.", "model.vision_model.", "model.connector."


class Idefics3(Llama):
    def __init__(self, config: Mapping[str, Any]) -> None:
        if (kind := config["text_config"].get("model_type", "llama")) != "llama":
            raise UnsupportedError(f"its language model is a {kind}, not a Llama")
        shared = {key: config[key] for key in ("tie_word_embeddings", "quantization_config") if key in config}
        super().__init__(config["text_config"] | shared)

    def plan(self, tensors: Mapping[str, LocalTensor]) -> list[PlannedTensor]:
        own = (name for name in tensors if not name.startswith((_ENCODER, _CONNECTOR)))
        return super().plan({name.replace(_TEXT, "model."): tensors[name] for name in own})


class Idefics3Projector:
    architecture = "clip"

    def __init__(self, config: Mapping[str, Any], preprocessor: Mapping[str, Any]) -> None:
        vision = config["vision_config"]
        if vision.get("hidden_act", "gelu_pytorch_tanh") != "gelu_pytorch_tanh":
            raise UnsupportedError(f"its encoder's activation is {vision['hidden_act']}, not SigLIP's")
        # The defaults are those of transformers.
        self._width, self._inner = count_in(vision, "hidden_size", 1152), count_in(vision, "intermediate_size", 3072)
        self._size, self._patch = count_in(vision, "image_size", 224), count_in(vision, "patch_size", 32)
        self._layers, self._merged = count_in(vision, "num_hidden_layers", 12), count_in(config, "scale_factor", 2)
        self._text_width = count_in(config["text_config"], "hidden_size")
        settings: Metadata = {
            "embedding_length": self._width,
            "feed_forward_length": self._inner,
            "block_count": self._layers,
            "image_size": self._size,
            "patch_size": self._patch,
            "projection_dim": self._text_width,
            "projector.scale_factor": self._merged,
            "attention.head_count": count_in(vision, "num_attention_heads", 16),
            "attention.layer_norm_epsilon": float(vision.get("layer_norm_eps", 1e-6)),
            "preproc_image_size": count_in(preprocessor["size"], "longest_edge"),
            **{key: [float(each) for each in preprocessor[key]] for key in ("image_mean", "image_std")},
        }
        self.metadata: Metadata = {
            "general.type": "mmproj",
            "clip.has_vision_encoder": True,
            "clip.projector_type": "idefics3",
            "clip.use_gelu": True,
            **{f"clip.vision.{key}": value for key, value in settings.items()},
        }

    def plan(self, tensors: Mapping[str, LocalTensor]) -> list[PlannedTensor]:
        left = {name: tensor for name, tensor in tensors.items() if name.startswith((_ENCODER, _CONNECTOR))}
        planned = []
        for source, target, shape in self._expected():
            if (tensor := left.pop(source, None)) is None:
                raise ModelError(f"the weights lack the tensor {source}")
            check_tensor(source, tensor, shape)
            planned.append(PlannedTensor(target, shape, partial(read_blocks, tensor), is_exact="_embd." in target))
        if left:
            raise ModelError(f"the tensor {min(left)} is no part of an Idefics3 model")
        return planned

    def _expected(self) -> Iterator[tuple[str, str, tuple[int, ...]]]:
        width, inner, patch = self._width, self._inner, self._patch
        with_biases = [
            ("embeddings.patch_embedding", "patch_embd", (width, 3, patch, patch)),
            ("post_layernorm", "post_ln", (width,)),
        ]
        for layer in range(self._layers):
            with_biases += [
                (f"encoder.layers.{layer}.{source}", f"blk.{layer}.{target}", shape)
                for source, target, shape in [
                    ("layer_norm1", "ln1", (width,)),
                    *((f"self_attn.{each}_proj", f"attn_{each}", (width, width)) for each in ("q", "k", "v", "out")),
                    ("layer_norm2", "ln2", (width,)),
                    ("mlp.fc1", "ffn_up", (inner, width)),
                    ("mlp.fc2", "ffn_down", (width, inner)),
                ]
            ]
        for source, target, shape in with_biases:
            yield f"{_ENCODER}{source}.weight", f"v.{target}.weight", shape
            yield f"{_ENCODER}{source}.bias", f"v.{target}.bias", shape[:1]
        patches, merged_width = (self._size // patch) ** 2, width * self._merged**2
        yield f"{_ENCODER}embeddings.position_embedding.weight", "v.position_embd.weight", (patches, width)
        yield f"{_CONNECTOR}modality_projection.proj.weight", "mm.model.fc.weight", (self._text_width, merged_width)
