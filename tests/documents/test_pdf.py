import io
import random
from concurrent.futures import ThreadPoolExecutor

import pypdfium2
import pytest
from PIL import Image
from reportlab.lib.pdfencrypt import StandardEncryption
from reportlab.lib.utils import ImageReader
from reportlab.platypus import SimpleDocTemplate, Table

import localgen
from localgen import InputError
from tests.document_files import SCAN, pdf


def test_every_character_has_its_page(read):
    document = read("a.pdf", pdf("Signed by Zoë\nin Málaga", "", "Total: 5 €"))
    assert document.text == "Signed by Zoë\nin Málaga\n\n\n\nTotal: 5 €"
    pages = [document.page_at(document.text.index(word)) for word in ("Signed", "ga", "Total", "€")]
    assert pages == [1, 1, 3, 3]
    assert document.warnings == ()


@pytest.mark.parametrize("moment", ["3/9/25, 4:05 PM", "09.03.25, 16:05", "2025/3/9 16:05"])
def test_the_time_at_which_a_browser_printed_is_left_out(read, moment):
    stamp = moment + " Your order\nhttps://shop.invalid/7 {}/2"
    document = read("a.pdf", pdf("Ordered 1/2/25\n" + stamp.format(1), "Total: 5\n" + stamp.format(2)))
    assert document.text == "Ordered 1/2/25\n\nYour order\nhttps://shop.invalid/7\n\nTotal: 5"
    assert document.page_at(document.text.index("Total")) == 2


def test_a_receipts_own_time_stays(read):
    receipt = "Total: 5\n09.03.25 16:05 Till 2\nhttps://shop.invalid/feedback"
    assert read("a.pdf", pdf(receipt)).text == receipt


def test_a_table_has_a_line_for_each_row(read):
    SimpleDocTemplate(data := io.BytesIO()).build([Table([["Item", "Price"], ["Green tea", "4.50"]])])
    assert read("a.pdf", data.getvalue()).text == "Item | Price\nGreen tea | 4.50"


def test_a_hyphen_at_the_end_of_a_line_stays(read):
    assert read("a.pdf", pdf("for any third-\nparty claim")).text.replace("\n", "") == "for any third-party claim"


def test_what_is_typed_into_a_form_is_read(read):
    def form(canvas):
        canvas.drawString(72, 770, "Application")
        canvas.acroForm.textfield(name="f1", tooltip="Surname", value="Müller")
        canvas.acroForm.textfield(name="city", value="Bonn", y=100)
        canvas.acroForm.textfield(name="empty", y=200)
        canvas.linkURL("https://example.invalid", (0, 0, 9, 9))

    assert read("a.pdf", pdf(form)).text == "Application\n\nSurname: Müller\ncity: Bonn"


def test_without_ocr_a_scan_is_refused_and_scanned_pages_are_named(read, without_ocr):
    with pytest.raises(InputError, match=r"a\.pdf has no text.*OCR"):
        read("a.pdf", pdf(SCAN, SCAN))
    (warning,) = read("a.pdf", pdf("Cover", SCAN, SCAN, "Text", SCAN)).warnings
    assert "pages 2-3, 5," in warning


def test_only_a_password_for_opening_stops_the_reading(read):
    with pytest.raises(InputError, match="is encrypted"):
        read("a.pdf", pdf("Secret", encrypt=StandardEncryption("word")))
    assert read("a.pdf", pdf("Open", encrypt=StandardEncryption("", "owner", canModify=0))).text == "Open"


def test_damage_gives_a_message_or_text(read):
    whole = pdf("One", "Two")
    with pytest.raises(InputError, match="damaged"):
        read("a.pdf", whole[:300])
    chance = random.Random(1)
    for _ in range(40):
        data = bytearray(whole)
        for _ in range(5):
            data[chance.randrange(len(data))] = chance.randrange(256)
        try:
            assert read("a.pdf", data).text
        except InputError as error:
            assert "a.pdf" in str(error)


def test_the_number_of_pages_is_limited(read, monkeypatch):
    monkeypatch.setattr("localgen.documents.pdf.reader.MAX_PAGES", 2)
    with pytest.raises(InputError, match="limit of 2 pages"):
        read("a.pdf", pdf("1", "2", "3"))


def test_threads_read_streams_side_by_side():
    texts = [f"Invoice {number}" for number in range(40)]
    streams = [io.BytesIO(pdf(text)) for text in texts]
    with ThreadPoolExecutor(8) as pool:
        assert [document.text for document in pool.map(localgen.read_document, streams)] == texts


def test_a_choice_gives_what_the_form_shows(read):
    def form(canvas):
        countries = [("France", "3"), ("Germany", "7")]
        canvas.acroForm.choice(name="country", value="7", options=countries)
        flags = {"fieldFlags": "multiSelect", "y": 200}
        canvas.acroForm.listbox(name="ships to", value=["3", "7"], options=countries, **flags)

    assert read("a.pdf", pdf(form)).text == "country: Germany\nships to: France, Germany"


def test_attached_files_comments_and_large_pictures_are_named(read):
    def page(canvas):
        for at in range(20):
            canvas.drawString(72, 770 - 14 * at, "The goods were delivered in the week that was agreed.")
        canvas.drawImage(ImageReader(Image.new("L", (8, 8), 200)), 72, 200, 300, 200)
        canvas.textAnnotation("Check this", Rect=(0, 0, 20, 20))

    file = pypdfium2.PdfDocument(pdf(page))
    file.new_attachment("terms.xml").set_data(b"<terms/>")
    file.save(data := io.BytesIO())
    assert read("a.pdf", data.getvalue()).warnings == (
        "a comment on page 1 was not read",
        "a picture on page 1 was not read",
        "the attachment 'terms.xml' was not read",
    )


def test_a_long_file_is_read_through_several_openings(read, monkeypatch):
    monkeypatch.setattr("localgen.documents.pdf.reader._PAGES_PER_OPENING", 2)
    texts = [f"{word} ends here." for word in ("One", "Two", "Three", "Four", "Five")]
    assert read("a.pdf", pdf(*texts)).text == "\n\n".join(texts)
