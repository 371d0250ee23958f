"""The start of a prompt, kept on disk from one load of a model to the next."""

import os
import stat

import pytest

import localgen
from localgen.runtime.cache import KVCache, Query
from localgen.runtime.passes import StatesWanted
from localgen.store import prompt_cache
from localgen.store.prompt_cache import PromptCache
from tests.cli.commands import invoke
from tests.platforms import posix_only
from tests.runtime.test_lanes import answer, assert_close, opened
from tests.tiny_models import ARCHITECTURES, build_model

SYSTEM = " ".join(f"rule {number}" for number in range(40))
OPTIONS = {"temperature": 0, "max_tokens": 6, "trace": True}


@pytest.fixture
def run(tiny_path, tmp_path):
    """One answer from a model that has just been loaded."""

    def answer(prompt="Hello", *, path=tiny_path, keep=True, load=None, **options):
        with localgen.load(path, threads=1, cache_dir=tmp_path, prompt_cache=keep, **(load or {})) as model:
            return model.generate(prompt, **{"system": SYSTEM} | OPTIONS | options)

    return answer


@pytest.fixture
def files(tmp_path):
    return lambda: sorted((tmp_path / "prompts").glob("*"))


def assert_same(result, expected):
    assert [token.id for token in result.tokens] == [token.id for token in expected.tokens]
    logprobs = [token.trace.logprob for token in expected.tokens]
    assert [token.trace.logprob for token in result.tokens] == pytest.approx(logprobs, abs=0.02)


@pytest.mark.parametrize("architecture", ARCHITECTURES)
def test_a_second_load_reads_only_the_new_message(run, tmp_path, files, architecture):
    path = build_model(tmp_path / "model.gguf", architecture)
    assert run("First question", path=path).usage.cached_tokens == 0
    second = run("Another one", path=path)
    assert second.usage.prompt_tokens - second.usage.cached_tokens < 60 < second.usage.cached_tokens
    assert_same(second, run("Another one", path=path, keep=False))
    assert len(files()) == 1


def test_examples_are_kept_and_the_last_message_is_not(run):
    examples = [(f"the text of example {number}", str(number)) for number in range(8)]
    secret = "a secret " * 20
    run(secret, system=None, examples=examples)
    again, other = (run(text, system=None, examples=examples).usage for text in (secret, "Hello"))
    assert again.cached_tokens == other.cached_tokens > 128


def test_an_extraction_keeps_its_schema_too_but_not_its_text(tmp_path, files):
    path = build_model(tmp_path / "model.gguf", context=8192)  # With room for the solved texts, a token for each byte.

    def usage(text, schema):
        with localgen.load(path, threads=1, context=8192, cache_dir=tmp_path, prompt_cache=True) as model:
            return model.extract(text, schema).usage

    assert usage("a secret", "name?").cached_tokens == 0 and len(files()) == 2
    again, other_text, other_schema = usage("a secret", "name?"), usage("Hello", "name?"), usage("Hello", "city?")
    assert again.cached_tokens == other_text.cached_tokens > other_schema.cached_tokens > 128
    assert len(files()) == 3


@pytest.mark.parametrize("options", [{"keep": False}, {"deterministic": True}, {"system": "Be brief."}])
def test_nothing_is_written_unless_asked_for_and_worth_it(run, files, options):
    run("A long question. " * 20, **options)
    assert files() == []


def test_a_start_that_only_the_first_layers_have_read_is_not_kept(tiny_path, tmp_path, files):
    def read(**wanted):
        with opened(tiny_path) as (cache, oracle):
            query = Query(tokens, **wanted)
            query.keep = [150]
            answer(KVCache(cache.context, rewindable=True, on_disk=PromptCache(tmp_path / "prompts", "")), query)
            return query.logits, oracle.logits(tokens)[-1]

    tokens = list(range(160))
    read(states=StatesWanted((0,), 150))
    assert_close(*read())
    assert len(files()) == 1


def test_the_library_keeps_nothing_by_default(tiny_path, tmp_path):
    with localgen.load(tiny_path, threads=1, cache_dir=tmp_path) as model:
        model.generate("Hello", system=SYSTEM, max_tokens=1)
    assert list(tmp_path.iterdir()) == []


def test_another_prompt_model_or_context_is_read_anew(run, tmp_path):
    path = build_model(tmp_path / "model.gguf")
    run(path=path)
    assert run(path=path, system=SYSTEM + "!").usage.cached_tokens == 0
    assert run(path=path, load={"context": 700}).usage.cached_tokens == 0
    os.utime(path, (1e9, 1e9))
    assert run(path=path).usage.cached_tokens == 0


@pytest.mark.parametrize(
    "damage",
    [
        lambda content: b"",
        lambda content: content[:-100],
        lambda content: content[:5000] + bytes([content[5000] ^ 1]) + content[5001:],
        lambda content: content.replace(b"localgen prompt 1", b"localgen prompt 2"),
    ],
    ids=["empty", "cut", "one bit", "newer"],
)
def test_a_damaged_file_is_replaced(run, files, damage):
    first = run()
    (file,) = files()
    file.write_bytes(damage(file.read_bytes()))
    second = run()
    assert second.usage.cached_tokens == 0
    assert_same(second, first)
    assert run().usage.cached_tokens > 0


def test_a_state_that_llama_cpp_refuses_is_read_anew(run, monkeypatch):
    first, get = run(), PromptCache.get
    monkeypatch.setattr(PromptCache, "get", lambda cache, tokens: get(cache, tokens)[:-1000])
    second = run()
    assert second.usage.cached_tokens == 0
    assert_same(second, first)


def test_a_folder_that_cannot_be_written_costs_only_time(run, tmp_path):
    (tmp_path / "prompts").write_text("in the way")
    assert_same(run(), run(keep=False))


@posix_only
def test_only_the_user_can_read_it(run, files):
    run()
    (file,) = files()
    assert [stat.S_IMODE(path.stat().st_mode) for path in (file.parent, file)] == [0o700, 0o600]


def test_the_files_used_longest_ago_go_first(tmp_path, monkeypatch):
    monkeypatch.setattr(prompt_cache, "MOST_BYTES", 3500)
    cache, state = PromptCache(tmp_path, "reader"), memoryview(bytes(1000))
    for tokens in (b"a", b"b", b"c"):
        cache.put(tokens, state)
        for path in tmp_path.iterdir():
            os.utime(path, (path.stat().st_mtime - 10,) * 2)
    assert cache.get(b"a") == state
    cache.put(b"d", state)
    assert [tokens for tokens in (b"a", b"b", b"c", b"d") if cache.get(tokens)] == [b"a", b"c", b"d"]


def test_files_unused_for_a_month_go(tmp_path):
    cache = PromptCache(tmp_path, "reader")
    cache.put(b"old", memoryview(b"state"))
    os.utime(next(tmp_path.iterdir()), (1e9, 1e9))
    cache.put(b"new", memoryview(b"state"))
    assert len(list(tmp_path.iterdir())) == 1
    assert cache.get(b"new") == b"state"


def test_the_command_line_keeps_prompts_unless_told_not_to(tiny_path, tmp_path, files, monkeypatch):
    monkeypatch.setenv("LOCALGEN_CACHE", str(tmp_path))
    command = ["run", "Hello", "--no-stdin", "--model", tiny_path, "--threads", 1, "--system", SYSTEM, "-n", 1]
    monkeypatch.setenv("LOCALGEN_PROMPT_CACHE", "0")
    invoke(*command)
    monkeypatch.delenv("LOCALGEN_PROMPT_CACHE")
    invoke(*command, "--no-prompt-cache")
    assert files() == []
    invoke(*command)
    assert len(files()) == 1
