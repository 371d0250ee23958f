import io
import random

import pytest

from localgen import InputError
from localgen.files import open_text, read_text

WESTERN = "Zoë paid 5 € at the café – “très bon”.\nMüller; Ångström; São João; l’été; 20°C; 3 m²; £5\n"


@pytest.mark.parametrize("newline", ["\n", "\r\n", "\r"])
@pytest.mark.parametrize("codec", ["utf-8", "utf-8-sig", "utf-16", "utf-16-le", "utf-16-be", "utf-32", "cp1252"])
def test_every_saved_form_gives_the_same_text(tmp_path, codec, newline):
    path = tmp_path / "mon fichier é.txt"
    path.write_bytes(WESTERN.replace("\n", newline).encode(codec))
    assert read_text(path) == WESTERN
    assert read_text(io.BytesIO(path.read_bytes())) == WESTERN
    with open_text(path) as stream:
        assert stream.read() == WESTERN


@pytest.mark.parametrize(
    ("text", "codec"),
    [
        ("Привет из Москвы", "cp1251"),
        ("Lech Wałęsa", "cp1250"),
        ("Łódź", "cp1250"),
        ("Antonín Dvořák", "cp1250"),
        ("Ayşe Yılmaz", "cp1254"),
        ("Καλημέρα", "cp1253"),
        ("東京都の天気", "shift-jis"),
        ("北京欢迎你", "gbk"),
        ("café crème", "mac-roman"),
        ("Müller café", "cp850"),
    ],
)
def test_other_code_pages_are_not_guessed(text, codec):
    data = f"name\n{text}\n".encode(codec)
    with pytest.raises(InputError, match=r"line 2 .*--encoding"):
        read_text(io.BytesIO(data))
    assert read_text(io.BytesIO(data), encoding=codec) == f"name\n{text}\n"


def test_two_encodings_in_one_file_are_refused():
    with pytest.raises(InputError, match="line 2"):
        read_text(io.BytesIO("café\n".encode() + "café\n".encode("cp1252")))


def test_a_late_byte_decides_the_encoding(tmp_path):
    path = tmp_path / "long.txt"
    path.write_bytes(b"plain line\n" * 100_000 + "café\n".encode("cp1252"))
    with open_text(path) as stream:
        assert stream.readlines()[-1] == "café\n"


@pytest.mark.parametrize(
    ("data", "hint"),
    [
        (b"%PDF-1.7\n", "pdftotext"),
        (b"PK\x03\x04abc", "CSV"),
        (random.Random(1).randbytes(500), "binary"),
        (bytes(64), "binary"),
    ],
)
def test_binary_files_get_a_hint(data, hint):
    with pytest.raises(InputError, match=hint):
        read_text(io.BytesIO(data))


def test_faults_name_the_file(tmp_path):
    with pytest.raises(InputError, match=r"nothing\.txt: no such file"):
        read_text(tmp_path / "nothing.txt")
    with pytest.raises(InputError, match="is a folder"):
        open_text(tmp_path)
    with pytest.raises(InputError, match="unknown encoding"):
        read_text(io.BytesIO(b"a"), encoding="zlib")
    with pytest.raises(InputError, match="32 MiB"):
        read_text(io.BytesIO(b"a" * ((32 << 20) + 1)))
