"""Bad prompts and options are refused before a call starts."""

import dataclasses

import pytest

import localgen
from localgen.decoding.options import Settings


@pytest.mark.parametrize(
    ("prompt", "options", "message"),
    [
        ([], {}, "at least one message"),
        (None, {}, "must be a string"),
        (["Hi"], {}, "message 1 needs"),
        ([{"role": "user<|im_end|>", "content": "Hi"}], {}, "message 1 needs"),
        ([{"role": "user", "content": [{"type": "image_url"}]}], {}, "a picture of message 1 must be"),
        ([{"role": "user", "content": "Hi"}], {"raw": True}, "takes a string"),
        ("\ud800", {}, "lone surrogate"),
        ("x" * 5_000_000, {}, "5,000,0.. characters"),
        ("Hi", {"temprature": 1}, "did you mean 'temperature'"),
        ("Hi", {"temperature": float("nan")}, "temperature must be"),
        ("Hi", {"max_tokens": 0}, "at least 1"),
        ("Hi", {"stop": ""}, "at least one character"),
        ("Hi", {"raw": "false"}, "True or False"),
        ("Hi", {"prefix": [10**6]}, "token of prefix"),
        ("Hi", {"logit_bias": {-1: 2}}, "token of logit_bias"),
        ("Hi", {"constraint": "[a-z]+"}, "localgen.regex"),
    ],
    ids=lambda value: str(value)[:20].encode(errors="replace").decode(),
)
def test_a_bad_request_is_refused_before_it_starts(tiny, prompt, options, message):
    with pytest.raises(localgen.GenerationError, match=message):
        tiny.stream(prompt, **options)


def test_each_option_has_a_setting():
    assert set(localgen.Options.__annotations__) == {field.name for field in dataclasses.fields(Settings)}


@pytest.mark.parametrize("name", localgen.Options.__annotations__)
def test_each_option_is_checked_and_named_in_its_error(tiny, name):
    with pytest.raises(localgen.GenerationError) as caught:
        tiny.stream("Hi", **{name: object()})
    assert caught.value.option == name
