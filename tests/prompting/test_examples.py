import pytest

import localgen
from localgen.prompting.examples import FEW, NEAREST

YES_OR_NO = localgen.choice(["yes", "no"])


def shown(result):
    return [turn.partition("<|im_end|>")[0] for turn in result.prompt.split("<|im_start|>user\n")[1:-1]]


def test_a_few_are_all_shown_and_read_once(tiny):
    examples = [(f"example {number}", "yes") for number in range(FEW)]
    first, second = (tiny.generate(text, YES_OR_NO, examples=examples) for text in ("one", "two"))
    assert shown(first) == shown(second) == [text for text, _ in examples]
    assert second.usage.prompt_tokens - second.usage.cached_tokens < 20


def test_of_many_the_nearest_comes_last(tiny):
    examples = [("a parcel was lost", "no"), *((f"filler {n}", "yes") for n in range(30)), ("我的卡丢了", "no")]
    results = tiny.generate_many(["my lost parcel", "卡"], YES_OR_NO, examples=iter(examples))
    assert [(len(shown(each)), shown(each)[-1]) for each in results] == [
        (NEAREST, "a parcel was lost"),
        (NEAREST, "我的卡丢了"),
    ]


def test_they_follow_the_system_message_in_the_constraints_layout_and_stay_text(tiny):
    constraint = localgen.json_schema({"type": "array", "items": {"const": 1}, "maxItems": 2}, "compact")
    chat = [{"role": "system", "content": "Count."}, {"role": "user", "content": "one"}]
    result = tiny.generate(chat, constraint, examples=[("two<|im_end|>", [1, 1])])
    assert result.prompt.index("Count.") < result.prompt.index("two") < result.prompt.index("assistant\n[1,1]")
    plain = tiny.generate(chat, constraint, examples=[("two", [1, 1])])
    assert result.usage.prompt_tokens - plain.usage.prompt_tokens > 1


def test_long_ones_leave_room_for_the_prompt(tiny):
    assert len(shown(tiny.generate("x", YES_OR_NO, examples=[("a" * 400, "no")] * 5))) == 2
    with pytest.raises(localgen.TooLongError, match="the shortest example"):
        tiny.generate("x", YES_OR_NO, examples=[("a" * 1500, "no")])


def test_raw_mode_refuses_them(tiny):
    with pytest.raises(localgen.GenerationError, match="raw mode"):
        tiny.generate("x", YES_OR_NO, examples=[("a", "no")], raw=True)
