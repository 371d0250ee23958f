"""/v1/responses, judged by the official client's types and by the chat that it must equal."""

import functools
import json
import random
from typing import Literal

import openai
import pydantic
import pytest
from openai.types.responses import Response, ResponseStreamEvent

import localgen
from localgen.server import recent_items
from localgen.server.choice import Choice
from tests.server.serving import HELLO, error_of, mangled

ROUTE = "/v1/responses"
EVENT = pydantic.TypeAdapter(ResponseStreamEvent)
REPEATABLE = {"seed": 3, "deterministic": True}
PLACE = {"type": "object", "properties": {"city": {"enum": ["Oslo", "Lima"]}}, "required": ["city"]}
WEATHER = {"name": "weather", "description": "The weather.", "parameters": PLACE}
TOOLS = [{"type": "function", **WEATHER, "strict": True}]
CALLED = {"tools": TOOLS, "tool_choice": {"type": "function", "name": "weather"}, "parallel_tool_calls": False}
FORMAT = {"format": {"type": "json_schema", "name": "place", "schema": PLACE}}


class Place(pydantic.BaseModel):
    city: Literal["Oslo", "Lima"]


@pytest.fixture
def site(tiny_site):
    return tiny_site


def answer(site, **fields):
    response = site.send("POST", ROUTE, {"input": "Hello.", **REPEATABLE, **fields})
    assert response.status == 200, response.body
    if not fields.get("stream"):
        return Response.model_validate_json(response.body, strict=True)
    events = []
    for block in response.body.decode().removesuffix("\n\n").split("\n\n"):
        name, data = block.split("\n")
        events.append(EVENT.validate_json(data.removeprefix("data: "), strict=True))
        assert name == f"event: {events[-1].type}"
    assert [event.sequence_number for event in events] == list(range(len(events)))
    return events


def last_prompt(site):
    return site.model.streams[-1].result.prompt


def test_answers_as_a_chat_does(site):
    messages = [{"role": "system", "content": "Be kind."}, *HELLO]
    chat = site.chat(messages, max_tokens=8, logprobs=True, top_logprobs=2, extra_body=REPEATABLE)
    response = answer(site, instructions="Be kind.", input=HELLO[0]["content"], max_output_tokens=8, top_logprobs=2)
    assert response.output_text == chat.choices[0].message.content != ""
    assert (response.status, response.incomplete_details.reason) == ("incomplete", "max_output_tokens")
    assert (response.usage.input_tokens, response.usage.output_tokens) == (chat.usage.prompt_tokens, 8)
    logprobs = response.output[0].content[0].logprobs
    assert [entry.logprob for entry in logprobs] == [entry.logprob for entry in chat.choices[0].logprobs.content]


@pytest.mark.parametrize(
    ("fields", "kinds"),
    [
        ({"text": FORMAT, "include": ["message.output_text.logprobs"]}, ["message"]),
        ({"text": FORMAT, "reasoning": {"effort": "minimal", "summary": "auto"}}, ["reasoning", "message"]),
        (CALLED | {"top_logprobs": 1}, ["function_call"]),
        ({"grammar": 'root ::= ""'}, ["message"]),
    ],
)
def test_the_events_add_up_to_the_response(site, fields, kinds):
    def content(item):
        return item.arguments if item.type == "function_call" else item.content[0].text

    whole = answer(site, **fields)
    created, _, *events, last = answer(site, **fields, stream=True)
    assert (created.type, created.response.output, last.type) == ("response.created", [], "response.completed")
    assert [item.type for item in whole.output] == kinds
    assert list(map(content, last.response.output)) == list(map(content, whole.output))
    assert [event.output_index for event in events] == sorted(event.output_index for event in events)
    for index, item in enumerate(last.response.output):
        added, *inner, done = [event for event in events if event.output_index == index]
        assert (added.type, added.item.id, done.item) == ("response.output_item.added", item.id, item)
        assert {event.item_id for event in inner} == {item.id}
        assert "".join(getattr(event, "delta", "") for event in inner) == content(item)


def test_the_clients_helpers_parse_and_send_their_output_back(site):
    first = site.client.responses.parse(model="default", input="Where?", text_format=Place)
    assert isinstance(first.output_parsed, Place)
    history = [*HELLO, *first.output, *HELLO]
    tools = [openai.pydantic_function_tool(Place)]
    asked = {"model": "default", "tools": tools, "parallel_tool_calls": False}
    with site.client.responses.stream(**asked, input=history, tool_choice="required") as stream:
        (call,) = stream.get_final_response().output
    assert isinstance(call.parsed_arguments, Place)
    history += [call, {"type": "function_call_output", "call_id": call.call_id, "output": "hail"}]
    site.client.responses.create(model="default", input=history, max_output_tokens=1)
    assert "hail" in last_prompt(site)
    assert first.output_text in last_prompt(site)


def test_items_make_the_prompt_that_messages_make(site):
    function = {"name": "weather", "arguments": '{"city": "Oslo"}'}
    calls = [{"id": name, "type": "function", "function": function} for name in "ab"]
    results = [{"role": "tool", "tool_call_id": name, "content": f"rain {name}"} for name in "ab"]
    site.chat([*HELLO, {"role": "assistant", "content": "Wait.", "tool_calls": calls}, *results], max_tokens=1)
    expected = last_prompt(site)
    items = [
        {"role": "user", "content": [{"type": "input_text", "text": HELLO[0]["content"]}]},
        {"type": "reasoning", "id": "rs_1", "summary": []},
        {"type": "message", "role": "assistant", "content": [{"type": "output_text", "text": "Wait."}]},
        *({"type": "function_call", "call_id": name, **function} for name in "ab"),
        *({"type": "function_call_output", "call_id": name, "output": f"rain {name}"} for name in "ab"),
    ]
    answer(site, input=items, max_output_tokens=1)
    assert last_prompt(site) == expected


def test_an_item_can_be_referred_to_while_it_is_remembered(site, monkeypatch):
    def referring(response, copies=1):
        references = [{"type": "item_reference", "id": response.output[0].id}] * copies
        return site.send(
            "POST", ROUTE, {"input": [*HELLO, *references, *HELLO], "max_output_tokens": 1, "store": False}
        )

    first = answer(site, grammar='root ::= "marmalade"')
    assert referring(first).status == 200
    assert "marmalade" in last_prompt(site)
    assert error_of(referring(answer(site, max_output_tokens=1, store=False)), 400)["code"] == "item_not_found"
    monkeypatch.setattr(recent_items, "MOST_CHARACTERS", 300)
    second = answer(site, grammar='root ::= "jam"')
    assert (referring(first).status, referring(second).status) == (400, 200)
    assert error_of(referring(second, copies=3), 400)["code"] == "context_length_exceeded"


@pytest.mark.parametrize(
    ("fields", "param"),
    [
        ({"input": None}, "input"),
        ({"input": []}, "input"),
        ({"previous_response_id": "resp_1"}, "previous_response_id"),
        ({"background": True}, "background"),
        ({"truncation": "auto"}, "truncation"),
        ({"n": 2}, "n"),
        ({"temprature": 1}, "temprature"),
        ({"max_output_tokens": 0}, "max_output_tokens"),
        ({"reasoning": {"effort": "some"}}, "reasoning.effort"),
        ({"instructions": "x", "input": [{"content": "x"}]}, "input[0].role"),
        ({"input": [{"role": "user", "content": [{"type": "input_file"}]}]}, "input[0].content[0].type"),
        ({"input": [*HELLO, {"type": "function_call_output", "call_id": "a", "output": ""}]}, "input[1].call_id"),
        ({"tools": [{"type": "web_search"}]}, "tools[0].type"),
        ({"tools": [{"type": "function", "name": "a b"}]}, "tools[0].name"),
        ({"text": {"format": {"type": "json_schema", "name": "x"}}}, "text.format.schema"),
        ({"text": {"format": {"type": "json_schema", "schema": {"type": "strin"}}}}, "text.format"),
    ],
)
def test_a_refusal_names_the_place_in_this_request(site, fields, param):
    error = error_of(site.send("POST", ROUTE, {"input": "x", "stream": True, **fields}), 400)
    assert error["param"] == param
    assert error["message"].startswith(param)


def test_a_failure_in_mid_stream_reaches_the_client(site, monkeypatch):
    async def run(choice, run=Choice.run):
        await run(choice)
        raise localgen.ModelError("the file has gone")

    monkeypatch.setattr(Choice, "run", run)
    *_, error, failed = answer(site, max_output_tokens=2, stream=True)
    assert error.message == failed.response.error.message == "the file has gone"
    with pytest.raises(openai.APIError, match="the file has gone"):
        list(site.client.responses.create(model="default", input="x", max_output_tokens=2, stream=True))


def test_mangled_requests_never_cause_a_server_error(site):
    original = {
        "input": [
            {"role": "user", "content": [{"type": "input_text", "text": "x"}]},
            {"type": "reasoning", "content": [{"type": "reasoning_text", "text": "x"}]},
            {"type": "function_call", "call_id": "1", "name": "weather", "arguments": json.dumps({"city": "Oslo"})},
            {"type": "function_call_output", "call_id": "1", "output": "y"},
        ],
        "tools": TOOLS,
        "tool_choice": {"type": "allowed_tools", "mode": "required", "tools": [CALLED["tool_choice"]]},
        "text": {**FORMAT, "verbosity": "low"},
        "reasoning": {"effort": "none"},
        "include": [],
    }
    rng = random.Random(8)
    for _ in range(120):
        body = mangled(original, rng)
        assert site.send("POST", ROUTE, {**body, "max_output_tokens": 1}).status < 500, body


def test_a_reference_needs_no_type_and_a_function_may_describe_its_output(tiny_site):
    create = functools.partial(tiny_site.client.responses.create, model="default", max_output_tokens=200)
    first = create(input="Hi", extra_body={"grammar": 'root ::= "Ahoy"'})
    tool = {"type": "function", "name": "f", "parameters": {}, "strict": None, "output_schema": {"type": "string"}}
    said = [{"role": "user", "content": "Hi"}, {"id": first.output[0].id}, {"role": "user", "content": "Again"}]
    assert create(input=said, tools=[tool], tool_choice="required").output[0].name == "f"
    assert "Ahoy" in tiny_site.model.streams[-1].prompt
