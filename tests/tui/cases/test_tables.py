"""The table as a file: what is written, and what reads back."""

import csv
import threading
from pathlib import Path

import openpyxl
import pytest

import localgen
from localgen.batch.destination import Destination
from localgen_tui.session.cases import sources
from localgen_tui.session.cases.sources import Origin
from localgen_tui.session.cases.table_output import TableOutput, is_unfinished, write_review_page
from tests.tui.cases.reader import MAIL, write_folder
from tests.tui.cases.test_casebook import answered, check_two, labels, states


async def write(book, name, *, whole_input=False, **flags):
    target = Destination(Path(name).absolute(), **flags)
    output = TableOutput(book.review, book.case_set.origin, target, whole_input=whole_input)
    if whole_input:
        return await book.loop.with_task("writing", output.write)
    return output.write(book.review.job.task, None, threading.Event())


def rows_of(name, *columns):
    return [tuple(map(row.get, columns)) for row in csv.DictReader(Path(name).read_text().splitlines(keepends=True))]


async def test_the_saved_table_has_the_corrections_with_their_evidence_and_no_formula(reader, new_book):
    book = await answered(new_book(), MAIL | {"c.txt": "name: =1+1"})
    check_two(book)
    await write(book, "out.csv", evidence=True)
    assert rows_of("out.csv", "file", "checked", "name", "city", "city.text", "warnings") == [
        ("mail/a.txt", "yes", "Ada Lovelace", "London", "London", ""),
        ("mail/b.txt", "yes", "Bo Li", "Oslo", "Oslo", ""),
        ("mail/c.txt", "no", "'=1+1", "", "", ""),
    ]
    assert [path.name for path in Path().glob("out*")] == ["out.csv"]
    assert len(localgen.Task("name?, city?", examples=Path("out.csv")).examples) == 2
    write_review_page(page := Path("page.html"), "mail", book.review, book.cases)
    assert ">Oslo</mark>" in page.read_text()


@pytest.mark.parametrize(("name", "explode"), [("out.xlsx", "lines"), ("out.csv", None)])
@pytest.mark.parametrize("knows_the_job", [True, False])
async def test_a_saved_table_opens_with_its_labels(reader, new_book, name, explode, knows_the_job):
    texts = {"a.txt": "name: Ada\nlines: tea\n2 cups", "b.txt": "name: Bo\nlines: hook", "c.txt": "name: Cy"}
    book = await answered(new_book("name?, lines [{what, count int?}]"), texts)
    (first, second, _), (who, lines) = book.cases, book.review.columns
    for part, value, is_new in zip(book.review.job.form.parts(lines), ("cups", 2), (True, False), strict=True):
        book.labeller.correct_item(first, lines, 1, part, value, is_new=is_new)
    book.labeller.accept(first)
    book.labeller.correct(second, who, "B")
    await write(book, name, explode=explode)
    if explode:
        assert [row[3] for row in openpyxl.load_workbook(name).active.values] == [
            "lines.what",
            "tea",
            "cups",
            "hook",
            None,
        ]
    if not knows_the_job:
        await book.delete_set()
    book = new_book("other")
    await book.open(Origin(Path(name).absolute()))
    assert labels(book)[0] == {"/name": "Ada", "/lines": [{"what": "tea", "count": None}, {"what": "cups", "count": 2}]}
    assert (states(book), book.cases[1].proposed["/name"]) == (["checked", "proposed", "unchecked"], "B")
    assert [book.review.document(case).text for case in book.cases] == list(texts.values())
    assert (await write(book, "again.csv", whole_input=True)).done == 3


SAVED = [
    ["id", "text", "checked", "name", "paid", "day", "finish_reason", "error", "warnings"],
    ["1", "Ada paid 2.5 on 14 March 2024", "yes", "Ada", "2.5", "14/03/2024", "complete", "", ""],
    ["2", "Bo paid 3 on 2 April 2024", "partly", "Bo", "3", "02/04/2024", "complete", "", ""],
    ["3", "Cy paid 4", "no", "Cy", "4", "", "complete", "", ""],
]


async def opened(book, rows):
    Path("saved.csv").write_text("".join(",".join(row) + "\n" for row in rows))
    return await book.open(Origin(Path("saved.csv").absolute()))


def edited(old, new):
    return [[new if cell == old else cell for cell in row] for row in SAVED]


@pytest.mark.parametrize(
    "rows",
    [
        [row[::-1] for row in SAVED],
        [row[:6] for row in SAVED],
        [[name.upper().replace("_", " ") for name in SAVED[0]], *SAVED[1:]],
        edited("yes", "TRUE"),
    ],
    ids=["moved", "deleted", "respelt", "ticked"],
)
async def test_a_saved_table_keeps_its_labels_through_a_spreadsheet(reader, new_book, rows):
    book = new_book(schema := "name?, paid number?, day date?")
    assert await opened(book, rows) == []
    assert labels(book) == [{"/name": "Ada", "/paid": 2.5, "/day": "2024-03-14"}, {}, {}]
    assert (book.cases[1].proposed["/day"], book.job.spec.constraint.source) == ("2024-04-02", schema)
    assert [book.review.document(case).text for case in book.cases] == [row[1] for row in SAVED[1:]]
    assert (await write(book, "again.csv", whole_input=True)).done == 3


@pytest.mark.parametrize(("old", "new"), [("2.5", "#DIV/0!"), ("2.5", "NaN"), ("3", "n/a"), ("no", "perhaps")])
async def test_a_cell_of_a_saved_table_that_cannot_be_read_is_named(reader, new_book, old, new):
    book = new_book("name?, paid number?, day date?")
    [remark] = await opened(book, edited(old, new))
    assert ("checked" if old == "no" else "column paid") in remark and labels(book)[0]["/name"] == "Ada"


async def test_the_newer_correction_holds_whether_made_here_or_in_the_file(reader, new_book):
    await opened(book := new_book("name?, paid number?, day date?"), SAVED)
    book.labeller.correct(book.cases[0], book.review.columns[0], "A")
    await opened(book, edited("2.5", "25"))
    assert labels(new_book())[0] == {"/name": "A", "/paid": 25, "/day": "2024-03-14"}
    book.labeller.uncheck(book.cases[0])
    book.session.worksheets.set_source("name?, paid?, day?")
    await opened(book, edited("2.5", "25"))
    assert labels(book)[0] == {}


async def test_the_batch_answers_rows_beyond_the_cases_and_goes_on_after_a_stop(reader, new_book, monkeypatch):
    monkeypatch.setattr(sources, "MOST_CASES", 2)
    Path("in.csv").write_text("id,text\n" + "".join(f"{n},city: C{n} or D\n" for n in range(5)))
    book = new_book("city?")
    assert "2 of the 5 rows" in (await book.open(Origin(Path("in.csv").absolute())))[0]
    await book.loop.run()
    book.labeller.correct(book.cases[1], book.review.columns[0], "C1")
    book.add_text("city: Typed")
    await book.loop.run(afresh=False)
    extract = reader._extract
    reader._extract = lambda text, *more: ("C3" in text.text and book.stop()) or extract(text, *more)
    with pytest.raises(localgen.InputError, match="stopped"):
        await write(book, "out.csv", whole_input=True)
    assert is_unfinished(Path("out.csv")) and len(rows_of("out.csv")) == 3
    reader._extract = extract
    assert (await write(book, "out.csv", whole_input=True)).done == 3
    wanted = [(str(n), "yes" if n == 1 else "no", f"C{n}") for n in range(5)]
    assert rows_of("out.csv", "id", "checked", "city") == [*wanted, ("", "no", "Typed")]


async def test_a_folder_is_read_only_where_it_has_changed_and_keeps_its_tables(reader, new_book, monkeypatch):
    page = "<table><tr><td>a<td>b<tr><td>1<td>2</table>"
    await new_book().open(Origin(folder := write_folder({"a.html": page, "b.txt": "old"})))
    read, seen = localgen.tables.reading.read_document, []
    monkeypatch.setattr(
        localgen.tables.reading, "read_document", lambda path, **_: seen.append(path.name) or read(path)
    )
    write_folder({"b.txt": "new"})
    await (book := new_book()).open(Origin(folder))
    assert seen == ["b.txt"]
    assert book.review.document(book.cases[0]).tables == read(folder / "a.html").tables != ()
