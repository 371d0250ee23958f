"""Proper names and addresses, as far as capitals and punctuation show them."""

import re
from collections.abc import Iterator, Set

from localgen.extraction.spans import Span

_WORD = re.compile(r"[^\W\d_](?:\w|[-.&](?=\w)|['’](?=\w\w))*")
_SHORTENED = re.compile(r"\w|(\w\.)+\w|Mrs?|Ms|Dr|St|Prof|Rev")
_INITIALS = re.compile(r"(?:[^\W\d]\.)+[^\W\d]")
_BETWEEN = re.compile(r"\s+(?:(?:of(?:\s+the)?|de|del|der|di|du|la|van|von|&)\s+)?")
_AFTER_A_DOT = re.compile(r"\.\s+")
_SENTENCE_END = re.compile(r"(?:\A|[.!?:;\"“‘(—\n-])[\s_]*\Z")
_LEGAL_FORMS = (
    r"(?i:inc|ltd|corp)\b\.?|(?i:incorporated|limited|corporation|gmbh|plc|llc|llp|(?:pty|pte|pvt)\.?\s+ltd|sdn\.?\s+bhd)\b"
    r"|(?:L\.L\.[CP]|L\.P|N\.[AV]|B\.V|S\.A|S\.p\.A|S\.r\.l)\b\.?|(?:AG|SARL|SAS)\b"
)
_LEGAL_FORM = re.compile(rf"(?:,\s+|[^\S\n]*\n\s*)(?=[A-Z])(?:{_LEGAL_FORMS})(?![^\S\n]+[A-Z][a-z])")
_WITH_LEGAL_FORM = re.compile(rf"(?s).+\s(?:{_LEGAL_FORMS})(?=\Z|(?<!(?i:corporation))\s+of\s)")
_ARTICLE = re.compile(r"\ban?\s+\Z")
_REST_OF_NAME = re.compile(r"[^\S\n]*\n((?:[^\s,.;:()]+ ){0,3}?[^\s,.;:()]+)(?=[,.;)]| [a-z(])")
_ADDRESS_PARTS = re.compile(r"(?:\A|(?<=[\n,:]))[^\S\n]*((?=[^\n,:]*\d)(?:[^\n,:]{1,40},[^\S\n]*\n?){1,4})\s*\Z")
_FULL_LINE, _LIKE_WIDTH = 50, 0.8
_REACH = 200  # Characters: more than a printed line has.


def common_words(text: str) -> set[str]:
    """Those that it has in lower case, whose capital at the start of a sentence is no sign of a name."""
    return {word[0] for word in _WORD.finditer(text) if word[0].islower()}


def names_in(text: str, common: Set[str]) -> Iterator[Span]:
    """Runs of words with capitals."""
    run, last = None, ""
    for word in _WORD.finditer(text):
        if not word[0][0].isupper():
            continue
        joins = _AFTER_A_DOT if _SHORTENED.fullmatch(last) and run and text[run.end] == "." else _BETWEEN
        if run and joins.fullmatch(text, run.end, word.start()) and "\n" not in text[run.end : word.start()]:
            run = Span(run.start, word.end())
        else:
            if run and run.end - run.start > 1:
                yield run
            is_plain = word[0].lower() in common and starts_sentence(text, word.start())
            run = None if is_plain else Span(*word.span())
        last = word[0]
    if run and run.end - run.start > 1:
        yield run


def companies_in(text: str) -> Iterator[Span]:
    """The names that end in a legal form, without a seat that follows: "Acme Ltd" of Leeds."""
    for run in names_in(text, frozenset()):
        form = _WITH_LEGAL_FORM.match(text, *whole_name(text, run))
        if form and not _ARTICLE.search(text, max(run.start - 8, 0), run.start):
            yield Span(*form.span())


def starts_sentence(text: str, at: int) -> bool:
    return bool(_SENTENCE_END.search(text, max(at - 8, 0), at))


def whole_name(text: str, span: Span) -> Span:
    """A model tends to close a name at a line break or a comma, though a wrapped line or a company's name goes on."""
    words = text[span.start : span.end].split()
    if not words[-1][0].isupper() or not words[-1][-1].isalnum():
        return span
    if _ARTICLE.search(text, max(span.start - 8, 0), span.start):  # As in "a Delaware Corporation".
        return span
    if (rest := _REST_OF_NAME.match(text, span.end)) and _is_wrapped(text, rest.start(1) - 1):
        first, *others = rest[1].split()
        is_plain = re.search(rf"\b{re.escape(first.lower())}\b", text[max(span.end - 5000, 0) : span.end + 5000])
        if all(word[0].isupper() for word in (first, *others)) and len(first) > 1 and (others or not is_plain):
            span = Span(span.start, rest.end())
    if text.startswith(".", span.end) and _INITIALS.fullmatch(words[-1]):
        return Span(span.start, span.end + 1)
    form = _LEGAL_FORM.match(text, span.end)
    return Span(span.start, form.end()) if form else span


def whole_address(text: str, span: Span) -> Span:
    """A model may begin a block of short lines in its middle, and leave out the house number before a comma."""
    start = max(span.start - _REACH, 0)
    parts = _ADDRESS_PARTS.search(text, start, span.start)
    lines = text[text.rfind("\n", start, parts.start(1)) + 1 : span.end].splitlines() if parts else []
    is_block = "\n" in text[span.start : span.end] and all(len(line) < _FULL_LINE for line in lines)
    return Span(parts.start(1), span.end) if parts and is_block else span


def _is_wrapped(text: str, at: int) -> bool:
    """Whether the line break is in running prose: the line is as full as the next, or as the one before."""
    *above, line = text[max(at - 2 * _REACH, 0) : at].split("\n")
    below = text[at + 1 : at + _REACH].partition("\n")[0]
    widths = [min(len(line), len(other)) / max(len(line), len(other), 1) for other in (*above[-1:], below)]
    is_prose = sum(word.islower() for word in line.split()) > 2
    return is_prose and len(line) >= _FULL_LINE and max(widths) >= _LIKE_WIDTH
