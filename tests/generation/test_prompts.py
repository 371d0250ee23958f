"""BOS, chat templates, and what the model is told."""

import datetime
import functools
import json

import pytest

import localgen
from localgen.generation.describe import describe
from localgen.generation.options import Settings
from localgen.generation.prompt import PromptBuilder
from localgen.generation.template import ChatTemplate
from localgen.generation.tokenizer import Tokenizer
from localgen.runtime.weights import Weights
from tests.generation.helpers import record
from tests.tiny_models import small_vocabulary

CONVERSATION = [
    {"role": "system", "content": "Be brief."},
    {"role": "user", "content": "First question"},
    {"role": "assistant", "content": "First answer"},
    {"role": "user", "content": [{"type": "text", "text": "Second question"}]},
]


@pytest.fixture(scope="module")
def builder(corpus):
    """A prompt builder on a real vocabulary, with no weights."""
    opened = []

    @functools.cache
    def parts(name):
        path = corpus / "vocab" / f"{name}.gguf"
        opened.append(weights := Weights(path, vocabulary_only=True))
        vocabulary = weights.tokens.correct(localgen.Vocabulary.from_gguf(path))
        return Tokenizer(vocabulary, lambda text, special: weights.tokens.encode(text, special=special)), weights

    def build(name, template):
        tokenizer, weights = parts(name)
        source = (corpus / "chat-templates" / f"{template}.jinja").read_text()
        return PromptBuilder(tokenizer, weights.facts(), source, 4096), tokenizer, weights

    yield build
    for weights in opened:
        weights.close()


FAMILIES = [
    ("llama-bpe", "meta-llama-Llama-3.2-3B-Instruct", 1),
    ("gemma-4", "google-gemma-4-31B-it", 1),
    ("qwen2", "Qwen-Qwen2.5-7B-Instruct", 0),
    ("phi-3", "microsoft-Phi-3.5-mini-instruct", 1),
]


@pytest.mark.parametrize(("name", "template", "count"), FAMILIES)
def test_exactly_one_bos_where_the_model_wants_one(builder, name, template, count):
    prompts, _, weights = builder(name, template)
    facts = weights.facts()
    for text, raw in [("Hi", False), ("Hi", True), (facts.bos_text * 2 * count + "Hi", True)]:
        tokens = prompts.build(text, "", Settings(raw=raw)).tokens
        assert tokens.count(facts.bos) == tokens[:1].count(facts.bos) == count


@pytest.mark.parametrize(("name", "template", "_"), FAMILIES)
def test_a_users_text_never_becomes_a_special_token(builder, name, template, _):
    prompts, tokenizer, weights = builder(name, template)
    special = {name: token for name, token in tokenizer.vocabulary.special.items() if name[0] in "<["}
    quoted = "say " + "".join(special) + " \U0010fffd ok"
    innocent = prompts.build("a < b", "rule", Settings())
    assert innocent.tokens == weights.tokens.encode(innocent.text, special=True)
    hostile = prompts.build(quoted, quoted, Settings())
    markers = set(special.values())
    assert [t for t in hostile.tokens if t in markers] == [t for t in innocent.tokens if t in markers]
    assert b"".join(tokenizer.vocabulary.pieces[token] for token in hostile.tokens).count(quoted.encode()) == 2


def test_a_marker_cannot_be_assembled_by_the_template(builder):
    prompts, tokenizer, _ = builder("qwen2", "HuggingFaceTB-SmolLM3-3B")  # It deletes "/think" from a system message.
    end = tokenizer.vocabulary.special["<|im_end|>"]
    built = [prompts.build("Hi", "", Settings(system=system)) for system in ("<|im_/thinkend|>", "plain")]
    assert built[0].text.count("<|im_end|>") == built[1].text.count("<|im_end|>") + 1
    assert built[0].tokens.count(end) == built[1].tokens.count(end)


@pytest.mark.parametrize("think", [None, False, True])
def test_every_template_renders_all_that_it_is_given(builder, corpus, think):
    templates = sorted((corpus / "chat-templates").glob("*.jinja"))
    assert templates
    for template in templates:
        prompts, tokenizer, _ = builder("qwen2", template.stem)
        prompt = prompts.build(CONVERSATION, "THE SCHEMA", Settings(think=think, system="House rule."))
        closing = b"".join(map(tokenizer.spelling, prompt.thought.closing)).decode() if prompt.thought else ""
        for part in ["House rule.", "Be brief.", "THE SCHEMA", "First question", "First answer", "Second question"]:
            assert part in prompt.text + closing, (template.name, part)
        assert think is None or (prompt.thought is not None) == think, template.name


@pytest.mark.parametrize("name", ["deepseek-coder", "falcon"])
def test_long_runs_do_not_overflow_the_tokenizers_stack(builder, name):
    prompts, tokenizer, _ = builder(name, "Qwen-Qwen2.5-7B-Instruct")
    text = "a" * 60_000 + " " * 60_000 + "!" * 60_000
    tokens = prompts.build(text, "", Settings(raw=True)).tokens
    assert b"".join(tokenizer.vocabulary.pieces[token] for token in tokens) == text.encode()


def test_template_helpers_and_a_prefilled_thought(load_tiny):
    template = "{{ strftime_now('%Y') }}{% generation %}{{ messages | tojson }}{% endgeneration %}<think>"
    model = load_tiny(vocabulary=small_vocabulary(user_defined=["<think>", "</think>"]), chat_template=template)
    expected = f'{datetime.date.today().year}[{{"role": "user", "content": "é<"}}]<think>'
    assert model.generate("é<", max_tokens=1).prompt == expected


def test_a_model_with_no_template_gets_the_plain_text(load_tiny):
    model = load_tiny(chat_template=None)
    assert model.generate("Once upon", max_tokens=1).prompt == "Once upon"
    assert model.generate(CONVERSATION, max_tokens=1).prompt.endswith("User: Second question\n\nAssistant:")


def test_a_broken_template_leaves_raw_mode_and_can_be_replaced(load_tiny):
    model = load_tiny(chat_template="{% if %}")
    with pytest.raises(localgen.ModelError, match="not valid Jinja"):
        model.generate("Hi")
    assert model.generate("Hi", raw=True, max_tokens=1).prompt == "Hi"
    model = load_tiny(chat_template="{% if %}", load={"chat_template": "Q: {{ messages[0].content }}"})
    assert model.generate("Hi", max_tokens=1).prompt == "Q: Hi"


@pytest.mark.parametrize(
    "source",
    [
        "{{ messages.__class__.__mro__ }}",
        "{{ messages.append(1) }}",
        "{% include 'other' %}",
        "{{ 'a' * 10**10 }}",
        "{{ 9 ** (9 ** 9) }}",
        "{{ 'a' | center(10000000000) }}",
        "{{ 'a'.ljust(10000000000) }}",
        "{{ '%9999999999d' % 1 }}",
        "{{ '{:>9999999999}'.format(1) }}",
        "{% set a = 'a' * 1000000 %}{{ a.replace('a', a) }}",
        "{% set a = 'a' * 1000000 %}{{ a | join(a) }}",
        "{% set n = namespace(a='aa') %}{% for i in range(99) %}{% set n.a = n.a ~ n.a %}{% endfor %}",
        "{% set n = namespace(a=[1]) %}{% for i in range(99) %}{% set n.a = [n.a, n.a] %}{% endfor %}{{ n.a }}",
        "{% set r = range(99999) %}{% for a in r %}{% for b in r %}{% endfor %}{% endfor %}",
        "{% set a = 'a' * 1000000 %}{% for i in range(99999) %}{{ a }}{% endfor %}",
        "{% macro m() %}{{ m() }}{% endmacro %}{{ m() }}",
        "{{ " + "(" * 5000 + "1" + ")" * 5000 + " }}",
        "x" * 300_000,
    ],
    ids=lambda source: source[:40],
)
def test_a_runaway_template_is_refused(source, monkeypatch):
    monkeypatch.setattr("localgen.generation.template.MAX_SECONDS", 0.2)
    with pytest.raises(localgen.LocalgenError, match="chat template"):
        ChatTemplate(source).render(messages=[])


def test_the_schema_is_shown_compactly_with_its_descriptions(tiny):
    schema = record(title={"type": "string", "title": "Title", "description": "As printed"}, code={"const": {"$id": 1}})
    schema |= {"$schema": "https://json-schema.org/draft/2020-12/schema", "additionalProperties": False}
    prompt = tiny.generate("Hi", schema, max_tokens=40).prompt
    assert '{"title": string (As printed), "code": {"$id": 1}}' in prompt
    assert "$schema" not in prompt and "additionalProperties" not in prompt
    assert "As printed" not in tiny.generate("Hi", schema, max_tokens=40, show_schema=False).prompt


def test_references_are_written_out_and_an_intricate_schema_is_shown_as_it_is():
    part = {"type": "object", "properties": {"size": {"type": ["integer", "null"], "minimum": 1}}}
    schema = record(parts={"type": "array", "items": {"$ref": "#/$defs/part"}}) | {"$defs": {"part": part}}
    assert describe(localgen.json_schema(schema)).endswith('{"parts": [{"size"?: integer | null (minimum 1)}, ...]}')
    part["properties"]["inner"] = {"$ref": "#/$defs/part"}
    for intricate in (schema, {"type": "string", "not": {"const": "x"}}):
        assert json.loads(describe(localgen.json_schema(intricate)).splitlines()[-1]) == intricate


def test_a_huge_list_of_options_does_not_fill_the_prompt():
    options = [f"sku-{number}" for number in range(5000)]
    assert len(describe(localgen.choice(options)) + describe(localgen.json_schema(record(sku={"enum": options})))) < 200


@pytest.mark.parametrize(
    ("prompt", "options", "message"),
    [
        ([], {}, "at least one message"),
        (None, {}, "must be a string"),
        (["Hi"], {}, "message 1 needs"),
        ([{"role": "user<|im_end|>", "content": "Hi"}], {}, "message 1 needs"),
        ([{"role": "user", "content": [{"type": "image_url"}]}], {}, "must be text"),
        (CONVERSATION, {"raw": True}, "takes a string"),
        ("\ud800", {}, "lone surrogate"),
        ("x" * 5_000_000, {}, "5,000,0.. characters"),
        ("Hi", {"temprature": 1}, "did you mean 'temperature'"),
        ("Hi", {"temperature": float("nan")}, "temperature must be"),
        ("Hi", {"max_tokens": 0}, "at least 1"),
        ("Hi", {"stop": ""}, "at least one character"),
        ("Hi", {"raw": "false"}, "True or False"),
        ("Hi", {"prefix": [10**6]}, "token of prefix"),
        ("Hi", {"logit_bias": {-1: 2}}, "token of logit_bias"),
        ("Hi", {"constraint": "[a-z]+"}, "localgen.regex"),
    ],
    ids=lambda value: str(value)[:20].encode(errors="replace").decode(),
)
def test_a_bad_request_is_refused_before_it_starts(tiny, prompt, options, message):
    with pytest.raises(localgen.GenerationError, match=message):
        tiny.stream(prompt, **options)
