"""The table of kinds agrees with the functions, and with everything else that lists the kinds."""

import inspect

import pytest

import localgen
from localgen.prompting.describe import DESCRIBERS

KINDS = localgen.constraint_kinds()


@pytest.mark.parametrize("name", KINDS)
def test_a_kind_lists_the_options_of_its_function(name):
    _, *options = inspect.signature(getattr(localgen, name)).parameters
    assert list(KINDS[name].options) == [option for option in options if option != "encoding"]


@pytest.mark.parametrize("name", KINDS)
def test_a_kind_builds_from_a_text_and_from_a_file(name, tmp_path):
    entry = next(entry for entry in localgen.library().values() if entry.kind == name)
    path = tmp_path / f"saved{KINDS[name].suffixes[0]}"
    path.write_text(entry.source + "\n", encoding="utf-8-sig", newline="\r\n")
    for constraint in map(KINDS[name].build, (path, entry.constraint().source)):
        assert constraint.kind == name
        assert all(map(constraint.accepts, entry.accepted))
        assert not any(map(constraint.accepts, entry.rejected))


def test_every_kind_can_be_described_to_the_model():
    assert DESCRIBERS.keys() == KINDS.keys()
