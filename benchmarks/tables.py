"""How often `extract` reads generated tables rightly, and how well its warnings point at what is wrong.

python benchmarks/tables.py --model granite-4.0-350m --set final --count 150
python benchmarks/tables.py --fit      # the weights of localgen/extraction/tables/matching.py, on the development set
"""

import argparse
import contextlib
import json
import random
import tempfile
import time
from collections import Counter, defaultdict
from pathlib import Path
from typing import Any

import numpy as np
from table_cases import TEXT_FORMS, Case, cases
from table_topics import CONFUSABLE, DEVELOPMENT, FINAL

import localgen
from localgen.extraction.call import ExtractionCall
from localgen.extraction.tables import matching, reading

SETS = {"development": (DEVELOPMENT, 1), "confusable": (CONFUSABLE, 2), "final": (FINAL, 2027)}
FORMS = {"text": TEXT_FORMS, "pdf": ("pdf",), "blanks": ("blanks",)}


def document_of(case: Case) -> localgen.Document:
    if isinstance(case.source, str):
        return localgen.Document(case.source)
    with tempfile.TemporaryDirectory() as folder:
        (path := Path(folder, "table.pdf")).write_bytes(case.source)
        return localgen.read_document(path)


def keys(items: list[dict[str, Any]]) -> Counter[str]:
    plain = [{key: float(each) if isinstance(each, int) else each for key, each in item.items()} for item in items]
    return Counter(json.dumps(item, sort_keys=True) for item in plain)


def measure(model: localgen.Model, chosen: list[Case], *, shows_misses: bool) -> None:
    """F1 counts an item as right only if all of it is. It is averaged over tables, and also pooled over items."""
    scores, pooled, warned = defaultdict[str, list[float]](list), np.zeros(2), Counter[tuple[bool, bool]]()
    documents, started = list(map(document_of, chosen)), time.process_time()
    for number, (case, document) in enumerate(zip(chosen, documents, strict=True)):
        result = model.extract(document, case.schema)
        given, wanted = keys(result.value[case.key]), keys(case.items)
        counts = 2 * (given & wanted).total(), given.total() + wanted.total()
        pooled += counts
        warned[given == wanted, bool(result.answer_warnings)] += 1
        for trait in ("all", *case.traits):
            scores[trait].append(counts[0] / counts[1])
        if shows_misses and given != wanted:
            print(f"--- {number} {case.traits} {counts}\n{document.text[:300]}\n…{document.text[-150:]}")
            print("wanted", [*wanted - given][:1], "\ngiven ", [*given - wanted][:1], result.answer_warnings[:2])
    print(", ".join(f"{trait} {np.mean(each):.2f} ({len(each)})" for trait, each in scores.items()))
    print(f"pooled F1 {pooled[0] / pooled[1]:.2f}; {(time.process_time() - started) / len(chosen):.2f} CPU s a table")
    for is_right, name in ((True, "right"), (False, "wrong")):
        total = warned[is_right, True] + warned[is_right, False]
        print(f"{name} lists with a warning: {warned[is_right, True]} of {total}")


def evidence(model: localgen.Model, chosen: list[Case]) -> list[Any]:
    """For each case: the summed signs of each assignment of columns, what is not weighed, and which are right."""
    found, rng = [], random.Random(0)
    for case in chosen:
        # A quarter of the schemas meet another topic's table, where the right assignment is none.
        other = rng.choice([each for each in chosen if each.key != case.key]) if rng.random() < 0.25 else None
        call = ExtractionCall(model._resources, case.schema, {}, None, None, lambda *_: None)
        tables = reading.TableReading(call.tables({}), document_of(other or case))
        if other and ("two tables" in other.traits or "no header" in other.traits):
            continue
        rounds, outcomes = tables.next_window(), None
        with contextlib.suppress(StopIteration):
            while True:
                outcomes = [
                    job.result() for job in [model._learner.submit(w, call.settings) for w in rounds.send(outcomes)]
                ]
        rows, given, right = [np.zeros(len(matching.WEIGHTS) + 2)], [0.0], [bool(other)]
        rows[0][-1] = 1
        for _, matcher in tables.matchers:
            fits = [
                [_fits(case, field, column, tables.cells) for column in matcher.columns] for field in matcher.fields
            ]
            for _, way in matcher.assignments(matcher.given):
                pairs = [(number, place) for number, place in enumerate(way) if place is not None]
                if len(pairs) > 1:
                    signs = [sum(sign[pair] for pair in pairs) for sign in matcher.signs]
                    rows.append(np.array([*signs, matcher.order(way), 0]))
                    given.append(sum(matcher.given[pair] for pair in pairs))
                    absent = (all(item[field.path[0]] is None for item in case.items) for field in matcher.fields)
                    is_right = (
                        fits[n][p] if p is not None else none
                        for (n, p), none in zip(enumerate(way), absent, strict=True)
                    )
                    right.append(not other and all(is_right))
        if any(right):
            found.append((np.array(rows), np.array(given), np.array(right), case.traits))
    return found


def _fits(case: Case, field: Any, column: Any, cells: Any) -> bool:
    read = (cells.read(text, field.slot).json for text in map(cells.text, column.cells) if text)
    values = [item[field.path[0]] for item in case.items if item[field.path[0]] is not None]
    return bool(values) and [json.loads(each) for each in read if each][: len(values)] == values


def fit(found: list[Any]) -> np.ndarray:
    """By the likelihood of the right assignments."""
    from scipy.optimize import minimize
    from scipy.special import logsumexp, softmax

    def loss(weights: np.ndarray) -> tuple[float, np.ndarray]:
        total, slope = 0.02 * weights @ weights, 0.04 * weights
        for rows, given, right, _ in found:
            scores = rows @ weights + given
            total += logsumexp(scores) - logsumexp(scores[right])
            slope = slope + softmax(scores) @ rows - softmax(scores[right]) @ rows[right]
        return total, slope

    return minimize(loss, np.zeros(found[0][0].shape[1]), jac=True, method="L-BFGS-B").x


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("--model", default="granite-4.0-350m")
    parser.add_argument("--set", choices=SETS, default="development")
    parser.add_argument("--forms", choices=FORMS, nargs="+", default=list(FORMS))
    parser.add_argument("--count", type=int, default=100, help="of each kind of form")
    parser.add_argument("--threads", type=int)
    parser.add_argument("--misses", action="store_true", help="show each table that was misread")
    parser.add_argument("--fit", action="store_true")
    arguments = parser.parse_args()
    with localgen.load(arguments.model, threads=arguments.threads) as model:
        if arguments.fit:
            print(
                "the signs, the order, and the least score:",
                fit(evidence(model, cases(DEVELOPMENT, 0, arguments.count))),
            )
        for form in () if arguments.fit else arguments.forms:
            print(f"# {form}", flush=True)
            measure(model, cases(*SETS[arguments.set], arguments.count, FORMS[form]), shows_misses=arguments.misses)


if __name__ == "__main__":
    main()
