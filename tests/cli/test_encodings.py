"""Each file whose encoding is guessed is named once, and --encoding overrides the guess."""

import os
from pathlib import Path

import pytest

from tests.cli.commands import invoke
from tests.platforms import posix_only

GREEK = "Καλημέρα"  # Its code page is never guessed.


@pytest.fixture(autouse=True)
def files(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    for name, text in {
        "greek.json": f'{{"const": "{GREEK}"}}',
        "greek.yaml": f"const: {GREEK}",
        "greek.gbnf": f'root ::= "\\"{GREEK}\\""',
        "greek.txt": f'"{GREEK}"',
    }.items():
        Path(name).write_text(text, encoding="cp1253")
    Path("outer.json").write_text('{"$ref": "greek.json"}')
    Path("unicode.json").write_text(f'{{"const": "{GREEK}"}}', encoding="utf-8")


@pytest.mark.parametrize(
    ("arguments", "guessed"),
    [
        (("greek.json", f'"{GREEK}"'), "greek.json"),
        (("greek.yaml", f'"{GREEK}"'), "greek.yaml"),
        (("greek.gbnf", f'"{GREEK}"'), "greek.gbnf"),
        (("outer.json", f'"{GREEK}"'), "greek.json"),
        (("unicode.json", "--file", "greek.txt"), "greek.txt"),
        (("unicode.json", "--stdin"), ""),
    ],
)
def test_the_flag_that_the_note_names_settles_it(arguments, guessed):
    stdin = Path("greek.txt").read_bytes()
    result = invoke("check", *arguments, stdin=stdin)
    assert result.stdout.startswith("rejected")
    assert result.stderr.count(f"{guessed} is not UTF-8 and was read as ") == result.stderr.count("--encoding") == 1
    result = invoke("check", *arguments, "--encoding", "cp1253", stdin=stdin)
    assert (result.stdout, result.stderr) == ("accepted\n", "")


@pytest.mark.parametrize("name", ["greek.json", "unicode.json"])
@posix_only
def test_a_schema_from_a_pipe(name):
    reader, writer = os.pipe()
    with open(reader, "rb"):
        with open(writer, "wb") as pipe:
            pipe.write(Path(name).read_bytes())
        result = invoke("check", "--schema", f"/dev/fd/{reader}", f'"{GREEK}"', "--encoding", "cp1253")
    assert result.stdout == "accepted\n"


@pytest.mark.parametrize("command", [("run", "Hi"), ("batch", "unicode.json"), ("serve", "--port", 0)])
def test_every_command_that_reads_a_template_has_the_flag(command):
    arguments = (*command, "--chat-template", "greek.txt", "--model", "./absent.gguf")
    assert "greek.txt is not UTF-8" in invoke(*arguments).stderr
    assert "line 1 is not valid ASCII" in invoke(*arguments, "--encoding", "ascii").stderr
