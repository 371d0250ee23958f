"""Describes what programs can rely on, as plain data.

`python -m tests.released.surface` prints it. fixtures/surface.json holds the part that the release's user docs show.
"""

import contextlib
import dataclasses
import inspect
import json
import os
import subprocess
import sys
import urllib.error
import urllib.request
from pathlib import Path

import click
import llama_cpp
from click.testing import CliRunner

import localgen
from localgen.cli import command_line

ROOT = Path(__file__).parents[2]
FIXTURES = Path(__file__).with_name("fixtures")
MODEL = FIXTURES / "store/cache/models/mine/mine.gguf"
API_KEY = "open-sesame"

_MADE_BY_LOCALGEN = {"Automaton", "Constraint", "Matcher", "Model", "Stream"}  # Their constructors take internals.
_PROTOCOLS = "call len iter next aiter anext await enter exit aenter aexit class_getitem"
_SCHEMA = {"type": "object", "properties": {"ok": {"type": "boolean"}}, "required": ["ok"]}
_CHAT = "/v1/chat/completions"
_TOOLS = [{"type": "function", "function": {"name": "vote", "parameters": _SCHEMA}}]


def python_api():
    """Each public name, such as `localgen.Model.generate`, with its parameters if it has any."""
    names = {}
    for module in (localgen, localgen.models):
        for name in module.__all__:
            value, path = getattr(module, name), f"{module.__name__}.{name}"
            names[path] = _parameters(value) if inspect.isfunction(value) else None
            if inspect.isclass(value):
                names |= _class_members(path, value)
    with localgen.load(MODEL, threads=1) as model:
        for instance in _instances(model):
            for attribute in _public(vars(instance)):
                names.setdefault(f"localgen.{type(instance).__name__}.{attribute}", None)
    return names


def _class_members(path, cls):
    if issubclass(cls, dict):  # A TypedDict.
        return {f"{path}[{key}]": None for key in cls.__annotations__}
    constructor = cls.__name__ not in _MADE_BY_LOCALGEN and inspect.isfunction(cls.__init__)
    names = {path: _parameters(cls.__init__) if constructor else None}
    names |= {f"{path} is a {base.__name__}": None for base in cls.__mro__[1:] if issubclass(base, Exception)}
    if dataclasses.is_dataclass(cls):
        names |= {f"{path}.{field.name}": None for field in dataclasses.fields(cls)}
    protocols = [name for word in _PROTOCOLS.split() if (name := f"__{word}__") in dir(cls)]
    for name in set(_public(dir(cls)) + protocols) - set(dir(Exception)):
        member = getattr(cls, name)
        is_method = name not in protocols and (inspect.isfunction(member) or inspect.ismethod(member))
        names[f"{path}.{name}"] = _parameters(member) if is_method else None
    return names


def _instances(model):
    """Objects with attributes that their classes do not show."""
    with model.stream("Vote.", _SCHEMA) as stream:
        event = next(stream)
    errors = [localgen.ConstraintError(""), localgen.GenerationError(""), localgen.TooLongError("")]
    with contextlib.closing(llama_cpp.Llama(str(MODEL), n_threads=1, verbose=False)) as llama:
        processor = localgen.LogitsProcessor(_SCHEMA, llama)
    return [model, model.vocabulary, stream, event, processor, *errors]


def _public(names):
    return [name for name in names if not name.startswith("_")]


def _parameters(function):
    """As in a signature, without annotations: `a; b=1; *; c=None; **`."""
    described = []
    for parameter in inspect.signature(function).parameters.values():
        if parameter.kind is parameter.KEYWORD_ONLY and "*" not in described:
            described.append("*")
        if parameter.kind is parameter.VAR_KEYWORD:
            described.append("**")
        elif parameter.name != "self":
            name = f"{parameter.name}/" if parameter.kind is parameter.POSITIONAL_ONLY else parameter.name
            described.append(name if parameter.default is parameter.empty else f"{name}={parameter.default!r}")
    return "; ".join(described)


def named_values():
    """Names that users type, and that live in data rather than in code."""
    bundled = [f"bundled {entry.kind} {name}" for name, entry in localgen.library().items()]
    catalogue = [f"model {info.name}" for info in localgen.models.list() if not info.downloaded]
    return bundled + catalogue + [f"quantization {name}" for name in localgen.models.QUANTIZATIONS]


def commands(command=command_line, path="localgen"):
    """Each command with what it requires, and each spelling of each flag with what may follow it."""
    context = click.Context(command, help_option_names=command_line.context_settings["help_option_names"])
    parameters = command.get_params(context)
    found = [f"{path} requires {sum(parameter.required for parameter in parameters)}"]
    for number, argument in enumerate((one for one in parameters if isinstance(one, click.Argument)), 1):
        found.append(f"{path} <argument {number}>")
        found += [f"{path} <argument {number}>..."] * (argument.nargs == -1)
    for option in (one for one in parameters if isinstance(one, click.Option)):
        values = [""] if option.is_flag else [f" {each}" for each in getattr(option.type, "choices", ["VALUE"])]
        for flag in option.opts + option.secondary_opts:
            found += [f"{path} {flag}{value}" for value in values] + [f"{path} {flag} repeated"] * option.multiple
    if isinstance(command, click.Group):
        for name in command.list_commands(context):
            found += commands(command.get_command(context, name), f"{path} {name}")
    return found


def invoke(*arguments, stdin=None):
    return CliRunner().invoke(command_line, [str(each) for each in arguments], input=stdin, catch_exceptions=False)


def start(*arguments, **variables):
    """The command line as a child process, run from this checkout."""
    command = [sys.executable, "-m", "localgen", *map(str, arguments)]
    pipes = {"stdin": subprocess.DEVNULL, "stdout": subprocess.PIPE, "stderr": subprocess.PIPE}
    return subprocess.Popen(command, cwd=ROOT, env=os.environ | variables, text=True, **pipes)


def printed_keys():
    """The keys of the JSON that commands print."""
    model = ["--model", MODEL, "--threads", 1, "--schema", json.dumps(_SCHEMA), "--seed", 1]
    run = ["run", "Vote.", "--no-stdin", "--jsonl", *model]
    outputs = {
        "run --jsonl": invoke(*run),
        "run --jsonl --trace --thought": invoke(*run, "--trace", "--thought", "Yes."),
        "run --jsonl --beams": invoke(*run, "--beams", 1),
        "batch --confidence": invoke("batch", "-", "--confidence", *model, stdin="Vote.\n"),
        "batch, a failed row": invoke("batch", "-", "--input-format", "jsonl", *model, stdin='{"text": ""}\n'),
        "models list --json": invoke("models", "list", "--json"),
        "models show --json": invoke("models", "show", MODEL, "--json"),
    }
    return [f"{name}: {key}" for name, output in outputs.items() for key in _keys(json.loads(output.stdout))]


def _keys(value, path=""):
    if isinstance(value, list):
        return [key for item in value for key in _keys(item, f"{path}[]")]
    if isinstance(value, dict):
        return [key for name, item in value.items() for key in (f"{path}.{name}", *_keys(item, f"{path}.{name}"))]
    return []


def routes():
    """For each kind of request: the status, the keys of the answer, and the code and parameter of an error."""
    chat = {"model": "default", "messages": [{"role": "user", "content": "Vote."}], "max_tokens": 40, "seed": 1}
    shaped = chat | {"response_format": {"type": "json_schema", "json_schema": {"name": "vote", "schema": _SCHEMA}}}
    called = chat | {"tools": _TOOLS, "tool_choice": "required", "parallel_tool_calls": False}
    # fmt: off
    every_parameter = shaped | {
        "max_completion_tokens": 40, "temperature": 0.5, "top_p": 0.9, "top_k": 5, "min_p": 0.1, "n": 2,
        "presence_penalty": 0.1, "frequency_penalty": 0.1, "repeat_penalty": 1.1, "logit_bias": {"9": 1}, "stop": ["#"],
        "show_schema": False, "deterministic": True, "logprobs": True, "top_logprobs": 2, "reasoning_effort": "none",
        "modalities": ["text"], "verbosity": "medium", "user": "u", "metadata": {}, "store": False,
        "service_tier": "auto", "safety_identifier": "u", "prediction": {"type": "content", "content": "x"},
        "prompt_cache_key": "k", "prompt_cache_retention": "24h", "cache_prompt": True,
    }
    # fmt: on
    requests = {
        "health": ("/health",),
        "models": ("/v1/models",),
        "one model": ("/v1/models/default",),
        "unknown model": ("/v1/models/other",),
        "unknown route": ("/v1/other",),
        "wrong key": ("/v1/models", None, "wrong"),
        "every parameter": (_CHAT, every_parameter),
        "stream": (_CHAT, shaped | {"stream": True, "stream_options": {"include_usage": True}}),
        "tool call": (_CHAT, called),
        "streamed tool call": (_CHAT, called | {"stream": True}),
        "json_object": (_CHAT, chat | {"response_format": {"type": "json_object"}}),
        "regex": (_CHAT, chat | {"response_format": {"type": "regex", "regex": "a|b"}}),
        "grammar": (_CHAT, chat | {"grammar": 'root ::= "a" | "b"'}),
        "json_schema with a warning": (_CHAT, chat | {"json_schema": _SCHEMA | {"requierd": []}}),
        "bad constraint": (_CHAT, chat | {"grammar": "root ::= ("}),
        "bad parameter": (_CHAT, chat | {"top_p": 7}),
        "small budget": (_CHAT, shaped | {"max_tokens": 1}),
        "long prompt": (_CHAT, chat | {"messages": [{"role": "user", "content": "Vote. " * 2000}]}),
    }
    with _serving() as address:
        return [f"{name}: {fact}" for name, request in requests.items() for fact in _ask(address, *request)]


@contextlib.contextmanager
def _serving():
    with start("serve", "--port", 0, "--model", MODEL, "--threads", 1, LOCALGEN_API_KEY=API_KEY) as server:
        try:
            url = server.stdout.readline()
            assert url.endswith("/v1\n"), url or server.stderr.read()
            yield url.removesuffix("/v1\n")
        finally:
            server.terminate()


def _ask(address, route, body=None, key=API_KEY):
    headers = {"Authorization": f"Bearer {key}", "Content-Type": "application/json"}
    request = urllib.request.Request(address + route, body and json.dumps(body).encode(), headers)
    try:
        response = urllib.request.build_opener(urllib.request.ProxyHandler({})).open(request, timeout=120)
    except urllib.error.HTTPError as refusal:
        response = refusal
    with response:
        facts, text = [f"status {response.status}"], response.read().decode()
    if text.endswith("data: [DONE]\n\n"):
        return facts + _keys([json.loads(event.removeprefix("data: ")) for event in text.split("\n\n")[:-2]])
    answer = json.loads(text)
    error = answer.get("error", {})
    return facts + _keys(answer) + [f"{name} {error[name]}" for name in ("type", "code", "param") if error.get(name)]


if __name__ == "__main__":
    lists = {part.__name__: sorted(set(part())) for part in (named_values, commands, printed_keys, routes)}
    print(json.dumps({"python_api": python_api(), **lists}, indent=1, sort_keys=True))
