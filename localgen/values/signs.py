"""How accounts mark a negative amount without a minus."""

import re
from dataclasses import replace
from decimal import Decimal

from localgen.values.conventions import Conventions
from localgen.values.folding import Folded
from localgen.values.scales import SYMBOL, Number, in_scaled_currency, multiplied

_TRIANGLE = re.compile(r"([△▲▽▼])[ \xa0]?\Z")
_CREDIT = re.compile(r"[ \xa0]?(cr|dr|(?<=,\d\d )[sh])\b(?!\. ?\w)")
_CELL_END = re.compile(r"[ \xa0]*(?:\Z|[\n\t|]|[\d($€£])")


def with_ledger_sign(number: Number, folded: Folded, conventions: Conventions) -> Number:
    text, both = folded.text, (number.values[0], -number.values[0])
    if mark := _TRIANGLE.search(text, max(0, number.start - 2), number.start):
        whole = replace(number, start=mark.start(), margins=(0, number.margins[1]))
        if conventions.is_japanese and mark[1] in "△▲":
            return replace(whole, values=tuple(-value for value in number.values))
        return replace(whole, values=both, doubt=f"{mark[1]} may or may not mean a negative amount")
    if (mark := _CREDIT.match(text, number.end)) and re.search(
        rf"[.,]\d\d\b|{SYMBOL}", text[number.start : number.end]
    ):
        written = folded.as_written(*mark.span(1))
        if written.isupper() or (len(written) > 1 and written.istitle()):
            doubt = f"whether {written} means a negative amount depends on whose account it is"
            return replace(number, end=mark.end(), values=both, doubt=doubt, margins=(number.margins[0], 0))
    return number


def bracketed(number: Number, folded: Folded, conventions: Conventions, said: dict[int, Decimal]) -> Number:
    """Accounts put a negative amount in brackets. Prose puts there a year, an aside, or what it has just spelt out."""
    text, start, end = folded.text, number.start - 1, number.end + 1
    if start < 0 or text[start] + text[end - 1 : end] != "()" or number.values[0] <= 0:
        return number
    inside = text[number.start : number.end]
    has_currency_outside = re.search(rf"{SYMBOL}\s?\Z", text[max(0, start - 2) : start])
    is_label = re.match(r"\((?:\d\d?\)|[12]\d{3}\)|\d{3,5}\) ?\d{3})", text[start : end + 4])
    is_repeated = any(said.get(place) in number.values for place in range(start - 40, start + 1))
    if is_repeated or (is_label and not has_currency_outside):
        return number
    negative = tuple(-value for value in number.values)
    whole = replace(number, start=start, end=end, margins=(0, 0))
    stands_alone = not text[max(0, start - 2) : start].strip() or text.endswith(("| ", ": ", "\t", "\n"), 0, start)
    is_aside = not inside[0].isdigit() or not inside[-1].isdigit()
    is_money = bool(has_currency_outside) or not inside[0].isdigit()
    larger = in_scaled_currency(multiplied(replace(whole, values=negative), folded, conventions, is_money), folded)
    if larger.end > end:  # "$(4.3) million"
        return larger
    if (
        has_currency_outside
        or text.startswith("%", end)
        or (_CELL_END.match(text, end) and (stands_alone or not is_aside))
    ):
        return replace(whole, values=(*negative, *number.values) if number.doubt is None else negative)
    doubt = "brackets may or may not mean a negative amount"
    if is_aside:
        return replace(number, values=(number.values[0], negative[0]), doubt=doubt)
    return replace(whole, values=(negative[0], number.values[0]), doubt=doubt)
