import io
import subprocess
import sys
import zipfile

import pytest

import localgen
from localgen import InputError
from tests.document_files import pdf

PAGE = "<!DOCTYPE html><p>Hello"


def archive(name):
    with zipfile.ZipFile(data := io.BytesIO(), "w") as target:
        target.writestr(name, "")
    return data.getvalue()


def test_other_files_are_plain_text(read):
    assert read("a.md", "Grüße  \r\n\r\n\r\n<b>".encode("utf-16")) == localgen.Document("Grüße  \n\n\n<b>")
    assert read("a.txt", "Счёт".encode("koi8-r"), encoding="koi8-r").text == "Счёт"
    assert read("a.txt", PAGE).text == PAGE


def test_content_tells_the_format_where_the_name_does_not(read):
    assert read("download", PAGE).text == read("A.HTML", PAGE).text == read("a.txt", pdf("Hello")).text == "Hello"
    assert read("1", "MIME-Version: 1.0\nTo: a@b\n\nHi").text == read("2", "To: a@b\nMessage-ID: 1\n\nHi").text
    assert read("3", "Subject: a\nMIME-Version: 1.0\n\nHi").text == "Subject: a\n\nHi"
    assert read("note", "Name: Ada\nAge: 36").text == "Name: Ada\nAge: 36"


@pytest.mark.parametrize(
    ("name", "data", "message"),
    [
        ("a.pdf", b"", "is empty"),
        ("a.pdf", b"<html>Please log in", "not the kind of file that its name says"),
        ("a.doc", b"\xd0\xcf\x11\xe0", "save it as .docx"),
        ("a.docx", b"\xd0\xcf\x11\xe0" + "EncryptedPackage".encode("utf-16-le"), "is encrypted"),
        ("a.xlsx", archive("xl/workbook.xml"), "is a spreadsheet"),
        ("a.odt", archive("content.xml"), "save it as PDF"),
        ("a.png", b"\x89PNG", "damaged"),
        ("a.jpg", b"Not found", "not the kind of file that its name says"),
        ("a.heic", b"\0\0\0\x18ftypheic", "save it as PNG"),
        ("a.html", b"<script>fill()</script>", "has no text"),
    ],
    ids=range(10),
)
def test_a_refusal_names_the_file_and_the_cause(read, name, data, message):
    with pytest.raises(InputError, match=f"{name} .*{message}"):
        read(name, data)


@pytest.mark.parametrize("limit", ["formats.MAX_FILE_BYTES", "document.MAX_CHARACTERS"])
def test_sizes_are_limited(read, monkeypatch, limit):
    monkeypatch.setattr(f"localgen.documents.{limit}", 4)
    with pytest.raises(InputError, match="the limit of"):
        read("a.pdf", pdf("Hello"))


def test_plain_text_loads_no_reader():
    code = "import io, sys, localgen; localgen.read_document(io.BytesIO(b'a')); print(*sys.modules)"
    loaded = subprocess.run([sys.executable, "-c", code], capture_output=True, text=True, check=True).stdout.split()
    assert "localgen.documents" in loaded
    assert not {"pypdfium2", "PIL", "cv2", "selectolax", "lxml"} & set(loaded)
