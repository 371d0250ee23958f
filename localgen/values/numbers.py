"""Finds numbers, with the signs, currencies and multipliers around them."""

import re
import unicodedata
from collections.abc import Iterator
from dataclasses import replace
from decimal import Decimal

from localgen.values.conventions import Conventions
from localgen.values.folding import Folded
from localgen.values.mentions import Mention
from localgen.values.number_words import Spelt, spelt_numbers
from localgen.values.scales import (
    AFTER,
    LOCALE_WOULD_SETTLE,
    REACH,
    SYMBOL,
    Number,
    in_range,
    in_scaled_currency,
    is_currency,
    multiplied,
    scaled,
)
from localgen.values.signs import bracketed, with_ledger_sign

MOST_DIGITS = 100
_VULGAR = "¼½¾⅕⅖⅗⅘⅛⅜⅝⅞⅓⅔"
_RAISED_FIGURES = "⁰¹²³⁴-⁹"
_NUMERAL = re.compile(
    rf"""(?=[\d.{_VULGAR}])(?:
      (?P<fraction>(?:(?P<whole>\d{{1,9}})[ \xa0-]?)??
          (?:(?P<vulgar>[{_VULGAR}])|(?<![\d/])(?P<above>[1-9]\d?)/(?P<below>2|4|8|16|32)(?![./,]?\d)))
    | (?P<spaced>[1-9]\d{{0,2}}(?P<gap>[ \xa0'])\d{{3}}(?:(?P=gap)\d{{3}}){{0,9}}(?:[.,]\d+)?(?![.,]?\d))
    | (?P<plain>\d++(?:[.,]\d++)*+|(?<![\w.)])\.\d++)
      (?:e(?P<exponent>[+-]?\d\d?)\b|(?:[ \xa0]?[×x·*][ \xa0]?10|(?<=\b10))
          (?P<power>\^[+-]?\d\d?\b|[⁺⁻]?[{_RAISED_FIGURES}]{{1,2}}))?)""",
    re.VERBOSE,
)
_GROUPED = re.compile(r"([1-9]\d{0,2}([.,])(?:\d\d\2)*\d{3}(?:\2\d{3})*)(?:(?!\2)[.,](\d+))?")
_BOUND = re.compile(r"(?:[<≤≥]=? ?|(?<![\w\"'/>=-])>=?|(?<=[\w:|] )>=? )\Z")  # A ">" may end a tag, or quote a line.
_THREE_AFTER_MARK = re.compile(r"\d+[.,]\d{3}")
_CURRENCY = rf"(?:[a-z]{{0,3}}{SYMBOL}|(?:rp|rs|kr)\.?|(?P<code>[a-z]{{3}}))"
_BEFORE = re.compile(
    rf"(?<![\w)%])(?P<sign>(?<!-)-|(?:minus|negative)\s)?(?:(?P<currency>{_CURRENCY})[ \xa0]?(?P<inner_sign>-)?)?\Z"
)
_CENTS = re.compile(
    r"(?:(?<=\d)€(?P<figures>\d\d)(?![.,]?\d)|\sand\s(?P<fraction>\d\d)/100\b"
    r"|\s(?:dollars?|euros?),?\s(?:and\s)?(?:(?P<counted>\d\d?)|(?P<words>[a-z]+(?:[ -][a-z]+)?))\scents?\b)"
)
_RAISED = re.compile(f"[{_RAISED_FIGURES}]")
_DOZEN = re.compile(r"\b(half )?a dozen\b")
_SHARE = re.compile(
    r"\b(?:(?P<quarter>quarter) (?:of )?(?:a )?|half (?:of )?(?:a )?|(?:(?:eine?[rn]?|une?|een) )?"
    r"(?:halbe[rn]?|demi|medio|meio|mezzo|half|halv)[ -]|(?P<more>anderthalb|eineinhalb|anderhalf|halvanden) )\Z"
)
_AND_A_HALF = re.compile(r" (?:and a half|y medi[oa]|et demie?|e mezz[oa]|e mei[oa]|en een half|og en halv)\b")
_ENGLISH_FRACTION = re.compile(r" (?:halves|thirds?|quarters?|fifths?|tenths?) of\b| (?:thirds|quarters|fifths)\b")
_PLURAL_SCALE = re.compile(r"(?:hundreds|thousands|[mb]ill?i?[oó]n(?:s|es|en|i|er)|milliard(?:s|en|er)|milhões)\b")


def find_numbers(folded: Folded, conventions: Conventions) -> list[Number]:
    text = folded.text
    spelt = spelt_numbers(text, conventions)
    said = {number.end: number.value for number in spelt}
    bare = [number for numeral in _NUMERAL.finditer(text) for number in _in_figures(numeral, conventions)]
    bare += [_in_words(text, number) for number in spelt if not _is_vague(text, number)]
    bare += [Mention(*dozen.span(), (Decimal(6 if dozen[1] else 12),)) for dozen in _DOZEN.finditer(text)]
    found: list[Number] = []
    covered = whole_end = 0
    for number in sorted(bare, key=lambda number: (number.start, -number.end)):
        is_part = number.end <= whole_end  # Of "2 150", which may be two numbers.
        if number.start >= covered or is_part:
            if text[number.start : number.end].isascii():
                whole_end = max(whole_end, number.end)
            number = _with_cents(number, text, said)
            number = bracketed(_with_surroundings(number, folded, conventions), folded, conventions, said)
            number = with_ledger_sign(number, folded, conventions)
            covered = max(covered, number.end)
            found.append(number)
    return found


def _in_figures(numeral: re.Match[str], conventions: Conventions) -> Iterator[Number]:
    start, end = numeral.span()
    if end - start > MOST_DIGITS:
        return
    if numeral["fraction"]:
        above, below = numeral["above"], numeral["below"]
        if numeral["vulgar"]:
            above, below = unicodedata.normalize("NFKC", numeral["vulgar"]).split("⁄")
        if int(above) < int(below):
            value = int(numeral["whole"] or 0) + round(Decimal(above) / Decimal(below), 6)
            yield Mention(start, end, (value,), ("was rounded",) * (below == "3"))
        if not numeral["vulgar"] and not (numeral["whole"] and int(above) < int(below)):  # Also "3 out of 4".
            yield from _parts(numeral, r"\d+", conventions)
    elif numeral["spaced"]:
        value = Decimal(numeral[0].replace(numeral["gap"], "").replace(",", "."))
        may_be_two = numeral["gap"] == " " and "," not in (numeral[0][-3], conventions.decimal_mark)
        is_doubtful = may_be_two and " 0" not in numeral[0]
        is_doubtful &= "." in numeral[0] or conventions.likely_decimal_mark == "."
        yield Mention(start, end, (value,), ("may be separate numbers",) * is_doubtful)
        if numeral["gap"] == " " and " 0" not in numeral[0]:
            yield from _parts(numeral, r"\S+", conventions)
    elif numeral["power"]:
        power = int(unicodedata.normalize("NFKC", numeral["power"]).lstrip("^").replace("−", "-"))
        if numeral.end("plain") == numeral.start("power"):
            if numeral["plain"] == "10":
                doubt = None if numeral["power"][0] in "^⁻" else "the raised figure may be a note's mark"
                yield Mention(start, end, (Decimal(1).scaleb(power), Decimal(10))[: 1 + bool(doubt)], doubt=doubt)
            elif number := _plain(start, numeral["plain"], conventions):
                yield number
        elif number := _plain(start, numeral["plain"], conventions):
            yield scaled(number, power, end)
    elif number := _plain(start, numeral["plain"], conventions):
        yield scaled(number, int(numeral["exponent"] or 0), end)
    elif re.fullmatch(r"\d+(,\d+){2,}", numeral["plain"]):
        yield from _parts(numeral, r"\d+", conventions)


def _parts(numeral: re.Match[str], pattern: str, conventions: Conventions) -> Iterator[Number]:
    for part in re.finditer(pattern, numeral[0]):
        if number := _plain(numeral.start() + part.start(), part[0], conventions):
            yield number


def _plain(start: int, figures: str, conventions: Conventions) -> Number | None:
    end, marks = start + len(figures), figures.count(".") + figures.count(",")
    grouped = _GROUPED.fullmatch(figures) if marks else None
    if not grouped:
        return Mention(start, end, (Decimal(figures.replace(",", ".")),)) if marks < 2 else None
    large = Decimal(grouped[1].replace(grouped[2], "") + "." + (grouped[3] or ""))
    if marks > 1:
        return Mention(start, end, (large,))
    small, mark = Decimal(figures.replace(",", ".")), grouped[2]
    settled, likely = conventions.decimal_mark, conventions.likely_decimal_mark
    values = (small, large) if (settled or likely) == mark else (large, small)
    is_sure = settled or (mark == "," and likely == ".")  # No English text has a decimal comma.
    return Mention(start, end, values, doubt=None if is_sure else LOCALE_WOULD_SETTLE)


def _is_vague(text: str, spelt: Spelt) -> bool:
    """Half of "two thirds", or a million whose count was not understood."""
    if text.endswith(("quarters of a ", "third of a ", "thirds of a "), 0, spelt.start):
        return True
    if _ENGLISH_FRACTION.match(text, spelt.end) or (spelt.is_ordinal and text.endswith(("ds", "ths"), 0, spelt.end)):
        return True
    is_counted = _SHARE.search(text, max(0, spelt.start - 20), spelt.start)
    return bool(_PLURAL_SCALE.match(text, spelt.start)) and not is_counted


def _in_words(text: str, spelt: Spelt) -> Number:
    start, end, value = spelt.start, spelt.end, spelt.value
    if value == _unit_of(value) > 1 and (share := _SHARE.search(text, max(0, start - 20), start)):
        start, value = share.start(), value * Decimal("0.25" if share["quarter"] else "1.5" if share["more"] else "0.5")
    number = _with_half(Mention(start, end, (value,)), text)
    if text.startswith(" dozen", number.end):
        return Mention(start, number.end + len(" dozen"), (number.values[0] * 12,))
    return number


def _with_half(number: Number, text: str) -> Number:
    if half := _AND_A_HALF.match(text, number.end):
        return replace(
            number, end=half.end(), values=tuple(each + Decimal(_unit_of(each)) / 2 for each in number.values)
        )
    return number


def _unit_of(value: Decimal) -> int:
    """What "a half" is half of."""
    return next((unit for unit in (10**12, 10**9, 10**6) if value and value % unit == 0), 1)


def _with_cents(number: Number, text: str, said: dict[int, Decimal]) -> Number:
    """As in "12€50", "Twelve and 50/100" and "twelve dollars and fifty cents"."""
    found = _CENTS.match(text, number.end)
    if found is None or any(value != value.to_integral_value() for value in number.values):
        return number
    cents = said.get(found.end("words")) if found["words"] else Decimal(found[found.lastindex or 0])
    if cents is None:
        return number
    return replace(number, end=found.end(), values=tuple(value + cents / 100 for value in number.values))


def _with_surroundings(number: Number, folded: Folded, conventions: Conventions) -> Number:
    text = folded.text
    before = _before(number, folded)
    is_money = bool(before and before["currency"])
    number = _with_half(multiplied(_with_half(number, text), folded, conventions, is_money), text)
    number = in_range(in_scaled_currency(number, folded), text, conventions)
    start, end, values, doubt = number.start, number.end, number.values, number.doubt
    is_negative = bool(before and (before["sign"] or before["inner_sign"]))
    if re.fullmatch(r"[.,]\d\d-\s?", text[max(0, end - 3) : end + 2]):  # As tills and ledgers print it.
        is_negative, end = True, end + 1
    after = AFTER.match(text, end)
    is_unsettled = _THREE_AFTER_MARK.fullmatch(text, start, end) and not conventions.firm_decimal_mark
    if is_unsettled and (is_money or (after and after["currency"])):
        has_point = before and re.search("(?<!r)[$£¥₹₩]", before[0])  # As these currencies are mostly written.
        is_thousands = "," in text[start:end] or not has_point  # Few prices have three decimals.
        values = tuple(sorted(values, reverse=is_thousands))
        doubt = None if has_point and is_thousands else LOCALE_WOULD_SETTLE
    first, last = before.start() if before else start, after.end() if after else end
    is_percentage = bool(after and after["percent"])
    margins = (0 if is_negative else start - first, last - end)
    values = tuple(-value for value in values) if is_negative else values
    notes = (*number.notes, *["is followed by a raised figure, which was not read"] * bool(_RAISED.match(text, end)))
    if _BOUND.search(text, max(0, first - 4), first):
        notes += ("is only a bound",)
    return Mention(first, last, values, notes, doubt, margins, is_percentage)


def _before(number: Number, folded: Folded) -> re.Match[str] | None:
    """The sign and the currency that lead up to a number."""
    text = folded.text
    before = _BEFORE.search(text, max(0, number.start - REACH), number.start)
    if before is None or not before["currency"]:
        return before
    is_word = before["code"] and not is_currency(folded.as_written(*before.span("code")))
    is_joined = before.start("inner_sign") == before.end("currency")
    is_label = is_joined and before["currency"].isalpha() and text[number.start : number.end].isdigit()  # "CAD-1042"
    if is_joined and (after := AFTER.match(text, number.end)) and after["currency"] == before["currency"]:
        return None  # "10 €-15 €"
    return _BEFORE.search(text, before.end("currency"), number.start) if is_word or is_label else before
