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
        ("Město Brno, pět věcí", "cp1250"),
        ("Škoda café", "cp1252"),
        ("BMW: très chère", "cp1252"),
        ("Привет из Москвы", "cp1251"),
        ("Lech Wałęsa", "cp1250"),
        ("東京都の天気", "cp932"),
        ("北京欢迎你", "gb18030"),
        ("plain words", "utf-16-le"),
    ],
)
def test_a_guess_is_logged_and_a_named_encoding_is_not(text, codec, caplog):
    assert read_text(io.BytesIO(text.encode(codec)), encoding=codec) == text
    assert not caplog.records
    assert read_text(io.BytesIO(text.encode(codec))) == text
    (guess,) = caplog.records
    assert (guess.name, guess.file) == ("localgen.files", "the input")
    assert text.encode(codec).decode(guess.encoding) == text
    assert f"read as {guess.encoding}; --encoding" in guess.getMessage()


@pytest.mark.parametrize(
    "text",
    [
        "",
        "BMW café",
        "MZ",
        "OTTO GmbH, Köln",
        "Zoë lives in Köln.\0\nA café, très bon.\n",
        "\x1b[1mbold\x1b[0m",
        '<meta charset="windows-1251">é',
    ],
)
@pytest.mark.parametrize("codec", ["utf-8", "utf-8-sig", "utf-16", "utf-32"])
def test_unicode_is_never_taken_for_something_else(text, codec, caplog):
    assert read_text(io.BytesIO(text.encode(codec))) == text
    assert not caplog.records


@pytest.mark.parametrize(
    ("text", "codec"), [("Ayşe Yılmaz", "cp1254"), ("Καλημέρα", "cp1253"), ("café crème", "mac-roman")]
)
def test_a_named_encoding_outranks_the_guess_but_not_unicode(text, codec):
    for saved in (codec, "utf-8", "utf-8-sig", "utf-16"):
        assert read_text(io.BytesIO(text.encode(saved)), encoding=codec) == text


def test_a_byte_that_is_not_in_the_encoding_has_a_line():
    with pytest.raises(InputError, match=r"line 2 is not valid UTF-8.*--encoding"):
        read_text(io.BytesIO("name\ncafé au lait".encode("cp1252")), encoding="utf-8")
    with pytest.raises(InputError, match="line 20001 is not valid UTF-8"):
        read_text(io.BytesIO("café\n".encode() * 20_000 + "café au lait\n".encode("cp1252")), encoding="utf-8")


@pytest.mark.parametrize(("last", "codec"), [("café\n", "cp1252"), ("café\n", "utf-8")])
def test_a_late_byte_decides_the_encoding(tmp_path, last, codec):
    path = tmp_path / "long.txt"
    path.write_bytes(b"plain line\n" * 100_000 + last.encode(codec))
    with open_text(path) as stream:
        assert stream.read().endswith(last)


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
