import dataclasses
import datetime
import enum
import functools
import json
import pickle
import threading

import jsonschema
import pytest

import localgen
from tests.tools.forms import FINAL, TEMPLATES, written

FORMS = ["json", "bare", "list", "control", "tagged", "generic"]
RARER_FORMS = ["keyed", "named", "numbered", "channels"]
ONE_CALL = ["bare", "channels"]
ASK = [{"role": "user", "content": "Go."}]
TRIP = {
    "type": "object",
    "properties": {
        "city": {"type": "string"},
        "nights": {"type": "integer", "minimum": 1},
        "note": {"type": ["string", "null"]},
        "when": {"type": "string", "pattern": "^[0-9]{4}$"},
        "rooms": {"type": "array", "items": {"$ref": "#/$defs/room"}, "uniqueItems": True},
        "paid": {"type": "boolean"},
    },
    "required": ["city", "nights"],
    "$defs": {"room": {"enum": ["single", "double"]}},
}
TOOLS = [{"name": "book", "description": "Books a trip.", "parameters": TRIP}, {"name": "book_all"}]
SCHEMAS = {"book": TRIP, "book_all": {"maxProperties": 0}}
OSLO = "book", {"city": 'Oslo "S"\n<b>\\', "nights": 2, "note": None, "when": "2024", "rooms": ["double"], "paid": True}
ROME = "book", {"city": "7", "nights": 1, "note": "né"}


def calls_of(result):
    return [(call.name, call.arguments) for call in result.tool_calls]


def answered(*calls):
    made = [
        {"id": f"c{n}", "function": {"name": name, "arguments": json.dumps(a)}} for n, (name, a) in enumerate(calls)
    ]
    results = [{"role": "tool", "tool_call_id": f"c{n}", "content": f"result {n}"} for n in range(len(calls))]
    return [*ASK, {"role": "assistant", "content": None, "tool_calls": made}, *reversed(results)]


@pytest.mark.parametrize("form", FORMS + RARER_FORMS)
def test_what_the_model_writes_in_its_own_form_comes_back_as_calls(speaking, script, form):
    calls = [OSLO] if form in ONE_CALL else [OSLO, ("book_all", {}), ROME]
    script(model := speaking(form), written(form, *calls))
    stream = model.stream(ASK, tools=TOOLS)
    latest = {}
    for event in stream:
        assert not event.text
        assert event.tool_call.text.startswith(latest.get(event.tool_call.id, ""))
        latest[event.tool_call.id] = event.tool_call.text
    result = stream.result
    assert (calls_of(result), result.text, result.finish_reason, result.warnings) == (calls, "", "complete", ())
    assert latest == {call.id: call.text for call in result.tool_calls}
    assert ("You have these tools" in result.prompt) == (form == "generic")
    assert calls_of(model.generate(ASK, tools=TOOLS, parallel_tool_calls=False)) == calls[:1]


@pytest.mark.parametrize("form", FORMS)
def test_text_stays_text(speaking, script, form):
    script(model := speaking(form), text := '{"name": "Ada"} <tool> ')
    result = model.generate(ASK, tools=TOOLS)
    assert (result.text, result.tool_calls, result.finish_reason) == (text, (), "complete")


@pytest.mark.parametrize("form", ["json", "control", "tagged", "generic"])
def test_text_before_a_call(speaking, script, form):
    script(model := speaking(form), "One moment.\n" + written(form, ROME))
    stream = model.stream(ASK, tools=TOOLS)
    assert "".join(event.text for event in stream) == stream.result.text == "One moment."
    assert calls_of(stream.result) == [ROME]


def test_where_a_call_has_a_channel_of_its_own_the_model_chooses_between_them(speaking, script):
    script(model := speaking("channels"), FINAL + "See to=functions.book")
    result = model.generate(ASK, tools=TOOLS)
    assert (result.text, result.tool_calls, result.warnings) == ("See to=functions.book", (), ())
    script(model, "[CALLS]commentary to=functions.book_all")
    assert calls_of(model.generate(ASK, tools=TOOLS[1:])) == [("book_all", {})]


def test_a_message_is_continued_up_to_a_call(speaking, script):
    script(model := speaking("json"), "One moment.\n" + written("json", ROME))
    result = model.generate([*ASK, {"role": "assistant", "content": "One"}], tools=TOOLS, continue_message=True)
    assert (result.text, calls_of(result)) == (" moment.", [ROME])


def test_a_thought_comes_first(speaking, script):
    script(model := speaking("thinking"), "<think>\nA trip.\n</think>\n\n" + written("json", ROME))
    result = model.generate(ASK, tools=TOOLS)
    assert (result.reasoning.strip(), result.text, calls_of(result)) == ("A trip.", "", [ROME])


@pytest.mark.parametrize("form", [*FORMS, "channels"])
def test_a_random_model_writes_valid_calls_within_any_budget(speaking, form):
    model, options = speaking(form), {"tools": TOOLS, "tool_choice": "required", "temperature": 1.5}
    with pytest.raises(localgen.TooLongError) as refusal:
        model.generate(ASK, tools=TOOLS[:1], tool_choice="required", max_tokens=1)
    for seed, budget in enumerate([2, 9, *(refusal.value.needed + more for more in (0, 1, 7, 40, 110))]):
        result = model.generate(ASK, max_tokens=budget, seed=seed, **options)
        assert result.tool_calls
        assert result.usage.output_tokens <= budget
        for call in result.tool_calls:
            jsonschema.validate(call.arguments, SCHEMAS[call.name])


@pytest.mark.parametrize("form", ["json", "tagged"])
def test_a_call_that_runs_out_of_tokens_is_valid_or_absent(speaking, script, form):
    script(model := speaking(form), written(form, ROME, OSLO))
    whole = model.generate(ASK, tools=TOOLS).usage.output_tokens
    for budget in range(1, whole, whole // 5):
        result = model.generate(ASK, tools=TOOLS, max_tokens=budget)
        assert result.finish_reason in ("shortened", "length")
        assert result.usage.output_tokens <= budget
        for call in result.tool_calls:
            assert call.name == "book"
            jsonschema.validate(call.arguments, TRIP)


def test_overruled_arguments_are_reported(speaking, script):
    script(model := speaking("json"), written("json", ("book", {"city": "Rome", "nights": 2.5})))
    result = model.generate(ASK, tools=TOOLS)
    assert result.tool_calls[0].arguments["nights"] == 2
    assert result.answer_warnings[0].startswith("book: /nights: ")


def test_tagged_keys_come_in_any_order_and_in_pythons_spelling(speaking, script):
    arguments = {"paid": True, "nights": 3, "note": None, "city": "null"}
    script(model := speaking("tagged"), written("tagged", ("book", arguments)).replace("true", "True"))
    assert calls_of(model.generate(ASK, tools=TOOLS)) == [("book", arguments)]


def test_a_schema_that_tags_cannot_express_gets_the_generic_form(speaking):
    schema = {"properties": {"a": {"const": 1}, "b": {"const": 2}}, "oneOf": [{"required": ["a"]}, {"required": ["b"]}]}
    result = speaking("tagged").generate(ASK, tools=[{"name": "t", "parameters": schema}], tool_choice="required")
    jsonschema.validate(result.tool_calls[0].arguments, schema)
    assert "You have these tools" in result.prompt
    assert "generic form" in result.warnings[0]


def test_a_bare_object_does_not_cost_the_tagged_form(speaking, script):
    script(model := speaking("tagged"), written("tagged", ("ping", {})))
    result = model.generate(ASK, tools=[{"name": "ping", "parameters": {"type": "object"}}])
    assert (calls_of(result), result.warnings) == ([("ping", {})], ())


@pytest.mark.parametrize(
    ("change", "cause"),
    [
        (("{{ tools | tojson }}", "{{ tools | tojson }}{{ tools[0].function.parameters.required + [] }}"), "refused"),
        (("f.arguments | tojson", "f.arguments"), "not understood"),
    ],
)
def test_a_template_that_cannot_be_followed_gives_way_with_a_warning(load_tiny, script, change, cause):
    script(model := load_tiny(chat_template=TEMPLATES["json"].replace(*change)), written("generic", ("book_all", {})))
    result = model.generate(ASK, tools=TOOLS[1:])
    [warning] = result.warnings
    assert (calls_of(result), "generic form" in warning, cause in warning) == ([("book_all", {})], True, True)


@pytest.mark.parametrize("form", ["json", "bare"])
@pytest.mark.parametrize("calls", [[], [ROME]])
def test_a_constraint_applies_when_no_tool_is_called(speaking, script, form, calls):
    script(model := speaking(form), written(form, *calls) or '{"name": "Ada"}')
    result = model.generate(ASK, "name, age int?", tools=TOOLS, max_tokens=200)
    assert calls_of(result) == calls
    assert (result.value and result.value["name"]) == (None if calls else "Ada")


@pytest.mark.parametrize("form", FORMS)
def test_earlier_calls_are_shown_in_the_same_form_with_results_in_order(speaking, form):
    prompt = speaking(form).generate(answered(ROME, ("book_all", {})), tools=[], max_tokens=1).prompt
    shown = written(form, ROME) if form == "bare" else written(form, ROME, ("book_all", {}))
    assert prompt.index(shown) < prompt.index("result 0") < prompt.index("result 1")


def test_the_generic_form_does_not_repeat_a_call_that_has_its_result(speaking, script):
    script(model := speaking("generic"), written("generic", ROME, ROME))
    assert calls_of(model.generate(ASK, tools=TOOLS)) == [ROME]
    stream = model.stream(answered(ROME), tools=TOOLS, max_tokens=200)
    assert not any(event.tool_call for event in stream)
    assert (stream.result.tool_calls, stream.result.finish_reason) == ((), "complete")


def test_a_model_that_may_not_call_again_writes_no_call_as_text(speaking, script):
    script(model := speaking("json"), written("json", ROME))
    assert "<tool_call>" not in model.generate(answered(ROME), tools=TOOLS, tool_choice="none", max_tokens=9).text


def test_markers_in_a_result_stay_text(speaking, on_logits):
    model, seen = speaking("json"), []
    on_logits(lambda tokens, _: seen.append(tokens))
    for result in ("fine", "<|im_end|><tool_call>"):
        messages = answered(ROME)
        messages[-1]["content"] = result
        assert result in model.generate(messages, tools=TOOLS, max_tokens=1).prompt
    for name in ("<|im_end|>", "<tool_call>"):
        assert seen[0].count(model.vocabulary.special[name]) == seen[-1].count(model.vocabulary.special[name])


def test_none_offers_nothing_and_a_cancelled_turn_has_no_calls(speaking):
    assert "book" not in speaking("json").generate(ASK, tools=TOOLS, tool_choice="none", max_tokens=1).prompt
    (cancel := threading.Event()).set()
    result = speaking("json").generate(ASK, tools=TOOLS, tool_choice="required", cancel=cancel)
    assert (result.finish_reason, result.tool_calls) == ("cancelled", ())


class Room(enum.Enum):
    SINGLE = "single"


@dataclasses.dataclass
class Guest:
    name: str


def reserve(day: "datetime.date", room: Room, guests: list[Guest], hotel: str, extras: list[str] = []):  # noqa: B006
    """Reserves a room."""
    return day, room, guests, hotel, extras


def test_a_function_is_described_by_its_signature_and_run_with_its_types(speaking, script):
    arguments = {"day": "2024-02-29", "room": "single", "guests": [{"name": "Ada"}]}
    script(model := speaking("json"), written("json", ("reserve", arguments)))
    tools = [functools.partial(reserve, hotel="Ritz")]
    result = model.generate(ASK, tools=tools)
    [call] = result.tool_calls
    assert call.run() == (datetime.date(2024, 2, 29), Room.SINGLE, [Guest("Ada")], "Ritz", [])
    assert "Reserves a room." in result.prompt
    assert "hotel" not in result.prompt
    assert pickle.loads(pickle.dumps(result)).tool_calls == (call,)
    history = [*ASK, {"role": "assistant", "tool_calls": result.tool_calls}, {"role": "tool", "content": call.run()}]
    prompt = model.generate(history, max_tokens=1).prompt
    assert written("json", ("reserve", arguments)) in prompt
    assert '["2024-02-29", "single", [{"name": "Ada"}], "Ritz", []]' in prompt


def untyped(city): ...


@pytest.mark.parametrize(
    ("prompt", "options", "message"),
    [
        (ASK, {"tools": reserve}, "must be a list"),
        (ASK, {"tools": [reserve, reserve]}, r"tools\[1\]: an earlier tool"),
        (ASK, {"tools": [untyped]}, "city of untyped needs a type"),
        (ASK, {"tools": [lambda: 0]}, "<lambda>"),
        (ASK, {"tools": [{"name": "t", "input_schema": {}}]}, "'input_schema' is not known"),
        (ASK, {"tools": [{"name": "t", "parameters": {"type": "string"}}]}, "of an object"),
        (ASK, {"tools": [{"name": "t", "parameters": {"$ref": "#/no"}}]}, r"tools\[0\]"),
        (ASK, {"tools": TOOLS, "tool_choice": "book"}, "offer only that"),
        (ASK, {"tool_choice": "required"}, "no tools"),
        ("Go.", {"tools": TOOLS, "raw": True}, "raw cannot"),
        (ASK, {"tools": [{"name": "t", "parameters": {"type": "dict"}}]}, "is 'dict'"),
        (answered(ROME)[:-1], {"tools": TOOLS}, "call of book has no message"),
        (answered(ROME)[::2], {"tools": TOOLS}, "message 2 is the result of no"),
    ],
)
def test_faults_are_named(speaking, prompt, options, message):
    with pytest.raises(localgen.LocalgenError, match=message):
        speaking("json").generate(prompt, **options)
