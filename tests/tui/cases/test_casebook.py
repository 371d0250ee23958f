import asyncio
import contextlib
import csv
import sqlite3
import time
from pathlib import Path

import pytest

import localgen
from localgen.tasks.methods import METHOD_VERSIONS
from localgen_tui.session.cases import exports
from localgen_tui.session.cases.comparison import RunComparison
from localgen_tui.session.cases.evidence import highlights
from localgen_tui.session.cases.sources import Origin
from localgen_tui.session.cases.standings import ORDERS
from localgen_tui.session.run import TracedRun
from localgen_tui.session.storage import Storage
from tests.tui.cases.reader import MAIL, write_folder


async def answered(book, texts=MAIL):
    await book.open(Origin(write_folder(texts)))
    await book.run()
    return book


def states(book):
    return [book.review.standing(case).state for case in book.cases]


def labels(book):
    return [{key: label.value for key, label in case.labels.items()} for case in book.cases]


def check_two(book):
    book.labeller.accept(book.cases[0])
    book.labeller.correct(book.cases[1], book.review.columns[1], "Oslo")
    book.labeller.accept(book.cases[1])
    return [{"/name": "Ada Lovelace", "/city": "London"}, {"/name": "Bo Li", "/city": "Oslo"}, {}]


async def test_checked_rows_give_the_score_and_undo_takes_them_back(reader, new_book):
    book = await answered(new_book())
    check_two(book)
    assert states(book) == ["right", "wrong", "unchecked"]
    assert book.review.card.score == 2 * 3 / (2 * 3 + 2)  # Three right; one wrong, one missed.
    book.labeller.undo()
    assert (states(book)[1], book.review.card.score) == ("partly", 1)
    book.labeller.uncheck(book.cases[0])
    assert not len(book.review.card)
    book.labeller.undo()
    assert states(book) == states(new_book()) == ["right", "partly", "unchecked"]


async def test_labels_outlast_a_crash_reruns_and_schema_edits(reader, new_book):
    checked = check_two(await answered(new_book()))
    book = new_book("name?, tags [str]")
    assert (labels(book), book.outdated) == (checked, ["constraint"])
    await book.run()
    assert states(book) == ["partly", "partly", "unchecked"]
    book.labeller.uncheck(book.cases[0])
    assert labels(book)[0] == {"/city": "London"}
    book.labeller.undo()
    book.session.worksheets.set_source('{"type": "object", "properties": {"name": {"enum": ["Bo Li", null]}}}')
    await book.run()
    assert states(book) == ["misfit", "right", "unchecked"]
    book.session.worksheets.set_source("name?, city?")
    book.session.worksheets.edit(system="short")
    await book.run()
    assert labels(new_book()) == checked
    assert [set(book.review.standing(case).wrong) for case in book.cases] == [{"/name"}, {"/name"}, set()]


async def test_a_rerun_marks_what_changed_and_two_runs_are_compared(reader, new_book):
    book = await answered(new_book())
    check_two(book)
    book.session.worksheets.edit(system="short")
    await book.run()
    assert [set(book.review.standing(case).changed) for case in book.cases] == [{"/name"}, {"/name", "/city"}, set()]
    compared = RunComparison(*map(new_book().review_of, book.runs))
    assert [(pair.values, pair.right) for pair in compared.differing] == [
        (("Ada Lovelace", "Ada"), (True, False)),
        (("Bo Li", "Bo"), (True, False)),
        (("Oslo or Bergen", "Oslo"), (False, True)),
    ]
    assert [card.score for card in compared.cards] == [0.75, 0.5]


async def test_an_example_and_its_twin_are_neither_asked_nor_scored(reader, new_book):
    book = await answered(new_book(), MAIL | {"d.txt": MAIL["b.txt"].upper() + "!"})
    check_two(book)
    book.labeller.accept(book.cases[3])
    book.labeller.toggle_example(book.cases[1])
    assert (states(book), len(book.review.card)) == (["right", "example", "unchecked", "example"], 1)
    assert book.outdated == ["examples"]
    reader.asked.clear()
    await book.run()
    assert reader.asked == [MAIL["a.txt"], MAIL["c.txt"]]
    assert reader.examples == [(MAIL["b.txt"], {"name": "Bo Li", "city": "Oslo"})]
    book.labeller.use_no_examples()
    assert (states(book), len(book.review.card)) == (["right", "checked", "unchecked", "checked"], 1)


async def test_a_stopped_run_keeps_its_answers_and_goes_on(reader, new_book):
    book, reader.hold = new_book(), 1
    await book.open(Origin(write_folder(MAIL | {"a2.txt": ""})))
    running = asyncio.create_task(book.run())
    while not (book.progress and book.progress.done):
        await asyncio.sleep(0.01)
    book.session.runner.stop()
    await running
    book, reader.hold = new_book(), None
    assert book.review.unanswered() in (2, 3)  # The empty text may have failed before the stop.
    await book.run()
    assert (reader.asked, len(book.runs), book.review.unanswered()) == (list(MAIL.values()), 1, 0)
    assert "nothing in" in book.review.answer(book.cases[1]).outcome.error
    with pytest.raises(localgen.InputError, match="no answer to accept"):
        book.labeller.accept(book.cases[1])
    for order, names in (("least sure first", ["a2.txt", "c.txt"]), ("warnings first", ["a2.txt", "b.txt"])):
        assert [case.name for case in sorted(book.cases, key=lambda case: ORDERS[order](book.review, case))][
            :2
        ] == names


async def test_a_file_that_is_read_again_keeps_each_label_with_its_text(reader, new_book):
    path, book = Path("notes.csv").absolute(), new_book()
    path.write_text("when;body\nMay;name: Ada\nMay;name: Bo\nMay;name: Cy\n", encoding="utf-16")
    await book.open(Origin(path))
    assert book.job.spec.prompt == "{body}"
    await book.run()
    for case in book.cases[:2]:
        book.labeller.accept(case)
    book.add_text("name: Typed")
    path.write_text("when,body\nMay,name: Di\nJune,name: Bo\n")
    assert "kept at the end: 1" in (await book.open(Origin(path)))[-1]
    found = [
        (case.row.fields["body"], label.get("/name")) for case, label in zip(book.cases, labels(book), strict=True)
    ]
    assert found == [("name: Di", None), ("name: Bo", "Bo"), ("name: Ada", "Ada"), ("name: Typed", None)]


async def test_two_workbenches_keep_each_others_labels(reader, new_book):
    first, second = await answered(new_book()), new_book()
    first.labeller.correct(first.cases[0], first.review.columns[0], "Ada")
    second.labeller.correct(second.cases[0], second.review.columns[1], "Bath")
    assert labels(new_book())[0] == {"/name": "Ada", "/city": "Bath"}


async def test_a_newer_format_is_left_untouched(reader, new_book):
    check_two(book := await answered(new_book()))
    book.store.close()
    database = sqlite3.connect("data/cases.sqlite")
    assert database.execute("PRAGMA user_version").fetchone() == (2,)
    database.execute("PRAGMA user_version = 3")
    database.close()
    before = Path("data/cases.sqlite").read_bytes()
    book = await answered(new_book())
    assert "newer localgen" in book.store.problem
    assert Path("data/cases.sqlite").read_bytes() == before


async def test_words_of_the_source_become_typed_values_with_evidence(reader, new_book):
    book, text = await answered(new_book("city?, born date?, tags [str]")), MAIL["a.txt"]
    case, (city, born, tags) = book.cases[0], book.review.columns
    for column, words in ((city, "Bath"), (born, "10 December 1815"), (tags, "Hello,")):
        book.labeller.take_words(case, column, text.index(words), text.index(words) + len(words), adding=column is tags)
    assert labels(book)[0] == {"/city": "Bath", "/born": "1815-12-10", "/tags": ["poet", "Hello,"]}
    assert [(text[one.start : one.end], one.column, one.kind) for one in highlights(book.review, case, text)] == [
        ("Bath", 0, "value"),
        ("London", 0, "mistake"),
        ("10 December 1815", 1, "value"),
        ("poet", 2, "value"),
        ("Hello,", 2, "value"),
    ]


async def test_the_saved_table_has_the_corrections_and_no_formula(reader, new_book):
    book = await answered(new_book(), MAIL | {"c.txt": "name: =1+1"})
    check_two(book)
    exports.write_table(Path("out.csv"), book.review)
    rows = csv.DictReader(Path("out.csv").read_text().splitlines())
    assert [(row["file"], row["checked"], row["name"], row["city"]) for row in rows] == [
        ("a.txt", "yes", "Ada Lovelace", "London"),
        ("b.txt", "yes", "Bo Li", "Oslo"),
        ("c.txt", "no", "'=1+1", ""),
    ]


async def test_answers_of_another_version_of_the_method_are_outdated(reader, new_book, monkeypatch):
    await answered(new_book())
    assert new_book().outdated == []
    monkeypatch.setitem(METHOD_VERSIONS, "extract", 99)
    book = new_book()
    assert book.outdated == ["localgen's method"]
    await book.run()
    assert (book.outdated, len(book.runs)) == ([], 2)


async def test_what_is_unused_for_three_months_goes_but_for_labels(reader, new_book, monkeypatch):
    checked, now = check_two(book := await answered(new_book())), time.time()
    book.session.storage.add_run(TracedRun(book.session.spec, created=now - 1000 * 24 * 3600))
    book.side_folder.mkdir(parents=True)
    for days, runs, cases in ((89, 1, 3), (91, 0, 2)):  # Time counts from the first launch that knew of a limit.
        monkeypatch.setattr(time, "time", lambda days=days: now + days * 24 * 3600)
        with contextlib.closing(Storage(book.session.storage.path)) as storage:
            book.store.forget_unused(storage.kept_since)
            assert (len(storage.search()), len(book.store.cases(book.case_set.id))) == (runs, cases)
    assert labels(new_book()) == checked[:2]
    assert not book.side_folder.exists()
