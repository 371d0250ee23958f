"""One client cannot confirm a guess at another's prompt."""

import contextlib
import json

import pytest

from tests.server.serving import CHAT, serving

SECRET = "The code of the safe is 4711, and nobody else must know it."
ROUTES = {
    CHAT: {"messages": [{"role": "user", "content": SECRET}], "max_tokens": 1},
    "/v1/completions": {"prompt": SECRET, "max_tokens": 1},
    "/v1/responses": {"input": SECRET, "max_output_tokens": 1},
}


def cached(connection, route, headers=None, **fields):
    connection.request("POST", route, json.dumps(ROUTES[route] | fields), headers or {})
    usage = json.loads(connection.getresponse().read())["usage"]
    return (usage.get("prompt_tokens_details") or usage["input_tokens_details"])["cached_tokens"]


@pytest.mark.parametrize("route", ROUTES)
def test_a_prompt_is_reused_only_on_its_connection_or_under_its_key(tiny_site, route):
    with contextlib.closing(tiny_site.connect()) as one, contextlib.closing(tiny_site.connect()) as other:
        assert cached(one, route) == cached(other, route) == 0
        assert cached(one, route) > 20
        assert cached(one, route, user="b") == cached(one, route, {"X-Forwarded-For": "192.0.2.1"}) == 0
        assert cached(one, route, prompt_cache_key=route) == cached(one, route, prompt_cache_key=route + "2") == 0
        assert cached(other, route, prompt_cache_key=route) > 20
        assert cached(other, route, prompt_cache_key=route, cache_prompt=False) == 0
        assert cached(other, route, user="c", cache_prompt=False) == cached(other, route, user="c") == 0


def test_a_shared_cache_serves_every_connection_without_a_key(tiny):
    with serving(tiny, spelling={"shared_cache": True}) as site:
        counts = []
        for fields in ({}, {}, {"prompt_cache_key": "own"}, {"cache_prompt": False}):
            with contextlib.closing(site.connect()) as connection:
                counts.append(cached(connection, CHAT, **fields))
    assert [count > 0 for count in counts] == [False, True, False, False]
