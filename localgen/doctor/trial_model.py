"""A model of one small layer with random weights, so that llama.cpp can be tried before anything is downloaded."""

from pathlib import Path

import gguf
import numpy as np

_WIDTH = 64


def write_trial_model(path: Path) -> Path:
    tokens = ["<unk>", "<s>", "</s>", *(f"<0x{byte:02X}>" for byte in range(256))]
    kinds = gguf.TokenType
    writer = gguf.GGUFWriter(path, "llama")
    writer.add_block_count(1)
    writer.add_context_length(512)
    writer.add_embedding_length(_WIDTH)
    writer.add_feed_forward_length(_WIDTH)
    writer.add_head_count(1)
    writer.add_layer_norm_rms_eps(1e-5)
    writer.add_tokenizer_model("llama")
    writer.add_token_list(tokens)
    writer.add_token_types([kinds.UNKNOWN, kinds.CONTROL, kinds.CONTROL, *[kinds.BYTE] * 256])
    writer.add_chat_template("{% for message in messages %}{{ message.content }}\n{% endfor %}")

    for name in ("output_norm", "blk.0.attn_norm", "blk.0.ffn_norm"):
        writer.add_tensor(f"{name}.weight", np.ones(_WIDTH, np.float32))
    squares = ("attn_q", "attn_k", "attn_v", "attn_output", "ffn_gate", "ffn_up", "ffn_down")
    random, kind = np.random.default_rng(0), gguf.GGMLQuantizationType.Q8_0  # Quantized, as real models are.
    for name, rows in {"token_embd": len(tokens), **{f"blk.0.{name}": _WIDTH for name in squares}}.items():
        values = random.standard_normal((rows, _WIDTH), np.float32) / 8
        writer.add_tensor(f"{name}.weight", gguf.quantize(values, kind), raw_dtype=kind)
    writer.write_header_to_file()
    writer.write_kv_data_to_file()
    writer.write_tensors_to_file()
    writer.close()
    return path
