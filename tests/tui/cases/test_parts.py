import json
import random
from pathlib import Path

import jsonschema
import pytest
from rich.cells import cell_len

import localgen
from localgen.tables.cell_parser import spelled
from localgen_tui.cases.text_layout import TextLayout
from localgen_tui.session.cases.field_tokens import FieldTokens
from localgen_tui.session.cases.form import AnswerForm

NESTED = {
    "type": "object",
    "properties": {
        "a/b": {"type": ["string", "null"]},
        "note": {"type": "string"},
        "kind": {"enum": ["x", "y"]},
        "at": {"type": ["object", "null"], "properties": {"zip": {"type": "integer"}}, "required": ["zip"]},
        "tags": {"type": "array", "items": {"type": "string"}},
    },
    "required": ["a/b", "kind", "at", "tags"],
}


@pytest.mark.parametrize(
    "answer",
    [
        {"a/b": None, "kind": "x", "at": None, "tags": []},
        {"a/b": 'say "a"; b', "note": "007", "kind": "y", "at": {"zip": 1250}, "tags": ["a, b"]},
        {"a/b": "two\nlines", "kind": "y", "at": {"zip": -1}, "tags": ["a;b", "[c]"]},
    ],
)
def test_an_answer_survives_being_typed_cell_by_cell(answer):
    jsonschema.validate(answer, NESTED)
    form = AnswerForm(localgen.json_schema(NESTED))
    assert form.whole({one.key: form.read(one, spelled(one.cell(answer))) for one in form.columns}) == answer
    assert [form.options(column) for column in form.columns] == [[], [], ["x", "y"], [], []]


@pytest.mark.parametrize(
    ("field", "text", "cause"),
    [
        (0, "03/04/2025", "could be"),
        (0, "3 March", "no year$"),
        (1, "1.250", "could be"),
        (1, "lots", "no number"),
        (2, "a, b", "semicolons"),
    ],
)
def test_a_doubtful_cell_is_refused_with_its_cause(field, text, cause):
    form = AnswerForm(localgen.json_schema("due date, total number, tags [str]"))
    with pytest.raises(localgen.InputError, match=cause) as refusal:
        form.read(form.columns[field], text)
    assert "csv" not in str(refusal.value)


def test_a_value_is_found_among_the_tokens_of_many_windows():
    answers = [{"who": ["Al"]}, {"id": 7}, {"who": ["Bo", "Cy {x}"]}, {"id": None}, {"at": []}]
    text = "".join(map(json.dumps, answers))
    tokens = FieldTokens([localgen.Token(0, character, "free") for character in text])

    def found(tokens, *wanted):
        shown, marked = tokens.of(*wanted)
        return json.loads("".join(token.text for token in shown)), "".join(shown[at].text for at in marked)

    assert found(tokens, "/who/2", "Cy\n{x}") == (answers[2], "Cy {x}")
    assert found(tokens, "/id", "7") == (answers[1], "7")
    assert found(tokens, "/at") == (answers[4], "[]")
    assert [tokens.has_value(pointer) for pointer in ("/who", "/at", "/wh")] == [True, False, False]
    assert tokens.of("/wh") == ([], range(0))
    assert found(FieldTokens(tokens.needed_for([("/who/1", "Bo")])), "/who/0") == (answers[2], "Bo")


def test_lines_fit_and_cover_the_text():
    choose = random.Random(0)
    for _ in range(100):
        text = "".join(choose.choices(["word", " ", "\n", "東京", "e\u0301", "\x1b[2J", "\t", "x" * 30, "🙂"], k=40))
        width, pages = choose.randint(10, 30), (0, *sorted(choose.choices(range(len(text)), k=2)))
        layout = TextLayout(localgen.Document(text, pages), width)
        pieces = [piece for line in layout.lines for piece in line.pieces]
        assert "".join(text[start:end] for start, end, _ in pieces) == text
        assert max(cell_len(layout.text[start:end].rstrip()) for start, end, _ in pieces) <= width
        assert [line.page for line in layout.lines if line.page] == [2, 3]
        at = choose.randrange(len(text))
        ((start, end, _),) = layout.lines[layout.line_at(at)].pieces
        assert start <= at < end


@pytest.mark.parametrize("width", [12, 30, 90])
def test_each_word_of_a_table_stands_in_its_column(width):
    rows = [["Item", "Debit", "Credit"], ["a shelf of oak, 東京 style, with brackets", "", "12.50"], ["", "7", ""]]
    cells = "".join("<tr>" + "".join(f"<td>{cell}</td>" for cell in row) for row in rows)
    Path("t.html").write_text(f"<p>Before</p><table>{cells}</table><p>After</p>", encoding="utf-8")
    layout = TextLayout(document := localgen.read_document("t.html"), width)
    words, word = [], layout.word_from(0)
    while word:
        line, x = layout.line_at(word[0]), layout.column_at(word[0])
        assert layout.offset_at(line, x) == word[0]
        words.append((document.text[slice(*word)], sum(bar < x for bar in layout.lines[line].bars)))
        word = layout.word_from(word[1])
    assert [pair for pair in words if pair[1]] == [("Debit", 1), ("Credit", 2), ("12.50", 2), ("7", 1)]
    assert "".join(text for text, _ in words) == "Before" + "".join(map("".join, rows)).replace(" ", "") + "After"
    assert layout.widest <= max(width, 21)
