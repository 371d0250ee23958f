import pytest

import localgen
from tests.tiny_models import build_model, small_vocabulary
from tests.tools.forms import TEMPLATES


@pytest.fixture(scope="module")
def speaking(tmp_path_factory):
    """Gives the tiny model whose template has a form of `TEMPLATES`."""
    models = {}

    def load(form):
        if form not in models:
            vocabulary = small_vocabulary(["[CALLS]", "[ARGS]"], ["<tool_call>", "</tool_call>", "<think>", "</think>"])
            path = tmp_path_factory.mktemp("tools") / "tiny.gguf"
            build_model(path, vocabulary=vocabulary, chat_template=TEMPLATES[form], context=4096)
            models[form] = localgen.load(path, threads=1)
        return models[form]

    yield load
    for model in models.values():
        model.close()
