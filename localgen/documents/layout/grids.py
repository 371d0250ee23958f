"""Tables whose cells are drawn: rules to lattices, and a lattice to rows."""

import bisect
import itertools
from collections import defaultdict
from collections.abc import Iterable, Iterator

from localgen.documents.layout.bands import spans_of
from localgen.documents.layout.phrases import Line, Phrase, phrases_to_lines, rejoined
from localgen.documents.layout.rows import Cells, Grid, figures_in, lines_to_rows, phrases_in
from localgen.documents.shapes import Rule, Rules


def snapped(rules: Iterable[Rule], slack: float) -> list[Rule]:
    """One rule for pieces that meet, and for double lines."""
    levels: list[list[Rule]] = []
    for rule in sorted(rules):
        if not levels or rule.at - levels[-1][0].at > slack:
            levels.append([])
        levels[-1].append(rule)
    whole: list[Rule] = []
    for level in levels:
        at = (level[0].at + level[-1].at) / 2
        for _, start, end in sorted(level, key=lambda rule: rule.start):
            if whole and whole[-1].at == at and start < whole[-1].end + slack:
                whole[-1] = Rule(at, whole[-1].start, max(end, whole[-1].end))
            else:
                whole.append(Rule(at, start, end))
    return [rule for rule in whole if rule.end - rule.start > 2.5 * slack]


def rules_to_lattices(rules: Rules, slack: float) -> Iterator[Rules]:
    """Sets of rules that touch each other."""
    lattices: list[tuple[set[Rule], list[Rule]]] = []
    for wall in rules.down:
        near = slice(*(bisect.bisect(rules.across, (at,)) for at in (wall.start - slack, wall.end + slack)))
        across = {rule for rule in rules.across[near] if rule.start - slack < wall.at < rule.end + slack}
        if across:
            touched = [lattice for lattice in lattices if not across.isdisjoint(lattice[0])]
            lattices = [lattice for lattice in lattices if across.isdisjoint(lattice[0])]
            walls = [wall, *(rule for _, down in touched for rule in down)]
            lattices.append((across.union(*(each for each, _ in touched)), walls))
    return (Rules(sorted(across), sorted(down)) for across, down in lattices)


def lattice_to_grids(lattice: Rules, phrases: list[Phrase], slack: float, is_rough: bool) -> Iterator[Grid]:
    """A frame may hold a title, or several tables. Only stretches with a wall inside are taken."""
    left, right = min(rule.start for rule in lattice.across), max(rule.end for rule in lattice.across)
    walls = [rule for rule in lattice.down if left + 2 * slack < rule.at < right - 2 * slack]
    if not walls:
        return
    levels = sorted({rule.at for rule in lattice.across})
    top, bottom = min(rule.start for rule in walls), max(rule.end for rule in walls)
    levels = [top] * (top < levels[0] - slack) + levels + [bottom] * (bottom > levels[-1] + slack)
    storeys: defaultdict[int, list[Phrase]] = defaultdict(list)
    for phrase in phrases:
        if left < _anchor(phrase) < right:
            storeys[bisect.bisect(levels, phrase.base - phrase.size / 3)].append(phrase)
    parts: list[list[_Storey]] = [[]]
    known: set[float] = set()
    for number, (upper, lower) in enumerate(itertools.pairwise(levels), 1):
        own = sorted({wall.at for wall in walls if wall.start < (upper + lower) / 2 < wall.end})
        if (own and known and 2 * len(known & set(own)) < min(len(own), len(known))) or (
            not own and len(phrases_to_lines(storeys[number])) > 2
        ):
            parts.append([])
            known = set()
        known.update(own)
        if known:
            parts[-1].append(_Storey(upper, own, storeys[number]))
    for part in parts:
        while part and not part[-1].walls:
            part.pop()
        if part and (grid := _grid(part, left, right, lattice.across, is_rough)):
            yield grid


class _Storey:
    """What lies between two neighbouring rules across."""

    def __init__(self, top: float, walls: list[float], phrases: list[Phrase]) -> None:
        self.top, self.walls, self.phrases = top, walls, phrases


def _anchor(phrase: Phrase) -> float:
    """A point in its cell, even if it overflows."""
    return phrase.left + min(phrase.size, (phrase.right - phrase.left) / 2)


def _grid(storeys: list[_Storey], left: float, right: float, across: list[Rule], is_rough: bool) -> Grid | None:
    edges = [left, *sorted({wall for storey in storeys for wall in storey.walls}), right]
    columns = list(itertools.pairwise(edges))
    ceilings: defaultdict[float, list[Rule]] = defaultdict(list)
    for rule in across:
        ceilings[rule.at].append(rule)
    lines: list[Cells] = []
    for storey in storeys:
        lines += [_cells(line, [left, *storey.walls], edges) for line in phrases_to_lines(storey.phrases)]
    if not lines or _has_undrawn_columns(lines):
        return None
    # A cell with no rule above it is the lower part of a merged one, if one of the two is empty.
    merged_cells: list[tuple[int, list[_Storey]]] = []
    for column, (start, end) in enumerate(columns):
        merged_cells.append((column, []))
        for storey in storeys:
            if any(rule.start < (start + end) / 2 < rule.end for rule in ceilings[storey.top]):
                merged_cells.append((column, []))
            merged_cells[-1][1].append(storey)
    tall = [(column, parts) for column, parts in merged_cells if len(parts) > 1]
    lifted = _lifted(lines, tall)
    rows = lines_to_rows([line for line in lines if line], [each.top for each in storeys], columns, is_rough, True)
    for column, phrases, within in lifted:
        for row in rows:
            if any(phrase in within for phrase in phrases_in(row)):
                row[column] = phrases
    # One row is more often boxes side by side, unless it holds an amount.
    is_table = any(len(row) > 1 for row in rows) and (len(rows) > 1 or (len(rows[0]) > 2 and figures_in(rows[0])))
    return Grid(rows, columns) if is_table else None


def _cells(line: Line, walls: list[float], edges: list[float]) -> Cells:
    """A merged cell stands in its first column. Two texts in one are rather cells whose wall is not drawn."""
    cells: Cells = {}
    for at, group in itertools.groupby(line, lambda phrase: bisect.bisect(walls, _anchor(phrase)) - 1):
        phrases = list(group)
        are_cells = len(phrases) > 1 and len(rejoined(phrases)) == len(phrases)
        for phrase in phrases:
            cells.setdefault(bisect.bisect(edges, _anchor(phrase) if are_cells else walls[at]) - 1, []).append(phrase)
    return cells


def _lifted(lines: list[Cells], tall: list[tuple[int, list[_Storey]]]) -> list[tuple[int, list[Phrase], set[Phrase]]]:
    """Takes the text of each merged cell out of its lines, to be put into all the rows that it spans."""
    lifted = []
    for column, storeys in tall:
        within = {phrase for storey in storeys for phrase in storey.phrases}
        own = [line for line in lines if column in line and line[column][0] in within]
        bases = [line[column][0].base for line in own]
        is_one_text = all(b - a < 1.5 * own[0][column][0].size for a, b in itertools.pairwise(bases))
        phrases = [phrase for line in own for phrase in line[column]]
        if own and is_one_text and len(own) <= 3 and sum(phrase.is_figure for phrase in phrases) < 2:
            others = {phrase for line in lines for at in line if at != column for phrase in line[at]}
            if within & others:
                lifted.append((column, phrases, within & others))
                for line in own:
                    del line[column]
    return lifted


def _has_undrawn_columns(lines: list[Cells]) -> bool:
    """Then the rules only frame a table, or groups of its columns."""
    split: defaultdict[int, list[list[Phrase]]] = defaultdict(list)
    for line in lines:
        for column, phrases in line.items():
            if len(phrases) > 1 and len(cells := rejoined(phrases)) > 1:
                split[column].append(cells)
    return any(
        len(cells) >= max(2, 0.3 * sum(column in line for line in lines))
        and any(b[0] - a[1] > cells[0][0].size for a, b in itertools.pairwise(spans_of(itertools.chain(*cells))))
        for column, cells in split.items()
    )
