"""PDF, through PDFium: each page's words and rules, for the layout step."""

from localgen.documents.pdf.reader import pdf_pictures, read_pdf

__all__ = ["pdf_pictures", "read_pdf"]
