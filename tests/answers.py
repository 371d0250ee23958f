"""Schemas, biases and checks for tests that generate."""

import json

import jsonschema
import numpy as np


def object_of(**properties):
    return {"type": "object", "properties": properties, "required": list(properties)}


PERSON = object_of(name={"type": "string", "maxLength": 12}, age={"type": "integer", "minimum": 0, "maximum": 120})


def check(result, schema):
    assert result.value == json.loads(result.text)
    jsonschema.validate(result.value, schema)
    assert "".join(token.text for token in result.tokens) == result.text


def token_of(model, text):
    return model.vocabulary.pieces.index(text.encode())


def favour(model, *texts):
    """A logit_bias that ranks the texts, each one token, above all else."""
    return {token_of(model, text): 100.0 * (len(texts) - rank) for rank, text in enumerate(texts)}


def never_end(model):
    return dict.fromkeys(model.vocabulary.end_tokens, -float("inf"))


def ids(result):
    return [token.id for token in result.tokens]


def log_softmax(row):
    row = np.asarray(row, dtype=np.float64)
    return row - np.logaddexp.reduce(row)


def next_logprobs(oracle, text):
    return log_softmax(oracle.logits([oracle.tokenize(character)[0] for character in text])[-1])
