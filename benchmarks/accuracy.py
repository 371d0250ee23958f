"""How often models are right on tasks that people labelled, beside what the examples give with no model.

python benchmarks/accuracy.py [--model NAME ...] [--task NAME ...] [--rows N] [--variant NAME ...] [--answers FOLDER]
"""

import argparse
import json
import re
from collections import Counter, defaultdict
from pathlib import Path
from typing import Any

import numpy as np
from corpus import FOLDER
from sklearn.feature_extraction.text import TfidfVectorizer
from sklearn.preprocessing import normalize

import localgen
from localgen.evaluation import evaluate, uncertainty
from localgen.evaluation.marking import Marker, pairs_of

LABELLED = FOLDER / "labelled"
_PLAIN: dict[str, Any] = {"method": "generate", "examples": [], "max_tokens": 200}
VARIANTS: dict[str, dict[str, Any]] = {
    "examples": {},
    "no-examples": {"examples": [], "think": False},
    "generate": _PLAIN,
    "generate-hidden-schema": _PLAIN | {"show_schema": False},
    "generate-sampled": _PLAIN | {"temperature": 0.7, "seed": 0},
    "generate-thinking": _PLAIN | {"think": True, "think_tokens": 100, "max_tokens": 300},
}

Pairs = list[tuple[str, Any]]


def nearest_centroid(examples: Pairs, texts: list[str]) -> list[str]:
    """The label whose examples are nearest, by TF-IDF over runs of four characters."""
    vectorizer = TfidfVectorizer(analyzer="char", ngram_range=(4, 4), sublinear_tf=True)
    vectors = vectorizer.fit_transform(text for text, _ in examples).toarray()
    given = np.array([label for _, label in examples])
    labels = np.unique(given)
    centroids = normalize([vectors[given == label].mean(axis=0) for label in labels])
    return labels[(vectorizer.transform(texts) @ centroids.T).argmax(axis=1)].tolist()


def known_values(examples: Pairs, texts: list[str]) -> list[dict[str, list[str]]]:
    """Each value of an example that stands in the text, the longest first, under its commonest field."""
    fields: dict[str, Counter[str]] = defaultdict(Counter)
    for pair in (pair for _, value in examples for pair in pairs_of(value)):
        fields[pair.value.lower()][pair.field] += 1
    pattern = re.compile(rf"(?<!\w)(?:{'|'.join(map(re.escape, sorted(fields, key=len, reverse=True)))})(?!\w)")
    answers: list[dict[str, list[str]]] = [defaultdict(list) for _ in texts]
    for text, answer in zip(texts, answers, strict=True):
        for value in dict.fromkeys(pattern.findall(text.lower())):
            answer[fields[value].most_common(1)[0][0]].append(value)
    return answers


def without_model(task: Path, numbers: list[int]) -> str:
    """On the rows that the models were scored on."""
    if not (task / "examples.jsonl").exists():
        return ""
    examples, test = (list(map(tuple, localgen.read_examples(task / f"{name}.jsonl"))) for name in ("examples", "test"))
    texts, truth = map(list, zip(*(test[number - 1] for number in numbers), strict=True))
    if "options" in json.loads((task / "task.json").read_text(encoding="utf-8")):
        share = float(np.mean(np.array(nearest_centroid(examples, texts)) == np.array(truth)))
        return cell(share, uncertainty.wilson(share, len(texts)))
    marks = map(Marker(None).marks, truth, known_values(examples, texts))
    counts = [(len(each.right), each.errors) for each in marks]
    return cell(uncertainty.f1(counts), uncertainty.f1_interval(counts))


def cell(score: float, interval: tuple[float, float]) -> str:
    return f"{score:.2f} ({interval[0]:.2f} to {interval[1]:.2f})"


def main() -> None:
    tasks = sorted(path.parent.name for path in LABELLED.glob("*/task.json"))
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--model", nargs="+", default=["granite-4.0-350m"])
    parser.add_argument("--threads", type=int)
    parser.add_argument("--task", nargs="+", choices=tasks, default=["banking-20", "snips-search-creative-work"])
    parser.add_argument("--rows", type=int, help="The first so many of each task, whose rows are in random order.")
    parser.add_argument("--variant", nargs="+", choices=VARIANTS, default=["no-examples", "examples"])
    parser.add_argument("--answers", type=Path, help="Keeps the answers, to resume. Empty it after a change of code.")
    arguments = parser.parse_args()
    print(
        "| Model | Task | Variant | Rows | Score | No model | Seconds a row | Calibration error: raw, fitted, chance |"
    )
    print("|---" * 8 + "|")
    for name in arguments.model:
        with localgen.load(name, threads=arguments.threads) as model:
            for task in arguments.task:
                for variant in arguments.variant:
                    options = {"limit": arguments.rows, "resume": arguments.answers, **VARIANTS[variant]}
                    found = evaluate(model, LABELLED / task, **options)
                    (run,) = found.report()["runs"]
                    numbers = [answer["row"] for answer in run["answers"]]
                    baseline = without_model(LABELLED / task, numbers) if run["examples"] else ""
                    fit = run["calibration"]
                    errors = ", ".join(f"{fit[key]:.3f}" for key in ("raw_error", "error", "error_by_chance") if fit)
                    cells = [name, task, variant, len(numbers), cell(found.score, found.interval), baseline]
                    print("", *cells, f"{run['seconds_per_row'] or 0:.2f}", errors, "", sep=" | ", flush=True)


if __name__ == "__main__":
    main()
