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

Number = Mention[Decimal]

MOST_DIGITS = 100
_REACH = 16  # How far before a number its sign and currency may stand.
_SYMBOL = "[$¢£¤¥֏৳฿₠-₿﷼]"
_VULGAR = "¼½¾⅕⅖⅗⅘⅛⅜⅝⅞⅓⅔"
_NUMERAL = re.compile(
    rf"""(?=[\d.{_VULGAR}])(?:
      (?P<fraction>(?:(?P<whole>\d{{1,9}})[ \xa0-]?)??
          (?:(?P<vulgar>[{_VULGAR}])|(?<![\d/])(?P<above>[1-9]\d?)/(?P<below>2|4|8|16|32)(?![./,]?\d)))
    | (?P<spaced>[1-9]\d{{0,2}}(?P<gap>[ \xa0'])\d{{3}}(?:(?P=gap)\d{{3}}){{0,9}}(?:[.,]\d+)?(?![.,]?\d))
    | (?P<plain>\d++(?:[.,]\d++)*+|(?<![\w.)])\.\d++)(?:e(?P<exponent>[+-]?\d\d?)\b)?)""",
    re.VERBOSE,
)
_GROUPED = re.compile(r"([1-9]\d{0,2}([.,])(?:\d\d\2)*\d{3}(?:\2\d{3})*)(?:(?!\2)[.,](\d+))?")
_THREE_AFTER_MARK = re.compile(r"\d+[.,]\d{3}")
_CURRENCY = rf"(?:[a-z]{{0,3}}{_SYMBOL}|(?:rp|rs|kr)\.?|(?P<code>[a-z]{{3}}))"
_BEFORE = re.compile(
    rf"(?<![\w)%])(?P<sign>(?<!-)-|(?:minus|negative)\s)?(?:(?P<currency>{_CURRENCY})[ \xa0]?(?P<inner_sign>-)?)?\Z"
)
_AFTER = re.compile(
    rf"[ \xa0]?(?:(?P<percent>%|(?:per ?cent|prozent|pour ?cent|por ?c[ie]+nto|per ?cento|procent)\b)"
    rf"|(?P<currency>{_SYMBOL}(?! ?\d)|(?:usd|eur|gbp|chf|euros?|dollars?)\b))"
)
_CENTS = re.compile(
    r"(?:(?<=\d)€(?P<figures>\d\d)(?![.,]?\d)|\sand\s(?P<fraction>\d\d)/100\b"
    r"|\s(?:dollars?|euros?),?\s(?:and\s)?(?:(?P<counted>\d\d?)|(?P<words>[a-z]+(?:[ -][a-z]+)?))\scents?\b)"
)
_RANGE_END = re.compile(r"(?: ?- ?|\sto\s|\sand\s)\d{1,3}(?:[.,]\d\d?)?(?![.,]?\d)")
_RAISED = re.compile("[⁰¹²³⁴-⁹]")
_THING = re.compile(r"[ -](?!(?:usd|eur|gbp|chf|euros?|dollars?)\b)[^\W\d]")
_LETTER_SCALE = re.compile(r"[ \xa0]?(mm|[kmbt])\b(?![/²³'-])")
_LETTER_POWERS = {"k": 3, "m": 6, "mm": 6, "b": 9, "t": 12}
_DOZEN = re.compile(r"\b(half )?a dozen\b")
_SHARE = re.compile(r"\b(half|quarter) (?:of )?(?:a )?\Z")
_ENGLISH_FRACTION = re.compile(r" (?:halves|thirds?|quarters?|fifths?|tenths?) of\b| (?:thirds|quarters|fifths)\b")
_PLURAL_SCALE = re.compile(r"(?:hundreds|thousands|[mb]ill?i?[oó]n(?:s|es|en|i|er)|milliard(?:s|en|er)|milhões)\b")
_CELL_END = re.compile(r"[ \xa0]*(?:\Z|[\n\t|]|[\d($€£])")
_LOCALE_WOULD_SETTLE = "give a locale to settle it"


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
            number = _bracketed(_with_surroundings(number, folded, conventions), text, said)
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
    elif number := _plain(start, numeral["plain"], conventions):
        yield _scaled(number, int(numeral["exponent"] or 0), end)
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
    return Mention(start, end, values, doubt=None if is_sure else _LOCALE_WOULD_SETTLE)


def _is_vague(text: str, spelt: Spelt) -> bool:
    """Half of "two thirds", or a million whose count was not understood."""
    if text.endswith(("quarters of a ", "third of a ", "thirds of a "), 0, spelt.start):
        return True
    if _ENGLISH_FRACTION.match(text, spelt.end) or (spelt.is_ordinal and text.endswith(("ds", "ths"), 0, spelt.end)):
        return True
    return bool(_PLURAL_SCALE.match(text, spelt.start))


def _in_words(text: str, spelt: Spelt) -> Number:
    start, end, value = spelt.start, spelt.end, spelt.value
    if text.startswith(" and a half", end):
        end, value = end + len(" and a half"), value + Decimal("0.5") * _unit_of(value)
    elif value == _unit_of(value) > 1 and (share := _SHARE.search(text, max(0, start - 20), start)):
        start, value = share.start(), value / (2 if share[1] == "half" else 4)
    if text.startswith(" dozen", end):
        end, value = end + len(" dozen"), value * 12
    return Mention(start, end, (value,))


def _unit_of(value: Decimal) -> int:
    """What "a half" is half of."""
    return next((unit for unit in (10**9, 10**6) if value and value % unit == 0), 1)


def _with_cents(number: Number, text: str, said: dict[int, Decimal]) -> Number:
    """As in "12€50", "Twelve and 50/100" and "twelve dollars and fifty cents"."""
    found = _CENTS.match(text, number.end)
    if found is None or any(value != value.to_integral_value() for value in number.values):
        return number
    cents = said.get(found.end("words")) if found["words"] else Decimal(found[found.lastindex or 0])
    if cents is None:
        return number
    return replace(number, end=found.end(), values=tuple(value + cents / 100 for value in number.values))


def _scaled(number: Number, power: int, end: int) -> Number:
    return replace(number, end=end, values=tuple(value.scaleb(power) for value in number.values)) if power else number


def _with_surroundings(number: Number, folded: Folded, conventions: Conventions) -> Number:
    text = folded.text
    before = _before(number, folded)
    is_money = bool(before and before["currency"])
    number = _in_range(_multiplied(number, folded, conventions, is_money), text, conventions)
    start, end, values, doubt = number.start, number.end, number.values, number.doubt
    is_negative = bool(before and (before["sign"] or before["inner_sign"]))
    if re.fullmatch(r"[.,]\d\d-\s?", text[max(0, end - 3) : end + 2]):  # As tills and ledgers print it.
        is_negative, end = True, end + 1
    after = _AFTER.match(text, end)
    is_unsettled = _THREE_AFTER_MARK.fullmatch(text, start, end) and not conventions.firm_decimal_mark
    if is_unsettled and (is_money or (after and after["currency"])):
        has_point = before and re.search("(?<!r)[$£¥₹₩]", before[0])  # As these currencies are mostly written.
        is_thousands = "," in text[start:end] or not has_point  # Few prices have three decimals.
        values = tuple(sorted(values, reverse=is_thousands))
        doubt = None if has_point and is_thousands else _LOCALE_WOULD_SETTLE
    first, last = before.start() if before else start, after.end() if after else end
    is_percentage = bool(after and after["percent"])
    margins = (0 if is_negative else start - first, last - end)
    values = tuple(-value for value in values) if is_negative else values
    notes = (*number.notes, *["is followed by a raised figure, which was not read"] * bool(_RAISED.match(text, end)))
    return Mention(first, last, values, notes, doubt, margins, is_percentage)


def _before(number: Number, folded: Folded) -> re.Match[str] | None:
    """The sign and the currency that lead up to a number."""
    text = folded.text
    before = _BEFORE.search(text, max(0, number.start - _REACH), number.start)
    if before is None or not before["currency"]:
        return before
    is_word = before["code"] and not _is_currency(folded.as_written(*before.span("code")))
    is_joined = before.start("inner_sign") == before.end("currency")
    is_label = is_joined and before["currency"].isalpha() and text[number.start : number.end].isdigit()  # "CAD-1042"
    if is_joined and (after := _AFTER.match(text, number.end)) and after["currency"] == before["currency"]:
        return None  # "10 €-15 €"
    return _BEFORE.search(text, before.end("currency"), number.start) if is_word or is_label else before


def _in_range(number: Number, text: str, conventions: Conventions) -> Number:
    """The 5 of "5 to 7 million"."""
    last = _RANGE_END.match(text, number.end) if text[number.end - 1].isdigit() and number.values[0] < 1000 else None
    hit = last and conventions.lexicon.scales.at(text[last.end() : last.end() + 30].lstrip(), 0, conventions.languages)
    if not hit or not hit.is_sure:
        return number
    values = (number.values[0].scaleb(hit.meanings[0]), number.values[0])
    return replace(number, values=values, doubt="it may start a range that shares its multiplier")


def _is_currency(code: str) -> bool:
    from babel.core import get_global

    return code in get_global("all_currencies") and code not in ("ALL", "TOP", "CUP", "PEN", "TRY")


def _multiplied(number: Number, folded: Folded, conventions: Conventions, is_money: bool) -> Number:
    text = folded.text
    for _ in range(2):  # "3 hundred thousand"
        start = number.end + (text[number.end : number.end + 1] in (" ", "\xa0", "\n", "-"))
        words = text[start : start + 30].replace("\xa0", " ")
        hit = conventions.lexicon.scales.at(words, 0, conventions.languages) if words[:1].isalpha() else None
        if hit is None or not (hit.is_sure or (hit.end > 2 and not conventions.written_in)):
            break
        values = tuple(value.scaleb(power) for power in hit.meanings for value in number.values)
        doubt = _LOCALE_WOULD_SETTLE if len(hit.meanings) > 1 else number.doubt
        is_apart = text[number.end] == "\n" and folded.as_written(start, start + 1).isupper()
        if is_apart or (not hit.is_sure and _THING.match(words, hit.end)):  # "bin" is also Turkish for 1,000.
            doubt = f"{folded.as_written(start, start + hit.end)} may or may not be a multiplier"
            return replace(number, values=(*number.values, *values), doubt=doubt)
        number = replace(number, end=start + hit.end, values=values, doubt=doubt)
    if letter := _LETTER_SCALE.match(text, number.end):
        scaled = _scaled(number, _LETTER_POWERS[letter[1]], letter.end())
        written = folded.as_written(*letter.span())
        if written in ("k", "K") or (is_money and (letter[0] == letter[1] or written.isupper())):
            return scaled
        if letter[1] in "mbk" and (money := _AFTER.match(text, letter.end())) and money["currency"]:
            return scaled
        if written in ("M", "B"):  # Or a flat's number.
            is_count = written == "M" or not text[number.start : number.end].isdigit()
            values = (*scaled.values, *number.values) if is_count else (*number.values, *scaled.values)
            return replace(scaled, values=values, doubt=f"{written} may or may not be a multiplier")
    return number


def _bracketed(number: Number, text: str, said: dict[int, Decimal]) -> Number:
    """Accounts put a negative amount in brackets. Prose puts there a year, an aside, or what it has just spelt out."""
    start, end = number.start - 1, number.end + 1
    if start < 0 or text[start] + text[end - 1 : end] != "()" or number.values[0] <= 0:
        return number
    inside = text[number.start : number.end]
    has_currency_outside = re.search(rf"{_SYMBOL}\s?\Z", text[max(0, start - 2) : start])
    is_label = re.match(r"\((?:\d\d?\)|[12]\d{3}\)|\d{3,5}\) ?\d{3})", text[start : end + 4])
    is_repeated = any(said.get(place) in number.values for place in range(start - 40, start + 1))
    if is_repeated or (is_label and not has_currency_outside):
        return number
    negative = tuple(-value for value in number.values)
    whole = replace(number, start=start, end=end, margins=(0, 0))
    stands_alone = not text[max(0, start - 2) : start].strip() or text.endswith(("| ", ": ", "\t", "\n"), 0, start)
    is_aside = not inside[0].isdigit() or not inside[-1].isdigit()
    if has_currency_outside or (_CELL_END.match(text, end) and (stands_alone or not is_aside)):
        return replace(whole, values=(*negative, *number.values) if number.doubt is None else negative)
    doubt = "brackets may or may not mean a negative amount"
    if is_aside:
        return replace(number, values=(number.values[0], negative[0]), doubt=doubt)
    return replace(whole, values=(negative[0], number.values[0]), doubt=doubt)
