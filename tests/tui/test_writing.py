"""The help that the workbench gives in writing a schema and a prompt."""

import contextlib
import json
from pathlib import Path

import jsonschema
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from textual import events

import localgen
from localgen_tui.faults import describe
from localgen_tui.session import constraint_files
from localgen_tui.session.checking import check
from localgen_tui.session.inference import schema_from
from localgen_tui.session.prompt_size import measure
from localgen_tui.session.run import TracedRun
from localgen_tui.session.schema_meaning import written_out
from localgen_tui.session.session import Session
from localgen_tui.session.spec import ConstraintText, RunSpec
from localgen_tui.text import indented
from localgen_tui.widgets.typing_aids import typed
from tests.tui.driving import NARROW, workbench

TEXTS = st.text('a {}[]()"\\:,é', max_size=4) | st.sampled_from(["2024-02-29", "a@b.org", "properties"])
VALUES = st.recursive(
    st.none() | st.booleans() | st.integers(-9, 9) | st.just(1.5) | TEXTS,
    lambda inner: st.lists(inner, max_size=3) | st.dictionaries(TEXTS, inner, max_size=3),
    max_leaves=8,
)


@settings(max_examples=60, derandomize=True, deadline=None)
@given(VALUES, st.sampled_from([None, 2]))
def test_json_typed_key_by_key_is_that_json(value, indent):
    before = after = ""
    for key in json.dumps(value, indent=indent):
        left, right, back, forward = typed(key, before, after)
        before, after = before[: len(before) - back] + left, right + after[forward:]
    assert (json.loads(before), after) == (value, "")


@settings(max_examples=60, derandomize=True, deadline=None)
@given(VALUES)
def test_indenting_is_pythons_and_never_moves_what_has_streamed(value):
    text = json.dumps(value)
    assert indented(text) == json.dumps(value, indent=2)
    assert indented(text).startswith(indented(text[: len(text) // 2]))


@settings(max_examples=30, derandomize=True, deadline=None)
@given(st.lists(VALUES, min_size=1, max_size=3))
def test_a_schema_from_examples_allows_them(values):
    schema = json.loads(written_out(schema_from("\n".join(map(json.dumps, values)))))
    validator = jsonschema.Draft202012Validator(schema, format_checker=jsonschema.FormatChecker())
    assert all(map(validator.is_valid, values))


def test_examples_give_types_formats_and_what_may_be_missing():
    schema = schema_from('```json\n{"due": "2024-03-01", "n": 1, "tags": []},\n{"due": null, "n": 2.5}\n```')
    assert schema["properties"] == {
        "due": {"type": ["string", "null"], "format": "date"},
        "n": {"type": "number"},
        "tags": {"type": "array", "items": {"type": "string"}},
    }
    assert schema["required"] == ["due", "n"]
    with pytest.raises(localgen.InputError, match=r"line 2, column 2: .*straight double quotes"):
        schema_from("{}\n{'a': 1}")


def test_only_shorthand_is_spelled_out():
    fields = check(ConstraintText(source="due date?: by when, items [{size s|m}]"), {}).fields
    assert fields == (
        (0, "due", "date or null", "by when"),
        (0, "items", "list, each object", ""),
        (1, "size", 'one of "s", "m"', ""),
    )
    assert check(ConstraintText(source="properties:\n  a: {}\nadditionalProperties: false"), {}).fields == ()


async def test_from_shorthand_and_an_example_to_a_schema_that_is_edited(script):
    async with workbench((120, 35)) as user:
        await user.command("New")
        await user.until(lambda: "A person" not in user.screen and user.desk.sidebar.highlighted is None)
        editor = user.desk.constraint.editor
        await user.press("{", "enter", "tab", "[", "backspace", "shift+tab", '"', "a", '"', "}")
        assert editor.text == '{\n  "a"\n}'
        await user.press("ctrl+a", "tab", "escape")
        assert (editor.text, user.main.focused.id) == ('  {\n    "a"\n  }', "sample")

        await user.write("#source", "name, age int?")
        await user.sees("Means", "whole number or null")
        await user.command("Write out as JSON")
        await user.sees('"age": {"type": ["integer", "null"]}')

        await user.write("#sample", '{"stars": 4}')
        await user.press("ctrl+l")
        await user.sees("Its schema", '"stars": {"type": "integer"}')
        await user.press("ctrl+s")
        await user.sees("✓ Accepted")
        assert editor.value == user.session.spec.constraint.source
        assert any('"age"' in one.spec.constraint.source for one in user.session.storage.other_worksheets().values())


async def test_a_long_paste_a_document_and_a_failing_test_in_a_small_terminal(script, tmp_path):
    (tmp_path / "mail.txt").write_text("From: Zoë\nSubject: Hello", encoding="utf-16")
    async with workbench(NARROW) as user:
        prompt, pane = user.desk.prompt.editor, user.desk.constraint
        await user.click("#message")
        for paste in ("A line of a long paste.\r" * 600, "x" * 20_000):
            user.app.post_message(events.Paste(paste))
            await user.until(lambda paste=paste: len(prompt.text) > len(paste))
            assert prompt.soft_wrap == ("\r" in paste)
            await user.write("#message", "word " * 20)
            assert prompt.wrapped_document.height == 2

        constraint = user.session.spec.constraint
        await user.press("ctrl+o")
        await user.fill("#path", "mail.txt")
        await user.press("enter")
        await user.sees("From: Zoë", "4 of 4,096 tokens")
        assert user.session.spec.constraint == constraint

        await user.write("#source", '{"properties": {"n": {"maximum": 5, "minimun": 1, "maxLenght": 2}}}')
        pane.sample.focus()
        await user.pilot.pause()
        user.app.post_message(
            events.Paste('{\n"a": 1,\n"n": 9,\n' + "".join(f'"{n}": 1,\n' for n in range(9)) + '"z": 1}')
        )
        await user.sees("unknown keyword", "n: 9 is above the maximum, 5", '"n": 9,')
        assert pane.editor.size.height >= 5


@pytest.mark.parametrize(
    ("text", "is_constraint"),
    [('root ::= "a"', True), ("name, age int", True), ("Dear Ada, thank you.", False), ("From: a\nTo: b", False)],
)
def test_a_txt_file_is_told_by_its_text(tmp_path, text, is_constraint):
    (tmp_path / "a.txt").write_text(text)
    assert constraint_files.holds_constraint(tmp_path / "a.txt") == is_constraint


def test_shorthand_is_not_saved_where_it_would_be_read_as_json(tmp_path):
    with pytest.raises(localgen.InputError, match="not JSON"):
        constraint_files.write(tmp_path / "a.json", ConstraintText(source="a int"))


@pytest.mark.parametrize("encoding", ["utf-8", "utf-16"])
def test_a_changed_file_is_reloaded_unless_that_would_lose_edits(tmp_path, encoding):
    def change(text):
        Path("a.regex").write_text(text + "\n", encoding=encoding, newline="\r\n")

    change("one")
    with contextlib.closing(Session(tmp_path / "db")) as session:
        session.open_file(Path("a.regex"))
        session.storage.add_run(TracedRun(session.spec))
        change("three")
        session.follower.look()
        assert session.spec.constraint.source == "three"
        session.open_run(1)
        session.follower.look()
        assert session.spec.constraint.source == "one"
        session.worksheets.set_source("mine")
    change("theirs")
    with contextlib.closing(Session(tmp_path / "db")) as session:
        session.follower.look()
        assert (session.spec.constraint.source, session.follower.has_conflict) == ("mine", True)
        session.follower.reload()
        assert (session.spec.constraint.source, session.follower.has_conflict) == ("theirs", False)
        assert [one.spec.constraint.source for one in session.storage.other_worksheets().values()] == ["mine"]
        Path("a.regex").unlink()
        session.follower.look()
        assert session.spec.constraint.source == "theirs"


async def test_a_file_that_the_schema_refers_to_is_followed_too(tmp_path):
    Path("a.json").write_text('{"$ref": "b.json"}')
    with contextlib.closing(Session(tmp_path / "db")) as session:
        session.open_file(Path("a.json"))
        for value in ("1", "22"):
            Path("b.json").write_text(f'{{"const": {value}}}')
            session.follower.look()
            assert (await session.checker.check(session.spec)).example == value
            session.follower.look()


def test_the_count_is_the_runs_own_and_the_error_names_the_setting(tiny):
    spec, constraint = RunSpec(prompt="a b", system="c", turns=(("d", "e"),)), localgen.json_schema("a int")
    usage = tiny.generate(spec.model_input(), constraint, system="c", max_tokens=20).usage
    assert measure(tiny, spec, constraint) == (usage.prompt_tokens, tiny.context, True)
    with pytest.raises(localgen.TooLongError) as caught:
        tiny.generate("x " * 3000)
    assert measure(tiny, RunSpec(prompt="x " * 3000), None) == (caught.value.needed, tiny.context, False)
    assert '"Context" in Settings' in describe(caught.value)
