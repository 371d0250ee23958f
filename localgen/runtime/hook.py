"""Sets up the callback that sees each node of a forward pass. It runs the fast products, and reads hidden states."""

import contextlib
import ctypes
import functools
import struct
from collections.abc import Sequence
from ctypes import c_char_p, c_int, c_int64, c_size_t, c_void_p

from localgen.kernel import TENSOR_LAYOUT, GraphHook
from localgen.runtime.ggml import function
from localgen.runtime.graph import F16, Graph, data_of
from localgen.runtime.passes import States

_MOST_OPERATIONS = 256


def new_hook(products: str | None, threads: int) -> GraphHook:
    hook = GraphHook()
    if products is not None:
        hook.use_products(products, _operation("MUL_MAT"), _operation("FLASH_ATTN_EXT"), _operation("CUSTOM"), threads)
    return hook


def read_states(hook: GraphHook, layers: Sequence[int], into: States, *, ends_pass: bool) -> None:
    """In the coming pass. `into` is by layer, token and dimension. Every architecture names these nodes alike."""
    if layouts_agree():
        hook.read_states(_copier(), [f"l_out-{layer}" for layer in layers], into, ends_pass)


@functools.cache
def _copier() -> int:
    return ctypes.cast(function("ggml_backend_tensor_get", None), c_void_p).value or 0


@functools.cache
def _operation(name: str) -> int:
    """The search stops at the name, since ggml does not check the number."""
    name_of = function("ggml_op_name", c_char_p, c_int)
    return next(number for number in range(_MOST_OPERATIONS) if name_of(number) == name.encode())


@functools.cache
def layouts_agree() -> bool:
    """Whether a node that ggml makes has its fields where the kernel looks for them."""
    if function("ggml_tensor_overhead", c_size_t)() < TENSOR_LAYOUT["size"]:
        return False
    with contextlib.closing(Graph(1 << 12)) as graph:
        source = graph.empty(F16, (1,))
        sources, shape = (c_void_p * 1)(source), map(c_int64, (2, 3, 5, 7))
        node = graph.node("custom_4d", c_int(F16), *shape, ctypes.addressof(sources), c_int(1), 11, c_int(13), 17)
        function("ggml_set_name", c_void_p, c_void_p, c_char_p)(node, b"probe")
        expected = {
            "type": struct.pack("i", F16),
            "shape": struct.pack("4q", 2, 3, 5, 7),
            "strides": struct.pack("4q", 2, 4, 12, 60),
            "operation": struct.pack("i", _operation("CUSTOM")),
            "sources": struct.pack("PP", source, 0),
            "data": struct.pack("P", data_of(node)),
            "name": b"probe\0",
        }
        found = {field: ctypes.string_at(node + TENSOR_LAYOUT[field], len(value)) for field, value in expected.items()}
        parameters = struct.unpack("PiP", ctypes.string_at(node + TENSOR_LAYOUT["parameters"], struct.calcsize("PiP")))
    return found == expected and parameters == (11, 13, 17)
