"""The session with no screen: what it keeps, what it sets aside, and what it announces."""

import asyncio
import contextlib
import json
from dataclasses import replace

import pytest

import localgen
from localgen_tui.session import settings, snippets
from localgen_tui.session.changes import Change
from localgen_tui.session.run import TracedRun
from localgen_tui.session.session import Session
from tests.tui.scripted import PERSON_TEXT


@pytest.fixture
def session(tmp_path):
    with contextlib.closing(Session(tmp_path / "history")) as session:
        yield session


@pytest.fixture
def notices(session):
    told = []
    session.changes.tell = told.append
    return told


def items(session, section):
    return session.sidebar.sections()[section]


def test_the_next_session_starts_where_the_last_one_ended(tmp_path):
    with contextlib.closing(Session(tmp_path / "history")) as first:
        assert first.is_first and first.spec.prompt == next(iter(localgen.library().values())).prompt
        schema = first.spec.constraint
        first.worksheets.set_kind("regex")
        first.worksheets.set_source("a+")
        first.worksheets.set_sample("aa")
        first.worksheets.edit(prompt="Say a.", system="Be brief.", turns=(("Hi", "a"),), settings={"top_k": 2})
        first.use_model("large")
    with contextlib.closing(Session(tmp_path / "history")) as second:
        assert not second.is_first
        assert second.worksheets.current == replace(first.worksheets.current, unsaved=True)
        second.worksheets.set_kind("json_schema")
        assert second.spec.constraint == schema


@pytest.mark.parametrize("part", ["source", "prompt", "another tab"])
def test_edits_are_set_aside_and_come_back(session, notices, part):
    sheets = session.worksheets
    session.open(items(session, "Bundled")[1])
    assert not notices and not items(session, "Unsaved drafts")
    kind = session.spec.constraint.kind
    if part == "another tab":
        sheets.set_kind("regex" if kind != "regex" else "choice")
    sheets.edit(prompt="mine") if part == "prompt" else sheets.set_source("mine")
    sheets.set_kind(kind)
    edited = sheets.current
    session.open_empty()
    assert len(notices) == 1 and "mine" not in repr(sheets.current)
    session.open(*items(session, "Unsaved drafts"))
    assert sheets.current == replace(edited, unsaved=True)


async def test_what_was_run_or_saved_is_not_set_aside(script, session, tmp_path):
    session.worksheets.edit(prompt="mine")
    session.worksheets.set_source('{"title": "run"}')
    await session.answer(TracedRun(session.spec))
    session.worksheets.set_source('{"title": "saved"}')
    session.save_constraint(tmp_path / "mine.json")
    session.open_empty()
    assert not items(session, "Unsaved drafts")

    session.open(*items(session, "Your files"))
    assert session.spec.constraint.source == '{"title": "saved"}'
    session.open(*items(session, "Past runs"))
    assert (session.spec.prompt, session.spec.constraint.source) == ("mine", '{"title": "run"}')
    assert session.runner.shown.text == PERSON_TEXT


async def test_copied_code_repeats_a_run_only_while_the_editors_hold_it(script, session):
    await session.answer(TracedRun(session.spec))
    session.open(*items(session, "Past runs"))
    assert (session.spec.model, session.spec.pinned) == ("", {})
    assert (session.spec_to_copy().model, session.spec_to_copy().pinned) == ("small", {"seed": 1001})
    session.worksheets.edit(prompt="Another.")
    assert session.spec_to_copy() == session.spec


async def test_a_run_is_announced_as_it_grows_and_a_newer_one_takes_over(script, session):
    script.hold, held = 5, asyncio.Event()
    first, second = TracedRun(session.spec), TracedRun(session.spec)
    session.changes.watch(lambda: session.runner.shown.text.endswith("Ada") and held.set(), Change.RUN)
    answering = asyncio.create_task(session.answer(first))
    await asyncio.wait_for(held.wait(), 60)
    session.changes.watch(lambda: first.ending and script.go.set(), Change.ACTIVITY)
    assert await session.answer(second) and not await answering
    assert (first.ending, second.ending, session.runner.shown) == ("cancelled", "complete", second)
    assert len(items(session, "Past runs")) == 2


async def test_a_comparison_is_judged_and_goes_with_its_run(script, session):
    runner = session.runner
    await session.answer(run := TracedRun(session.spec))
    await runner.compare(run)
    assert (runner.shown, runner.comparison.text, runner.verdict.level) == (run, "Ada is 36.", "error")
    await session.answer(run.again())
    assert (runner.comparison, runner.verdict) == (None, None)


async def test_of_reviews_that_wait_only_the_newest_is_done(session):
    session.worksheets.set_kind("regex")
    session.worksheets.set_sample("bb")
    sheets = []
    for source in ("a+", "(", "b+"):
        session.worksheets.set_source(source)
        sheets.append(session.worksheets.current)
    *stale, (check, verdict) = await asyncio.gather(*map(session.checker.review, sheets))
    assert (stale, check.example, verdict.level) == ([None, None], "b", "success")


async def test_a_schema_that_refers_to_a_file_compiles_while_it_is_saved(session, tmp_path):
    (tmp_path / "other.json").write_text('{"const": 7}')
    session.worksheets.set_source('{"$ref": "other.json"}')
    assert (await session.checker.check(session.spec)).problem
    session.save_constraint(tmp_path / "main.json")
    assert (await session.checker.check(session.spec)).example == "7"
    assert f"--schema={tmp_path / 'main.json'}" in snippets.as_command(session.spec)
    session.open_file(tmp_path / "other.json")
    assert "other.json" not in snippets.as_command(session.spec) + snippets.as_python(session.spec)


async def test_an_error_in_a_saved_schema_keeps_its_place(session, tmp_path):
    session.worksheets.set_source('{"items":\n {"type": "text"}}')
    unsaved = await session.checker.check(session.spec)
    session.save_constraint(tmp_path / "main.json")
    assert await session.checker.check(session.spec) == unsaved
    assert unsaved.problem.place == (1, 2)


@pytest.mark.parametrize(("codec", "name"), [("cp1251", "Windows-1251"), ("utf-16", None), ("utf-8", None)])
@pytest.mark.parametrize("opened", ["words.json", "main.json"])
async def test_a_guessed_encoding_is_named_once(session, notices, tmp_path, opened, codec, name):
    words = "Здравствуйте, это ваш заказ на следующую неделю"
    (tmp_path / "words.json").write_text(f'{{"const": "{words}"}}', encoding=codec)
    (tmp_path / "main.json").write_text('{"$ref": "words.json"}')
    session.open_file(tmp_path / opened)
    for _ in range(2):
        session.checker.forget()
        assert json.loads((await session.checker.check(session.spec)).example) == words
    assert [f"words.json was read as {name}." in notice for notice in notices] == [True] * bool(name)


LEFT_OUT = {
    "system": "has an editor of its own",
    "examples": "are a file of many texts; the workbench tries one prompt",
    "images": "a terminal cannot show them",
    "continue_message": "needs a conversation; a branch continues an answer",
    "template_variables": "differ from model to model; the form has the switch for thinking",
    "prefix": "is set by a branch",
    "logit_bias": "takes token ids; a branch onto an end token sets it",
    "trace": "is always on, for the inspector",
    "trace_candidates": "the inspector has room for the default",
    "confidence": "comes with the trace",
    "cancel": "is the escape key",
    "speculate": "changes only the speed",
    "presence_penalty": "is there for OpenAI's clients; the form has the repeat penalty",
    "frequency_penalty": "is there for OpenAI's clients; the form has the repeat penalty",
}


def test_each_option_of_generation_is_offered_or_knowingly_left_out():
    offered = [setting.name for setting in settings.SAMPLING + settings.ANSWER]
    assert sorted([*offered, *LEFT_OUT]) == sorted(localgen.Options.__annotations__)


def test_each_option_of_each_kind_of_constraint_is_offered():
    options = {option for kind in localgen.constraint_kinds().values() for option in kind.options}
    assert {setting.name for setting in settings.CONSTRAINT} == options
