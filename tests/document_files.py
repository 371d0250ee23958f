"""Documents for tests, written by other libraries than those that read them."""

import io

from PIL import Image
from reportlab.lib.utils import ImageReader
from reportlab.pdfgen.canvas import Canvas

SCAN = object()


def pdf(*pages, **options):
    """Each page is a text, SCAN, or a function that draws on the canvas."""
    data = io.BytesIO()
    canvas = Canvas(data, **options)
    for page in pages:
        if page is SCAN:
            canvas.drawImage(ImageReader(Image.new("L", (8, 8), 200)), 0, 0, 595, 842)
        elif callable(page):
            page(canvas)
        else:
            for number, line in enumerate(page.splitlines()):
                canvas.drawString(72, 770 - 14 * number, line)
        canvas.showPage()
    canvas.save()
    return data.getvalue()


def saved(document):
    """The bytes of a Word document or a workbook."""
    document.save(data := io.BytesIO())
    return data.getvalue()


def rows_of(document, table):
    return [[document.text[start:end] for start, end in row] for row in table.rows]
