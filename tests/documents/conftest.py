import pytest

import localgen


@pytest.fixture
def read(tmp_path):
    def read(name, data, **options):
        (tmp_path / name).write_bytes(data.encode() if isinstance(data, str) else data)
        return localgen.read_document(tmp_path / name, **options)

    return read


@pytest.fixture
def without_ocr(monkeypatch):
    monkeypatch.setattr("localgen.documents.scanning._OCR_MODULES", ("not_installed",))
    monkeypatch.setattr("localgen.documents.formats._scanned", {})  # An earlier test may have read the same file.
