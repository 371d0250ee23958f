import functools

import pytest

from localgen.prompting.template import ChatTemplate
from localgen.tools.forms import call_id, learn_form
from tests.tools.forms import TEMPLATES

NATIVE = [
    "Qwen-Qwen2.5-7B-Instruct",
    "Qwen-Qwen3-0.6B",
    "Qwen3.5-4B",
    "ibm-granite-granite-4.0",
    "meta-llama-Llama-3.2-3B-Instruct",
    "mistralai-Mistral-Nemo-Instruct-2407",
]


def renderer(corpus, name):
    template = ChatTemplate((corpus / "chat-templates" / f"{name}.jinja").read_text(encoding="utf-8"))
    render = functools.partial(template.render, bos_token="<s>", eos_token="</s>")
    return lambda messages, **variables: render(messages=messages, **variables)


@pytest.mark.parametrize("name", NATIVE)
def test_the_learned_form_writes_other_calls_as_the_template_does(corpus, name):
    render = renderer(corpus, name)
    form = learn_form(render)
    calls = [("book", {"city": 'São "P"', "nights": 3, "guests": [{"age": 4}]}), ("stop", {}), ("a.b", {"x": ""})]
    calls = calls if form.next_opening else calls[:1]
    made = [{"id": call_id(0), "function": {"name": tool, "arguments": arguments}} for tool, arguments in calls]
    messages = [{"role": "user", "content": "Go."}, {"role": "assistant", "content": "", "tool_calls": made}]
    assert form.write(calls) in render(messages)
    assert (form.next_opening is None) == ("Llama" in name)


@pytest.mark.parametrize("name", ["google-gemma-2-2b-it", "google-gemma-4-31B-it", "LFM2.5-Instruct"])
def test_a_form_that_is_absent_or_not_understood_is_not_guessed(corpus, name):
    assert learn_form(renderer(corpus, name)) is None


def test_a_marker_that_ends_every_turn_does_not_open_a_call():
    template = ChatTemplate(TEMPLATES["json"].replace("<tool_call>", "<|im_end|>call"))
    assert learn_form(lambda messages, **variables: template.render(messages=messages, **variables)) is None


def test_a_conversation_with_calls_is_shown_whole_by_every_template(corpus, load_tiny):
    def calling(text, *cities):
        calls = [{"id": city, "name": "weather", "arguments": {"city": city}} for city in cities]
        results = [{"role": "tool", "tool_call_id": city, "content": f"Sun in {city}"} for city in cities]
        return [{"role": "assistant", "content": text, "tool_calls": calls}, *results]

    messages = [{"role": "system", "content": "Be brief."}, {"role": "user", "content": "Where first?"}]
    messages += [*calling("One moment.", "Oslo", "Rome"), {"role": "assistant", "content": "Either."}]
    messages += [{"role": "user", "content": "And then?"}, *calling("Looking.", "Bern"), *calling("", "Riga")]
    for path in sorted((corpus / "chat-templates").glob("*.jinja")):
        model = load_tiny(chat_template=path.read_text(encoding="utf-8"), context=4096)
        with model.stream(messages, tools=[{"name": "weather"}]) as stream:
            stream.cancel()
        result = stream.result
        assert [message for message in messages if message["content"] not in result.prompt] == [], path.stem
        assert all(result.prompt.count(city) == 2 for city in ("Oslo", "Rome", "Bern", "Riga")), path.stem
        is_said = any("generic form" in warning for warning in result.warnings)
        assert is_said == (path.stem in ("google-gemma-4-31B-it", "LFM2.5-Instruct")), path.stem


@pytest.mark.parametrize(
    ("asked", "is_own"), [('<tool_call>\n{"name": NAME, "arguments": ARGUMENTS}\n</tool_call>', True), ("f(x)", False)]
)
def test_a_template_that_asks_for_generic_calls_but_shows_none_lists_the_tools_itself(load_tiny, asked, is_own):
    listing = "{% if tools %}Functions: {{ tools | tojson }} Write " + asked + "\n{% endif %}"
    turns = "{% for m in messages %}<|im_start|>{{ m.role }}\n{{ m.content }}<|im_end|>\n{% endfor %}"
    opening = "{% if add_generation_prompt %}<|im_start|>assistant\n{% endif %}"
    model = load_tiny(chat_template=listing + turns + opening, context=4096)
    call = {"role": "assistant", "content": "", "tool_calls": [{"name": "weather", "arguments": {"city": "Oslo"}}]}
    messages = [{"role": "user", "content": "Where?"}, call, {"role": "tool", "content": "Sun"}]
    result = model.generate(messages, tools=[{"name": "weather"}], tool_choice="required", max_tokens=20)
    assert ("Functions:" in result.prompt, "You have these tools" in result.prompt) == (is_own, not is_own)
    assert any("generic form" in warning for warning in result.warnings) != is_own
    assert '"city": "Oslo"' in result.prompt and result.tool_calls[0].name == "weather"
