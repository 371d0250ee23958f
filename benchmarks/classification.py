"""What accuracy.py does not measure of `classify`: other kinds of job, skew, order, "none", several labels, scale.

python benchmarks/classification.py [--model NAME] [--part NAME ...]
"""

import argparse
import itertools
import json
import random
import time
from collections import defaultdict
from collections.abc import Iterable
from typing import Any

from classification_cases import JOBS, QUESTIONS, UNRELATED
from corpus import FOLDER

import localgen

TOPICAL = [JOBS[name] for name in ("shop aisles", "repairs", "office requests")]


def labels(model: localgen.Model, texts: Iterable[str], options: Any, **settings: Any) -> list[str]:
    found = []
    for result in model.classify_many(texts, options, **settings):
        if isinstance(result, localgen.LocalgenError):
            raise result
        found.append(result.text)
    return found


def same(left: Iterable[object], right: Iterable[object]) -> str:
    matches = [one == other for one, other in zip(left, right, strict=True)]
    return f"{sum(matches)} of {len(matches)}"


def kinds(model: localgen.Model) -> None:
    """Beside generating under `choice`, which lists the options in the prompt."""
    for name, job in JOBS.items():
        texts, truth = zip(*job.rows, strict=True)
        system = "\n".join([job.system or "", *(": ".join(each) for each in (job.descriptions or {}).items())]).strip()
        listed = [each.text for each in model.generate_many(texts, localgen.choice(job.options), system=system)]
        found = labels(model, texts, job.options, system=job.system)
        print(f"{name}: {same(found, truth)}; with choice, {same(listed, truth)}")
    found, listed, right = [], [], [options[0] for _, *options in QUESTIONS]
    for question, *options in QUESTIONS:
        random.Random(question).shuffle(options)
        found += labels(model, [question], options)
        listed.append(model.generate(question, localgen.choice(options)).text)
    print(f"questions: {same(found, right)}; with choice, {same(listed, right)}")


def none(model: localgen.Model) -> None:
    refused, lost = [], []
    for job in TOPICAL:
        refused += labels(model, UNRELATED, job.options, system=job.system, none="other")
        lost += labels(model, [text for text, _ in job.rows], job.options, system=job.system, none="other")
    print(f"none: given to {refused.count('other')} of {len(refused)} unrelated texts", end=", ")
    print(f"and to {lost.count('other')} of {len(lost)} that have a label")


def multiple(model: localgen.Model) -> None:
    """On each text alone, and joined to one of another label. Then as a list field of `extract`, and of `generate`."""
    marks: dict[str, list[tuple[set[str], set[str]]]] = defaultdict(list)
    for job in TOPICAL:
        pairs = zip(job.rows[::2], job.rows[5::2] + job.rows[1:5:2], strict=False)
        rows = [(f"{text}. And: {more}", {label, other}) for (text, label), (more, other) in pairs]
        rows += [(text, {label}) for text, label in job.rows]
        found = labels(model, [text for text, _ in rows], job.options, system=job.system, multiple=True)
        marks["classify"] += [(set(json.loads(each)), truth) for each, (_, truth) in zip(found, rows, strict=True)]
        if job is JOBS["shop aisles"]:
            field = {"type": "array", "items": {"enum": list(job.texts)}, "uniqueItems": True}
            schema = {"type": "object", "properties": {"aisles": field}, "required": ["aisles"]}
            for method in (model.extract, model.generate):
                marks[method.__name__] = [(set(method(text, schema).value["aisles"]), truth) for text, truth in rows]
    for name, each in marks.items():
        f1 = (
            2 * sum(len(given & truth) for given, truth in each) / sum(len(given) + len(truth) for given, truth in each)
        )
        print(f"multiple, {name}: F1 {f1:.2f} on {len(each)} texts")


def _banking() -> tuple[dict[str, Any], list[tuple[str, str]]]:
    folder = FOLDER / "labelled" / "banking-20"
    rows = [(each.text, each.value) for each in localgen.read_examples(folder / "test.jsonl")]
    return json.loads((folder / "task.json").read_text(encoding="utf-8")), rows


def order(model: localgen.Model) -> None:
    task, rows = _banking()
    texts = [text for text, _ in rows[:50]]
    forwards, backwards = (labels(model, texts, task["options"][::way], system=task["instructions"]) for way in (1, -1))
    print(f"with the labels reversed, {same(forwards, backwards)} answers stay")


def skew(model: localgen.Model) -> None:
    """Nine rows in ten have the first row's label."""
    task, rows = _banking()
    common = [row for row in rows if row[1] == rows[0][1]]
    texts, truth = zip(*common, *[row for row in rows if row not in common][: round(len(common) / 9)], strict=True)
    for name, prior in {"default": None, "their own prior": texts}.items():
        found = labels(model, texts, task["options"], system=task["instructions"], prior=prior)
        print(f"skewed rows, {name}: {same(found, truth)}")


def scale(model: localgen.Model) -> None:
    """In seconds of processor time. The first call includes what is done once for the labels."""
    things = list(JOBS["shop aisles"].texts) + list(JOBS["office requests"].texts)
    names = [f"{thing} {number}" for number, thing in itertools.product(range(67), things)]
    for count in (20, 1000):
        marks = [time.process_time()]
        for texts in (UNRELATED[:1], [text for text, _ in JOBS["office requests"].rows[:10]]):
            labels(model, texts, names[:count])
            marks.append(time.process_time())
        print(f"{count} labels: first call {marks[1] - marks[0]:.1f} s, then {(marks[2] - marks[1]) / 10:.2f} s a row")


def main() -> None:
    parts = {part.__name__: part for part in (kinds, none, multiple, order, skew, scale)}
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--model", default="granite-4.0-350m")
    parser.add_argument("--threads", type=int)
    parser.add_argument("--part", nargs="+", choices=parts, default=list(parts))
    arguments = parser.parse_args()
    with localgen.load(arguments.model, threads=arguments.threads) as model:
        for name in arguments.part:
            parts[name](model)


if __name__ == "__main__":
    main()
