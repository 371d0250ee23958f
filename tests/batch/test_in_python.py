from pathlib import Path

import pytest

import localgen
from localgen.batch import run_batch
from tests.cli.commands import invoke


def test_a_job_started_in_python_is_the_commands_job(echo):
    Path("in.csv").write_text("id,body\n1,a\n2,\n3,c\n")
    task = localgen.Task(method="generate", prompt="Say {body}")
    counts = run_batch(echo, task, Path("in.csv"), "out.csv", limit=2, keep=["id"])
    assert counts.rows == {"complete": 1, "failed": 1}
    assert counts.first_failure == "row 2: there is nothing in 'body'"
    for output in ("out.csv", "whole.csv"):
        invoke("batch", "in.csv", "-o", output, "--prompt", "Say {body}", "--keep", "id")
    assert echo.asked == ["Say a", "Say c", "Say a", "Say c"]
    assert Path("out.csv").read_text() == Path("whole.csv").read_text()


def test_the_input_is_never_replaced(echo):
    Path("in.csv").write_text("text\na\n")
    with pytest.raises(localgen.InputError, match="output is the input"):
        run_batch(echo, localgen.Task(method="generate"), "in.csv", "in.csv", overwrite=True)


@pytest.mark.parametrize(("prompt", "count"), [("", 1), ("{file}", 0)])
def test_names_of_files_are_not_taken_for_texts_in_silence(echo, prompt, count):
    Path("in.csv").write_text("id,file\n1,a.pdf\n")
    counts = run_batch(echo, localgen.Task(method="generate", prompt=prompt), "in.csv", "out.csv")
    assert len(counts.input_warnings) == count
