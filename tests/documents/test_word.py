import io
import random
import tracemalloc
import zipfile

import docx
import pytest
from docx.oxml import parse_xml
from docx.oxml.ns import nsdecls

from localgen import InputError
from tests.document_files import saved

OTHER_NAMESPACES = 'xmlns:mc="http://schemas.openxmlformats.org/markup-compatibility/2006"'


def with_paragraph(xml):
    word = docx.Document()
    word.element.body.insert(0, parse_xml(f"<w:p {nsdecls('w', 'r')} {OTHER_NAMESPACES}>{xml}</w:p>"))
    return word


def run(text):
    return f'<w:r><w:t xml:space="preserve">{text}</w:t></w:r>'


def repacked(data, name, change):
    with zipfile.ZipFile(io.BytesIO(data)) as old, zipfile.ZipFile(copy := io.BytesIO(), "w", 8) as new:
        for part in old.namelist():
            new.writestr(part, change(old.read(part)) if part == name else old.read(part))
    return copy.getvalue()


def test_headers_tables_and_footers_stand_in_order(read):
    word = docx.Document()
    word.sections[0].header.paragraphs[0].text = "Acme <Ltd> & Sons"
    word.sections[0].footer.paragraphs[0].text = "VAT 123"
    word.add_heading("Invoice")
    table = word.add_table(2, 3)
    for cell, text in zip(table._cells, ["Item", "Count", "Price", "Green\ntea", "", "4,50"], strict=True):
        cell.text = text
    word.add_paragraph("Thank you.")
    document = read("a.docx", saved(word))
    assert document.text == (
        "Acme <Ltd> & Sons\n\nInvoice\n\nItem | Count | Price\nGreen tea |  | 4,50\n\nThank you.\n\nVAT 123"
    )
    assert document.page_at(0) is None


def test_lists_keep_their_numbers(read):
    word = docx.Document()
    for text, style in [("Pay", "List Number"), ("Deliver", "List Number"), ("Soon", "List Bullet")]:
        numbering = word.styles[style].element.pPr.numPr.numId.val
        item = word.add_paragraph(text)._p.get_or_add_pPr().get_or_add_numPr()
        item.get_or_add_ilvl().val, item.get_or_add_numId().val = 0, numbering
    assert read("a.docx", saved(word)).text == "1. Pay\n2. Deliver\n- Soon"


BOX = f"<w:txbxContent><w:p>{run('Boxed')}</w:p></w:txbxContent>"


@pytest.mark.parametrize(
    ("xml", "text"),
    [
        (f"{run('Pay ')}<w:del><w:r><w:delText>5</w:delText></w:r></w:del><w:ins>{run('7')}</w:ins>", "Pay 7"),
        (f"<w:moveFrom>{run('A')}</w:moveFrom>{run('B')}<w:moveTo>{run('A')}</w:moveTo>", "BA"),
        (f"{run('Seen')}<w:r><w:rPr><w:vanish/></w:rPr><w:t>hidden</w:t></w:r>{run('!')}", "Seen!"),
        (f'{run("1,200")}<w:r><w:rPr><w:vertAlign w:val="superscript"/></w:rPr><w:t>3</w:t></w:r>', "1,200³"),
        (f"<w:sdt><w:sdtContent>{run('Filled in')}</w:sdtContent></w:sdt>", "Filled in"),
        ("<w:r><w:t>AB</w:t><w:noBreakHyphen/><w:t>12</w:t></w:r>", "AB-12"),
        (f'{run("Due")}<w:r><w:footnoteReference w:id="2"/></w:r>', "Due[1]"),
        (
            f'<w:r><mc:AlternateContent><mc:Choice Requires="w">{BOX}</mc:Choice>'
            f"<mc:Fallback>{BOX}</mc:Fallback></mc:AlternateContent></w:r>",
            "Boxed",
        ),
    ],
)
def test_the_text_is_what_word_shows(read, xml, text):
    assert read("a.docx", saved(with_paragraph(xml))).text == text


def test_a_link_is_its_text(read):
    word = with_paragraph(f'{run("See ")}<w:hyperlink r:id="rId99">{run("the terms")}</w:hyperlink>')
    word.part.rels.add_relationship(docx.opc.constants.RELATIONSHIP_TYPE.HYPERLINK, "https://a.invalid", "rId99", True)
    assert read("a.docx", saved(word)).text == "See the terms"


def test_a_zip_bomb_is_refused_unopened_even_if_it_lies_about_its_size(read, monkeypatch):
    monkeypatch.setattr("localgen.documents.word.package.MAX_UNPACKED_BYTES", 4 << 20)
    bomb = repacked(saved(with_paragraph(run("x"))), "word/document.xml", lambda _: b" " * (20 << 20))
    lying = bomb.replace((20 << 20).to_bytes(4, "little"), (900).to_bytes(4, "little"))
    with pytest.raises(InputError, match="unpacks to more than the limit of 4 MiB"):
        read("a.docx", bomb)
    tracemalloc.start()
    with pytest.raises(InputError, match="damaged"):
        read("a.docx", lying)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak < 8 << 20


def test_an_entity_reads_no_file(read, tmp_path):
    (secret := tmp_path / "secret.txt").write_text("swordfish")
    doctype = f'<!DOCTYPE d [<!ENTITY e SYSTEM "{secret.as_uri()}">]><w:document'.encode()
    data = repacked(
        saved(with_paragraph(run("HERE"))),
        "word/document.xml",
        lambda xml: xml.replace(b"<w:document", doctype).replace(b"HERE", b"&e;"),
    )
    with pytest.raises(InputError, match="damaged"):
        read("a.docx", data)


def test_damage_gives_a_message_or_the_text(read):
    whole = saved(with_paragraph(run("Hello")))
    chance = random.Random(2)
    for _ in range(40):
        data = bytearray(whole)
        data[-chance.randrange(1, 1200)] = chance.randrange(256)
        try:
            assert read("a.docx", data).text == "Hello"
        except InputError as error:
            assert "a.docx" in str(error)
    with pytest.raises(InputError, match="damaged or incomplete"):
        read("a.docx", whole[:5000])
    with pytest.raises(InputError, match="has no text"):
        read("a.docx", saved(docx.Document()))
