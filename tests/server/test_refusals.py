"""Nothing that would change the answer is ignored, and no request reaches a file."""

import random

import openai
import pytest

import localgen
from tests.platforms import posix_only
from tests.server.serving import CHAT, HELLO, error_of, mangled
from tests.server.test_tools import TOOLS, tool


@pytest.mark.parametrize("stream", [False, True])
@pytest.mark.parametrize(
    ("fields", "param"),
    [
        ({"temprature": 0}, "temprature"),
        ({"mirostat": 2}, "mirostat"),
        ({"function_call": {"name": "a"}}, "function_call"),
        ({"whitespace": "tabs"}, "whitespace"),
        ({"repeat_penalty": 1, "repetition_penalty": 2}, "repetition_penalty"),
        ({"modalities": ["text", "audio"]}, "modalities"),
        ({"reasoning_effort": "some"}, "reasoning_effort"),
        ({"temperature": -1}, "temperature"),
        ({"top_p": "high"}, "top_p"),
        ({"max_tokens": 0}, "max_tokens"),
        ({"n": 17}, "n"),
        ({"top_logprobs": 2}, "top_logprobs"),
        ({"logit_bias": {"cat": 1}}, "logit_bias"),
        ({"logit_bias": {"999999": 1}}, "logit_bias"),
        ({"stop": {"a": 1}}, "stop"),
        ({"messages": []}, "messages"),
        ({"messages": [{"role": "narrator", "content": "x"}]}, "messages[0].role"),
        ({"messages": [{"role": "user", "content": [{"type": "input_audio"}]}]}, "messages[0].content[0].type"),
        ({"response_format": {"type": "yaml"}}, "response_format.type"),
        ({"response_format": {"type": "json_schema", "json_schema": {}}}, "response_format.json_schema.schema"),
        ({"response_format": {"type": "regex", "regex": "(a"}}, "response_format"),
        ({"response_format": {"type": "json_object"}, "grammar": 'root ::= "a"'}, "grammar"),
        ({"grammar": "root ::= missing"}, "grammar"),
        ({"grammar": 'root ::= "one two three four"', "max_tokens": 1}, "max_tokens"),
    ],
)
def test_refused_with_the_parameter_named(site, fields, param, stream):
    assert site.refusal({"messages": HELLO, "stream": stream, **fields})["param"] == param


def test_the_client_understands_a_prompt_that_is_too_long(site):
    with pytest.raises(openai.BadRequestError) as caught:
        site.chat([{"role": "user", "content": "word " * 5000}])
    assert caught.value.code == "context_length_exceeded"


@pytest.mark.parametrize(
    "body",
    [b"", b"{", b"[]", b"\xff\xfe\xfd", b'{"temperature": NaN}', b"[" * 100_000, b'{"n": ' + b"9" * 5000 + b"}"],
    ids=lambda body: repr(body[:20]),
)
def test_a_body_that_is_no_json_object(site, body):
    assert site.refusal(body)["type"] == "invalid_request_error"


def test_unknown_paths_and_methods(site):
    error_of(site.send("POST", "/v1/embeddings", {}), 404)
    error_of(site.send("GET", CHAT), 405)


@posix_only
def test_a_request_cannot_choose_another_model(site, tmp_path):
    other = tmp_path / "other.gguf"
    other.symlink_to(site.model.path)
    for name in (str(other), "smollm2-360m"):
        assert site.refusal({"model": name, "messages": HELLO}, 404)["code"] == "model_not_found"


def test_a_request_cannot_name_a_file_or_a_library_entry(site, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    schema, grammar = tmp_path / "secret.json", tmp_path / "secret.gbnf"
    schema.write_text('{"const": "swordfish"}')
    grammar.write_text('root ::= "swordfish"')
    requests = [{"grammar": name} for name in (str(grammar), grammar.name, "arithmetic")]
    for name in (str(schema), schema.name, schema.as_uri(), "person"):
        for value in (name, {"$ref": name}, {"$id": tmp_path.as_uri() + "/", "$ref": name}):
            requests += [
                {"json_schema": value},
                {"json_schema": {"type": "json_schema", "json_schema": {"schema": value}}},
                {"response_format": {"type": "json_schema", "json_schema": {"name": "x", "schema": value}}},
                {"tools": [tool("t", {"properties": {"a": value}, "required": ["a"]})]},
            ]
    for fields in requests:
        assert "swordfish" not in site.refusal({"messages": HELLO, **fields})["message"]


def test_failures_of_the_model_have_openais_shape(site):
    site.model.script = [localgen.ModelError("the file has gone"), RuntimeError("private detail")]
    assert site.refusal({"messages": HELLO}, 503)["message"] == "the file has gone"
    assert "private detail" not in site.refusal({"messages": HELLO}, 500)["message"]


def test_a_failure_in_mid_stream_reaches_the_client(site, on_logits):
    on_logits(lambda _, row: row.fill(float("nan")))
    chunks = site.chat(tools=TOOLS, stream=True)
    with pytest.raises(openai.APIError, match="not finite"):
        list(chunks)


def test_mangled_requests_never_cause_a_server_error(site):
    call = {"id": "1", "type": "function", "function": {"name": "stop_music", "arguments": "{}"}}
    original = {
        "model": "default",
        "messages": [
            {"role": "user", "name": "a", "content": [{"type": "text", "text": "x"}]},
            {"role": "assistant", "tool_calls": [call]},
            {"role": "tool", "tool_call_id": "1", "content": "y"},
        ],
        "tools": TOOLS,
        "tool_choice": {"type": "function", "function": {"name": "get_weather"}},
        "response_format": {"type": "json_schema", "json_schema": {"schema": {}, "description": "d"}},
        "stream_options": {"include_usage": True},
        "stop": ["a"],
        "logit_bias": {"1": 1},
        "seed": 1,
        "temperature": 1,
    }
    rng = random.Random(8)
    for _ in range(150):
        body = mangled(original, rng)
        # No call fits in one token, so a request that survives is refused just before it would run.
        response = site.send("POST", CHAT, {**body, "max_tokens": 1})
        assert response.status < 500, body
