import io
import struct
import subprocess
import sys
import threading
import zlib
from pathlib import Path

import pypdfium2
import pytest
from PIL import Image, ImageDraw, ImageFont
from reportlab.lib.utils import ImageReader

import localgen
from localgen import InputError
from localgen.documents import page_pictures
from localgen.documents.scanning import has_ocr
from tests.document_files import pdf, rows_of
from tests.extraction.conftest import believes  # noqa: F401

needs_ocr = pytest.mark.skipif(not has_ocr(), reason="the extra `ocr` is not installed")

ROWS = [["Item", "Debit", "Credit"], ["Office rent", "900.00", ""], ["Salary", "", "2100.50"]]
TEXT = "Item | Debit | Credit\nOffice rent | 900.00 |\nSalary |  | 2100.50"


@pytest.fixture(autouse=True)
def small_and_unread(monkeypatch):
    monkeypatch.setattr("localgen.documents.formats._scanned", {})
    monkeypatch.setattr("localgen.documents.pdf.reader.LONGEST_SIDE", 1000)
    if has_ocr():
        monkeypatch.setattr("localgen.documents.ocr.engine._DETECTED_PIXELS", 300_000)


def drawn(rows=ROWS):
    picture = Image.new("RGB", (560, 170), "white")
    for y, row in enumerate(rows):
        for x, cell in enumerate(row):
            colour = "#a00000" if cell == "2100.50" else "black"
            ImageDraw.Draw(picture).text((20 + 200 * x, 20 + 45 * y), cell, colour, ImageFont.load_default(26))
    return picture


def saved(picture, kind="PNG", **options):
    picture.save(data := io.BytesIO(), kind, **options)
    return data.getvalue()


def assert_box_is_on_the_red_figure(document):
    (box,) = document.boxes(start := document.text.index("2100.50"), start + 7)
    (shown,) = page_pictures(document.path, [box.page], 800)
    red, green, _ = shown.split()
    ink = Image.composite(red, Image.new("L", shown.size), green.point(lambda it: 255 * (it < 60)))
    left, top, right, bottom = ink.point(lambda it: it > 120).getbbox()
    edges = (left / shown.width, top / shown.height, right / shown.width, bottom / shown.height)
    slack = 16 / min(shown.size)
    assert (box.left, box.top, box.right, box.bottom) == pytest.approx(edges, abs=slack)


@needs_ocr
@pytest.mark.parametrize(("kind", "degrees"), [("PNG", 0), ("JPEG", 94), ("WEBP", 180), ("TIFF", 267)])
def test_a_picture_is_read_whichever_way_it_lies(read, kind, degrees):
    document = read("scan", saved(drawn().rotate(degrees, Image.BICUBIC, expand=True, fillcolor="white"), kind))
    assert (document.text, document.warnings) == (TEXT, ())
    assert rows_of(document, *document.tables) == ROWS
    assert_box_is_on_the_red_figure(document)


@needs_ocr
def test_boxes_are_on_the_photo_as_the_camera_turned_it(read):
    exif = Image.Exif()
    exif[0x0112] = 6
    document = read("a.jpg", saved(drawn().rotate(90, expand=True), "JPEG", exif=exif, quality=95))
    assert document.boxes(0, 4)[0].left < 0.1 and document.boxes(0, 4)[0].top < 0.2
    assert_box_is_on_the_red_figure(document)


@needs_ocr
def test_pages_of_a_deep_grey_tiff_and_a_transparent_png(read):
    pages = [
        drawn([[text]]).convert("I").point(lambda grey: grey * 200 + 9000).convert("I;16") for text in ("One.", "Two.")
    ]
    document = read("a.tif", saved(pages[0], "TIFF", save_all=True, append_images=pages[1:]))
    assert (document.text, document.page_starts) == ("One.\n\nTwo.", (0, 6))
    clear = Image.new("RGBA", (560, 170))
    clear.putalpha(drawn([["Paid"]]).convert("L").point(lambda grey: 255 - grey))
    assert read("a.png", saved(clear)).text == "Paid"


@needs_ocr
def test_each_scanned_page_is_read_once_though_the_file_is_opened_again(read):
    first, *rest = (drawn([[text]]) for text in ("One.", "Two.", "Three."))
    assert read("a.pdf", saved(first, "PDF", save_all=True, append_images=rest)).text == "One.\n\nTwo.\n\nThree."


def stamped_scan(canvas):
    canvas.beginForm("scan", upperx=1, uppery=1)
    canvas.drawImage(ImageReader(drawn()), 0, 0, 1, 1)
    canvas.endForm()
    canvas.drawString(20, 820, "Case 1:24-cv-01234 Document 12-3 Filed 03/04/24 Page 1 of 1, received by the Clerk")
    canvas.transform(560, 0, 0, 170, 20, 500)
    canvas.doForm("scan")


@needs_ocr
def test_a_scanned_page_is_read_with_the_text_that_is_stamped_on_it(read):
    document = read("a.pdf", pdf("Cover.", stamped_scan))
    assert document.text.endswith(f"received by the Clerk\n\n{TEXT}") and document.text.count("Clerk") == 1
    assert document.warnings == ()
    assert_box_is_on_the_red_figure(document)


def outlines(canvas):
    for at in range(30):
        canvas.circle(80 + 9 * at, 700, 3, stroke=0, fill=1)


def test_without_the_extra_the_message_says_how_to_get_it(read, without_ocr):
    with pytest.raises(InputError, match=r"a\.png is a picture.*localgen\[ocr\]"):
        read("a.png", saved(drawn()))
    (warning,) = read("a.pdf", pdf("Cover.", stamped_scan, outlines)).warnings
    assert "pages 2-3" in warning and "localgen[ocr]" in warning


def overprinted():
    return Image.blend(*(drawn([["Total 4815.62"], [f"Paid {paid}"]]) for paid in ("3086.59", "8036.69")), 0.5)


@needs_ocr
def test_a_page_is_read_once_and_reading_can_be_cancelled(read, monkeypatch):
    from localgen.documents.ocr import page

    cancel, read_line, calls = threading.Event(), page.read_line, []
    monkeypatch.setattr(page, "read_line", lambda *line: calls.append(cancel.set()) or read_line(*line))
    with pytest.raises(InputError, match="cancelled"):
        read("a.png", saved(drawn()), cancel=cancel)
    assert len(calls) < 7
    document, count = read("a.png", saved(drawn())), len(calls)
    assert read("b.png", saved(drawn())) == document and len(calls) == count


@needs_ocr
def test_a_huge_picture_is_refused_before_it_is_decoded(read):
    whole = saved(Image.new("1", (8, 8)))
    header = b"IHDR" + struct.pack(">II", 60_000, 60_000) + whole[24:29]
    with pytest.raises(InputError, match="60,000 by 60,000 pixels, past the limit of 80 million"):
        read("a.png", whole[:12] + header + struct.pack(">I", zlib.crc32(header)) + whole[33:])
    with pytest.raises(InputError, match="damaged"):
        read("a.jpg", saved(drawn(), "JPEG")[:2000])
    with pytest.raises(InputError, match="no text"):
        read("a.png", saved(Image.new("L", (1, 1))))


@needs_ocr
def test_the_ocr_prints_nothing_and_reports_to_no_one(tmp_path):
    (tmp_path / "a.png").write_bytes(saved(drawn([["Paid"]])))
    code = "import os, sys, localgen; assert localgen.read_document(sys.argv[1]).text == 'Paid'"
    code += "; assert os.environ['ORT_DISABLE_TELEMETRY'] == '1'"
    done = subprocess.run([sys.executable, "-c", code, tmp_path / "a.png"], capture_output=True)
    assert (done.returncode, done.stdout, done.stderr) == (0, b"", b"")


@pytest.mark.parametrize("rotation", [0, 90, 180, 270])
def test_boxes_are_on_a_pdfs_page_as_it_is_shown(read, rotation):
    def page(canvas):
        canvas.drawString(200, 600, "Total:")
        canvas.setFillColor("#a00000")
        canvas.setFontSize(30)
        canvas.drawString(240, 600, "2100.50")

    file = pypdfium2.PdfDocument(pdf("Cover.", page))
    file[1].set_rotation(rotation)
    file[1].set_cropbox(100, 300, 500, 800)
    file.save(data := io.BytesIO())
    document = read("a.pdf", data.getvalue())
    assert_box_is_on_the_red_figure(document)
    start = document.text.index("2100")
    assert document.within("Read: ", "!").boxes(start + 6, start + 13) == document.boxes(start, start + 7)
    assert localgen.Document("Total").boxes(0, 5) == ()


@needs_ocr
def test_raised_cents_stay_raised(read):
    picture, large = Image.new("L", (560, 100), 255), ImageFont.load_default(44)
    ImageDraw.Draw(picture).text((20, 20), "Desk lamp $12", 0, large)
    ImageDraw.Draw(picture).text((22 + large.getlength("Desk lamp $12"), 24), "99", 0, ImageFont.load_default(26))
    assert read("a.png", saved(picture)).text == "Desk lamp $12⁹⁹"


@needs_ocr
def test_one_line_on_a_blank_scan_is_found(monkeypatch):
    monkeypatch.undo()
    assert localgen.read_document(Path(__file__).parent / "files/scan_stamp.pdf").text.endswith("Total due: 450.00")


@needs_ocr
def test_extraction_gives_boxes_and_warns_of_an_unsure_value(read, tiny, believes):  # noqa: F811
    believes(tiny, lambda text: {"total": "4815.62", "paid": text.split("Paid")[1].split()[0]})
    result = tiny.extract(read("a.png", saved(overprinted())).path, "total, paid")
    assert [warning.partition(":")[0] for warning in result.warnings if "OCR" in warning] == ["/paid"]
    assert result.evidence["/total"].boxes[0].bottom < 0.4 < result.evidence["/paid"].boxes[0].bottom


@pytest.mark.parametrize("degrees", [92, -3])
def test_a_skewed_table_of_short_cells_keeps_its_rows(tmp_path, degrees):
    rows = [("Item", "Debit", "Credit"), ("Rent", "500.00", ""), ("Salary", "", "900.00"), ("Fee", "5.25", "")]
    picture = Image.new("RGB", (700, 330), "white")
    for number, row in enumerate(rows):
        for left, cell in zip((40, 300, 520), row, strict=True):
            ImageDraw.Draw(picture).text((left, 50 + 55 * number), cell, "black", ImageFont.load_default(28))
    picture.rotate(degrees, Image.BICUBIC, expand=True, fillcolor="white").save(tmp_path / "table.png")
    document = localgen.read_document(tmp_path / "table.png")
    (table,) = document.tables
    assert [tuple(document.text[start:end] for start, end in row) for row in table.rows] == rows
