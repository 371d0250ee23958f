"""What a workbook's number format adds to a number: a percent sign, a currency, a unit, or leading zeros."""

import functools
import operator
import re
from decimal import Decimal

from localgen.tables.cells import FormattedNumber

_TOKEN = re.compile(r'"[^"]*"|\[[^\]]*\]|[\\_*].|General|[eE][-+]|.', re.DOTALL)
_CONDITION = re.compile(r"\[(<=|>=|<>|<|>|=)(-?[\d.]+)\]")
_HOLDS = {"<": operator.lt, "<=": operator.le, ">": operator.gt, ">=": operator.ge, "=": operator.eq, "<>": operator.ne}
_DIGITS = ("0", "#", "?", "General")
_LAYOUT = " -+()"  # Around a number, these only give its sign and align it.


def shown(number: float, number_format: str) -> float | str:
    """The number itself where the format only rounds or aligns it. No digit is dropped, though the format may."""
    tokens = _section(number, _sections(number_format))
    places = [index for index, token in enumerate(tokens) if token in _DIGITS]
    if not places or any(token.upper() in ("/", "E+", "E-") for token in tokens):
        return number
    before, body, after = tokens[: places[0]], tokens[places[0] : places[-1] + 1], tokens[places[-1] + 1 :]
    signs = "+()" if number > 0 else "-+()"  # The hyphen of INV-7 is none.
    prefix, suffix = ("".join(map(_literal, part)).strip(signs) for part in (before, after))
    value = abs(Decimal(f"{number:.15g}")).scaleb(2 * tokens.count("%"))
    whole, _, decimals = "".join(token for token in body if token in (*_DIGITS, ".", ",")).partition(".")
    is_code = re.fullmatch("00+", whole) and not decimals
    if after[:1] == [","]:  # It is shown in thousands, and the suffix says so.
        return number
    if is_code or any(token not in (*_DIGITS, ".", ",") for token in body):
        if number < 0 or value % 1:
            return number
        text = _filled(f"{value:.0f}", tokens[: places[-1] + 1]) + suffix
    elif (prefix + suffix).strip(_LAYOUT):
        count = max(decimals.count("0"), -int(value.normalize().as_tuple().exponent))
        figures = format(value, f"{',' if ',' in whole else ''}.{count}f")
        sign = "-" if number < 0 and not prefix.startswith(("△", "▲")) else ""  # Those are Japanese accounts' minus.
        text = f"{sign}{prefix.lstrip(_LAYOUT)}{figures}{suffix.rstrip(_LAYOUT)}"
    else:
        return number
    formatted = FormattedNumber(text.strip())
    formatted.number, formatted.number_format = number, number_format
    return formatted


@functools.lru_cache(maxsize=256)
def _sections(number_format: str) -> list[list[str]]:
    sections: list[list[str]] = [[]]
    for token in _TOKEN.findall(number_format):
        sections.append([]) if token == ";" else sections[-1].append(token)
    return sections


def _section(number: float, sections: list[list[str]]) -> list[str]:
    """The first whose condition holds. With no conditions the second is for negative numbers."""
    conditions = [_CONDITION.search("".join(section)) for section in sections]
    if not any(conditions):
        return sections[number < 0 and len(sections) > 1]
    pairs = zip(sections, conditions, strict=True)
    return next((tokens for tokens, test in pairs if not test or _HOLDS[test[1]](number, float(test[2]))), [])


def _literal(token: str) -> str:
    if token[0] == "[":  # A currency, as in [$€-407], or else a colour or a condition.
        return token[2:-1].partition("-")[0] if token[1] == "$" else ""
    return "" if token[0] in "_*.," else token[1:-1] if token[0] == '"' else token[-1]


def _filled(digits: str, tokens: list[str]) -> str:
    """From the right, as in 000-00-0000. The first place takes all the digits that are left."""
    first, text = next(index for index, token in enumerate(tokens) if token in _DIGITS), ""
    for index, token in reversed(list(enumerate(tokens))):
        if token in _DIGITS:
            digits, taken = ("", digits) if index == first else (digits[:-1], digits[-1:])
            text = (taken or ("0" if token == "0" else "")) + text
        else:
            text = _literal(token) + text
    return text
