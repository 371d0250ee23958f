"""Runs the real server on a loopback port, and watches what it asks of the model."""

import contextlib
import http.client
import json
import threading
import time
from urllib.parse import urlsplit

import openai

from localgen import server

CHAT = "/v1/chat/completions"
HELLO = [{"role": "user", "content": "Say hello."}]
ENDLESS = {"messages": HELLO, "grammar": "root ::= [a-z ]{2000}"}


class Watched:
    """The model, with a record of its streams. `script` holds errors for the next streams to raise."""

    def __init__(self, model, **overrides):
        self.__dict__.update(overrides)
        self.model = model
        self.streams = []
        self.options = []
        self.script = []

    def __getattr__(self, name):
        return getattr(self.model, name)

    def stream(self, prompt, constraint, **options):
        self.options.append(options)
        if self.script:
            raise self.script.pop(0)
        self.streams.append(stream := self.model.stream(prompt, constraint, **options))
        return stream


class Site:
    def __init__(self, url, model=None):
        self.url = url
        self.port = urlsplit(url).port
        self.model = model
        self.client = openai.OpenAI(base_url=url, api_key="unused", max_retries=0, timeout=120)

    def chat(self, messages=HELLO, **fields):
        return self.client.chat.completions.create(model="default", messages=messages, **fields)

    def connect(self):
        return http.client.HTTPConnection("127.0.0.1", self.port, timeout=120)

    def start(self, body):
        connection = self.connect()
        connection.request("POST", CHAT, json.dumps(body))
        return connection

    def send(self, method, path, body=None, headers=None):
        with contextlib.closing(self.connect()) as connection:
            connection.request(method, path, json.dumps(body) if isinstance(body, dict) else body, headers or {})
            response = connection.getresponse()
            response.body = response.read()
            return response

    def refusal(self, body, status=400):
        return error_of(self.send("POST", CHAT, body), status)

    def requests(self):
        return json.loads(self.send("GET", "/health").body)["requests"]


def error_of(response, status):
    assert response.status == status, response.body
    error = json.loads(response.body)["error"]
    assert set(error) == {"message", "type", "param", "code"}
    return error


@contextlib.contextmanager
def serving(model, *, queue=8, spelling=None, **access):
    stop, ready = threading.Event(), threading.Event()
    service = server.Service(model, server.Access(**access), queue=queue, **spelling or {})
    with server.listen("127.0.0.1", 0) as listener:
        site = Site(server.base_url(listener), model)
        site.stop = stop
        thread = threading.Thread(target=server.run, args=(service, listener, stop, ready.set))
        thread.start()
        try:
            assert ready.wait(60)
            yield site
        finally:
            site.client.close()
            stop.set()
            thread.join()


def mangled(original, rng):
    """A copy with junk in one place."""
    junk = [None, True, -1, 10**400, 1.5, "", "\ud800", "\0", [], [[]], [None], {}, {"type": []}]
    body = node = json.loads(json.dumps(original))
    while True:
        key = rng.choice(list(node) if isinstance(node, dict) else range(len(node)))
        if not (isinstance(node[key], dict | list) and node[key] and rng.random() < 0.8):
            break
        node = node[key]
    node[key] = rng.choice(junk)
    return body


def wait_until(condition):
    deadline = time.monotonic() + 60
    while not condition():
        assert time.monotonic() < deadline, "gave up waiting"
        time.sleep(0.01)
