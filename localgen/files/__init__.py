"""Reads users' files as they were saved: any common encoding and line ending, JSON with comments, YAML."""

from localgen.files.data import parse_data, read_data
from localgen.files.syntax import DataError
from localgen.files.text import MAX_TEXT_BYTES, Source, decode_text, open_text, read_bytes, read_text

__all__ = [
    "MAX_TEXT_BYTES",
    "DataError",
    "Source",
    "decode_text",
    "open_text",
    "parse_data",
    "read_bytes",
    "read_data",
    "read_text",
]
