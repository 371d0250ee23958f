"""Tells a word that is broken at a line's end from one that has a hyphen of its own."""

import functools
import gzip
import re
from importlib import resources

HYPHENS = ("-", "‐", "\xad")

_LANGUAGES = ("en", "fr", "es", "it", "pt", "de", "nl")
_START = re.compile(r"(?<![\w/@.-])[^\W\d_]{2,}(?=.$)")
_END = re.compile(r"[^\W\d_]{2,}(?![\w/@-])")


def is_broken(before: str, after: str, nearby: set[str]) -> bool:
    """Whether the hyphen that ends `before` goes. The page's own spelling comes first, then the dictionaries."""
    start, end = _START.search(before.replace("'", " ").replace("’", " ")), _END.match(after)
    if not start or not end or (end[0][0].isupper() and not (start[0] + end[0]).isupper()):
        return False
    first, second = start[0].lower(), end[0].lower()
    if f"{first}-{second}" in nearby:
        return False
    if first + second in nearby:
        return True
    for language in _LANGUAGES:
        if _is_word(first + second, language):
            return True
        # Short syllables are often words by chance.
        if len(first + second) > 6 and _is_word(first, language) and _is_word(second, language):
            return language in ("de", "nl")  # These write their compounds as one word.
    return True


@functools.lru_cache(4096)
def _is_word(word: str, language: str) -> bool:
    return f'"{word}":'.encode() in _dictionary(language)


@functools.cache
def _dictionary(language: str) -> bytes:
    """Searched as it is: parsing it would take longer than reading fifty pages."""
    import spellchecker

    return gzip.decompress((resources.files(spellchecker) / "resources" / f"{language}.json.gz").read_bytes())
