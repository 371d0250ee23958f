"""On a real, tiny model, what the workbench hands to `batch` and `eval` gives its own answers and score there."""

import csv
import json
import shlex
import subprocess
from pathlib import Path

import pytest

import localgen
from localgen.tables.cells import cell_text
from localgen.tables.example_files import Example
from localgen_tui.session.cases import exports, task_folders
from localgen_tui.session.cases.sources import Origin
from tests.cli.commands import child_environment, invoke

TEXTS = ["Ada's 3 lamps $(x)", "Bo paid 12", "Cy: 7 or 8", "Di 40", "ed has 5"]
JOBS = {
    "extract": ("who?, count int?", "json_schema", False),
    "classify": ("yes: it is so\nno, never", "choice", False),
    "generate": ("count int, sure bool", "json_schema", True),
    "regex": ("[ab]{2}", "regex", False),
    "free text": ("", "none", False),
}


async def checked(new_book, tiny_path, job):
    """One row teaches. Three are test rows: two as the model gave them, and one with another last value."""
    source, kind, generates = JOBS[job]
    Path("it's.csv").write_text("n,body\n" + "".join(f"{n},{text}\n" for n, text in enumerate(TEXTS)))
    settings = {"threads": 1, "temperature": 0.0, "max_tokens": 60 if source else 3}
    settings |= {"locale": "de", "today": "2025-03-01"}  # Only extraction may be given these.
    book = new_book(source, kind, model=str(tiny_path), system="Don't $guess", settings=settings)
    await book.open(Origin(Path("it's.csv").absolute()))
    book.edit_job(prompt="Note: {body}", generates=generates)
    await book.loop.run()
    book.labeller.accept(book.cases[0])
    await book.loop.run()
    for case in book.cases[1:4]:
        book.labeller.accept(case)
        book.labeller.toggle_test(case)
    column = book.review.columns[-1]
    others = book.review.job.form.options(column) or {"extract": [99], "regex": ["ab", "ba"]}.get(job, ["other"])
    given = book.review.given(book.cases[3], column)
    book.labeller.correct(book.cases[3], column, next(other for other in others if other != given))
    return book


def assert_same_answers(book, output):
    rows = list(csv.DictReader(output.read_text(encoding="utf-8").splitlines(keepends=True)))
    assert len(rows) == len(book.cases)
    for case, row in zip(book.cases[1:], rows[1:], strict=True):
        for column in book.review.columns:
            cell = row[column.name] if column.keys else row.get("label", row.get("value"))
            assert cell.removeprefix("'") == cell_text(book.review.given(case, column))


async def taught(book):
    return await book.loop.with_task("learning", lambda task, *_: task)


def arguments(command):
    return shlex.split(command.replace("\\\n", ""))[3:]


@pytest.mark.parametrize("job", JOBS)
async def test_eval_and_batch_agree_with_the_table(new_book, tiny_path, job):
    book = await checked(new_book, tiny_path, job)
    compiled, folder, card, task = await book.compile(), Path("task").absolute(), book.review.card, await taught(book)
    card.discard(book.cases[0].id)
    assert task_folders.write_task(folder, task, compiled, book.cases) == 3
    assert (folder / "fit.npz").exists() == compiled.learns
    result = invoke("eval", folder, "--model", tiny_path, "--threads", 1, "--json")
    assert result.exit_code == 0, result.stderr
    (run,) = json.loads(result.stdout)["runs"]
    assert (run["method"], run["examples"], run["system"]) == (book.job.method, 1, "Don't $guess")
    assert (run["score"], tuple(run["interval"])) == (card.score, card.interval)
    assert card.score < 1

    output = Path("out.csv").absolute()
    command = exports.batch_command(compiled, task, book.cases, book.case_set.origin, output, book.side_folder)
    assert arguments(command)[1] == str(book.case_set.origin.path)
    assert invoke(*arguments(command)).exit_code == 0
    assert_same_answers(book, output)

    labels = [{key: one.value for key, one in case.labels.items()} for case in (*book.cases[1:4], book.cases[0])]
    await book.open(Origin(folder, "task"))
    assert [{key: one.value for key, one in case.labels.items()} for case in book.cases] == labels
    assert ([case.is_test for case in book.cases], book.job.method) == ([True] * 3 + [False], run["method"])


async def test_the_batch_command_runs_in_a_shell_with_typed_texts_too(new_book, tiny_path):
    book = await checked(new_book, tiny_path, "extract")
    book.add_text('Fay\t"9"\nmore')
    await book.loop.run()
    output = exports.free_path(book.case_set.name, "answers.csv", book.case_set.origin)
    command = exports.batch_command(
        await book.compile(), await taught(book), book.cases, book.case_set.origin, output, book.side_folder
    )
    done = subprocess.run(["sh", "-c", command], env=child_environment(), cwd="data", capture_output=True, text=True)
    assert done.returncode == 0, done.stderr
    assert_same_answers(book, output)


def test_a_task_does_not_overwrite_other_files(new_book):
    new_book()
    with pytest.raises(localgen.InputError, match="a folder of its own"):
        task_folders.check_folder(Path("data"))


async def test_model_labelled_examples_teach_until_they_are_corrected(new_book):
    taught = [Example(text, {"who": "paid"}, "", "big") for text in TEXTS[:3]]
    localgen.Task("who str", examples=taught).save(folder := Path("task").absolute())
    book = new_book("", "none")
    await book.open(Origin(folder, "task"))
    job, [column] = await book.compile(), book.review.columns
    assert [(case.labels, book.review.value(case, column)) for case in book.cases] == [({}, "paid")] * 3
    book.labeller.correct(book.cases[0], column, "Ada")
    book.labeller.accept(book.cases[1])
    assert task_folders.write_task(folder, job.task.replace(examples=book.review.examples), job, book.cases) == 0
    examples = localgen.Task.load(folder).examples
    assert [(each.value["who"], each.labelled_by) for each in examples] == [
        ("Ada", None),
        ("paid", None),
        ("paid", "big"),
    ]
