"""HTML, through selectolax: the text that a browser shows, without running scripts or fetching style sheets."""

import re
from dataclasses import dataclass, field

from selectolax.lexbor import LexborHTMLParser, LexborNode

from localgen.documents.charsets import decode_labelled
from localgen.documents.counters import spelled
from localgen.documents.css import styled_tags
from localgen.documents.document import Document, UnreadableError, check_length
from localgen.documents.spelling import lowered, named, raised, struck_out
from localgen.documents.writer import MAX_COLUMNS, Block, Grid, blocks_to_cell, blocks_to_document, lays_out_page

_CHARSET = re.compile(rb"""<(?:meta|\?xml)\b[^<>]*?(?:charset|encoding)\s*=\s*["']?([\w-]+)""", re.IGNORECASE)
_UNSEEN = (
    "script, style, template, noscript, iframe, noembed, noframes, datalist, option:not([selected]), [hidden], "
    "rt, rp, rtc, annotation"
)
_HIDING_STYLE = re.compile(r"(^|;)\s*(display\s*:\s*none|visibility\s*:\s*hidden)", re.IGNORECASE)
_PARAGRAPHS = {"p", "h1", "h2", "h3", "h4", "h5", "h6", "title", "blockquote", "pre", "hr", "dl", "figure"}
_LINES = {
    *("address", "article", "aside", "body", "caption", "center", "dd", "details", "dialog", "div", "dt", "fieldset"),
    *("figcaption", "footer", "form", "header", "legend", "li", "main", "nav", "ol", "section", "summary", "ul"),
}
_SET_APART = {"button", "label", "option", "textarea", "text", "img", "mfrac"}
_STRUCK_OUT = {"del", "s", "strike"}
_SECOND_PART = {"mfrac": "/", "msup": "^", "msub": "_"}
_LIST_FORMS = {"a": "lowerLetter", "A": "upperLetter", "i": "lowerRoman", "I": "upperRoman"}
_MAX_INDENT = 8
_LARGE_PICTURE = 300
"""Pixels each way. A smaller one is a logo or an icon."""


def read_html(data: bytes, name: str, encoding: str | None) -> Document:
    warnings: list[str] = []
    document = blocks_to_document(html_blocks(html_source(data, name, encoding), warnings), warnings)
    if not document.text:
        raise UnreadableError("has no text. If scripts fill the page, print it to a PDF from a browser")
    return document


def html_source(data: bytes, name: str, encoding: str | None) -> str:
    label = _CHARSET.search(data, 0, 8192)
    return decode_labelled(data, name, encoding, label[1].decode() if label else None)


def html_blocks(markup: str, warnings: list[str]) -> list[Block]:
    page = LexborHTMLParser(markup)
    hidden = {node.mem_id for node in page.css(_UNSEEN)}
    styles = {node.mem_id: node.attributes["style"] or "" for node in page.css("[style]")}
    hidden |= {key for key, style in styles.items() if _HIDING_STYLE.search(style)}
    tags = styled_tags(page, styles)
    writer = _Writer()
    waiting = [(page.root, True)] if page.root else []  # No recursion: unclosed tags nest without end.
    while waiting:
        node, is_start = waiting.pop()
        if node.is_text_node:
            writer.text(node.text_content or "")
        elif not is_start:
            writer.end(node, tags.get(node.mem_id, set()))
        elif node.is_element_node and node.mem_id not in hidden:
            writer.start(node, tags.get(node.mem_id, set()))
            waiting += [(node, False), *((child, True) for child in reversed(list(node.iter(include_text=True))))]
    warnings += struck_out(writer.struck)
    if unread := [_label(node) for node in page.css("img, iframe, embed, object") if _may_hold_text(node)]:
        warnings.append(f"pictures or embedded pages were not read: {named(unread)}")
    return writer.holders[0].finished()


def _may_hold_text(node: LexborNode) -> bool:
    sides = [_number(node.attributes[side], 0) for side in ("width", "height") if side in node.attributes]
    if sides:
        return min(sides) >= _LARGE_PICTURE or (node.tag != "img" and min(sides) > 1)
    return node.tag != "img" or len(node.attributes.get("src") or "") > 20_000


def _label(node: LexborNode) -> str:
    return next(filter(None, map(node.attributes.get, ("alt", "title", "src", "data"))), str(node.tag))


@dataclass
class _Holder:
    """The page, or a cell."""

    blocks: list[Block] = field(default_factory=list)
    parts: list[str] = field(default_factory=list)
    breaks: int = 0
    """Line breaks that are owed before the next text."""
    columns: int = 1
    rows: int = 1

    def finished(self) -> list[Block]:
        self.blocks.append("".join(self.parts))
        self.parts, self.breaks = [], 0
        return self.blocks


@dataclass
class _Writer:
    holders: list[_Holder] = field(default_factory=lambda: [_Holder()])
    tables: list[list[list[_Holder]]] = field(default_factory=list)
    marker: str = ""
    depths: dict[str, int] = field(default_factory=lambda: dict.fromkeys(("pre", "sup", "sub", "del"), 0))
    """How many of each are open."""
    lists: list[int | None] = field(default_factory=list)
    """The next number of each open list, or None for bullets."""
    struck: list[str] = field(default_factory=list)

    def text(self, text: str) -> None:
        holder = self.holders[-1]
        before = "" if holder.breaks or not holder.parts else holder.parts[-1]
        if self.depths["del"]:
            self.struck[-1] += text
            return
        if self.depths["sup"]:
            text = raised(text)
        elif self.depths["sub"]:
            text = lowered(text, before)
        if not self.depths["pre"]:
            text = re.sub(r"[ \t\n\r\f\xa0]+", " ", text)
            if not before or before.endswith((" ", "\n")):
                text = text.lstrip(" ")
        if text:
            holder.parts.append("\n" * holder.breaks + self.marker + text)
            holder.breaks, self.marker = 0, ""

    def start(self, node: LexborNode, styled_as: set[str]) -> None:
        self._edge(node, styled_as, 1)
        attributes = node.attributes
        if node.tag == "br":
            self.holders[-1].breaks += 1
        elif node.tag in ("ol", "ul"):
            self.lists.append(_number(attributes.get("start"), 1) if node.tag == "ol" else None)
        elif node.tag == "li":
            self.marker = "  " * min(len(self.lists) - 1, _MAX_INDENT) + self._next_marker(node)
        elif node.tag == "table":
            self.tables.append([])
        elif node.tag == "tr" and self.tables:
            self.tables[-1].append([])
        elif self._is_cell(node):
            columns, rows = (_number(attributes.get(name), 1) for name in ("colspan", "rowspan"))
            self.holders.append(_Holder(columns=columns, rows=rows or 1 << 16))
        elif node.tag == "input" and attributes.get("type") in ("checkbox", "radio"):
            self.text(" ☒ " if "checked" in attributes else " ☐ ")
        elif node.tag == "input" and attributes.get("type") not in ("hidden", "password"):
            self.text(f" {attributes.get('value') or ''} ")

    def end(self, node: LexborNode, styled_as: set[str]) -> None:
        if node.tag in ("ol", "ul"):
            self.lists.pop()
        elif node.tag == "li":
            self.marker = ""
        elif node.tag == "table":
            self.holders[-1].finished().extend(_table(self.tables.pop()))
        elif self._is_cell(node):
            self.holders[-1].finished()
            self.tables[-1][-1].append(self.holders.pop())
        elif str(node.tag).startswith("m") and node.parent and (sign := _SECOND_PART.get(str(node.parent.tag))):
            self.text(sign * (next(node.parent.iter()).mem_id == node.mem_id))
        self._edge(node, styled_as, -1)

    def _is_cell(self, node: LexborNode) -> bool:
        return node.tag in ("td", "th") and bool(self.tables and self.tables[-1])

    def _edge(self, node: LexborNode, styled_as: set[str], step: int) -> None:
        for tag in {"del" if node.tag in _STRUCK_OUT else str(node.tag), *styled_as} & self.depths.keys():
            self.struck += [""] * (tag == "del" and not self.depths[tag])
            self.depths[tag] += step
        if node.tag in _SET_APART:
            self.text(" ")
        holder, in_list_item = self.holders[-1], node.tag == "p" and bool(self.lists)
        is_line = node.tag in _LINES or "div" in styled_as
        holder.breaks = max(holder.breaks, 2 * (node.tag in _PARAGRAPHS) - in_list_item, is_line)

    def _next_marker(self, item: LexborNode) -> str:
        if not self.lists or self.lists[-1] is None:
            return "- "
        number = _number(item.attributes.get("value"), self.lists[-1])
        self.lists[-1] = number + 1
        kind = item.attributes.get("type") or (item.parent.attributes.get("type") if item.parent else None)
        return spelled(number, _LIST_FORMS.get(kind or "", "decimal")) + ". "


def _table(rows: list[list[_Holder]]) -> list[Block]:
    """A cell that spans columns stands in the first; one that spans rows, in each."""
    if lays_out_page([[cell.blocks for cell in row] for row in rows]):
        return [block for row in rows for cell in row for block in cell.blocks]
    grid: Grid = []
    above: dict[int, tuple[str, int]] = {}
    """The text of each column's last cell, and the row at which that ends."""
    for at, row in enumerate(rows):
        cells = {column: text for column, (text, end) in above.items() if at < end}
        column = 0
        for cell in row:
            while column in cells:
                column += 1
            for extra in range(max(1, min(cell.columns, MAX_COLUMNS - column))):
                cells[column + extra] = "" if extra else blocks_to_cell(cell.blocks)
                above[column + extra] = (cells[column + extra], at + cell.rows)
        check_length(len(grid) * len(cells))
        grid.append([cells.get(column, "") for column in range(max(cells, default=-1) + 1)])
    return [grid]


def _number(attribute: str | None, default: int) -> int:
    return int(attribute) if attribute and re.fullmatch(r"\s*-?[0-9]{1,9}\s*", attribute) else default
