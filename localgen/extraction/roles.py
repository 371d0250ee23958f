"""Lists whose members a document introduces once, as a contract does its parties: `Acme Ltd (the "Client")`.

Asked for such a list, a model gives the terms too, and in later windows every name that it meets. So the list is read
from the introduction alone.
"""

import itertools
import json
import re
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from typing import NamedTuple

from localgen.extraction.checking import EVEN, Checker, strings
from localgen.extraction.findings import Finding, Tree, quoted
from localgen.extraction.names import companies_in
from localgen.extraction.probes import Ask, Asking
from localgen.extraction.questions import FieldQuestion
from localgen.extraction.spans import Span, single_spaced
from localgen.extraction.windows import Window

_OPENING, _MOST_TERMS = 20_000, 10  # Characters, which leave room for a cover page and a table of contents.
# Characters: from a name to its term, from one term to the next, and from the last to the end of its sentence.
_BEFORE, _GAP, _AFTER = 300, 500, 200
_COMPANY = 0.3  # The score of a company that the model did not list.
_PARAGRAPH, _BLANK = re.compile(r"\n\s*\n\s*(?=\S.{20})", re.DOTALL), re.compile(r"\s+")
_DEFINITION = re.compile(
    r"""\((?![Tt]his\b)[^()"“]{0,80}?(?<!\w)["“‘'](?P<quoted>[^()"“”]{2,40}?)[,.]?["”’'](?!\w)[^()]{0,120}\)"""
    r"""|(?:hereinafter|hereafter)[a-z\s,]{0,30}["“](?P<called>[^"“”]{2,40}?)[,.]?["”]"""
    r"|\((?:(?:the|as)\s+|(?=[A-Z]))(?P<bare>[^\W\d_][\w&\s]{1,30})\)"
    r"|[,\n]\s*as\s+(?:(?:the|an?)\s+)?(?P<capacity>[A-Z]\w+(?: [A-Z]\w+)*)"
)
_SENTENCE_END = re.compile(r"(?<![A-Z])(?<![A-Z][a-z])[.:]\s+(?=[A-Z\d(])|\n\s*\n")
_GROUP = re.compile(r"\bpart(?:y|ies)(?: \w+to)?\Z", re.IGNORECASE)  # As in "the Lenders party hereto".
_ARTICLE = re.compile(r"\A(?:the|an?|each) ")


class Term(NamedTuple):
    words: Span
    definition: Span


@dataclass(frozen=True)
class Introduction:
    source: str
    roles: Sequence[Term]
    terms: Sequence[Term]
    """The roles, and whatever else the opening defines."""

    @property
    def span(self) -> Span:
        first, last = self.roles[0].definition.start, self.roles[-1].definition.end
        start = max(first - _BEFORE, 0)
        if paragraphs := list(_PARAGRAPH.finditer(self.source, start, first)):
            start = paragraphs[-1].end()
        elif start and (blank := _BLANK.search(self.source, start, first)):
            start = blank.end()
        end = _SENTENCE_END.search(self.source[last : last + _AFTER + 1] + "\n\n")
        return Span(start, last + end.start() if end and end.start() <= _AFTER else last)

    def members(self, question: FieldQuestion, tree: Tree, window: Window) -> list[Tree]:
        """The items that are names, each in its longest form, and the companies that the model passed over."""
        assert question.slot.items is not None
        ranked = sorted(filter(self._is_name, strings(question, tree)), key=lambda each: each.score)
        found = {_plain(json.loads(each.json)): each for each in ranked}
        for span in companies_in(window.text):
            quote = single_spaced(window.text[slice(*span)])
            company = quoted(quote, question.slot.items, _COMPANY, window, question.cues)
            if company and not any(_holds(_plain(quote), name) and found[name].score >= _COMPANY for name in found):
                found[_plain(json.loads(company.json))] = company
        pairs = {name for name in found if len(parts := name.split(" and ")) > 1 and found.keys() >= set(parts)}
        names = found.keys() - pairs
        return [
            each
            for name, each in found.items()
            if name in names and not any(name != other and _holds(other, name) for other in names)
        ]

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
    questions: Iterable[FieldQuestion], checker: Checker, ask: Ask
) -> Asking[dict[FieldQuestion, Introduction]]:
    """For each list that the text speaks of as a known group, if it defines terms that the model takes for members."""
    source = checker.source
    groups = [each for each in questions if each.lists_strings and _is_known_group(each.cues.name, source)]
    defined = itertools.islice(_DEFINITION.finditer(source, 0, _OPENING), _MOST_TERMS if groups else 0)
    terms = [Term(Span(*each.span(each.lastindex or 0)), Span(*each.span())) for each in defined]
    chances = yield from ask({term: checker.probe(term.words, is_item=True) for term in terms if terms[1:]})
    found = {}
    for question in groups:
        roles = list[Term]()
        for term in (each for each in chances if chances[each].get(question, 0.0) >= EVEN):
            if roles and term.definition.start - roles[-1].definition.end > _GAP:
                if roles[1:]:
                    break
                roles.clear()
            roles.append(term)
        if roles[1:]:
            found[question] = Introduction(source, roles, terms)
    return found


def _is_known_group(name: str, source: str) -> bool:
    """As by "the parties" or "either party"."""
    for word in name.split():
        one, many = _forms(word)
        pattern = rf"\b(?:(?:the|both)\s+{re.escape(many)}\b(?!\s+of\b)|(?:each|n?either)\s+{re.escape(one)}\b)"
        if re.search(pattern, source, re.IGNORECASE):
            return True
    return False


def _forms(word: str) -> tuple[str, str]:
    """The singular and the plural."""
    one = word[:-3] + "y" if word.endswith("ies") else word.removesuffix("s")
    return one, one[:-1] + "ies" if one.endswith("y") else one + "s"


def _plain(quote: str) -> str:
    return _ARTICLE.sub("", single_spaced(quote).casefold()).strip(".,")


def _head(words: str) -> str:
    return words.casefold().rpartition(" ")[2].removesuffix("s")


def _holds(longer: str, shorter: str) -> bool:
    return bool(re.search(rf"(?<!\w){re.escape(shorter)}(?!\w)", longer))
