import json

from hypothesis import given, settings
from hypothesis import strategies as st

import localgen
from localgen.generation.partial_json import PartialJson
from tests.answers import object_of

VALUES = st.recursive(
    st.none() | st.booleans() | st.integers() | st.floats(allow_nan=False, allow_infinity=False) | st.text(),
    lambda inner: st.lists(inner, max_size=4) | st.dictionaries(st.text(max_size=3), inner, max_size=4),
    max_leaves=12,
)


def grows_into(part, whole):
    if isinstance(whole, dict):
        return list(part) == list(whole)[: len(part)] and grows_into(list(part.values()), list(whole.values()))
    if isinstance(whole, list):
        return not part or (part[:-1] == whole[: len(part) - 1] and grows_into(part[-1], whole[len(part) - 1]))
    if isinstance(whole, str):
        return whole.startswith(part)
    return part is whole if isinstance(whole, bool | None) else isinstance(part, int | float)


@settings(max_examples=120, deadline=None, derandomize=True)
@given(VALUES, st.booleans(), st.sampled_from([None, 1]), st.integers(1, 7))
def test_every_snapshot_is_a_beginning_of_the_final_value(value, ascii_only, indent, size):
    text, parser = json.dumps(value, ensure_ascii=ascii_only, indent=indent), PartialJson()
    snapshots = [parser.feed(text[start : start + size]) for start in range(0, len(text), size)]
    parts = [snapshot.value() for snapshot in snapshots]
    assert parts[-1] == value
    assert all(part is None or grows_into(part, value) for part in parts)


def test_finished_values_are_shared_rather_than_parsed_or_copied_again():
    parser = PartialJson()
    earlier, later = parser.feed('[{"a": [1]}, {"b'), parser.feed('": "x')
    assert (earlier.value(), later.value()) == ([{"a": [1]}, {}], [{"a": [1]}, {"b": "x"}])
    assert earlier.value()[0] is later.value()[0]


def test_events_show_the_value_growing(tiny, script):
    script(tiny, '{"a": "xy", "b": [7]}')
    events = list(tiny.stream("", object_of(a={"type": "string"}, b={"type": "array"})))
    seen = list(dict.fromkeys(json.dumps(event.partial) for event in events))
    assert seen[-5:] == ['{"a": ""}', '{"a": "x"}', '{"a": "xy"}', '{"a": "xy", "b": []}', '{"a": "xy", "b": [7]}']


def test_other_constraints_show_the_text_so_far(tiny, script):
    script(tiny, "123")
    assert [event.partial for event in list(tiny.stream("", localgen.regex(r"\d+")))] == ["1", "12", "123"]
