"""Thinking models: the constraint starts after the thought, however that begins and ends."""

import pytest

import localgen
from tests.answers import check, favour, object_of
from tests.tiny_models import CHATML, small_vocabulary

OK = object_of(ok={"type": "boolean"})
OPENS = CHATML + "<think>{{ '\n' }}"
SWITCH = CHATML + "{% if enable_thinking is false %}<think>\n\n</think>\n\n{% endif %}"
TURN = '<think>\nIs it {"ok": false}? No.\n</think>\n\n{"ok": true}'


@pytest.fixture(params=["control", "user_defined", "plain text"])
def thinker(request, load_tiny):
    markers = {} if request.param == "plain text" else {request.param: ["<think>", "</think>"]}
    return lambda template: load_tiny(vocabulary=small_vocabulary(**markers), chat_template=template)


@pytest.mark.parametrize("template", [OPENS, SWITCH], ids=["the template opens", "the model opens"])
def test_the_constraint_starts_after_the_thought(thinker, script, template):
    model = thinker(template)
    script(model, TURN)
    stream = model.stream("", OK)
    events, result = list(stream), stream.result
    assert model.thinks
    assert (result.value, result.finish_reason) == ({"ok": True}, "complete")
    assert result.reasoning == "".join(event.reasoning for event in events) == 'Is it {"ok": false}? No.\n'
    assert "".join(event.text for event in events) == result.text
    assert model.beam_search("", OK, beams=2)[0].reasoning == result.reasoning


def test_a_model_may_choose_not_to_think(thinker, script):
    model = thinker(SWITCH)
    script(model, '{"ok": true}')
    result = model.generate("", OK)
    assert (result.value, result.reasoning) == ({"ok": True}, "")


@pytest.mark.parametrize("template", [OPENS, SWITCH])
def test_thinking_off_or_given(thinker, template):
    model = thinker(template)
    for think, thought in [(False, ""), ("Surely.", "Surely.")]:
        result = model.generate("", OK, think=think)
        check(result, OK)
        assert result.prompt.endswith(f"<think>\n{thought}\n</think>\n\n")
        assert (result.reasoning, result.usage.reasoning_tokens) == (thought, 0)


def test_an_endless_thought_is_closed_with_the_real_token(load_tiny, on_logits):
    vocabulary = small_vocabulary(control=["<think>", "</think>"])
    model = load_tiny(vocabulary=vocabulary, chat_template=OPENS, load={"context": 256})
    seen = []
    on_logits(lambda tokens, row: seen.append(tokens))
    options = {"logit_bias": favour(model, "z"), "show_schema": False}
    assert model.generate("", OK, think_tokens=7, **options).reasoning == "z" * 7
    assert seen[-1].count(model.vocabulary.special["</think>"]) == 1
    for budget in [*range(12, 30), None]:
        for think_tokens in (None, 10**6):
            result = model.generate("", OK, max_tokens=budget, think_tokens=think_tokens, **options)
            check(result, OK)
            assert result.usage.reasoning_tokens + len(result.tokens) <= (budget or 256)
    assert max(map(len, seen)) <= 256


def test_other_models_reason_in_plain_text_first(model):
    result = model.generate("Is Paris in France?", OK, think=True, think_tokens=20)
    assert not model.thinks
    assert result.value == {"ok": True}
    assert "Paris" in result.reasoning and 0 < result.usage.reasoning_tokens <= 20
    assert sum(
        model.classify("Is Paris in France?", ["yes", "no"], think=True, think_tokens=5).values()
    ) == pytest.approx(1)
    assert model.generate("Is Paris in France?", localgen.choice(["yes", "no"])).reasoning == ""
