"""PDF, pictures, Word, HTML and mail as text, with pages, tables and boxes. Nothing is fetched from a network."""

from localgen.documents.document import Box, Cell, Document, Table
from localgen.documents.formats import DOCUMENT_SUFFIXES, page_pictures, read_document

__all__ = ["DOCUMENT_SUFFIXES", "Box", "Cell", "Document", "Table", "page_pictures", "read_document"]
