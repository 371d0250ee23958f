"""Reads users' files as they were saved: any common encoding and line ending, JSON with comments, YAML."""

from localgen.files.data import parse_data, read_data
from localgen.files.syntax import DataError
from localgen.files.text import open_text, read_text

__all__ = ["DataError", "open_text", "parse_data", "read_data", "read_text"]
