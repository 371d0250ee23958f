"""Word's .docx, through docx2python: headers, the body, notes, then footers. Tracked changes count as accepted."""

import io
import re
import warnings
import zipfile
import zlib
from collections.abc import Iterator

from docx2python import docx2python
from lxml import etree

from localgen.documents.document import Document, UnreadableError, raised, table_row, tidy

MAX_UNPACKED_BYTES = 64 << 20

# Text that Word does not show, the second copy of a text box, and what docx2python would spell in markup of its own.
_LEFT_OUT = ("del", "moveFrom", "Fallback", "blip", "imagedata", "docPr", "sym", "tabs", "gridSpan")
_CHARACTERS = {"noBreakHyphen": "-", "cr": "\n", "ptab": "\t"}
_CONTENT = re.compile(r"word/(document|header|footer|footnotes|endnotes)\w*\.xml")
_NOTE_MARK = re.compile(r"----(?:foot|end)note(\d+)----|^(?:foot|end)note(\d+)\)\t")
_BULLET = re.compile(r"^(\t*)(--|\w+\))\t")

warnings.filterwarnings("ignore", module="docx2python")  # It warns of each style of numbering that it shows as "-".


def read_word(data: bytes) -> Document:
    try:
        with docx2python(_xml_parts(data), duplicate_merged_cells=False) as word:
            blocks = [
                *dict.fromkeys(_blocks(word.header)),  # Each section repeats them.
                *_blocks(word.body + word.footnotes + word.endnotes),
                *dict.fromkeys(_blocks(word.footer)),
            ]
    except (zipfile.BadZipFile, zlib.error, etree.LxmlError, EOFError, LookupError, ValueError, NotImplementedError):
        raise UnreadableError("is a damaged or incomplete Word document or ZIP archive") from None
    if not (text := tidy("\n\n".join(blocks))):
        raise UnreadableError("has no text. If it holds pictures of pages, read them with an OCR tool first")
    return Document(text)


def _xml_parts(data: bytes) -> io.BytesIO:
    """A copy of the archive without pictures, in which no part can unpack to more than it declares."""
    copy = io.BytesIO()
    with zipfile.ZipFile(io.BytesIO(data)) as archive, zipfile.ZipFile(copy, "w") as target:
        parts = {part.filename: part for part in archive.infolist() if part.filename.endswith((".xml", ".rels"))}
        if not any(name.startswith("word/") for name in parts):
            if "xl/workbook.xml" in parts:
                raise UnreadableError("is a spreadsheet, not a document: `localgen batch` reads its rows")
            raise UnreadableError("is a ZIP archive or a kind of document that is not read: save it as PDF or .docx")
        if sum(part.file_size for part in parts.values()) > MAX_UNPACKED_BYTES:
            raise UnreadableError(f"unpacks to more than the limit of {MAX_UNPACKED_BYTES >> 20} MiB")
        for name, part in parts.items():
            if part.flag_bits & 1 or part.compress_type not in (zipfile.ZIP_STORED, zipfile.ZIP_DEFLATED):
                raise UnreadableError("is encrypted, or is packed in a way that Word does not use")
            with archive.open(part) as stream:
                xml = stream.read(part.file_size)
            target.writestr(name, _simplified(xml) if _CONTENT.fullmatch(name) else xml)
    return copy


def _simplified(xml: bytes) -> bytes:
    root = etree.fromstring(xml)
    for hidden in root.findall(".//{*}r/{*}rPr/{*}vanish"):
        if not {"0", "false", "off"} & set(hidden.attrib.values()):
            hidden.getparent().getparent().clear()
    for alignment in root.findall(".//{*}r/{*}rPr/{*}vertAlign"):
        for text in alignment.getparent().getparent().findall("{*}t"):
            if "superscript" in alignment.attrib.values():
                text.text = raised(text.text or "")
    etree.strip_elements(root, *(f"{{*}}{name}" for name in _LEFT_OUT))
    etree.strip_tags(root, "{*}hyperlink", "{*}oMath")
    for name, character in _CHARACTERS.items():
        for element in root.findall(f".//{{*}}{name}"):
            element.tag, element.text = element.tag.removesuffix(name) + "t", character
    return bytes(etree.tostring(root))


def _blocks(tables: list[list[list[list[str]]]]) -> Iterator[str]:
    """docx2python gives tables of rows of cells of paragraphs. What lies between two tables is a table of one cell."""
    for table in tables:
        rows = [["\n".join(map(_paragraph, cell)) for cell in row] for row in table]
        yield "\n".join(table_row(row) if len(row) > 1 else "".join(row) for row in rows)


def _paragraph(text: str) -> str:
    text = _NOTE_MARK.sub(lambda mark: f"[{mark[1] or mark[2]}]", text)
    return _BULLET.sub(lambda item: f"{'  ' * len(item[1])}{'-' if item[2] == '--' else item[2]} ", text)
