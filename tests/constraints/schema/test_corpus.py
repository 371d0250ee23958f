"""The official suite and a sample of MaskBench. benchmarks/schema_coverage.py scores all of both."""

import os

import pytest

import localgen
from benchmarks.corpus import maskbench, official_suite
from tests.constraints.oracles import (
    EVERY_SPELLING,
    JSON_WORDS,
    assert_valid,
    byte_vocabulary,
    random_walk,
    validator_for,
)

pytestmark = pytest.mark.usefixtures("corpus")

# The baseline: names may leave these sets, and none may join them.
REFUSED_GROUPS = set()
REFUSED_SCHEMAS = {
    *("Github_hard---o75605", "JsonSchemaStore---cloudify", "JsonSchemaStore---schema"),
    *("Handwritten---allany17", "Handwritten---allone4", "Handwritten---num5"),
}
EVERY = int(os.environ.get("LOCALGEN_CORPUS_EVERY", "20"))

VOCABULARY = byte_vocabulary(*JSON_WORDS)


def refusals(cases, **options):
    refused = set()
    for case in cases:
        try:
            constraint = localgen.json_schema(case.schema, **EVERY_SPELLING, **options)
        except localgen.ConstraintError as error:
            if "no value satisfies" not in str(error) or any(valid for _, valid in case.instances):
                refused.add(case.name)
            continue
        assert [(text, constraint.accepts(text)) for text, _ in case.instances] == case.instances, case.name
    return refused


def test_official_suite():
    cases = list(official_suite())
    assert len(cases) > 700
    assert (
        refusals(cases, formats=False) - {case.name for case in cases if not any(v for _, v in case.instances)}
        == REFUSED_GROUPS
    )


def test_maskbench():
    assert refusals(maskbench(EVERY)) <= REFUSED_SCHEMAS


@pytest.mark.parametrize("options", [{}, EVERY_SPELLING], ids=["default", "every spelling"])
def test_random_walks_end_in_valid_documents(options):
    for seed, case in enumerate(maskbench(EVERY)):
        try:
            constraint = localgen.json_schema(case.schema, **options)
        except localgen.ConstraintError:
            assert case.name in REFUSED_SCHEMAS or not case.instances, case.name
            continue
        assert_valid(validator_for(case.schema), random_walk(constraint, VOCABULARY, seed, steps=80))
