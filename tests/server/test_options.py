"""Each option of the library is a parameter of the server, or is left out for a reason."""

import pytest

import localgen
from localgen.server.chat_request import Served, read_request
from tests.server.serving import HELLO

LEFT_OUT = {
    "system": "it is a message",
    "examples": "they are earlier messages",
    "images": "they are parts of a message",
    "raw": "/v1/completions turns it on",
    "prefix": "the protocol has no place for token ids",
    "trace": "logprobs turns it on",
    "confidence": "the protocol has no place for it in a reply",
    "speculate": "it changes only the speed",
    "cancel": "closing the connection cancels",
}
ASKED_BY = {
    "logit_bias": {"logit_bias": {"1": 1}},
    "trace_candidates": {"logprobs": True, "top_logprobs": 20},
    "stop": {"stop": "a"},
    "show_schema": {"show_schema": False},
    "deterministic": {"deterministic": True},
    "recover": {"recover": False},
    "template_variables": {"chat_template_kwargs": {"a": 1}},
    "continue_message": {"continue_final_message": True},
    "think": {"reasoning_effort": "low"},
    "think_tokens": {"reasoning_effort": "low"},
}


@pytest.mark.parametrize("option", sorted(localgen.Options.__annotations__.keys() - LEFT_OUT.keys()))
def test_an_option_is_offered(option):
    body = {"messages": HELLO, **ASKED_BY.get(option, {option: 1})}
    assert option in read_request(body, Served(["model"], {"whitespace": "inline", "key_order": "schema"})).options


def test_only_options_are_left_out():
    assert LEFT_OUT.keys() <= localgen.Options.__annotations__.keys()
