"""Builds tiny Llama and Granite checkpoints as transformers saves them, with tokenizers trained on the spot."""

import functools
import io
import json
import random

import numpy as np
import sentencepiece
import tokenizers
from tokenizers import pre_tokenizers

from tests.tiny_models import CHATML

TEXTS = [
    "Hello world",
    " leading space, and trailing ",
    "Ada Lovelace, 36, lives in London. She'll pay 1234567.89 EUR; IT'S theirs.",
    '{"name": "the other", "items": [10, 200, 3000], "ok": true}',
    "tabs\tand\n\nnew lines\r\n    four spaces   \n",
    "naïve café, дождь, 晴れ, 🦀🦀",
]
SIZE = 512
GRANITE = {
    "architectures": ["GraniteForCausalLM"], "model_type": "granite",
    "embedding_multiplier": 3, "attention_multiplier": 0.1, "residual_multiplier": 0.4, "logits_scaling": 2.5,
}  # fmt: skip
GRANITE_4 = GRANITE | {
    "architectures": ["GraniteMoeHybridForCausalLM"], "model_type": "granitemoehybrid", "num_local_experts": 0,
    "num_experts_per_tok": 0, "layer_types": ["attention"] * 2, "position_embedding_type": "rope",
    "shared_intermediate_size": 96, "intermediate_size": 32, "mamba_n_heads": 8,
}  # fmt: skip
SMOLLM3 = {"architectures": ["SmolLM3ForCausalLM"], "model_type": "smollm3", "num_hidden_layers": 4, "pad_token_id": 0}


def _training_lines():
    rng, words = random.Random(0), " ".join(TEXTS[:5]).split()
    return [" ".join(rng.choices(words, k=8)) for _ in range(300)]


@functools.cache
def train_sentencepiece(**options):
    model = io.BytesIO()
    settings = {"model_type": "bpe", "vocab_size": 400, "byte_fallback": True, "minloglevel": 2, "num_threads": 1}
    settings |= {"normalization_rule_name": "identity", "remove_extra_whitespaces": False, "hard_vocab_limit": False}
    sentencepiece.SentencePieceTrainer.train(
        sentence_iterator=iter(_training_lines()), model_writer=model, **settings | options
    )
    return model.getvalue()


def train_byte_level(*steps, ignore_merges=False):
    """Learns merges across every boundary, so that the wrong pre-tokenizer would give other tokens."""
    tokenizer = tokenizers.Tokenizer(tokenizers.models.BPE(ignore_merges=ignore_merges))
    tokenizer.pre_tokenizer = pre_tokenizers.ByteLevel(add_prefix_space=False, use_regex=False)
    trainer = tokenizers.trainers.BpeTrainer(
        vocab_size=480, special_tokens=["<s>", "</s>"], initial_alphabet=pre_tokenizers.ByteLevel.alphabet()
    )
    tokenizer.train_from_iterator(_training_lines(), trainer)
    tokenizer.pre_tokenizer = pre_tokenizers.Sequence(list(steps))
    return tokenizer


def build_checkpoint(folder, tokenizer=None, *, shards=1, dtype="F32", edit=None, **config):
    """`tokenizer` is a SentencePiece model's bytes or a `tokenizers.Tokenizer`. `edit` may change the tensors."""
    folder.mkdir(parents=True)
    config = {
        "architectures": ["LlamaForCausalLM"], "model_type": "llama", "vocab_size": SIZE, "hidden_size": 64,
        "intermediate_size": 96, "num_hidden_layers": 2, "num_attention_heads": 4, "num_key_value_heads": 2,
        "max_position_embeddings": 512, "rms_norm_eps": 1e-5, "tie_word_embeddings": False, **config,
    }  # fmt: skip
    write_json(folder / "config.json", config)
    write_json(folder / "tokenizer_config.json", {"bos_token": "<s>", "eos_token": "</s>", "chat_template": CHATML})
    if isinstance(tokenizer, tokenizers.Tokenizer):
        tokenizer.save(str(folder / "tokenizer.json"))
    else:
        (folder / "tokenizer.model").write_bytes(tokenizer or train_sentencepiece())
    tensors = _random_tensors(config)
    if "shared_intermediate_size" in config:
        _fuse_feed_forward(tensors, config["num_hidden_layers"])
    if edit:
        edit(tensors)
    files = [f"model-{n + 1:05}-of-{shards:05}.safetensors" for n in range(shards)]
    if shards == 1:
        files = ["model.safetensors"]
    places = {name: files[index % shards] for index, name in enumerate(tensors)}
    if shards > 1:
        write_json(folder / "model.safetensors.index.json", {"metadata": {}, "weight_map": places})
    for file in files:
        _write_safetensors(folder / file, {name: tensors[name] for name in places if places[name] == file}, dtype)
    return folder


def write_json(path, data):
    path.write_text(json.dumps(data))


def _random_tensors(config):
    width, heads = config["hidden_size"], config["num_attention_heads"]
    inner = config.get("shared_intermediate_size", config["intermediate_size"])
    head = config.get("head_dim", width // heads)
    queries, keys = heads * head, config["num_key_value_heads"] * head
    projections = {"self_attn.q": (queries, width), "self_attn.k": (keys, width), "self_attn.v": (keys, width)}
    projections |= {"self_attn.o": (width, queries), "mlp.gate": (inner, width), "mlp.up": (inner, width)}
    shapes = {"model.embed_tokens.weight": (config["vocab_size"], width), "model.norm.weight": (width,)}
    if not config["tie_word_embeddings"]:
        shapes["lm_head.weight"] = (config["vocab_size"], width)
    for layer in range(config["num_hidden_layers"]):
        prefix = f"model.layers.{layer}"
        shapes |= {f"{prefix}.{name}_layernorm.weight": (width,) for name in ("input", "post_attention")}
        for name, shape in {**projections, "mlp.down": (width, inner)}.items():
            shapes[f"{prefix}.{name}_proj.weight"] = shape
            if config.get("mlp_bias" if name.startswith("mlp") else "attention_bias"):
                shapes[f"{prefix}.{name}_proj.bias"] = shape[:1]
    rng = np.random.default_rng(0)
    return {name: rng.normal("norm" in name, 0.15, shape).astype(np.float32) for name, shape in shapes.items()}


def _fuse_feed_forward(tensors, layers):
    for prefix in (f"model.layers.{layer}" for layer in range(layers)):
        gate, up, down = (tensors.pop(f"{prefix}.mlp.{name}_proj.weight") for name in ("gate", "up", "down"))
        tensors[f"{prefix}.shared_mlp.input_linear.weight"] = np.vstack([gate, up])
        tensors[f"{prefix}.shared_mlp.output_linear.weight"] = down


def _write_safetensors(path, tensors, dtype):
    header, data = {"__metadata__": {"format": "pt"}}, b""
    for name, values in tensors.items():
        stored = {"F32": values, "F16": values.astype("<f2"), "BF16": (values.view("<u4") >> 16).astype("<u2")}
        raw = stored.get(dtype, values).tobytes()
        header[name] = {"dtype": dtype, "shape": values.shape, "data_offsets": [len(data), len(data) + len(raw)]}
        data += raw
    text = json.dumps(header).encode()
    text += b" " * (-len(text) % 8)
    path.write_bytes(len(text).to_bytes(8, "little") + text + data)
