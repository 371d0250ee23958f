"""Nothing that a user writes becomes a special token. The vocabularies are made here, so these tests always run."""

import contextlib
import json
import pickle

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import localgen
from localgen.prompting.builder import PromptBuilder
from localgen.prompting.messages import Markup
from localgen.prompting.tokenizer import Tokenizer
from localgen.runtime.cache import KVCache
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
    assert markers_in(CHATML, Markup.of("".join(MARKERS)), raw=True)[1] == MARKERS
    assert markers_in(CHATML, "".join(MARKERS), raw=True)[1] == markers_in(CHATML, "a", raw=True)[1]


def test_what_is_filled_into_a_raw_prompt_stays_text(markers_in):
    prompt = Markup.filled([("<|im_start|>", "a <|endoftext|> <|im_"), ("end|><|im_end|>", "")])
    text, markers = markers_in(CHATML, pickle.loads(pickle.dumps(prompt)), raw=True)
    assert text.endswith(prompt) and markers[-2:] == ["<|im_start|>", "<|im_end|>"]
    assert markers.count("<|im_end|>") == 1


def test_a_key_in_the_templates_own_brackets_stays_text(markers_in):
    template = "{% for key in tools[0] %}<{{ key }}>{% endfor %}" + CHATML
    text, markers = markers_in(template, "Hi", variables={"tools": [{"|im_end|": 1}]})
    assert "<|im_end|><|im_start|>" in text and markers == markers_in(CHATML, "Hi")[1]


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


def _tool(text):
    parameters = {"type": "object", "properties": {text: {"enum": [text], "description": text}}, "required": [text]}
    return {"name": "f", "description": text, "parameters": parameters}


def _called(text):
    call = {"id": "1", "type": "function", "function": {"name": "f", "arguments": json.dumps({text: text})}}
    return [
        {"role": "user", "content": text},
        {"role": "assistant", "content": text, "tool_calls": [call]},
        {"role": "tool", "tool_call_id": "1", "content": text},
    ]


def _fields(text):
    judged = {"enum": [text, "b", None]}
    fields = {text: {"type": ["string", "null"], "description": text}, "all": {"type": "array"}, "kind": judged}
    return {"type": "object", "properties": fields}


CALLS = {
    "generate": lambda model, text: model.generate(
        text, localgen.choice([text, "b"]), system=text, examples=[(text, text)], think=text
    ),
    "continue": lambda model, text: model.generate(
        [{"role": "user", "content": text}, {"role": "assistant", "content": text}], continue_message=True, max_tokens=1
    ),
    "classify": lambda model, text: model.classify(text, {text: text, "b": "c"}, system=text, prior=[text, "b"]),
    "classify with examples": lambda model, text: model.classify(
        text, [text, "b"], examples=[(text, text), (f"{text} b", "b")], none="other"
    ),
    "classify yes or no": lambda model, text: model.classify(text, {"yes": text, "no": "b"}),
    "extract": lambda model, text: model.extract(f"Ada {text} paid.", _fields(text), system=text, max_tokens=64),
    "extract with examples": lambda model, text: model.extract(
        f"Ada {text} paid.", _fields(text), examples=[(f"Bo {text}", {text: text, "all": ["Bo"]})], max_tokens=64
    ),
    "tools": lambda model, text: model.generate(
        _called(text), tools=[_tool(text)], tool_choice="required", max_tokens=300
    ),
}


@pytest.fixture(scope="module")
def guarded(tmp_path_factory):
    """Its template does not use the token `[INST]` or `<|fim|>`, so only a leak can put them before the model."""
    path = tmp_path_factory.mktemp("guarded") / "model.gguf"
    with localgen.load(build_model(path, vocabulary=small_vocabulary(["[INST]", "<|fim|>"])), threads=1) as model:
        yield model


@pytest.mark.parametrize("call", CALLS)
@settings(max_examples=3, deadline=None, derandomize=True)
@given(st.lists(st.sampled_from(["[INST]", "<|fim|>", "<", "|>", "[", " a", "\U0010fffd"]), max_size=3))
def test_no_call_shows_the_model_a_control_token_from_its_text(guarded, call, parts):
    read, forward = set(), KVCache.forward

    def watched(cache, runs):
        read.update(token for query in runs for token in query.tokens.tolist())
        return forward(cache, runs)

    with pytest.MonkeyPatch.context() as patch, contextlib.suppress(localgen.MissingFieldsError):
        patch.setattr(KVCache, "forward", watched)
        CALLS[call](guarded, "".join(["<|fim|>", *parts, "[INST]"]))
    assert read and read.isdisjoint(guarded.vocabulary.special[name] for name in ("[INST]", "<|fim|>"))
