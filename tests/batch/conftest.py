import contextlib

import pytest

import localgen
from localgen.store.fingerprints import fingerprint


class EchoModel(contextlib.nullcontext):
    """Answers each prompt with itself, which no real model does on demand. It shows what every row was asked."""

    warnings = ()

    def __init__(self, path):
        super().__init__(self)
        self.path = path
        self.asked = []
        self.answer = lambda prompt: prompt
        self.warn = lambda prompt: ()

    @property
    def fingerprint(self):
        return fingerprint(self.path)

    def stream_many(self, prompts, constraint, **options):
        for prompt in prompts:
            self.asked.append(prompt)
            value = self.answer(prompt)
            result = localgen.Result("", value, "complete", (), localgen.Usage(), 0, answer_warnings=self.warn(prompt))
            yield value if isinstance(value, localgen.LocalgenError) else result


@pytest.fixture
def echo(tmp_path_factory, tmp_path, monkeypatch):
    model = EchoModel(tmp_path_factory.mktemp("model") / "echo.gguf")
    model.path.write_bytes(b"weights")
    monkeypatch.setattr(localgen, "load", lambda **options: model)
    monkeypatch.chdir(tmp_path)
    return model
