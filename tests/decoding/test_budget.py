"""Every constrained answer is whole, whatever the model wants and however few tokens it has."""

import ast
import re

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import localgen
from tests.answers import check, favour, ids, never_end, object_of, token_of

NOTES = object_of(notes={"type": "array", "items": {"type": "string"}, "minItems": 2}, done={"type": "boolean"})
TREE = {**object_of(value={"type": "number"}, children={"type": "array", "items": {"$ref": "#"}})}
HOSTILE = {
    "blanks": (" ", "\n"),
    "items": (",", '"', "1"),
    "digits": ("7",),
    "nesting": ("[", "{", "(", "1"),
    "escapes": ("\\", "u"),
}


def budgeted(model, constraint, budget, **options):
    """The result, or None where the budget was refused for a good reason."""
    try:
        result = model.generate("Write a lot.", constraint, max_tokens=budget, show_schema=False, **options)
    except localgen.TooLongError as error:
        assert (error.part, error.available) == ("answer", budget)
        assert budget < error.needed <= len(constraint.example().encode())
        assert f"needs {error.needed} tokens" in str(error)
        return None
    assert len(result.tokens) <= budget
    assert result.finish_reason in ("complete", "shortened")
    return result


@pytest.mark.parametrize("hostile", HOSTILE)
@pytest.mark.parametrize(("schema", "whitespace"), [(NOTES, "inline"), (NOTES, "flexible"), (TREE, "indent")])
def test_a_schema_is_met_at_every_budget(tiny, schema, whitespace, hostile):
    constraint = localgen.json_schema(schema, whitespace=whitespace)
    bias = favour(tiny, *HOSTILE[hostile])
    results = [budgeted(tiny, constraint, budget, logit_bias=bias) for budget in range(1, 61)]
    refused = results.count(None)
    assert 0 < refused < 50
    for result in results[refused:]:
        check(result, schema)


@settings(max_examples=80, deadline=None, derandomize=True)
@given(budget=st.integers(1, 50), seed=st.integers(0, 1000), hostile=st.sampled_from(sorted(HOSTILE)))
def test_regexes_and_grammars_are_met_at_every_budget(tiny, budget, seed, hostile):
    options = {"logit_bias": favour(tiny, *HOSTILE[hostile]) | never_end(tiny), "temperature": 1, "seed": seed}
    pattern = r"\d+(, *\d+)* (é|end)"
    if result := budgeted(tiny, localgen.regex(pattern), budget, **options):
        assert re.fullmatch(pattern, result.text, re.ASCII)
    sums = localgen.grammar('root ::= term ("+" term)*\nterm ::= [1-9]+ | "(" root ")"')
    ast.parse(budgeted(tiny, sums, budget, **options).text)


def test_nothing_is_steered_while_the_answer_fits(tiny, script):
    text = '{"notes": ["the one", "two"], "done": true}'
    script(tiny, text)
    roomy = tiny.generate("", NOTES)
    assert (roomy.text, roomy.finish_reason) == (text, "complete")
    exact = tiny.generate("", NOTES, max_tokens=len(roomy.tokens))
    assert (exact.text, exact.finish_reason) == (text, "complete")
    short = tiny.generate("", NOTES, max_tokens=len(roomy.tokens) - 3)
    assert short.finish_reason == "shortened"
    first = next(index for index, token in enumerate(short.tokens) if token.kind == "steered")
    assert first > 5 and ids(short)[:first] == ids(roomy)[:first]


def test_the_budget_is_counted_in_real_tokens(model):
    result = model.generate("Hi", localgen.choice(["international understanding"]), max_tokens=2)
    assert (result.text, result.finish_reason) == ("international understanding", "complete")
    assert result.usage.forward_passes == 0


def test_a_branch_that_could_never_be_finished_is_not_taken(tiny):
    schema = {"type": ["array", "null"], "minItems": 20, "items": {"type": "string", "minLength": 100_000}}
    result = tiny.generate("", schema, logit_bias=favour(tiny, "["))
    assert (result.text, result.finish_reason) == ("null", "shortened")


def test_blanks_are_capped_and_nothing_follows_the_document(tiny):
    schema = object_of(ok={"type": "boolean"})
    for whitespace, longest in [("inline", 13), ("flexible", 1500)]:
        constraint = localgen.json_schema(schema, whitespace=whitespace)
        result = tiny.generate("", constraint, logit_bias=favour(tiny, " ", "\n"), show_schema=False)
        check(result, schema)
        assert result.finish_reason == "complete"
        assert len(result.text) <= longest and result.text.endswith("}")


def test_an_endless_array_ends_with_the_context(load_tiny):
    model = load_tiny(load={"context": 300})
    schema = {"type": "array", "items": {"type": "string"}}
    result = model.generate("", schema, logit_bias=favour(model, '"', ","), recover=False)
    check(result, schema)
    assert result.finish_reason == "shortened"
    assert 295 <= result.usage.prompt_tokens + len(result.tokens) <= 300


def test_free_text_has_no_small_hidden_limit(load_tiny):
    model = load_tiny(load={"context": 256})
    result = model.generate("x", logit_bias=favour(model, "a"), raw=True)
    assert (result.text, result.finish_reason) == ("a" * 255, "length")


def test_an_open_ended_regex_is_complete_only_if_the_model_ends_it(tiny, script):
    script(tiny, "xyz")
    reasons = [tiny.generate("", localgen.regex("[x-z]+"), max_tokens=budget).finish_reason for budget in (2, 3, 4)]
    assert reasons == ["shortened", "complete", "complete"]


def test_a_long_prompt_is_an_error_with_both_sizes(tiny):
    with pytest.raises(localgen.TooLongError, match=r"3000 tokens.*2048") as caught:
        tiny.generate("#" * 3000, raw=True)
    assert (caught.value.part, caught.value.needed, caught.value.available) == ("prompt", 3000, 2048)
    with pytest.raises(localgen.TooLongError, match="leave 8 of the context's 2048"):
        tiny.generate("#" * 2040, localgen.regex("#{9}"), raw=True)


def test_every_end_token_ends_the_answer_and_only_once_it_is_whole(tiny):
    assert len(tiny.vocabulary.end_tokens) > 1
    for end in tiny.vocabulary.end_tokens:
        result = tiny.generate("", localgen.regex("[a-z]{2,}"), logit_bias={end: 200, token_of(tiny, "q"): 100})
        assert (result.text, result.finish_reason) == ("qq", "complete")
        assert [token.kind for token in result.tokens] == ["overridden"] * 2


def test_the_default_whitespace_keeps_list_items(model):
    schema = {"type": "array", "items": object_of(tool={"type": "string"})}
    result = model.generate("List the tools: saw, drill, clamp", schema, max_tokens=60)
    assert [item["tool"].lower() for item in result.value] == ["saw", "drill", "clamp"]


def test_a_document_deeper_than_json_loads_reads_still_has_its_value(tiny):
    opening = [token_of(tiny, "[")] * 990
    result = tiny.generate("Nest.", {"type": "array"}, prefix=opening, max_tokens=1985, show_schema=False)
    depth, value = 1, result.value
    while isinstance(value, list) and value:
        depth, value = depth + 1, value[0]
    assert depth >= 990
