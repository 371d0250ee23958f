"""What `run` says about a result."""

from __future__ import annotations

import dataclasses
import json
from typing import Any

import localgen
from localgen.cli.terminal import counted, table

_CANDIDATES_SHOWN = 3


def ending(result: localgen.Result[Any]) -> str | None:
    limit = f"{counted(result.usage.budget, 'token')}; --max-tokens and --context set that limit"
    return {
        "shortened": f"the answer is valid, but was shortened to fit {limit}",
        "length": f"the answer was cut off at {limit}",
    }.get(result.finish_reason)


def statistics(result: localgen.Result[Any], model: localgen.Model) -> str:
    usage = result.usage
    reasoning = f", after {usage.reasoning_tokens:,} of reasoning" if usage.reasoning_tokens else ""
    sources = f"{usage.forced_tokens:,} forced, {usage.drafted_tokens:,} drafted"
    shares = f"{usage.first_token_seconds:.2f} s to the first token, {usage.mask_seconds * 1000:.1f} ms on masks"
    return table(
        [
            ("model", f"{model.name} on {model.backend}, {counted(model.threads, 'thread')}"),
            ("prompt", f"{counted(usage.prompt_tokens, 'token')}, {usage.cached_tokens:,} cached"),
            ("answer", f"{counted(usage.output_tokens, 'token')} ({sources}){reasoning}"),
            ("time", f"{usage.seconds:.2f} s ({shares})"),
            ("speed", f"{usage.tokens_per_second:.1f} tokens/s, {counted(usage.forward_passes, 'forward pass')}"),
            ("finish", result.finish_reason),
            ("seed", str(result.seed)),
        ]
    )


def trace(result: localgen.Result[Any]) -> str:
    rows = [("token", "kind", "logprob", "removed", "where", "before the mask (x = masked)", "after the mask")]
    for token in result.tokens:
        if step := token.trace:
            figures = (f"{step.logprob:7.3f}", f"{step.removed:7.1%}")
            kind = f"{token.kind} (wanted {token.wanted!r})" if token.wanted else token.kind
            rows.append((repr(token.text), kind, *figures, step.location, _best(step.before), _best(step.after)))
    return table(rows)


def confidence(result: localgen.Result[Any]) -> str:
    rows = [(pointer or "(whole answer)", f"{p:10.1%}") for pointer, p in (result.confidence or {}).items()]
    return table([("field", "confidence"), *rows])


def json_line(result: localgen.Result[Any], *, with_trace: bool, **more: object) -> str:
    from localgen.tasks.outcomes import json_value

    fields = {
        "text": result.text,
        "value": json_value(result),
        "finish_reason": result.finish_reason,
        "seed": result.seed,
        "usage": dataclasses.asdict(result.usage),
    }
    optional = {
        "warnings": result.warnings or None,
        "reasoning": result.reasoning or None,
        "score": result.score,
        "confidence": result.confidence,
        "tokens": [dataclasses.asdict(token) for token in result.tokens] if with_trace else None,
    }
    return json.dumps(
        fields | {name: value for name, value in optional.items() if value is not None} | more, ensure_ascii=False
    )


def _best(candidates: tuple[localgen.Candidate, ...]) -> str:
    shown = candidates[:_CANDIDATES_SHOWN]
    return ", ".join(f"{'' if each.allowed else 'x'}{each.text!r} {each.probability:.0%}" for each in shown)
