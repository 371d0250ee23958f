"""/v1/completions continues a text as the library's raw mode does."""

import pytest
from openai.types import Completion

from tests.server.serving import HELLO, error_of, serving
from tests.tools.forms import TEMPLATES

pytestmark = pytest.mark.filterwarnings("ignore:deprecated")  # OpenAI's client says so of the route.

ROUTE = "/v1/completions"
SETTINGS = {"max_tokens": 5, "temperature": 0}


def test_continues_as_the_library_does_streamed_or_not(site, model):
    prompt = "The capital of France is"
    expected = model.generate(prompt, raw=True, **SETTINGS)
    body = {"prompt": prompt, "logprobs": 2, **SETTINGS}
    whole = Completion.model_validate_json(site.send("POST", ROUTE, body).body, strict=True)
    (choice,) = whole.choices
    assert (choice.text, choice.finish_reason) == (expected.text, "length")
    assert whole.usage.prompt_tokens == expected.usage.prompt_tokens
    logprobs = choice.logprobs
    assert len(logprobs.tokens) == 5
    for token, offset, top in zip(logprobs.tokens, logprobs.text_offset, logprobs.top_logprobs, strict=True):
        assert (prompt + choice.text).startswith(token, offset)
        assert (max(top, key=top.get), len(top)) == (token, 2)
    chunks = list(site.client.completions.create(model="default", prompt=prompt, echo=True, stream=True, **SETTINGS))
    assert "".join(chunk.choices[0].text for chunk in chunks) == prompt + expected.text
    assert chunks[-1].choices[0].finish_reason == "length"


def test_each_prompt_gets_n_choices_under_the_constraint(tiny_site, tiny):
    prompts = ["one", "two and three"]
    asked = {"model": "default", "prompt": prompts, "n": 2, "echo": True, "extra_body": {"grammar": 'root ::= "!"'}}
    completion = tiny_site.client.completions.create(**asked)
    texts = ["one!", "one!", "two and three!", "two and three!"]
    assert [(choice.index, choice.text) for choice in completion.choices] == list(enumerate(texts))
    alone = [tiny.generate(prompt, raw=True, max_tokens=1).usage.prompt_tokens for prompt in prompts]
    assert completion.usage.prompt_tokens == sum(alone)


@pytest.mark.parametrize(
    ("fields", "param"),
    [
        ({"prompt": None}, "prompt"),
        ({"prompt": [1, 2]}, "prompt"),
        ({"prompt": ["a"] * 9, "n": 2}, "prompt"),
        ({"prompt": "word " * 5000}, "prompt"),
        ({"suffix": "end"}, "suffix"),
        ({"best_of": 3}, "best_of"),
        ({"echo": True, "logprobs": 0}, "echo"),
        ({"messages": HELLO}, "messages"),
    ],
)
def test_refused_with_the_parameter_named(tiny_site, fields, param):
    assert error_of(tiny_site.send("POST", ROUTE, {"prompt": "a", **fields}), 400)["param"] == param


def test_a_thought_that_the_prompt_opens_is_not_lost(load_tiny, script):
    script(model := load_tiny(chat_template=TEMPLATES["thinking"]), "<think>\nHm.\n</think>\n\nYes.")
    with serving(model) as site:
        (choice,) = site.client.completions.create(model="default", prompt="assistant\n<think>\n").choices
    assert (choice.reasoning_content.strip(), choice.text) == ("Hm.", "Yes.")


def test_no_tokens_at_all_may_be_asked_for(tiny_site):
    reply = tiny_site.client.completions.create(model="default", prompt="Once upon", max_tokens=0, echo=True)
    assert (reply.choices[0].text, reply.choices[0].finish_reason) == ("Once upon", "length")
    assert (reply.usage.completion_tokens, reply.usage.prompt_tokens > 0) == (0, True)
    chunks = tiny_site.client.completions.create(model="default", prompt="Once upon", max_tokens=0, stream=True)
    assert "".join(chunk.choices[0].text for chunk in chunks) == ""
