"""Chooses the examples that a prompt shows, and puts them into it as earlier turns of the conversation."""

import functools
import json
import math
import re
from collections import Counter, defaultdict
from collections.abc import Callable, Sequence
from typing import Any

from localgen.constraints import ByName, Constraint
from localgen.prompting.messages import Message, PromptLike, read_messages
from localgen.prompting.overflow import beyond_context

FEW = 12
"""Up to this many are all shown, the same in every prompt, so that the model reads them only once."""
NEAREST = 6
_TURN_TOKENS = 12  # About what a chat template adds to a pair of messages.
_COMPARED = 3000  # Characters.
_GRAM = 4
_LAYOUTS: list[dict[str, Any]] = [{}, {"separators": (",", ":")}, {"indent": 2}]


def as_answer(value: Any, constraint: Constraint[Any] | None) -> str:
    """An example's value, laid out as the constraint will have the model write it."""
    if isinstance(value, str) and (constraint is None or constraint.kind != "json_schema"):
        return value
    value = constraint.named(value) if isinstance(constraint, ByName) else value
    texts = [json.dumps(value, ensure_ascii=False, **layout) for layout in _LAYOUTS]
    return next((text for text in texts if constraint is None or constraint.accepts(text)), texts[0])


class ExampleChooser:
    def __init__(
        self, pairs: Sequence[tuple[str, str]], count_tokens: Callable[[str], int], room: int, maximum_context: int = 0
    ) -> None:
        """`pairs` holds each example's text and answer. Those of one prompt take at most `room` tokens."""
        self._pairs, self._room = pairs, room
        self._size = functools.cache(lambda index: sum(map(count_tokens, pairs[index])) + _TURN_TOKENS)
        self._shows_all = len(pairs) <= FEW and sum(map(self._size, range(len(pairs)))) <= room
        if pairs and not any(self._size(index) <= room for index in range(len(pairs))):
            needed = min(map(self._size, range(len(pairs))))
            problem = f"the shortest example has {needed} tokens, and examples may take {room}"
            raise beyond_context(problem, "them", maximum=maximum_context, needed=needed, available=room)

    @property
    def most_tokens(self) -> int:
        return sum(map(self._size, range(len(self._pairs)))) if self._shows_all else self._room

    def before(self, prompt: PromptLike) -> PromptLike:
        """The prompt with its examples, which follow a system message."""
        if not self._pairs:
            return prompt
        messages = read_messages(prompt)
        first = int(messages[0]["role"] == "system")
        turns: list[Message] = []
        for text, answer in self.chosen(messages[-1]["content"]):
            turns += [{"role": "user", "content": text}, {"role": "assistant", "content": answer}]
        return [*messages[:first], *turns, *messages[first:]]

    def chosen(self, text: str) -> list[tuple[str, str]]:
        """Of many, those most like the text, with the nearest last."""
        if self._shows_all:
            return list(self._pairs)
        chosen, room = list[tuple[str, str]](), self._room
        for index in self._index.nearest(text):
            if self._size(index) <= room:
                room -= self._size(index)
                chosen.append(self._pairs[index])
            if len(chosen) == NEAREST or (chosen and room < self._size(index) // 2):
                break
        return chosen[::-1]

    @functools.cached_property
    def _index(self) -> "TextIndex":
        return TextIndex([text for text, _ in self._pairs])


class TextIndex:
    """Compares texts by TF-IDF over runs of characters, which needs no model and suits any language."""

    def __init__(self, texts: Sequence[str]) -> None:
        counts = [_grams(text) for text in texts]
        spread = Counter(gram for grams in counts for gram in grams)
        self._size = len(texts)
        self._rarity = {gram: math.log((1 + len(texts)) / count) for gram, count in spread.items()}
        self._holders: dict[str, list[tuple[int, float]]] = defaultdict(list)
        for index, grams in enumerate(counts):
            for gram, weight in self._weights(grams).items():
                self._holders[gram].append((index, weight))

    def nearest(self, text: str) -> list[int]:
        """The indices of all texts, the most similar first."""
        return sorted(range(self._size), key=self.likeness(text).__getitem__, reverse=True)

    def likeness(self, text: str) -> list[float]:
        """The cosine with each text, from 0 to 1."""
        likeness = [0.0] * self._size
        for gram, weight in self._weights(_grams(text)).items():
            for index, other in self._holders.get(gram, ()):
                likeness[index] += weight * other
        return likeness

    def _weights(self, grams: Counter[str]) -> dict[str, float]:
        """Runs that no text has count towards the length, so that one chance match is worth little."""
        unseen = math.log(1 + self._size) / 2
        weights = {gram: (1 + math.log(n)) * self._rarity.get(gram, unseen) for gram, n in grams.items()}
        length = math.hypot(*weights.values()) or 1.0
        return {gram: weight / length for gram, weight in weights.items()}


def _grams(text: str) -> Counter[str]:
    text = re.sub(r"\s+", " ", f" {text[:_COMPARED]} ").casefold()
    grams = Counter(text[start : start + _GRAM] for start in range(len(text) - _GRAM + 1))
    return grams + Counter(re.findall(r"[\u3040-\u9fff]", text))  # There one character is a word.
