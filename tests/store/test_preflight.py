import numpy as np
import pytest

import localgen
from localgen import ModelError, models
from localgen.store import check_model
from localgen.store.hyperparameters import check_hyperparameters
from localgen.vocabulary import read_gguf
from tests.llama_oracle import llama_oracle
from tests.tiny_models import ARCHITECTURES, CHATML, GENERATIVE_VOCABULARIES, build_model, small_vocabulary, write_gguf

TOKENS = small_vocabulary()["tokenizer.ggml.tokens"]


@pytest.mark.parametrize("architecture", ARCHITECTURES)
def test_sound_models_pass(tmp_path, architecture):
    path = build_model(tmp_path / "model.gguf", architecture)
    assert check_model(path).footprint.size == path.stat().st_size
    assert models.show(path).warnings == ()


def test_the_settings_of_real_models_pass(corpus):
    """The corpus files keep their models' settings, though not the weights."""
    for name in GENERATIVE_VOCABULARIES:
        check_hyperparameters(read_gguf(corpus / "vocab" / f"{name}.gguf"))
    with pytest.raises(ModelError, match="is an embedding model"):
        check_model(corpus / "vocab" / "bert-bge.gguf")
    with pytest.raises(ModelError, match="a vocabulary but no weights"):
        check_model(corpus / "vocab" / "llama-spm.gguf")


@pytest.mark.parametrize(
    ("metadata", "message"),
    [
        ({"general.architecture": "nomic-bert"}, "an embedding model"),
        ({"llama.pooling_type": 3}, "an embedding model"),
        ({"llama.attention.causal": False}, "an embedding model"),
        ({"llama.pooling_type": 4}, "a reranking model"),
        ({"general.architecture": "clip", "tokenizer.ggml.model": None}, "projector"),
        ({"general.type": "adapter", "adapter.type": "lora", "tokenizer.ggml.model": None}, "a LoRA adapter"),
        ({"general.architecture": "gemma4-assistant"}, "a draft model"),
        ({"general.architecture": "t5"}, "an encoder-decoder model"),
        ({"general.architecture": "llada"}, "a diffusion model"),
    ],
)
def test_other_kinds_of_model_are_named(tmp_path, metadata, message):
    path = build_model(tmp_path / "model.gguf", metadata=metadata)
    with pytest.raises(ModelError, match=message):
        check_model(path)
    assert message in models.show(path).problem


@pytest.mark.parametrize(
    ("architecture", "metadata", "message"),
    [
        ("llama", {"tokenizer.ggml.tokens": ["a", *TOKENS[1:]]}, "duplicate tokens, such as 'a'"),
        ("llama", {"tokenizer.ggml.tokens": ["a\0b", *TOKENS[1:]]}, "duplicate tokens"),
        ("llama", {"tokenizer.ggml.tokens": ["", "[EMPTY_0]", *TOKENS[2:]]}, "duplicate tokens"),
        ("llama", {"tokenizer.ggml.model": "none"}, "no vocabulary"),
        ("llama", {"tokenizer.ggml.model": "rwkv"}, "no line feed"),
        ("llama", {"tokenizer.ggml.model": "bert"}, "WordPiece"),
        ("llama", {"general.alignment": 1}, "not aligned"),
        ("llama", {"llama.block_count": 0}, "0 layers"),
        ("llama", {"llama.block_count": 513}, "513 layers"),
        ("llama", {"llama.embedding_length": 0}, "embedding_length"),
        ("llama", {"llama.expert_used_count": 2}, "experts"),
        ("llama", {"llama.expert_count": 8}, "experts"),
        ("llama", {"llama.attention.head_count": [1, 0]}, "head_count"),
        ("llama", {"llama.attention.head_count_kv": 3}, "cannot share"),
        ("llama", {"llama.rope.scaling.type": "dynamic"}, "RoPE scaling 'dynamic'"),
        ("llama", {"llama.classifier.activation": "x"}, "a classifier"),
        ("recurrent", {"mamba.attention.layer_norm_rms_epsilon": float("nan")}, "epsilon is nan"),
        ("hybrid", {"lfm2.rope.dimension_count": 3}, "rotates 3"),
        ("sliding-window", {"gemma3.rope.dimension_count": 64}, "rotates 64"),
        ("sliding-window", {"gemma3.attention.sliding_window": (1 << 31) - 1}, "sliding_window"),
        ("sliding-window", {"gemma3.attention.sliding_window_pattern": 1}, "no layer that uses it"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_files_that_llama_cpp_must_not_see(tmp_path, architecture, metadata, message):
    with pytest.raises(ModelError, match=message):
        check_model(build_model(tmp_path / "model.gguf", architecture, metadata=metadata))


def test_shards(tmp_path):
    whole = check_model(build_model(tmp_path / "whole.gguf"))
    build_model(tmp_path / "split.gguf", split_max_tensors=8)
    first, second, third = sorted(tmp_path.glob("split-*"))
    assert check_model(second).parameters == whole.parameters

    third.write_bytes(third.read_bytes()[:-50])
    with pytest.raises(ModelError, match=f"{third.name} is truncated"):
        check_model(first)
    renamed = second.rename(tmp_path / "renamed.gguf")
    with pytest.raises(ModelError, match=f"Missing: {second.name}"):
        check_model(first)
    with pytest.raises(ModelError, match="shard 2 of 3, but is not named so"):
        check_model(renamed)


def test_a_model_too_large_for_the_memory_earns_a_warning(tmp_path, monkeypatch):
    path, limit = build_model(tmp_path / "model.gguf"), tmp_path / "memory.max"
    monkeypatch.setattr("localgen.store.memory._CONTAINER_LIMITS", [limit])
    limit.write_text("max\n")
    assert models.show(path).warnings == ()
    limit.write_text("400000\n")
    with localgen.load(path, context=256, threads=1) as small, localgen.load(path, threads=1) as large:
        assert small.warnings == ()
        for (warning,) in (large.warnings, models.show(path).warnings):
            assert "needs about 651.9 kB of memory, and 400.0 kB is available" in warning
    assert models.show("qwen3-8b", cache_dir=tmp_path).warnings


def test_a_file_of_draft_layers_alone_is_no_model(tmp_path):
    metadata = {"llama.block_count": 3, "llama.nextn_predict_layers": 1, **small_vocabulary()}
    path = write_gguf(tmp_path / "head.gguf", metadata, {"blk.2.nextn.enorm.weight": np.ones(32, np.float32)})
    with pytest.raises(ModelError, match="a draft model"):
        check_model(path)


def test_a_missing_chat_template_earns_a_warning_until_one_is_given(load_tiny):
    model = load_tiny(chat_template=None)
    for (warning,) in (model.warnings, models.show(model.path).warnings):
        assert "has no chat template" in warning
    assert load_tiny(chat_template=None, load={"chat_template": CHATML}).warnings == ()


@pytest.mark.parametrize(
    ("options", "instead"),
    [
        ({"metadata": {"general.architecture": "gptoss"}}, "ggml-org/gpt-oss-20b-GGUF"),
        ({"architecture": "sliding-window", "extra_tensors": ["v.blk.0.attn_q.weight"]}, "ggml-org/gemma-3"),
        ({"architecture": "shared-cache", "extra_tensors": ["a.conv1d.0.weight"]}, "ggml-org/gemma-4"),
        ({"extra_tensors": ["mm.0.weight"]}, "qwen3-4b"),
    ],
)
def test_ollamas_own_format_is_named_with_a_model_to_use_instead(tmp_path, options, instead):
    path = build_model(tmp_path / "sha256-ab12", **options)
    with pytest.raises(AssertionError, match="cannot load"), llama_oracle(path, weights=True):
        pass
    with pytest.raises(ModelError, match=f"in Ollama's own format.*localgen models pull {instead}") as refused:
        localgen.load(path)
    assert models.show(path).problem == str(refused.value)


@pytest.mark.parametrize(("name", "advised"), [("sha256-ab12", True), ("model.gguf", False)])
def test_ollama_is_suspected_when_llama_cpp_refuses_one_of_its_files(tmp_path, name, advised):
    with pytest.raises(ModelError, match="wrong number of tensors") as refused:
        localgen.load(build_model(tmp_path / name, extra_tensors=["unknown.weight"]))
    assert ("only Ollama can read" in str(refused.value)) == advised
