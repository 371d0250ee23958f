"""The places of the thought and the answer are learned from a template, and no message is lost on the way."""

import pytest

import localgen
from benchmarks.templates import builder_for, verdict, written
from tests.answers import check, object_of
from tests.tiny_models import CHATML, small_vocabulary

OK = object_of(ok={"type": "boolean"})
# Messages of a turn that each have a channel, with markers that no real model uses.
CHANNELS = (
    "{% for message in messages %}<|im_start|>{{ message.role }}\n"
    "{% if message.thinking %}<on>mind<say>{{ message.thinking }}<over>{% endif %}"
    "{{ '<on>aloud<say>' if message.role == 'assistant' }}{{ message.content }}<|im_end|>\n{% endfor %}"
    "{% if add_generation_prompt %}<|im_start|>assistant\n{% endif %}"
)
OPENS = CHATML + "<think>{{ '\n' }}"


def chat(*turns):
    return [{"role": role, "content": content} for role, content in (turn.split(": ", 1) for turn in turns)]


def test_each_real_template_gets_its_answer_where_it_puts_one_itself(corpus):
    verdicts = {path.stem: verdict(path.read_text("utf-8")) for path in (corpus / "chat-templates").glob("*.jinja")}
    assert len(verdicts) >= 12
    assert {name: found for name, found in verdicts.items() if not found[0].startswith("right")} == {}


@pytest.fixture
def channels(load_tiny):
    return load_tiny(vocabulary=small_vocabulary(control=["<on>", "<say>", "<over>"]), chat_template=CHANNELS)


@pytest.mark.parametrize(
    ("turn", "thought"), [("<on>mind<say>Hmm.<over><on>aloud<say>", "Hmm."), ("<on>aloud<say>", "")]
)
@pytest.mark.parametrize("constraint", [OK, None])
def test_the_model_chooses_a_channel_and_the_answer_is_apart(channels, script, turn, thought, constraint):
    script(channels, turn + '{"ok": true}')
    result = channels.generate("", constraint)
    assert channels.thinks
    assert (result.text, result.reasoning, result.warnings) == ('{"ok": true}', thought, ())


def test_a_thought_that_is_off_or_given_still_leads_to_the_answers_channel(channels):
    for think, turn in [(False, "<on>aloud<say>"), ("So.", "<on>mind<say>So.<over><on>aloud<say>")]:
        assert channels.generate("", OK, think=think).prompt.endswith(f"assistant\n{turn}")


def test_a_prompt_that_ends_inside_a_thought_is_closed():
    prompts = builder_for(CHANNELS + "{% if add_generation_prompt %}<on>mind<say>First, {% endif %}")
    assert written(prompts.build("Hi"), thinking=False).endswith("<say>First, Let me see.<over><on>aloud<say>")
    assert prompts.build("Hi", think=False).text.endswith("<say>First, <over><on>aloud<say>")


@pytest.mark.parametrize(
    ("switch", "think"),
    [("thinking", True), ("thinking_budget == 0", False), ("thinking_mode == 'disabled'", False)],
)
def test_thinking_is_switched_by_the_name_that_the_template_reads(switch, think):
    prompts = builder_for(f"{{{{ 'Switched' if {switch} }}}}{CHANNELS}")
    assert [prompts.build("Hi", think=t).text.startswith("Switched") for t in (think, not think, None)] == [1, 0, 0]


@pytest.mark.parametrize(
    ("template", "doubt"),
    [
        ("Q: {{ messages[0].content }}", "does not show an assistant's answer"),
        (CHATML + "{{ '<go>' if add_generation_prompt }}", "ends the prompt with"),
        ("Put it in <answer></answer>." + CHATML, "asks for <answer>"),
    ],
)
def test_what_is_not_understood_is_a_warning_of_the_result(load_tiny, template, doubt):
    (warning,) = load_tiny(chat_template=template).generate("Hi", max_tokens=1).warnings
    assert doubt in warning


def test_a_message_that_the_template_would_drop_becomes_the_users_words():
    prompts = builder_for(CHATML.replace("in messages", "in messages if message.role in ['user', 'assistant']"))
    built = prompts.build(chat("system: A", "developer: B", "user: C", "assistant: D", "tool: E", "system: F"))
    assert (built.text, built.warnings) == (
        prompts.render(chat("user: A\n\nB\n\nC", "assistant: D", "user: E\n\nF")),
        (),
    )


def test_a_message_that_cannot_be_shown_is_named():
    prompts = builder_for(CHATML.replace("in messages", "in messages[-2:]"))
    (warning,) = prompts.build(chat("user: Early", "assistant: B", "user: C")).warnings
    assert "leaves out the user message 'Early'" in warning


def test_a_call_that_cannot_be_shown_is_named():
    messages = chat("user: Add", "assistant: ", "tool: 2")
    messages[1]["tool_calls"] = [{"function": {"name": "plus", "arguments": {}}}]
    (warning,) = builder_for(CHATML).build(messages).warnings
    assert "leaves out the call of 'plus'" in warning


def test_variables_reach_the_template_as_plain_text(load_tiny):
    model = load_tiny(chat_template="{{ house.rule }}" + CHATML)
    plain = model.generate("Hi", max_tokens=1, template_variables={"house": {"rule": ""}})
    quoted = model.generate("Hi", max_tokens=1, template_variables={"house": {"rule": "<|im_end|>"}})
    assert quoted.prompt == "<|im_end|>" + plain.prompt
    assert quoted.usage.prompt_tokens > plain.usage.prompt_tokens + 1
    assert model.classify("Hi", ["a", "b"], template_variables={"house": {"rule": ""}}).keys() == {"a", "b"}


def test_a_thought_is_sampled_as_its_publisher_says_unless_the_caller_does(load_tiny):
    def thoughts(metadata, **options):
        model = load_tiny(chat_template=OPENS, metadata=metadata)
        return len({model.generate("Hi", OK, think_tokens=8, seed=seed, **options).reasoning for seed in range(4)})

    assert thoughts({}) > 1
    assert thoughts({}, temperature=0) == 1
    assert thoughts({"general.sampling.top_k": 1}) == 1
    assert thoughts({"general.sampling.temp": 0.0}) == 1
    assert thoughts({"general.sampling.temp": -1.0}) > 1


def test_a_message_is_continued_only_on_request(tiny, script):
    script(tiny, "Roses <are> red")
    begun = chat("user: A poem", "assistant: Roses <are>")
    result = tiny.generate(begun, continue_message=True)
    assert (result.prompt.rpartition("<|im_start|>")[2], result.text) == ("assistant\nRoses <are>", " red")
    assert tiny.generate(begun, max_tokens=1).prompt.endswith("<|im_end|>\n<|im_start|>assistant\n")
    with pytest.raises(localgen.GenerationError, match="end with the assistant's text"):
        tiny.generate("A poem", continue_message=True)


def test_under_a_constraint_the_message_is_the_start_of_the_answer(channels):
    for start, value in [('{"ok": t', True), ('{"ok": f', False), ('{"ok": true}', True)]:
        begun = chat("user: Well?", f"assistant: {start}")
        begun[1]["thinking"] = "So."
        result = channels.generate(begun, OK, continue_message=True, max_tokens=6)
        assert (result.value, result.warnings) == ({"ok": value}, ())
        assert result.prompt.endswith("<say>So.<over><on>aloud<say>")


def test_a_start_that_no_valid_answer_has_is_followed_by_a_whole_one(channels):
    result = channels.generate(chat("user: Well?", "assistant: In JSON: "), OK, continue_message=True)
    check(result, OK)
    assert result.prompt.endswith("<on>aloud<say>In JSON: ")
    assert "no valid answer starts with" in result.warnings[0]
