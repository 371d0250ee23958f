"""Constrained generation, end to end, on random-weight models of every kind."""

import json
import re

import jsonschema
import pytest

import localgen
from tests.store.checkpoints import build_checkpoint
from tests.tiny_models import ARCHITECTURES, GENERATIVE_VOCABULARIES, WINDOW, build_model

SCHEMA = {
    "type": "object",
    "properties": {
        "name": {"type": "string", "maxLength": 12},
        "sky": {"enum": ["晴れ", "дождь", "brouillard givré"]},
        "scores": {"type": "array", "items": {"type": "integer", "minimum": -5, "maximum": 500}, "minItems": 2},
    },
    "required": ["name", "sky", "scores"],
    "additionalProperties": False,
}
PATTERN = "(Red|Blue) [a-zé🦀]{3,8}"
PROMPT = "Tell of the weather, the name and the scores."


def assert_generates(path):
    """The prompts repeat and then diverge, so that the cache is reused and cut back."""
    with localgen.load(path, threads=1, context=512) as model:
        for seed, prompt in enumerate([PROMPT, PROMPT, PROMPT[:25] + "sky."]):
            result = model.generate(prompt, localgen.json_schema(SCHEMA), max_tokens=80, temperature=1, seed=seed)
            assert result.finish_reason in ("complete", "shortened") and len(result.tokens) > WINDOW
            assert result.value == json.loads(result.text)
            jsonschema.validate(result.value, SCHEMA)
        result = model.generate(PROMPT, localgen.regex(PATTERN), max_tokens=40, temperature=1, seed=0)
        assert re.fullmatch(PATTERN, result.text)


@pytest.mark.parametrize("name", GENERATIVE_VOCABULARIES)
def test_vocabularies(corpus, tmp_path, name):
    path = build_model(tmp_path / "model.gguf", vocabulary=corpus / "vocab" / f"{name}.gguf")
    assert_generates(path)
    path.unlink()


@pytest.mark.parametrize("architecture", ARCHITECTURES)
def test_architectures(tmp_path, architecture):
    assert_generates(build_model(tmp_path / "model.gguf", architecture))


def test_a_split_model(tmp_path):
    build_model(tmp_path / "model.gguf", split_max_tensors=8)
    assert_generates(tmp_path / "model-00002-of-00003.gguf")


def test_an_imported_sentencepiece_model(tmp_path):
    assert_generates(localgen.models.import_model(build_checkpoint(tmp_path / "model"), cache_dir=tmp_path).path)
