"""Pictures to words and rules, with RapidOCR's two models: one finds lines of text, and one reads them."""

from localgen.documents.ocr.page import picture_to_page

__all__ = ["picture_to_page"]
