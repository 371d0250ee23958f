"""Mask times for regexes and GBNF, beside llguidance and llama.cpp's grammar sampler.

python benchmarks/grammar_masks.py
"""

import time
from typing import Any

import numpy as np
from corpus import FOLDER
from mask_engines import LlamaGrammar, Llguidance, Localgen, Tokens

import localgen

TEXTS = 5

# llama.cpp has no regexes, so each is also written as GBNF.
REGEXES = {
    "date": (r"\d{4}-\d{2}-\d{2}", 'root ::= [0-9]{4} "-" [0-9]{2} "-" [0-9]{2}'),
    "email": (r"[a-z0-9.]{1,30}@[a-z]+\.[a-z]{2,4}", 'root ::= [a-z0-9.]{1,30} "@" [a-z]+ "." [a-z]{2,4}'),
    "sentence": (r"[A-Z][^.\n]{10,200}\.", r'root ::= [A-Z] [^.\n]{10,200} "."'),
}


def step_time(engine: Any, kind: str, source: str, texts: list[list[int]]) -> str:
    """The mean of the first pass, in µs."""
    try:
        start = engine.compile(kind, source)
    except ValueError:
        return "refused"
    steps = []
    for text in texts:
        fill, advance = start()
        for token in text:
            began = time.perf_counter()
            fill()
            if advance(token) is False:
                return "rejected a text"
            steps.append(time.perf_counter() - began)
    return f"{np.mean(steps) * 1e6:,.0f}"


def main() -> None:
    tokens = Tokens(FOLDER / "vocab" / "llama-bpe.gguf")
    ours, llguidance, llama = Localgen(tokens), Llguidance(tokens), LlamaGrammar(tokens)
    cases = [(f"regex: {name}", "regex", *sources) for name, sources in REGEXES.items()]
    for path in sorted((FOLDER / "gbnf").glob("*.gbnf")):
        cases.append((path.name, "grammar", path.read_text(encoding="utf-8"), path.read_text(encoding="utf-8")))
    print("| µs a step | localgen | llguidance | llama.cpp |\n|---|---|---|---|")
    for name, kind, source, gbnf in cases:
        constraint = getattr(localgen, kind)(source)
        texts = [tokens.of(constraint.example(seed))[:40] for seed in range(TEXTS)]
        cells = [step_time(engine, kind, source, texts) for engine in (ours, llguidance)]
        print(f"| {name} | {' | '.join(cells)} | {step_time(llama, 'grammar', gbnf, texts)} |", flush=True)


if __name__ == "__main__":
    main()
