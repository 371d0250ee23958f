"""All that the model is asked about a table. Each question follows a few worked examples, and takes one pass."""

import itertools
import json
from collections.abc import Callable, Hashable, Mapping, Sequence
from typing import Any, TypeVar

import numpy as np
from numpy.typing import NDArray

from localgen.decoding.logits import log_sum
from localgen.decoding.request import ModelResources
from localgen.decoding.results import Usage
from localgen.extraction.choices import MultipleChoice, Scores
from localgen.extraction.rounds import Rounds
from localgen.learning.kept import Kept
from localgen.prompting.turns import common_length
from localgen.runtime.cache import Query
from localgen.runtime.jobs import BatchStats, Steps

K = TypeVar("K")
T = TypeVar("T")

_AT_ONCE = 64
_MOST_SPLITS = 200
_HEADINGS_ODDS = 1.0  # Most tables have them.
_UNLIKELY = 6.0
_KEPT_BYTES = 2000
_GLOSSES = """Table headings, and what they mean in English:
Vertrek (08:15) = departure
Wt (71) = weight
full name = name
座席 (180) = seats
fare = price

"""
_RECORDS = (
    (
        {"Vlucht": "KL 431", "Vertrek": "08:15", "Stoelen": "180", "Prijs": "€ 89"},
        {"flight": "KL 431", "fare": "€ 89", "gate": None, "seats": "180"},
    ),
    ({"Ward": "B2", "Pt.": "J. Okoro", "Wt": "71", "BPM": "64"}, {"full_name": "J. Okoro", "age": None, "pulse": "64"}),
)
_LABELS = """Labels of table rows. Is it a summary line, such as a total, tax, payment or balance?

"Wall clock": no
"Sub total": yes
"Tomatensoep": no
"Razem": yes
"Tax 8%": yes
"Lisbon": no
"세금 합계": yes
"Cleaning, 3 rooms": no
"Paid by card": yes
"녹차": no
"Balance b/f": yes
"Peter Novak": no
"""
_FIRST_ROWS = """The first two rows of tables. Does the first hold headings or data?

Land | Hoofdstad
Peru | Lima
First row: headings

sparrow | bird | brown
trout | fish | silver
First row: data

Ines Duarte | Porto
Karl Berg | Oslo
First row: data

Owner | Next step | State
Kim | Call the bank | open
First row: headings

"""
_SPLITS = """Lines of headings, and their columns:

Flight no. Departure time Seats Ticket price
4 columns: Flight no. | Departure time | Seats | Ticket price

Naam Prijs per stuk Totaal
3 columns: Naam | Prijs per stuk | Totaal

"""


class Stopped(Exception):
    """The call was cancelled, or a question does not fit the context."""

    def __init__(self, *, is_cancelled: bool) -> None:
        self.is_cancelled = is_cancelled


class _NextToken:
    """Work whose outcome is the log-probability of every token."""

    def __init__(self, prompt: list[int]) -> None:
        self.stats, self.prompt, self.longest = BatchStats(), prompt, len(prompt)

    def steps(self) -> Steps[NDArray[np.float32] | None]:
        yield [query := Query(self.prompt)]
        return (query.logits[0] - log_sum(query.logits[0])).astype(np.float32)

    def cancelled(self) -> NDArray[np.float32] | None:
        return None


class Probes:
    """Those about one document."""

    def __init__(self, resources: ModelResources, instructions: str, kept: Kept | None) -> None:
        self._resources, self._instructions, self._kept = resources, instructions, kept
        self.usage, self.prompt = Usage(), ""

    def glosses(self, topic: str, names: Sequence[str]) -> Rounds[dict[str, NDArray[np.float32]]]:
        """How the model would begin to say each name in English. Names of one meaning begin alike, in any language."""
        start = self._plain(f"{_GLOSSES}Table of {topic}:\n")
        return (yield from self._run({name: _NextToken(start + self.tokens(f"{name} =")) for name in names}))

    def copying(self, record: Sequence[tuple[str, str]], keys: Mapping[str, str]) -> list[MultipleChoice]:
        """For each key, with its description: which cell would the model copy? The last answer is null."""
        messages = []
        for shown, answer in _RECORDS:
            messages.append({"role": "user", "content": _copy_request(list(shown.items()), list(answer))})
            messages.append({"role": "assistant", "content": _json(answer)})
        request = _copy_request(record, [f"{key} ({note})" if note else key for key, note in keys.items()])
        messages.append({"role": "user", "content": f"{self._instructions}\n{request}".lstrip("\n")})
        prompt = self._resources.prompts.build(messages, think=False)
        self.prompt = self.prompt or prompt.text
        answers = [self.tokens(f" {_json(cell)}") for cell in (*(cell for _, cell in record), None)]
        return [MultipleChoice(prompt.tokens + self.tokens(f"{{{_json(key)}:"), answers) for key in keys]

    def choose(self, choices: Mapping[K, MultipleChoice]) -> Rounds[dict[K, Scores]]:
        key = tuple((*each.prompt, each.longest) for each in choices.values())
        scores = yield from self.once(key, lambda: self._run(dict(enumerate(choices.values()))))
        return dict(zip(choices, scores.values(), strict=True))

    def once(self, key: tuple[Hashable, ...], ask: Callable[[], Rounds[T]]) -> Rounds[T]:
        """A call that keeps what the model has said does not ask again."""
        digest = ("table", hash(key))
        found: T | None = self._kept.get(digest) if self._kept else None
        if found is None:
            found = yield from ask()
        return found if self._kept is None else self._kept.put(digest, found, _KEPT_BYTES)

    def totals(self, labels: Sequence[str]) -> Rounds[dict[str, float]]:
        """The log-odds that each label is a total's."""
        start, answers = self._plain(_LABELS), [self.tokens(" no"), self.tokens(" yes")]
        found = yield from self.choose(
            {each: MultipleChoice(start + self.tokens(f'"{each}":'), answers) for each in labels}
        )
        return {label: float(yes - no) for label, (no, yes) in found.items()}

    def has_headings(self, rows: Sequence[Sequence[str]]) -> Rounds[bool]:
        prompt = self._plain(_FIRST_ROWS + "".join(" | ".join(row) + "\n" for row in rows) + "First row:")
        found = yield from self.choose({0: MultipleChoice(prompt, [self.tokens(" headings"), self.tokens(" data")])})
        return bool(found[0][0] + _HEADINGS_ODDS > found[0][1])

    def headings(self, line: str, count: int) -> Rounds[list[str]]:
        """Parts a line into so many."""
        words = line.split()
        cuts = itertools.islice(itertools.combinations(range(1, len(words)), count - 1), _MOST_SPLITS)
        splits = [[" ".join(words[a:b]) for a, b in itertools.pairwise([0, *cut, len(words)])] for cut in cuts]
        if len(splits) < 2:
            return splits[0] if splits else []
        prompt = self._plain(f"{_SPLITS}{line}\n{count} columns:")
        found = yield from self.choose(
            {0: MultipleChoice(prompt, [self.tokens(f" {' | '.join(each)}") for each in splits])}
        )
        # Where the first heading has a capital, so have the others.
        small = [sum(each[0].islower() for each in split) * line[0].isupper() for split in splits]
        return splits[int((found[0] - _UNLIKELY * np.array(small)).argmax())]

    def member(self, facts: str, key: str, description: str, members: Sequence[Any]) -> MultipleChoice:
        """Which member of an enum do the facts give?"""
        named = f"{key} ({description})" if description else key
        request = f"{self._instructions}\n{facts}\nGive {named} as JSON. It is one of: {', '.join(map(_json, members))}"
        prompt = self._resources.prompts.build(request.lstrip("\n"), think=False).tokens
        return MultipleChoice(
            prompt + self.tokens(f"{{{_json(key)}:"), [self.tokens(f" {_json(each)}}}") for each in members]
        )

    def tokens(self, text: str) -> list[int]:
        return self._resources.tokenizer.encode_plain(text, continues=True)

    def _plain(self, text: str) -> list[int]:
        return self._resources.prompts.build(text, raw=True, think=False).tokens

    def _run(self, works: Mapping[K, MultipleChoice | _NextToken]) -> Rounds[dict[K, Any]]:
        waiting, outcomes = list(works.values()), list[Any]()
        if any(work.longest >= self._resources.backend.context for work in waiting):
            raise Stopped(is_cancelled=False)
        for start in range(0, len(waiting), _AT_ONCE):
            outcomes += yield [*waiting[start : start + _AT_ONCE]]
            if any(outcome is None for outcome in outcomes[start:]):
                raise Stopped(is_cancelled=True)
        pairs = itertools.pairwise([[], *sorted(work.prompt for work in waiting)])
        self.usage = Usage(
            prompt_tokens=self.usage.prompt_tokens + sum(len(b) - common_length(a, b) for a, b in pairs),
            forward_passes=self.usage.forward_passes + max((work.stats.passes for work in waiting), default=0),
        )
        return dict(zip(works, outcomes, strict=True))


def _copy_request(record: Sequence[tuple[str, str]], keys: Sequence[str]) -> str:
    lines = "".join(f"{heading}: {cell}\n" for heading, cell in record)
    return f"{lines}Copy the values for these keys: {', '.join(keys)}. null for one that is not given."


def _json(value: object) -> str:
    return json.dumps(value, ensure_ascii=False)
