"""The form in which two strings are compared: without what is only style, and with every mark that carries meaning."""

import unicodedata

import regex

_DASHES = dict.fromkeys(map(ord, "−‐‑‒–—―"), "-") | {ord("⁄"): "/", ord("’"): "'", ord("”"): '"', ord("′"): "'"}
_FOLDED_INTO_DIGITS = regex.compile(r"(?<=\d)(?=[\p{No}⁺⁻])")  # Or 10² would be 102, and 1½ would be 11/2.
_TRADE_MARKS = regex.compile("[®™©℠]")
_QUOTED = regex.compile(r"""(?<!\w)(["'“‘„«])(.+?)["'”’“»](?!\w)""")
_MEANINGFUL = regex.compile(
    r"""
      \S+@\S*\w | \w+://\S*\w                 # An address, whole.
    | (?<=\d) (?: \p{P} | \s+-\s+ | \s*[/:*]\s* ) (?=\d)         # 1.5, 3-5, 1/2
    | (?<=\d) \s+ (?=-?\d)                    # Two numbers.
    | (?<![\w.])\.(?=\d) | (?<!\S),(?=\d)     # .5
    | (?<=\d\s?\p{L}{1,4})/(?=\p{L})          # 5 m/s
    | (?<![\w)])-(?=\p{Sc}?\s?\.?\d) | ^-(?=\s+\p{Sc}?\s?\d)          # -20, -$5
    | (?<!\S)-(?=\p{L}{1,3}\p{Sc}?\s?\d|∞)    # -USD 5, -R$5
    | (?<=\de)-(?=\d)                         # 1e-5
    | (?<=\w)[-*\#]+(?!\w) | (?<=^\w{1,2}\s)-$                        # O-, A*, C#, 100-
    | (?<=\d)['"]+(?!\p{L})                   # Feet, inches and minutes.
    | \((?=\p{Sc}\s?[\d.,]+\)) | (?<=\p{Sc}\s?)\((?=[\d.,]+\))   # An accountant's negative,
    | (?<=^\p{L}{3}\s)\((?=[\d.,]+\)$) | ^\((?=[\d.,]+\s?%?\)?\s?(?:\p{L}{1,8}|\p{Sc}|%)?\)?$)   # with its unit.
    | !(?==) | [%‰‱&@]
    | [\p{L}\p{M}\p{N}\p{Sm}\p{Sc}\p{So}^]+
    """,
    regex.VERBOSE,
)


def comparable(text: str) -> str:
    """Letter case, spaces and the punctuation of prose go, unless that is all there is."""
    text = _FOLDED_INTO_DIGITS.sub("^", _TRADE_MARKS.sub("", text))
    text = unicodedata.normalize("NFKC", text).casefold().translate(_DASHES).strip()
    unquoted = _QUOTED.sub(r"\2", regex.sub(r"(?<=\d)[,;.]\s+(?=-?\d)", " ", text))
    return "".join(part.strip() or " " for part in _MEANINGFUL.findall(unquoted)) or text
