"""Recovery, on scripted logits: a model that wants to write one of a few texts, each with its probability."""

import itertools
import json
import math
import threading

import numpy as np
import pytest

import localgen
from localgen.runtime.context import Context
from tests.answers import check, ids, object_of

STRING, INTEGER, NUMBER = ({"type": name} for name in ("string", "integer", "number"))
DATE = {"type": "string", "format": "date"}


def array(items, **more):
    return {"type": "array", "items": items, **more}


@pytest.fixture
def wants(on_logits):
    """Scripts the model as a distribution over whole texts. Off them it goes on as if blanks and case did not count."""

    def install(model, texts, on_row=lambda written: None):
        texts = {texts: 1.0} if isinstance(texts, str) else texts
        pieces, end = model.vocabulary.pieces, min(model.vocabulary.end_tokens)
        byte_tokens = {piece[0]: token for token, piece in enumerate(pieces) if len(piece) == 1}

        def rest_of(text, written):
            if text.startswith(written):
                return text[len(written) :]
            for byte in written.lower().translate(None, b" \n"):
                text = text.lstrip()
                if text[:1].lower() != bytes([byte]):
                    return None
                text = text[1:]
            return text.lstrip() if written[-1:].isspace() else text

        def prefer(tokens, row):
            written = b"".join(pieces[token] for token in tokens).rpartition(b"assistant\n")[2]
            rests = [(rest_of(text.encode(), written), chance) for text, chance in texts.items()]
            chances = {}
            for rest, chance in [(rest, chance) for rest, chance in rests if rest is not None] or [(b"", 1)]:
                token = pieces.index(b"null") if rest.startswith(b"null") else byte_tokens[rest[0]] if rest else end
                chances[token] = chances.get(token, 0) + chance
            on_row(written)
            row[:] = -30
            row[byte_tokens[ord("0")]] = -20  # The mask's own favourite, where the model has none that is allowed.
            row[byte_tokens[ord("]")]] = -21
            for token, chance in chances.items():
                row[token] = math.log(chance)

        on_logits(prefer)

    return install


RESPELLED = [
    (object_of(a=array(STRING)), '{"a": [\n  "x",\n  "y"\n]}', '{"a": ["x", "y"]}'),
    (object_of(a=INTEGER), '{"a": 36\n}', '{"a": 36}'),
    (object_of(a=INTEGER), '{"a": 09}', '{"a": 9}'),
    (object_of(a=INTEGER), '{"a": "7"}', '{"a": 7}'),
    (object_of(a=INTEGER), '{"a": 1,250}', '{"a": 1250}'),
    (object_of(a=NUMBER), '{"a": 12,50}', '{"a": 12.50}'),
    (object_of(a=INTEGER, b={"const": 1}), '{"a": 1,250, "b": 1}', '{"a": 1250, "b": 1}'),
    (array(INTEGER), "[1,250,3]", "[1, 250, 3]"),
    (INTEGER, "30 metres", "30"),
    (INTEGER, '{\n"metres": 7}', "7"),
    (localgen.choice(["no", "yes"]), "Yes, it is.", "yes"),
    (localgen.choice(["no", "yes"]), '"yes"', "yes"),
    (localgen.regex(r"\d{4}"), "0042\n", "0042"),
    (localgen.regex(r"\d+"), "00 hours", "00"),
    (localgen.regex(r"[A-Z]{2}\d{3}"), "ab 123", "AB123"),
    (localgen.grammar('root ::= ("- " [a-z]+ "\\n")+'), "- a\n\n- b\n", "- a\n- b\n"),
    (localgen.json_schema(array(INTEGER), whitespace="indent"), "[7, 8]", "[\n  7,\n  8\n]"),
]


@pytest.mark.parametrize(("constraint", "wanted", "expected"), RESPELLED, ids=[row[1] for row in RESPELLED])
def test_the_models_own_spelling_arrives_as_the_one_asked_for(tiny, wants, constraint, wanted, expected):
    wants(tiny, wanted)
    result = tiny.generate("", constraint, max_tokens=60)
    assert (result.text, result.finish_reason, result.warnings) == (expected, "complete", ())
    assert tiny.generate("", constraint, max_tokens=60, prefix=ids(result)).text == expected


@pytest.mark.parametrize("architecture", ["llama", "recurrent"])
def test_the_model_reads_its_own_line_breaks_which_the_answer_lacks(load_tiny, wants, architecture):
    value = {"a": [{"b": 1, "c": "x"}, {"b": 22, "c": "y z"}], "d": True}
    schema = object_of(a=array(object_of(b=INTEGER, c=STRING)), d={"type": "boolean"})
    model, read = load_tiny(architecture), []
    wants(model, json.dumps(value, indent=1), read.append)
    result = model.generate("", schema, trace=True, confidence=True, speculate=False)
    assert (result.text, result.warnings) == (json.dumps(value), ())
    assert max(read, key=len).startswith(json.dumps(value, indent=1).encode()[:-6])
    assert all(token.trace for token in result.tokens) and result.confidence[""] > 0.99


def test_its_own_line_breaks_never_overfill_the_context(load_tiny, wants):
    model = load_tiny(load={"context": 400})
    wants(model, json.dumps(list(range(200)), indent=1))
    result = model.generate("", array(INTEGER))
    assert result.finish_reason == "shortened" and result.value[:60] == list(range(60))
    assert result.usage.prompt_tokens + len(result.tokens) > 390


def test_it_can_be_turned_off(tiny, wants):
    wants(tiny, '{"a": [\n  "x"]}')
    assert tiny.generate("", object_of(a=array(STRING)), recover=False).value == {"a": []}


def test_a_temperature_gives_the_models_own_distribution_respelled(tiny, wants):
    wants(tiny, {"Yes": 0.7, "No": 0.3})
    results = tiny.samples("", localgen.choice(["yes", "no"]), count=200, seed=0, temperature=1)
    assert 115 <= sum(result.text == "yes" for result in results) <= 165


STEPPED_BACK = [
    (localgen.choice(["GB", "DE", "FR"]), {"Germany": 0.6, "DE": 0.39, "GB": 0.01}, "DE"),
    (localgen.regex(r"\d{4}-\d\d"), {"02.2025": 0.6, "2025-02": 0.4}, "2025-02"),
    (localgen.grammar('root ::= "(" [a-z]+ ")"'), {"(f[x])": 0.6, "(g)": 0.4}, "(g)"),
    (object_of(a=DATE), {'{"a": "04.02.2025"}': 0.6, '{"a": "2025-02-04"}': 0.4}, '{"a": "2025-02-04"}'),
]


@pytest.mark.parametrize("architecture", ["llama", "recurrent", "hybrid", "sliding-window"])
@pytest.mark.parametrize(("constraint", "texts", "expected"), STEPPED_BACK, ids=[row[2] for row in STEPPED_BACK])
def test_a_choice_that_leads_nowhere_is_taken_back_before_it_is_streamed(
    load_tiny, wants, architecture, constraint, texts, expected
):
    model = load_tiny(architecture)
    wants(model, texts)
    assert model.generate("", constraint, recover=False, max_tokens=40).text != expected
    with model.stream("", constraint, trace=True) as stream:
        assert "".join(event.text for event in stream) == stream.result.text == expected
    (turn,) = [token for token in stream.result.tokens if token.wanted and token.kind == "overridden"]
    assert turn.wanted in next(iter(texts)) and turn.trace.before[0].id != turn.id


def test_a_look_at_the_models_wish_does_not_make_a_recurrent_model_read_its_prompt_again(load_tiny, wants, monkeypatch):
    model, forward, read = load_tiny("recurrent"), Context.forward, []
    wants(model, '{"a": 36\n}')
    monkeypatch.setattr(Context, "forward", lambda self, segments: read.extend(segments) or forward(self, segments))
    assert model.generate("", object_of(a=INTEGER, b=INTEGER)).value["a"] == 36
    assert [segment.start for segment in read].count(0) == 1


def test_a_conflict_is_not_dodged_by_changing_an_earlier_value_or_writing_null(tiny, wants):
    schema = object_of(a={"enum": [1, 2]}, b={"anyOf": [DATE, {"type": "null"}]})
    wants(tiny, {'{"a": 1, "b": "04.02"}': 0.5, '{"a": 1, "b": null}': 0.2, '{"a": 2, "b": "2025-02-04"}': 0.3})
    result = tiny.generate("", schema)
    assert result.value["a"] == 1 and result.value["b"] is not None
    assert [warning[:3] for warning in result.warnings] == ["/b:"]


OVERRULED = [
    (INTEGER, "19.99", 19, '"19.9…"'),
    (INTEGER | {"maximum": 99}, "180", 18, '"180…"'),
    (INTEGER | {"minimum": 0}, "-5", 0, '"-…"'),
    (INTEGER, "null", 0, "null"),
    (NUMBER, "true", 0, '"t…"'),
    (NUMBER, "1,00,000", 1, "1,00,0"),
    (NUMBER, "1.250,50", 1.25, "1.250,50"),
    (STRING | {"maxLength": 10}, '"one two three"', "one two", '"one two thr…"'),
    (array(INTEGER, maxItems=2), "[1, 2, 3]", [1, 2], "go on with the list"),
    (array(INTEGER, minItems=2), "[1]", [1, 0], "end the list sooner"),
    (array(STRING, uniqueItems=True), '["a", "b", "a", "b"]', ["a", "b"], "repeat"),
]


@pytest.mark.parametrize(("schema", "wanted", "value", "said"), OVERRULED, ids=[row[1] for row in OVERRULED])
def test_an_overruled_value_is_named_with_what_the_model_wanted(tiny, wants, schema, wanted, value, said):
    wants(tiny, f'{{"ok": 5, "a/b": {wanted}}}')
    result = tiny.generate("", object_of(ok=INTEGER, **{"a/b": schema}), confidence=True)
    assert (result.value, result.finish_reason) == ({"ok": 5, "a/b": value}, "complete")
    (warning,) = result.answer_warnings
    assert warning.startswith("/a~1b: ") and said in warning and result.warnings == (warning,)
    assert result.confidence["/a~1b"] < 0.01 < 0.99 < result.confidence["/ok"]


def test_a_fraction_is_cut_where_an_integer_may_be_spelled_with_a_point(tiny, wants):
    wants(tiny, {"22.8": 0.9, "228": 0.1})
    result = tiny.generate("", localgen.json_schema(INTEGER, whitespace="flexible"))
    assert result.value == 22 and "22.8" in result.answer_warnings[0]


def test_it_ends_when_the_budget_forbids_the_way_that_it_keeps_choosing(tiny, wants):
    wants(tiny, '{"a": [\n  "x",\n  "y"\n], "b": 0009}')
    schema = object_of(a=array(STRING), b=INTEGER)
    for budget in range(13, 26):
        check(tiny.generate("", schema, max_tokens=budget), schema)


@pytest.mark.parametrize(
    ("constraint", "texts", "expected"),
    [
        (localgen.choice(["yes", "no"]), {"Note that": 0.55, "yes": 0.45}, "yes"),
        (localgen.choice(["A", "B", "C"]), {"a good one": 0.55, "C": 0.45}, "C"),
        ({"type": "boolean"}, {'"the answer"': 0.55, "false": 0.45}, "false"),
        (NUMBER, {"3,141": 0.55, "3.141": 0.45}, "3.141"),
        (array(STRING), {"[None]": 0.55, "[]": 0.45}, "[]"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_a_text_that_only_starts_like_an_allowed_one_does_not_beat_its_rival(tiny, wants, constraint, texts, expected):
    wants(tiny, texts)
    assert tiny.generate("", constraint).text == expected


def test_a_quotation_inside_a_string_does_not_close_it(tiny, on_logits):
    pieces = tiny.vocabulary.pieces

    def copy(tokens, row):
        written = b"".join(pieces[token] for token in tokens).rpartition(b"assistant\n")[2].replace(b"\\", b"")
        row[pieces.index(b'{"a": "he said "hi" to me"} '[len(written) :][:1] or b" ")] = 100

    on_logits(copy)
    assert tiny.generate("", object_of(a=STRING), max_tokens=40).value == {"a": 'he said "hi" to me'}


def test_a_skipped_key_is_not_put_back_with_a_made_up_value_or_beyond_the_budget(tiny, wants):
    schema = object_of(end=STRING, start=STRING) | {"required": ["start"]}
    wants(tiny, '{"start": "3", "end": null}')
    assert tiny.generate("", schema).value == {"start": "3"}
    wants(tiny, '{"start": "3", "end": "9"}')
    for budget in range(14, 26):
        assert tiny.generate("", schema, max_tokens=budget).value in ({"start": "3"}, {"start": "3", "end": "9"})


def test_it_ends_when_the_way_out_of_a_loop_is_banned(tiny, wants):
    wants(tiny, json.dumps(["again"] * 100))
    banned = {token: -math.inf for token, piece in enumerate(tiny.vocabulary.pieces) if b"]" in piece}
    check(tiny.generate("", array(STRING), logit_bias=banned, max_tokens=200), array(STRING))


def test_a_key_that_the_schema_lacks_is_no_alarm(tiny, wants):
    wants(tiny, '{"a": "x y", "more": 1}')
    result = tiny.generate("", object_of(a=STRING), confidence=True)
    assert (result.value, result.warnings) == ({"a": "x y"}, ())
    assert result.confidence["/a"] > 0.99


@pytest.mark.parametrize("last", ["", ', "c": 3'])
def test_a_skipped_key_is_put_back_in_its_place(tiny, wants, last):
    schema = object_of(end=STRING, start=STRING, **({"c": INTEGER} if last else {})) | {
        "required": ["start", "c"][: 1 + bool(last)]
    }
    wants(tiny, {f'{{"start": "3", "end": "9"{last}}}': 0.99, f'{{"end": "9", "start": "3"{last}}}': 0.01})
    result = tiny.generate("", schema)
    assert (result.text, result.warnings) == (f'{{"end": "9", "start": "3"{last}}}', ())


def test_a_key_that_was_skipped_too_long_ago_is_warned_of(tiny, wants):
    long = " ".join(map(str, range(40)))
    wants(tiny, json.dumps({"start": long, "end": "9"}))
    result = tiny.generate("", object_of(end=STRING, start=STRING) | {"required": []})
    assert result.value == {"start": long}
    assert 'wanted to add "end"' in result.answer_warnings[0]


@pytest.mark.parametrize("path", [r"D:\Data\app.log", r"C:\temp\new\b.txt"])
def test_backslashes_that_are_copied_as_they_stand_are_escaped(tiny, on_logits, path):
    pieces = tiny.vocabulary.pieces

    def copy(tokens, row):
        written = b"".join(pieces[token] for token in tokens).rpartition(b"assistant\n")[2].replace(b"\\\\", b"\\")
        row[pieces.index(f'"{path}" '.encode()[len(written) :][:1] or b" ")] = 100

    on_logits(copy)
    assert tiny.generate(f"It is in {path} now", STRING, max_tokens=40).value == path


LOOPS = [
    (array(STRING), json.dumps(["x", "a", "b"] + ["a", "b"] * 200), ["x", "a", "b"]),
    (array(array(INTEGER)), json.dumps([[1], *[[2, 3]] * 200]), [[1], [2, 3]]),
    (array(INTEGER, minItems=3), json.dumps([7] * 400), [7, 7, 7]),
]


@pytest.mark.parametrize(("schema", "wanted", "value"), LOOPS, ids=["cycle", "nested", "minItems"])
def test_a_list_that_loops_ends_before_its_repeats(tiny, wants, schema, wanted, value):
    wants(tiny, wanted)
    with tiny.stream("", schema) as stream:
        assert json.loads("".join(event.text for event in stream)) == value
    assert stream.result.finish_reason == "complete"
    assert "repeat" in stream.result.answer_warnings[0]


@pytest.mark.parametrize(
    ("constraint", "quote"),
    [(STRING, '"'), (localgen.regex("[a-z ]+"), ""), (localgen.grammar('root ::= [a-z ]+ "."'), "")],
)
def test_a_text_that_loops_ends_soon(tiny, wants, constraint, quote):
    wants(tiny, quote + "so " + "on and " * 200)
    result = tiny.generate("Write a 200 word story.", constraint)
    assert len(result.text) < 120 and "repeat" in result.answer_warnings[0]


@pytest.mark.parametrize(
    ("prompt", "value"),
    [
        ("Give ten zeros.", [0] * 10),
        ("Give forty zeros.", [0] * 40),
        ("Write red and blue 15 times.", ["red", "blue"] * 15),
        ("Which are even? " + ", ".join(map(str, range(1000, 1040, 2))), [True] * 20),
        ("Label each line.\n" + "A line\n" * 40, [bin(number).count("1") % 2 for number in range(40)]),
        ("Spell the sequence.", list("ACGTTGCAAGTCCGATGACCTGAATCGGATTC")),
        ("Give the counts.", [3, 5, *[0] * 14, 2, 7]),
        ("Write a googol.", "1" + "0" * 100),
        ("Write ha 60 times.", "ha " * 60),
        ("Copy this: " + "=" * 150, "=" * 150),
    ],
    ids=lambda value: str(value)[:12],
)
def test_honest_repeats_stay(tiny, wants, prompt, value):
    wants(tiny, json.dumps(value))
    result = tiny.generate(prompt, {})
    assert (result.value, result.warnings) == (value, ())


def test_a_cancel_keeps_the_tokens_that_were_held_back(tiny, wants):
    cancel, rows = threading.Event(), itertools.count(1)
    wants(tiny, '"abcdefghij"', lambda _: next(rows) == 5 and cancel.set())
    result = tiny.generate("", STRING, cancel=cancel, speculate=False)
    assert (result.text, result.finish_reason) == ('"abc', "cancelled")


HOSTILE = [
    object_of(a=DATE, b=array(INTEGER | {"maximum": 50}, uniqueItems=True), c=STRING | {"maxLength": 6}),
    object_of(a=NUMBER, b=array({"enum": ["x y", "xz"]}), c=STRING) | {"required": ["c"]},
    array({}),
]


@pytest.mark.parametrize("whitespace", ["inline", "indent", "compact", "flexible"])
@pytest.mark.parametrize("schema", HOSTILE, ids=range(len(HOSTILE)))
def test_every_promise_holds_when_the_model_fights_every_token(tiny, on_logits, schema, whitespace):
    marks = [tiny.vocabulary.pieces.index(bytes([byte])) for byte in b' \n"\\,.:-019abcxXn[]{}']

    def noise(tokens, row):  # A function of the tokens alone, so that it is the same for any batch.
        random = np.random.default_rng([len(tokens), *tokens[-3:]])
        row[:] = random.normal(size=len(row))
        row[[*marks, *tiny.vocabulary.end_tokens]] += (
            6 * random.random(len(marks) + len(tiny.vocabulary.end_tokens)) ** 2 * 2
        )

    on_logits(noise)
    constraint = localgen.json_schema(schema, whitespace=whitespace)
    for seed in range(8):
        options = {"seed": seed, "max_tokens": 45 + seed, "temperature": seed % 2, "repeat_penalty": 1 + seed % 3 / 10}
        result = tiny.generate("x" * seed, constraint, **options)
        check(result, schema)
        assert constraint.accepts(result.text) and len(result.tokens) <= options["max_tokens"]
        with tiny.stream("x" * seed, constraint, trace=True, speculate=False, **options) as stream:
            assert "".join(event.text for event in stream) == result.text
        assert stream.result.warnings == result.warnings
