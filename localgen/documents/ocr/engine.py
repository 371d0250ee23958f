"""RapidOCR, with the weights in its wheel. It is kept from the network and from the terminal."""

import functools
import os
import threading
from importlib import resources
from typing import Any, TypeAlias

import cv2
import numpy as np
from numpy.typing import NDArray

from localgen.documents.ocr.readings import OcrLine, Pixels, mended

Quad: TypeAlias = NDArray[np.float32]
"""Four corners, with the clock from the top left."""

_DETECTED_PIXELS = 1_500_000
"""Lines are found in a smaller copy, and read in the whole picture."""
_MARGIN = 16
_FEW_LINES = 8
_MOST_THREADS = 4

_lock = threading.Lock()


@functools.cache
def _engine() -> Any:
    os.environ.setdefault("ORT_DISABLE_TELEMETRY", "1")  # ONNX Runtime would report to its makers.
    import onnxruntime
    from rapidocr import RapidOCR

    onnxruntime.set_default_logger_severity(4)
    onnxruntime.disable_telemetry_events()
    stated = os.environ.get("OMP_NUM_THREADS", "")
    weights = [str(file) for file in (resources.files("rapidocr") / "models").iterdir()]
    # With a path it never downloads.
    paths = {
        f"{step}.model_path": next(it for it in weights if f"_{step.lower()}_" in os.path.basename(it))
        for step in ("Det", "Rec")
    }
    settings = {
        "Global.log_level": "critical",
        "Global.use_preprocess_img": False,
        "Global.use_cls": False,
        "Global.use_rec": False,
        "Global.return_word_box": True,
        "Det.limit_side_len": 320,
        "Det.max_candidates": 5000,
        "EngineConfig.onnxruntime.intra_op_num_threads": int(stated)
        if stated.isdecimal()
        else min(_MOST_THREADS, os.cpu_count() or 1),
    }
    return RapidOCR(params=paths | settings)


def find_lines(pixels: Pixels) -> list[Quad]:
    """The model overlooks lines on a page that is nearly blank. It gets the inked part, and then a second look."""
    grey = cv2.cvtColor(pixels, cv2.COLOR_BGR2GRAY)
    ink = cv2.absdiff(grey, np.full_like(grey, np.median(grey[::8, ::8]))) > 25
    left, top, width, height = cv2.boundingRect(ink.astype(np.uint8))
    if not width:
        return []
    inked = pixels[max(0, top - _MARGIN) : top + height + _MARGIN, max(0, left - _MARGIN) : left + width + _MARGIN]
    enlarged = min(2, max(1, (_DETECTED_PIXELS / grey.size) ** 0.5))
    scale = min(enlarged, (_DETECTED_PIXELS / (width * height)) ** 0.5, 8000 / max(height, width))
    quads = _detected(inked, scale)
    if len(quads) < _FEW_LINES:
        quads = max(quads, _detected(inked, scale / 2), key=len)
    return [quad + np.array([max(0, left - _MARGIN), max(0, top - _MARGIN)], np.float32) for quad in quads]


def _detected(pixels: Pixels, scale: float) -> list[Quad]:
    height, width = pixels.shape[:2]
    size = (max(1, round(width * scale)), max(1, round(height * scale)))
    small = cv2.resize(pixels, size, interpolation=cv2.INTER_AREA if scale < 1 else cv2.INTER_CUBIC)
    # A margin, since text that touches the edge is missed; and a strip must not be enlarged without end.
    padding = [max(_MARGIN, 320 - side) for side in size[::-1]]
    small = cv2.copyMakeBorder(
        small,
        _MARGIN,
        padding[0],
        _MARGIN,
        padding[1],
        cv2.BORDER_CONSTANT,
        value=np.median(small[::4, ::4], axis=(0, 1)).tolist(),
    )
    with _lock:
        boxes = _engine()(small).boxes
    return [] if boxes is None else [((box - _MARGIN) / scale).astype(np.float32) for box in boxes]


def read_line(pixels: Pixels, quad: Quad) -> OcrLine:
    width, height = (max(2, round(float(np.linalg.norm(quad[0] - quad[corner])))) for corner in (1, 3))
    target = np.array([[0, 0], [width, 0], [width, height], [0, height]], np.float32)
    matrix = cv2.getPerspectiveTransform(quad, target)
    crop = cv2.warpPerspective(pixels, matrix, (width, height), flags=cv2.INTER_CUBIC, borderMode=cv2.BORDER_REPLICATE)
    with _lock:
        found = _engine().recognize_txt([crop])
    details = found.word_results[0]
    places = [(column + 0.5) / details.line_txt_len for word in details.word_cols for column in word]
    return mended(OcrLine(found.txts[0], details.confs, places), crop)
