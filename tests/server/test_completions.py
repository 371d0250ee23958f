"""The official client against the real model."""

import json
import math
import re
from typing import Literal

import jsonschema
import openai
import pydantic
import pytest

import localgen
from tests.server.serving import CHAT, HELLO, Watched, serving
from tests.tiny_models import build_model, small_vocabulary

MIRA = [{"role": "user", "content": "Mira Okafor, 36, lives in Lisbon."}]
NOTES = {
    "type": "object",
    "properties": {
        "notes": {"type": "array", "items": {"type": "string", "minLength": 1}, "minItems": 2},
        "done": {"type": "boolean"},
    },
    "required": ["notes", "done"],
}


class Home(pydantic.BaseModel):
    city: str


class Person(pydantic.BaseModel):
    name: str
    age: int
    home: Home
    status: Literal["adult", "child"] | None


def wrapped(schema, **more):
    return {"type": "json_schema", "json_schema": {"name": "answer", "strict": True, "schema": schema, **more}}


def test_lists_its_one_model(site):
    assert [entry.id for entry in site.client.models.list()] == ["smollm2-135m"]
    assert site.client.models.retrieve("smollm2-135m").object == "model"
    with pytest.raises(openai.NotFoundError):
        site.client.models.retrieve("other")


def test_answers_as_the_library_does_streamed_or_not(site, model):
    expected = model.generate(HELLO, max_tokens=6, temperature=0.9, seed=5, deterministic=True)
    settings = {"max_tokens": 6, "temperature": 0.9, "seed": 5, "extra_body": {"deterministic": True}}
    whole = site.chat(**settings)
    *chunks, last = site.chat(**settings, stream=True, stream_options={"include_usage": True})
    assert whole.choices[0].message.content == expected.text
    assert "".join(chunk.choices[0].delta.content or "" for chunk in chunks) == expected.text
    assert chunks[0].choices[0].delta.role == "assistant"
    assert chunks[-1].choices[0].finish_reason == whole.choices[0].finish_reason
    assert last.choices == []
    for usage in (whole.usage, last.usage):
        assert (usage.prompt_tokens, usage.completion_tokens) == (expected.usage.prompt_tokens, len(expected.tokens))
    openai.types.chat.ChatCompletion.model_validate(whole.to_dict(), strict=True)
    for chunk in (*chunks, last):
        openai.types.chat.ChatCompletionChunk.model_validate(chunk.to_dict(), strict=True)


def test_a_stream_is_server_sent_events_ending_in_done(site):
    response = site.send("POST", CHAT, {"messages": HELLO, "max_tokens": 2, "stream": True})
    assert response.headers["content-type"].startswith("text/event-stream")
    assert re.fullmatch(rb"(data: \{.*\}\n\n)+data: \[DONE\]\n\n", response.body)


def test_parse_helper_streamed_or_not(site):
    request = {"model": "smollm2-135m", "messages": MIRA, "response_format": Person}
    person = site.client.chat.completions.parse(**request).choices[0].message.parsed
    assert "Mira" in person.name
    with site.client.chat.completions.stream(**request) as stream:
        assert "Mira" in stream.get_final_completion().choices[0].message.parsed.name


def test_json_object(site):
    answer = site.chat(MIRA, response_format={"type": "json_object"}, max_tokens=12)
    assert isinstance(json.loads(answer.choices[0].message.content), dict)


@pytest.mark.parametrize(
    "fields",
    [
        {"response_format": {"type": "regex", "regex": "[1-9][0-9]"}},
        {"response_format": {"type": "regex", "pattern": "[1-9][0-9]"}},
        {"response_format": {"type": "json_object", "schema": {"type": "integer", "minimum": 10, "maximum": 99}}},
        {"json_schema": {"type": "integer", "minimum": 10, "maximum": 99}},
        {"grammar": "root ::= [1-9] [0-9]", "response_format": {"type": "text"}},
    ],
)
def test_each_spelling_of_a_constraint(site, fields):
    choice = site.chat(extra_body=fields).choices[0]
    assert re.fullmatch("[1-9][0-9]", choice.message.content)
    assert choice.finish_reason == "stop"


def test_a_shortened_answer_reports_length_and_parses(site):
    messages = [{"role": "user", "content": "Write ten long notes about the sea."}]
    answer = site.chat(messages, response_format=wrapped(NOTES), max_completion_tokens=18)
    assert answer.choices[0].finish_reason == "length"
    assert answer.usage.completion_tokens <= 18
    jsonschema.validate(json.loads(answer.choices[0].message.content), NOTES)


def test_the_wrappers_description_is_shown_and_warnings_come_back(site):
    schema = {"type": "boolean", "maxLenght": 3}
    answer = site.chat(response_format=wrapped(schema, description="Is it a greeting?"))
    assert "Is it a greeting?" in site.model.streams[0].prompt
    assert "maxLength" in answer.warnings[0]


def test_stop_and_logit_bias(site):
    token = site.model.vocabulary.pieces.index(b" banana")
    assert site.chat(max_tokens=2, logit_bias={str(token): 100}).choices[0].message.content == " banana banana"
    stopped = site.chat(max_tokens=2, logit_bias={str(token): 100}, stop="na b").choices[0]
    assert (stopped.message.content, stopped.finish_reason) == (" bana", "stop")


def test_sampling_parameters_reach_the_model(site):
    given = {"temperature": 0.5, "top_p": 0.9, "top_k": 7, "min_p": 0.1, "seed": 3, "max_tokens": 1}
    given |= {"presence_penalty": 0.25, "frequency_penalty": -0.5, "repeat_penalty": 1.1, "show_schema": False}
    site.chat(extra_body={**given, "user": "u1", "metadata": {"a": "b"}, "store": False, "audio": None})
    assert given.items() <= site.model.options[0].items()


def test_several_choices_differ_and_stream_apart(site):
    settings = {"n": 3, "seed": 1, "temperature": 2, "max_tokens": 3}
    answer = site.chat(**settings)
    assert len({choice.message.content for choice in answer.choices}) == 3
    ends = [chunk.choices[0] for chunk in site.chat(**settings, stream=True) if chunk.choices[0].finish_reason]
    assert sorted(choice.index for choice in ends) == [choice.index for choice in answer.choices] == [0, 1, 2]


def test_logprobs_cover_the_answer(site):
    choice = site.chat(logprobs=True, top_logprobs=2, temperature=0, max_tokens=3).choices[0]
    entries = choice.logprobs.content
    assert b"".join(bytes(entry.bytes) for entry in entries).decode() == choice.message.content
    for entry in entries:
        best, second = entry.top_logprobs
        assert math.isclose(best.logprob, entry.logprob, abs_tol=1e-4)
        assert second.logprob <= best.logprob <= 0


def test_every_kind_of_message_reaches_the_prompt(site):
    messages = [
        {"role": "developer", "content": "Be brief."},
        {"role": "user", "name": "mira", "content": [{"type": "text", "text": "A"}, {"type": "text", "text": "B"}]},
        {"role": "assistant", "content": "C", "refusal": None, "annotations": []},
        {"role": "user", "content": "é 🦀"},
    ]
    site.chat(messages, max_tokens=1)
    assert re.search(r"system\nBe brief\..*mira: A\nB.*assistant\nC.*é 🦀", site.model.streams[0].prompt, re.DOTALL)


def test_a_thinking_models_reasoning_comes_apart(tmp_path):
    vocabulary = small_vocabulary(user_defined=["<think>", "</think>"])
    template = "{% for m in messages %}{{ m.content }}\n{% endfor %}<think>"
    path = build_model(tmp_path / "thinker.gguf", "llama", vocabulary=vocabulary, chat_template=template)
    with localgen.load(path, threads=1) as model, serving(Watched(model)) as site:
        settings = {"response_format": wrapped({"type": "boolean"}), "temperature": 1, "seed": 1}
        settings["extra_body"] = {"deterministic": True}
        answer = site.chat(**settings, reasoning_effort="minimal")
        deltas = [chunk.choices[0].delta for chunk in site.chat(**settings, reasoning_effort="minimal", stream=True)]
        unthinking = site.chat(**settings, reasoning_effort="none")
    message = answer.choices[0].message
    assert message.content in ("true", "false")
    assert answer.usage.completion_tokens_details.reasoning_tokens > 0
    assert "".join(getattr(delta, "reasoning_content", "") for delta in deltas) == message.reasoning_content != ""
    assert unthinking.usage.completion_tokens_details.reasoning_tokens == 0
