"""Vision models with random weights, pictures for them, and what llama.cpp's own helper makes of both."""

import ctypes
import io
import os

import gguf
import llama_cpp
import numpy as np
from PIL import Image

from localgen.vocabulary import read_gguf
from tests.llama_oracle import llama_oracle
from tests.tiny_models import WIDTH, build_model, small_vocabulary, write_gguf

# The language model's architecture and the projector's.
FAMILIES = {
    "tiled": ("llama", "idefics3"),
    "m-rope": ("llama", "qwen2vl_merger"),
    "non-causal": ("sliding-window", "gemma3"),
    "hybrid": ("hybrid", "idefics3"),
}
_MARKERS = ["<fake_token_around_image>", "<global-img>", "\n\n", "<start_of_image>", "<end_of_image>"]
_MARKERS += ["<|vision_start|>", "<|vision_end|>", "<__media__>"]
_MARKERS += [f"<row_{row}_col_{column}>" for row in (1, 2, 3) for column in (1, 2, 3)]
_INNER, _PATCH, _SIZE = 16, 4, 24


def build_vision_model(folder, family="tiled", *, projector=None, **options):
    """Writes tiny.gguf, and its projector beside it. `projector` adds or replaces keys of that."""
    architecture, kind = FAMILIES[family]
    path = build_model(folder / "tiny.gguf", architecture, small_vocabulary(control=_MARKERS), **options)
    if family == "m-rope":
        keys = {key.replace("llama.", "qwen2vl."): value for key, value in read_gguf(path).metadata.items()}
        keys |= {"general.architecture": "qwen2vl", "qwen2vl.rope.dimension_sections": [2, 3, 3, 0]}
        write_gguf(path, keys, {tensor.name: np.array(tensor.data) for tensor in gguf.GGUFReader(path).tensors})
    build_projector(folder / "mmproj-tiny.gguf", kind, metadata=projector)
    return path


def build_projector(path, kind="idefics3", *, metadata=None, seed=0, output=WIDTH):
    width, random = _INNER, np.random.default_rng(seed)
    settings = {"embedding_length": width, "feed_forward_length": 2 * width, "block_count": 2, "projection_dim": output}
    settings |= {"attention.head_count": 2, "attention.layer_norm_epsilon": 1e-6, "projector.scale_factor": 2}
    settings |= {"image_size": _SIZE, "patch_size": _PATCH, "image_mean": [0.5] * 3, "image_std": [0.5] * 3}
    settings |= {"preproc_image_size": 3 * _SIZE}
    keys = {"general.architecture": "clip", "clip.has_vision_encoder": True, "clip.projector_type": kind}
    keys |= {"clip.use_gelu": True, **{f"clip.vision.{key}": value for key, value in settings.items()}}
    layer = {f"attn_{each}": (width, width) for each in ("q", "k", "v", "out")}
    layer |= {"ln1": (width,), "ln2": (width,), "ffn_up": (2 * width, width), "ffn_down": (width, 2 * width)}
    biased = {f"v.blk.{index}.{name}": shape for index in range(2) for name, shape in layer.items()}
    shapes = {"v.patch_embd.weight": (width, 3, _PATCH, _PATCH)}
    if kind == "qwen2vl_merger":
        shapes["v.patch_embd.weight.1"] = shapes["v.patch_embd.weight"]
        biased |= {"mm.0": (4 * width, 4 * width), "mm.2": (output, 4 * width)}
    else:
        shapes["v.position_embd.weight"] = (
            ((metadata or {}).get("clip.vision.image_size", _SIZE) // _PATCH) ** 2,
            width,
        )
        shapes |= {"mm.model.fc.weight": (output, 4 * width)} if kind != "gemma3" else {}
        shapes |= {"mm.input_projection.weight": (width, output)} if kind == "gemma3" else {}
        shapes |= {"mm.soft_emb_norm.weight": (width,)} if kind == "gemma3" else {}
    for name, shape in biased.items():
        shapes |= {f"{name}.weight": shape, f"{name}.bias": shape[:1]}
    tensors = {name: 0.15 * random.standard_normal(shape, np.float32) for name, shape in shapes.items()}
    tensors |= {
        name: tensors[name] + 1 for name in tensors if name.endswith(("ln1.weight", "ln2.weight", "norm.weight"))
    }
    return write_gguf(path, keys | (metadata or {}), tensors)


def picture(seed, size=(40, 28)):
    blocks = np.random.default_rng(seed).integers(0, 256, (4, 4, 3), np.uint8)
    return Image.fromarray(blocks).resize(size, Image.Resampling.NEAREST)


def saved(image, kind="PNG", **options):
    image.save(file := io.BytesIO(), kind, **options)
    return file.getvalue()


def helper_logprobs(path, projector, prompt, pictures, tokens):
    """Of each token after the prompt, in a fresh context that mtmd's helper fills as it does for llama-server."""
    from llama_cpp import mtmd_cpp as mtmd

    with llama_oracle(path, weights=True) as oracle:
        settings, params = mtmd.mtmd_context_params_default(), llama_cpp.llama_context_default_params()
        settings.n_threads, settings.use_gpu, settings.warmup = 1, False, False
        params.n_ctx, params.n_threads, params.n_threads_batch = 2048, 1, 1
        seeing = mtmd.mtmd_init_from_file(os.fsencode(projector), oracle.model, settings)
        context, chunks = llama_cpp.llama_init_from_model(oracle.model, params), mtmd.mtmd_input_chunks_init()
        pixels = [(ctypes.c_uint8 * len(each.tobytes())).from_buffer_copy(each.tobytes()) for each in pictures]
        bitmaps = [mtmd.mtmd_bitmap_init(*each.size, data) for each, data in zip(pictures, pixels, strict=True)]
        try:
            data = prompt.replace("<image>", "<__media__>").encode()
            text, listed = (
                mtmd.mtmd_input_text(data, len(data), False, True),
                (ctypes.c_void_p * len(bitmaps))(*bitmaps),
            )
            assert not mtmd.mtmd_tokenize(seeing, chunks, ctypes.byref(text), listed, len(bitmaps))
            end = llama_cpp.llama_pos()
            assert not mtmd.mtmd_helper_eval_chunks(seeing, context, chunks, 0, 0, 512, True, ctypes.byref(end))
            found = []
            for token in tokens:
                row = np.ctypeslib.as_array(llama_cpp.llama_get_logits_ith(context, -1), (oracle.size,))
                found.append(row[token] - np.logaddexp.reduce(row))
                batch = llama_cpp.llama_batch_get_one(held := (llama_cpp.llama_token * 1)(token), len(held))
                batch.pos = (llama_cpp.llama_pos * 1)(end.value + len(found) - 1)
                assert not llama_cpp.llama_decode(context, batch)
            return found
        finally:
            for bitmap in bitmaps:
                mtmd.mtmd_bitmap_free(bitmap)
            mtmd.mtmd_input_chunks_free(chunks)
            mtmd.mtmd_free(seeing)
            llama_cpp.llama_free(context)
