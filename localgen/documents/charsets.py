"""Text that names its own encoding, as HTML and mail do, often wrongly."""

import codecs
import contextlib

from localgen.errors import InputError
from localgen.files import decode_text

# What browsers and mail programs read when a text has one of these labels.
_SUPERSETS = {"iso8859-1": "cp1252", "gb2312": "gb18030", "gbk": "gb18030", "shift_jis": "cp932", "euc_kr": "cp949"}


def decode_labelled(data: bytes, name: str, encoding: str | None, label: str | None) -> str:
    """The user's `encoding`; else UTF-8 if it fits, since editors convert a file and keep its label; else the label."""
    if label and not encoding:
        with contextlib.suppress(LookupError, ValueError):
            codec = codecs.lookup(label).name
            is_seven_bit = codec.startswith(("iso2022", "utf-7", "hz"))  # Any such text is valid UTF-8 too.
            if is_seven_bit and data.isascii():
                return data.decode(codec)
            for candidate in ["utf-8"] * (0 not in data) + [_SUPERSETS.get(codec, codec)]:
                with contextlib.suppress(InputError):
                    return decode_text(data, name, candidate)
    return decode_text(data, name, encoding)
