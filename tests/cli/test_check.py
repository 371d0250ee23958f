import json
import re
import subprocess
import sys

import jsonschema
import pytest

import localgen
from tests.cli.commands import child_environment, invoke

SCHEMA = {"type": "object", "properties": {"é": {"enum": ["no", "2024-01-01"]}}, "required": ["é"]}
SAVED = {
    "plain.json": json.dumps(SCHEMA),
    "with comments.jsonc": '{\n // why\n "properties": {"é": {"enum": ["no", "2024-01-01",],},},'
    '\n"type": "object", "required": ["é"]}',
    "schéma.yaml": "type: object\nproperties:\n  é:\n    enum: [no, 2024-01-01]\nrequired: [é]",
}


def test_examples_are_valid_and_repeat_with_a_seed():
    result = invoke("check", "invoice", "--seed", 1, "--examples", 5)
    lines = result.stdout.split("\n")[:-1]
    assert len(set(lines)) == 6
    assert len(lines[0]) == min(map(len, lines))
    for line in lines:
        jsonschema.validate(json.loads(line), json.loads(localgen.library()["invoice"].source))
    assert invoke("check", "--schema", "invoice", "--seed", 1, "--examples", 5).stdout == result.stdout


@pytest.mark.parametrize("codec", ["utf-8-sig", "utf-16"])
@pytest.mark.parametrize("name", SAVED)
def test_schemas_as_people_save_them(tmp_path, name, codec):
    (tmp_path / name).write_text(SAVED[name], encoding=codec, newline="\r\n")
    for named in ([tmp_path / name], ["--schema", tmp_path / name], ["--schema", SAVED[name]]):
        assert invoke("check", *named, "--examples", 0).stdout == '{"é": "no"}\n'


def test_a_grammar_file_and_a_start_rule(tmp_path):
    path = tmp_path / "g.gbnf"
    path.write_text('root ::= word "!"\nword ::= "é"\n', encoding="utf-16", newline="\r\n")
    assert invoke("check", path, "é!").exit_code == 0
    assert invoke("check", "--grammar", path, "--start", "word", "é").exit_code == 0
    path.write_text("root ::= missing")
    assert re.search(r"g\.gbnf: line 1, column 10", invoke("check", path).stderr)


def test_a_rejected_text_shows_the_place():
    result = invoke("check", "--regex", "[0-9]{4}", "20x5")
    assert result.exit_code == 3
    assert "column 3" in result.stdout
    assert result.stdout.endswith("  20x5\n    ^\n")


def test_a_text_from_stdin_may_end_in_a_newline():
    assert invoke("check", "--choice", "yes, no", stdin="no\n").stdout == "accepted\n"
    assert invoke("check", "--choice", "yes, no", "--choice", "maybe", stdin="no\n").exit_code == 3


@pytest.mark.skipif(sys.platform != "linux", reason="only Linux shows who writes to a pipe")
def test_a_slow_command_in_a_pipeline_is_waited_for():
    impatient = "from localgen.cli import command_line, stdin; stdin.PATIENCE_SECONDS = 0; command_line()"
    pipeline = ["sh", "-c", '(sleep 2; echo no) | "$0" -c "$1" check yes-no', sys.executable, impatient]
    assert subprocess.check_output(pipeline, env=child_environment()) == b"accepted\n"


def test_the_spelling_flags():
    text = '{"city":null,"age":3,"name":null}'
    assert "--key-order any" in invoke("check", "person", text).stderr
    assert invoke("check", "person", text, "--whitespace", "compact", "--key-order", "any").exit_code == 0
    date = ["--schema", '{"type": "string", "format": "date"}', '"soon"']
    assert [invoke("check", *date, *flags).exit_code for flags in ([], ["--no-formats"])] == [3, 0]


def test_a_bundled_entry_can_be_copied():
    assert invoke("check", "person", "--source").stdout.strip() == localgen.library()["person"].source
    assert len(invoke("check", "--list").stdout.splitlines()) == len(localgen.library())


def test_warnings_go_to_stderr():
    assert "maxLength" in invoke("check", "--schema", '{"type": "string", "maxLenght": 3}').stderr


@pytest.mark.parametrize(
    ("arguments", "status", "message"),
    [
        (["persn"], 1, "Did you mean person?"),
        (["--grammar", "sql"], 1, "Did you mean sql-select?"),
        (["--schema", '{"type": }'], 1, "line 1, column 10"),
        (["--regex", "(a"], 1, "error: "),
        (["--regex", "a", "--json"], 2, "cannot be used together"),
        (["--regex", "a", "--key-order", "any"], 2, "needs a JSON Schema"),
        ([], 2, "Name a constraint"),
    ],
)
def test_mistakes(arguments, status, message):
    result = invoke("check", *arguments)
    assert (result.exit_code, result.stdout) == (status, "")
    assert message in result.stderr


@pytest.mark.parametrize("form", ["{}", "{}\n", "\n {}\r\n\r\n"])
@pytest.mark.parametrize("flag", [(), ("--file",)])
def test_a_json_file_may_have_blanks_around_it(tmp_path, flag, form):
    (tmp_path / "a.json").write_text(form.format('{"name": "A", "age": 3, "city": null}'))
    assert invoke("check", "person", *flag, tmp_path / "a.json").stdout == "accepted\n"


def test_a_text_that_is_accepted_is_not_taken_for_a_file(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    (tmp_path / "yes").write_text("maybe")
    assert invoke("check", "yes-no", "yes").stdout == "accepted\n"


def test_a_wrong_value_is_reported_rather_than_the_layout_before_it():
    result = invoke("check", "person", stdin='\n{\n  "city": null,\n  "age": "3",\n  "name": null\n}\n')
    assert (result.exit_code, result.stderr) == (3, "")
    assert result.stdout.startswith("rejected: line 4, column 10")
    assert result.stdout.endswith('    "age": "3",\n           ^\n')


def test_a_grammar_is_told_by_its_content(tmp_path):
    (tmp_path / "g.txt").write_text('# One word.\nroot ::= "a"')
    assert invoke("check", tmp_path / "g.txt", "a").stdout == "accepted\n"
    assert invoke("check", 'const: "a ::= b"', '"a ::= b"').stdout == "accepted\n"


def test_a_bundled_name_in_another_spelling():
    assert invoke("check", "Calendar_Event", "--source").stdout == invoke("check", "calendar-event", "--source").stdout


def test_options_with_spaces_between_them_earn_a_warning():
    assert "only one option" in invoke("check", "--choice", "yes", "no").stderr
    assert invoke("check", "--choice", "yes,no", "no").stderr == ""


def test_json_is_judged_in_the_words_of_its_schema():
    schema = '{"properties": {"stars": {"maximum": 5}}, "required": ["title"]}'
    result = invoke("check", schema, '{"stars": 9}')
    assert result.exit_code == 3
    assert result.stdout.splitlines()[::3] == [
        'rejected: line 1, column 1: the key "title" is missing',
        "rejected: line 1, column 11: stars: 9 is above the maximum, 5",
    ]


def test_the_flags_that_are_advised_are_enough():
    text = '{"name": "A", "city": null, "age": 3}'
    flags = invoke("check", "person", text).stderr.partition("add ")[2].split()
    assert flags == ["--key-order", "any"]
    assert invoke("check", "person", text, *flags).stdout == "accepted\n"
