import contextlib
import sys
from pathlib import Path

import pytest

import localgen
from localgen_tui.session.checking import judge
from localgen_tui.session.constraint_files import find_files
from localgen_tui.session.places import place_of
from localgen_tui.widgets.syntax import STYLES, spans
from tests.tui.driving import NARROW, workbench


async def test_constraints_compile_as_you_type_with_no_model(script):
    script.on_disk.clear()
    async with workbench() as user:
        await user.sees("needs a model")
        await user.press("escape")
        editor = user.desk.constraint.editor
        for kind, broken, row, source, example, good, bad in [
            ("json_schema", '{\n"items":\n {"type": "text"}}', 2, '{"const": [1]}', "[1]", "[1]", "[2]"),
            ("regex", "ab(c", 0, "ab+c", "abc", "abbc", "abx"),
            ("grammar", 'root ::= a\na ::= "x" b', 1, 'root ::= "x" [y]+', "xy", "xyy", "xyz"),
            ("choice", None, None, "maybe\nno", "no", "maybe", "mayo"),
        ]:
            await user.click(f"#{kind}")
            if broken:
                await user.write("#source", broken)
                await user.until(lambda: editor.error_place)
                assert editor.error_place[0] == row
            await user.write("#source", source)
            await user.write("#sample", good)
            await user.sees(f"Shortest: {example}", "✓ Accepted")
            assert editor.error_place is None
            await user.write("#sample", bad)
            await user.until(lambda: user.desk.constraint.sample.error_place)
            assert user.desk.constraint.sample.error_place == (
                0,
                0 if kind == "json_schema" else len(bad) - 1,
            )
        await user.click("#regex")
        assert editor.text == "ab+c"
    assert script.loads == []


async def test_running_a_broken_constraint_goes_to_the_error(script):
    async with workbench(NARROW) as user:
        await user.write("#source", '{"type": "object",\n  "required" ["a"]}')
        await user.press("ctrl+r")
        await user.sees("The constraint has an error")
        assert user.main.focused.cursor_location == (1, 13)
        assert script.calls == []


async def test_files_are_listed_opened_saved_and_never_replaced_unasked(script, tmp_path):
    (path := tmp_path / "pet.gbnf").write_text('root ::= "cat"\n', encoding="utf-16")
    async with workbench() as user:
        await user.sees("Your files", "pet.gbnf")
        await user.press("end", "enter")
        await user.sees("Shortest: cat")
        await user.write("#source", 'root ::= "dog"')
        await user.press("ctrl+s")
        await user.sees("Saved")
        assert path.read_text() == 'root ::= "dog"\n'

        path.write_text('root ::= "bird"')
        await user.sees("Shortest: bird")
        await user.write("#source", 'root ::= "dog"')
        path.write_text("changed elsewhere")
        await user.sees("The file has changed too")
        await user.press("ctrl+s")
        await user.sees("Replace")
        await user.press("escape")
        await user.command("Save constraint as")
        await user.fill("#path", "pet.gbnf")
        await user.press("enter")
        await user.sees("Replace")
        assert path.read_text() == "changed elsewhere"
        await user.press("enter")
        await user.until(lambda: path.read_text() == 'root ::= "dog"\n')

        await user.press("ctrl+o")
        await user.fill("#path", "absent.json")
        await user.press("enter")
        await user.sees("There is no file", "absent.json")
        Path("in box").mkdir()
        Path("in box/Digits.gbnf").write_text("root ::= [0-9]")
        await user.press("ctrl+a", "i", "tab")  # The typing was kept, and is replaced.
        await user.sees("in box/", "Digits.gbnf", "../")
        await user.press("down", "enter")
        await user.until(lambda: user.session.spec.constraint.source.strip() == "root ::= [0-9]")


async def test_the_external_editor_changes_the_focused_text(script, monkeypatch, tmp_path):
    (tmp_path / "edit.py").write_text("import sys; open(sys.argv[1], 'a').write('More.\\n')")
    monkeypatch.setenv("VISUAL", f"{sys.executable} edit.py")
    async with workbench() as user:
        monkeypatch.setattr(user.app, "suspend", contextlib.nullcontext)
        before = user.session.spec.prompt
        await user.click("#message")
        await user.press("f4")
        await user.until(lambda: user.session.spec.prompt == before + "\nMore.")
        monkeypatch.setenv("VISUAL", "./no-such-editor")
        await user.press("f4")
        await user.sees("Cannot run the editor")


async def test_brackets_and_escape_codes_are_literal_everywhere(script, tmp_path):
    brackets, codes, shown = '["a", [/x], [b', "\f\x1b[31m\x9b\x07", "␌␛[31m�␇"
    (tmp_path / "[b]\x1b[x.regex").write_text(brackets + codes)
    script.pieces, script.reasoning = [(brackets, "overridden"), (codes, "free")], "think " + brackets + codes
    async with workbench() as user:
        await user.sees("[b]␛[x.regex")
        await user.press("end", "enter")
        await user.sees(brackets + shown, "✗")
        await user.write("#source", "(?s).*")
        for field in ("#message", "#system", "#sample"):
            await user.write(field, brackets + codes)
        await user.run()
        assert script.calls[-1].prompt == brackets + codes
        await user.until(lambda: user.screen.count(brackets + shown) >= 5)
        screens = [user.screen]
        script.error = localgen.GenerationError(brackets + codes)
        await user.press("ctrl+n", "x")
        await user.run()
        await user.sees("✗ " + brackets + shown, "You    " + brackets + shown)
        await user.press("f8")
        await user.fill("#search", brackets + codes)
        await user.sees("1 run")
        screens.append(user.screen)
        await user.press("ctrl+d")
        await user.sees("for good", brackets + shown)
        assert not any(code in screen for screen in [*screens, user.screen] for code in "\x1b\x9b\x07")


@pytest.mark.parametrize(
    ("source", "pointer", "place"),
    [
        ('{"a": {"b": 1},\n "b": 2}', "/b", (1, 1)),
        ('// "x": {\n{"x": [1, {"y": "]"}, /* , */\n true]}', "/x/2", (2, 1)),
        ('{"a/b": {"~": 1}}', "#/a~1b/~0", (0, 9)),
        ('{"a": {}}', "/a/absent", (0, 1)),
        ("a:\n  - x\n  - b: 1", "/a/1/b", (2, 4)),
        ('{"a": 1}', "other.json#/a", None),
    ],
)
def test_a_pointer_is_found_in_the_text(source, pointer, place):
    assert place_of(pointer, source) == place


@pytest.mark.parametrize(
    ("kind", "text", "roles"),
    [
        ("json_schema", '{"a": "b: // 1', {'"a"': "key", '"b: // 1': "string"}),
        ("json_schema", "max: 5 # why", {"max": "key", "5": "number", "# why": "comment"}),
        ("regex", r"[)]\++", {"[)]": "string", r"\+": "number", "+": "operator"}),
        (
            "grammar",
            'a ::= "#" b # c',
            {"a": "definition", "::=": "operator", '"#"': "string", "b": "key", "# c": "comment"},
        ),
    ],
)
def test_highlighting(kind, text, roles):
    found = {text[start:end]: style for start, end, style in spans(text, kind)}
    assert found == {part: STYLES[role] for part, role in roles.items()}


def test_the_layout_of_pasted_json_hides_no_real_fault():
    constraint = localgen.json_schema({"properties": {"stars": {"maximum": 5}}})
    valid, invalid = (judge(constraint, f'{{\n  "stars": {value}\n}}\n') for value in (1, 9))
    assert (valid.message[:7], valid.place) == ("✓ Valid", None)
    assert (invalid.message, invalid.place) == ("✗ stars: 9 is above the maximum, 5 (line 2)", (1, 11))


def test_only_constraints_are_found_among_the_users_files(tmp_path):
    schema = '{"type": "object"}'
    files = {"a.json": schema, "package.json": '{"type": "module"}', "x/b.gbnf": "", "node_modules/c.json": schema}
    for name, text in files.items():
        (tmp_path / name).parent.mkdir(exist_ok=True)
        (tmp_path / name).write_text(text)
    assert find_files(tmp_path) == [tmp_path / "a.json", tmp_path / "x/b.gbnf"]
