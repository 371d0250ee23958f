"""Goes through a document's tables before anything else is asked, and reads each list that one of them holds."""

import math
from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace

import numpy as np
from numpy.typing import NDArray

from localgen.constraints import pointer
from localgen.decoding.options import Settings
from localgen.decoding.request import ModelResources
from localgen.documents import Document
from localgen.errors import TooLongError
from localgen.extraction.questions import FieldQuestion, Plan, questions_in
from localgen.extraction.rounds import Pass, Rounds
from localgen.extraction.tables.columns import columns_of
from localgen.extraction.tables.copying import Copied, copy
from localgen.extraction.tables.grids import FoundTable, grids_of, without_headings
from localgen.extraction.tables.lessons import Lesson
from localgen.extraction.tables.matching import WEIGHTS, ColumnMatcher, Match
from localgen.extraction.tables.probes import Probes, Stopped
from localgen.extraction.tables.rows import Rows
from localgen.learning.kept import Kept
from localgen.values import ValueReader

LEAST_SCORE = 4.3
"""Below this, the list is taken to be outside the table. It shrinks with the share of the text that is outside."""
_MOST_COMPARED, _MOST_TRIED = 12, 3  # Layouts of a document.
_LET_OFF = 2  # Its columns' roles also stand in for headings.
_WIDEST = 64
_LONGEST_INSTRUCTIONS = 600


@dataclass(eq=False)
class WantedList:
    question: FieldQuestion
    fields: list[FieldQuestion]
    """Their paths start at an item."""
    taught: Mapping[str, str]
    glosses: dict[str, NDArray[np.float32]] = field(default_factory=dict)

    @property
    def topic(self) -> str:
        return self.question.cues.name or "items"


class TableSetup:
    """What all documents of a call share."""

    def __init__(
        self,
        resources: ModelResources,
        plan: Plan,
        settings: Settings,
        value_reader: Callable[[str], ValueReader],
        lessons: Mapping[str, Lesson],
        kept: Kept | None,
    ) -> None:
        self.resources, self.settings, self.value_reader = resources, settings, value_reader
        self.kept, self.lists = kept, list[WantedList]()
        for question in plan.questions:
            item, lesson = question.slot.items, lessons.get(pointer(question.path), Lesson(True, {}))
            fields = list(questions_in(item)) if question.is_list and item and item.is_record else []
            fits_cells = all(not each.slot.freeform and not each.slot.types & {"array", "object"} for each in fields)
            if lesson.is_copied and fits_cells and any(each.slot.quoted for each in fields):
                self.lists.append(WantedList(question, fields, lesson.fields))


class TableReading(Pass):
    def __init__(self, setup: TableSetup, document: Document, then: Callable[[], None] = lambda: None) -> None:
        """`then` is called when it is known which lists the tables hold."""
        super().__init__(0, setup.settings.cancel)
        self._setup, self._then = setup, then
        grids, self.cells = grids_of(document, setup.value_reader)
        self.grids = [grid for grid in grids if len(grid.kinds) <= _WIDEST and not _is_form(grid)]
        in_tables = sum(grid.span.end - grid.span.start for grid in self.grids) / max(len(document.text), 1)
        self._least_score = LEAST_SCORE * max(0, 1 - in_tables)
        self._probes = Probes(setup.resources, (setup.settings.system or "")[:_LONGEST_INSTRUCTIONS], setup.kept)
        self.lists: dict[FieldQuestion, Copied] = {}
        self.matchers: list[tuple[FoundTable, ColumnMatcher]] = []

    def _in_order(self) -> Iterator[Rounds[None]]:
        yield self._read()

    def _read(self) -> Rounds[None]:
        try:
            chosen = {}
            for wanted in self._setup.lists:
                if found := (yield from self._best_table(wanted)):
                    chosen[wanted] = found
            for wanted, (layout, match) in chosen.items():
                rivals = [other for other in chosen if chosen[other][0] == layout]
                if copied := (yield from self._copy(wanted, layout, match, rivals)):
                    self.lists[wanted.question] = copied
        except Stopped as stop:
            self.is_cancelled = stop.is_cancelled
        except TooLongError:
            pass  # The questions about windows are shorter.
        self.usage, self.prompt = self._probes.usage, self._probes.prompt
        if not self.is_cancelled:
            self._then()

    def _best_table(self, wanted: WantedList) -> Rounds[tuple[tuple[str, ...], Match] | None]:
        """Each step costs more than the one before, and is spent on fewer tables."""
        largest = {grid.layout: grid for grid in sorted(self.grids, key=lambda grid: len(grid.rows))}
        possible = _ranked([(grid, self._matcher(wanted, grid)) for grid in largest.values()])[:_MOST_COMPARED]
        for grid, matcher, match in possible:
            if all(
                wanted.taught.get(match.columns[each].name) if each in match.columns else 0 for each in matcher.fields
            ):
                return grid.layout, match
        compared = []
        for grid, _, _ in possible:
            grid = yield from self._with_headings(grid, wanted)
            compared.append((grid, matcher := self._matcher(wanted, grid)))
            yield from matcher.compare_names(self._probes, wanted.glosses)
        tried = [(grid, matcher) for grid, matcher, _ in _ranked(compared)[:_MOST_TRIED]]
        for _, matcher in tried:
            yield from matcher.try_copying(self._probes)
        self.matchers += tried
        return next(
            ((grid.layout, match) for grid, _, match in _ranked(tried) if match.score > self._least_score), None
        )

    def _matcher(self, wanted: WantedList, grid: FoundTable) -> ColumnMatcher:
        matcher = ColumnMatcher(wanted.topic, wanted.fields, columns_of(grid, self.cells), self.cells)
        matcher.teach(wanted.taught)
        return matcher

    def _with_headings(self, grid: FoundTable, wanted: WantedList) -> Rounds[FoundTable]:
        """Where the cells' types do not show them."""
        if grid.headings:
            return grid
        alike = [number for number, each in enumerate(self.grids) if each.layout == grid.layout]
        if grid.heading_line:
            headings = yield from self._probes.headings(grid.heading_line, len(grid.kinds))
            for number in alike:
                self.grids[number].headings = headings
        elif set(grid.kinds) <= {"text", ""} and len(grid.rows) > 1:
            is_named = any(each.cues.name == cell.casefold() for each in wanted.fields for cell in grid.texts[0])
            if not is_named and not (yield from self._probes.has_headings(grid.texts[:2])):
                return grid
            first, grid = grid.texts[0], without_headings(grid, 0, 1, self.cells)
            for number in (number for number in alike if self.grids[number].texts[0] == first):
                self.grids[number] = without_headings(self.grids[number], 0, 1, self.cells)
        return grid

    def _copy(
        self, wanted: WantedList, layout: tuple[str, ...], match: Match, rivals: Sequence[WantedList]
    ) -> Rounds[Copied | None]:
        copied = Copied()
        for grid in (yield from self._meant(wanted, [each for each in self.grids if each.layout == layout], rivals)):
            rows = Rows(grid, self.cells)
            found = rows.sorted((yield from self._probes.totals(rows.doubtful_labels())))
            if grid.heading_line and any(not all(grid.texts[row][grid.kinds.index("text") :]) for row in found.items):
                return None  # A line lacks a figure, and nothing shows which.
            own = {column.name: column for column in columns_of(grid, self.cells)}
            columns = {each: own[column.name] for each, column in match.columns.items() if column.name in own}
            yield from copy(grid, replace(match, columns=columns), found, self.cells, self._probes, copied)
        if (most := wanted.question.slot.most_items) is not None and len(copied.items) > most:
            copied.notes.append(f"the table has {len(copied.items) - most} more items than the schema allows")
        return copied if copied.items else None

    def _meant(
        self, wanted: WantedList, grids: list[FoundTable], rivals: Sequence[WantedList]
    ) -> Rounds[list[FoundTable]]:
        """Of tables with the same columns, a list takes those under its name. If none is, it takes them all."""
        captions = list(dict.fromkeys(grid.caption for grid in grids))
        if len(captions) < 2:
            return grids
        if named := [grid for grid in grids if _names(grid.caption, wanted.topic)]:
            return named
        if len(rivals) < 2:
            return grids
        topics = [each.topic for each in rivals]
        glosses = yield from self._probes.glosses("data", [*topics, *captions])
        roots = {name: np.exp(gloss / 2) for name, gloss in glosses.items()}
        nearness = np.log([[roots[caption] @ roots[topic] + 1e-9 for topic in topics] for caption in captions])
        nearest = dict(zip(captions, (nearness - nearness.mean(axis=0)).argmax(axis=1), strict=True))
        return [grid for grid in grids if rivals[nearest[grid.caption]] is wanted]


def _ranked(tables: Sequence[tuple[FoundTable, ColumnMatcher]]) -> list[tuple[FoundTable, ColumnMatcher, Match]]:
    """Those that could hold the list, the likeliest first."""
    matched = [(grid, matcher, match) for grid, matcher in tables if matcher.columns and (match := matcher.best())]
    usable = [each for each in matched if _is_enough(each[0], each[2])]
    return sorted(usable, key=lambda each: -_standing(each[0], each[2]))


def _standing(grid: FoundTable, match: Match) -> float:
    """A table with no headings is let off the evidence that they give, but not to the harm of one that has them."""
    let_off = float(WEIGHTS.bare) * sum(not column.heading for column in match.columns.values())
    return match.score - _LET_OFF * let_off + math.log(len(grid.rows))


def _is_enough(grid: FoundTable, match: Match) -> bool:
    """A loose table's words are one cell, which may hold a field that found no column."""
    strings = (each for each in match.chances if each.slot.quoted and not each.slot.kind)
    return not grid.is_loose or all(each in match.columns for each in strings)


def _names(caption: str, topic: str) -> bool:
    """Whether it has each of the words, whatever their endings."""
    return all(word[: max(4, len(word) - 2)] in caption.casefold() for word in topic.split())


def _is_form(grid: FoundTable) -> bool:
    """Its rows are "Invoice number:" and the like."""
    return not grid.headings and 2 * sum(row[0].endswith((":", "：")) for row in grid.texts) > len(grid.texts)
