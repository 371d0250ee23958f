"""Python's operators and loops over llvmlite's builder, so that the products read like the arithmetic they are.

Nothing is computed here: each operation adds an instruction to the function being written. So a Python `for` is
unrolled, and `Routine.loop` is a loop in the compiled code.
"""

from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from typing import Any, TypeAlias

from llvmlite import ir

Type: TypeAlias = Any
Operand: TypeAlias = "Register | int | float"

I8, I16, I32, I64 = (ir.IntType(bits) for bits in (8, 16, 32, 64))
F16, F32, POINTER, VOID = ir.HalfType(), ir.FloatType(), ir.PointerType(), ir.VoidType()
ROUNDER = 1.5 * 2**23  # Added to a small number, it leaves the nearest integer in the low bits.


def vector(element: Type, lanes: int) -> Type:
    return ir.VectorType(element, lanes)


def _operator(on_integers: str, on_floats: str = "") -> Callable[["Register", Operand], "Register"]:
    def apply(self: "Register", other: Operand) -> "Register":
        instruction = getattr(self.function.builder, on_floats if self.element == F32 else on_integers)
        return Register(self.function, instruction(self.ir, self.function.value(self.type, other).ir))

    return apply


class Register:
    """A number, a vector or a pointer. A number beside a vector stands for each lane. Pointers count bytes."""

    def __init__(self, function: "Routine", value: Any) -> None:
        self.function, self.ir, self.type = function, value, value.type
        self.element: Type = getattr(self.type, "element", self.type)
        self.lanes: int = getattr(self.type, "count", 1)

    _add = _operator("add", "fadd")
    __sub__ = _operator("sub", "fsub")
    __mul__ = _operator("mul", "fmul")
    __truediv__ = _operator("", "fdiv")
    __floordiv__ = _operator("udiv")
    __and__ = _operator("and_")
    __or__ = _operator("or_")
    __xor__ = _operator("xor")
    __lshift__ = _operator("shl")
    __rshift__ = _operator("lshr")
    signed_shift = _operator("ashr")

    def __add__(self, other: Operand) -> "Register":
        if self.type != POINTER:
            return self._add(other)
        offset = self.function.value(I64, other).ir
        return Register(self.function, self.function.builder.gep(self.ir, [offset], source_etype=I8))

    def __lt__(self, other: Operand) -> "Register":
        builder = self.function.builder
        compare = builder.fcmp_ordered if self.element == F32 else builder.icmp_signed
        return Register(self.function, compare("<", self.ir, self.function.value(self.type, other).ir))

    def where(self, condition: "Register", other: Operand) -> "Register":
        """`other` where the condition holds, and else this."""
        other = self.function.value(self.type, other)
        return Register(self.function, self.function.builder.select(condition.ir, other.ir, self.ir))

    def maximum(self, other: Operand) -> "Register":
        return self.where(self < other, other)

    def minimum(self, other: Operand) -> "Register":
        other = self.function.value(self.type, other)
        return self.where(other < self, other)

    def times_plus(self, factor: Operand, addend: Operand) -> "Register":
        """Rounded once."""
        operands = (self.function.value(self.type, each) for each in (factor, addend))
        return self.function.call(f"llvm.fma.v{self.lanes}f32", self.type, self, *operands)

    def reduce(self, operation: str) -> "Register":
        return self.function.call(f"llvm.vector.reduce.{operation}.v{self.lanes}i32", I32, self)

    def to(self, element: Type) -> "Register":
        """The same numbers in another type. Integers are signed, and lose their upper bits in a narrower type."""
        builder = self.function.builder
        if element == F32:
            convert = builder.fpext if self.element == F16 else builder.sitofp
        else:
            convert = builder.trunc if element.width < self.element.width else builder.sext
        return Register(self.function, convert(self.ir, vector(element, self.lanes) if self.lanes > 1 else element))

    def view(self, element: Type) -> "Register":
        """The same bits in another type."""
        lanes = self.lanes * _bits(self.element) // _bits(element)
        return Register(
            self.function, self.function.builder.bitcast(self.ir, vector(element, lanes) if lanes > 1 else element)
        )

    def pick(self, lanes: Sequence[int], other: "Register | None" = None) -> "Register":
        """Those of `other` are counted on from this one's."""
        indices = vector(I32, len(lanes))(list(lanes))
        return Register(self.function, self.function.builder.shuffle_vector(self.ir, (other or self).ir, indices))

    def load(self, kind: Type) -> "Register":
        return Register(self.function, self.function.builder.load(self.ir, typ=kind, align=1))

    def store(self, value: "Register") -> None:
        self.function.builder.store(value.ir, self.ir, align=1)

    def prefetch(self) -> None:
        """To be read, into the nearest cache. It never faults."""
        self.function.call("llvm.prefetch.p0", VOID, self, *(self.function.value(I32, each) for each in (0, 3, 1)))


def _bits(element: Type) -> int:
    return 16 if element == F16 else 32 if element == F32 else int(element.width)


class Variable:
    """A value that a loop changes. LLVM keeps it in a register."""

    def __init__(self, initial: Register) -> None:
        self._function, self._type = initial.function, initial.type
        self._place = initial.function.reserve(initial.type)
        self.value = initial

    @property
    def value(self) -> Register:
        return Register(self._function, self._function.builder.load(self._place.ir, typ=self._type))

    @value.setter
    def value(self, value: Register) -> None:
        self._function.builder.store(value.ir, self._place.ir)


class Routine:
    """One that returns nothing. It ends when its `with` block does."""

    def __init__(self, module: Any, name: str, *parameters: Type) -> None:
        self.ir = ir.Function(module, ir.FunctionType(VOID, parameters), name)
        self.ir.linkage = "internal"
        self.ir.attributes.add("nounwind")
        self._entry = ir.IRBuilder(self.ir.append_basic_block())
        self._body = self.ir.append_basic_block()
        self.builder = ir.IRBuilder(self._body)
        self.arguments = [Register(self, argument) for argument in self.ir.args]

    def __enter__(self) -> "Routine":
        return self

    def __exit__(self, *_: object) -> None:
        self._entry.branch(self._body)
        self.builder.ret_void()

    def value(self, kind: Type, operand: Operand) -> Register:
        if not isinstance(operand, Register):
            return Register(self, kind(operand))
        return operand if operand.type == kind else self.gather([operand]).pick([0] * kind.count)

    def gather(self, numbers: Sequence[Register]) -> Register:
        lanes = vector(numbers[0].type, len(numbers))(ir.Undefined)
        for lane, number in enumerate(numbers):
            lanes = self.builder.insert_element(lanes, number.ir, I32(lane))
        return Register(self, lanes)

    def reserve(self, kind: Type, count: int = 1) -> Register:
        """Room on the stack."""
        place = self._entry.alloca(kind, count)
        place.type, place.align = POINTER, 64
        return Register(self, place)

    def call(self, name: str, result: Type, *arguments: Register) -> Register:
        module = self.ir.module
        signature = ir.FunctionType(result, [argument.type for argument in arguments])
        intrinsic = module.globals.get(name) or ir.Function(module, signature, name)
        return Register(self, self.builder.call(intrinsic, [argument.ir for argument in arguments]))

    @contextmanager
    def after(self, earlier: Register) -> Iterator[None]:
        """Goes back, to write instructions right after the one that gave `earlier`."""
        here = self.builder.block
        self.builder.position_after(earlier.ir)
        yield
        self.builder.position_at_end(here)

    @contextmanager
    def loop(self, start: Operand, stop: Operand, step: int = 1) -> Iterator[Register]:
        counter = Variable(self.value(I64, start))
        test, body, end = (self.builder.append_basic_block() for _ in range(3))
        self.builder.branch(test)
        self.builder.position_at_end(test)
        index = counter.value
        self.builder.cbranch((index < stop).ir, body, end)
        self.builder.position_at_end(body)
        yield index
        counter.value = index + step
        self.builder.branch(test)
        self.builder.position_at_end(end)


def interleave(left: Register, right: Register, run: int, span: int) -> tuple[Register, Register]:
    """Within each `span` of lanes, takes `run` lanes from each in turn: from their first halves, and their second."""
    halves = []
    for half in (0, span // 2):
        starts = (start + half + each for start in range(0, left.lanes, span) for each in range(0, span // 2, run))
        lanes = [start + side + lane for start in starts for side in (0, left.lanes) for lane in range(run)]
        halves.append(left.pick(lanes, right))
    return halves[0], halves[1]


def transpose_fours(a: Register, b: Register, c: Register, d: Register) -> list[Register]:
    """Transposes each 4 by 4 square of lanes."""
    pairs = zip(interleave(a, b, 1, 4), interleave(c, d, 1, 4), strict=True)
    return [half for left, right in pairs for half in interleave(left, right, 2, 4)]
