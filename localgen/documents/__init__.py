"""PDF, pictures, Word, HTML and mail as text, with pages, tables and boxes. Nothing is fetched from a network."""

from localgen.documents.document import Box, Cell, Document, Table
from localgen.documents.formats import page_pictures, read_document

__all__ = ["Box", "Cell", "Document", "Table", "page_pictures", "read_document"]
