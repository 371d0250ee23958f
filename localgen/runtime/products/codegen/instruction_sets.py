"""All that differs between processors: the width of a vector, and how bytes are multiplied and summed."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import reduce

from localgen.runtime.products.codegen.language import F32, I8, I16, I32, Register, Type, vector

LARGEST_ACTIVATION = 127

_AVX2 = "+avx2,+fma,+f16c"


@dataclass(frozen=True)
class InstructionSet:
    name: str
    features: str
    """As LLVM names them."""
    lanes: int
    """Numbers of 32 bits in a vector."""
    stripes: int
    """How many vectors' worth of rows a tile has. That is set by the number of registers."""
    vnni: bool

    @property
    def floats(self) -> Type:
        return vector(F32, self.lanes)

    @property
    def words(self) -> Type:
        return vector(I32, self.lanes)

    @property
    def panel_rows(self) -> int:
        return self.stripes * self.lanes

    def run_length(self, largest: int) -> int:
        """How many vectors of unsigned weights `dot` can take at once."""
        return 1 if self.vnni else max((2**15 - 1) // (2 * largest * LARGEST_ACTIVATION), 1)

    def dot(
        self, total: Register, weights: Sequence[Register], activations: Sequence[Register], *, signed: bool
    ) -> Register:
        """Adds to each lane the products of its four weights with its four activations, of each vector."""
        call = total.function.call
        pairs = [(left.view(I8), right.view(I8)) for left, right in zip(weights, activations, strict=True)]
        if self.vnni:
            return call(f"llvm.x86.avx512.vpdpbusd.{32 * self.lanes}", self.words, total, *pairs[0])
        if signed:  # One factor must be unsigned, so the weight hands its sign to the activation.
            sign = "llvm.x86.avx2.psign.b"
            pairs = [(call(sign, left.type, left, left), call(sign, left.type, right, left)) for left, right in pairs]
        shorts = vector(I16, 2 * self.lanes)
        sums = reduce(Register.__add__, (call("llvm.x86.avx2.pmadd.ub.sw", shorts, *pair) for pair in pairs))
        return total + call("llvm.x86.avx2.pmadd.wd", self.words, sums, total.function.value(shorts, 1))


INSTRUCTION_SETS = (
    InstructionSet("avx512_vnni", f"{_AVX2},+avx512f,+avx512bw,+avx512dq,+avx512vl,+avx512vnni", 16, 2, vnni=True),
    InstructionSet("avx_vnni", f"{_AVX2},+avxvnni", 8, 1, vnni=True),
    InstructionSet("avx2", _AVX2, 8, 1, vnni=False),
)
