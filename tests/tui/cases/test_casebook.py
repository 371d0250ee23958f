import asyncio
import contextlib
import sqlite3
import time
from pathlib import Path

import pytest

import localgen
from localgen.tasks.methods import METHOD_VERSIONS
from localgen_tui.session.cases.comparison import RunComparison
from localgen_tui.session.cases.evidence import highlights, hint
from localgen_tui.session.cases.renaming import possible_renamings
from localgen_tui.session.cases.sources import Origin
from localgen_tui.session.cases.standings import ORDERS
from localgen_tui.session.run import TracedRun
from localgen_tui.session.storage import Storage
from tests.tui.cases.reader import MAIL, write_folder


async def answered(book, texts=MAIL):
    await book.open(Origin(write_folder(texts)))
    await book.loop.run()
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
    await book.loop.run()
    assert states(book) == ["partly", "partly", "unchecked"]
    book.labeller.uncheck(book.cases[0])
    assert labels(book)[0] == {"/city": "London"}
    book.labeller.undo()
    book.session.worksheets.set_source('{"type": "object", "properties": {"name": {"enum": ["Bo Li", null]}}}')
    await book.loop.run()
    assert states(book) == ["misfit", "right", "unchecked"]
    book.session.worksheets.set_source("name?, city?")
    book.session.worksheets.edit(system="short")
    await book.loop.run()
    assert labels(new_book()) == checked
    assert [set(book.review.standing(case).wrong) for case in book.cases] == [{"/name"}, {"/name"}, set()]


async def test_a_rerun_marks_what_changed_and_two_runs_are_compared(reader, new_book):
    book = await answered(new_book())
    check_two(book)
    for case in book.cases[:2]:
        book.labeller.toggle_test(case)
    book.session.worksheets.edit(system="short")
    await book.loop.run()
    assert [set(book.review.standing(case).changed) for case in book.cases] == [{"/name"}, {"/name", "/city"}, set()]
    compared = RunComparison(*map(new_book().review_of, book.runs))
    assert [(pair.values, pair.right) for pair in compared.differing] == [
        (("Ada Lovelace", "Ada"), (True, False)),
        (("Bo Li", "Bo"), (True, False)),
        (("Oslo or Bergen", "Oslo"), (False, True)),
    ]
    assert [card.score for card in compared.cards] == [0.75, 0.5]


async def test_a_correction_teaches_the_other_rows_and_is_scored_by_a_fit_without_it(reader, new_book):
    book = await answered(new_book(), MAIL | {"d.txt": "name: Di\ncity: Rome or Pisa", "e.txt": MAIL["b.txt"]})
    city, (_, second, _, fourth, twin) = book.review.columns[1], book.cases
    book.labeller.correct(second, city, "Oslo")
    await book.loop.refit()
    assert [book.review.value(case, city) for case in book.cases] == ["London", "Oslo", None, "Rome", "Oslo"]
    assert [bool(book.review.standing(case).changed) for case in book.cases] == [False, False, False, True, True]
    assert (states(book)[1], book.review.estimates(), len(book.runs)) == ("partly", [], 1)
    for case in (second, twin):
        book.labeller.accept(case)
    assert states(book)[1::3] == ["wrong", "checked"]  # The twin's answer was learnt by heart, and does not count.
    await book.loop.refit()
    assert (states(book)[1::3], book.review.card.score) == (["wrong", "wrong"], 0.5)
    book.labeller.accept(fourth)
    await book.loop.refit()
    assert [(count, one.score) for count, one in book.review.estimates()][::2] == [(0, 0.5), (3, 1)]
    assert book.review.estimates()[0][1].fields == {"name": 1, "city": 0}
    again = new_book()
    assert (states(again), again.review.pending()) == (states(book), [])
    for case in (second, fourth, twin):
        book.labeller.toggle_test(case)
    await book.loop.refit()
    assert (book.review.examples, book.review.card.score) == ([], 0.5)


async def test_the_next_case_is_the_most_doubted_and_a_skipped_one_waits(reader, new_book):
    book = await answered(new_book(), MAIL | {"d.txt": "Nothing at all."})
    book.labeller.accept(book.cases[3])
    assert book.review.estimates() == []
    book.labeller.undo()
    book.labeller.accept(book.cases[0])
    assert [(await book.loop.next_case()).name for _ in range(4)] == ["d.txt", "c.txt", "b.txt", "d.txt"]


async def test_a_larger_model_labels_rows_that_teach_and_are_not_scored(reader, script, new_book):
    script.on_disk.add("large")
    book = await answered(new_book())
    assert await book.loop.ask_teacher("large", 2) == 2
    assert [name for name, _ in script.loads] == ["small", "large", "small"]
    assert (states(new_book()).count("proposed"), len(reader.examples), book.review.estimates()) == (2, 2, [])
    book.labeller.forget_proposals()
    assert (states(book), book.review.examples) == (["unchecked"] * 3, [])


async def test_labels_follow_a_field_that_is_renamed_retyped_or_added(reader, new_book):
    book = await answered(
        new_book("name?, size?, lines [{what}]"), {"a.txt": "name: Ada\nsize: 12\nlines: tea\nage: 3"}
    )
    book.labeller.accept(book.cases[0])
    book.session.worksheets.set_source("who?, size int?, lines [{item}], age?")
    offered = []
    for ways in possible_renamings((await book.compile()).form, book.cases):
        offered.append([(way.name(way.old), way.name(way.new)) for way in ways])
        book.labeller.rename(ways[0])
    assert offered == [[("name", "who")], [("what", "item")]]
    await book.loop.run()
    assert [each.value for each in book.review.examples] == [
        {"who": "Ada", "size": 12, "lines": [{"item": "tea"}], "age": "3"}
    ]
    assert states(book) == ["partly"]


async def test_an_edit_that_was_not_run_outlasts_a_visit_to_other_cases(reader, new_book):
    book = await answered(new_book())
    book.session.worksheets.set_source("name?, city?, edited?")
    await book.open(Origin(write_folder(name="other")))
    book.session.worksheets.set_source("other?")
    await book.open(Origin(Path("mail").resolve()))
    assert book.job.spec.constraint.source == "name?, city?, edited?"


async def test_a_cell_says_why_it_is_empty_or_teaches_nothing(reader, new_book):
    book = await answered(new_book("name?, day date?"), {"a.txt": "name: Ada, who came yesterday"})
    case, (name, day) = book.cases[0], book.review.columns
    assert "“yesterday” is a date only once Today is set" in hint(book.review, case, day)
    for value, said in (("ADA", ""), ("Grace", "“Grace” cannot be found in the text, and so teaches nothing")):
        book.labeller.correct(case, name, value)
        assert hint(book.review, case, name) == said


async def test_a_stopped_run_keeps_its_answers_and_goes_on(reader, new_book):
    book, reader.hold = new_book(), 1
    await book.open(Origin(write_folder(MAIL | {"a2.txt": ""})))
    running = asyncio.create_task(book.loop.run())
    while not (book.progress and book.progress.done):
        await asyncio.sleep(0.01)
    book.session.runner.stop()
    await running
    book, reader.hold = new_book(), None
    assert len(book.review.pending()) in (2, 3)  # The empty text may have failed before the stop.
    await book.loop.run()
    assert (reader.asked, len(book.runs), book.review.pending()) == (list(MAIL.values()), 1, [])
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
    await book.loop.run()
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
    assert database.execute("PRAGMA user_version").fetchone() == (3,)
    database.execute("PRAGMA user_version = 4")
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
        ("Bath", 0, "label"),
        ("London", 0, "mistake"),
        ("10 December 1815", 1, "label"),
        ("poet", 2, "label"),
        ("Hello,", 2, "label"),
    ]


async def test_answers_of_another_version_of_the_method_are_outdated(reader, new_book, monkeypatch):
    await answered(new_book())
    assert new_book().outdated == []
    monkeypatch.setitem(METHOD_VERSIONS, "extract", 99)
    book = new_book()
    assert book.outdated == ["localgen's method"]
    await book.loop.run()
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


def numbered(count):
    return {f"{number:02}.txt": f"name: N{number}" for number in range(count)}


async def test_while_a_slow_model_answers_rows_in_sight_come_first(reader, new_book):
    book, reader.hold = new_book(), 1
    await book.open(Origin(write_folder(numbered(40))))
    book.loop.in_sight = lambda: book.cases[10:13]
    running = asyncio.create_task(book.loop.run())
    while not (book.progress and book.progress.done):
        await asyncio.sleep(0.01)
    seen = asyncio.Event()
    book.loop.in_sight = lambda: seen.set() or book.cases[30:32]
    await seen.wait()
    reader.go.set()
    await running
    assert reader.asked[:6] == [f"name: N{number}" for number in (10, 11, 12, 30, 31, 0)]


async def test_a_check_does_not_wait_for_a_slow_group_of_rows(reader, new_book):
    book, reader.hold = new_book(), 2
    await book.open(Origin(write_folder(numbered(9))))
    running = asyncio.create_task(book.loop.run())
    while not (book.progress and book.progress.done == 2):
        await asyncio.sleep(0.01)
    book.labeller.accept(book.cases[0])
    await book.loop.refit()
    async with asyncio.timeout(10):  # The model never gives its third answer.
        while not reader.examples:
            await asyncio.sleep(0.01)
    reader.go.set()
    await running
    assert book.review.pending() == []


async def test_with_a_new_job_the_checked_rows_are_answered_and_stored_before_the_fit(reader, new_book):
    book = await answered(new_book(), numbered(5))
    for case in book.cases[3:]:
        book.labeller.accept(case)
    book.session.worksheets.edit(system="short")
    reader.asked, reader.hold = [], 1
    running = asyncio.create_task(book.loop.run())
    while not (book.progress and book.progress.done):
        await asyncio.sleep(0.01)
    assert list(new_book().review.run.answers) == [book.cases[3].id]
    reader.go.set()
    await running
    assert (states(book)[3:], book.review.pending()) == (["right", "right"], [])


async def test_a_model_without_hidden_states_says_that_it_cannot_learn(reader, new_book):
    book, told, reader.has_states = new_book(), [], False
    book.session.changes.tell = told.append
    check_two(await answered(book))
    await book.loop.refit()
    assert [notice.partition(":")[0] for notice in told] == ["small gives no hidden states, so it cannot learn"]
    assert (book.review.learns, states(book), len(book.review.pending())) == (False, ["right", "wrong", "unchecked"], 3)
