"""Finds which way up a picture is, and gives its words and rules as they would lie on a straight page."""

import math
import re
import statistics
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, replace

import cv2
import numpy as np
from PIL.Image import Image

from localgen.documents.ocr.engine import Quad, find_lines, read_line
from localgen.documents.ocr.readings import OcrLine, Pixels
from localgen.documents.shapes import Edges, Page, Rule, Rules, Word
from localgen.documents.spelling import UNSPACED

_SURE_LETTER, _SURE_DIGIT = 0.8, 0.95
"""A word is unsure if the model gives one of its characters less. Nothing else gives a wrong digit away."""
_LEGIBLE = 0.6
_MOST_PIXELS = 12_000_000
_SAMPLE = 3
_TELLING = 6
"""A box that is less than this many times as long as it is high does not show a slight skew."""
_MOST_LEVELLED = 200
_EM = 0.8
"""Of the height of a line's box."""
_WORD = re.compile(rf"[{UNSPACED}]|[^\s{UNSPACED}]+")


@dataclass
class _View:
    """The picture, turned by an angle."""

    width: int
    height: int
    angle: float

    def straight(self, points: Pixels) -> Pixels:
        cos, sin = math.cos(self.angle), math.sin(self.angle)
        return np.asarray(points @ np.array([[cos, -sin], [sin, cos]]))

    def corners(self, box: Edges) -> Pixels:
        left, top, right, bottom = box
        return np.multiply([[left, top], [right, top], [right, bottom], [left, bottom]], (self.width, self.height))

    def box(self, points: Pixels) -> Edges:
        return _bounds(points / (self.width, self.height))


def _bounds(points: Pixels) -> Edges:
    (left, top), (right, bottom) = points.min(axis=0).tolist(), points.max(axis=0).tolist()
    return left, top, right, bottom


def picture_to_page(
    picture: Image, number: int, known: Sequence[Word], skipped: Sequence[Edges], check_cancel: Callable[[], None]
) -> tuple[Page | None, bool]:
    """The page, if the picture has words of its own, and whether all of them were legible."""
    check_cancel()
    if (shrinking := math.ceil((picture.width * picture.height / _MOST_PIXELS) ** 0.5)) > 1:
        picture = picture.reduce(shrinking)
    pixels = np.asarray(picture)[:, :, ::-1].copy()
    view = _View(picture.width, picture.height, 0)
    paper = np.median(pixels[::16, ::16], axis=(0, 1)).tolist()
    for box in [*(word.box for word in known), *skipped]:
        cv2.fillConvexPoly(pixels, view.corners(box).round().clip(-1, 1 << 15).astype(np.int32), paper)
    if not (quads := find_lines(pixels)):
        return None, True
    check_cancel()
    view.angle = _angle(pixels, quads)
    words: list[Word] = []
    turned: list[Word] = []
    illegible = 0.0
    for run, quad in enumerate(quads, 1):
        check_cancel()
        quad = _facing(quad, view.angle)
        reading = read_line(pixels, quad)
        own, found = view, words
        if _length(quad, 3) > 2 * _length(quad, 1):  # A note up the margin, or a column of Japanese.
            sideways = [np.roll(quad, shift, axis=0) for shift in (1, -1)]
            other, side = max(((read_line(pixels, each), each) for each in sideways), key=lambda it: it[0].chance)
            if len(other.text) > 2 and other.chance > _LEGIBLE:
                reading, quad, own, found = other, side, replace(view, angle=_direction(side)), turned
        if reading.chance >= _LEGIBLE:
            found += _words(reading, quad, own, run, number)
        # The model passes over letters that it does not know.
        ratio = _length(quad, 1) / _length(quad, 3)
        illegible += ratio > 2.5 and (reading.chance < _LEGIBLE or len(reading.places) < ratio / 2)
    if not words and not turned:
        return None, not illegible
    _, top, _, bottom = _bounds(view.straight(view.corners((0, 0, 1, 1))))
    size = statistics.median(word.size for word in words or turned)
    words += [_placed(word, view) for word in known if word.is_upright]
    aside = [each for each in (turned, [word for word in known if not word.is_upright]) if each]
    return Page(words, _rules(pixels, view, size), top, bottom, True, aside), not illegible


def _length(quad: Quad, corner: int) -> float:
    return max(1.0, float(np.linalg.norm(quad[corner] - quad[0])))


def _direction(quad: Quad) -> float:
    return math.atan2(quad[1][1] - quad[0][1], quad[1][0] - quad[0][0])


def _facing(quad: Quad, angle: float) -> Quad:
    return max((np.roll(quad, shift, axis=0) for shift in range(4)), key=lambda it: math.cos(_direction(it) - angle))


def _angle(pixels: Pixels, quads: list[Quad]) -> float:
    """Lines are longer than they are high, which leaves two ways up. A few long ones are read both ways."""
    lying = [quad if _length(quad, 1) >= _length(quad, 3) else np.roll(quad, -1, axis=0) for quad in quads]
    lying.sort(key=lambda quad: -_length(quad, 1) / _length(quad, 3))
    doubled = sum((_length(it, 1) - _length(it, 3)) * np.exp(2j * _direction(it)) for it in lying)
    rough = float(np.angle(doubled)) / 2
    long = [quad for quad in lying if abs(math.cos(_direction(quad) - rough)) > 0.9][: len(lying) // 3 + 1] or lying
    angle = rough + statistics.median(
        math.remainder(_direction(_facing(quad, rough)) - rough, math.tau) for quad in long
    )
    sample = long[-_SAMPLE:]
    if _length(sample[0], 1) < _TELLING * _length(sample[0], 3):
        angle = _levelled(lying[:_MOST_LEVELLED], angle)

    def chance(turn: float) -> float:
        return statistics.mean(read_line(pixels, _facing(quad, angle + turn)).chance for quad in sample)

    upright = chance(0)
    return angle if upright > 0.97 or upright + 0.02 > chance(math.pi) else angle + math.pi


def _levelled(quads: list[Quad], angle: float) -> float:
    """The angle nearby at which most boxes lie level with each other. Of equals, the nearest."""
    turns = np.radians(sorted(np.arange(-40, 41) / 10, key=abs))
    centres, height = np.mean(quads, axis=1), statistics.median(_length(quad, 3) for quad in quads)
    levels = np.stack([-np.sin(angle + turns), np.cos(angle + turns)], axis=1) @ centres.T
    level_pairs = np.exp(-np.square((levels[:, :, None] - levels[:, None]) / (height / 4))).sum(axis=(1, 2))
    best = int(level_pairs.argmax())
    return angle + float(turns[best]) if level_pairs[best] > level_pairs[0] + 1 else angle


def _words(reading: OcrLine, quad: Quad, view: _View, run: int, page: int) -> Iterator[Word]:
    straight = view.straight(quad)
    (start, first), (end, last) = (straight[0] + straight[3]) / 2, (straight[1] + straight[2]) / 2
    size = _EM * _length(quad, 3)
    steps = np.diff(reading.places)
    half = min(float(np.median(steps)) if len(steps) else 1, size / _length(quad, 1)) / 2
    seen, previous = 0, -math.inf
    for found in _WORD.finditer(reading.text):
        places = reading.places[seen : (seen := seen + len(found[0]))]
        a, b = max(0, places[0] - half), min(1, places[-1] + half)
        corners = np.array([quad[i] + (quad[j] - quad[i]) * share for i, j in ((0, 1), (3, 2)) for share in (a, b)])
        left, right, base = start + (end - start) * a, start + (end - start) * b, (first + last) / 2 + 0.3 * size
        is_touching = found.start() > 0 and not reading.text[found.start() - 1].isspace()
        left = previous if is_touching else max(left, previous + 0.15 * size)
        previous = right = max(right, left + 0.1 * size)
        sure = _SURE_DIGIT if any(map(str.isdecimal, found[0])) else _SURE_LETTER
        is_unsure = min(reading.chances[found.start() : found.end()]) < sure
        place = (float(left), float(right), float(base), size)
        yield Word(found[0], *place, run, page, view.box(corners), abs(view.angle) < 0.3, is_unsure, not is_touching)


def _placed(word: Word, view: _View) -> Word:
    left, top, right, bottom = _bounds(view.straight(view.corners(word.box)))
    return replace(
        word, left=left, right=right, base=bottom - 0.2 * (bottom - top), size=0.87 * (bottom - top), run=~abs(word.run)
    )


def _rules(pixels: Pixels, view: _View, size: float) -> Rules:
    """Ink in straight strokes that are longer than any letter's."""
    scale = min(1, 16 / size)
    left, top, right, bottom = _bounds(view.straight(view.corners((0, 0, 1, 1))))
    grey = cv2.resize(cv2.cvtColor(pixels, cv2.COLOR_BGR2GRAY), None, fx=scale, fy=scale, interpolation=cv2.INTER_AREA)
    matrix = np.hstack([view.straight(np.eye(2)).T, [[-left * scale], [-top * scale]]])
    shape = (math.ceil((right - left) * scale), math.ceil((bottom - top) * scale))
    grey = cv2.warpAffine(grey, matrix, shape, borderMode=cv2.BORDER_REPLICATE)
    em = size * scale

    def strokes(grey: Pixels, least: float, along: float, across: float) -> list[Rule]:
        darker = cv2.morphologyEx(grey, cv2.MORPH_BLACKHAT, np.ones((7, 1), np.uint8)) > 25
        ink = cv2.morphologyEx(darker.astype(np.uint8), cv2.MORPH_OPEN, np.ones((1, round(least * em) | 1), np.uint8))
        return [
            Rule(across + (y + height / 2) / scale, along + x / scale, along + (x + width) / scale)
            for x, y, width, height, _ in cv2.connectedComponentsWithStats(ink)[2][1:].tolist()
            if height < em / 2 + width / 100
        ]

    return Rules(strokes(grey, 5, left, top), strokes(np.ascontiguousarray(grey.T), 2.5, top, left))
