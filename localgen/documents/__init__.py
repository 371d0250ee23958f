"""PDF, Word, HTML and mail as text, with pages where the format has them. Nothing is fetched from a network."""

from localgen.documents.document import Document
from localgen.documents.formats import read_document

__all__ = ["Document", "read_document"]
