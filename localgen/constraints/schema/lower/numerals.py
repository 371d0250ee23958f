"""The spellings of the numbers in a shape, as terms. All arithmetic is exact.

Bounded numbers are written plainly (12.5) or with one digit before the point and an exponent (1.25e1): with any
other mantissa, a range would not be a regular language.
"""

import math
from decimal import Decimal
from fractions import Fraction

from localgen.constraints.schema.reduce.shapes import Bound, NumberShape
from localgen.constraints.schema.reduce.values import exact
from localgen.kernel import EMPTY_TEXT, NOTHING, UNBOUNDED, Terms, TooComplex, spend, spend_freely

LONGEST = 40  # Characters, unless the bounds need more.
LONGEST_FLEXIBLE = 80
_SURVIVING = 16  # A point and 15 digits always come back from a double as they were.
_FEW_VALUES = 2000
_LARGEST_DIVISOR = 200_000  # Its automaton has a state for each remainder.
_LONG_STEP = 9999  # Beyond it, arithmetic takes the place of that automaton where it can.
_LARGEST_STRIDE = 10**19 - 1
_LARGEST_DIVISOR_WITH_EXPONENT = 125
_LOWEST_EXPONENT, _HIGHEST_EXPONENT = -324, 308
_ZERO = Decimal(0)


def multiples_within(shape: NumberShape) -> range | None:
    """The factors by which the step lands within the bounds, if there are both."""
    if not (shape.low and shape.high and shape.step):
        return None
    low, high = Fraction(shape.low.value) / shape.step, Fraction(shape.high.value) / shape.step
    return range(math.ceil(low), math.floor(high) + 1)


def _decimal(number: Fraction) -> Decimal:
    digits, scale = _scaled(number)
    return Decimal(f"{digits}e-{scale}")


def _scaled(number: Fraction) -> tuple[int, int]:
    """(digits, scale) such that the number is digits / 10**scale."""
    scale = 0
    while (number * 10**scale).denominator != 1:
        scale += 1
    return int(number * 10**scale), scale


def _significant(step: Fraction) -> int:
    return int(str(_scaled(step)[0]).rstrip("0"))


def _plain(value: Decimal) -> tuple[str, str]:
    whole, _, fraction = format(value.copy_abs(), "f").partition(".")
    return whole, fraction.rstrip("0")


def _mantissa(value: Decimal) -> Decimal:
    digits = value.as_tuple().digits
    return Decimal((0, digits, 1 - len(digits)))


class Numerals:
    def __init__(self, terms: Terms, flexible: bool) -> None:
        self.terms, self.flexible = terms, flexible
        self.digit = self._digits_from(0)
        self.digits = terms.repeat(self.digit, 0, UNBOUNDED)
        self.zeros = terms.repeat(self._text("0"), 0, UNBOUNDED)
        self.point, self.minus = self._text("."), self._text("-")
        self.whole = terms.either([self._text("0"), terms.concat([self._digits_from(1), self.digits])])
        self.fraction = terms.concat([self.point, self.digit, self.digits])
        self.any_fraction = self._optional(self.fraction)
        self.zero_fraction = self._optional(terms.concat([self.point, self._text("0"), self.zeros]))
        self.mantissa = terms.concat([self._digits_from(1), self.any_fraction])
        self._exponents: dict[tuple[int, int], int] = {}
        self._padded_ranges: dict[tuple[int, int, int], int] = {}

    def spellings(self, shape: NumberShape) -> list[int]:
        """Terms whose union is the shape. They stay apart where their caps on length differ."""
        factors = multiples_within(shape)
        if factors is not None and shape.step and shape.step != 1 and factors.stop - factors.start <= _FEW_VALUES:
            listed = (_decimal(factor * shape.step) for factor in factors)
            shape = shape._replace(values=frozenset(filter(shape.admits, listed)))
        if shape.values is not None:
            return [self._listed(shape)]

        found = self._strides(shape) if _has_long_step(shape) else self._ranges(shape)
        has_few_states = shape.step in (None, 1) and not shape.avoided_steps and not shape.excluded
        is_empty = self.terms.is_empty_lazily if has_few_states else self.terms.is_empty
        found = [term for term in found if not is_empty(term)]
        return found or [self._listed(shape._replace(values=frozenset(filter(shape.admits, _near_bounds(shape)))))]

    def _ranges(self, shape: NumberShape) -> list[int]:
        terms, longest = self.terms, self._longest(shape)
        bare = NOTHING if shape.written == "pointed" else self.whole
        pointed = NOTHING if shape.written == "bare" or (shape.integer and not self.flexible) else self._pointed(shape)
        if self.flexible or pointed == NOTHING or not _rounding_matters(shape):
            return [terms.sized(self._signed(shape, terms.either([bare, pointed])), 0, longest)]
        return [
            terms.sized(self._signed(shape, bare), 0, longest),
            terms.sized(self._signed(shape, pointed), 0, _SURVIVING),
        ]

    def _strides(self, shape: NumberShape) -> list[int]:
        assert shape.step
        terms, (divisor, scale) = self.terms, _scaled(shape.step)

        def side(low: Bound | None, high: Bound | None, excluded: list[Decimal], decimals: int) -> int:
            first, last = 0, _LARGEST_STRIDE
            if low:
                scaled = Fraction(low.value) * 10**decimals
                first = max(first, math.floor(scaled) + 1 if low.strict else math.ceil(scaled))
            if high:
                scaled = Fraction(high.value) * 10**decimals
                last = min(last, math.ceil(scaled) - 1 if high.strict else math.floor(scaled))
            step = min(divisor // math.gcd(divisor, 10 ** (scale - decimals)), _LARGEST_STRIDE + 1)
            term = terms.stride(step, first, last, decimals) if first <= last else NOTHING
            return terms.both([term, terms.complement(self._equal([v for v in excluded if v >= 0], False))])

        def signed(decimals: int) -> int:
            low = max(shape.high.mirrored() if shape.high else Bound(_ZERO, True), Bound(_ZERO, True))
            mirrored = [value.copy_negate() for value in shape.excluded]
            negative = side(low, shape.low and shape.low.mirrored(), mirrored, decimals)
            positive = side(shape.low, shape.high, list(shape.excluded), decimals)
            return terms.either([positive, terms.concat([self.minus, negative])])

        bare, *pointed = map(signed, range(scale + 1))
        pointed.append(terms.concat([pointed[-1] if pointed else terms.concat([bare, self._text(".0")]), self.zeros]))
        found = [] if shape.written == "pointed" else [bare]
        if shape.written != "bare" and (self.flexible or not shape.integer):
            found.append(terms.sized(terms.either(pointed), 0, LONGEST if self.flexible else _SURVIVING))
        return found

    def _text(self, text: str) -> int:
        return self.terms.words([text])

    def _optional(self, term: int) -> int:
        return self.terms.either([term, EMPTY_TEXT])

    def _digits_from(self, lowest: int) -> int:
        return self.terms.chars([(0x30 + lowest, 0x39)])

    def _longest(self, shape: NumberShape) -> int:
        needed = [shape.low.value] if shape.low and shape.low.value > 0 else []
        needed += [shape.high.value] if shape.high and shape.high.value < 0 else []
        return max([LONGEST_FLEXIBLE if self.flexible else LONGEST, *(len(_plain(value)[0]) + 8 for value in needed)])

    def _listed(self, shape: NumberShape) -> int:
        whole, fractional, as_written = list[str](), list[str](), list[str]()
        for value in shape.values or ():
            spend_freely(100)
            digits, fraction = _plain(value)
            text = "-" * (value < 0) + digits + "." * bool(fraction) + fraction
            (fractional if fraction else whole).append(text)
            as_float = repr(float(value)) if value.adjusted() <= 307 and exact(float(value)) == value else None
            was_float = value.as_tuple().exponent != 0 and not shape.integer
            if as_float and shape.written != "bare" and (self.flexible or was_float or shape.written):
                as_written.append(as_float)
            elif shape.written != "pointed" or fraction:
                as_written.append(text)
        terms = self.terms
        if not self.flexible:
            return terms.words(as_written)
        if "0" in whole:
            whole.append("-0")
        zeros = terms.repeat(self._text("0"), 0, LONGEST)
        endings = {"bare": [EMPTY_TEXT], "pointed": [terms.concat([self._text(".0"), zeros])]}
        ending = terms.either([term for form, (term,) in endings.items() if shape.written in (form, None)])
        return terms.either(
            [
                terms.words(as_written),
                terms.concat([terms.words(whole), ending]),
                terms.concat([terms.words(fractional), zeros]),
            ]
        )

    def _pointed(self, shape: NumberShape) -> int:
        """The unsigned spellings that have a point or an exponent."""
        terms = self.terms
        plain = terms.concat([self.whole, self.fraction])
        steps = [step for step in (shape.step, *shape.avoided_steps) if step]
        if any(_significant(step) > _LARGEST_DIVISOR_WITH_EXPONENT for step in steps) or (steps and not self.flexible):
            return plain
        decimals = terms.repeat(self.digit, 1, _SURVIVING if steps else UNBOUNDED)  # As many as _multiples knows.
        mantissa = terms.concat([self._digits_from(1), self._optional(terms.concat([self.point, decimals]))])
        lowest = _LOWEST_EXPONENT if self.flexible else 1 - _HIGHEST_EXPONENT
        forms = [plain, terms.concat([mantissa, self._exponent(lowest, _HIGHEST_EXPONENT - 1)])]
        if not (shape.low or shape.high or steps or shape.excluded):
            forms.append(terms.concat([self.whole, self.any_fraction, self._exponent(-99, 99)]))
        if self.flexible:
            finite = terms.both([mantissa, terms.complement(self._plain_above(Decimal("1.7976931348623157"), True))])
            forms.append(terms.concat([finite, self._exponent(_HIGHEST_EXPONENT, _HIGHEST_EXPONENT)]))
        return terms.either(forms)

    def _exponent(self, lowest: int, highest: int) -> int:
        terms = self.terms
        lowest, highest = max(lowest, _LOWEST_EXPONENT), min(highest, _HIGHEST_EXPONENT)

        def sizes(first: int, last: int) -> int:
            """A size under 10 may have a leading zero."""
            widths = ((1, max(first, 0), min(last, 9)), (2, max(first, 0), min(last, 99)), (3, max(first, 100), last))
            return terms.either([self._padded(*each) for each in widths if each[1] <= each[2]])

        if (lowest, highest) not in self._exponents:
            spend(1000)
            upward = terms.concat([self._optional(self._text("+")), sizes(lowest, highest)])
            signed = terms.either([upward, terms.concat([self.minus, sizes(-highest, -lowest)])])
            self._exponents[lowest, highest] = terms.concat([terms.words(["e", "E"]), signed])
        return self._exponents[lowest, highest]

    def _padded(self, width: int, first: int, last: int) -> int:
        """The whole numbers from `first` to `last`, each written with `width` digits."""
        if not width:
            return EMPTY_TEXT
        if (width, first, last) not in self._padded_ranges:
            unit = 10 ** (width - 1)
            (low, low_rest), (high, high_rest) = divmod(first, unit), divmod(last, unit)
            inner = low + (low_rest > 0), high - (high_rest < unit - 1)  # After these first digits, any others will do.
            runs = [(*inner, 0, unit - 1), (low, inner[0] - 1, low_rest, unit - 1), (inner[1] + 1, high, 0, high_rest)]
            parts = [
                [self.terms.chars([(0x30 + lowest, 0x30 + highest)]), self._padded(width - 1, *rest)]
                for lowest, highest, *rest in ([(low, high, low_rest, high_rest)] if low == high else runs)
                if lowest <= highest
            ]
            self._padded_ranges[width, first, last] = self.terms.either(list(map(self.terms.concat, parts)))
        return self._padded_ranges[width, first, last]

    def _signed(self, shape: NumberShape, forms: int) -> int:
        terms = self.terms
        if forms == NOTHING:
            return NOTHING
        with_exponent = self.flexible and shape.written != "bare"
        common = [forms, *(terms.complement(self._multiples(step, with_exponent)) for step in shape.avoided_steps)]
        if shape.step and (forms != self.whole or shape.step != 1):
            common.append(self._multiples(shape.step, with_exponent))

        def side(low: Bound | None, high: Bound | None, excluded: list[Decimal]) -> int:
            if high and high.value < 0:
                return NOTHING
            parts = list(common)
            if low and (low.value > 0 or (low.value == 0 and low.strict)):
                parts.append(self._above(low.value, low.strict, forms))
            if high:
                parts.append(terms.complement(self._above(high.value, not high.strict, forms)))
            parts.append(
                terms.complement(self._equal([value for value in excluded if value >= 0], forms != self.whole))
            )
            return terms.both(parts)

        low, high = shape.high and shape.high.mirrored(), shape.low and shape.low.mirrored()
        if not self.flexible and (forms == self.whole or (high and high.value == 0)):  # No "-0".
            low = max(low or Bound(_ZERO, True), Bound(_ZERO, True))
        negative = side(low, high, [value.copy_negate() for value in shape.excluded])
        return terms.either([side(shape.low, shape.high, list(shape.excluded)), terms.concat([self.minus, negative])])

    def _above(self, value: Decimal, strict: bool, forms: int) -> int:
        terms, plain = self.terms, self._plain_above(value, strict)
        if forms == self.whole:
            return plain
        if value == 0:
            return terms.either([plain, terms.concat([self.mantissa, self._exponent(-999, 999)])])
        size = value.adjusted()
        larger = terms.concat([self.mantissa, self._exponent(size + 1, 999)])
        level = terms.concat([self._plain_above(_mantissa(value), strict), self._exponent(size, size)])
        return terms.either([plain, larger, level])

    def _plain_above(self, value: Decimal, strict: bool) -> int:
        terms, (whole, fraction) = self.terms, _plain(value)
        spend(100 * len(whole + fraction))
        rest = terms.concat([self.zeros, self._digits_from(1), self.digits]) if strict else self.digits
        for digit in reversed(fraction):
            higher = terms.concat([self._digits_from(int(digit) + 1), self.digits])
            rest = terms.either([higher, terms.concat([self._text(digit), rest])])
        rest = terms.concat([self.point, rest]) if strict or fraction else self.any_fraction
        for count, digit in enumerate(reversed(whole)):
            free = terms.repeat(self.digit, count, count)
            higher = terms.concat([self._digits_from(int(digit) + 1), free, self.any_fraction])
            rest = terms.either([higher, terms.concat([self._text(digit), rest])])
        longer = terms.concat([terms.repeat(self.digit, len(whole) + 1, UNBOUNDED), self.any_fraction])
        return terms.either([rest, longer])

    def _equal(self, values: list[Decimal], with_exponent: bool) -> int:
        def plain(numbers: list[Decimal]) -> int:
            texts = list(map(_plain, numbers))
            whole = terms.words([digits for digits, fraction in texts if not fraction])
            fractional = terms.words([f"{digits}.{fraction}" for digits, fraction in texts if fraction])
            return terms.either([terms.concat([whole, self.zero_fraction]), terms.concat([fractional, self.zeros])])

        terms, mantissas = self.terms, dict[int, list[Decimal]]()
        for value in filter(None, values if with_exponent else ()):
            mantissas.setdefault(value.adjusted(), []).append(_mantissa(value))
        scientific = [terms.concat([plain(group), self._exponent(size, size)]) for size, group in mantissas.items()]
        return terms.either([plain(values), *scientific])

    def _divisible(self, digits: int, divisor: int) -> int:
        if divisor > _LARGEST_DIVISOR:
            raise TooComplex
        return digits if divisor == 1 else self.terms.both([digits, self.terms.multiple(divisor)])

    def _multiples(self, step: Fraction, with_exponent: bool) -> int:
        """A text with f digits after its point is D / 10**f, so what D must be a multiple of depends on f."""
        terms, (divisor, scale) = self.terms, _scaled(step)

        def after_shifting(places: int) -> int:
            return divisor // math.gcd(divisor, 10**places)

        def with_decimals(lead: int, count: int) -> int:
            return terms.concat([lead, self.point, terms.repeat(self.digit, count, count)]) if count else lead

        if scale == 0:
            divisor, scale = _significant(step), len(str(_significant(step))) - len(str(divisor))
            round_ones = terms.concat([self._divisible(self.whole, divisor), self._text("0" * -scale)])
            forms = [terms.concat([terms.either([self._text("0"), round_ones]), self.zero_fraction])]
        else:
            forms = [self._divisible(with_decimals(self.whole, f), after_shifting(scale - f)) for f in range(scale + 1)]
            forms[-1] = terms.concat([forms[-1], self.zeros])
        if with_exponent and divisor <= _LARGEST_DIVISOR_WITH_EXPONENT:
            shifts = {after_shifting(places): places for places in reversed(range(divisor.bit_length()))}
            for count in range(_SURVIVING + 1):
                padding = self.zeros if count else self.zero_fraction
                for remaining, places in shifts.items():
                    digits = self._divisible(with_decimals(self._digits_from(1), count), remaining)
                    forms.append(terms.concat([digits, padding, self._exponent(count + places - scale, 999)]))
        return terms.either(forms)


def _has_long_step(shape: NumberShape) -> bool:
    if not shape.step or shape.avoided_steps:
        return False
    return _significant(shape.step) > _LONG_STEP


def _rounding_matters(shape: NumberShape) -> bool:
    """Whether a long fraction could be valid as written, and not once it is parsed into a double."""
    bounds = [bound for bound in (shape.low, shape.high) if bound]
    sharp = any((bound.strict and bound.value != 0) or exact(float(bound.value)) != bound.value for bound in bounds)
    return sharp or bool(shape.step or shape.avoided_steps or shape.excluded)


def _near_bounds(shape: NumberShape) -> list[Decimal]:
    """Numbers to fall back on where the caps on digits leave nothing of a very narrow or distant range."""
    found = []
    for bound, direction in ((shape.low, 1), (shape.high, -1)):
        if bound and shape.step:
            first = Fraction(bound.value) // shape.step
            found += [_decimal((first + direction * offset) * shape.step) for offset in range(4)]
        elif bound and math.isfinite(beyond := math.nextafter(float(bound.value), direction * math.inf)):
            found += [bound.value, exact(beyond)]
    return found
