"""The multipliers that stand beside a number: "million", "k", "TEUR"."""

import re
from dataclasses import replace
from decimal import Decimal

from localgen.values.conventions import Conventions
from localgen.values.folding import Folded
from localgen.values.mentions import Mention

Number = Mention[Decimal]
REACH = 16  # How far before a number its sign and currency may stand.
SYMBOL = "[$¢£¤¥֏৳฿₠-₿﷼]"
AFTER = re.compile(
    rf"[ \xa0]?(?:(?P<percent>%|(?:per ?cent|prozent|pour ?cent|por ?c[ie]+nto|per ?cento|procent)\b)"
    rf"|(?P<currency>{SYMBOL}(?! ?\d)|(?:usd|eur|gbp|chf|euros?|dollars?)\b))"
)
_RANGE_END = re.compile(r"(?: ?- ?|\sto\s|\sand\s)\d{1,3}(?:[.,]\d\d?)?(?![.,]?\d)")
_THING = re.compile(r"[ -](?!(?:usd|eur|gbp|chf|euros?|dollars?)\b)[^\W\d]")
_LETTER_SCALE = re.compile(r"[ \xa0]?(mm|[kmbt])\b(?![/²³'-])")
_LETTER_POWERS = {"k": 3, "m": 6, "mm": 6, "b": 9, "t": 12}
_CURRENCY_POWERS = {"t": 3, "k": 3, "m": 6, "md": 9, "bn": 9}
_SCALED_CURRENCY = (
    r"(?:(?P<scale>md|[tkm])(?P<code>[$€£]|kr\b|[a-z]{3}\b)|(?P<first_code>[$€£]|[a-z]{3})(?P<last_scale>[km]|bn)\b)"
)
_SCALED_CURRENCY_AFTER = re.compile(rf"[ \xa0]?{_SCALED_CURRENCY}")
_SCALED_CURRENCY_BEFORE = re.compile(rf"(?<!\w)(?<!\d[ \xa0]){_SCALED_CURRENCY}[ \xa0]?-?\Z")
_MIL = "mil is a million in English, and a thousand in Spanish and Portuguese"
LOCALE_WOULD_SETTLE = "give a locale to settle it"


def scaled(number: Number, power: int, end: int) -> Number:
    return replace(number, end=end, values=tuple(value.scaleb(power) for value in number.values)) if power else number


def in_range(number: Number, text: str, conventions: Conventions) -> Number:
    """The 5 of "5 to 7 million"."""
    last = _RANGE_END.match(text, number.end) if text[number.end - 1].isdigit() and number.values[0] < 1000 else None
    hit = last and conventions.lexicon.scales.at(text[last.end() : last.end() + 30].lstrip(), 0, conventions.languages)
    if not hit or not hit.is_sure:
        return number
    values = (number.values[0].scaleb(hit.meanings[0]), number.values[0])
    return replace(number, values=values, doubt="it may start a range that shares its multiplier")


def in_scaled_currency(number: Number, folded: Folded) -> Number:
    """Accounts count in TEUR, MSEK, k€ or EURm, and write that on either side."""
    text = folded.text
    after = _SCALED_CURRENCY_AFTER.match(text, number.end)
    before = _SCALED_CURRENCY_BEFORE.search(text, max(0, number.start - REACH), number.start)
    for found in filter(None, (after, before)):
        code = "code" if found["scale"] else "first_code"
        if len(found[code]) < 3 or is_currency(folded.as_written(*found.span(code))):
            if found is before and found[code] in ("$", "kr") and found["scale"] in ("m", "t"):
                continue  # Malaysia's and Tonga's dollars.
            power = _CURRENCY_POWERS[found["scale"] or found["last_scale"]]
            return scaled(number, power, max(found.end(), number.end))
    return number


def is_currency(code: str) -> bool:
    from babel.core import get_global

    return code in get_global("all_currencies") and code not in ("ALL", "TOP", "CUP", "PEN", "TRY")


def multiplied(number: Number, folded: Folded, conventions: Conventions, is_money: bool) -> Number:
    text = folded.text
    for _ in range(2):  # "3 hundred thousand"
        start = number.end + (text[number.end : number.end + 1] in (" ", "\xa0", "\n", "-"))
        words = text[start : start + 30].replace("\xa0", " ")
        hit = conventions.lexicon.scales.at(words, 0, conventions.languages) if words[:1].isalpha() else None
        if (
            is_money
            and (mil := re.match(r"mill?\b", words))
            and conventions.languages[0] == "en"
            and conventions.written_in
        ):
            both = (number.values[0].scaleb(6), number.values[0].scaleb(3))
            return replace(number, end=start + mil.end(), values=both, doubt=_MIL)
        if hit is None or not (hit.is_sure or (hit.end > 2 and not conventions.written_in)):
            break
        values = tuple(value.scaleb(power) for power in hit.meanings for value in number.values)
        doubt = LOCALE_WOULD_SETTLE if len(hit.meanings) > 1 else number.doubt
        is_apart = text[number.end] == "\n" and folded.as_written(start, start + 1).isupper()
        if is_apart or (not hit.is_sure and _THING.match(words, hit.end)):  # "bin" is also Turkish for 1,000.
            doubt = f"{folded.as_written(start, start + hit.end)} may or may not be a multiplier"
            return replace(number, values=(*number.values, *values), doubt=doubt)
        number = replace(number, end=start + hit.end, values=values, doubt=doubt)
    if letter := _LETTER_SCALE.match(text, number.end):
        larger = scaled(number, _LETTER_POWERS[letter[1]], letter.end())
        written = folded.as_written(*letter.span())
        if written in ("k", "K") or (is_money and (letter[0] == letter[1] or written.isupper())):
            return larger
        if letter[1] in "mbk" and (money := AFTER.match(text, letter.end())) and money["currency"]:
            return larger
        if written in ("M", "B"):  # Or a flat's number.
            is_count = written == "M" or not text[number.start : number.end].isdigit()
            values = (*larger.values, *number.values) if is_count else (*number.values, *larger.values)
            return replace(larger, values=values, doubt=f"{written} may or may not be a multiplier")
    return number
