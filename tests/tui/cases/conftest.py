from pathlib import Path

import pytest

import localgen
from localgen_tui.session.cases.casebook import Casebook
from localgen_tui.session.cases.loop import TeachingLoop
from localgen_tui.session.session import Session
from localgen_tui.session.spec import ConstraintText
from tests.tui.cases.reader import Reader


@pytest.fixture
def reader(script, monkeypatch):
    reader = Reader()

    def load(name, **options):
        model = script.load(name, **options)
        model.path, model.fingerprint, model.extract_many, model._fit = __file__, name, reader.extract_many, reader.fit
        model._gives_states = lambda: reader.has_states
        return model

    monkeypatch.setattr(localgen, "load", load)
    return reader


@pytest.fixture
def new_book():
    """Each call is another launch. None is closed until the test ends, as after a crash."""
    books = []

    def launch(source="name?, city?", kind="json_schema", **spec):
        session = Session(Path("data/workbench.sqlite").absolute())
        session.worksheets.edit(constraint=ConstraintText(kind, source), **{"model": "small", **spec})
        books.append(Casebook(session, Path("data").absolute()))
        books[-1].loop = TeachingLoop(books[-1])
        return books[-1]

    yield launch
    for book in books:
        book.store.close()
        book.session.close()
