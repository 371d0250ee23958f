"""Many clients, clients that leave, and clients that ask too much."""

import contextlib
import json

import pytest

from localgen.server import app
from tests.server.serving import CHAT, ENDLESS, HELLO, Watched, error_of, serving, wait_until


@pytest.mark.parametrize("stream", [False, True])
def test_a_dropped_connection_cancels_its_work(site, stream):
    connection = site.start({**ENDLESS, "stream": stream, "n": 2})
    wait_until(lambda: len(site.model.streams) == 2 and site.model.streams[0].usage.output_tokens)
    connection.close()
    assert [started.result.finish_reason for started in site.model.streams] == ["cancelled", "cancelled"]
    wait_until(lambda: site.requests() == 0)


def test_a_short_request_overtakes_a_long_one(site):
    with contextlib.closing(site.start(ENDLESS)):
        wait_until(lambda: site.model.streams and site.model.streams[0].usage.output_tokens)
        before = site.model.streams[0].usage.output_tokens
        assert site.chat(max_tokens=4, seed=1).choices[0].message.content
        assert site.model.streams[0].usage.output_tokens > before
    assert site.model.streams[0].result.finish_reason == "cancelled"


def test_a_full_queue_refuses_and_then_recovers(model):
    with serving(Watched(model, parallel=1), queue=1) as site:
        first, second = site.start(ENDLESS), site.start(ENDLESS)
        wait_until(lambda: site.requests() == 2)
        response = site.send("POST", CHAT, {"messages": HELLO})
        assert error_of(response, 429)["code"] == "queue_full"
        assert response.headers["retry-after"]
        first.close()
        second.close()
        wait_until(lambda: site.requests() == 0)
        assert site.chat(max_tokens=1).choices


def test_an_oversized_body_is_refused_before_it_is_sent(site):
    error_of(site.send("POST", CHAT, b"", {"Content-Length": str(app.LARGEST_BODY + 1)}), 413)


def test_an_oversized_body_of_unknown_length_is_refused(site):
    error_of(site.send("POST", CHAT, iter([b" " * 2**20] * 5)), 413)


def test_a_stalled_body_gives_up_its_place(site, monkeypatch):
    monkeypatch.setattr(app, "BODY_SECONDS", 0.05)
    error_of(site.send("POST", CHAT, b"{", {"Content-Length": "10"}), 408)
    wait_until(lambda: site.requests() == 0)


def test_shutdown_tells_the_waiting_clients(model):
    with serving(Watched(model)) as site, contextlib.closing(site.start(ENDLESS)) as connection:
        wait_until(lambda: site.model.streams)
        site.stop.set()
        response = connection.getresponse()
        assert (response.status, json.loads(response.read())["error"]["code"]) == (503, "shutting_down")
