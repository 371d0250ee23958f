"""Builds GGUF models with random weights, small enough to make in a test."""

import struct
from array import array

import gguf
import numpy as np

from localgen.vocabulary import read_gguf
from localgen.vocabulary.families import byte_level_alphabet
from localgen.vocabulary.gguf_file import Strings

GENERATIVE_VOCABULARIES = [
    "deepseek-coder", "falcon", "gemma-4", "gpt-2", "llama-bpe", "llama-spm", "phi-3", "qwen2", "starcoder",
]  # fmt: skip
ARCHITECTURES = {
    "llama": "llama", "sliding-window": "gemma3", "shared-cache": "gemma4", "recurrent": "mamba", "hybrid": "lfm2",
}  # fmt: skip
CHATML = (
    "{% for message in messages %}<|im_start|>{{ message.role }}\n{{ message.content }}<|im_end|>\n{% endfor %}"
    "{% if add_generation_prompt %}<|im_start|>assistant\n{% endif %}"
)
WINDOW = 16
WIDTH, HEADS, LAYERS = 32, 2, 2

_ARRAY_TYPES = {"B": gguf.GGUFValueType.UINT8, "i": gguf.GGUFValueType.INT32, "f": gguf.GGUFValueType.FLOAT32}
_WORDS = ["true", "false", "null", "name", " the", " and", "user", "assistant", "system", '{"', '":', '",', ' "', '"}']


def build_model(
    path,
    architecture="llama",
    vocabulary=None,
    *,
    chat_template=CHATML,
    context=2048,
    seed=0,
    metadata=None,
    extra_tensors=(),
    width=WIDTH,
    **writer_options,
):
    """Writes a model and returns its path.

    `architecture` is a key of ARCHITECTURES, or "experts". `vocabulary` is a GGUF file to take the tokenizer from, or
    the metadata from `small_vocabulary()`, which is the default. `metadata` adds or replaces keys; None removes one.
    `split_max_tensors` writes shards named after `path`.
    """
    if vocabulary is None:
        vocabulary = small_vocabulary()
    elif not isinstance(vocabulary, dict):
        vocabulary = _tokenizer_of(vocabulary)
    name = "llama" if architecture == "experts" else ARCHITECTURES[architecture]
    tokens = vocabulary["tokenizer.ggml.tokens"]
    settings, shapes = _layout(architecture, tokens.length if isinstance(tokens, Strings) else len(tokens), width)
    keys = {"general.architecture": name, "general.name": "tiny", "general.file_type": 0, **vocabulary}
    keys |= {f"{name}.{key}": value for key, value in {**settings, "context_length": context}.items()}
    keys |= {"tokenizer.chat_template": chat_template, **(metadata or {})}
    shapes |= dict.fromkeys(extra_tensors, (width,))
    random = np.random.default_rng(seed)
    tensors = {name: _weights(random, name, shape, width) for name, shape in shapes.items()}
    return write_gguf(path, keys, tensors, **writer_options)


def small_vocabulary(control=(), user_defined=()):
    """A byte-level BPE with all 256 bytes, a few words, ChatML's markers and the extra tokens given."""
    alphabet = byte_level_alphabet()
    tokens, merges = list(alphabet), []
    for word in _WORDS:
        spelling = "".join(alphabet[byte] for byte in word.encode())
        for end in range(2, len(spelling) + 1):
            if spelling[:end] not in tokens:
                tokens.append(spelling[:end])
                merges.append(f"{spelling[: end - 1]} {spelling[end - 1]}")
    control = ["<|endoftext|>", "<|im_start|>", "<|im_end|>", *control]
    return {
        "tokenizer.ggml.model": "gpt2",
        "tokenizer.ggml.pre": "qwen2",
        "tokenizer.ggml.tokens": [*tokens, *control, *user_defined],
        "tokenizer.ggml.token_type": [1] * len(tokens) + [3] * len(control) + [4] * len(user_defined),
        "tokenizer.ggml.merges": merges,
        "tokenizer.ggml.bos_token_id": len(tokens),
        "tokenizer.ggml.eos_token_id": len(tokens) + 2,
        "tokenizer.ggml.add_bos_token": False,
    }


def write_gguf(path, metadata, tensors=None, *, in_q8_0=False, **writer_options):
    """Writes any metadata: integers as uint32, in lists as int32, and None not at all."""
    metadata = {key: value for key, value in metadata.items() if value is not None}
    writer = _Writer(path, metadata.pop("general.architecture", "llama"), **writer_options)
    for key, value in metadata.items():
        if type(value) is int:
            writer.add_uint32(key, value)
        elif isinstance(value, Strings | array):
            writer.add_key_value(key, value, gguf.GGUFValueType.ARRAY)
        else:
            writer.add_key_value(key, value, gguf.GGUFValueType.get_type(value))
    for name, tensor in (tensors or {}).items():
        kind = gguf.GGMLQuantizationType.Q8_0 if in_q8_0 else None
        writer.add_tensor(name, gguf.quantize(tensor, kind) if kind else tensor, raw_dtype=kind)
    writer.write_header_to_file()
    writer.write_kv_data_to_file()
    writer.write_tensors_to_file()
    writer.close()
    return path


class _Writer(gguf.GGUFWriter):
    """Copies arrays that `read_gguf` gave as they are: packing Gemma's item by item takes five seconds."""

    def _pack_val(self, value, kind, add_vtype, sub_type=None):
        if isinstance(value, Strings):
            return struct.pack("<IIQ", kind, gguf.GGUFValueType.STRING, value.length) + value.packed
        if isinstance(value, array):
            return struct.pack("<IIQ", kind, _ARRAY_TYPES[value.typecode], len(value)) + value.tobytes()
        return super()._pack_val(value, kind, add_vtype, sub_type)


def _tokenizer_of(path):
    return {key: value for key, value in read_gguf(path).metadata.items() if key.startswith("tokenizer.ggml.")}


def _weights(random, name, shape, width=WIDTH):
    if name.endswith("q_norm.weight"):  # Gemma 4 does not scale its scores, and in wide heads they would be too sharp.
        return np.full(shape, WIDTH / width, np.float32)
    if name.endswith(("norm.weight", "rope_freqs.weight")):
        return np.ones(shape, np.float32)
    values = random.standard_normal(shape, np.float32) * np.float32(0.2 * (WIDTH / width) ** 0.5)
    return -np.exp(values) if name.endswith("ssm_a") else values


def _layout(architecture, tokens, width=WIDTH):
    """The settings of an architecture, and the shape of each tensor."""
    inner, head = 2 * width, width // HEADS
    settings = {
        "embedding_length": width,
        "block_count": LAYERS,
        "feed_forward_length": inner,
        "attention.head_count": HEADS,
        "attention.layer_norm_rms_epsilon": 1e-5,
    }
    attention = dict.fromkeys(["attn_q", "attn_k", "attn_v", "attn_output"], (width, width))
    head_norms = {"attn_q_norm": (head,), "attn_k_norm": (head,)}
    dense = {"ffn_norm": (width,), "ffn_gate": (inner, width), "ffn_up": (inner, width), "ffn_down": (width, inner)}
    layers = [attention | dense] * LAYERS
    if architecture == "sliding-window":
        settings |= {"attention.sliding_window": WINDOW, "attention.sliding_window_pattern": 2}
        layers = [layers[0] | head_norms | {"post_attention_norm": (width,), "post_ffw_norm": (width,)}] * LAYERS
    elif architecture == "shared-cache":
        # Sliding layers with narrower heads, and last layers that read the cache of earlier ones.
        slides = [True, True, False, True, False]
        settings |= {"block_count": len(slides), "attention.shared_kv_layers": 2, "embedding_length_per_layer_input": 0}
        settings |= {"attention.sliding_window": WINDOW, "attention.sliding_window_pattern": slides}
        settings |= dict.fromkeys(["attention.key_length", "attention.value_length", "rope.dimension_count"], 2 * head)
        settings |= dict.fromkeys(["attention.key_length_swa", "attention.value_length_swa"], head)
        settings |= {"rope.dimension_count_swa": head}
        sliding = layers[0] | head_norms | {"post_attention_norm": (width,), "post_ffw_norm": (width,)}
        full = sliding | dict.fromkeys(["attn_q", "attn_k", "attn_v"], (2 * width, width))
        full |= dict.fromkeys(head_norms, (2 * head,)) | {"attn_output": (width, 2 * width)}
        layers = [sliding if each else full for each in slides]
    elif architecture == "experts":
        settings |= {"expert_count": 2, "expert_used_count": 2}
        experts = {f"{name}_exps": (2, *shape) for name, shape in dense.items() if len(shape) > 1}
        layers = [attention | experts | {"ffn_norm": (width,), "ffn_gate_inp": (2, width)}] * LAYERS
    elif architecture == "recurrent":
        settings |= {"feed_forward_length": 0, "attention.head_count": 0}
        settings |= {"ssm.conv_kernel": 4, "ssm.inner_size": inner, "ssm.state_size": 16, "ssm.time_step_rank": 8}
        mixer = {"ssm_in": (2 * inner, width), "ssm_conv1d": (inner, 4), "ssm_x": (8 + 2 * 16, inner)}
        mixer |= {"ssm_dt": (inner, 8), "ssm_out": (width, inner), "ssm_a": (inner, 16)}
        layers = [mixer | dict.fromkeys(["ssm_conv1d.bias", "ssm_dt.bias", "ssm_d"], (inner,))] * LAYERS
    elif architecture == "hybrid":
        settings |= {"attention.head_count_kv": [0, HEADS], "shortconv.l_cache": 3}
        mixer = {"shortconv.conv": (width, 3), "shortconv.in_proj": (3 * width, width)}
        layers = [mixer | {"shortconv.out_proj": (width, width)} | dense, attention | head_norms | dense]

    final_norm = "token_embd_norm" if architecture == "hybrid" else "output_norm"
    shapes = {"token_embd.weight": (tokens, width), f"{final_norm}.weight": (width,)}
    if architecture == "shared-cache":
        shapes["rope_freqs.weight"] = (head,)
    for index, layer in enumerate(layers):
        for name, shape in {"attn_norm": (width,), **layer}.items():
            suffix = "" if name.endswith((".bias", "ssm_a", "ssm_d")) else ".weight"
            shapes[f"blk.{index}.{name}{suffix}"] = shape
    return settings, shapes
