"""The features that interfaces.py times: each one's task, its generated input, and the interfaces that offer it."""

import csv
import io
import random
import sys
from collections.abc import Callable
from pathlib import Path
from typing import Any, NamedTuple

from tasks import LAST_NAMES, PRODUCTS, order_cases

SCHEMA = "customer?, quantity int?"
LABELS = ["standard", "express"]
TASKS: dict[str, dict[str, Any]] = {
    "generate": {"schema": SCHEMA, "method": "generate"},
    "extract": {"schema": SCHEMA},
    "classify": {"options": LABELS, "instructions": "Which shipping is wanted?"},
    "see": {"options": ["red", "green", "blue"], "method": "generate", "prompt": "Which colour is the circle?"},
}
EXAMPLES = 64  # From so many on, what is learnt answers alone.
IMAGE_TOKENS = 64
SEED = 31


def short_orders(count: int, seed: int) -> list[tuple[str, Any]]:
    form = "{quantity} x {product} for {customer}, {shipping}."
    return [(form.format(**order), order) for _, order in order_cases(count, seed)]


def labelled(method: str, count: int, seed: int) -> list[tuple[str, Any]]:
    def answer(order: dict[str, Any]) -> Any:
        return order["shipping"] if method == "classify" else {key: order[key] for key in ("customer", "quantity")}

    return [(text, answer(order)) for text, order in short_orders(count, seed)]


def write_rows(folder: Path, texts: Any) -> None:
    with (folder / "rows.csv").open("w", newline="") as file:
        csv.writer(file).writerows([text] for texts in (["text"], texts) for text in texts)


def orders(folder: Path, count: int) -> None:
    write_rows(folder, (text for text, _ in short_orders(count, SEED)))


def long_prompt(folder: Path, count: int) -> None:
    asides = (f"Shelf {number} is out of the {PRODUCTS[number % len(PRODUCTS)]}." for number in range(count - 1))
    write_rows(folder, [" ".join([*asides, short_orders(1, SEED)[0][0]])])


def file_path(folder: Path, name: str) -> Path:
    (folder / "files").mkdir(exist_ok=True)
    return folder / "files" / name


def pages(count: int) -> bytes:
    """A PDF with an order on each."""
    from reportlab.lib.pagesizes import A6, landscape
    from reportlab.platypus import PageBreak, Paragraph, SimpleDocTemplate

    parts = [part for text, _ in short_orders(count, SEED) for part in (Paragraph(text), PageBreak())]
    SimpleDocTemplate(data := io.BytesIO(), pagesize=landscape(A6)).build(parts)
    return data.getvalue()


def document(folder: Path, count: int) -> None:
    file_path(folder, "orders.pdf").write_bytes(pages(count))


def scan(folder: Path, count: int) -> None:
    import pypdfium2

    first, *rest = (page.render(150 / 72, grayscale=True).to_pil() for page in pypdfium2.PdfDocument(pages(count)))
    first.save(file_path(folder, "scan.pdf"), save_all=True, append_images=rest, resolution=150)


def circles(folder: Path, count: int) -> None:
    from PIL import Image, ImageDraw

    for number in range(count):
        picture, colour = Image.new("RGB", (256, 256), "white"), TASKS["see"]["options"][number % 3]
        ImageDraw.Draw(picture).ellipse((20 + number, 60, 140 + number, 180), colour)
        picture.save(file_path(folder, f"{number:04}.png"))


class Feature(NamedTuple):
    task: str
    interfaces: str
    """A command answers one text or file, so it runs only where the input is one."""
    write: Callable[[Path, int], None] = orders
    """Is given the size: a count of rows, sentences, pages or pictures. `learn` has twice as many examples."""
    has_examples: bool = False
    largest: int = 100
    """A larger size runs only if it is asked for."""

    def answers(self, size: int) -> int:
        return size if self.write in (orders, circles) else 1


FEATURES = {
    "generate": Feature("generate", "library command batch server workbench"),
    "long-prompt": Feature("generate", "library command server", long_prompt),
    "tools": Feature("generate", "library server"),
    "extract": Feature("extract", "library command batch workbench"),
    "extract-examples": Feature("extract", "library command batch workbench", has_examples=True),
    "classify": Feature("classify", "library command batch server workbench"),
    "classify-examples": Feature("classify", "library command batch workbench", has_examples=True),
    "documents": Feature("extract", "library command batch workbench", document),
    "ocr": Feature("extract", "library command batch workbench", scan, largest=10),
    "pictures": Feature("see", "library command batch server", circles, largest=10),
    "eval": Feature("classify", "library command", has_examples=True),  # The workbench scores all that has examples.
    "learn": Feature("classify", "library command"),
}


def prepare(name: str, size: int, folder: Path) -> None:
    """Writes the task into `task`, and the input into `rows.csv` or `files`."""
    import localgen

    feature = FEATURES[name]
    feature.write(folder, size)
    more: dict[str, Any] = {"image_column": "file"} if feature.write is circles else {}
    if feature.has_examples or name == "learn":
        more["examples"] = labelled(feature.task, EXAMPLES if feature.has_examples else 2 * size, SEED + 1)
    if feature.has_examples:  # The workbench takes examples from a task, whose test rows it answers.
        more["test"] = labelled(feature.task, size, SEED)
    localgen.Task(**TASKS[feature.task], **more).save(folder / "task")


def short_rows(count: int, seed: int = SEED) -> list[tuple[str, Any]]:
    chance = random.Random(seed)
    values = ({"customer": chance.choice(LAST_NAMES), "quantity": chance.randint(2, 9999)} for _ in range(count))
    return [(f"{value['quantity']} for {value['customer']}", value) for value in values]


def prepare_long_job(folder: Path, count: int, model: Path | None) -> Path:
    """Writes short rows and a task that has learnt them. With no model, it makes a tiny one with random weights."""
    import localgen

    if model is None:
        sys.path.append(str(Path(__file__).resolve().parents[1]))
        from tests.tiny_models import build_model

        model = build_model(folder / "tiny.gguf")
    write_rows(folder, (text for text, _ in short_rows(count)))
    with localgen.load(model) as loaded:
        localgen.Task(SCHEMA, examples=short_rows(100, SEED + 1)).learn(loaded).save(folder / "task")
    return model
