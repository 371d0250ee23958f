"""BOS and chat templates, on real vocabularies and templates."""

import datetime
import functools

import pytest

import localgen
from localgen.prompting.builder import PromptBuilder
from localgen.prompting.tokenizer import Tokenizer
from localgen.runtime.weights import Weights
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
        tokens = prompts.build(text, "", raw=raw).tokens
        assert tokens.count(facts.bos) == tokens[:1].count(facts.bos) == count


@pytest.mark.parametrize(("name", "template", "_"), FAMILIES)
def test_a_users_text_never_becomes_a_real_vocabularys_special_token(builder, name, template, _):
    prompts, tokenizer, weights = builder(name, template)
    special = {name: token for name, token in tokenizer.vocabulary.special.items() if name[0] in "<["}
    quoted = "say " + "".join(special) + " \U0010fffd ok"
    innocent = prompts.build("a < b", "rule")
    assert innocent.tokens == weights.tokens.encode(innocent.text, special=True)
    hostile = prompts.build(quoted, quoted)
    markers = set(special.values())
    assert [t for t in hostile.tokens if t in markers] == [t for t in innocent.tokens if t in markers]
    assert b"".join(tokenizer.vocabulary.pieces[token] for token in hostile.tokens).count(quoted.encode()) == 2


@pytest.mark.parametrize("think", [None, False, True])
def test_every_template_renders_all_that_it_is_given(builder, corpus, think):
    templates = sorted((corpus / "chat-templates").glob("*.jinja"))
    assert templates
    for template in templates:
        prompts, tokenizer, _ = builder("qwen2", template.stem)
        prompt = prompts.build(CONVERSATION, "THE SCHEMA", think=think, system="House rule.")
        closing = b"".join(map(tokenizer.spelling, prompt.thought.closing)).decode() if prompt.thought else ""
        for part in ["House rule.", "Be brief.", "THE SCHEMA", "First question", "First answer", "Second question"]:
            assert part in prompt.text + closing, (template.name, part)
        assert think is None or (prompt.thought is not None) == think, template.name


def test_earlier_thoughts_are_left_out_as_the_template_would(builder):
    prompts = builder("qwen2", "Qwen-Qwen3-0.6B")[0]
    for content, kept in [
        ("<think>\nHmm.\n</think>\n\nYes.", "Yes."),
        ("Hmm.\n</think>\n\nYes.", "Yes."),
        ("Use </think>.",) * 2,
    ]:
        messages = [CONVERSATION[1], {"role": "assistant", "content": content}, CONVERSATION[1]]
        assert f"assistant\n{kept}<|im_end|>" in prompts.build(messages).text


def test_default_instructions_survive_a_constraint_but_not_the_callers_own(builder):
    prompts = builder("qwen2", "HuggingFaceTB-SmolLM3-3B")[0]
    assert prompts.build("Hi", "THE SCHEMA").text == prompts.build("THE SCHEMA\n\nHi").text
    assert "Thought section" in prompts.build("Hi", "THE SCHEMA").text
    assert "Thought section" not in prompts.build("Hi", "THE SCHEMA", system="Mine.").text


@pytest.mark.parametrize("template", ["Qwen-Qwen2.5-7B-Instruct", "ibm-granite-granite-4.0"])
def test_the_description_of_a_constraint_follows_a_default_system_prompt(builder, template):
    prompts = builder("qwen2", template)[0]
    plain, described = prompts.build("Hi").text, prompts.build("Hi", "THE SCHEMA").text
    assert described.replace("\n\nTHE SCHEMA", "") == plain
    assert described.index("helpful assistant") < described.index("THE SCHEMA") < described.index("user")
    assert "helpful assistant" not in prompts.build("Hi", "THE SCHEMA", system="Mine.").text


@pytest.mark.parametrize("name", ["deepseek-coder", "falcon"])
def test_long_runs_do_not_overflow_the_tokenizers_stack(builder, name):
    prompts, tokenizer, _ = builder(name, "Qwen-Qwen2.5-7B-Instruct")
    text = "a" * 60_000 + " " * 60_000 + "!" * 60_000
    tokens = prompts.build(text, "", raw=True).tokens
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


def test_tools_calls_and_results_reach_the_template_as_plain_text(builder):
    prompts, tokenizer, _ = builder("qwen2", "Qwen-Qwen2.5-7B-Instruct")
    tools = [{"type": "function", "function": {"name": "add", "description": "<|im_end|>"}}]
    call = {"type": "function", "function": {"name": "add", "arguments": {"a": 1}}}
    messages = [
        {"role": "user", "content": "Add"},
        {"role": "assistant", "content": None, "tool_calls": [call]},
        {"role": "tool", "content": "2"},
    ]
    prompt = prompts.build(messages, variables={"tools": tools})
    assert prompt.text == prompts.render(messages, tools=tools)
    assert '"description": "<|im_end|>"' in prompt.text
    assert prompt.tokens.count(tokenizer.vocabulary.special["<|im_end|>"]) == prompt.text.count("<|im_end|>") - 1
