"""Word's .docx, read from its XML with lxml."""

from localgen.documents.word.reader import read_word

__all__ = ["read_word"]
