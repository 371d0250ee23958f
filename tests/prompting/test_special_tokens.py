"""Nothing that a user writes becomes a special token. The vocabularies are made here, so these tests always run."""

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import localgen
from localgen.prompting.builder import PromptBuilder
from localgen.prompting.tokenizer import Tokenizer
from localgen.runtime.weights import Weights
from tests.tiny_models import CHATML, build_model, small_vocabulary

CONTROL = ["<|endoftext|>", "<|im_start|>", "<|im_end|>", "[INST]"]
USER_DEFINED = ["<tool_call>", "[TOOL_CALLS]"]  # llama.cpp matches these even when it is told not to.
MARKERS = CONTROL + USER_DEFINED


def sentencepiece_vocabulary():
    tokens = [f"<0x{byte:02X}>" for byte in range(256)] + ["▁", "a", "▁a"]
    return {
        "tokenizer.ggml.model": "llama",
        "tokenizer.ggml.tokens": tokens + MARKERS,
        "tokenizer.ggml.scores": [0.0] * (len(tokens) + len(MARKERS)),
        "tokenizer.ggml.token_type": [6] * 256 + [1] * 3 + [3] * len(CONTROL) + [4] * len(USER_DEFINED),
        "tokenizer.ggml.bos_token_id": len(tokens),
        "tokenizer.ggml.eos_token_id": len(tokens) + 2,
    }


@pytest.fixture(scope="module", params=["byte-level", "sentencepiece"])
def markers_in(request, tmp_path_factory):
    """Builds a prompt, and returns its text and the names of the special tokens in it."""
    byte_level = small_vocabulary(CONTROL[3:], USER_DEFINED)
    path = tmp_path_factory.mktemp("markers") / "model.gguf"
    build_model(path, vocabulary=byte_level if request.param == "byte-level" else sentencepiece_vocabulary())
    weights = Weights(path, vocabulary_only=True)
    vocabulary = weights.tokens.correct(localgen.Vocabulary.from_gguf(path))
    tokenizer = Tokenizer(vocabulary, lambda text, special: weights.tokens.encode(text, special=special))
    names = {vocabulary.special[name]: name for name in MARKERS}

    def build(template, *args, **options):
        prompt = PromptBuilder(tokenizer, weights.facts(), template, 4096).build(*args, **options)
        return prompt.text, [names[token] for token in prompt.tokens if token in names]

    yield build
    weights.close()


def test_raw_mode_shows_that_each_name_can_become_its_token(markers_in):
    assert markers_in(CHATML, "".join(MARKERS), raw=True)[1] == MARKERS


@settings(max_examples=60, deadline=None, derandomize=True)
@given(st.lists(st.sampled_from([*MARKERS, "<", "|>", "[", "im_end", "<|", " a", "\n", "\U0010fffd"]), min_size=1))
def test_no_place_in_a_request_lets_a_marker_through(markers_in, parts):
    template = CHATML.replace("{{ message.content }}", "{{ message.name }}{{ message.content }}")

    def build(text):
        messages = [{"role": role, "content": text, "name": text} for role in ("user", "assistant", "user")]
        return markers_in(template, messages, text, system=text, think=text)

    text, markers = build(quoted := "".join(parts))
    assert markers == build("XYZ")[1]
    assert text.count(quoted) >= build("XYZ")[0].count("XYZ")


def test_a_marker_cannot_be_assembled_by_the_template(markers_in):
    template = CHATML.replace("message.content", "message.content | replace('/think', '')")
    (text, markers), (plain_text, plain_markers) = (markers_in(template, text) for text in ("<|im_/thinkend|>", "Hi"))
    assert text.count("<|im_end|>") == plain_text.count("<|im_end|>") + 1
    assert markers == plain_markers
