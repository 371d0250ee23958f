"""Mail, through the standard library: the headers that a mail program shows, then the body."""

import codecs
import email
import re
from collections.abc import Iterator
from dataclasses import dataclass, field
from email.errors import InvalidBase64LengthDefect
from email.headerregistry import HeaderRegistry
from email.message import Message

from localgen.documents.charsets import decode_labelled
from localgen.documents.document import Document, UnreadableError, tidy
from localgen.documents.html import html_text
from localgen.files import decode_text

_SHOWN_HEADERS = ("From", "To", "Cc", "Date", "Subject")
_ENCRYPTED = ("multipart/encrypted", "application/pkcs7-mime", "application/x-pkcs7-mime")
_AS_TYPED = HeaderRegistry(use_default_map=False)  # The parsers of addresses and dates drop what they find malformed.


def read_mail(data: bytes, name: str, encoding: str | None) -> Document:
    if data.startswith((codecs.BOM_UTF8, codecs.BOM_UTF16_LE, codecs.BOM_UTF16_BE)):  # Saved from an editor.
        data = decode_text(data, name, None).encode()
    reader = _MailReader(name, encoding)
    if b"\n" not in data:  # The decoder of quoted-printable does not take a lone CR for a line's end.
        data = data.replace(b"\r", b"\n")
    text = tidy("\n\n".join(reader.message(email.message_from_bytes(data.lstrip()))))
    if not text:
        raise UnreadableError("has no text")
    return Document(text, warnings=tuple(reader.warnings))


@dataclass
class _MailReader:
    name: str
    encoding: str | None
    warnings: list[str] = field(default_factory=list)

    def message(self, message: Message) -> Iterator[str]:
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
        typed = decode_labelled(value.encode(errors="surrogateescape"), self.name, self.encoding, charset)
        return " ".join(str(_AS_TYPED("", " ".join(typed.split()))).split())

    def _body(self, part: Message) -> Iterator[str]:
        kind = part.get_content_type()
        children = [child for child in part.get_payload() if isinstance(child, Message)] if part.is_multipart() else []
        if kind in _ENCRYPTED:
            raise UnreadableError("is encrypted or sealed: save its text from your mail program first")
        if kind.startswith("message/") and children:
            for forwarded in children:
                yield from self.message(forwarded)
        elif kind == "multipart/alternative":
            # Plain text beside HTML is often a stub that points to the HTML, and it has no tables.
            children.sort(key=lambda child: all(each.get_content_type() != "text/html" for each in child.walk()))
            yield next(filter(str.strip, ("\n\n".join(self._body(child)) for child in children)), "")
        elif children:
            for child in children[: 1 if kind in ("multipart/related", "multipart/signed") else None]:
                yield from self._body(child)
        elif kind.startswith("multipart/"):
            raise UnreadableError("is a damaged or incomplete message: its parts cannot be found")
        elif kind in ("text/plain", "text/html") and part.get_content_disposition() != "attachment":
            yield self._text(part)
        else:
            self.warnings.append(f"the attachment {self._header(part.get_filename() or kind)!r} was not read")

    def _text(self, part: Message) -> str:
        if transfer := part["Content-Transfer-Encoding"]:  # With a blank after it, the body would stay encoded.
            part.replace_header("Content-Transfer-Encoding", str(transfer).strip())
        data = part.get_payload(decode=True)
        assert isinstance(data, bytes)
        if any(isinstance(defect, InvalidBase64LengthDefect) for defect in part.defects):
            raise UnreadableError("is a damaged or incomplete message: its body is not valid base64")
        text = decode_labelled(data, self.name, self.encoding, part.get_content_charset())
        if part.get_content_subtype() == "html":
            return html_text(text)
        if str(part.get_param("format")).lower() == "flowed":  # RFC 3676: a blank at a line's end joins the next.
            joint = "" if str(part.get_param("delsp")).lower() == "yes" else " "
            text = re.sub(r"(?<!\n--) \n(?![>\n])", joint, re.sub(r"(?m)^ ", "", text))
        return text
