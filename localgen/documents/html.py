"""HTML, through selectolax: the text that a browser shows, without running scripts or reading style sheets."""

import re
from dataclasses import dataclass, field

from selectolax.lexbor import LexborHTMLParser, LexborNode

from localgen.documents.charsets import decode_labelled
from localgen.documents.document import Document, UnreadableError, raised, table_row, tidy

_CHARSET = re.compile(rb"""<(?:meta|\?xml)\b[^<>]*?(?:charset|encoding)\s*=\s*["']?([\w-]+)""", re.IGNORECASE)
_UNSEEN = "script, style, template, noscript, iframe, noembed, noframes, datalist, option:not([selected]), [hidden]"
_HIDING_STYLE = re.compile(r"(^|;)\s*(display\s*:\s*none|visibility\s*:\s*hidden)", re.IGNORECASE)
_PARAGRAPHS = {"p", "h1", "h2", "h3", "h4", "h5", "h6", "title", "table", "blockquote", "pre", "hr", "dl", "figure"}
_LINES = {
    *("address", "article", "aside", "body", "caption", "center", "dd", "details", "dialog", "div", "dt", "fieldset"),
    *("figcaption", "footer", "form", "header", "legend", "li", "main", "nav", "ol", "section", "summary", "tr", "ul"),
}
_SET_APART = {"td", "th", "button", "label", "option", "textarea", "text", "img"}
_STRUCK_OUT = {"del", "s", "strike"}  # An old price, as a rule right beside the new one.
_MAX_CELL_LINES = 4  # A row with a longer cell lays out the page, and holds no record.
_MAX_INDENT = 8


def read_html(data: bytes, name: str, encoding: str | None) -> Document:
    label = _CHARSET.search(data, 0, 8192)
    if not (text := html_text(decode_labelled(data, name, encoding, label[1].decode() if label else None))):
        raise UnreadableError("has no text. If scripts fill the page, print it to a PDF from a browser")
    return Document(text)


def html_text(markup: str) -> str:
    page = LexborHTMLParser(markup)
    hidden = {node.mem_id for node in page.css(_UNSEEN)}
    hidden |= {node.mem_id for node in page.css("[style]") if _HIDING_STYLE.search(node.attributes["style"] or "")}
    writer = _Writer()
    waiting = [(page.root, True)] if page.root else []  # No recursion: unclosed tags nest without end.
    while waiting:
        node, is_start = waiting.pop()
        if node.is_text_node:
            writer.text(node.text_content or "")
        elif not is_start:
            writer.end(node)
        elif node.is_element_node and node.mem_id not in hidden:
            writer.start(node)
            waiting += [(node, False), *((child, True) for child in reversed(list(node.iter(include_text=True))))]
    return tidy("".join(writer.parts))


@dataclass
class _Writer:
    parts: list[str] = field(default_factory=list)
    breaks: int = 0
    """Line breaks that are owed before the next text."""
    marker: str = ""
    preformatted: int = 0
    superscripts: int = 0
    lists: list[int | None] = field(default_factory=list)
    """The next number of each open list, or None for bullets."""
    rows: list[tuple[int, list[int]]] = field(default_factory=list)
    """For each open row, the line breaks before it and where its cells start in `parts`."""

    def text(self, text: str) -> None:
        if self.superscripts and self._ends_in_figure():
            text = raised(text)
        if not self.preformatted:
            text = re.sub(r"[ \t\n\r\f\xa0]+", " ", text)
            if self.breaks or not self.parts or self.parts[-1].endswith((" ", "\n")):
                text = text.lstrip(" ")
        if text:
            self.parts.append("\n" * self.breaks + self.marker + text)
            self.breaks, self.marker = 0, ""

    def start(self, node: LexborNode) -> None:
        self._edge(node)
        attributes = node.attributes
        if node.tag == "br":
            self.breaks += 1
        elif node.tag == "pre":
            self.preformatted += 1
        elif node.tag == "sup":
            self.superscripts += 1
        elif node.tag in ("ol", "ul"):
            self.lists.append(_number(attributes.get("start"), 1) if node.tag == "ol" else None)
        elif node.tag == "li":
            self.marker = "  " * min(len(self.lists) - 1, _MAX_INDENT) + self._next_marker(attributes.get("value"))
        elif node.tag == "tr":
            self.rows.append((self.breaks, []))
        elif node.tag in ("td", "th") and self.rows:
            self.rows[-1][1].append(len(self.parts))
        elif node.tag == "input" and attributes.get("type") in ("checkbox", "radio"):
            self.text(" ☒ " if "checked" in attributes else " ☐ ")
        elif node.tag == "input" and attributes.get("type") not in ("hidden", "password"):
            self.text(f" {attributes.get('value') or ''} ")

    def end(self, node: LexborNode) -> None:
        if node.tag == "pre":
            self.preformatted -= 1
        elif node.tag == "sup":
            self.superscripts -= 1
        elif node.tag in ("ol", "ul"):
            self.lists.pop()
        elif node.tag == "li":
            self.marker = ""
        elif node.tag in ("td", "th") and self.rows:
            self.rows[-1][1].extend([len(self.parts)] * (min(_number(node.attributes.get("colspan"), 1), 20) - 1))
        elif node.tag == "tr":
            self._join_cells(*self.rows.pop())
        self._edge(node)

    def _edge(self, node: LexborNode) -> None:
        if node.tag in _SET_APART or (node.tag in _STRUCK_OUT and self._ends_in_figure()):
            self.text(" ")
        in_list_item = node.tag == "p" and bool(self.lists)
        self.breaks = max(self.breaks, 2 * (node.tag in _PARAGRAPHS) - in_list_item, node.tag in _LINES)

    def _ends_in_figure(self) -> bool:
        return bool(self.parts) and not self.breaks and self.parts[-1][-1:].isdecimal()

    def _next_marker(self, stated: str | None) -> str:
        if not self.lists or self.lists[-1] is None:
            return "- "
        number = _number(stated, self.lists[-1])
        self.lists[-1] = number + 1
        return f"{number}. "

    def _join_cells(self, breaks: int, starts: list[int]) -> None:
        cells = ["".join(self.parts[start:end]) for start, end in zip(starts, [*starts[1:], None], strict=False)]
        is_record = all(sum(map(bool, cell.split("\n"))) <= _MAX_CELL_LINES and " | " not in cell for cell in cells)
        if len(cells) > 1 and is_record and (row := table_row(cells)):
            self.parts[starts[0] :] = ["\n" * breaks + row]
            self.breaks = 0


def _number(attribute: str | None, default: int) -> int:
    return int(attribute) if attribute and re.fullmatch(r"-?[0-9]{1,9}", attribute) else default
