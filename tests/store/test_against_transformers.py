"""An imported model's logits against the reference implementation. Needs `pip install torch transformers`."""

import numpy as np
import pytest

from localgen import models
from localgen.prompting.template import ChatTemplate
from localgen.vocabulary import read_gguf
from tests.llama_oracle import llama_oracle
from tests.store.checkpoints import GRANITE, GRANITE_4, SMOLLM3, TEXTS, build_checkpoint

SMOLLM2 = "HuggingFaceTB/SmolLM2-135M-Instruct"
GRANITE_350M = "ibm-granite/granite-4.0-350m"
LLAMA3 = {"factor": 8.0, "low_freq_factor": 1.0, "high_freq_factor": 4.0, "original_max_position_embeddings": 64}


@pytest.fixture(scope="module")
def transformers():
    pytest.importorskip("torch").set_num_threads(1)
    return pytest.importorskip("transformers")


def reference_logits(transformers, source, tokens):
    import torch

    model = transformers.AutoModelForCausalLM.from_pretrained(source, dtype=torch.float32)
    with torch.no_grad():
        return model(torch.tensor([tokens])).logits[0].numpy()


def relative_error(path, tokens, expected):
    with llama_oracle(path, weights=True) as oracle:
        return np.sqrt(np.mean((oracle.logits(tokens) - expected) ** 2)) / expected.std()


def test_smollm2(transformers, model_path, tmp_path):
    tokenizer = transformers.AutoTokenizer.from_pretrained(SMOLLM2)
    message = {"role": "user", "content": 'Ada Lovelace, 36, lives in London. Write her as JSON: {"name": …}'}
    text = tokenizer.apply_chat_template([message], tokenize=False, add_generation_prompt=True)
    tokens = tokenizer.encode(text)
    with llama_oracle(model_path) as oracle:
        assert oracle.tokenize(text, add_special=True) == tokens
    expected = reference_logits(transformers, SMOLLM2, tokens)
    half = models.import_model(SMOLLM2, quantization="F16", cache_dir=tmp_path)
    errors = [relative_error(path, tokens, expected) for path in (half.path, model_path)]
    half.path.unlink()
    print(f"relative error of the logits: F16 {errors[0]:.2%}, Q8_0 {errors[1]:.2%}")
    assert errors[0] < 0.01 and errors[1] < 0.15


def test_granite(transformers, tmp_path):
    tokenizer = transformers.AutoTokenizer.from_pretrained(GRANITE_350M)
    path = models.path("granite-4.0-350m")
    template = ChatTemplate(read_gguf(path).chat_template)
    question = {"role": "user", "content": 'Ada Lovelace, 36, lives in London. Write her as JSON: {"name": …}'}
    call = {"type": "function", "function": {"name": "find", "arguments": {"city": "Zürich"}}}
    talk = [{"role": "system", "content": "Be brief."}, question, {"role": "assistant", "tool_calls": [call]}]
    tool = {"type": "function", "function": {"name": "find", "description": "<é>", "parameters": {"type": "object"}}}
    texts = []
    for messages, tools in [([question], None), ([*talk, {"role": "tool", "content": "Found."}], [tool])]:
        texts.append(tokenizer.apply_chat_template(messages, tools=tools, tokenize=False, add_generation_prompt=True))
        assert template.render(messages=messages, tools=tools, add_generation_prompt=True) == texts[-1]
    with llama_oracle(path) as oracle:
        for text in [*texts, *TEXTS]:
            assert oracle.tokenize(text, add_special=True) == tokenizer.encode(text)
    tokens = tokenizer.encode(texts[0])
    expected = reference_logits(transformers, GRANITE_350M, tokens)
    half = models.import_model(GRANITE_350M, quantization="F16", cache_dir=tmp_path)
    errors = [relative_error(file, tokens, expected) for file in (half.path, path)]
    half.path.unlink()
    print(f"relative error of the logits: F16 {errors[0]:.2%}, Q8_0 {errors[1]:.2%}")
    assert errors[0] < 0.01 and errors[1] < 0.15


@pytest.mark.parametrize(
    "config",
    [
        {"shards": 2, "dtype": "BF16"},
        {"tie_word_embeddings": True, "num_key_value_heads": 4, "head_dim": 32, "rope_theta": 500.0},
        {"attention_bias": True, "mlp_bias": True},
        {"rope_scaling": {"rope_type": "llama3", **LLAMA3}},
        {"rope_parameters": {"rope_type": "linear", "factor": 4.0, "rope_theta": 100.0}},
        GRANITE,
        {"attention_bias": True, "mlp_bias": True, **GRANITE},
        GRANITE_4,
        SMOLLM3 | {"rope_theta": 1e4},
        {"tie_word_embeddings": True, "dtype": "BF16", "shards": 2, "rope_theta": 1e7, **GRANITE_4},
    ],
    ids=lambda config: f"{config.get('model_type', 'llama')}-{next(iter(config))}",
)
def test_random_checkpoints(transformers, tmp_path, config):
    folder, tokens = build_checkpoint(tmp_path / "model", **config), list(range(260, 380))
    path = models.import_model(folder, quantization="F16", cache_dir=tmp_path).path
    assert relative_error(path, tokens, reference_logits(transformers, folder, tokens)) < 0.01
