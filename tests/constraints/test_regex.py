import re

import pytest

import localgen


@pytest.mark.parametrize(
    ("pattern", "accepted", "rejected"),
    [
        (r"\d\w", ["1a"], ["١a", "1é", "1a1"]),
        (r"\p{Lu}\p{Script=Greek}\P{L}", ["Éα1"], ["éα1", "Éa1", "Éαa"]),
        (r"(?P<a>x+?)(?<b>y{,2})", ["xxyy", "x"], ["xyyy"]),
        (r"(?i)straße(?-i:X)é", ["STRAßEXÉ"], ["straßexé"]),
        ("(?x) a \\  b # note\n c", ["a bc"], ["abc"]),
        (r"(?:(?!ab).)*", ["ba", "aa"], ["cab"]),
        (r"(?=.*\d)(?=.*[A-Z]).{4,}", ["a1Bc"], ["a1bc", "1B"]),
        (r".*\bcat\b.*", ["a cat!", "cat"], ["concat"]),
        (r"[]a-][^\W\d][[:upper:]]", ["]_A", "-aZ"], ["a1A", "aaa"]),
        (r"\ud83e\udd80\u{1F980}\N{CRAB}\x41\101", ["🦀🦀🦀AA"], []),
        (r"a{,}b{x}", ["aab{x}"], []),
        (re.compile("a.", re.IGNORECASE | re.DOTALL), ["A\n"], ["b\n"]),
    ],
)
def test_syntax(pattern, accepted, rejected):
    constraint = localgen.regex(pattern)
    assert all(map(constraint.accepts, accepted))
    assert not any(map(constraint.accepts, rejected))


@pytest.mark.parametrize(
    ("pattern", "column", "words"),
    [
        ("ab(c", 3, "never closed"),
        ("a)", 2, "closes no group"),
        ("a[b", 2, "never closed"),
        ("[z-a]", 2, "backwards"),
        ("a|*", 3, "nothing here to repeat"),
        ("a{3,2}", 2, "above the maximum"),
        (r"(a)\1", 4, "backreferences"),
        (r"(?P<a>x)(?P=a)", 9, "backreferences"),
        ("(?<=ab)c", 1, "one character"),
        ("a*+", 3, "possessive"),
        (r"\p{Nope}", 1, "unknown Unicode property"),
        ("(" * 5000, 257, "nested"),
    ],
    ids=lambda value: str(value)[:20],
)
def test_errors_name_the_column(pattern, column, words):
    with pytest.raises(localgen.ConstraintError, match=words) as caught:
        localgen.regex(pattern)
    assert (caught.value.line, caught.value.column) == (1, column)


def test_a_regex_that_matches_nothing_is_refused():
    with pytest.raises(localgen.ConstraintError, match="no text"):
        localgen.regex("(?=a)b")


def test_choice_takes_its_options_literally():
    constraint = localgen.choice(["a.", "a.b", "", "a."])
    assert constraint.choices == ("a.", "a.b", "")
    assert all(map(constraint.accepts, constraint.choices))
    assert not constraint.accepts("ab")


@pytest.mark.parametrize("options", [[], "yes", ["a", 1], ["\ud800"]], ids=ascii)
def test_bad_choices(options):
    with pytest.raises(localgen.ConstraintError):
        localgen.choice(options)
