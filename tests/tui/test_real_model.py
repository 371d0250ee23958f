import asyncio
import contextlib
import json
import os
import re
import select
import subprocess
import sys
import time

import jsonschema
import pytest

import localgen
from localgen_tui.session.model_host import ModelHost
from localgen_tui.session.run import TracedRun
from localgen_tui.session.spec import ConstraintText, RunSpec
from localgen_tui.session.stored import dump_run, load_run
from localgen_tui.terminal import log_file
from tests.platforms import posix_only
from tests.tui.driving import PATIENCE_SECONDS, workbench


@posix_only
async def test_run_branch_rerun_and_copy_on_the_real_model(model_path, monkeypatch):
    monkeypatch.setenv("LOCALGEN_MODEL", str(model_path))
    schema = json.loads(localgen.library()["person"].source)
    async with workbench() as user:
        await user.press("f9")
        for name, value in {"threads": "1", "temperature": "0.8", "max_tokens": "40"}.items():
            await user.fill(f"#{name}", value)
        await user.press("enter")
        first = await user.run()
        jsonschema.validate(json.loads(first.text), schema)
        await user.sees("% forced", "Before the mask", "3 fields")

        position = next(index for index, token in enumerate(first.tokens) if len(token.trace.after) > 3)
        rank, other = next(
            (rank, one)
            for rank, one in enumerate(first.tokens[position].trace.after, 1)
            if one.id != first.tokens[position].id
        )
        await user.click("#tokens")
        branch = await user.run("home", *["right"] * position, str(rank))
        assert branch.tokens[:position] == first.tokens[:position]
        assert branch.tokens[position].id == other.id
        jsonschema.validate(json.loads(branch.text), schema)

        await user.command("Copy as command")
        await user.until(lambda: user.app.clipboard)
        environment = {**os.environ, "PYTHONPATH": os.pathsep.join(sys.path)}
        pasted = await asyncio.to_thread(subprocess.check_output, user.app.clipboard, shell=True, env=environment)
        assert pasted.decode() == branch.text

        await user.press("f8", "down", "ctrl+r")
        await user.until(lambda: len(user.session.storage.search()) == 3)
        assert user.session.runner.shown.tokens == first.tokens


async def test_an_end_token_can_be_picked_too(model):
    host = ModelHost()
    host._load = lambda *_: model
    first = TracedRun(RunSpec(ConstraintText("regex", "[a-z ]{1,12}"), "Say hi.", settings={"show_schema": False}))
    await host.generate(first)
    ended = first.branch(1, min(model.vocabulary.end_tokens))
    await host.generate(ended)
    assert (ended.text, ended.ending) == (first.tokens[0].text, "complete")
    assert load_run(dump_run(ended)).spec == ended.spec


NOISY_START = """
import os, sys, localgen, localgen_tui
load = localgen.load
def noisy_load(*arguments, **options):
    os.write(1, b"native noise"), os.write(2, b"native noise")
    return load(*arguments, **options)
localgen.load = noisy_load
sys.exit(localgen_tui.main())
"""


def test_in_a_terminal_nothing_else_writes_on_the_screen(model_path):
    pty = pytest.importorskip("pty")
    environment = {**os.environ, "PYTHONPATH": os.pathsep.join(sys.path), "LOCALGEN_MODEL": str(model_path)}
    ours, theirs = pty.openpty()
    streams = dict.fromkeys(("stdin", "stdout", "stderr"), theirs)
    process = subprocess.Popen([sys.executable, "-c", NOISY_START], env=environment, **streams)
    os.close(theirs)
    screen, deadline, loaded = b"", time.monotonic() + PATIENCE_SECONDS, "●".encode()
    try:
        with contextlib.suppress(OSError):  # How Linux reports that the other side has closed.
            while process.poll() is None and time.monotonic() < deadline:
                was_loaded = loaded in screen
                screen += os.read(ours, 65536) if select.select([ours], [], [], 0.1)[0] else b""
                if loaded in screen and not was_loaded:
                    os.write(ours, b"\x11")  # ctrl+q
        assert loaded in screen, re.sub(rb"\x1b\[[^a-zA-Z]*.", b"", screen).decode(errors="replace")[-3000:]
        assert process.wait(PATIENCE_SECONDS) == 0
    finally:
        process.kill()
        os.close(ours)
    assert b"Library" in screen
    assert b"native noise" not in screen and b"llama_" not in screen
    assert log_file().read_text().count("native noise") == 2
