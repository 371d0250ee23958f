import contextlib
import json
import os
import re
import signal
import subprocess
import sys

import pytest
from click.testing import CliRunner

import localgen
from localgen.cli import command_line
from localgen.cli.options import ModelChoice
from localgen.cli.run import run as run_command
from tests.cli.commands import child_environment, invoke, start
from tests.platforms import posix_only

PERSON = "Bo Li, 52, lives in Oslo."
ENDLESS = ["Count.", "--regex", "([a-z]{1,9} ){1500}"]


@pytest.fixture
def run(model, monkeypatch):
    monkeypatch.setattr(ModelChoice, "load", lambda choice, **more: contextlib.nullcontext(model))
    return lambda *arguments, **streams: invoke("run", *arguments, **streams)


@pytest.fixture
def start_run(model_path):
    return lambda *arguments, **streams: start("run", "--model", model_path, "--threads", 1, *arguments, **streams)


def test_the_main_job_in_a_pipe_with_an_idle_stdin(start_run):
    with start_run(PERSON, "--schema", "person", stdin=subprocess.PIPE) as process:
        assert process.wait(120) == 0
        assert process.stdout.read() == b'{"name": "Bo Li", "age": 52, "city": "Oslo"}'
        assert b"--no-stdin" in process.stderr.read()


def test_every_generation_option_has_a_flag():
    flags = {parameter.name for parameter in run_command.params}
    assert set(localgen.Options.__annotations__) - flags == {"cancel", "trace_candidates"}  # For top_logprobs.


def test_the_parts_of_a_prompt_arrive_in_order(run, tmp_path):
    (tmp_path / "é.txt").write_text("from\nfile\n", encoding="utf-16", newline="\r\n")
    history = json.dumps([{"role": "user", "content": "first"}, {"role": "assistant", "content": "second"}])
    flags = ["--messages", history, "--system", "zeroth", "--file", tmp_path / "é.txt", "--show-prompt", "-n", 1]
    shown = run("third", *flags, stdin="piped é\r\n".encode("utf-16")).stderr
    assert re.search("zeroth.*first.*second.*third\n\nfrom\nfile\n\npiped é<", shown, re.DOTALL)


def test_a_message_is_continued_and_the_template_gets_variables(run):
    begun = json.dumps([{"role": "user", "content": "Name?"}, {"role": "assistant", "content": '"Ad'}])
    flags = ["--messages", begun, "--continue-message", "--schema", '{"enum": ["Bo", "Ada"]}']
    assert json.loads(run(*flags).stdout) == "Ada"
    assert "cannot set 'messages'" in run("Hi", "--template-variable", "messages=[]").stderr
    assert "a name and a value" in run("Hi", "--template-variable", "low").stderr


def test_raw_text_and_a_stop_string(run):
    assert run("1, 2, 3,", "--raw", "-t", 0, "--stop", " 6", "-n", 20).stdout == " 4, 5,"


def test_a_shortened_answer_is_valid_and_says_so(run):
    result = run("Write a long story.", "--schema", '{"type": "string"}', "--max-tokens", 4)
    assert isinstance(json.loads(result.stdout), str)
    assert (result.exit_code, "shortened" in result.stderr) == (0, True)


def test_reports_stay_off_stdout(run):
    result = run(PERSON, "--regex", "Age: [0-9]{2}", "--trace", "--stats", "--seed", 77)
    assert re.fullmatch("Age: [0-9]{2}", result.stdout)
    assert all(word in result.stderr for word in ("forced", "logprob", "confidence", "tokens/s", "77"))


def test_several_answers(run):
    beams = [json.loads(line) for line in run(PERSON, "-r", "[0-9]{2}", "--beams", 3, "--jsonl").stdout.splitlines()]
    assert len({beam["text"] for beam in beams}) == 3
    assert beams[0]["score"] >= beams[1]["score"] >= beams[2]["score"]
    assert re.fullmatch("([0-9]{2}\n){2}", run(PERSON, "-r", "[0-9]{2}", "--samples", 2).stdout)
    odds = json.loads(run("Ada lives in London. Where does Ada live?", "-c", "London,Paris", "--classify").stdout)
    assert odds["London"] > odds["Paris"] == pytest.approx(1 - odds["London"])


@posix_only
def test_a_pipe_gets_escape_codes_and_a_terminal_does_not(run, start_run):
    hostile = "a\x1b]0;title\x07\x9b2J\rb"
    flags = ["Hi", "--choice", hostile, "--choice", hostile, "--no-show-schema"]
    assert run(*flags).stdout_bytes == hostile.encode()
    screen, terminal = os.openpty()
    with start_run(*flags, stdout=terminal) as process, open(screen, "rb", buffering=0) as reader:
        assert process.wait(120) == 0
        assert reader.read(1000) == rb"a\u001b]0;title\u0007\u009b2J\u000db" + b"\r\n"
    os.close(terminal)


@pytest.mark.parametrize(("end", "status"), [pytest.param("interrupt", 130, marks=posix_only), ("close", 141)])
def test_it_ends_quietly(start_run, end, status):
    with start_run(*ENDLESS) as process:
        assert process.stdout.read(1)
        process.send_signal(signal.SIGINT) if end == "interrupt" else process.stdout.close()
        assert (process.wait(60), process.stderr.read()) == (status, b"")


@pytest.mark.parametrize(
    ("arguments", "status", "message"),
    [
        ([], 2, "no prompt"),
        (["Hi", "--schema", "person", "-n", 2], 1, "tokens"),
        (["Hi", "--top-p", 7], 1, "from 0 to 1"),
        (["Hi", "--messages", '{"role": "user"}'], 1, "takes a list"),
        (["Hi", "--file", "absent.txt"], 1, "absent.txt: no such file"),
        (["Hi", "--beams", 2, "--samples", 2], 2, "cannot be used together"),
    ],
)
def test_mistakes(run, arguments, status, message):
    result = run(*arguments)
    assert (result.exit_code, result.stdout) == (status, "")
    assert message in result.stderr


def test_help_imports_nothing_heavy():
    for arguments in (["--help"], ["batch", "--help"]):
        command = [sys.executable, "-X", "importtime", "-m", "localgen", *arguments]
        log = subprocess.run(command, env=child_environment(), capture_output=True, text=True, check=True).stderr
        imported = {line.rpartition("|")[2].strip() for line in log.splitlines()}
        assert "click" in imported
        assert not imported & {"llama_cpp", "numpy", "rich", "textual", "huggingface_hub", "yaml", "starlette"}


def test_a_path_or_a_flag_in_place_of_a_command_opens_the_workbench(tmp_path):
    def opened(*arguments):
        calls = []
        result = CliRunner().invoke(command_line, arguments, obj=lambda *given: calls.append(given) or 0)
        return calls[0] if calls else result.output

    assert opened(str(tmp_path), "-m", "big") == (tmp_path, "big", {})
    assert opened("--threads", "1") == (None, None, {"threads": 1})
    assert "No such command or file 'absent.csv'" in opened("absent.csv")
    assert "--threads goes after the command" in opened("--threads", "1", "run", "Hello")


def test_the_workbench_needs_a_terminal():
    with start() as process:
        assert process.wait(60) == 1
        assert b"needs a terminal" in process.stderr.read()
