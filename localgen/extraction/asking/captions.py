"""Figures that the text itself labels with a field's name, as in "booking no. 7702". A small model overlooks some."""

import re

from localgen.extraction.asking.settling import LEAST, quoted
from localgen.extraction.findings import Finding, Tree
from localgen.extraction.questions import FieldQuestion
from localgen.extraction.spans import Span, single_spaced
from localgen.extraction.windows import Window

_SCORE = 0.6
_GAP = r"(?:\s(?:no|nr|number|is|was)\b)?[\s.:=#]{1,40}"
_LAST_FIGURES = re.compile(r"\d[\d.,/-]*(?<=\d)(?=[^\S\n]*(?:\n|\Z))")
_FIGURES = re.compile(r"[^%\d]*\d[^%]*")  # A rate is seldom what a field named "tax" asks for.
_UNIT = re.compile(r"(?:[A-Z]{2,3}|[$€£¥])? ?")


def or_labelled(question: FieldQuestion, answer: Tree, window: Window) -> Tree:
    """The model's answer, unless it is unsure and the window has one value under the field's name."""
    slot = question.slot
    if not slot.quoted or not question.cues.name or not isinstance(answer, Finding | None):
        return answer
    if answer and answer.score >= (_SCORE if slot.kind else LEAST):
        return answer
    quotes = {single_spaced(window.source[start:end]) for start, end in _labelled(question, window)}
    found = quoted(quotes.pop(), slot, _SCORE, window, question.cues) if len(quotes) == 1 else None
    return found or answer


def _labelled(question: FieldQuestion, window: Window) -> list[Span]:
    """For a string, only figures that end their line: anything else may be the start of an address."""
    source, slot = window.source, question.slot
    label = re.compile(r"\b" + r"[\s_-]+".join(question.cues.name.split()) + _GAP, re.IGNORECASE)
    if not (starts := [each.end() for each in label.finditer(source, *window.span)]):
        return []
    if slot.kind:
        spans = list(map(Span._make, window.values.candidates(slot.unlisted, *window.span)))
    else:
        spans = [Span(*each.span()) for each in _LAST_FIGURES.finditer(source, *window.span)]
    spans = [span for span in spans if _FIGURES.fullmatch(source, *span)]
    after = ([span for span in spans if at <= span.start and _UNIT.fullmatch(source, at, span.start)] for at in starts)
    return [max(each, key=lambda span: span.end - span.start) for each in after if each]
