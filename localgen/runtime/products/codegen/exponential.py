"""The exponential function, for the softmax of both kinds of attention."""

import math

from localgen.runtime.products.codegen.language import F32, I32, ROUNDER, Register

_NEGLIGIBLE = -60.0  # A smaller weight counts as 0, which keeps slow subnormal numbers out of the sums.


def exp(x: Register) -> Register:
    """For x up to 0, as 2**n * exp(rest), with six terms of the rest's series."""
    shifted = x.times_plus(1 / math.log(2), ROUNDER)
    rest = (shifted - ROUNDER).times_plus(-math.log(2), x)
    series = x.function.value(x.type, 1 / math.factorial(6))
    for power in reversed(range(6)):
        series = series.times_plus(rest, 1 / math.factorial(power))
    return (series * ((shifted.view(I32) + 127) << 23).view(F32)).where(x < _NEGLIGIBLE, 0)
