import asyncio
import gc
import inspect
import logging

import pytest

import localgen
from tests.tui.scripted import Script


@pytest.hookimpl(tryfirst=True)
def pytest_pyfunc_call(pyfuncitem):
    if not inspect.iscoroutinefunction(test := pyfuncitem.obj):
        return None
    gc.disable()  # Textual makes so many small objects that collecting them during a test slows it.
    try:
        asyncio.run(test(**{name: pyfuncitem.funcargs[name] for name in inspect.signature(test).parameters}))
    finally:
        gc.enable()
    return True


@pytest.fixture(autouse=True)
def bugs(tmp_path, monkeypatch):
    """The workbench survives its own bugs, so a test must look for them in the log."""
    monkeypatch.chdir(tmp_path)
    records = []
    handler = logging.Handler()
    handler.emit = records.append
    logger = logging.getLogger("localgen.workbench")
    logger.addHandler(handler)
    yield records
    logger.removeHandler(handler)
    if records:
        raise records[0].exc_info[1]


@pytest.fixture
def script(monkeypatch):
    """Puts a scripted model, and a store that holds it, in the place of the real ones."""
    script = Script()
    monkeypatch.setattr(localgen, "load", script.load)
    for name in ("list", "show", "path", "default"):
        monkeypatch.setattr(localgen.models, name, getattr(script, name))
    return script
