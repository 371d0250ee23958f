from pathlib import Path

import pytest

import localgen
from localgen_tui.session.cases.casebook import Casebook
from localgen_tui.session.session import Session
from localgen_tui.session.spec import ConstraintText
from tests.tui.cases.reader import Reader


@pytest.fixture
def reader(script, monkeypatch):
    reader = Reader()

    def load(name, **options):
        model = script.load(name, **options)
        model.path, model.extract_many = __file__, reader.extract_many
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
        return books[-1]

    yield launch
    for book in books:
        book.store.close()
        book.session.close()
