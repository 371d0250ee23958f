"""Texts of many windows, and many texts."""

import itertools
import random
import re
import threading

import pytest

import localgen
from localgen.extraction.asking import merging
from localgen.extraction.windows import cut


def filler(count):
    return "".join(f"Clause {number} says little. " for number in range(count))


def finds(**patterns):
    """A model that finds what a regex finds. Fields that end in s are lists."""

    def answer(text):
        found = {key: re.findall(pattern, text) for key, pattern in patterns.items()}
        return {key: each if key.endswith("s") else next(iter(each), "?") for key, each in found.items()}

    return answer


@pytest.mark.parametrize("seed", range(20))
def test_windows_overlap_fit_and_cover_the_text(seed):
    rng = random.Random(seed)
    text = "".join(rng.choices(["word ", "end. ", "\n\n", "上海", "x" * 90], [50, 5, 1, 20, 1], k=rng.randrange(3000)))
    room = rng.choice([16, 100, 2000])
    windows = cut(text, room, lambda part: len(part.encode()) // 2)
    assert (windows[0].start, windows[-1].end) == (0, len(text))
    assert all(first.start < second.start <= first.end for first, second in itertools.pairwise(windows))
    assert all(len(text[start:end].encode()) // 2 <= room for start, end in windows)


def test_a_list_is_merged_in_order_with_pages_and_progress(tiny, believes):
    believes(tiny, finds(guests=r"Dr \w+"))
    names = [f"Dr {letter * 3}" for letter in "ABCDEFGH"]
    text = "".join(f"{filler(number * 3)}{name} came. " for number, name in enumerate([*names, names[0]]))
    reports = []
    document = localgen.Document(text, (0, text.index("Dr DDD")))
    result = tiny.extract(document, "guests [str]", progress=reports.append)
    assert result.value == {"guests": names}
    assert [result.evidence[f"/guests/{index}"].page for index in range(8)] == [1] * 3 + [2] * 5
    done = [report.done for report in reports]
    assert done == sorted(set(done)) and done[0] == 0 and done[-1] == reports[-1].total > 5


def test_a_single_value_is_looked_for_where_it_is_likeliest(tiny, believes):
    believes(tiny, finds(warranty=r"\w+ years"))
    text = f"We met ten years ago. {filler(1500)}The warranty lasts two years. {filler(500)}"
    result = tiny.extract(text, "warranty str")
    evidence = result.evidence["/warranty"]
    assert text[evidence.start : evidence.end] == result.value["warranty"] == "two years"
    assert [rival.text for rival in evidence.rivals] == ["ten years"]
    assert result.usage.prompt_tokens < len(text) / 10


def test_a_value_is_found_without_any_cue_and_an_absent_one_stays_null(tiny, believes):
    believes(tiny, finds(code=r"ZX\d+", owner="Dr"))
    assert tiny.extract(f"{filler(150)}ZX81. {filler(20)}", "code?, owner?").value == {"code": "ZX81", "owner": None}


def test_a_doubtful_value_does_not_make_it_read_everything(tiny, believes, monkeypatch):
    believes(tiny, finds(host=r"Dr \w+"))
    monkeypatch.setattr(merging, "_score", lambda tree: 0.4)
    monkeypatch.setattr(merging, "_LONG_PATIENCE", 4)
    text = f"Dr AAA came. {filler(200)}"
    doubtful, absent = (tiny.extract(each, "host?") for each in (text, text.replace("Dr AAA", "A man")))
    assert (doubtful.value, absent.value) == ({"host": "Dr AAA"}, {"host": None})
    assert doubtful.usage.prompt_tokens < absent.usage.prompt_tokens / 2


def test_a_cancel_stops_the_reading(tiny):
    cancel, reports = threading.Event(), []

    def progress(report):
        reports.append(report)
        if report.done:
            cancel.set()

    result = tiny.extract(filler(3000), "guests [str]", cancel=cancel, progress=progress)
    assert (result.finish_reason, result.value) == ("cancelled", None)
    assert reports[-1].done < reports[-1].total / 2


def test_many_texts_come_in_order_with_errors_in_their_places(tiny, believes, tmp_path):
    believes(tiny, finds(name=r"Dr \w+"))
    (path := tmp_path / "note.html").write_text("<style>p {}</style><p>Dr&nbsp;Nbsp</p><p>Dr File</p>")
    sources = ["Dr Ada", float("nan"), f"{filler(60)}Dr Long", "nobody", tmp_path / "absent.pdf", path, ""]
    reports = []
    outcomes = list(tiny.extract_many(sources, "name str", progress=reports.append))
    assert [type(each).__name__ if isinstance(each, Exception) else each.value["name"][:3] for each in outcomes] == [
        *("Dr ", "GenerationError", "Dr ", "MissingFieldsError", "InputError", "Dr ", "MissingFieldsError")
    ]
    assert (outcomes[0].value, outcomes[2].value) == ({"name": "Dr Ada"}, {"name": "Dr Long"})
    assert [(report.done, report.total) for report in reports] == [(done, 7) for done in range(1, 8)]


def test_sources_are_read_lazily_and_no_more_after_a_cancel(tiny):
    cancel, read = threading.Event(), itertools.count()
    outcomes = tiny.extract_many((f"text {number}" for number in read), "name?", cancel=cancel)
    next(outcomes)
    cancel.set()
    assert list(outcomes)[-1].finish_reason == "cancelled"
    assert next(read) < 100
