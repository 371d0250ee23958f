import random

import pytest
from selectolax.lexbor import LexborHTMLParser

from localgen import Document
from localgen.batch import RowOutcome
from localgen.batch.review import Reviewed, check_review_path, write_review
from localgen.tasks.journal import BatchError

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
