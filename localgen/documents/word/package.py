"""The parts of a .docx, and its XML by local names: Strict files differ from the usual ones only in namespaces."""

import posixpath
import zipfile
from typing import Any, TypeAlias
from urllib.parse import unquote

from lxml import etree

from localgen.documents.document import UnreadableError

MAX_UNPACKED_BYTES = 64 << 20

Element: TypeAlias = Any


class Package:
    def __init__(self, archive: zipfile.ZipFile, outer: "Package | None" = None) -> None:
        self._archive = archive
        self._parts = {part.filename.replace("\\", "/").lower(): part for part in archive.infolist()}
        self._unpacked: list[int] = outer._unpacked if outer else []
        """A document inside another counts towards the same limit."""
        if not any(name.startswith("word/") for name in self._parts):
            if "xl/workbook.xml" in self._parts:
                raise UnreadableError("is a spreadsheet, not a document: `localgen batch` reads its rows")
            raise UnreadableError("is a ZIP archive or a kind of document that is not read: save it as PDF or .docx")

    def read(self, name: str) -> bytes:
        """No part can unpack to more than it declares."""
        part = self._parts[name.lower()]
        self._unpacked.append(part.file_size)
        if sum(self._unpacked) > MAX_UNPACKED_BYTES:
            raise UnreadableError(f"unpacks to more than the limit of {MAX_UNPACKED_BYTES >> 20} MiB")
        if part.flag_bits & 1 or part.compress_type not in (zipfile.ZIP_STORED, zipfile.ZIP_DEFLATED):
            raise UnreadableError("is encrypted, or is packed in a way that Word does not use")
        with self._archive.open(part) as stream:
            return stream.read(part.file_size)

    def xml(self, name: str) -> Element:
        return etree.fromstring(self.read(name), etree.XMLParser(remove_comments=True, remove_pis=True))

    def related(self, name: str) -> dict[str, tuple[str, str]]:
        """The kind and the name of each part that a part refers to, by its id."""
        folder, file = posixpath.split(name)
        if (listing := posixpath.join(folder, "_rels", f"{file}.rels")).lower() not in self._parts:
            return {}
        return {
            link.get("Id"): (
                link.get("Type", "").rpartition("/")[2],
                posixpath.normpath(posixpath.join("/", folder, unquote(link.get("Target", "")))).lstrip("/"),
            )
            for link in self.xml(listing)
        }


def name_of(element: Element) -> str:
    return str(element.tag).rpartition("}")[2]


def attribute(element: Element | None, name: str = "val") -> str | None:
    found = () if element is None else element.items()
    return next((value for key, value in found if key.rpartition("}")[2] == name), None)


def child(element: Element | None, *names: str) -> Element | None:
    for name in names:
        element = None if element is None else next(element.iterchildren(f"{{*}}{name}"), None)
    return element


def number(element: Element | None, default: int, name: str = "val") -> int:
    stated = attribute(element, name) or ""
    return int(stated) if stated.isdecimal() and len(stated) < 10 else default


def is_on(switch: Element | None) -> bool:
    return switch is not None and attribute(switch) not in ("0", "false", "off")
