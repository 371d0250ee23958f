"""Where each item has a line, finds those that the model skipped or mixed up, so that each is asked about alone.

Within one answer a slip is copied to the items after it.
"""

from collections import Counter
from collections.abc import Mapping

from localgen.extraction.checks.endings import USUAL, line_at, passed_over, usual_lines
from localgen.extraction.findings import Tree, leaves, spans_of
from localgen.extraction.spans import Span
from localgen.extraction.windows import Window


def doubtful_lines(written: list[Tree], believed: list[Tree], used: list[Span], window: Window) -> list[Span]:
    """Those that gave no item or several, or whose item has words of another line."""
    own = [_lines(item, window.source) for item in believed]
    counts, spans = Counter(line for lines in own for line in lines), spans_of(believed)
    shares_a_heading = len(set(spans)) < len(spans)
    if shares_a_heading or len(written) < USUAL * len(counts):
        return []
    usual = set(usual_lines(sorted(counts), window.source))
    doubtful = {line for line in usual if counts[line] > 1}
    for item, lines in zip(written, own, strict=True):
        refused = (each.places for each in leaves(item) if each.places and not each.span)
        strayed = any(lines.isdisjoint(line_at(window.source, each.start) for each in places) for places in refused)
        if strayed or len(lines & usual) > 1:
            doubtful |= lines & usual
    doubtful.update(passed_over(sorted(counts), used, window.source, window.span.end))
    return sorted(line for line in doubtful if window.span.start <= line.start and line.end <= window.span.end)


def mended(believed: list[Tree], alone: Mapping[Span, Tree], source: str) -> list[Tree]:
    """What a line gave alone takes the place of the items that had its words."""
    found = {line: items for line, items in alone.items() if isinstance(items, list) and spans_of(items)}
    kept = [item for item in believed if _lines(item, source).isdisjoint(found)]
    return kept + [item for items in found.values() for item in items]


def _lines(item: Tree, source: str) -> set[Span]:
    return {line_at(source, span.start) for span in spans_of(item)}
