"""An adapter gives what the merged model gives, and nothing kept for one is used for another."""

import shutil

import gguf
import numpy as np
import pytest

import localgen
from localgen.vocabulary import read_gguf
from tests.cli.commands import invoke
from tests.llama_oracle import llama_oracle
from tests.tiny_models import WIDTH, build_model, write_gguf

RANK, ALPHA = 4, 8.0
ADAPTER = {"general.type": "adapter", "adapter.type": "lora", "adapter.lora.alpha": ALPHA}
SYSTEM = " ".join(f"rule {number}" for number in range(40))


def weights_of(path):
    return {tensor.name: np.array(tensor.data) for tensor in gguf.GGUFReader(path).tensors}


def random_pairs(base, seed=0):
    random, pairs = np.random.default_rng(seed), {}
    for name, matrix in weights_of(base).items():
        if name.startswith("blk.") and matrix.ndim == 2 and "conv." not in name:
            pairs[f"{name}.lora_a"] = 0.2 * random.standard_normal((RANK, matrix.shape[1]), np.float32)
            pairs[f"{name}.lora_b"] = 0.2 * random.standard_normal((matrix.shape[0], RANK), np.float32)
    return pairs


def write_adapter(path, base, seed=0, metadata=None, tensors=None):
    keys = ADAPTER | {"general.architecture": read_gguf(base).architecture} | (metadata or {})
    return write_gguf(path, keys, random_pairs(base, seed) | (tensors or {}))


def write_merged(path, base):
    pairs, weights = random_pairs(base), weights_of(base)
    for name in weights:
        if f"{name}.lora_a" in pairs:
            weights[name] += ALPHA / RANK * pairs[f"{name}.lora_b"] @ pairs[f"{name}.lora_a"]
    return write_gguf(path, dict(read_gguf(base).metadata), weights)


@pytest.mark.parametrize("architecture", ["llama", "sliding-window", "hybrid"])
def test_the_logits_are_the_merged_models_also_after_an_unload(tmp_path, on_logits, architecture):
    base, rows = build_model(tmp_path / "base.gguf", architecture), []
    on_logits(lambda tokens, row: rows.append((tokens, row.copy())))
    with localgen.load(base, lora=write_adapter(tmp_path / "adapter.gguf", base), threads=1) as model:
        model.generate_many(["One prompt", "And another"], max_tokens=5, seed=1)
        model.unload()
        model.generate("A third", max_tokens=5, seed=1)
    with (
        llama_oracle(write_merged(tmp_path / "merged.gguf", base), weights=True) as merged,
        llama_oracle(base, weights=True) as plain,
    ):
        for tokens, row in rows:
            assert np.abs(row - merged.logits(tokens)[-1]).max() < 0.02 * np.abs(row).max()
            assert np.abs(row - plain.logits(tokens)[-1]).max() > 0.2 * np.abs(row).max()


def test_the_prompt_cache_and_the_fingerprint_follow_the_adapters_contents(tiny_path, tmp_path):
    first, second = (write_adapter(tmp_path / f"{seed}.gguf", tiny_path, seed) for seed in (0, 1))
    seen = []
    for lora in (None, first, second, shutil.copy(first, tmp_path / "renamed.gguf")):
        with localgen.load(tiny_path, lora=lora, threads=1, cache_dir=tmp_path, prompt_cache=True) as model:
            seen.append((model.fingerprint, model.generate("Hi", system=SYSTEM, max_tokens=1).usage.cached_tokens))
    fingerprints, cached = zip(*seen, strict=True)
    assert len(set(fingerprints)) == 3 and fingerprints[1] == fingerprints[3]
    assert cached[:3] == (0, 0, 0) and cached[3] > 128


def test_a_job_goes_on_only_with_its_adapter(tiny_path, tmp_path):
    first, second = (write_adapter(tmp_path / f"{seed}.gguf", tiny_path, seed) for seed in (0, 1))
    (tmp_path / "in.txt").write_text("one\ntwo\n")
    job = ["batch", tmp_path / "in.txt", "-o", tmp_path / "out.jsonl", "-m", tiny_path, "--threads", 1, "-n", 2]
    assert invoke(*job, "--lora", first, "--limit", 1).exit_code == 0
    assert "different model or --lora" in invoke(*job).stderr
    assert "different model or --lora" in invoke(*job, "--lora", second).stderr
    assert "1 row already" in invoke(*job, "--lora", first).stderr


def test_an_adapter_that_is_swapped_while_unloaded_is_noticed(tiny_path, tmp_path):
    with localgen.load(tiny_path, lora=write_adapter(tmp_path / "a.gguf", tiny_path), threads=1) as model:
        model.unload()
        write_adapter(tmp_path / "a.gguf", tiny_path, seed=1, metadata={"general.name": "other"})
        with pytest.raises(localgen.ModelError, match=r"a\.gguf has changed"):
            model.generate("Hi")


@pytest.mark.parametrize(
    ("changes", "message"),
    [
        ({"metadata": {"general.architecture": "qwen2"}}, "adapts a qwen2 model"),
        ({"metadata": {"adapter.type": "control"}}, "is not a LoRA adapter"),
        ({"metadata": {"adapter.lora.alpha": 8}}, "alpha is not"),
        ({"metadata": {"adapter.alora.invocation_tokens": [1, 2]}}, "activated LoRA"),
        ({"tensors": {"blk.0.attn_q.weight.lora_a": np.ones((RANK, 2 * WIDTH), np.float32)}}, "wrong base model"),
        ({"tensors": {"blk.9.attn_q.weight.lora_a": np.ones((RANK, WIDTH), np.float32)}}, "missing one component"),
    ],
)
def test_an_unfit_adapter_is_refused(tiny_path, tmp_path, changes, message):
    with pytest.raises(localgen.ModelError, match=message):
        localgen.load(tiny_path, lora=write_adapter(tmp_path / "adapter.gguf", tiny_path, **changes))


def test_other_things_given_as_an_adapter_are_named(tiny_path, tmp_path):
    for lora, message in [
        (tmp_path, "convert_lora_to_gguf"),
        (tmp_path / "absent.gguf", "cannot read"),
        (tiny_path, "is not a LoRA adapter"),
        ([tiny_path], "one GGUF file"),
    ]:
        with pytest.raises(localgen.ModelError, match=message):
            localgen.load(tiny_path, lora=lora)


def test_norms_that_llama_cpp_ignores_get_a_warning(tiny_path, tmp_path):
    norm = {"blk.0.attn_norm.weight": np.ones(WIDTH, np.float32)}
    with localgen.load(tiny_path, lora=write_adapter(tmp_path / "a.gguf", tiny_path, tensors=norm)) as model:
        assert "norms" in model.warnings[0]
