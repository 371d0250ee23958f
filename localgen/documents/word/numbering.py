"""Counts the numbers of lists and clauses, which Word does not store."""

import re
from collections import defaultdict

from localgen.documents.counters import spelled
from localgen.documents.word.package import Element, attribute, child, is_on, number

_LEVELS = 9


class Numbering:
    def __init__(self, root: Element | None) -> None:
        def by(tag: str, key: str) -> dict[str | None, Element]:
            return {} if root is None else {attribute(each, key): each for each in root.iterchildren(f"{{*}}{tag}")}

        self._lists, self._kinds = by("num", "numId"), by("abstractNum", "abstractNumId")
        self._counts: defaultdict[Element, dict[int, int]] = defaultdict(dict)
        """Lists of one kind count on from each other."""
        self._restarted: set[tuple[Element, int]] = set()

    def next_label(self, properties: dict[str, Element], style: str | None) -> str:
        """What stands before a paragraph, such as "Article 2 " or "  - "."""
        listed = self._lists.get(attribute(properties.get("numId")) or "")
        if listed is None or (kind := self._kind(listed)) is None:
            return ""
        levels = {number(level, 0, "ilvl"): level for level in kind.iterchildren("{*}lvl")}
        overrides = {number(each, 0, "ilvl"): each for each in listed.iterchildren("{*}lvlOverride")}
        levels |= {at: level for at, each in overrides.items() if (level := child(each, "lvl")) is not None}
        of_style = next((at for at, level in levels.items() if style and attribute(child(level, "pStyle")) == style), 0)
        depth = min(number(properties.get("ilvl"), of_style), _LEVELS - 1)
        if (level := levels.get(depth)) is None:
            return ""
        counts = self._counts[kind]
        for at in range(depth):
            counts.setdefault(at, number(child(levels.get(at), "start"), 1))
        restart = child(overrides.get(depth), "startOverride")
        if restart is not None and (listed, depth) not in self._restarted:
            self._restarted.add((listed, depth))
            counts[depth] = number(restart, 1)
        else:
            counts[depth] = counts[depth] + 1 if depth in counts else number(child(level, "start"), 1)
        for at in range(depth + 1, _LEVELS):
            if depth < number(child(levels.get(at), "lvlRestart"), at):
                counts.pop(at, None)

        def counted(found: re.Match[str]) -> str:
            at = int(found[1]) - 1
            form = "decimal" if is_on(child(level, "isLgl")) else attribute(child(levels.get(at), "numFmt"))
            return spelled(counts.get(at, 1), form or "decimal")

        is_bullet = attribute(child(level, "numFmt")) == "bullet"
        label = "-" if is_bullet else re.sub("%([1-9])", counted, attribute(child(level, "lvlText")) or "").strip()
        return f"{'  ' * depth}{label} " if label else ""

    def _kind(self, listed: Element) -> Element | None:
        kind = self._kinds.get(attribute(child(listed, "abstractNumId")))
        if link := attribute(child(kind, "numStyleLink")):
            return next((each for each in self._kinds.values() if attribute(child(each, "styleLink")) == link), None)
        return kind
