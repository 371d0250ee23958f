"""The probability of each value in an answer."""

import bisect
import itertools
import json
import math
import re
from collections.abc import Iterator, Sequence

from localgen.constraints import pointer
from localgen.decoding.results import Token

_JSON_TOKEN = re.compile(r'"(?:[^"\\]+|\\.)*+"|[][{}]|[^][{},:\s]+')


def confidence(tokens: Sequence[Token], logprobs: Sequence[float], *, is_json: bool) -> dict[str, float]:
    """The probability of the tokens that overlap each value, by JSON Pointer."""
    sums = [0.0, *itertools.accumulate(logprobs[: len(tokens)])]
    found = {"": math.exp(sums[-1])}
    if is_json:
        offsets = [0, *itertools.accumulate(len(token.text) for token in tokens)]
        # A token with no text of its own holds the first bytes of the next character.
        ends = [max(end, start + 1) for start, end in itertools.pairwise(offsets)]
        for place, start, end in _value_spans("".join(token.text for token in tokens)):
            first, last = bisect.bisect_right(ends, start), bisect.bisect_left(offsets, end)
            found.setdefault(place, math.exp(sums[last] - sums[first]))
    return found


def _value_spans(text: str) -> Iterator[tuple[str, int, int]]:
    # For each open container: its pointer, where it starts, and its next index (None for an object).
    stack: list[tuple[str, int, Iterator[int] | None]] = []
    key = None
    for match in _JSON_TOKEN.finditer(text):
        word = match[0]
        if word in "]}":
            place, start, _ = stack.pop()
            yield place, start, match.end()
            continue
        place = ""
        if stack:
            parent, _, indices = stack[-1]
            if indices is None and key is None:
                key = json.loads(word)
                continue
            place, key = pointer([str(key) if indices is None else next(indices)], parent), None
        if word in "[{":
            stack.append((place, match.start(), itertools.count() if word == "[" else None))
        else:
            yield place, match.start(), match.end()
