"""What OpenAI's older and newer clients, and those of other local servers, send in a chat."""

import json

import pytest
from openai.types.chat import ChatCompletion

import localgen
from tests.server.serving import CHAT, HELLO, Watched, serving
from tests.tiny_models import CHATML

PAIR = {"properties": {"a": {"const": 1}, "b": {"const": 2}}, "required": ["a", "b"], "type": "object"}


def chat(site, **fields):
    response = site.send("POST", CHAT, {"messages": HELLO, "grammar": 'root ::= "a"', **fields})
    assert response.status == 200, response.body
    return ChatCompletion.model_validate_json(response.body, strict=True)


@pytest.mark.parametrize(
    ("fields", "options"),
    [
        ({"max_tokens": -1}, {"max_tokens": None}),
        ({"max_tokens": -1, "n_predict": 7}, {"max_tokens": 7}),
        ({"top_k": -1}, {"top_k": 0}),
        ({"repetition_penalty": 1.2}, {"repeat_penalty": 1.2}),
        ({"reasoning_effort": "xhigh", "max_tokens": 12}, {"think": True}),
        ({"keep_alive": "5m", "prompt_cache_options": {"ttl": "30m"}, "mirostat": 0, "typical_p": 1.0}, {}),
    ],
)
def test_other_spellings_reach_the_model(tiny_site, fields, options):
    assert chat(tiny_site, **fields).choices[0].message.content == "a"
    assert {name: tiny_site.model.options[-1].get(name) for name in options} == options


def test_verbosity_is_asked_for_beside_the_system_message(tiny_site):
    chat(tiny_site, messages=[{"role": "system", "content": "Be kind."}, *HELLO], verbosity="low")
    prompt = tiny_site.model.streams[-1].result.prompt
    assert "Be kind." in prompt
    assert "Answer briefly." in prompt


def test_template_variables_reach_the_template(tiny_path):
    template = "{{ greeting }}{% for message in messages %} {{ message.content }}{% endfor %}"
    with localgen.load(tiny_path, threads=1, chat_template=template) as model, serving(Watched(model)) as site:
        chat(site, chat_template_kwargs={"greeting": "Ahoy"})
        assert site.model.streams[-1].result.prompt.startswith("Ahoy ")
        refusal = site.refusal({"messages": HELLO, "chat_template_kwargs": {"messages": []}})
        assert refusal["param"] == "chat_template_kwargs"


def test_the_final_message_is_continued(tiny_site):
    begun = [*HELLO, {"role": "assistant", "content": "Well, hel"}]
    asked = {"continue_final_message": True, "add_generation_prompt": False, "max_tokens": 1, "grammar": None}
    chat(tiny_site, messages=begun, **asked)
    assert tiny_site.model.streams[-1].result.prompt.endswith("assistant\nWell, hel")
    assert tiny_site.refusal({"messages": HELLO, **asked})["param"] == "continue_final_message"


def test_an_echoed_message_may_keep_its_reasoning_and_id(tiny_site):
    echoed = {"role": "assistant", "content": "Ahoy.", "reasoning": "A greeting.", "id": "msg_1"}
    chat(tiny_site, messages=[*HELLO, echoed, *HELLO])
    assert "Ahoy." in tiny_site.model.streams[-1].result.prompt


def test_twenty_top_logprobs_are_given(tiny_site):
    completion = chat(tiny_site, grammar=None, max_tokens=1, seed=1, logprobs=True, top_logprobs=20)
    logprobs = [entry.logprob for entry in completion.choices[0].logprobs.content[0].top_logprobs]
    assert len(logprobs) == 20
    assert logprobs == sorted(logprobs, reverse=True)


def test_functions_are_called_and_answered(tiny_site):
    asked = {"functions": [{"name": "pair", "parameters": PAIR}], "function_call": {"name": "pair"}}
    (choice,) = chat(tiny_site, grammar=None, **asked).choices
    call = choice.message.function_call
    assert (choice.finish_reason, call.name, choice.message.tool_calls) == ("function_call", "pair", None)
    assert json.loads(call.arguments) == {"a": 1, "b": 2}
    with tiny_site.client.chat.completions.stream(model="default", messages=HELLO, **asked) as stream:
        streamed = stream.get_final_completion().choices[0].message.function_call
    assert (streamed.name, json.loads(streamed.arguments)) == ("pair", {"a": 1, "b": 2})
    chat(
        tiny_site, messages=[*HELLO, choice.message.to_dict(), {"role": "function", "name": "pair", "content": "hail"}]
    )
    assert "hail" in tiny_site.model.streams[-1].result.prompt
    assert tiny_site.refusal({"messages": HELLO, "functions": [{"name": "a b"}]})["param"] == "functions[0].name"


def test_a_request_overrides_the_servers_whitespace_and_key_order(tiny, script):
    def text(**fields):
        return chat(site, grammar=None, recover=False, **fields).choices[0].message.content

    script(tiny, '{"b":2,"a":1}')
    with serving(tiny, spelling={"whitespace": "compact", "key_order": "any"}) as site:
        assert text(response_format={"type": "json_schema", "json_schema": {"schema": PAIR}}) == '{"b":2,"a":1}'
        assert text(json_schema=PAIR, key_order="schema") == '{"a":1,"b":2}'
        assert text(json_schema=PAIR, key_order="schema", whitespace="indent") == json.dumps({"a": 1, "b": 2}, indent=2)


def test_the_effort_reaches_a_template_that_accepts_it(load_tiny):
    says = "{{ raise_exception('no') if reasoning_effort == 'medium' }}Effort: {{ reasoning_effort }}."
    with serving(Watched(load_tiny(chat_template=says + CHATML))) as site:
        for effort, shown in [("minimal", "low"), ("high", "high"), ("medium", "")]:
            chat(site, reasoning_effort=effort, max_tokens=4)
            assert site.model.streams[-1].prompt.startswith(f"Effort: {shown}.")
