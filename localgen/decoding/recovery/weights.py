"""Weighs each choice by how much of what the model wants the mask lets through after it. Weights are logarithms."""

import math

from localgen.decoding.path import Position

_LOWEST_WEIGHT = math.log(1e-3)  # A token that is less likely than this beside the first choice is no second thought.
_RIVALS = 8
_DECISIVE = 1e4


def bias(position: Position, *, explore: bool) -> dict[int, float]:
    """What to add to the logits. Without `explore`, only tokens that have been tried here are in the running."""
    if preferred := position.note.preferred:
        return dict.fromkeys(preferred, _DECISIVE)
    tried = _tried(position, explore)
    return tried if explore else {token: _DECISIVE + weight for token, weight in tried.items()}


def _tried(position: Position, explore: bool) -> dict[int, float]:
    return {token: _weight(child, explore) for token, child in position.children.items()}


def _weight(position: Position, explore: bool) -> float:
    """0 where the model gets its way from here on, so that a long answer is not worse than a short one."""
    tried, logits = _tried(position, explore), position.logits
    onward = max(tried.values(), default=0.0)
    if any(tried.values()) and position.is_choice and not position.note.preferred and logits is not None:
        rivals = position.row.best_allowed(_RIVALS)
        running = [*tried, *rivals] if explore else tried
        onward = max(float(logits[token] - logits[rivals[0]]) + tried.get(token, 0.0) for token in running)
    return max(onward - position.note.cost, _LOWEST_WEIGHT)
