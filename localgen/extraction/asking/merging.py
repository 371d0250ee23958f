"""Gathers what the windows of one text say about one question."""

import heapq
import math
from collections.abc import Sequence

from localgen.extraction.findings import Finding, Tree, leaves, spans_of
from localgen.extraction.questions import FieldQuestion
from localgen.extraction.spans import Span

_MOST_RIVALS = 5
# The share of its score that a quote keeps, with none and with all of the field's words near it.
_AT_THE_START, _LATER = (0.5, 1.0), (0.24, 0.8)  # A document tends to say first what it is about.
_SURE, _LIKELY, _LEAST = 0.6, 0.25, 0.15
_PATIENCE = 3  # A field's likeliest windows, after which a likely value will do.
_LONG_PATIENCE = 16  # Windows after which a doubtful one will, so that doubt does not cost the whole text.


class ListMerger:
    """Reads every window."""

    def __init__(self, question: FieldQuestion) -> None:
        self._question = question
        self._items: list[Tree] = []
        self._seen: set[object] = set()

    def wants(self, window: int) -> bool:
        return True

    def add(self, window: int, tree: Tree) -> None:
        earlier = len(self._items)
        for item in tree if isinstance(tree, list) else [tree]:
            if item is None:
                continue
            if (key := _identity(item)) in self._seen and (earlier or isinstance(item, Finding)):
                continue
            self._seen.add(key)
            twin = next((index for index in range(earlier)[::-1][:64] if _is_same(self._items[index], item)), None)
            if twin is None:
                self._items.append(item)
            elif _size(item) > _size(self._items[twin]):
                self._items[twin] = item

    def merged(self) -> Tree:
        items, most = self._items, self._question.slot.most_items
        if most is not None and len(items) > most:
            surest = set(map(id, heapq.nlargest(most, items, key=_score)))
            items = [item for item in items if id(item) in surest]
        return sorted(items, key=lambda item: min(spans_of(item), default=Span(0, 0))) or None

    def left_out(self) -> int:
        most = self._question.slot.most_items
        return 0 if most is None else max(len(self._items) - most, 0)


class SingleMerger:
    """Reads the likeliest windows first, and stops when it is sure."""

    def __init__(self, question: FieldQuestion, source: str, windows: Sequence[Span]) -> None:
        self._question, self._source, self._is_whole = question, source, len(windows) == 1
        relevance = [0.0] if self._is_whole else question.cues.rank(source, windows)
        self.order = sorted(range(len(windows)), key=lambda index: (index > 0, -relevance[index]))
        """The first window, and then the others by how much they speak of the field."""
        self._likeliest = [index for index in self.order[1 : 1 + _PATIENCE] if relevance[index]]
        self._has_cues = any(relevance)
        self._read: set[int] = set()
        self._candidates: dict[object, tuple[float, Tree]] = {}

    def wants(self, window: int) -> bool:
        return not self._is_sure()

    def add(self, window: int, tree: Tree) -> None:
        self._read.add(window)
        if tree is None:
            return
        weight = 1.0 if self._is_whole else self._weight(window, tree)
        if weight < _LEAST and self._question.is_optional:
            return
        key = tuple(each.json.casefold() for each in leaves(tree))
        before, first = self._candidates.get(key, (0.0, tree))
        # A second window that says the same adds a little: a heading may be repeated on every page.
        both = max(before, weight) + min(before, weight) * (1 - max(before, weight)) / 3
        self._candidates[key] = both, tree if weight > before else first
        if len(self._candidates) > 4 * _MOST_RIVALS:
            del self._candidates[min(self._candidates, key=lambda each: self._candidates[each][0])]

    def merged(self) -> Tree:
        ranked = [tree for _, tree in sorted(self._candidates.values(), key=lambda pair: -pair[0])]
        if ranked and isinstance(ranked[0], Finding):
            ranked[0].rivals = [each for each in ranked[1:] if isinstance(each, Finding)][:_MOST_RIVALS]
        return ranked[0] if ranked else None

    def left_out(self) -> int:
        return 0

    def _weight(self, window: int, tree: Tree) -> float:
        if self._question.slot.freeform:
            return 1 / (1 + self.order.index(window))
        nearness = max((self._question.cues.nearness(self._source, span) for span in spans_of(tree)), default=None)
        if nearness is None:
            # That one part of a text does not say so is no proof that the text does not.
            is_denial = isinstance(tree, Finding) and tree.json == "false"
            nearness = float(window in self._likeliest[:1])
            if is_denial:
                return _LEAST + 0.05 * nearness * _score(tree)
        elif not self._has_cues:  # As where the field is named in another language than the text's.
            nearness = 0.5
        least, most = _LATER if window else _AT_THE_START
        return _score(tree) * (least + (most - least) * nearness)

    def _is_sure(self) -> bool:
        best = max((weight for weight, _ in self._candidates.values()), default=0.0)
        if self._question.slot.freeform:
            return bool(best)
        if not self._read.issuperset([0, *self._likeliest[:1]]):
            return False
        if len(self._read) >= _LONG_PATIENCE:
            return best >= _LEAST
        if not self._likeliest:
            return best >= (_LIKELY + _SURE) / 2
        return best >= (_LIKELY if self._read.issuperset(self._likeliest) else _SURE)


def _score(tree: Tree) -> float:
    scores = [each.score for each in leaves(tree)]
    return math.prod(scores) ** (1 / len(scores)) if scores else 0.0


def _size(tree: Tree) -> int:
    return sum(span.end - span.start for span in spans_of(tree))


def _identity(item: Tree) -> object:
    """A name is the same wherever it stands. An amount that the text has twice is there twice."""
    return tuple((each.json.casefold(), each.slot and each.slot.kind and each.span) for each in leaves(item))


def _is_same(earlier: Tree, item: Tree) -> bool:
    """Whether two windows saw one item where they overlap, one of them perhaps only in part."""
    few, many = sorted((spans_of(earlier), spans_of(item)), key=len)
    return bool(few) and all(any(map(span.overlaps, many)) for span in few)
