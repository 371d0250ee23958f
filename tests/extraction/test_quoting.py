"""The quoting matcher alone, against spans found by a regex."""

import json
import random
import re

import numpy as np
import pytest

import localgen
from localgen.decoding import masks
from localgen.extraction.asking.quoting_matcher import QuotingMatcher, TokenTable
from localgen.extraction.spans import CheckedWords, Words

STRINGS = localgen.json_schema({"type": "array", "items": {"type": "string"}, "maxItems": 3})
PIECES = [
    "Ada",
    "an",
    "and",
    "Zoë",
    "naïve",
    "12",
    '"',
    "\\",
    "\\n",
    "(",
    "-",
    "€",
    "😀",
    " ",
    " ",
    "  ",
    "\n",
    "\r\n\t",
]


def random_text(rng):
    return "".join(rng.choices(PIECES, k=rng.randrange(1, 14)))


def spans_by_regex(text):
    edges = [at for at in range(len(text) + 1) if not re.fullmatch(r"\w\w", text[max(at - 1, 0) : at + 1])]
    return {(start, end) for start in edges for end in edges if re.fullmatch(r"(?s)\S(.*\S)?", text[start:end])}


def quoting(vocabulary, quotable):
    return QuotingMatcher(STRINGS.compile(vocabulary).matcher(), TokenTable.of(vocabulary), lambda path: quotable)


def allowed(matcher, vocabulary):
    matcher.fill_mask(mask := masks.empty_mask(len(vocabulary)))
    return np.flatnonzero(masks.unpack(mask, len(vocabulary))).tolist()


def accepts(vocabulary, quotable, quote):
    matcher, table = quoting(vocabulary, quotable), TokenTable.of(vocabulary)
    data = json.dumps([quote], ensure_ascii=False).encode()
    while data:
        token = next(table.starting(data))
        if not matcher.allows(token):
            return False
        matcher.advance(token)
        data = data[len(vocabulary.pieces[token]) :]
    return matcher.can_finish


@pytest.mark.parametrize("seed", range(30))
def test_exactly_the_runs_of_whole_words_are_accepted_and_placed(tiny, seed):
    text = random_text(random.Random(seed))
    words, spans = Words(text, 100), spans_by_regex(text)
    for quote in {" ".join(text[start:end].split()) for end in range(len(text) + 1) for start in range(end)} - {""}:
        places = {(start + 100, end + 100) for start, end in spans if " ".join(text[start:end].split()) == quote}
        assert set(words.places(quote)) == places
        assert accepts(tiny.vocabulary, words, quote) == bool(places)


@pytest.mark.parametrize("name", [None, "llama-bpe", "llama-spm"])
def test_random_walks_end_in_quotes_from_any_point(tiny, request, name):
    path = name and request.getfixturevalue("corpus") / "vocab" / f"{name}.gguf"
    vocabulary = localgen.Vocabulary.from_gguf(path) if path else tiny.vocabulary
    for seed in range(25):
        rng = random.Random(seed)
        text = random_text(rng)
        quotes = {"", *(" ".join(text[start:end].split()) for start, end in spans_by_regex(text))}
        matcher, written = quoting(vocabulary, Words(text)), b""
        while not matcher.must_finish:
            tokens, completion = allowed(matcher, vocabulary), matcher.completion()
            if not name:
                assert tokens == [token for token in range(len(vocabulary)) if matcher.allows(token)]
            forced = matcher.forced_bytes()
            assert all(forced.startswith(vocabulary.pieces[token][: len(forced)]) for token in tokens)
            assert len(completion) <= matcher.completion_size()
            assert set(json.loads(written + b"".join(vocabulary.pieces[token] for token in completion))) <= quotes
            matcher.advance(token := rng.choice(tokens))
            written += vocabulary.pieces[token]
        assert set(json.loads(written)) <= quotes


@pytest.mark.parametrize(
    ("text", "quote", "is_allowed"),
    [
        ("東京タワーに行く", "京タ", True),
        ("서울에서 왔다", "서울", True),
        ("cafe\u0301 noir", "cafe", False),
        ("cafe\u0301 noir", "cafe\u0301", True),
        ("किताब पढ़ो", "कि", False),
        ("👩\u200d🚀 flies", "👩", False),
        ("1,250.00 due", "250", False),
        ("Bank of\x00\u00a0\nAmerica", "Bank of America", True),
    ],
)
def test_edges_follow_the_script(tiny, text, quote, is_allowed):
    assert accepts(tiny.vocabulary, Words(text), quote) == is_allowed


def test_a_fields_own_limits_leave_no_dead_end(tiny):
    words = CheckedWords(Words("AB-12 AB-1 AB-345 XY-99 AB"), localgen.json_schema({"pattern": "^AB-[0-9]{2,}$"}))
    rng, found = random.Random(0), set()
    for _ in range(60):
        matcher, written = quoting(tiny.vocabulary, words), b""
        while not matcher.must_finish:
            matcher.advance(token := rng.choice(allowed(matcher, tiny.vocabulary)))
            written += tiny.vocabulary.pieces[token]
        found |= set(json.loads(written))
    assert found == {"", "AB-12", "AB-345"}
