"""A released job resumes only if its input is read as it was then. The digests are those that the release computes."""

from pathlib import Path

import pytest

from localgen.batch.earlier_formats import _Format1
from localgen.tables.reading import TableReader


@pytest.mark.parametrize(
    ("files", "digest"),
    [
        (
            {"in.csv": "id,type,content\n1,image,A\n2,text,Hello\n3,text,Bye"},
            "0dfcf7422eb4587ef904d1b5485f5d0e879aa5774153ef11a7203ea25d75c533",
        ),
        ({"in.csv": "id,text\n 1,   a "}, "bc3694dc4a27a29ebe53812de5df1e75294740c82c05ff51261c4a258827d83f"),
        (
            {"in.csv": 'Id,text\nResponse,Why?\n"{""ImportId"":1}",x\nR_1,Good'},
            "a3f65a5fa0e7e8163629ed9b0a04088621684bdf0a6b1cab1bca375c8f238497",
        ),
        (
            {"in.jsonl": '{"text": "é", "n": [12345678901234567.89, 1.10]}'},
            "93d3715536e2f10e4f457a76228a6bbe53aba894b66a721f0a14b533f95c1649",
        ),
        ({"in.txt": "  a \n"}, "dfdbfe0d6863f16bde7695136b483d2a56c5d3e2043111f5539c6420b0a52589"),
        (
            {"in/a.html": " <p>Hi", "in/b.pdf": "%PDF-1.4", "in/c.eml": "To: a@b\n\nHi"},
            "6782e1acff4b330b3259386fa05bbdaa83bd1a4be464af1dcbc7dcfcfbdac152",
        ),
    ],
)
def test_input_that_new_jobs_read_in_another_way(files, digest, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    Path("in").mkdir()
    for name, text in files.items():
        Path(name).write_text(text, "utf-8")
    with _Format1(Path(), digest).open_input(TableReader(), name.partition("/")[0]) as rows:
        assert rows.digest == digest
