"""Headers, the body, notes, then footers, as Word shows them. Tracked changes count as accepted."""

import io
import zipfile
import zlib
from collections.abc import Iterator
from dataclasses import dataclass, field

from lxml import etree

from localgen.documents.document import Document, UnreadableError
from localgen.documents.spelling import LOST, lowered, named, raised, struck_out
from localgen.documents.symbols import symbol_font, symbols
from localgen.documents.word.equations import equation, joined
from localgen.documents.word.numbering import Numbering
from localgen.documents.word.package import Element, Package, attribute, child, is_on, name_of, number
from localgen.documents.word.styles import Styles, style_of
from localgen.documents.writer import MAX_COLUMNS, Block, Grid, blocks_to_cell, blocks_to_document, lays_out_page

_CHARACTERS = {"noBreakHyphen": "-", "cr": "\n", "br": "\n", "tab": "\t", "ptab": "\t"}
_UNSEEN = {"del", "moveFrom", "Fallback", "rt", "sdtPr", "pPr", "rPr"}
_ICON = 4 * 360_000**2
"""Four square centimetres, in Word's unit. A smaller picture holds no text worth a warning."""
_DAMAGE = (zipfile.BadZipFile, zlib.error, etree.LxmlError, EOFError, LookupError, ValueError, NotImplementedError)


def read_word(data: bytes) -> Document:
    omitted = _Omitted()
    try:
        document = blocks_to_document(list(_blocks(data, omitted, None)), omitted.warnings())
    except _DAMAGE:
        raise UnreadableError("is a damaged or incomplete Word document or ZIP archive") from None
    if not document.text:
        raise UnreadableError("has no text. If it holds pictures of pages, save it as PDF, for the OCR to read")
    return document


@dataclass
class _Omitted:
    struck: list[str] = field(default_factory=list)
    objects: list[str] = field(default_factory=list)
    lost: list[str] = field(default_factory=list)
    others: list[str] = field(default_factory=list)

    def warnings(self) -> Iterator[str]:
        yield from (*struck_out(self.struck), *self.others)
        if self.objects:
            yield f"pictures, charts or embedded files were not read: {named(self.objects)}"
        if self.lost:
            yield f"a symbol is not known, and stands as {LOST} in {named(self.lost)}"


def _blocks(data: bytes, omitted: _Omitted, outer: Package | None) -> Iterator[Block]:
    with zipfile.ZipFile(io.BytesIO(data)) as archive:
        package = Package(archive, outer)
        main = next(
            (name for kind, name in package.related("").values() if kind == "officeDocument"), "word/document.xml"
        )
        related = package.related(main)
        parts = dict(related.values())
        styles, numbering = (package.xml(parts[kind]) if kind in parts else None for kind in ("styles", "numbering"))
        reader = _Reader(package, related, Styles(styles), Numbering(numbering), omitted)
        root = package.xml(main)
        body = list(reader.blocks(child(root, "body")))
        yield from reader.margins(root, "header")
        yield from body
        for kind in ("footnote", "endnote"):
            yield from reader.notes(package.xml(parts[f"{kind}s"]), kind) if f"{kind}s" in parts else ()
        yield from reader.margins(root, "footer")


@dataclass
class _Reader:
    package: Package
    related: dict[str, tuple[str, str]]
    styles: Styles
    numbering: Numbering
    omitted: _Omitted
    marks: dict[tuple[str, str | None], int] = field(default_factory=dict)
    """The number of each note that the text refers to."""
    fields: list[bool] = field(default_factory=list)
    """For each open field, whether its code, which is not shown, is still going on."""

    def margins(self, root: Element, kind: str) -> list[Block]:
        ids = dict.fromkeys(attribute(each, "id") for each in root.iter(f"{{*}}{kind}Reference"))
        parts = (self.package.xml(self.related[key][1]) for key in ids if key in self.related)
        return list(
            {str(block): block for part in parts for block in self.blocks(part)}.values()
        )  # Sections repeat them.

    def notes(self, root: Element, kind: str) -> Iterator[Block]:
        notes = {attribute(note, "id"): note for note in root}
        for (of_kind, key), mark in list(self.marks.items()):
            if of_kind == kind and key in notes:
                yield f"[{mark}] {blocks_to_cell(self.blocks(notes[key])).strip()}"

    def blocks(self, holder: Element | None) -> Iterator[Block]:
        lines: list[str] = []
        for element in _shown(holder, ("p", "tbl", "altChunk")):
            after: list[Block] = []
            if (name := name_of(element)) == "p":
                lines += self._paragraph(element, after)
            else:
                after += self._table(element) if name == "tbl" else self._inserted(element)
            if after:
                yield from ["\n".join(lines), *after]
                lines = []
        yield "\n".join(lines)

    def _paragraph(self, paragraph: Element, boxes: list[Block]) -> list[str]:
        """Its line, unless all of it is hidden. Its text boxes go to `boxes`."""
        style, text, was_struck = style_of(paragraph), "", False
        for run in _shown(paragraph, ("r", "oMath")):
            if name_of(run) == "oMath":
                text = joined(text, equation(run))
                continue
            look = self.styles.of_run(child(run, "rPr"), style)
            if is_on(look.get("vanish")) or not (piece := "".join(self._run(run, look, style, boxes))):
                continue
            if is_on(look.get("strike")) or is_on(look.get("dstrike")):
                self.omitted.struck.append((self.omitted.struck.pop() if was_struck else "") + piece)
                was_struck = True
                continue
            position = attribute(look.get("vertAlign"))
            if position == "superscript" or number(look.get("position"), 0) >= 4:
                piece = raised(piece)
            text, was_struck = text + (lowered(piece, text) if position == "subscript" else piece), False
        mark = self.styles.of_run(child(paragraph, "pPr", "rPr"), style)
        if not text and (is_on(mark.get("vanish")) or "del" in mark or "moveFrom" in mark):
            return []
        self.omitted.lost += [word for word in text.split() if LOST in word] if LOST in text else []
        return [self.numbering.next_label(self.styles.of_paragraph(paragraph), style) + text]

    def _run(self, run: Element, look: dict[str, Element], style: str | None, boxes: list[Block]) -> Iterator[str]:
        for part in run:
            name = name_of(part)
            if name == "fldChar":
                yield self._field(part)
            elif any(self.fields):
                continue
            elif name == "t":
                font = symbol_font(attribute(look.get("rFonts"), "ascii") or "")
                yield symbols(part.text or "", font) if font else part.text or ""
            elif name == "sym":
                code = chr(int(attribute(part, "char") or "FFFD", 16))
                font = symbol_font(attribute(part, "font") or "")
                yield symbols(code, font or {}) if font or "\uf000" <= code <= "\uf0ff" else code
            elif name in _CHARACTERS:
                yield _CHARACTERS[name]
            elif name in ("footnoteReference", "endnoteReference"):
                key = (name.removesuffix("Reference"), attribute(part, "id"))
                yield f"[{self.marks.setdefault(key, len(self.marks) + 1)}]"
            elif name == "commentReference":
                self.omitted.others.append("the comments were not read")
            elif name == "ruby":
                yield from (text for base in _shown(part, ("r",)) for text in self._run(base, look, style, boxes))
            elif name not in _UNSEEN:
                boxes += (block for box in _shown(part, ("txbxContent",)) for block in self.blocks(box))
                self._note_objects(part)

    def _field(self, mark: Element) -> str:
        """An old form's ticks and choices are kept in the field's start."""
        kind = attribute(mark, "fldCharType")
        self.fields[len(self.fields) - (kind != "begin") :] = [] if kind == "end" else [kind == "begin"]
        if (box := child(mark, "ffData", "checkBox")) is not None:
            state = child(box, "checked")
            return "☒" if is_on(child(box, "default") if state is None else state) else "☐"
        if (menu := child(mark, "ffData", "ddList")) is not None:
            entries = [attribute(entry) or "" for entry in menu.iterchildren("{*}listEntry")]
            return "".join(entries[number(child(menu, "result"), 0) :][:1])
        return ""

    def _note_objects(self, drawing: Element) -> None:
        for frame in _shown(drawing, ("inline", "anchor")):
            extent = child(frame, "extent")
            has_content = next(frame.iter("{*}blip", "{*}chart", "{*}relIds"), None) is not None
            if has_content and number(extent, _ICON, "cx") * number(extent, _ICON, "cy") > _ICON:
                label = child(frame, "docPr")
                self.omitted.objects.append(attribute(label, "descr") or attribute(label, "name") or "a picture")
        for old in list(_shown(drawing, ("OLEObject",))) or _shown(drawing, ("imagedata",)):
            self.omitted.objects.append(attribute(old, "ProgID") or attribute(old, "title") or "a picture")

    def _table(self, table: Element) -> list[Block]:
        """A cell that spans columns stands in the first; one that spans rows, in each."""
        grid: Grid = []
        contents: list[list[list[Block]]] = []
        for row in _shown(table, ("tr",)):
            if child(row, "trPr", "del") is not None:
                continue
            cells = [""] * min(number(child(row, "trPr", "gridBefore"), 0), MAX_COLUMNS)
            contents.append([])
            for cell in _shown(row, ("tc",)):
                contents[-1].append(blocks := list(self.blocks(cell)))
                text, merge = blocks_to_cell(blocks), child(cell, "tcPr", "vMerge")
                if merge is not None and attribute(merge) != "restart" and grid and not text.strip():
                    text = "".join(grid[-1][len(cells) :][:1])
                cells += [text] + [""] * min(number(child(cell, "tcPr", "gridSpan"), 1) - 1, MAX_COLUMNS - len(cells))
            grid.append(cells)
        return [block for row in contents for cell in row for block in cell] if lays_out_page(contents) else [grid]

    def _inserted(self, chunk: Element) -> list[Block]:
        """Programs that write reports leave HTML or whole documents for Word to take in."""
        from localgen.documents.html import html_blocks, html_source
        from localgen.documents.mail import mail_blocks

        name = self.related.get(attribute(chunk, "id") or "", ("", ""))[1]
        data, suffix = self.package.read(name), name.rpartition(".")[2].lower()
        if data.startswith(b"PK"):
            return list(_blocks(data, self.omitted, self.package))
        if suffix in ("mht", "mhtml") or data.startswith(b"MIME-Version"):
            return mail_blocks(data, name, None, self.omitted.others)
        if suffix == "txt":
            return [html_source(data, name, None)]
        if suffix in ("htm", "html", "xhtml") or (
            suffix != "xml" and data.lstrip(b"\xef\xbb\xbf \r\n").startswith(b"<")
        ):
            return html_blocks(html_source(data, name, None), self.omitted.others)
        self.omitted.objects.append(name.rpartition("/")[2])
        return []


def _shown(holder: Element | None, names: tuple[str, ...]) -> Iterator[Element]:
    """The nearest descendants of these names, through links, content controls and the like."""
    for element in () if holder is None else holder:
        if (name := name_of(element)) in names:
            yield element
        elif name == "sdt" and is_on(child(element, "sdtPr", "showingPlcHdr")):  # "Click or tap here to enter text."
            for prompt in element.iter("{*}t"):
                prompt.text = ""
            yield from _shown(element, names)
        elif name not in _UNSEEN:
            yield from _shown(element, names)
