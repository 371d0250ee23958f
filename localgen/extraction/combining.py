"""Learns from a call's examples, and finds by cross-validation how much the model's own answer should count."""

import copy
import json
from collections import Counter
from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import replace
from typing import Any, TypeAlias

import numpy as np

from localgen.extraction.asking.asker import Asker
from localgen.extraction.call import ExtractionCall
from localgen.extraction.findings import leaves
from localgen.extraction.questions import FieldQuestion
from localgen.extraction.rounds import Pass
from localgen.extraction.tables.teaching import lessons_of
from localgen.extraction.tagging import training
from localgen.extraction.tagging.fields import ChosenField, Field, Fields, at, quotes_in
from localgen.extraction.tagging.places import meaning
from localgen.extraction.tagging.tagger import Tagger, WordWindow, reader_for
from localgen.extraction.tagging.training import AlignedExample
from localgen.extraction.tagging.trials import Tally, Trial, is_within, tallied, values_in
from localgen.learning.fits import FieldScore, f1
from localgen.learning.reading import Run
from localgen.learning.texts import evenly
from localgen.runtime.passes import NoStatesError
from localgen.tables.example_files import Example

Finish: TypeAlias = Callable[[Sequence[Pass]], None]
"""Runs them to their ends."""
Tallies: TypeAlias = Mapping[float, Mapping[str, Tally]]
"""By the share of the model's own answer, and by field."""

MANY = 64
"""From this many examples on, the model is not asked unless they teach little. It would be slower and no better."""
_TEACHES_LITTLE = 0.5
_SHARES = (0.0, 0.2, 0.35, 0.5, 1.0)
_USUAL_SHARE = 0.1  # With few examples it is more.
_UNUSUAL, _ASKING = 6.0, 0.5  # What a share costs beside its errors, counted in errors.
_WORTH_ASKING, _WORTH_FROM = 0.04, 40  # Asking is many times slower, so with that many examples it must add this F1.
_SURE, _SURE_FROM = 0.95, 10  # A field that scores this on so many values is not asked for.
_MOST_ASKED, _MOST_ASKED_WORDS, _FOLDS = 16, 3000, 4
_LONGEST_ASKED = 3  # Windows. Of a longer example the model is asked about one.
_MOST_SCORED = 500
_WEAK, _MOST_NAMED = 0.6, 5
_WEAK_FIELDS = "these fields need more examples"


def learn(
    call: ExtractionCall, examples: Sequence[Example], run: Run, finish: Finish, report: Callable[[int], object]
) -> Tagger:
    """`report` is told how many examples have been read."""
    tagger = replace(_fit(call, examples, run, finish, report), by_name=call.by_name)
    lessons = lessons_of(call.tables, examples, {each.name: each.f1 for each in tagger.fields}, meaning, finish)
    copied = [name for name, lesson in lessons.items() if lesson.f1 is not None]
    if not copied:
        return replace(tagger, tables=lessons)
    # The tagger's scores say nothing of a list that is copied.
    scores = [each for each in tagger.fields if not any(f"{each.name}/".startswith(f"{name}/") for name in copied)]
    warnings = [each for each in tagger.warnings if not each.startswith(_WEAK_FIELDS)] + [*_weak(scores, len(examples))]
    copies = [replace(each, f1=lessons[each.name].f1, asked=0.0) for each in tagger.fields if each.name in copied]
    return replace(tagger, tables=lessons, fields=scores + copies * (tagger.f1 is not None), warnings=warnings)


def _fit(
    call: ExtractionCall, examples: Sequence[Example], run: Run, finish: Finish, report: Callable[[int], object]
) -> Tagger:
    fields, shown = Fields(call.plan), [(each.text, each.value) for each in evenly(examples, MANY)]
    tagger = Tagger(len(examples), None, [], [], None, None, {}, {}, [] if call.kept else shown)
    examples = [each for each in examples if each.text.strip()]
    if not examples or not fields.by_question:
        return tagger
    aligned = [AlignedExample(each, fields, call.value_reader(each.text)) for each in examples]
    try:
        reader = reader_for(call.resources, fields, call.settings.system or "", call.kept)
        training.read(aligned, fields, reader, run, report)
    except NoStatesError as error:
        return replace(tagger, warnings=[f"the examples are only shown to the model, which learns less: {error}"])
    if not (aligned := [each for each in aligned if each.windows]):
        return tagger
    texts, blends = training.fit_texts(aligned, fields) if fields.of_texts else (None, {})
    words = training.fit_words(aligned, fields) if fields.quotes else None
    tagger = replace(tagger, words=words, texts=texts, blends=blends)

    shown = [] if call.kept else [_shown(each, fields) for each in evenly(aligned, MANY)]
    tested = evenly([each for each in aligned if words is None or each.for_words is not None], _MOST_SCORED)
    spans = tagger.spans([each.for_words for each in tested])
    trials = [Trial(each, tagger, fields, own) for each, own in zip(tested, spans, strict=True)]
    alone = tallied(trials, 0.0)
    untaught = {each for each in fields.by_question if not any(_has_key(one.value, each) for one in aligned)}
    untaught |= {question for question, field in fields.by_question.items() if _is_mostly_lost(field, aligned)}
    if doubtful := [each for each in _doubtful(fields, alone, len(aligned)) if each not in untaught]:
        trials = _recall(call, trials, finish) if call.kept else _ask(call, trials, shown, doubtful, finish)
    tallies = {share: tallied(trials, share) for share in (_SHARES if doubtful else ())}
    asked = {field.name: 0.0 for question, field in fields.by_question.items() if question not in untaught}
    peers = [fields.by_question[each] for each in doubtful]
    asked |= {each.name: _share(each, peers, tallies, aligned) for each in peers}

    scored = {name: (tallies[share] if share else alone) for name, share in asked.items()}
    total = sum((each[name] for name, each in scored.items()), np.zeros(3, np.intp))
    counts = Counter(name for each in aligned for name in {name for name, _ in values_in(each.trees)})
    scores = [
        FieldScore(part, counts[part], f1(*each[part].tolist()), asked[name])
        for name, each in scored.items()
        for part in dict.fromkeys(
            [name, *(quote.name for quote in fields.quotes if quote.name.startswith(f"{name}/*/"))]
        )
    ]
    score = f1(*total.tolist())
    if len(aligned) == 1:  # One text says nothing of others.
        score, scores = None, [replace(each, f1=None) for each in scores]
    is_asked = len(asked) < len(call.plan.questions) or any(asked.values())
    warnings = [*_unfound(aligned), *_weak(scores, len(aligned))]
    return replace(tagger, f1=score, fields=scores, warnings=warnings, asked=asked, shown=shown * is_asked)


def _fullest(example: AlignedExample) -> WordWindow:
    spans = [span for _, span, _ in example.spans()]
    return max(example.text.windows, key=lambda window: sum(map(window.span.overlaps, spans)))


def _shown(example: AlignedExample, fields: Fields) -> tuple[str, Any]:
    """For a prompt, a long example is cut down to one window, and its lists to the items that stand there."""
    if len(example.text.windows) == 1:
        return example.text.text, example.value
    span, top = _fullest(example).span, {"": copy.deepcopy(example.value)}
    for question, field in fields.by_question.items():
        *parents, key = "", *question.path
        holder, tree = at(top, tuple(parents)), example.trees[field]
        if isinstance(tree, list):
            holder[key] = [item for item, found in zip(holder[key], tree, strict=True) if is_within(found, span)]
        elif tree is not None and not is_within(tree, span):
            holder[key] = None
    return example.text.text[slice(*span)], top[""]


def _has_key(value: object, question: FieldQuestion) -> bool:
    for key in question.path:
        if not isinstance(value, dict) or key not in value:
            return value is None
        value = value[key]
    return True


def _is_mostly_lost(field: Field, examples: Sequence[AlignedExample]) -> bool:
    lost = [each.span is None for example in examples for _, each in quotes_in(field, example.trees[field])]
    return 2 * sum(lost) > len(lost)


def _doubtful(fields: Fields, alone: Mapping[str, Tally], count: int) -> list[FieldQuestion]:
    """The questions to which the model's own answer may add."""
    tallies = {question: alone[field.name].tolist() for question, field in fields.by_question.items()}
    if count >= MANY and (f1(*np.sum(list(tallies.values()), axis=0)) or 0) >= _TEACHES_LITTLE:
        return []
    return [question for question, each in tallies.items() if each[2] < _SURE_FROM or (f1(*each) or 0) < _SURE]


def _ask(
    call: ExtractionCall,
    trials: Sequence[Trial],
    shown: Sequence[tuple[str, object]],
    questions: Sequence[FieldQuestion],
    finish: Finish,
) -> list[Trial]:
    """Has the model answer some of the examples, with others in its prompt, and returns those."""
    chosen, words = list[Trial](), 0
    for trial in evenly(trials, _MOST_ASKED):
        if words < _MOST_ASKED_WORDS:
            windows = trial.example.text.windows
            if len(windows) > _LONGEST_ASKED:
                windows = [_fullest(trial.example)]
                trial.within = windows[0].span
            chosen.append(trial)
            words += sum(len(each.own) for each in windows)
    for fold in (chosen[start::_FOLDS] for start in range(min(_FOLDS, len(chosen)))):
        places = [trial.example.places for trial in fold]
        setup = call.asking([pair for pair in shown if all(pair[0] not in each.text for each in places)])
        askers = [
            Asker(setup, questions, each.text, each.values, 0, trial.within)
            for each, trial in zip(places, fold, strict=True)
        ]
        finish(askers)
        for trial, asker in zip(fold, askers, strict=True):
            trial.asked = asker.trees()
    return chosen


def _recall(call: ExtractionCall, trials: Sequence[Trial], finish: Finish) -> list[Trial]:
    """As `_ask`, where the model is shown no examples and each answer is kept."""
    chosen = evenly(trials, MANY)
    finish(answers := [call.own_answer(trial.example.text.text, 0) for trial in chosen])
    for trial, answer in zip(chosen, answers, strict=True):
        trial.asked = answer.trees()
    return chosen


def _share(field: Field, peers: Sequence[Field], tallies: Tallies, examples: Sequence[AlignedExample]) -> float:
    """That with the fewest errors. A few examples are a noisy judge, so its peers and what is usual count too."""
    values = [[json.loads(each.json) for each in leaves(example.trees[field])] for example in examples]
    support = min(len(examples), 3 * sum(map(bool, values)) + 1)
    usual = _USUAL_SHARE + 1.5 / (support + 1.5)
    if isinstance(field, ChosenField):
        rarest = min(sum(option in each for each in values) for option in field.options if option is not None)
        usual = 1.0 if rarest == 0 else usual if rarest == 1 else 0.0
    peers = [each for each in peers if isinstance(each, ChosenField) == isinstance(field, ChosenField)]

    price = _ASKING + _WORTH_ASKING * min(len(examples) / _WORTH_FROM, 1) * 2 * int(tallies[0][field.name][2])

    def errors(share: float, of: Field) -> float:
        right, given, wanted = tallies[share][of.name].tolist()
        return (1 - (f1(right, given, wanted) or 0)) * max(2.0 * wanted, float(given))

    def loss(share: float) -> float:
        of_peers = sum(errors(share, each) for each in peers) / max(len(peers) / 2, 2)
        return errors(share, field) + of_peers + _UNUSUAL * abs(share - usual) + price * (share > 0)

    return min(_SHARES, key=loss)


def _unfound(examples: Sequence[AlignedExample]) -> Iterator[str]:
    lost = [
        f"{each.place}: {quote.name} {one.json:.60}"
        for each in examples
        for quote, one in each.mentions
        if not one.span
    ]
    if lost:
        named = "; ".join(lost[:_MOST_NAMED]) + (f"; and {len(lost) - _MOST_NAMED} more" if lost[_MOST_NAMED:] else "")
        yield f"these values of examples are not in their texts, so they teach nothing: {named}"


def _weak(scores: Sequence[FieldScore], count: int) -> Iterator[str]:
    weak = [each for each in scores if (each.f1 < _WEAK if each.f1 is not None else not each.asked)]
    if weak and count > 1:
        notes = (
            f"in {each.examples}, F1 {each.f1:.2f}" if each.examples and each.f1 is not None else "in none"
            for each in weak
        )
        named = ", ".join(f"{each.name or 'the answer'} ({note})" for each, note in zip(weak, notes, strict=True))
        yield f"{_WEAK_FIELDS} than the {count} give: {named}"
