import openpyxl
import pytest

import localgen
from localgen.tables.label_files import read_label_file

PLAIN, DESCRIBED = {"café": "", "top up": ""}, {"café": "coffee, cake", "top up": ""}


@pytest.mark.parametrize("name", ["l.txt", "l.csv", "l.tsv", "labels"])
@pytest.mark.parametrize(
    ("text", "labels"),
    [
        ("\ufeffcafé\r\n\r\n top up \r\n", PLAIN),
        ("café,top up\n", PLAIN),
        ("café; top up", PLAIN),
        ("café\ttop up", PLAIN),
        ("café,\ntop up,\n", PLAIN),
        ("Label\ncafé\ntop up\n", PLAIN),
        ("Category\ncafé\ntop up\n", PLAIN),
        ("card: lost\ncard: late\n", dict.fromkeys(["card: lost", "card: late"], "")),
        ('["café", "top up"]', PLAIN),
        ("Label;Description\ncafé;coffee, cake\ntop up;\n", DESCRIBED),
        ('Our labels\n\nlabel,description\ncafé,"coffee, cake"\ntop up,\n', DESCRIBED),
        ('{\n"café": "coffee, cake",\n"top up": null\n}', DESCRIBED),
        ('{"label": "café", "description": "coffee, cake"}\n{"label": "top up"}', DESCRIBED),
        ('yes\nno, never\n"a, b"\ntext\n', dict.fromkeys(["yes", "no, never", "a, b", "text"], "")),
        ("'+\n-\n|\n", dict.fromkeys("+-|", "")),
        ("text,image,video", dict.fromkeys(["text", "image", "video"], "")),
    ],
)
def test_the_content_decides(tmp_path, name, text, labels):
    (tmp_path / name).write_bytes(text.encode())
    assert read_label_file(str(tmp_path / name)) == labels


@pytest.mark.parametrize("header", [[], ["label"]])
def test_a_sheet(tmp_path, header):
    book = openpyxl.Workbook()
    for label in [*header, *PLAIN]:
        book.active.append([label])
    book.save(tmp_path / "l.xlsx")
    assert read_label_file(str(tmp_path / "l.xlsx")) == PLAIN


@pytest.mark.parametrize(
    ("name", "text", "message"),
    [
        ("l.txt", "billing,charges\nrepair,faults\n", "could be a label or a label and its description"),
        ("l.txt", "billing\tcharges\nrepair\tfaults\nother\n", "could be a label or a label and its description"),
        ("l.txt", "billing: charges\nrepair: faults\nother\n", "could be a label or a label and its description"),
        ("l.txt", "[billing, repair]", "JSON"),
        ("l.csv", "label,meaning\nrepair,faults\n", "has the columns"),
        ("l.csv", "label,description\na,x\na,y\n", "two descriptions"),
        ("l.csv", "label,description\n", "no rows"),
        ("l.json", '{"options": ["a", "b"]}', "must be a text"),
        ("l.yaml", "a: b\n", "one label on each line"),
    ],
)
def test_a_file_is_never_misread(tmp_path, name, text, message):
    (tmp_path / name).write_text(text)
    with pytest.raises(localgen.InputError, match=message):
        read_label_file(str(tmp_path / name))
