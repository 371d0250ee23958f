"""The share of MaskBench and of the official suite that is enforced exactly, judged token by token.

python benchmarks/schema_coverage.py [--every 1]
"""

import argparse
from collections import Counter
from collections.abc import Iterable
from functools import partial

from corpus import EVERY_SPELLING, FOLDER, Case, maskbench, official_suite
from mask_engines import Tokens
from masks import follow

import localgen


def verdict(case: Case, tokens: Tokens, suite: bool) -> tuple[str, str]:
    try:
        automaton = localgen.json_schema(case.schema, formats=not suite, **EVERY_SPELLING).compile(tokens.vocabulary)
    except localgen.ConstraintError as error:
        rightly = suite and not any(valid for _, valid in case.instances)
        return "passed" if rightly else "refused", str(error)
    for text, valid in sorted(case.instances, key=lambda instance: instance[1]):
        matcher = automaton.matcher()
        if follow((partial(matcher.fill_mask, tokens.mask), matcher.advance), tokens, tokens.of(text), []) != valid:
            return "rejected a valid instance" if valid else "ACCEPTED AN INVALID INSTANCE", text[:100]
    return "passed", ""


def score(title: str, cases: Iterable[Case], tokens: Tokens, suite: bool) -> None:
    counts: Counter[str] = Counter()
    for case in cases:
        outcome, detail = verdict(case, tokens, suite)
        counts[outcome] += 1
        if outcome != "passed":
            print(f"  {case.name}: {outcome}: {detail}")
    print(f"{title}: {counts['passed'] / counts.total():.2%} of {counts.total():,} pass: {dict(counts)}")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--every", type=int, default=1, help="take every Nth MaskBench schema")
    every, tokens = parser.parse_args().every, Tokens(FOLDER / "vocab" / "llama-bpe.gguf")
    score("Official suite", official_suite(), tokens, suite=True)
    score("MaskBench", maskbench(every), tokens, suite=False)


if __name__ == "__main__":
    main()
