import io
import random
import tracemalloc
import zipfile

import docx
import pytest
from docx.oxml import parse_xml
from docx.oxml.ns import nsdecls
from PIL import Image

from localgen import InputError
from tests.document_files import rows_of, saved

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


def formatted(text, properties):
    return f"<w:r><w:rPr>{properties}</w:rPr><w:t>{text}</w:t></w:r>"


def symbol(font, code):
    return f'<w:r><w:sym w:font="{font}" w:char="{code}"/></w:r>'


def field(kind, inside=""):
    return f'<w:r><w:fldChar w:fldCharType="{kind}">{inside}</w:fldChar></w:r>'


def math(name, *parts):
    inside = "".join(f"<m:{part}><m:r><m:t>{text}</m:t></m:r></m:{part}>" for part, text in parts)
    return f"<m:oMath {nsdecls('m')}><m:{name}>{inside}</m:{name}></m:oMath>"


TICK = "<w:ffData><w:checkBox><w:checked/></w:checkBox></w:ffData>"
PROMPT = f"<w:sdt><w:sdtPr><w:showingPlcHdr/></w:sdtPr><w:sdtContent>{run('Click here')}</w:sdtContent></w:sdt>"


@pytest.mark.parametrize(
    ("xml", "text", "warning"),
    [
        (run("$") + formatted("9", "<w:strike/>") + formatted("00", "<w:dstrike/>") + run("850"), "$850", "'900'"),
        (symbol("Symbol", "F02D") + run("20, 5 ") + symbol("Symbol", "F06D") + run("g"), "−20, 5 µg", None),
        (run("10") + formatted("±", '<w:rFonts w:ascii="Symbol"/>') + run("2"), "10±2", None),
        (symbol("Wingdings", "F0A8") + run(" Yes ") + symbol("Wingdings", "F0FE") + run(" No"), "☐ Yes ☑ No", None),
        (run("1") + symbol("Webdings", "F041") + run("2"), "1\ufffd2", "symbol"),
        (run("3") + math("f", ("num", "1"), ("den", "2")), "3 1/2", None),
        (math("sSup", ("e", "10"), ("sup", "6")), "10⁶", None),
        (run("Name:") + PROMPT, "Name:", None),
        (field("begin", TICK) + run("FORMCHECKBOX") + field("end") + run(" Paid"), "☒ Paid", None),
        (field("begin") + run("DATE") + field("separate") + run("3 May") + field("end"), "3 May", None),
        (f"<w:r><w:ruby><w:rt>{run('あお')}</w:rt><w:rubyBase>{run('青')}</w:rubyBase></w:ruby></w:r>", "青", None),
    ],
    ids=range(11),
)
def test_signs_and_figures_do_not_run_together(read, xml, text, warning):
    document = read("a.docx", saved(with_paragraph(xml)))
    assert document.text == text
    assert [warning in each for each in document.warnings] == [True] * bool(warning)


def test_merged_and_nested_cells_stay_under_their_headings(read):
    word = docx.Document()
    table = word.add_table(4, 3)
    texts = ["Region", "Item", "Price", "North", "Lamp", "10", "", "", "20", "Total", "", "30"]
    for cell, text in zip(table._cells, texts, strict=True):
        cell.text = text
    table.cell(1, 0).merge(table.cell(2, 0))
    table.cell(3, 0).merge(table.cell(3, 1))
    for cell, text in zip(table.cell(2, 1).add_table(1, 2)._cells, ["Desk", "oak"], strict=True):
        cell.text = text
    price = table.cell(1, 2)._tc
    price.addprevious(control := parse_xml(f"<w:sdt {nsdecls('w')}><w:sdtContent/></w:sdt>"))
    control[0].append(price)
    document = read("a.docx", saved(word))
    assert rows_of(document, *document.tables) == [texts[:3], texts[3:6], ["North", "Desk, oak", "20"], texts[9:]]


def test_styles_hide_and_number_paragraphs(read):
    word = docx.Document()
    word.styles.add_style("Note", 1).font.hidden = True
    word.styles.add_style("Short note", 1).base_style = word.styles["Note"]
    levels = [("upperRoman", "Article %1", ""), ("decimal", "%1.%2", "<w:isLgl/>"), ("lowerLetter", "(%3)", "")]
    kind = "".join(
        f'<w:lvl w:ilvl="{at}"><w:start w:val="1"/><w:numFmt w:val="{form}"/>{more}<w:lvlText w:val="{text}"/></w:lvl>'
        for at, (form, text, more) in enumerate(levels)
    )
    numbering = word.part.numbering_part.element
    numbering.insert(0, parse_xml(f'<w:abstractNum {nsdecls("w")} w:abstractNumId="90">{kind}</w:abstractNum>'))
    clauses = numbering.add_num(90).numId
    for level in (0, 1, 0, 1, 1, 2, 2):
        item = word.add_paragraph("x")._p.get_or_add_pPr().get_or_add_numPr()
        item.get_or_add_ilvl().val, item.get_or_add_numId().val = level, clauses
    for style in ("List Number", "Short note", "List Number"):
        word.add_paragraph("x", style)
    labels = [line.removesuffix("x").strip() for line in read("a.docx", saved(word)).text.split("\n")]
    assert labels == ["Article I", "1.1", "Article II", "2.1", "2.2", "(a)", "(b)", "1.", "2."]


def test_inserted_html_is_read_and_a_pasted_picture_is_named(read):
    word = with_paragraph(run("Report"))
    part = docx.opc.part.Part(docx.opc.packuri.PackURI("/word/chunk.html"), "text/html", b"<p>Total <b>45</b>")
    key = word.part.relate_to(part, docx.opc.constants.RELATIONSHIP_TYPE.A_F_CHUNK)
    word.element.body.insert(1, parse_xml(f'<w:altChunk {nsdecls("w", "r")} r:id="{key}"/>'))
    Image.new("L", (400, 300)).save(picture := io.BytesIO(), "PNG")
    word.add_picture(picture)
    document = read("a.docx", saved(word))
    assert document.text == "Report\n\nTotal 45"
    assert document.warnings == ("pictures, charts or embedded files were not read: 'Picture 1'",)
