"""`/health` says so when the model is stuck or has failed, and recovers when the model does."""

import json
import threading

import numpy as np

from localgen.server import health
from tests.server.serving import CHAT, HELLO, Watched, serving

SHORT = {"messages": HELLO, "max_tokens": 2}


def health_of(site):
    response = site.send("GET", "/health")
    return response.status, json.loads(response.body)


def test_a_model_that_fails_is_failed_until_it_works_again(tiny_site, on_logits):
    broken = [True]
    on_logits(lambda tokens, row: broken and row.fill(np.nan))
    assert tiny_site.send("POST", CHAT, SHORT).status == 500
    for _ in range(2):
        status, body = health_of(tiny_site)
        assert (status, body["status"]) == (503, "failed") and "not finite" in body["reason"]
    broken.clear()
    assert any(health_of(tiny_site)[0] == 200 for _ in range(20))


def test_a_bad_request_says_nothing_of_the_model(tiny_site, on_logits):
    on_logits(lambda tokens, row: row.fill(np.nan))
    tiny_site.refusal({**SHORT, "grammar": "root ::= nothing"})
    assert health_of(tiny_site)[0] == 200


def test_a_pass_that_does_not_end_is_stuck(tiny_site, on_logits, monkeypatch):
    entered, released = threading.Event(), threading.Event()
    on_logits(lambda tokens, row: (entered.set(), released.wait(60)))
    connection = tiny_site.start(SHORT)
    try:
        assert entered.wait(60) and health_of(tiny_site)[0] == 200
        with monkeypatch.context() as patch:
            patch.setattr(health, "STUCK_SECONDS", 0)
            assert tiny_site.model.busy_seconds > 0
            status, body = health_of(tiny_site)
        assert (status, body["status"], body["requests"]) == (503, "stuck", 1)
    finally:
        released.set()
    assert connection.getresponse().status == 200 and health_of(tiny_site)[0] == 200
    connection.close()


def test_a_closed_model_is_failed(load_tiny):
    model = load_tiny()
    with serving(Watched(model)) as site:
        model.close()
        assert health_of(site)[1]["status"] == "failed" and model.busy_seconds == 0
