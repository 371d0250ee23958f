"""Runs and worksheets as JSON, for the history. It calls a spec "request", and a constraint "shape".

A run of format 1 lacks "answer_warnings" and "wanted".
"""

import json
from dataclasses import asdict, replace
from typing import Any

import localgen
from localgen_tui.session.run import TracedRun
from localgen_tui.session.spec import ConstraintText, RunSpec, Worksheet


def dump_run(run: TracedRun) -> str:
    data = asdict(replace(run, tokens=[], partial=None, inherited=()))
    del data["spec"], data["partial"], data["inherited"]
    data["wanted"] = [(position, token.wanted) for position, token in enumerate(run.tokens) if token.wanted]
    return json.dumps({**data, "request": _pack_spec(run.spec), "tokens": list(map(_pack_token, run.tokens))})


def load_run(text: str) -> TracedRun:
    data = dict(json.loads(text))
    wanted = dict(data.pop("wanted", ()))
    data["tokens"] = [_unpack_token(row, wanted.get(position, "")) for position, row in enumerate(data["tokens"])]
    data["usage"] = data["usage"] and localgen.Usage(**data["usage"])
    return TracedRun(_unpack_spec(data.pop("request")), **data)


def dump_worksheet(sheet: Worksheet) -> str:
    texts = {"request": _pack_spec(sheet.spec), "other_shapes": list(map(asdict, sheet.other_constraints))}
    return json.dumps({**texts, "sample": sheet.sample, "unsaved": sheet.unsaved})


def load_worksheet(text: str) -> Worksheet:
    data = json.loads(text)
    others = tuple(ConstraintText(**one) for one in data["other_shapes"])
    return Worksheet(_unpack_spec(data["request"]), others, data["sample"], data["unsaved"])


def _pack_spec(spec: RunSpec) -> dict[str, Any]:
    data = asdict(spec)
    return {"shape": data.pop("constraint"), **data}


def _unpack_spec(stored: dict[str, Any]) -> RunSpec:
    data = {**stored, "turns": tuple((asked, answered) for asked, answered in stored["turns"])}
    spec = RunSpec(ConstraintText(**data.pop("shape")), **data)
    bias = spec.pinned.get("logit_bias")  # JSON has made its keys strings.
    return spec.pin(logit_bias={int(token): value for token, value in bias.items()}) if bias else spec


def _pack_token(token: "localgen.Token") -> list[Any]:
    """Lists rather than objects: the traces are most of the history's size."""
    row: list[Any] = [token.id, token.text, token.kind]
    if trace := token.trace:
        sides = [
            [(one.id, one.text, one.probability, one.allowed) for one in side] for side in (trace.before, trace.after)
        ]
        row += [trace.logprob, *sides, trace.removed, trace.location]
    return row


def _unpack_token(row: list[Any], wanted: str) -> "localgen.Token":
    number, text, kind, *traced = row
    if not traced:
        return localgen.Token(number, text, kind, wanted=wanted)
    logprob, before, after, removed, location = traced
    before, after = (tuple(localgen.Candidate(*one) for one in side) for side in (before, after))
    return localgen.Token(number, text, kind, localgen.Trace(logprob, before, after, removed, location), wanted=wanted)
