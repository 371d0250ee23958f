"""OpenAI's client gets a structured answer and finishes a tool loop with the default model."""

import json

import pydantic
import pytest

import localgen
from tests.server.serving import serving

MODEL = "granite-4.0-350m"
QUESTION = {"role": "user", "content": "What is the weather in Lisbon?"}
WEATHER = {
    "name": "get_weather",
    "description": "Get the current weather in a city.",
    "parameters": {"type": "object", "properties": {"city": {"type": "string"}}, "required": ["city"]},
}
FORECAST = "Sunny, 23 degrees Celsius"


class Person(pydantic.BaseModel):
    name: str
    age: int


@pytest.fixture(scope="module")
def client():
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("LOCALGEN_OFFLINE", "1")
        try:
            path = localgen.models.path(MODEL)
        except localgen.ModelError:
            pytest.skip(f"needs `localgen models pull {MODEL}`")
    with localgen.load(path, threads=1, context=1024) as model, serving(model) as site:
        yield site.client


def test_a_structured_answer(client):
    response = client.responses.parse(model="default", input="Mira Okafor, 36, lives in Lisbon.", text_format=Person)
    assert response.output_parsed == Person(name="Mira Okafor", age=36)


def test_a_tool_loop_in_responses(client):
    asked = {"model": "default", "tools": [{"type": "function", **WEATHER}], "temperature": 0}
    (call,) = client.responses.create(**asked, input=[QUESTION]).output
    assert json.loads(call.arguments) == {"city": "Lisbon"}
    result = {"type": "function_call_output", "call_id": call.call_id, "output": FORECAST}
    assert "23" in client.responses.create(**asked, input=[QUESTION, call, result]).output_text


def test_a_tool_loop_in_a_chat(client):
    asked = {"model": "default", "tools": [{"type": "function", "function": WEATHER}], "temperature": 0}
    message = client.chat.completions.create(**asked, messages=[QUESTION]).choices[0].message
    (call,) = message.tool_calls
    assert json.loads(call.function.arguments) == {"city": "Lisbon"}
    result = {"role": "tool", "tool_call_id": call.id, "content": FORECAST}
    (choice,) = client.chat.completions.create(**asked, messages=[QUESTION, message, result]).choices
    assert choice.finish_reason == "stop"
    assert "23" in choice.message.content
