"""How well tables are read, and how fast documents are.

    python benchmarks/documents.py [tables] [speed] [memory] [scans]

The corpus's tables are checked against their characters, sorted into columns at edges that a model read off the
rendered pages. A row is right if one of the document's tables has it, with every cell in its column.
"""

import bisect
import ctypes
import io
import subprocess
import sys
import tempfile
import time
from collections import Counter, defaultdict
from collections.abc import Iterator
from pathlib import Path

import pypdfium2
from corpus import FOLDER

import localgen

ROOT = Path(__file__).resolve().parents[1]
sys.path.append(str(ROOT))

from tests.table_files import table_pdf  # noqa: E402

Row = tuple[str, ...]

NOTICES = (29, 96, 163, 233, 429, 522, 605, 763)
SUMMARY = (29, 124, 186, 253, 319, 398, 491, 558, 645, 763)
CHECKS = (33, 111, 146, 180, 211, 235, 265, 292, 330, 368, 406, 444, 482, 520, 558, 596, 634, 672, 710, 748, 786, 823)
CHECKS += (861, 899, 937, 975)
# A table's pages from 1, its top and bottom in points from the page's foot, and the edges of its columns.
TABLES = {
    "ca-warn-report": [
        ([1], 507, 19, NOTICES),
        (range(2, 15), 600, 0, NOTICES),
        ([15], 600, 92, NOTICES),
        ([15], 52, 26, SUMMARY),
        ([16], 600, 0, SUMMARY),
    ],
    "nics-background-checks-2015-11": [([1], 541, 129, CHECKS)],
    "nics-background-checks-2015-11-rotated": [([1], 541, 129, CHECKS)],
    "ag-energy-round-up-2017-02-24": [([1], 578, 61, (15, 181, 247, 310, 375, 543))],
    "la-precinct-bulletin-2014-p1": [
        ([1], 536, 29, edges) for edges in ((29, 150, 185, 212), (212, 372, 396), (396, 556, 580), (580, 740, 763))
    ],
}


def rows_between(page: pypdfium2.PdfPage, top: float, bottom: float, edges: tuple[int, ...]) -> Iterator[Row]:
    """Those with two cells or more. One that holds only a title may cross the edges."""
    characters, lines = page.get_textpage(), defaultdict(list)
    x, y = ctypes.c_double(), ctypes.c_double()
    for index in range(characters.count_chars()):
        pypdfium2.raw.FPDFText_GetCharOrigin(characters, index, x, y)
        text = chr(pypdfium2.raw.FPDFText_GetUnicode(characters, index))
        if text.strip() and bottom < y.value < top and edges[0] < x.value + 1 < edges[-1]:
            lines[next((known for known in lines if abs(known - y.value) < 2.5), y.value)].append((x.value + 1, text))
    for line in lines.values():
        cells = [""] * (len(edges) - 1)
        for left, text in sorted(line):
            cells[bisect.bisect(edges, left) - 1] += text
        if sum(map(bool, cells)) > 1 and any(cell[:1].isdecimal() or cell == "Totals" for cell in cells[1:]):
            yield tuple(cells)


def rows_read(source: Path | io.BytesIO) -> Counter[Row]:
    document = localgen.read_document(source)
    rows = (row for table in document.tables for row in table.rows)
    return Counter(tuple("".join(document.text[start:end].split()) for start, end in row) for row in rows)


def tables() -> None:
    def report(name: str, wanted: Counter[Row], read: Counter[Row]) -> None:
        print(f"| {name} | {(wanted & read).total()} of {wanted.total()} |")

    for name, parts in TABLES.items():
        file = pypdfium2.PdfDocument(path := FOLDER / "documents" / f"{name}.pdf")
        wanted = Counter(row for pages, *area in parts for page in pages for row in rows_between(file[page - 1], *area))
        report(name, wanted, rows_read(path))
    statement = ROOT / "tests/documents/files/statement"
    report("statement", rows_read(statement.with_suffix(".html")), rows_read(statement.with_suffix(".pdf")))
    wanted, read = Counter[Row](), Counter[Row]()
    for seed in range(10_000, 10_200):
        data, rows, _ = table_pdf(seed, 70 if seed % 4 == 0 else 12)
        wanted.update(tuple("".join(cell.split()) for cell in row) for row in rows)
        read += rows_read(io.BytesIO(data))
    report("200 random tables", wanted, read)


def timed(paths: list[Path]) -> str:
    started = time.process_time()
    pages = sum(len(localgen.read_document(path).page_starts) for path in paths)
    return f"{pages} pages, {pages / (time.process_time() - started):.2f} a second"


def speed() -> None:
    localgen.read_document(ROOT / "tests/documents/files/hyphens.pdf")
    for name in ("credit-agreements", "invoices"):
        print(f"| {name} | {timed(sorted((FOLDER / 'labelled' / name).glob('*.pdf')))} |")
    print(f"| tables | {timed([FOLDER / 'documents' / f'{name}.pdf' for name in TABLES])} |")


def scans() -> None:
    print(f"| receipt-scans | {timed(sorted((FOLDER / 'labelled/receipt-scans').glob('*.jpg')))} |")


def memory() -> None:
    source = pypdfium2.PdfDocument(FOLDER / "labelled/credit-agreements/mmm_credit_agreement_2019_11_15.pdf")
    code = "import localgen, resource, sys, time; n = len(localgen.read_document(sys.argv[1]).page_starts)"
    code += "; print(n, 'pages,', round(n / time.process_time()), 'a second, peak', end=' ')"
    code += "; print(resource.getrusage(0).ru_maxrss >> (20 if sys.platform == 'darwin' else 10), 'MiB')"
    for count in (300, 3000):
        with tempfile.TemporaryDirectory() as folder:
            file = pypdfium2.PdfDocument.new()
            for _ in range(count // 100):
                file.import_pages(source, list(range(100)))
            file.save(path := Path(folder, "long.pdf"))
            subprocess.run([sys.executable, "-c", code, path], check=True)


if __name__ == "__main__":
    parts = {part.__name__: part for part in (tables, speed, memory, scans)}
    for name in sys.argv[1:] or parts:
        parts[name]()
