"""Text that names its own encoding, as HTML and mail do, often wrongly. Names mean what they mean to a browser."""

import codecs
import contextlib

import webencodings

from localgen.files import decode_text

_WIDER = {"gbk": "gb18030", "iso2022_jp": "iso2022_jp_ext"}
_MARKS = (codecs.BOM_UTF8, codecs.BOM_UTF16_LE, codecs.BOM_UTF16_BE)


def decode_labelled(data: bytes, name: str, encoding: str | None, label: str | None) -> str:
    """The user's `encoding`; else UTF-8 if it fits, since editors convert a file and keep its label; else the label."""
    if label and not encoding and not data.startswith(_MARKS):
        with contextlib.suppress(LookupError, ValueError):
            known = webencodings.lookup(label)
            codec = known.codec_info.name if known and known.name != "replacement" else codecs.lookup(label).name
            is_seven_bit = codec.startswith(("iso2022", "utf-7", "hz"))  # Any such text is valid UTF-8 too.
            if not (is_seven_bit and data.isascii()) and 0 not in data:
                with contextlib.suppress(UnicodeError):
                    return _with_newlines(data.decode())
            return _with_newlines(data.decode(_WIDER.get(codec, codec), "localgen.windows"))
    return decode_text(data, name, encoding)


def _with_newlines(text: str) -> str:
    return text.replace("\r\n", "\n").replace("\r", "\n")


def _as_windows_reads(error: UnicodeError) -> tuple[str, int]:
    """Signs such as ① and €, which Windows added to the East Asian encodings."""
    assert isinstance(error, UnicodeDecodeError)
    pair = error.object[error.start : error.start + 2]
    if error.encoding == "gb18030" and pair[0] == 0x80:
        return "€", error.start + 1
    if error.encoding == "big5hkscs":
        return pair.decode("cp950"), error.start + 2
    if error.encoding in ("iso2022_jp_ext", "euc_jp") and len(pair) == 2:
        lead, trail = divmod(((pair[0] & 0x7F) - 0x21) * 94 + (pair[1] & 0x7F) - 0x21, 188)
        shifted = bytes([lead + (0x81 if lead < 0x1F else 0xC1), trail + (0x40 if trail < 0x3F else 0x41)])
        return shifted.decode("cp932"), error.start + 2
    raise error


codecs.register_error("localgen.windows", _as_windows_reads)
