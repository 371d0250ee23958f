"""Turns a regex's tree into a term."""

from localgen.constraints.regex import charsets, tree
from localgen.constraints.regex.tree import Ahead, Alternatives, Behind, Chars, Expression, Repeat, Sequence, Text
from localgen.kernel import ANY_TEXT, EMPTY_TEXT, NOTHING, UNBOUNDED, Terms, spend

_ANYTHING = Repeat(Chars(charsets.EVERYTHING), 0, UNBOUNDED)
_AT_START = -1


def whole_match(terms: Terms, node: Expression) -> int:
    return _match(terms, node, anchored_start=True, anchored_end=True)


def search(terms: Terms, node: Expression) -> int:
    """The texts that hold a match somewhere."""
    return _match(terms, node, anchored_start=False, anchored_end=False)


def _match(terms: Terms, node: Expression, anchored_start: bool, anchored_end: bool) -> int:
    """Anchors at the very ends are taken off here, which leaves most patterns with no assertion at all."""
    parts: list[Expression] = list(node.parts) if isinstance(node, Sequence) else [node]
    while parts and isinstance(parts[0], Sequence):
        parts[:1] = parts[0].parts
    while parts and isinstance(parts[-1], Sequence):
        parts[-1:] = parts[-1].parts
    if parts and parts[0] is tree.START:
        parts, anchored_start = parts[1:], True
    if parts and parts[-1] is tree.END:
        parts, anchored_end = parts[:-1], True
    if len(parts) == 1 and isinstance(parts[0], Alternatives) and _asserts(parts[0]):
        return terms.either([_match(terms, option, anchored_start, anchored_end) for option in parts[0].parts])
    whole = Sequence([_ANYTHING] * (not anchored_start) + parts + [_ANYTHING] * (not anchored_end))
    if not _asserts(whole):
        return _plain(terms, whole)
    return terms.seal(_Lookbehinds(terms, whole).from_start(whole))


def _asserts(node: Expression) -> bool:
    return any(isinstance(part, Ahead | Behind) for part in tree.walk(node))


def _plain(terms: Terms, node: Expression) -> int:
    match node:
        case Chars():
            return terms.chars(node.chars)
        case Text():
            return terms.words([node.text])
        case Repeat():
            return terms.repeat(_plain(terms, node.body), node.least, node.most)
        case Sequence() | Alternatives():
            parts = []
            for part in node.parts:  # Unlike a comprehension or `map`, a loop adds nothing to the stack.
                parts.append(_plain(terms, part))
            return terms.concat(parts) if isinstance(node, Sequence) else terms.either(parts)
    raise AssertionError(node)


# How an expression can match in one context: without a character, and by the context that its last one leaves.
_Outcomes = tuple[int, dict[int, int]]


class _Lookbehinds:
    """Removes lookbehinds (`^` and `\\b` among them) by tracking the context: which kind of character came last.

    Lookaheads stay, for the kernel to seal. It needs repeated bodies to consume a character, which splitting off
    the empty match ensures.
    """

    def __init__(self, terms: Terms, root: Expression) -> None:
        self.terms = terms
        self.kinds = [charsets.EVERYTHING]
        for tested in dict.fromkeys(part.chars for part in tree.walk(root) if isinstance(part, Behind)):
            spend(len(self.kinds) * 1000)
            sides = (tested, charsets.inverse(tested))
            self.kinds = [part for kind in self.kinds for side in sides if (part := charsets.intersection(kind, side))]
        self.contexts = range(len(self.kinds))
        # Only nodes that recur, such as `\b`, are remembered: the rest would be a burden to the garbage collector.
        self.met: set[Expression] = set()
        self.known: dict[Expression, dict[int, _Outcomes]] = {}

    def from_start(self, node: Expression) -> int:
        return self._any_match(self._outcomes(node)[_AT_START])

    def _any_match(self, outcomes: _Outcomes) -> int:
        empty, moves = outcomes
        return self.terms.either([empty, *moves.values()])

    def _everywhere(self, outcomes: _Outcomes) -> dict[int, _Outcomes]:
        return dict.fromkeys((_AT_START, *self.contexts), outcomes)

    def _outcomes(self, node: Expression) -> dict[int, _Outcomes]:
        if node in self.known:
            return self.known[node]
        terms, result = self.terms, self._everywhere((EMPTY_TEXT, {}))
        match node:
            case Chars():
                moves = {k: terms.chars(charsets.intersection(node.chars, self.kinds[k])) for k in self.contexts}
                result = self._everywhere((NOTHING, moves))
            case Behind():
                for context in result:
                    kind = self.kinds[context]
                    holds = node.at_start if context == _AT_START else charsets.contains(node.chars, kind[0][0])
                    result[context] = (EMPTY_TEXT if holds else NOTHING, {})
            case Ahead():
                body = self._outcomes(node.body)
                result = {c: (terms.lookahead(self._any_match(body[c]), node.negated), {}) for c in result}
            case Alternatives():
                options = []
                for part in node.parts:
                    options.append(self._outcomes(part))
                result = self._either(options)
            case Sequence():
                for part in reversed(node.parts):
                    result = self._then(self._outcomes(part), result)
            case Repeat():
                result = self._repeat(node)
        if node in self.met:
            self.known[node] = result
        self.met.add(node)
        return result

    def _either(self, options: list[dict[int, _Outcomes]]) -> dict[int, _Outcomes]:
        spend(len(options) * len(self.kinds) ** 2 * 50)
        either = self.terms.either
        return {
            c: (
                either([option[c][0] for option in options]),
                {k: either([option[c][1].get(k, NOTHING) for option in options]) for k in self.contexts},
            )
            for c in options[0]
        }

    def _then(self, first: dict[int, _Outcomes], second: dict[int, _Outcomes]) -> dict[int, _Outcomes]:
        spend(len(self.kinds) ** 3 * 50 + 300)
        concat, either = self.terms.concat, self.terms.either
        result = {}
        for context, (empty, moves) in first.items():
            joined = {}
            for end in self.contexts:
                ways = [concat([empty, second[context][1].get(end, NOTHING)])]
                for middle, move in moves.items():
                    stop = second[middle][0] if middle == end else NOTHING
                    ways.append(concat([move, either([stop, second[middle][1].get(end, NOTHING)])]))
                joined[end] = either(ways)
            result[context] = (concat([empty, second[context][0]]), joined)
        return result

    def _repeat(self, node: Repeat) -> dict[int, _Outcomes]:
        terms, body = self.terms, self._outcomes(node.body)
        if node.most == 0:
            return self._everywhere((EMPTY_TEXT, {}))
        least, most = max(node.least - 1, 0), node.most - (node.most != UNBOUNDED)
        if not _asserts(node.body):
            empty, moves = body[_AT_START]
            empty = empty if node.least else EMPTY_TEXT
            if node is _ANYTHING and len(self.kinds) == 1:
                return self._everywhere((empty, {0: terms.concat([moves[0], ANY_TEXT])}))
            earlier = terms.repeat(_plain(terms, node.body), least, most)
            return self._everywhere((empty, {k: terms.concat([earlier, move]) for k, move in moves.items()}))
        if len(self.kinds) == 1 and (node.least == 0 or all(empty == NOTHING for empty, _ in body.values())):
            later = terms.repeat(body[0][1].get(0, NOTHING), least, most)
            empty = NOTHING if node.least else EMPTY_TEXT
            return {c: (empty, {0: terms.concat([moves.get(0, NOTHING), later])}) for c, (_, moves) in body.items()}

        optional = {context: (EMPTY_TEXT, moves) for context, (_, moves) in body.items()}
        result = self._closure(optional) if node.most == UNBOUNDED else self._everywhere((EMPTY_TEXT, {}))
        for _ in range(0 if node.most == UNBOUNDED else node.most - node.least):
            result = self._then(optional, result)
        for _ in range(node.least):
            result = self._then(body, result)
        return result

    def _closure(self, step: dict[int, _Outcomes]) -> dict[int, _Outcomes]:
        """Any number of steps, by Kleene's algorithm over the contexts."""
        terms = self.terms
        paths = {c: {k: moves.get(k, NOTHING) for k in self.contexts} for c, (_, moves) in step.items()}
        for via in self.contexts:
            spend(len(self.kinds) ** 2 * 50)
            loop, onward = terms.repeat(paths[via][via], 0, UNBOUNDED), paths[via]
            paths = {
                c: {k: terms.either([row[k], terms.concat([row[via], loop, onward[k]])]) for k in row}
                for c, row in paths.items()
            }
        return {context: (EMPTY_TEXT, row) for context, row in paths.items()}
