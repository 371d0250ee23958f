"""Mail, through the standard library: the headers that a mail program shows, then the body."""

import base64
import codecs
import email
import quopri
import re
from collections.abc import Iterator
from dataclasses import dataclass
from email.errors import HeaderParseError, InvalidBase64LengthDefect
from email.header import decode_header
from email.message import Message

from localgen.documents.charsets import decode_labelled
from localgen.documents.document import Document, UnreadableError
from localgen.documents.html import html_blocks
from localgen.documents.invitations import invitation_text
from localgen.documents.spelling import named
from localgen.documents.writer import Block, blocks_to_cell, blocks_to_document
from localgen.errors import InputError
from localgen.files import decode_text

_SHOWN_HEADERS = ("From", "To", "Cc", "Date", "Subject")
_ENCRYPTED = ("multipart/encrypted", "application/pkcs7-mime", "application/x-pkcs7-mime")
_REPORTS = ("delivery-status", "disposition-notification", "feedback-report")
_BODIES = ("text/plain", "text/html", "text/enriched", "text/x-amp-html", "text/watch-html")
_TRAPPINGS = (
    "text/css",
    "font/",
    "application/font",
    "application/x-font",
    "text/javascript",
    "application/javascript",
)
_ENCODED_WORD = r"=\?[^?\s]+\?[bBqQ]\?[^?]*\?="
_ENCODED_WORDS = re.compile(rf"{_ENCODED_WORD}(\s*{_ENCODED_WORD})*")


def read_mail(data: bytes, name: str, encoding: str | None) -> Document:
    warnings: list[str] = []
    document = blocks_to_document(mail_blocks(data, name, encoding, warnings), warnings)
    if not document.text:
        raise UnreadableError("has no text")
    return document


def mail_blocks(data: bytes, name: str, encoding: str | None, warnings: list[str]) -> list[Block]:
    if data.startswith((codecs.BOM_UTF8, codecs.BOM_UTF16_LE, codecs.BOM_UTF16_BE)):  # Saved from an editor.
        data = decode_text(data, name, None).encode()
    if b"\n" not in data:  # The decoder of quoted-printable does not take a lone CR for a line's end.
        data = data.replace(b"\r", b"\n")
    return list(_MailReader(name, encoding, warnings).message(email.message_from_bytes(data.lstrip())))


@dataclass
class _MailReader:
    name: str
    encoding: str | None
    warnings: list[str]

    def message(self, message: Message) -> Iterator[Block]:
        headers = [(key.title(), value) for key, value in message.raw_items()]
        charset = next(filter(None, message.get_charsets()), None)
        yield "\n".join(
            f"{key}: {self._header(value, charset)}"
            for shown in _SHOWN_HEADERS
            for key, value in headers
            if key == shown
        )
        yield from self._body(message)

    def _header(self, value: str, charset: str | None = None) -> str:
        """As typed: the parsers of addresses and dates drop what they find malformed."""

        def decoded(words: re.Match[str]) -> str:
            try:
                parts = decode_header(words[0])
                return "".join(decode_labelled(data, self.name, None, label) for data, label in parts if label)
            except (HeaderParseError, InputError):
                return words[0]

        typed = decode_labelled(value.encode(errors="surrogateescape"), self.name, self.encoding, charset)
        return " ".join(_ENCODED_WORDS.sub(decoded, " ".join(typed.split())).split())

    def _body(self, part: Message) -> Iterator[Block]:
        kind = part.get_content_type()
        children = [child for child in part.get_payload() if isinstance(child, Message)] if part.is_multipart() else []
        if kind in _ENCRYPTED:
            raise UnreadableError("is encrypted or sealed: save its text from your mail program first")
        if kind.startswith("message/") and children:
            for inner in children:
                yield from self._enclosed(part, inner)
        elif kind == "multipart/alternative":
            yield from self._alternatives(children)
        elif kind == "multipart/related" and children:
            yield from self._related(part, children)
        elif children:
            for child in children[: 1 if kind == "multipart/signed" else None]:
                yield from self._body(child)
        elif kind.startswith("multipart/"):
            raise UnreadableError("is a damaged or incomplete message: its parts cannot be found")
        elif kind == "text/calendar" and (invitation := invitation_text(self._text(part))):
            yield invitation
        elif kind in ("text/plain", "text/html", "text/rfc822-headers") and not _is_attached(part):
            yield from html_blocks(self._text(part), self.warnings) if kind == "text/html" else [self._text(part)]
        else:
            self.warnings.append(f"the attachment {self._label(part)!r} was not read")

    def _label(self, part: Message) -> str:
        return self._header(part.get_filename() or part.get_content_type())

    def _enclosed(self, part: Message, inner: Message) -> Iterator[Block]:
        transfer = str(part.get("Content-Transfer-Encoding", "")).strip().lower()
        if transfer in ("base64", "quoted-printable"):  # The standard forbids it, and so the parser ignores it.
            data = inner.as_bytes().lstrip()
            try:
                inner = email.message_from_bytes(
                    base64.b64decode(data + b"==") if transfer == "base64" else quopri.decodestring(data)
                )
            except ValueError:
                raise UnreadableError("is a damaged or incomplete message: its body is not valid base64") from None
        if part.get_content_subtype().endswith(_REPORTS):
            yield "\n".join(f"{key}: {self._header(value)}" for key, value in inner.raw_items())
            yield "" if inner.is_multipart() else self._text(inner)
        else:
            yield from self.message(inner)

    def _alternatives(self, children: list[Message]) -> Iterator[Block]:
        """Plain text beside HTML is often a stub that points to the HTML, and it has no tables."""
        is_read = False
        for child in sorted(children, key=lambda it: all(each.get_content_type() != "text/html" for each in it.walk())):
            if not is_read:
                blocks = list(self._body(child))
                is_read = bool(blocks_to_cell(blocks).strip())
                yield from blocks
                continue
            for each in child.walk():
                if not each.is_multipart() and (each.get_content_type() not in _BODIES or _is_attached(each)):
                    yield from self._body(each)

    def _related(self, part: Message, children: list[Message]) -> Iterator[Block]:
        """A page, and what it shows."""
        pictures = []
        for child in sorted(children, key=lambda child: child["Content-ID"] != part.get_param("start", "")):
            if child.get_content_maintype() == "image":
                pictures.append(self._label(child))
            elif not child.get_content_type().startswith(_TRAPPINGS):
                yield from self._body(child)
        if pictures:
            self.warnings.append(f"pictures in the message were not read: {named(pictures)}")

    def _text(self, part: Message) -> str:
        if transfer := part["Content-Transfer-Encoding"]:  # With a blank after it, the body would stay encoded.
            part.replace_header("Content-Transfer-Encoding", str(transfer).strip())
        data = part.get_payload(decode=True)
        assert isinstance(data, bytes)
        if any(isinstance(defect, InvalidBase64LengthDefect) for defect in part.defects):
            raise UnreadableError("is a damaged or incomplete message: its body is not valid base64")
        text = decode_labelled(data, self.name, self.encoding, part.get_content_charset())
        if str(part.get_param("format")).lower() == "flowed":  # RFC 3676: a blank at a line's end joins the next.
            joint = "" if str(part.get_param("delsp")).lower() == "yes" else " "
            text = re.sub(r"(?<!\n--) \n(?![>\n])", joint, re.sub(r"(?m)^ ", "", text))
        return text


def _is_attached(part: Message) -> bool:
    return part.get_content_disposition() == "attachment"
