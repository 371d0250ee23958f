"""What examples teach about their tables: which column is which field, and whether copying cells is right at all."""

import json
from collections import Counter, defaultdict
from collections.abc import Callable, Iterator, Mapping, Sequence
from typing import Any

from localgen.constraints import pointer
from localgen.documents import Document
from localgen.extraction.findings import Finding
from localgen.extraction.rounds import Pass
from localgen.extraction.slots import KeyPath
from localgen.extraction.tables.columns import columns_of
from localgen.extraction.tables.lessons import Lesson
from localgen.extraction.tables.matching import key_of
from localgen.extraction.tables.reading import TableReading, TableSetup, WantedList
from localgen.learning.fits import f1
from localgen.learning.texts import evenly
from localgen.tables.example_files import Example

_MOST_EXAMPLES = 16
_MATCHED = 0.7  # The share of a field's values that a column must hold.
_GOOD, _POOR = 0.95, 0.5
_MARGIN = 0.1  # By which copying a bill must beat the tagger, which learns what its guessed columns cannot.


def lessons_of(
    setup_with: Callable[[Mapping[str, Lesson]], TableSetup],
    examples: Sequence[Example],
    tagged: Mapping[str, float | None],
    meaning: Callable[[Any], object],
    finish: Callable[[Sequence[Pass]], None],
) -> dict[str, Lesson]:
    """`tagged` has, by pointer, the F1 of each list without tables. `meaning` is the same for equal values."""
    setup, examples = setup_with({}), evenly(examples, _MOST_EXAMPLES)
    readings = [(each, TableReading(setup, Document(each.text))) for each in examples if setup.lists]
    readings = [(example, reading) for example, reading in readings if reading.grids]
    taught = {pointer(each.question.path): _columns(each, readings, meaning) for each in setup.lists if readings}
    # Where the tagger does well, and some field is no column, there is nothing to try.
    sizes = {pointer(each.question.path): len(each.fields) for each in setup.lists}
    lessons = {
        name: Lesson((tagged.get(name) or 0) < _GOOD or len(set(fields.values()) - {""}) == sizes[name], fields)
        for name, fields in taught.items()
    }
    setup = setup_with(lessons)
    readings = [(example, TableReading(setup, Document(example.text))) for example, _ in readings]
    finish([reading for _, reading in readings])
    are_bills = 2 * sum(all(grid.is_bill for grid in each.grids) for _, each in readings) > len(readings)
    for wanted in setup.lists if readings else ():
        right = given = count = 0
        for example, reading in readings:
            items = _at(example.value, wanted.question.path)
            if (copied := reading.lists.get(wanted.question)) and isinstance(items, list):
                ours, theirs = (Counter(_keys(each, wanted, meaning)) for each in (copied.items, items))
                right, given, count = right + (ours & theirs).total(), given + ours.total(), count + theirs.total()
        name, score = pointer(wanted.question.path), f1(right, given, count)
        rival = tagged.get(name) or 0
        is_copied = score is None or score >= max(rival + _MARGIN if are_bills else min(rival, _GOOD), _POOR)
        lessons[name] = Lesson(is_copied, taught[name], score if is_copied else None)
    return lessons


def _columns(
    wanted: WantedList, readings: Sequence[tuple[Example, TableReading]], meaning: Callable[[Any], object]
) -> dict[str, str]:
    hits, seen = defaultdict[str, Counter[str]](Counter), defaultdict[str, Counter[str]](Counter)
    for example, reading in readings:
        items, cells = _at(example.value, wanted.question.path), reading.cells
        for columns in (columns_of(grid, cells) for grid in reading.grids if isinstance(items, list)):
            for field, column in ((field, column) for field in wanted.fields for column in columns):
                values = Counter(meaning(each) for item in items if (each := _at(item, field.path)) is not None)
                read = (cells.read(text, field.slot).json for text in map(cells.text, column.cells) if text)
                held = Counter(meaning(json.loads(each)) for each in read if each)
                hits[column.name][key_of(field)] += (values & held).total()
                seen[column.name][key_of(field)] += min(values.total(), len(column.cells))
    shares = {(name, key): hits[name][key] / count for name in seen for key, count in seen[name].items() if count}
    best = {key: max(share for (_, other), share in shares.items() if other == key) for _, key in shares}
    pairs = [pair for pair, share in shares.items() if share >= max(_MATCHED, best[pair[1]] - 0.1)]
    # Where every quantity is 1, the examples do not tell the price from the amount.
    names = Counter(name for name, _ in pairs)
    unused = {name: "" for name in seen if name not in names and not hits[name].total() and pairs}
    return unused | {name: key for name, key in pairs if names[name] == 1}


def _keys(items: Sequence[Any], wanted: WantedList, meaning: Callable[[Any], object]) -> Iterator[object]:
    for item in items:
        members = (_at(item, field.path) for field in wanted.fields)
        values = (json.loads(each.json) if isinstance(each, Finding) else each for each in members)
        yield tuple(None if each is None else meaning(each) for each in values)


def _at(value: Any, path: KeyPath) -> Any:
    for key in path:
        value = value.get(key) if isinstance(value, dict) else None
    return value
