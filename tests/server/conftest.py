import pytest

from tests.server.serving import Watched, serving


@pytest.fixture(scope="module")
def _running(model):
    with serving(Watched(model)) as site:
        yield site


@pytest.fixture(scope="module")
def tiny_site(tiny):
    with serving(Watched(tiny)) as site:
        yield site


@pytest.fixture
def site(_running):
    for record in (_running.model.streams, _running.model.options, _running.model.script):
        record.clear()
    return _running
