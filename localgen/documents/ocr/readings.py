"""What the model reads in one line, and two slips of its that would change a number."""

import itertools
import re
from dataclasses import dataclass
from typing import Any, NamedTuple, TypeAlias

import cv2
import numpy as np
from numpy.typing import NDArray

from localgen.documents.spelling import raised

Pixels: TypeAlias = NDArray[Any]

_NUMBER = re.compile(r"(?<![0-9,.])[0-9][0-9,.]{0,12}[0-9](?![0-9])")


class _Shape(NamedTuple):
    """Ink that hangs together."""

    left: int
    top: int
    width: int
    height: int


@dataclass
class OcrLine:
    text: str
    chances: list[float]
    """Of each character."""
    places: list[float]
    """Of each character that is no blank, in fractions of the line's length."""

    @property
    def chance(self) -> float:
        return sum(self.chances) / len(self.chances) if self.text.strip() else 0


def mended(reading: OcrLine, line: Pixels) -> OcrLine:
    shown = (at for at, character in enumerate(reading.text) if not character.isspace())
    places = dict(zip(shown, reading.places, strict=False))
    if any(map(str.isdecimal, reading.text)):
        _raise_small_digits(reading, places, line)
        _add_missed_blanks(reading, places)
    return reading


def _raise_small_digits(reading: OcrLine, places: dict[int, float], line: Pixels) -> None:
    """The model reads raised cents as more digits."""
    grey = cv2.cvtColor(line, cv2.COLOR_BGR2GRAY)
    ink = cv2.threshold(grey, 0, 1, cv2.THRESH_BINARY_INV | cv2.THRESH_OTSU)[1]
    height, width = ink.shape
    shapes = sorted(_Shape(*stats[:4]) for stats in cv2.connectedComponentsWithStats(ink)[2][1:].tolist())
    for number in _NUMBER.finditer(reading.text):
        first, last = (places[at] * width for at in (number.start(), number.end() - 1))
        own = [it for it in shapes if first - height / 2 < it.left < last and it.height > height / 4]
        count = _raised_count(own, grey)
        start = number.end() - count
        if reading.text[number.end() : number.end() + 1] not in ("", " ", ".", ",", ")"):
            continue
        # Inside the decimals, it is rather faint print.
        if count and not re.search(r"(^|[.,]\d?)$", reading.text[number.start() : start]):
            reading.text = (
                reading.text[:start] + raised(reading.text[start : number.end()]) + reading.text[number.end() :]
            )
            reading.chances[start] = min(reading.chances[start], 0.7)


def _raised_count(shapes: list[_Shape], grey: Pixels) -> int:
    """How many of a number's last digits are small and high."""
    paper, darkest = float(np.median(grey)), float(grey.min())

    def is_raised(shape: _Shape, before: list[_Shape]) -> bool:
        """A faint digit that has lost its foot is short too, but no narrower, and has traces below it."""
        full, bottom = before[-1], shape.top + shape.height
        is_high = shape.top <= full.top + 0.1 * full.height and 0.3 < (bottom - full.top) / full.height < 0.72
        is_small = shape.width < 0.8 * max(each.width for each in before) and shape.height > 0.45 * full.height
        below = grey[bottom + 2 : full.top + full.height, shape.left : shape.left + shape.width + 2]
        return is_high and is_small and below.size > 0 and bool(below.min() > paper - 0.2 * (paper - darkest))

    counts = (count for count in (2, 1) if len(shapes) > count)
    return next((count for count in counts if all(is_raised(it, shapes[:-count]) for it in shapes[-count:])), 0)


def _add_missed_blanks(reading: OcrLine, places: dict[int, float]) -> None:
    """Digits are equally wide, so a step of two between them is a blank."""
    steps = {b: places[b] - places[a] for a, b in itertools.pairwise(places) if reading.text[a : b + 1].isdecimal()}
    for at in sorted(steps, reverse=True) if len(steps) > 3 else ():
        if steps[at] > 1.7 * (sum(steps.values()) - steps[at]) / (len(steps) - 1):
            reading.text = f"{reading.text[:at]} {reading.text[at:]}"
            reading.chances.insert(at, 1)
