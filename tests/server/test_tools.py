import contextlib
import json

import jsonschema
import openai
import pydantic
import pytest

from tests.server.serving import HELLO, serving
from tests.tools.forms import TEMPLATES, written

ASK = [{"role": "user", "content": "What is the weather in Lisbon?"}]
CITY = {"type": "object", "properties": {"city": {"type": "string", "maxLength": 20}}, "required": ["city"]}


def tool(name, parameters=None, description=None):
    return {"type": "function", "function": {"name": name, "description": description, "parameters": parameters}}


def named(name):
    return {"type": "function", "function": {"name": name}}


WEATHER = tool("get_weather", CITY, "Look up the weather in a city")
TOOLS = [tool("stop_music"), WEATHER]


@pytest.fixture
def wanting(load_tiny, script):
    """Serves a model with tools in its template, which wants to write a text."""
    with contextlib.ExitStack() as stack:

        def serve(text):
            script(model := load_tiny(chat_template=TEMPLATES["json"]), text)
            return stack.enter_context(serving(model))

        yield serve


def test_the_model_fills_in_a_call_and_uses_its_result(site):
    choice = site.chat(ASK, tools=TOOLS, tool_choice=named("get_weather")).choices[0]
    [call] = choice.message.tool_calls
    assert (choice.finish_reason, choice.message.content) == ("tool_calls", None)
    assert (call.function.name, json.loads(call.function.arguments)) == ("get_weather", {"city": "Lisbon"})

    result = {"role": "tool", "tool_call_id": call.id, "content": "sunny, 23 degrees"}
    answer = site.chat([*ASK, choice.message, result], tools=TOOLS, tool_choice="none", max_tokens=2).choices[0]
    assert answer.message.content
    assert answer.message.tool_calls is None
    assert "get_weather returned:\nsunny, 23 degrees" in site.model.streams[-1].prompt


def test_a_named_tool_without_parameters(site):
    [call] = site.chat(ASK, tools=TOOLS, tool_choice=named("stop_music")).choices[0].message.tool_calls
    assert (call.function.name, call.function.arguments) == ("stop_music", "{}")


def test_allowed_tools(site):
    allowed = {"type": "allowed_tools", "allowed_tools": {"mode": "required", "tools": [named("stop_music")]}}
    assert (
        site.chat(ASK, tools=TOOLS, tool_choice=allowed).choices[0].message.tool_calls[0].function.name == "stop_music"
    )


def test_the_clients_stream_helper_parses_pydantic_arguments(site):
    class Place(pydantic.BaseModel):
        city: str = pydantic.Field(max_length=20)

    class Forecast(pydantic.BaseModel):
        place: Place

    tools = [openai.pydantic_function_tool(Forecast)]
    with site.client.chat.completions.stream(
        model="default", messages=ASK, tools=tools, tool_choice="required"
    ) as stream:
        [call] = stream.get_final_completion().choices[0].message.tool_calls
    assert isinstance(call.function.parsed_arguments, Forecast)


def test_each_tool_keeps_its_own_definitions(wanting):
    def parameters(value):
        return {"$defs": {"x": {"const": value}}, "properties": {"x": {"$ref": "#/$defs/x"}}, "required": ["x"]}

    site = wanting(written("json", ("one", {"x": 1}), ("two", {"x": 2})))
    tools = [tool("one", parameters(1)), tool("two", parameters(2))]
    chunks = site.chat(tools=tools, stream=True)
    arguments = {}
    for chunk in chunks:
        for call in chunk.choices[0].delta.tool_calls or ():
            arguments[call.index] = arguments.get(call.index, "") + call.function.arguments
    assert arguments == {0: '{"x": 1}', 1: '{"x": 2}'}


def test_auto_may_answer_in_text_under_the_response_format(wanting):
    site = wanting("hi")
    choice = site.chat(HELLO, tools=TOOLS, extra_body={"grammar": 'root ::= "hi"'}).choices[0]
    assert (choice.message.content, choice.message.tool_calls, choice.finish_reason) == ("hi", None, "stop")


def test_text_beside_a_call(wanting):
    choice = wanting("Done.\n" + written("json", ("stop_music", {}))).chat(ASK, tools=TOOLS).choices[0]
    [call] = choice.message.tool_calls
    assert (choice.message.content, call.function.name, choice.finish_reason) == ("Done.", "stop_music", "tool_calls")


def test_shortened_arguments_still_fit_their_schema(site):
    schema = {"type": "object", "properties": {"story": {"type": "string"}, "city": CITY["properties"]["city"]}}
    schema["required"] = ["story", "city"]
    answer = site.chat(ASK, tools=[tool("publish", schema)], tool_choice="required", max_tokens=11)
    assert answer.choices[0].finish_reason == "length"
    jsonschema.validate(json.loads(answer.choices[0].message.tool_calls[0].function.arguments), schema)


def test_calls_share_one_budget(wanting):
    site = wanting(written("json", ("stop_music", {}), ("get_weather", {"city": "Lisbon"})))
    first = site.chat(ASK, tools=TOOLS, parallel_tool_calls=False)
    assert len(first.choices[0].message.tool_calls) == 1
    answer = site.chat(ASK, tools=TOOLS, max_tokens=first.usage.completion_tokens + 20)
    assert [call.function.name for call in answer.choices[0].message.tool_calls] == ["stop_music"]
    assert answer.choices[0].finish_reason == "length"


@pytest.mark.parametrize(
    ("fields", "param"),
    [
        ({"tool_choice": "required"}, "tool_choice"),
        ({"tools": TOOLS, "tool_choice": named("absent")}, "tool_choice"),
        ({"tools": TOOLS, "tool_choice": "sometimes"}, "tool_choice"),
        ({"tools": [WEATHER, WEATHER]}, "tools[1].function.name"),
        ({"tools": [tool("two words")]}, "tools[0].function.name"),
        ({"tools": [{"type": "custom", "custom": {}}]}, "tools[0].type"),
        ({"tools": [tool("t", {"type": "string"})]}, "tools[0].function.parameters"),
        ({"tools": [WEATHER, tool("t", {"properties": {"a": {"$ref": "#/no"}}})]}, "tools[1].function.parameters"),
        ({"tools": [tool(f"t{number}") for number in range(129)]}, "tools"),
        ({"messages": [{"role": "tool", "tool_call_id": "x", "content": ""}]}, "messages[0].tool_call_id"),
    ],
)
def test_faults_are_refused_with_their_place(site, fields, param):
    assert site.refusal({"messages": ASK, **fields})["param"] == param


def test_declarations_and_echoes_as_other_clients_write_them(wanting):
    site = wanting(written("json", ("天气", {})))
    made = {"id": "1", "type": "function", "function": {"name": "天气", "arguments": {"day": 1}}}
    messages = [
        *HELLO,
        {"role": "assistant", "content": [{"type": "refusal", "refusal": "No."}], "provider_specific_fields": {}},
        *ASK,
        {"role": "assistant", "tool_calls": [made]},
        {"role": "tool", "tool_call_id": "1", "content": None},
    ]
    answer = site.chat(messages, tools=[tool("天气", {"type": "object", "properties": [], "required": None})])
    assert answer.choices[0].message.tool_calls[0].function.name == "天气"
