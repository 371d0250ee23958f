"""`LogitsProcessor` inside llama-cpp-python's own loop."""

import json

import jsonschema
import llama_cpp
import pytest

import localgen
from localgen.generation.cursor import Cursor
from tests.generation.helpers import PERSON


@pytest.fixture(scope="module")
def llama(model_path):
    opened = llama_cpp.Llama(str(model_path), n_ctx=256, n_threads=1, n_threads_batch=1, verbose=False)
    yield opened
    opened.close()


def complete(llama, processor, prompt, **options):
    processors = llama_cpp.LogitsProcessorList([processor])
    return llama.create_completion(prompt, logits_processor=processors, **{"max_tokens": 60, "seed": 1, **options})


def text_of(completion):
    return completion["choices"][0]["text"]


def test_one_processor_serves_any_sequence_of_calls(llama):
    processor = localgen.LogitsProcessor(localgen.json_schema(PERSON), llama)
    prompt = "Ada is 36. As JSON:\n"
    first = text_of(complete(llama, processor, prompt))
    next(complete(llama, processor, prompt, stream=True))
    complete(llama, processor, prompt, max_tokens=3)
    for later in (prompt, prompt + first, prompt + first + "\nBob is 7:\n"):
        jsonschema.validate(json.loads(text_of(complete(llama, processor, later))), PERSON)
        processor.check()


def test_told_the_budget_it_finishes_in_time(llama):
    schema = {"type": "array", "items": {"type": "string"}, "minItems": 2}
    for budget in (5, 9):
        processor = localgen.LogitsProcessor(localgen.json_schema(schema), llama, max_tokens=budget)
        text = text_of(complete(llama, processor, "All the months, in JSON:", max_tokens=budget, temperature=1.5))
        jsonschema.validate(json.loads(text), schema)
        assert processor.shortened
    with pytest.raises(localgen.TooLongError):
        localgen.LogitsProcessor(localgen.json_schema(schema), llama, max_tokens=1)


@pytest.mark.parametrize("fault", [RuntimeError("broken"), KeyboardInterrupt(), None], ids=repr)
def test_a_failure_ends_the_generation_and_the_next_one_works(llama, monkeypatch, capfd, fault):
    mask, calls = Cursor.mask, []

    def failing(cursor):
        calls.append(cursor)
        if len(calls) == 3 and fault:
            raise fault
        return mask(cursor) * (len(calls) != 3)

    monkeypatch.setattr(Cursor, "mask", failing)
    processor = localgen.LogitsProcessor(localgen.regex(r"\d{5}"), llama)
    text = text_of(complete(llama, processor, "Hello"))
    assert len(text) == 2 and text.isdigit()
    with pytest.raises(type(fault) if fault else localgen.GenerationError):
        processor.check()
    assert len(text_of(complete(llama, processor, "Hello"))) == 5
    processor.check()
    assert capfd.readouterr().err == ""
