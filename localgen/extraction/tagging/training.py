"""Fits a tagger to examples, and keeps what it would have said of each if that had been held out."""

import itertools
import json
from collections import Counter
from collections.abc import Callable, Iterator, Sequence

import numpy as np

from localgen.extraction.findings import Tree, leaves
from localgen.extraction.spans import Span, figure_edges
from localgen.extraction.tagging.aligning import Alignment, labelled, mentions
from localgen.extraction.tagging.deciding import LEAST
from localgen.extraction.tagging.fields import ChosenField, Field, Fields, ListField, QuotedField, at, items_in, width
from localgen.extraction.tagging.grouping import ItemLayout
from localgen.extraction.tagging.places import Places
from localgen.extraction.tagging.tagger import TaggedText, WordTagger, WordWindow
from localgen.learning.blend import Blend, Kind, fit_blend
from localgen.learning.features import Scaler, WordStates, word_features
from localgen.learning.reading import Reader, Run, read_all
from localgen.learning.regression import Matrix, Ridge
from localgen.learning.spans import BEGINS, ENDS, INSIDE, SpanModel
from localgen.learning.texts import TextRegression, TextStates, evenly
from localgen.tables.example_files import Example
from localgen.values import ValueReader

_PENALTY = 0.2
_ALL_READ = 20_000  # Words. Of examples with more, most windows that hold no value are left out.
_MOST_HELD_OUT, _LARGEST_FOLD = 12_000, 2_000  # Words.
_PARTS_OF_ONE = 4  # An only example is held out in parts.
_OFTEN = 0.2  # Two fields may share words if the rarer does so in this share of its values.
_LEAST_OF_ALL = 0.02


class AlignedExample:
    """An example, with its values found in its text."""

    text: TaggedText
    windows: list[WordWindow]
    """Those that are read."""
    rows: np.typing.NDArray[np.intp]
    """Their words."""

    def __init__(self, example: Example, fields: Fields, values: ValueReader) -> None:
        self.place, self.value, self.places = example.place, example.value, Places(example.text, values)
        self.trees: dict[Field, Tree] = {
            field: labelled(field, at(example.value, question.path), self.places)
            for question, field in fields.by_question.items()
        }
        self.mentions = [pair for field, tree in self.trees.items() for pair in mentions(field, tree)]
        Alignment(self.trees, self.places)
        self.states: list[WordStates] = []
        self.parts: list[TextStates] = []
        self.for_words: Matrix | None = None
        self.for_text: Matrix | None = None
        """These two are held-out outputs."""

    def spans(self) -> Iterator[tuple[QuotedField, Span, float]]:
        return ((quote, *pair) for quote, mention in self.mentions for pair in mention.shares.items())

    def likeness(self, quote: QuotedField, span: Span) -> float:
        assert self.for_words is not None
        words = self.text.words_in(span)
        outputs = self.for_words[words.start : words.stop, 3 * quote.tag : 3 * quote.tag + 3]
        return float(outputs[:, INSIDE].mean() + outputs[0, BEGINS] + outputs[-1, ENDS]) / 3 if words else 0.0


def read(
    examples: Sequence[AlignedExample], fields: Fields, reader: Reader, run: Run, report: Callable[[int], object]
) -> None:
    """`report` is told how many examples have been read."""
    splits = _splits_figures(examples)
    for example in examples:
        example.text = TaggedText.of(example.places.text, reader, splits_figures=splits)
    is_much = sum(len(example.text.starts) for example in examples) > _ALL_READ
    for example in examples:
        example.windows = _telling(example, _ALL_READ // len(examples)) if is_much else example.text.windows
        example.rows = np.array([word for window in example.windows for word in window.own], np.intp)
    order = [(index, example, window) for index, example in enumerate(examples) for window in example.windows]
    recalled = [example.text.recalled(window) for _, example, window in order]
    unread = (place for place, states in zip(order, recalled, strict=True) if states is None)
    readings = read_all((example.text.reading(window) for _, example, window in unread), run)
    for (index, example, window), known in zip(order, recalled, strict=True):
        states = known or example.text.states(window, next(readings), is_example=True)
        example.states += [states.words] if states.words else []
        example.parts += [states.whole] if states.whole else []
        report(index + (window is example.windows[-1]))


def fit_words(examples: Sequence[AlignedExample], fields: Fields) -> WordTagger:
    groups = [states for example in examples for states in example.states]
    scaler = Scaler.of([each.states for each in groups])
    ridge = Ridge(lambda group: word_features(groups[group], scaler), [len(each.own) for each in groups], _PENALTY)
    bounds = np.cumsum([0, *(len(example.rows) for example in examples)]).tolist()
    tested = evenly(range(len(examples)), max(_MOST_HELD_OUT * len(examples) // bounds[-1], 3))
    folds = {index: _folds(bounds[index], bounds[index + 1], is_alone=len(examples) == 1) for index in tested}

    def held_out() -> tuple[list[list[int]], list[Matrix]]:
        layers = _layers(examples, len(fields.quotes))
        targets = [_targets(example, fields, layers) for example in examples]
        rows = np.concatenate([each[example.rows] for each, example in zip(targets, examples, strict=True)])
        outputs = iter(ridge.held_out(rows, [fold for each in folds.values() for fold in each]))
        for index, own in folds.items():
            examples[index].for_words = found = np.zeros_like(targets[index])
            found[examples[index].rows] = np.concatenate([next(outputs) for _ in own])
        return layers, targets

    layers, targets = held_out()
    if doubtful := [index for index in tested if any(each.places[1:] for _, each in examples[index].mentions)]:
        for index in doubtful:
            Alignment(examples[index].trees, examples[index].places, examples[index].likeness)
        layers, targets = held_out()

    def by_tag(outputs: Matrix | None, index: int) -> Matrix:
        assert outputs is not None
        return outputs[examples[index].rows, : 3 * len(fields.quotes)].reshape(-1, len(fields.quotes), 3)

    outputs = [by_tag(examples[index].for_words, index) for index in tested]
    spans = SpanModel.fit(outputs, [by_tag(targets[index], index) for index in tested], layers)
    weights = ridge.weights(
        np.concatenate([each[example.rows] for each, example in zip(targets, examples, strict=True)])
    )
    return WordTagger(
        scaler, weights, spans, _splits_figures(examples), _bars(examples, fields), _layouts(examples, fields)
    )


def fit_texts(examples: Sequence[AlignedExample], fields: Fields) -> tuple[TextRegression, dict[str, Blend]]:
    targets = np.zeros((len(examples), width(fields.of_texts)), np.float32)
    for row, example in zip(targets, examples, strict=True):
        for choice in fields.of_texts:
            row[choice.columns] = _marks(choice, example.trees[choice])
    texts = [TextStates.joined(example.parts) for example in examples]
    regression, held_out = TextRegression.fit(texts, targets, [each.columns for each in fields.of_texts])
    for example, outputs in zip(examples, held_out, strict=True):
        example.for_text = outputs
    blends = {}
    for choice in fields.of_texts:
        outputs, wanted = (each[:, choice.columns].astype(np.float64) for each in (held_out, targets))
        kind: Kind = "any number" if choice.is_multiple else "one"
        blends[choice.name] = fit_blend(kind, np.zeros_like(outputs), outputs, wanted, wanted.sum(axis=0))
    return regression, blends


def _splits_figures(examples: Sequence[AlignedExample]) -> bool:
    edges = ((example, {edge for _, span, _ in example.spans() for edge in span}) for example in examples)
    return any(not found.isdisjoint(figure_edges(example.places.text)) for example, found in edges)


def _telling(example: AlignedExample, words: int) -> list[WordWindow]:
    """Those that hold a value, and of the others as many again, or else that many words."""
    spans, windows = [each.span for _, each in example.mentions if each.span], example.text.windows
    marked = {each for each in windows if any(map(each.span.overlaps, spans))}
    count = max(len(marked), words * len(windows) // max(len(example.text.starts), 1) - len(marked), 1)
    marked.update(evenly([each for each in windows if each not in marked], count))
    return [each for each in windows if each in marked]


def _folds(start: int, stop: int, *, is_alone: bool) -> list[range]:
    count = min(max(-((start - stop) // _LARGEST_FOLD), _PARTS_OF_ONE * is_alone), stop - start)
    return [
        range(*pair) for pair in itertools.pairwise(start + (stop - start) * each // count for each in range(count + 1))
    ]


def _layers(examples: Sequence[AlignedExample], count: int) -> list[list[int]]:
    """Keeps apart the fields whose values often share words, as a name and a surname do."""
    values, shared = Counter[int](), Counter[tuple[int, int]]()
    for example in examples:
        spans = sorted((each.span, quote.tag) for quote, each in example.mentions if each.span)
        values.update(tag for _, tag in spans)
        for index, (span, tag) in enumerate(spans):
            others = [other for place, other in spans[index + 1 : index + count] if place.overlaps(span)]
            shared.update((min(tag, other), max(tag, other)) for other in others)
    layers: list[list[int]] = []
    for tag in range(count):
        rivals = {other for other in range(tag) if shared[other, tag] > _OFTEN * min(values[tag], values[other])}
        if (layer := next(filter(rivals.isdisjoint, layers), None)) is None:
            layers.append(layer := [])
        layer.append(tag)
    return layers


def _targets(example: AlignedExample, fields: Fields, layers: list[list[int]]) -> Matrix:
    count = len(example.text.starts)
    tags = np.zeros((count, len(fields.quotes), 3), np.float32)
    choices = np.zeros((count, width(fields.of_items)), np.float32)
    layer_of = {tag: layer for layer in layers for tag in layer}
    for quote, span, share in sorted(example.spans(), key=lambda each: each[1].start - each[1].end):
        words = example.text.words_in(span)
        if words and tags[words.start : words.stop, layer_of[quote.tag], INSIDE].sum(axis=1).max() + share <= 1.001:
            tags[words.start : words.stop, quote.tag, INSIDE] += share
            tags[words[0], quote.tag, BEGINS] += share
            tags[words[-1], quote.tag, ENDS] += share
    for field, tree in example.trees.items() if fields.of_items else ():
        for items, found in items_in(field, tree):
            for item, (path, member) in itertools.product(found, items.members.items()):
                if isinstance(member, ChosenField):
                    rows = [word for each in leaves(item) if each.span for word in example.text.words_in(each.span)]
                    choices[rows, member.columns] = _marks(member, at(item, path))
    return np.concatenate([tags.reshape(count, -1), choices], axis=1)


def _marks(choice: ChosenField, tree: Tree) -> list[bool]:
    chosen = [json.loads(each.json) for each in leaves(tree)] or [None]
    return [each in chosen for each in choice.options]


def _bars(examples: Sequence[AlignedExample], fields: Fields) -> list[float]:
    """Where nearly every text has a field, even a doubtful value is more likely right than null is."""
    bars = [LEAST] * len(fields.quotes)
    for field in fields.by_question.values():
        if isinstance(field, QuotedField):
            absent = (1 + sum(each.trees[field] is None for each in examples)) / (1 + len(examples))
            bars[field.tag] = max(LEAST * min(2 * absent, 1), _LEAST_OF_ALL)
    return bars


def _layouts(examples: Sequence[AlignedExample], fields: Fields) -> dict[str, ItemLayout]:
    lists: dict[ListField, list[tuple[list[Tree], Callable[[int], int]]]] = {each: [] for each in fields.lists}
    for example in examples:
        for items, found in (pair for field, tree in example.trees.items() for pair in items_in(field, tree)):
            lists[items].append((found, example.places.line))
    return {items.name: ItemLayout.of(items, found) for items, found in lists.items()}
