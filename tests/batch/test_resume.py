import contextlib
import json
import os
import sqlite3
from pathlib import Path

import pytest

from localgen import GenerationError, Vocabulary
from localgen.tasks.journal import Journal
from tests.cli.commands import invoke
from tests.platforms import posix_only

TEXTS = [f"row {number}\né" for number in range(6)]


@pytest.fixture(autouse=True)
def source(echo):
    write_input(TEXTS)


def write_input(texts):
    Path("in.jsonl").write_text("".join(json.dumps({"text": text}) + "\n" for text in texts))


def batch(*flags, output="out.jsonl"):
    return invoke("batch", "in.jsonl", "-o", output, *flags)


def values():
    return [json.loads(line)["value"] for line in Path("out.jsonl").read_text("utf-8").splitlines()]


def raising(error, on):
    def answer(prompt):
        if prompt in on:
            raise error
        return prompt

    return answer


def fail_rows(echo, *numbers):
    echo.answer = lambda prompt: GenerationError("no") if prompt in [TEXTS[n] for n in numbers] else prompt
    assert batch().exit_code == 3
    echo.answer = lambda prompt: prompt
    echo.asked.clear()


def test_a_trial_is_continued_and_a_finished_job_does_nothing(echo):
    assert "the first 2 of 6 rows" in batch("--limit", 2).stderr
    assert values() == TEXTS[:2]
    for _ in range(2):
        assert "6 complete, 0 shortened, 0 failed" in batch().stderr
        assert values() == echo.asked == TEXTS


@pytest.mark.parametrize("output", ["out.jsonl", "out.csv"])
def test_an_output_cut_at_any_byte_is_made_whole(echo, output):
    write_input(TEXTS[:2])
    batch(output=output)
    whole = Path(output).read_bytes()
    for size in range(0, len(whole), 3):
        Path(output).write_bytes(whole[:size])
        assert batch(output=output).exit_code == 0
        assert Path(output).read_bytes() == whole
    assert echo.asked == TEXTS[:2]


def test_ctrl_c_then_resume(echo):
    echo.answer = raising(KeyboardInterrupt, [TEXTS[3]])
    assert batch().exit_code == 130
    with Path("out.jsonl").open("a") as file:
        file.write('{"torn')
    echo.answer = lambda prompt: prompt
    assert batch().exit_code == 0
    assert values() == TEXTS


@pytest.mark.parametrize(
    ("change", "flags", "message"),
    [
        (lambda echo: write_input(["other", *TEXTS[1:]]), (), "different input"),
        (lambda echo: write_input(["other", *TEXTS[1:]]), ("--retry-failed",), "different input"),
        (lambda echo: write_input(TEXTS[:-1]), (), "different input"),
        (lambda echo: echo.path.write_bytes(b"WEIGHTS"), (), "different model"),
        (lambda echo: None, ("--prompt", "Say {text}"), "(the prompt)"),
        (lambda echo: None, ("--temperature", 1), "(--temperature)"),
        (lambda echo: None, ("--max-tokens", 9), "(--max-tokens)"),
        (lambda echo: None, ("--output-format", "csv"), "(the columns)"),
        (lambda echo: Path("out.jsonl").write_text("my notes\n"), (), "was changed"),
        (lambda echo: Path("out.jsonl.progress").unlink(), (), "already exists"),
    ],
)
def test_it_never_resumes_onto_something_else(echo, change, flags, message):
    batch("--limit", 3)
    change(echo)
    before = Path("out.jsonl").read_bytes()
    result = batch(*flags)
    assert result.exit_code == 1
    assert message in result.stderr
    assert Path("out.jsonl").read_bytes() == before
    assert batch("--overwrite").exit_code == 0
    assert len(values()) == len(Path("in.jsonl").read_text().splitlines())


def test_a_file_that_the_schema_refers_to_is_part_of_the_settings(echo, model_path):
    echo.vocabulary = Vocabulary.from_gguf(model_path)
    Path("main.json").write_text('{"$ref": "part.yaml#"}')
    Path("part.yaml").write_text("type: string")
    assert [batch("--schema", "main.json", "--limit", limit).exit_code for limit in (1, 2)] == [0, 0]
    Path("part.yaml").write_text("type: string\nmaxLength: 9")
    assert "(the constraint)" in batch("--schema", "main.json").stderr


def test_a_file_that_is_named_by_its_id_gives_columns_and_is_part_of_the_settings(echo, model_path):
    echo.vocabulary = Vocabulary.from_gguf(model_path)
    echo.answer = lambda prompt: {"home": {"city": prompt}}
    home = {"$id": "https://example.com/home.json", "type": "object", "properties": {"city": {"type": "string"}}}
    main = {"$id": "https://example.com/main.json", "type": "object", "properties": {"home": {"$ref": home["$id"]}}}
    Path("main.json").write_text(json.dumps(main))
    Path("home.json").write_text(json.dumps(home))
    assert [batch("--schema", "main.json", "--limit", n, output="out.csv").exit_code for n in (1, 2)] == [0, 0]
    assert "home.city" in Path("out.csv").read_text().splitlines()[0].split(",")
    Path("home.json").write_text(json.dumps(home | {"required": ["city"]}))
    assert "(the constraint)" in batch("--schema", "main.json", output="out.csv").stderr


def test_saving_the_input_in_another_encoding_is_no_change():
    batch("--limit", 3)
    Path("in.jsonl").write_text(Path("in.jsonl").read_text(), encoding="utf-16", newline="\r\n")
    assert batch().exit_code == 0
    assert values() == TEXTS


def test_a_deleted_output_starts_again(echo):
    batch()
    Path("out.jsonl").unlink()
    assert batch("--prompt", "{text}!").exit_code == 0
    assert values() == [text + "!" for text in TEXTS]


def test_the_input_is_never_the_output():
    assert batch("--overwrite", output="./in.jsonl").exit_code == 2


def test_retry_runs_only_failed_rows_which_may_be_corrected(echo):
    fail_rows(echo, 1, 4)
    assert batch().exit_code == 3
    corrected = [*TEXTS[:4], "corrected", TEXTS[5]]
    write_input(corrected)
    assert "--retry-failed" in batch().stderr
    assert batch("--retry-failed", "--max-tokens", 99).exit_code == 0
    assert (values(), echo.asked) == (corrected, [TEXTS[1], "corrected"])
    assert batch("--max-tokens", 99).exit_code == 0


@pytest.mark.filterwarnings("ignore:.*fork.*:DeprecationWarning")
@posix_only
def test_a_retry_that_dies_keeps_what_it_did(echo):
    fail_rows(echo, 1, 4)
    if (child := os.fork()) == 0:
        try:
            echo.answer = lambda prompt: os._exit(9) if prompt == TEXTS[4] else prompt
            batch("--retry-failed")
        finally:
            os._exit(1)
    assert os.waitstatus_to_exitcode(os.waitpid(child, 0)[1]) == 9
    assert batch("--retry-failed").exit_code == 0
    assert (values(), echo.asked) == (TEXTS, [TEXTS[4]])


def test_an_output_that_is_open_in_excel_loses_nothing(echo, monkeypatch):
    def refuse(source, target):
        raise PermissionError(13, "Access is denied")

    fail_rows(echo, 1, 4)
    with monkeypatch.context() as windows:
        windows.setattr(Path, "replace", refuse)
        assert "open in another program" in batch("--retry-failed").stderr
    assert batch("--retry-failed").exit_code == 0
    assert values() == TEXTS


@pytest.mark.parametrize(
    ("room", "answer"), [(0, str), (400_000, str), (400_000, len)], ids=["start", "journal", "output"]
)
def test_a_full_disk_loses_nothing(echo, room, answer):
    resource = pytest.importorskip("resource")
    texts = [f"{number} " + "x" * 20_000 for number in range(40)]
    write_input(texts)
    echo.answer = answer
    limits = resource.getrlimit(resource.RLIMIT_FSIZE)
    resource.setrlimit(resource.RLIMIT_FSIZE, (room, limits[1]))
    try:
        result = batch()
    finally:
        resource.setrlimit(resource.RLIMIT_FSIZE, limits)
    assert result.exit_code == 1
    assert "make room" in result.stderr
    assert batch().exit_code == 0
    assert values() == list(map(answer, texts))
    assert len(echo.asked) <= len(texts) + 1


def test_two_runs_cannot_share_an_output():
    with contextlib.closing(Journal(Path("out.jsonl.progress"))):
        assert "another run" in batch("--overwrite").stderr


def test_a_newer_or_foreign_journal_is_left_alone():
    batch("--limit", 1)
    with contextlib.closing(sqlite3.connect("out.jsonl.progress")) as database:
        database.execute("PRAGMA user_version = 4")
    assert "newer localgen" in batch().stderr
    Path("out.jsonl.progress").write_text("my own notes on progress")
    assert "not the journal" in batch("--overwrite").stderr
    assert Path("out.jsonl.progress").read_text() == "my own notes on progress"
