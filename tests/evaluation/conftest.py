import contextlib
import json
from dataclasses import replace

import pytest

import localgen
from localgen.store.fingerprints import fingerprint


class ParrotModel(contextlib.nullcontext):
    """Gives the answer and the confidence that a text spells out, as in `row 7 -> ["yes", 0.9]`.

    No real model is wrong on demand. With examples, or under the name "second", it gives the last two instead.
    """

    warnings = ()
    context = 100

    def __init__(self, path, asked):
        super().__init__(self)
        self.name, self.path, self.asked = path.stem, path, asked
        self.vocabulary = localgen.Vocabulary([bytes([byte]) for byte in range(256)] + [b""], end_tokens=[256])

    @property
    def fingerprint(self):
        return fingerprint(self.path)

    def stream_many(self, prompts, constraint, **options):
        for prompt in prompts:
            text = getattr(prompt, "text", prompt)
            if "interrupt" in text and text not in self.asked:
                self.asked.append(text)
                raise KeyboardInterrupt
            self.asked.append(text)
            if "->" not in text:
                yield localgen.GenerationError("too long")
                continue
            said = json.loads(text.partition("->")[2])
            value, odds = said[-2:] if options.get("examples") or self.name == "second" else said[:2]
            odds = odds if isinstance(odds, dict) else {"": odds}
            yield localgen.Result("", value, "complete", (), localgen.Usage(), 0, confidence=odds)

    extract_many = stream_many

    def classify_many(self, prompts, labels, **options):
        for result in self.stream_many(prompts, None, **options):
            if not isinstance(result, Exception):
                chosen, odds = result.value if options.get("multiple") else [result.value], result.confidence[""]
                result = replace(result, value={label: odds if label in chosen else 0.0 for label in labels})
            yield result


@pytest.fixture
def parrot(tmp_path, monkeypatch):
    """Makes the command line load parrots, and gives one."""
    asked = []

    def load(name=None, **options):
        path = tmp_path / f"{name or 'first'}.model"
        path.write_text(path.stem)
        return ParrotModel(path, asked)

    monkeypatch.setattr(localgen, "load", load)
    monkeypatch.setattr(localgen.models, "show", lambda name: None)
    monkeypatch.chdir(tmp_path)
    return load()
