"""Lists whose members a document introduces once, as a contract does its parties: `Acme Ltd (the "Client")`.

Asked for such a list, a model gives the terms too, and in later windows every name that it meets. So the list is read
from the introduction alone.
"""

import itertools
import json
import re
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from typing import NamedTuple

from localgen.extraction.asking.checking import EVEN, QuoteChecker, strings
from localgen.extraction.asking.names import companies_in, names_in
from localgen.extraction.asking.probes import Ask
from localgen.extraction.asking.settling import quoted
from localgen.extraction.findings import Finding, Tree
from localgen.extraction.questions import FieldQuestion
from localgen.extraction.rounds import Rounds
from localgen.extraction.spans import Span, single_spaced
from localgen.extraction.windows import Window

_OPENING, _MOST_TERMS = 20_000, 10  # Characters, which leave room for a cover page and a table of contents.
# Characters: from a name to its term, from one term to the next, and from the last to the end of its sentence.
_BEFORE, _GAP, _AFTER = 300, 500, 200
_UNLISTED = 0.3  # The score of a member that the model did not list.
_PARAGRAPH, _BLANK = re.compile(r"\n\s*\n\s*(?=\S.{20})", re.DOTALL), re.compile(r"\s+")
_DEFINITION = re.compile(
    r"""\((?![Tt]his\b)[^()"“]{0,80}?(?<!\w)["“‘'](?P<quoted>[^()"“”]{2,40}?)[,.]?["”’'](?!\w)[^()]{0,120}\)"""
    r"""|(?:hereinafter|hereafter)[a-z\s,]{0,30}["“](?P<called>[^"“”]{2,40}?)[,.]?["”]"""
    r"|\((?:(?:the|as)\s+|(?=[A-Z]))(?P<bare>[^\W\d_][\w&\s]{1,30})\)"
    r"|[,\n]\s*as\s+(?:(?:the|an?)\s+)?(?P<capacity>[A-Z]\w+(?: [A-Z]\w+)*)"
)
_PREAMBLE = re.compile(
    r"\bthis\s[^.]{0,80}?\b(?:agreement|contract|lease|deed)\b[^.]{0,200}?"
    r"\b(?P<members>(?:between|among)\b.{1,400}?\sand\s+\w[^.:\n]{0,200})",
    re.IGNORECASE | re.DOTALL,
)
_SENTENCE_END = re.compile(r"(?<![A-Z])(?<![A-Z][a-z])[.:]\s+(?=[A-Z\d(])|\n\s*\n")
_PARTIES = re.compile(r"(?:(?:contract\w*|agreement|signing) |counter)?part(?:y|ies)(?: names?| involved)?")
_GROUP = re.compile(r"\bpart(?:y|ies)(?: \w+to)?\Z", re.IGNORECASE)  # As in "the Lenders party hereto".
_OPENS_MEMBER = re.compile(r"(?:\b(?i:between|among|and|by)\b:?|\(\w\)|\A[,;])\s+\Z")
_ARTICLE = re.compile(r"\A(?:the|an?|each) ")


class Term(NamedTuple):
    words: Span
    definition: Span


@dataclass(frozen=True)
class Introduction:
    source: str
    roles: Sequence[Span]
    """The definitions that follow the members. Where there are none, two empty ones enclose them."""
    terms: Sequence[Term]
    """The roles, and whatever else the opening defines."""

    @property
    def span(self) -> Span:
        first, last = self.roles[0].start, self.roles[-1].end
        start = max(first - _BEFORE, 0)
        if paragraphs := list(_PARAGRAPH.finditer(self.source, start, first)):
            start = paragraphs[-1].end()
        elif start and (blank := _BLANK.search(self.source, start, first)):
            start = blank.end()
        end = _SENTENCE_END.search(self.source[last : last + _AFTER + 1] + "\n\n")
        return Span(start, last + end.start() if end and end.start() <= _AFTER else last)

    def members(self, question: FieldQuestion, tree: Tree, window: Window) -> list[Tree]:
        """The items that are names, each in its longest form, and the members that the model passed over."""
        assert question.slot.items is not None
        ranked = sorted(filter(self._is_name, strings(question, tree)), key=lambda each: each.score)
        found = {_plain(json.loads(each.json)): each for each in ranked}
        companies = [
            Span(window.span.start + start, window.span.start + end) for start, end in companies_in(window.text)
        ]
        taken = [*companies, *(place for each in found.values() if each.score >= _UNLISTED for place in each.places)]
        for start, end in (*companies, *self._bearers(taken)):
            quote = single_spaced(self.source[start:end])
            member = quoted(quote, question.slot.items, _UNLISTED, window, question.cues)
            if member and not any(_holds(_plain(quote), name) and found[name].score >= _UNLISTED for name in found):
                found[_plain(json.loads(member.json))] = member
        pairs = {name for name in found if len(parts := name.split(" and ")) > 1 and found.keys() >= set(parts)}
        names = found.keys() - pairs
        return [
            each
            for name, each in found.items()
            if name in names and not any(name != other and _holds(other, name) for other in names)
        ]

    def _bearers(self, taken: Sequence[Span]) -> Iterator[Span]:
        """For each role that no member stands before, the names that follow a word such as "between" or "and"."""
        first = self.roles[0]
        ends = [self.span.start if first.start < first.end else first.start, *(role.end for role in self.roles)]
        for start, role in zip(ends, self.roles, strict=False):
            text = self.source[start : role.start]
            if not any(map(Span(start, role.start).overlaps, taken)):
                names = (name for name in names_in(text, frozenset()) if _OPENS_MEMBER.search(text, 0, name.start))
                yield from (Span(start + name.start, start + name.end) for name in names)

    def _is_name(self, item: Finding) -> bool:
        quote = json.loads(item.json)
        terms = [_plain(self.source[slice(*term.words)]) for term in self.terms]
        is_like_one = any(_head(term) == _head(quote) for term in terms)
        if _plain(quote) in terms or (is_like_one and re.search(rf'["“]{re.escape(quote)}["”]', self.source)):
            return False
        if _GROUP.search(quote):
            return False
        is_apart = any(not any(place.overlaps(term.definition) for term in self.terms) for place in item.places)
        plain = [word for word in quote.split() if word.islower()]
        return is_apart and 2 * len(plain) < len(quote.split()) and any(map(str.isalpha, quote))


def introductions(
    questions: Iterable[FieldQuestion], checker: QuoteChecker, ask: Ask
) -> Rounds[dict[FieldQuestion, Introduction]]:
    """For each list of a closed group, the first terms in a row that the model takes for its members."""
    source = checker.source
    groups = [each for each in questions if each.lists_strings and _is_closed_group(each.cues.name, source)]
    defined = itertools.islice(_DEFINITION.finditer(source, 0, _OPENING), _MOST_TERMS if groups else 0)
    terms = [Term(Span(*each.span(each.lastindex or 0)), Span(*each.span())) for each in defined]
    chances = yield from ask({term: checker.probe(term.words, is_item=True) for term in terms if terms[1:]})
    found = {}
    for question in groups:
        roles = _first_run(each.definition for each in chances if chances[each].get(question, 0.0) >= EVEN)
        preamble = _PREAMBLE.search(source, 0, _OPENING)
        if preamble and not (roles and (roles[0].start < preamble.end() + _AFTER or _has_company(source, roles))):
            roles = [Span(at, at) for at in preamble.span("members")]
        if roles:
            found[question] = Introduction(source, roles, terms)
    return found


def _has_company(source: str, roles: Sequence[Span]) -> bool:
    return any(companies_in(source[roles[0].start : roles[-1].end]))


def _first_run(definitions: Iterable[Span]) -> list[Span]:
    """Of at least two that are near each other."""
    run = list[Span]()
    for definition in definitions:
        if run and definition.start - run[-1].end > _GAP:
            if run[1:]:
                break
            run.clear()
        run.append(definition)
    return run if run[1:] else []


def _is_closed_group(name: str, source: str) -> bool:
    """One that the document cannot add to later. Any other list must be read to the end."""
    either = rf"\bn?either\s+{re.escape(name.rpartition(' ')[2].removesuffix('s'))}\b"
    return bool(_PARTIES.fullmatch(name) or (name and re.search(either, source, re.IGNORECASE)))


def _plain(quote: str) -> str:
    return _ARTICLE.sub("", single_spaced(quote).casefold()).strip(".,")


def _head(words: str) -> str:
    return words.casefold().rpartition(" ")[2].removesuffix("s")


def _holds(longer: str, shorter: str) -> bool:
    return bool(re.search(rf"(?<!\w){re.escape(shorter)}(?!\w)", longer))
