"""Small files that were once misread."""

from pathlib import Path

import pytest

import localgen
from tests.document_files import rows_of

FILES = Path(__file__).parent / "files"
INVOICE = "Invoice 17\n\nItem | Quantity | Price\nLamp | 2 | 450.00"


@pytest.mark.parametrize(
    ("name", "text"),
    [
        ("footnote.pdf", "The annual fee is $450¹ and is due in March.\n¹ Before tax."),
        ("cents.pdf", "Desk lamp, price: $12⁹⁹"),
        ("table.pdf", "Item | Debit | Credit\nRent | 900.00 |\nSalary |  | 2100.00"),
        ("table_qty.pdf", INVOICE),
        ("rot180.pdf", INVOICE),
        ("side_by_side.pdf", "Bill to:\nAlder Works\n4 Mill Road\n\nShip to:\nBirch Depot\n90 Quay Street"),
        ("page_number.pdf", "The lease of the workshop ends on 14 March\n2026 unless it is renewed."),
        ("hyphens.pdf", "The supplier is Harrowgate Instruments Ltd and delivery is due on 14 September 2025."),
        ("accents.pdf", "Client : Renée Lefèvre, le 3 février 2025"),
        ("typed_on.pdf", "Application form of Northwind Insurance\nApplicant: Ada Lovelace"),
        ("bare.docx", "Hi"),
        ("ruby.html", "会社名：青葉商店"),
    ],
)
def test_the_text_is_what_a_person_sees(name, text):
    document = localgen.read_document(FILES / name)
    assert (document.text, document.warnings) == (text, ())


@pytest.mark.parametrize(
    ("name", "named"),
    [("lost_ligature.pdf", "'O\ufffdce'"), ("scan_stamp.pdf", "page 1"), ("related.eml", "invoice.pdf")],
)
def test_what_is_not_read_is_named(name, named, without_ocr):
    (warning,) = localgen.read_document(FILES / name).warnings
    assert named in warning


def test_a_page_reads_the_same_as_html_and_as_pdf():
    page, printed = (localgen.read_document(FILES / f"statement.{suffix}") for suffix in ("html", "pdf"))
    assert (printed.text, printed.tables) == (page.text, page.tables)
    assert rows_of(page, *page.tables)[2] == ["05 Mar 2025", "Salary Juniper Dental", "", "2,100.00", "3,057.90"]


def test_an_invitation_has_its_time():
    assert localgen.read_document(FILES / "invite.eml").text.endswith("You are invited.\n\nStart: 2025-03-04 10:00 UTC")


def test_public_records(corpus):
    def table(name):
        document = localgen.read_document(corpus / "documents" / f"{name}.pdf")
        return rows_of(document, document.tables[0])

    notices = table("ca-warn-report")
    assert len(notices) == 634 and all(row[5].isdecimal() for row in notices[1:])
    checks = table("nics-background-checks-2015-11")
    assert checks == table("nics-background-checks-2015-11-rotated")
    for row in checks[2:]:  # The last column is the sum of the others.
        *counts, total = (int("".join(filter(str.isdecimal, cell)) or 0) for cell in row[1:])
        assert len(counts) == 23 and sum(counts) == total
    assert ["Cornstalks", "41.25", "39.38", "52.00", ""] in table("ag-energy-round-up-2017-02-24")
