import base64
import io
import random
import re

import pytest
from PIL import Image
from selectolax.lexbor import LexborHTMLParser

import localgen
from localgen import Document
from localgen.batch import RowOutcome
from localgen.batch.review import Reviewed, check_review_path, write_review
from localgen.tasks.journal import BatchError
from tests.document_files import pdf

HOSTILE = "</div></title><script>alert(1)</script><img src=x onerror=alert(1)>\"'{{ 7*7 }}&amp;"


@pytest.fixture
def page(tmp_path):
    def page(document, outcome, title="a.pdf"):
        write_review(tmp_path / "review.html", title, [Reviewed(title, document, outcome)], 1)
        return LexborHTMLParser((tmp_path / "review.html").read_text("utf-8"))

    return page


def evidence(document, start, end):
    return {"start": start, "end": end, "text": document.text[start:end], "page": document.page_at(start)}


def test_marks_cover_exactly_their_quotes_however_they_overlap(page):
    chance = random.Random(4)
    for _ in range(20):
        document = Document("".join(chance.choices("ab <&\n😀", k=40)), (0, 15, 30))
        found = {f"/f{n}": evidence(document, *sorted(chance.sample(range(41), 2))) for n in range(5)}
        value = {pointer[1:]: place["text"] for pointer, place in found.items()}
        html = page(document, RowOutcome("complete", value, evidence=found))
        assert html.css_first(".text").text() == document.text
        for name, text in value.items():
            assert "".join(mark.text() for mark in html.css(f'.text mark[title="{name}"]')) == text
        assert [len(html.css(link.attributes["href"])) for link in html.css("a")] == [1] * 5
        assert [each.attributes["data-page"] for each in html.css(".page")] == ["1", "2", "3"]


def test_nulls_judgements_rivals_and_warnings_are_shown(page):
    document = Document("3 May\n\n4 May", (0, 7))
    found = {"/due": evidence(document, 7, 12) | {"rivals": [evidence(document, 0, 5)]}}
    value = {"due": "2024-05-04", "law": None, "paid": False, "tags": []}
    html = page(document, RowOutcome("complete", value, warnings=["a doubt"], evidence=found))
    assert [cell.text(separator="|") for cell in html.css("td")] == [
        "2024-05-04|from “|4 May|”|page 2|or “|3 May|”, page 1",
        "null: not found",
        "false|the model's judgement, not a quote",
        "none found",
    ]
    assert html.css_first(".warning").text() == "a doubt"


def test_text_stays_text_and_nothing_is_loaded(page):
    document = Document(HOSTILE + "\0\ud800")
    found = {"/" + HOSTILE.replace("/", "~1"): evidence(document, 0, len(HOSTILE))}
    outcome = RowOutcome("failed", {HOSTILE: HOSTILE}, error=HOSTILE, warnings=[HOSTILE], evidence=found)
    html = page(document, outcome, title=HOSTILE)
    assert not html.css("script, img, link, iframe, [src], [onerror]")
    for place in ("h2", "th", "td mark", ".error", ".warning", ".text mark"):
        assert html.css_first(place).text() == HOSTILE
    assert html.css_first(".text mark").attributes["title"] == HOSTILE


def test_only_a_review_page_is_replaced(page, tmp_path):
    page(Document("a"), RowOutcome("complete"))
    check_review_path(tmp_path / "review.html")
    (tmp_path / "mine.html").write_text("<!DOCTYPE html>\n<p>Mine")
    with pytest.raises(BatchError, match="is not a review page"):
        check_review_path(tmp_path / "mine.html")


def test_a_page_is_shown_with_its_values_marked(page, tmp_path):
    (path := tmp_path / "a.pdf").write_bytes(pdf("Cover.", "Total: 45.00"))
    document = localgen.read_document(path)
    found = {"/total": evidence(document, start := document.text.index("45.00"), start + 5)}
    html = page(document, RowOutcome("complete", {"total": 45}, evidence=found))
    (image,) = html.css("img")
    picture = Image.open(io.BytesIO(base64.b64decode(image.attributes["src"].partition(",")[2]))).convert("L")
    (box,) = html.css(html.css_first("td a").attributes["href"])
    left, top, width, height = (float(share) / 100 for share in re.findall(r"[\d.]+", box.attributes["style"]))
    ink = picture.point(lambda grey: grey < 128).getbbox()  # The value ends the page's only line.
    assert (left + width) * picture.width == pytest.approx(ink[2], abs=3) and left * picture.width > ink[0] + 50
    assert top * picture.height < ink[1] < ink[3] < (top + height) * picture.height

    path.unlink()
    html = page(document, RowOutcome("complete", {"total": 45}, evidence=found))
    assert not html.css("img") and html.css_first(html.css_first("td a").attributes["href"]).text() == "45.00"


def test_a_list_of_objects_is_a_grid_with_its_doubts_marked(page):
    document = Document("tea 2 jam")
    spans = {"/items/0/name": (0, 3), "/items/0/count": (4, 5), "/items/1/name": (6, 9)}
    found = {pointer: evidence(document, *span) for pointer, span in spans.items()}
    value = {"items": [{"name": "tea", "count": 2}, {"name": "jam", "count": None}]}
    html = page(document, RowOutcome("complete", value, warnings=["/items/0/count: a doubt"], evidence=found))
    rows = [[cell.text() for cell in row.css("th, td")] for row in html.css(".grid tr")]
    assert rows == [["", "name", "count"], ["1", "tea", "2"], ["2", "jam", "–"]]
    assert [cell.text() for cell in html.css(".doubted")] == ["2"]
