"""The locale that the caller names, and the language that a text seems to be in."""

import difflib
import re
from collections import Counter
from typing import TYPE_CHECKING

from localgen.errors import GenerationError

if TYPE_CHECKING:
    from babel import Locale

# Number words clash between languages ("due", "once", "fire"), so these frequent words tell which to read.
_FUNCTION_WORDS = {
    "en": "the and of to for is was with that this on at by from are be have my we you it a an in i me no as do per",
    "de": "der die das und ist nicht mit für von den dem zu ein eine auf im wir ich sie um an in bis sind was hat",
    "fr": "le la les des du et est pour dans une un que sur avec au aux nous je il de en à a on sont",
    "es": "el la los las del y es para por con una un que en de se al su a son hay",
    "pt": "os as da dos das e é para por com uma um que em de no na não a às são",
    "it": "il lo la gli le di del della e è con una un che in non sono alle al a i ho",
    "nl": "de het een en van is voor met op dat niet zijn te in om ik wij we",
    "da": "og i at det en er til på med af for den ikke der jeg vi har",
}
SPELLING_LANGUAGES = tuple(_FUNCTION_WORDS)
FUNCTION_WORDS = frozenset(" ".join(_FUNCTION_WORDS.values()).split())
_WORD = re.compile(r"[^\W\d_]+")
_SAMPLE = 5000


def check_locale(name: str) -> "Locale":
    from babel import Locale, UnknownLocaleError, localedata

    try:
        return Locale.parse(name.strip().replace("-", "_"))
    except (UnknownLocaleError, ValueError, AttributeError):
        spelt = str(name).replace("-", "_")
        near = difflib.get_close_matches(spelt, localedata.locale_identifiers(), n=1, cutoff=0.7)
        advice = f"did you mean {near[0].replace('_', '-')!r}?" if near else "write one like 'de' or 'en-GB'"
        raise GenerationError(f"unknown locale {name!r}; {advice}", option="locale") from None


def likeliest_languages(folded_text: str) -> list[str]:
    """Those of `SPELLING_LANGUAGES` whose frequent words it has most of. None if it has none."""
    counts = Counter(_WORD.findall(folded_text, 0, _SAMPLE))
    scores = {language: sum(counts[word] for word in words.split()) for language, words in _FUNCTION_WORDS.items()}
    best = max(scores.values())
    return [language for language, score in scores.items() if score == best > 0]
