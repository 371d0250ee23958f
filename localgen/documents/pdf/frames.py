"""From a PDF's coordinates, which run upwards and ignore the page's rotation, to those of layout and of boxes."""

import math
from dataclasses import dataclass

from localgen.documents.shapes import Edges


@dataclass(frozen=True)
class Paper:
    number: int
    bounds: tuple[float, float, float, float]
    """Left, bottom, right and top."""
    rotation: int

    def shown(self, x0: float, y0: float, x1: float, y1: float) -> Edges:
        left, bottom, right, top = self.bounds
        width, height = right - left or 1, top - bottom or 1
        box = ((x0 - left) / width, (top - y1) / height, (x1 - left) / width, (top - y0) / height)
        for _ in range(self.rotation // 90):
            box = (1 - box[3], box[0], 1 - box[1], box[2])
        return box


def along(angle: int, x0: float, y0: float, x1: float, y1: float) -> Edges:
    """A rectangle as seen by a reader of lines that run at `angle`, in degrees against the clock."""
    if not angle:
        return x0, -y1, x1, -y0
    if angle % 90 == 0:
        return {90: (y0, x0, y1, x1), 180: (-x1, y0, -x0, y1), 270: (-y1, -x1, -y0, -x0)}[angle]
    cos, sin = math.cos(math.radians(angle)), math.sin(math.radians(angle))
    us = [x * cos + y * sin for x in (x0, x1) for y in (y0, y1)]
    vs = [x * sin - y * cos for x in (x0, x1) for y in (y0, y1)]
    return min(us), min(vs), max(us), max(vs)
