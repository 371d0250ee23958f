"""Which rows of a table are items, and which are totals, carried sums or notes.

No one sign is enough: a total may have as many cells as an item, an item may equal the sum of those above it, and a
product may be called "Total Care". So each sign adds to the log-odds of a total, and a search takes the likeliest
reading of the whole table. That a later total adds up then tells which of the rows above it count.
"""

import itertools
import math
import re
from collections import Counter
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from decimal import Decimal
from typing import NamedTuple

from localgen.extraction.arithmetic import rules_of
from localgen.extraction.tables.cells import Cells
from localgen.extraction.tables.entries import amount
from localgen.extraction.tables.grids import FoundTable, fullest
from localgen.extraction.tables.groups import groups_of, is_telling, leading_totals, repeated_groups, section_totals
from localgen.extraction.tables.loose_lines import MOST_AFTER

# Log-odds. docs/architecture.md says how they were set.
_ANYWHERE, _AT_THE_END, _AFTER_A_TOTAL = -4.5, -2.0, 3.0
_IN_TWO_COLUMNS = -3.6  # Where a total can leave nothing empty.
_MOST_FOR_A_GAP = 2.0
_ADDS_UP, _MAY_BE_CHANCE = 4.5, 1.5
_KEEPS_A_RULE, _NO_FIGURE, _CARRIED = -3.0, -6.0, 9.0
_LABEL, _MOST_FOR_A_LABEL = 1.4, 3.5

_WORTH_ASKING, _MOST_LABELS = -3.7, 16
_BEAM, _BEAM_GAP = 8, 7.0
_LONGEST_LABEL = 60
_LEAST_SPREAD = 10  # In last digits. Among fewer values, one is the mean by chance.
_TOTALS_WITHIN = 400  # Characters after a table.


class _Reading(NamedTuple):
    score: float
    totals: tuple[tuple[int, float], ...]
    """The rows that are totals, each with its odds."""
    sums: tuple[Decimal, ...]
    """Of the items so far, in each column of numbers."""
    part: tuple[Decimal, ...]
    """Of those since the last total."""
    recent: int
    """How many those are."""
    added: tuple[Decimal, ...]
    """Of the rows since then that are neither items nor their sums, such as a tax."""
    summed: int = 0
    """The latest row that the items add up to."""


@dataclass(frozen=True)
class Sorted:
    items: dict[int, float]
    """With the probability that each is one."""
    totals: dict[int, float]


class Rows:
    def __init__(self, grid: FoundTable, cells: Cells) -> None:
        self._grid, self._cells = grid, cells
        self._columns = [column for column, kind in enumerate(grid.kinds) if kind == "number"]
        self.records = self._records()
        self._columns = [c for c in self._columns if not _counts_rows([grid.texts[n][c] for n in self.records])]
        self._figures = {n: [cells.number(grid.texts[n][c]) for c in self._columns] for n in self.records}
        if grid.is_bill:
            self._figures = {n: [amount(grid.texts[n][c]) for c in self._columns] for n in self.records}
        self._odds = dict(zip(self.records, self._by_shape(), strict=True))
        self._names = {row: re.sub(r"[\d.,]", "", self.label(row)) for row in self.records}  # Tax rates differ.
        groups = groups_of(figures := list(self._figures.values()))
        self._leading = [self.records[index] for index in leading_totals(groups, figures)]
        repeated = repeated_groups(groups, list(self._names.values()))
        self._repeated = {self.records[head]: [self.records[part] for part in groups[head]] for head in repeated}
        self._section_totals = set(section_totals(self._figures) if self.records[:1] != [0] else ())
        after = cells.source[grid.span.end : grid.span.end + _TOTALS_WITHIN]
        self._later = {cells.number(word) for word in after.split()}

    def label(self, row: int) -> str:
        words = (text for text in self._grid.texts[row] if text and self._cells.kind(text) == "text")
        return next(words, "")[:_LONGEST_LABEL]

    def doubtful_labels(self) -> list[str]:
        """Those on which the model is worth asking."""
        _, odds = self._search({})
        doubtful = sorted((row for row in odds if odds[row] > _WORTH_ASKING), key=lambda row: abs(odds[row]))
        doubtful[:0] = (row for parts in self._repeated.values() for row in parts)
        return list(dict.fromkeys(filter(None, map(self.label, doubtful))))[:_MOST_LABELS]

    def sorted(self, labels: Mapping[str, float]) -> Sorted:
        """`labels` has the model's log-odds that a row of each label is a total."""
        reading, odds = self._search(labels)
        totals = {row: 1 / (1 + math.exp(-max(each, 0))) for row, each in reading.totals}
        totals |= dict.fromkeys(self._payments(totals), 1.0)
        summed = len(self._grid.rows) if self._is_stated_later(reading) else reading.summed
        odds = {row: min(odds[row], 0) - _ADDS_UP * (row < summed) for row in odds if row not in totals}
        return Sorted({row: 1 / (1 + math.exp(each)) for row, each in odds.items()}, totals)

    def _payments(self, totals: Mapping[int, float]) -> list[int]:
        """On a bill, taxes, cash and change have the look of items. They are all that follows the last items' total."""
        if (self._grid.headings and not self._grid.is_loose) or not self._columns:
            return []
        part, end = list[Decimal](), None
        for row in self.records:
            figures = self._figures[row]
            if row not in totals:
                part.append(figures[-1] or Decimal(0))
                end = None if sum(each is not None for each in figures) > 2 else end
            elif part:
                end, part = row if end is None or (part[1:] and sum(part) == figures[-1]) else end, []
        after = [row for row in self.records if end is not None and row > end]
        has_section = not self._grid.is_loose and after and after[-1] - (end or 0) > len(after)
        return after if len(after) <= MOST_AFTER and not has_section else []

    def _records(self) -> list[int]:
        """Not notes, the names of sections, the rest of the row above, or the page's foot."""
        rows, kinds = self._grid.texts, self._grid.kinds
        found, lone, is_sparse = list[int](), list[int](), False
        for row, texts in enumerate(rows):
            typed = [text for text, kind in zip(texts, kinds, strict=True) if kind not in ("", "text")]
            said, filled = set(map(self._cells.kind, typed)) - {""}, sum(map(bool, texts))
            if filled == 1 and self._columns and self._cells.number(texts[self._columns[-1]]) is not None:
                found.append(row)
            elif said:
                is_worded = texts[0] and sum(map(bool, typed)) == 1 and not re.search(r"\d", "".join(typed))  # "free"
                if filled > 1 and (said != {"text"} or is_worded or filled >= len(kinds) - (len(typed) == 1)):
                    found.append(row)
            elif all(texts) or (filled and (texts[0] or not typed) and not (row and _runs_on(rows[row - 1], texts))):
                (found if filled > 1 else lone).append(row)
                is_sparse |= 1 < filled < sum(map(bool, kinds))
        # Where rows may lack nearly everything, a name alone is one too, unless names head sections.
        return sorted(found + [row for row in lone if is_sparse and lone[0] and rows[row][0]])

    def _by_shape(self) -> list[float]:
        """A total leaves empty what the items fill."""
        texts, kinds = [self._grid.texts[row] for row in self.records], self._grid.kinds

        usual = [texts[number] for number in fullest(texts)]
        # A credit does not lack its debit.
        pairs = [(a, b) for a, b in itertools.pairwise(self._columns) if not any(row[a] and row[b] for row in usual)]

        def lacks(row: list[str], column: int) -> bool:
            if any(column in (a, b) and (row[a] or row[b]) for a, b in pairs):
                return False
            return not row[column] or (kinds[column] != "text" and not any(map(str.isdigit, row[column])))

        gaps = [(sum(lacks(row, column) for row in usual) + 0.5) / (len(usual) + 1) for column in range(len(kinds))]
        weights = [min(-math.log(share), _MOST_FOR_A_GAP) if share < 0.5 else 0.0 for share in gaps]
        odds = [sum(weight for column, weight in enumerate(weights) if weight and lacks(row, column)) for row in texts]
        rules = [rule for rule in rules_of(list(self._figures.values())) if rule.kind != "sum"]
        labels = [self.label(row) for row in self.records]
        whole = Counter(label for label, each in zip(labels, odds, strict=True) if label and not each)
        for index, label in enumerate(labels):
            is_named_as_items_are = whole[label] > 2 or (whole[label] > 0 and odds[index] > 0)
            if any(rule.kind == "balance" and self._is_carried(index, rule.result) for rule in rules):
                odds[index] += _CARRIED
            elif not re.search(r"\d", "".join(texts[index])):
                odds[index] = _NO_FIGURE
            else:
                odds[index] += _KEEPS_A_RULE * (any(rule.kept[index] for rule in rules) + is_named_as_items_are)
        return odds

    def _is_carried(self, index: int, balance: int) -> bool:
        """A balance that nothing moves."""
        own, near = self._figures[self.records[index]], self.records[max(index - 1, 0) : index + 2]
        is_alone = [n for n, each in enumerate(own) if each is not None] == [balance]
        return is_alone and (len(near) < 3 or sum(self._figures[row][balance] == own[balance] for row in near) > 1)

    def _without_breakdowns(self, labels: Mapping[str, float]) -> dict[int, float]:
        """The rows that count, with their odds. Of a sum and its parts, the parts do unless one is like a tax."""
        names = set[str]()
        for head, parts in self._repeated.items():
            if any(labels.get(self.label(row), 0) > 0 or self._odds[row] > self._odds[head] for row in parts):
                names.update(self._names[row] for row in parts)
        more = {} if names else dict.fromkeys(self._leading, _ADDS_UP * min(len(self._leading), 2))
        return {row: odds + more.get(row, 0) for row, odds in self._odds.items() if self._names[row] not in names}

    def _search(self, labels: Mapping[str, float]) -> tuple[_Reading, dict[int, float]]:
        """The likeliest reading, and each row's odds in the reading that led when it was reached."""
        zeros = (Decimal(0),) * len(self._columns)
        anywhere = _ANYWHERE if len(self._grid.kinds) > 2 else _IN_TWO_COLUMNS
        beam, all_odds = [_Reading(0.0, (), zeros, zeros, 0, zeros)], dict[int, float]()
        own_odds = self._without_breakdowns(labels)
        for index, row in enumerate(own_odds):
            said = _LABEL * labels.get(self.label(row), 0.0) if labels else 0.0
            own = own_odds[row] + max(-_MOST_FOR_A_LABEL, min(said, _MOST_FOR_A_LABEL))
            is_last = 0 < index == len(own_odds) - 1
            closing = (is_last and self._closing_odds(row)) or anywhere
            figures, following = self._figures[row], []
            for reading in beam:
                count = index - len(reading.totals)
                adds_up = _adds_up(figures, reading, count, is_bill=self._grid.is_bill)
                adds_up = _ADDS_UP if row in self._section_totals else adds_up
                follows_total = count > 0 and not reading.recent and reading.totals[-1][1] > 0
                odds = own + adds_up + _AFTER_A_TOTAL * (follows_total and adds_up < _ADDS_UP)
                odds += max(closing, _AT_THE_END) if is_last and (reading.totals or adds_up) else closing
                all_odds.setdefault(row, odds)
                sums, part = _plus(reading.sums, figures), _plus(reading.part, figures)
                following.append(
                    _Reading(reading.score, reading.totals, sums, part, reading.recent + 1, zeros, reading.summed)
                )
                if reading.score + odds > beam[0].score - _BEAM_GAP:
                    totals, added = (*reading.totals, (row, odds)), zeros if adds_up else _plus(reading.added, figures)
                    summed = row if adds_up > _MAY_BE_CHANCE else reading.summed
                    following.append(_Reading(reading.score + odds, totals, reading.sums, zeros, 0, added, summed))
            following.sort(key=lambda reading: -reading.score)
            beam = [reading for reading in following[:_BEAM] if reading.score > following[0].score - _BEAM_GAP]
        return max(beam, key=lambda reading: reading.score + _ADDS_UP * self._is_stated_later(reading)), all_odds

    def _closing_odds(self, row: int) -> float | None:
        """Of the last row, if a figure is the largest of its column or the mean."""
        is_largest, means = not self._columns, 0
        for column, figure in enumerate(self._figures[row]):
            others = [abs(each) for n in self.records if n != row and (each := self._figures[n][column]) is not None]
            if figure is not None and others:
                is_largest |= abs(figure) >= max(others)
                step = Decimal(1).scaleb(int(figure.as_tuple().exponent))
                is_varied = max(others) - min(others) > _LEAST_SPREAD * step
                means += is_varied and abs(abs(figure) - sum(others) / Decimal(len(others))) <= step / 2
        return _AT_THE_END + _MAY_BE_CHANCE * min(means, 2) if is_largest or means else None

    def _is_stated_later(self, reading: _Reading) -> bool:
        has_many = len(self.records) - len(reading.totals) > 1
        return has_many and any(each in self._later and is_telling(each) for each in reading.sums)


def _counts_rows(texts: Sequence[str]) -> bool:
    return len(texts) > 2 and list(texts) == [str(number + 1) for number in range(len(texts))]


def _runs_on(above: Sequence[str], row: Sequence[str]) -> bool:
    starts = [(upper[:1], text[:1]) for upper, text in zip(above, row, strict=True) if text]
    return all(own.islower() for _, own in starts) and any(upper.isupper() for upper, _ in starts)


def _plus(sums: Sequence[Decimal], figures: Sequence[Decimal | None]) -> tuple[Decimal, ...]:
    return tuple(total + (figure or 0) for total, figure in zip(sums, figures, strict=True))


def _adds_up(figures: Sequence[Decimal | None], reading: _Reading, count: int, *, is_bill: bool) -> float:
    """The odds that a row gains from being the sum of the `count` items above it, or of the latest ones."""
    odds = []
    for figure, whole, part, added in zip(figures, reading.sums, reading.part, reading.added, strict=True):
        # A discount that the first sum takes in is an item of an invoice.
        is_adjusted = (is_bill or added > 0 or reading.summed) and figure in (whole + added, whole - added)
        if figure and (figure in (whole, part) or is_adjusted):
            addends = reading.recent if figure == part != whole else count + bool(added)
            is_sure = is_telling(figure) or (is_bill and len(figure.as_tuple().digits) > 2)  # A bill has a total.
            odds.append(_ADDS_UP if addends > 1 and is_sure else _MAY_BE_CHANCE * min(addends, 2))
        elif figure:
            odds.append(0.0)
    is_alone_in_a_full_row = len(odds) == len(figures) > 1 and sum(map(bool, odds)) == 1
    return _MAY_BE_CHANCE * (max(odds) == _ADDS_UP) if is_alone_in_a_full_row else max(odds, default=0.0)
