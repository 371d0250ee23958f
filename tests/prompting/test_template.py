"""The sandbox that chat templates run in."""

import pytest

import localgen
from localgen.prompting.template import ChatTemplate


@pytest.mark.parametrize(
    "source",
    [
        "{{ messages.__class__.__mro__ }}",
        "{{ messages.extend(messages) }}",
        "{% include 'other' %}",
        "{{ 'a' * 10**10 }}",
        "{{ 9 ** (9 ** 9) }}",
        "{{ 'a' | center(10000000000) }}",
        "{{ ''.zfill(10000000000) }}",
        "{{ [1] | tojson(indent=10000000000) }}",
        "{{ 'a'.ljust(10000000000) }}",
        "{{ '%9999999999d' % 1 }}",
        "{{ '{:>9999999999}'.format(1) }}",
        "{% set a = 'a' * 1000000 %}{{ a.replace('a', a) }}",
        "{% set a = 'a' * 1000000 %}{{ a | join(a) }}",
        "{% set n = namespace(a='aa') %}{% for i in range(99) %}{% set n.a = n.a ~ n.a %}{% endfor %}",
        "{% set n = namespace(a=[1]) %}{% for i in range(99) %}{% set n.a = [n.a, n.a] %}{% endfor %}{{ n.a }}",
        "{% set r = range(99999) %}{% for a in r %}{% for b in r %}{% endfor %}{% endfor %}",
        "{% set a = 'a' * 1000000 %}{% for i in range(99999) %}{{ a }}{% endfor %}",
        "{% macro m() %}{{ m() }}{% endmacro %}{{ m() }}",
        "{{ " + "(" * 5000 + "1" + ")" * 5000 + " }}",
        "x" * 300_000,
    ],
    ids=lambda source: source[:40],
)
def test_a_runaway_template_is_refused(source, monkeypatch):
    monkeypatch.setattr("localgen.prompting.template.MAX_SECONDS", 0.2)
    with pytest.raises(localgen.LocalgenError, match="chat template"):
        ChatTemplate(source).render(messages=[])


def test_long_texts_and_large_numbers_are_within_the_limits():
    source = "{{ frame.replace('@', text) }}{{ [text, text] | join(', ') }}{{ limit | tojson }} {{ '%d' % limit }}"
    text, frame, limit = "a" * 500_000, "b" * 5000 + "@", 2**53
    expected = f"{frame[:-1]}{text}{text}, {text}{limit} {limit}"
    assert ChatTemplate(source).render(text=text, frame=frame, limit=limit) == expected


def test_a_template_may_keep_a_queue():
    source = "{% set ids = [] %}{% for n in [1, 2] %}{% set _ = ids.append(n) %}{% endfor %}{{ ids.pop(0) }}{{ ids }}"
    assert ChatTemplate(source).render() == "1[2]"


def test_a_list_that_holds_itself_is_refused():
    with pytest.raises(localgen.ModelError, match="nests too deeply"):
        ChatTemplate("{% set all = [] %}{% set _ = all.append(all) %}{{ [all] }}").render()
