"""A page gives its characters from left to right. Arabic and Hebrew are read the other way, but not their numbers."""

import itertools
import re
import unicodedata

from localgen.documents.shapes import Passage, Word
from localgen.documents.spelling import RIGHT_TO_LEFT

BACKWARDS = re.compile(f"[{RIGHT_TO_LEFT}]")

_TOKEN = re.compile(rf"[{RIGHT_TO_LEFT}]+|[$€£₪]?[^\W{RIGHT_TO_LEFT}]+(?:[.,:/@٫٬'+-]+[^\W{RIGHT_TO_LEFT}]+)*%?|.")
_MARKED_LETTER = re.compile(".[\u0591-\u05bd\u05bf\u05c1\u05c2\u05c7\u064b-\u065f\u0670]*")
_BRACKETS = {bracket: pair for pair in ("()", "[]", "{}") for bracket in pair}


def is_right_to_left(text: str, on_backward_page: bool = False) -> bool:
    return (3 if on_backward_page else 2) * len(BACKWARDS.findall(text)) > sum(map(str.isalpha, text))


def visual_to_logical(passage: Passage, on_backward_page: bool) -> Passage:
    tokens = [token for piece in passage for token in ([piece] if isinstance(piece, str) else _tokens(piece))]
    texts = [token if isinstance(token, str) else token.text for token in tokens]
    kinds = "".join(
        "R" if BACKWARDS.match(text) else "L" if any(map(str.isalpha, text)) else "N" if text[-1].isdigit() else " "
        for text in texts
    )
    is_backward = is_right_to_left("".join(texts), on_backward_page)
    # A stretch in the other direction keeps the numbers that follow its words.
    for stretch in re.finditer("L([LN ]*[LN])?" if is_backward else "R([RN ]*R)?", kinds):
        tokens[stretch.start() : stretch.end()] = tokens[stretch.start() : stretch.end()][::-1]
    return _facing_inwards(tokens[::-1] if is_backward else tokens)


def _tokens(word: Word) -> list[Word]:
    tokens = [word.part(*found.span()) for found in _TOKEN.finditer(word.text)]
    for token in tokens:
        if BACKWARDS.match(token.text):  # NFKC gives the letters for their joined shapes.
            token.text = unicodedata.normalize("NFKC", "".join(_MARKED_LETTER.findall(token.text)[::-1]))
            token.is_upright = False
    return tokens


def _facing_inwards(tokens: Passage) -> Passage:
    """Files disagree on whether a mirrored bracket is named for its shape or its meaning. Brackets open, then close."""
    counts = {pair: itertools.count() for pair in _BRACKETS.values()}
    brackets = [(token, pair) for token in tokens if isinstance(token, Word) and (pair := _BRACKETS.get(token.text))]
    for token, pair in brackets:
        if sum(other == pair for _, other in brackets) % 2 == 0:
            token.text = pair[next(counts[pair]) % 2]
    return tokens
