"""The styles without which two figures would run together: struck out, raised, or on a line of their own."""

import re
from collections import defaultdict
from collections.abc import Iterator

from selectolax.lexbor import LexborHTMLParser

_TAGS = {"line-through": "del", "super": "sup", "block": "div"}
_DECLARATION = re.compile(r"(?<![\w-])(text-decoration|vertical-align|display)(?:-line)?\s*:([^;!]*)")
_COMMENT = re.compile(r"/\*.*?(?:\*/|\Z)|<!--|-->", re.DOTALL)
_COMPOUND = r"[.#]?[A-Za-z_][\w-]*(?:[.#][A-Za-z_][\w-]*)*"
_SELECTOR = re.compile(rf"{_COMPOUND}(?:(?:\s*>\s*|\s+){_COMPOUND}){{0,3}}", re.ASCII)
"""Tags, classes and ids. States such as `:hover` do not hold on a page at rest."""
_MOST_SELECTORS = 500
"""Each is a walk through the page."""


def styled_tags(page: LexborHTMLParser, inline: dict[int, str]) -> dict[int, set[str]]:
    """The tags that each element looks like, by its `mem_id`. `inline` has the elements' own styles."""
    values: defaultdict[int, dict[str, str]] = defaultdict(dict)
    for selector, declared in sorted(_rules(page), key=lambda rule: _specificity(rule[0]))[-_MOST_SELECTORS:]:
        for node in page.css(selector):
            values[node.mem_id].update(declared)
    for key, style in inline.items():
        values[key].update(_DECLARATION.findall(style.lower()))
    return {
        key: {_TAGS[word] for word in " ".join(own.values()).split() if word in _TAGS} for key, own in values.items()
    }


def _rules(page: LexborHTMLParser) -> Iterator[tuple[str, list[tuple[str, str]]]]:
    """Those inside `@media` and the like hold only at times, and are passed over."""
    for sheet in page.css("style:not([media]), style[media=all], style[media=screen]"):
        heads: list[str] = []
        parts = re.split(r"([{}])", _COMMENT.sub("", sheet.text()))
        for text, brace in zip(parts[::2], parts[1::2], strict=False):
            if brace == "{":
                heads.append(text.rpartition(";")[2])
            elif heads:
                selectors = map(str.strip, heads.pop().split(","))
                if not heads and (declared := _DECLARATION.findall(text.lower())):
                    yield from ((selector, declared) for selector in selectors if _SELECTOR.fullmatch(selector))


def _specificity(selector: str) -> tuple[int, int, int]:
    return selector.count("#"), selector.count("."), len(re.findall(r"(?:^|[\s>])\w", selector))
