"""`localgen serve` as an app would start it."""

import contextlib
import os
import re
import signal
import subprocess
import sys
from pathlib import Path

import pytest
from click.testing import CliRunner

import localgen
from localgen import server
from localgen.cli import command_line
from tests.server.serving import Site

ROOT = Path(__file__).resolve().parents[2]
PARENT = "import subprocess, sys; print(subprocess.Popen(sys.argv[1:]).pid, flush=True); sys.stdin.read()"


def command(model_path, *flags):
    return [sys.executable, "-m", "localgen", "serve", f"--model={model_path}", "--threads=1", "--port=0", *flags]


@contextlib.contextmanager
def started(arguments, **environment):
    pipes = dict.fromkeys(("stdin", "stdout", "stderr"), subprocess.PIPE)
    with subprocess.Popen(arguments, cwd=ROOT, env=os.environ | environment, text=True, **pipes) as process:
        try:
            yield process
        finally:
            process.kill()


@pytest.mark.skipif(sys.platform == "win32", reason="sends SIGINT")
def test_prints_its_url_answers_and_stops_on_ctrl_c(model_path):
    with started(command(model_path, "--alias=helper", "--idle-timeout=0.05"), LOCALGEN_API_KEY="sesame") as process:
        url = process.stdout.readline().strip()
        assert re.fullmatch(r"http://127\.0\.0\.1:\d+/v1", url)
        site = Site(url)
        assert site.send("GET", "/health").status == 401
        site.client.api_key = "sesame"
        assert site.chat(max_tokens=1).model == "helper"
        process.send_signal(signal.SIGINT)
        output, errors = process.communicate(timeout=60)
    assert (process.returncode, output, len(errors.splitlines())) == (130, "", 1)


def test_exits_when_its_parent_is_killed(model_path):
    with started([sys.executable, "-c", PARENT, *command(model_path, "--exit-with-parent")]) as parent:
        pid = int(parent.stdout.readline())
        try:
            assert Site(parent.stdout.readline().strip()).requests() == 0
            parent.kill()
            _, errors = parent.communicate(timeout=60)  # The pipes close only when the server has gone too.
        except BaseException:
            os.kill(pid, signal.SIGTERM)
            raise
    assert "Traceback" not in errors


def test_never_serves_a_parent_that_has_already_gone(model_path):
    with subprocess.Popen([sys.executable, "-c", ""]) as gone:
        pass
    done = subprocess.run(command(model_path, f"--parent-pid={gone.pid}"), cwd=ROOT, capture_output=True, timeout=60)
    assert (done.returncode, done.stdout) == (0, b"")


def test_another_address_without_a_key_is_refused_before_listening(monkeypatch):
    monkeypatch.delenv("LOCALGEN_API_KEY", raising=False)
    monkeypatch.setattr(server, "listen", lambda *_: pytest.fail("it tried to listen"))
    result = CliRunner().invoke(command_line, ["serve", "--host=0.0.0.0"])
    assert result.exit_code == 1
    assert "needs an API key" in result.stderr


def test_a_port_in_use_is_reported_before_the_model_loads():
    with server.listen("127.0.0.1", 0) as taken:
        result = CliRunner().invoke(command_line, ["serve", f"--port={taken.getsockname()[1]}", "--model=absent"])
    assert result.exit_code == 1
    assert "--port 0" in result.stderr


def test_a_missing_extra_is_explained(monkeypatch):
    monkeypatch.delattr(localgen, "server")
    for name in [name for name in sys.modules if name.startswith("localgen.server")]:
        monkeypatch.delitem(sys.modules, name)
    monkeypatch.setitem(sys.modules, "uvicorn", None)
    result = CliRunner().invoke(command_line, ["serve", "--port=0"])
    assert result.exit_code == 1
    assert "localgen[serve]" in result.stderr
