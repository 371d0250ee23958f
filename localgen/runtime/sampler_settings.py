"""The options that llama.cpp's sampler chain is built from."""

from dataclasses import dataclass, field
from typing import Any


def within(least: float | None, most: float | None, *, default: float | None) -> Any:
    """A numeric field of the settings. The options that callers pass are checked against its range."""
    return field(default=default, metadata={"range": (least, most)})


@dataclass(frozen=True)
class SamplerSettings:
    temperature: float = within(0, 1e6, default=0.0)
    top_k: int = within(0, 2**31 - 1, default=0)
    top_p: float = within(0, 1, default=1.0)
    min_p: float = within(0, 1, default=0.0)
    repeat_penalty: float = within(0.01, 100, default=1.0)
    frequency_penalty: float = within(-100, 100, default=0.0)
    presence_penalty: float = within(-100, 100, default=0.0)
