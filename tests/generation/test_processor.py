"""`LogitsProcessor` inside llama-cpp-python's own loop."""

import contextlib
import json
import re

import jsonschema
import llama_cpp
import pytest

import localgen
from localgen.decoding.budget import BudgetState
from tests.answers import PERSON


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


@pytest.mark.parametrize(("max_tokens", "addition"), [(9, "\n"), (3, ""), (2, ""), (1, "x")])
def test_a_prompt_one_token_longer_than_the_last_seen_starts_a_new_answer(llama, max_tokens, addition):
    processor = localgen.LogitsProcessor(localgen.regex(r"\d{3}"), llama)
    first = text_of(complete(llama, processor, "Code:\n", max_tokens=max_tokens))
    second = text_of(complete(llama, processor, "Code:\n" + first * (max_tokens > 1) + addition))
    processor.check()
    assert len(second) == 3 and second.isdigit()


def test_a_loop_around_sample_writes_one_answer(model_path):
    with contextlib.closing(llama_cpp.Llama(str(model_path), n_ctx=64, n_threads=1, verbose=False)) as llama:
        processor, tokens = localgen.LogitsProcessor(localgen.regex(r"\d-\d-\d"), llama), []
        llama.eval(llama.tokenize(b"Hello"))
        for _ in range(6):
            tokens.append(llama.sample(logits_processor=[processor]))
            llama.eval(tokens[-1:])
        assert re.fullmatch(rb"\d-\d-\d", llama.detokenize(tokens[:5]))
        assert llama.detokenize(tokens[5:]) == b""


def test_a_processor_outside_a_list_masks_too(llama):
    completion = llama("Hello", max_tokens=9, logits_processor=localgen.LogitsProcessor({"enum": [12, 34]}, llama))
    assert text_of(completion) in ("12", "34")
    with pytest.raises(localgen.GenerationError, match=r"must be a llama_cpp\.Llama"):
        localgen.LogitsProcessor(PERSON, "model.gguf")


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
    mask, calls = BudgetState.mask, []

    def failing(cursor):
        calls.append(cursor)
        if len(calls) == 3 and fault:
            raise fault
        return mask(cursor) * (len(calls) != 3)

    monkeypatch.setattr(BudgetState, "mask", failing)
    processor = localgen.LogitsProcessor(localgen.regex(r"\d{5}"), llama)
    text = text_of(complete(llama, processor, "Hello"))
    assert len(text) == 2 and text.isdigit()
    with pytest.raises(type(fault) if fault else localgen.GenerationError):
        processor.check()
    assert len(text_of(complete(llama, processor, "Hello"))) == 5
    processor.check()
    assert capfd.readouterr().err == ""
