"""How much the labels' wording and the examples each count, fitted on examples that were held out."""

import math
from typing import Any, Literal, NamedTuple, TypeAlias

import numpy as np
from numpy.typing import NDArray

Scores: TypeAlias = NDArray[np.float64]
"""One number for each label."""
Kind: TypeAlias = Literal["one", "one or none", "any number"]
"""How many labels apply to a text."""

ENOUGH_EXAMPLES, ENOUGH_FOR_A_LABEL = 50, 5
_JUST_SO = 0.01  # The log-odds of a label that is given only since some must be.
_UNKNOWN_SHARE = 0.2  # Of texts that fit no label, where the examples do not say.


class Blend(NamedTuple):
    wording: float = 1.0
    examples: float = 8.0
    cut: float = 0.3
    """The regression's output at which a label is as likely to apply as not."""
    balance: float = 0.5
    """A regression on few examples leans to the common labels. This share of their lead is taken back."""
    leads: tuple[float, ...] = (0.0,)
    """Each label's share of the examples, less the mean share."""
    at_least_one: bool = False
    """Of any number of labels, every example has some."""

    def log_odds(self, wording: Scores, learnt: Scores) -> Scores:
        """Of each label, against its not applying."""
        odds: Scores = self.wording * wording + self.examples * (
            learnt - self.cut - self.balance * np.array(self.leads)
        )
        return odds + np.maximum(_JUST_SO - odds.max(axis=-1, keepdims=True), 0) if self.at_least_one else odds


_CHOICES = {
    "examples": np.geomspace(0.5, 40, 16),
    "wording": np.linspace(0, 1.5, 7),
    "cut": np.linspace(-0.2, 0.8, 21),
    "balance": np.linspace(0, 0.8, 9),
}


def fit_blend(kind: Kind, wording: Scores, held_out: Scores, targets: Scores, counts: Scores) -> Blend:
    """From a row for each of some examples, and the count of each label's. With few, it stays near its defaults."""
    # Held out, a label's only example is like a text whose label has none. It counts as far as such labels exist.
    weights = np.where(targets @ (counts == 1) > 0, np.mean(counts == 0), 1.0)

    def loss(blend: Blend) -> float:
        usual = Blend()
        strangeness = math.log(blend.examples / usual.examples) ** 2 + 8 * (blend.wording - usual.wording) ** 2
        strangeness += 50 * (blend.cut - usual.cut) ** 2 + 20 * (blend.balance - usual.balance) ** 2
        return float(weights @ _surprise(kind, blend.log_odds(wording, held_out), targets)) + strangeness

    def fitted(blend: Blend, names: list[str]) -> Blend:
        for name in names * 3:
            changes: list[dict[str, Any]] = [{name: float(value)} for value in _CHOICES[name]]
            blend = min((blend._replace(**each) for each in changes), key=loss)
        return blend

    def rightness(blend: Blend) -> float:
        return float(targets[np.arange(len(targets)), blend.log_odds(wording, held_out).argmax(axis=1)].sum())

    shares = counts / max(counts.sum(), 1)
    start = Blend(leads=tuple((shares - shares.mean()).tolist()))
    blend = fitted(start, [*_CHOICES])
    if kind == "any number":
        return blend._replace(at_least_one=len(targets) >= ENOUGH_EXAMPLES and bool(targets.any(axis=1).all()))
    if kind != "one" or len(targets) < ENOUGH_EXAMPLES or min(counts) < ENOUGH_FOR_A_LABEL:
        return blend
    # The wording rules out far-fetched labels, which lowers the loss, but it can mislead between close ones.
    return max(fitted(start._replace(wording=0.0), ["examples", "balance"]), blend, key=rightness)


def decided(kind: Kind, odds: Scores) -> NDArray[np.bool_]:
    """Which labels each row is given."""
    is_best = np.arange(odds.shape[1]) == odds.argmax(axis=1, keepdims=True)
    given: NDArray[np.bool_] = is_best if kind == "one" else is_best & (odds > 0) if kind == "one or none" else odds > 0
    return given


def _surprise(kind: Kind, odds: Scores, targets: Scores) -> Scores:
    """Minus the log-probability of each example's own answer."""
    right: Scores = (odds * targets).sum(axis=1)
    if kind == "any number":
        surprise = np.logaddexp(0, odds).sum(axis=1) - right
    elif kind == "one":
        surprise = np.logaddexp.reduce(odds, axis=1) - right
    else:
        surprise = np.logaddexp.reduce(odds, axis=1, initial=0.0) - right
        # Without its own label, an example is a text that fits none.
        surprise += _UNKNOWN_SHARE * np.logaddexp.reduce(np.where(targets, -np.inf, odds), axis=1, initial=0.0)
    return np.asarray(surprise)
