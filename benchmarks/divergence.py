"""How far a model's probabilities lie from those of its unquantized weights, with each kind of matrix products.

python benchmarks/divergence.py granite-4.0-350m:BF16 granite-4.0-350m [MODEL ...]
"""

import argparse
import json

import numpy as np
from corpus import FOLDER
from passes import loaded

from localgen.kernel import runnable_products
from localgen.runtime.passes import Segment

ROWS = 64


def log_probabilities(model, products, text, arguments):
    with loaded(model, products, arguments.threads) as backend:
        tokens, rows = backend.encode(text, False)[: arguments.tokens], []
        for start in range(0, len(tokens), ROWS):
            part = tokens[start : start + ROWS]
            (reading,) = backend.cache.context.forward([Segment(0, start, part, list(range(start, start + len(part))))])
            rows += reading.logits
    logits = np.array(rows) - np.max(rows, axis=1, keepdims=True)
    return logits - np.log(np.exp(logits).sum(axis=1, keepdims=True))


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("reference")
    parser.add_argument("models", nargs="+")
    parser.add_argument("--tokens", type=int, default=2048)
    parser.add_argument("--threads", type=int, default=2)
    arguments = parser.parse_args()
    text = json.loads((FOLDER / "labelled/litbank/test.jsonl").read_bytes().splitlines()[0])["text"]
    reference = log_probabilities(arguments.reference, "off", text, arguments)
    print("| model | products | mean KL divergence | its standard error | the same favourite |\n" + "|---" * 5 + "|")
    for model in arguments.models:
        for products in ["off", *list(runnable_products())[:1]]:
            found = log_probabilities(model, products, text, arguments)
            each = (np.exp(reference) * (reference - found)).sum(axis=1)
            same = (reference.argmax(axis=1) == found.argmax(axis=1)).mean()
            print(f"| {model} | {products} | {each.mean():.5f} | {each.std() / len(each) ** 0.5:.5f} | {same:.1%} |")


if __name__ == "__main__":
    main()
