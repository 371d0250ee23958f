"""A ggml graph of one node, outside any model, to run with the hook and without."""

import ctypes
from ctypes import c_bool, c_char_p, c_float, c_int, c_int64, c_size_t, c_void_p
from typing import Any

import numpy as np
from numpy.typing import NDArray

from localgen.kernel import GraphHook
from localgen.runtime.ggml import function

F32, F16, I32 = 0, 1, 26
_TYPES = {np.dtype(np.float32): F32, np.dtype(np.float16): F16, np.dtype(np.int32): I32}
_CPU = 0


class _Parameters(ctypes.Structure):
    _fields_ = (("size", c_size_t), ("buffer", c_void_p), ("no_alloc", c_bool))


class Graph:
    """Tensors are addresses. Shapes are in NumPy's order, which is the reverse of ggml's."""

    def __init__(self, size: int) -> None:
        self._memory = np.zeros(size + 64, np.uint8)
        start = self._memory.ctypes.data + -self._memory.ctypes.data % 64
        self._context = function("ggml_init", c_void_p, _Parameters)(_Parameters(size, start, False))

    def close(self) -> None:
        function("ggml_free", None, c_void_p)(self._context)

    def node(self, name: str, *arguments: Any) -> int:
        """Plain integers are tensors."""
        kinds = (c_void_p if isinstance(argument, int | None) else type(argument) for argument in arguments)
        return int(function(f"ggml_{name}", c_void_p, c_void_p, *kinds)(self._context, *arguments))

    def empty(self, kind: int, shape: tuple[int, ...]) -> int:
        return self.node("new_tensor_4d", c_int(kind), *map(c_int64, (*reversed(shape), 1, 1, 1)[:4]))

    def tensor(self, values: NDArray[Any]) -> int:
        return self._filled(self.empty(_TYPES[values.dtype], values.shape), values)

    def blocks(self, kind: int, shape: tuple[int, ...], data: NDArray[np.uint8]) -> int:
        return self._filled(self.empty(kind, shape), data)

    def quantized(self, kind: int, values: NDArray[np.float32]) -> int:
        tensor = self.empty(kind, values.shape)
        quantize = function("ggml_quantize_chunk", c_size_t, c_int, c_void_p, c_void_p, *[c_int64] * 3, c_void_p)
        quantize(kind, values.ctypes.data, data_of(tensor), 0, *values.shape, None)
        return tensor

    def attention(
        self, queries: int, keys: int, values: int, mask: int | None, scale: float, rows: int | None = None
    ) -> int:
        settings = map(c_float, (scale, 0, 0))
        if rows is None:
            return self.node("flash_attn_ext", queries, keys, values, mask, *settings)
        return self.node("flash_attn_ext_rows", queries, keys, values, mask, rows, *settings)

    def run(self, node: int, hook: GraphHook | None = None, threads: int = 1) -> NDArray[np.float32]:
        """The node's values, flat. Once the hook has taken a node over, ggml's own code cannot run it again."""
        graph = self.node("new_graph")
        function("ggml_build_forward_expand", None, c_void_p, c_void_p)(graph, node)
        ctypes.memset(data_of(node), 0xFF, _size_of(node))  # Whatever is not written shows as NaN.
        if hook is not None:
            hook.begin_pass()
            ctypes.CFUNCTYPE(c_bool, c_void_p, c_bool, c_void_p)(hook.callback)(node, True, hook.address)
        backend = function("ggml_backend_init_by_type", c_void_p, c_int, c_char_p)(_CPU, None)
        try:
            _set_threads(backend, threads)
            function("ggml_backend_graph_compute", c_int, c_void_p, c_void_p)(backend, graph)
        finally:
            function("ggml_backend_free", None, c_void_p)(backend)
        return np.frombuffer(ctypes.string_at(data_of(node), _size_of(node)), np.float32)

    def _filled(self, tensor: int, values: NDArray[Any]) -> int:
        assert values.nbytes == _size_of(tensor)
        ctypes.memmove(data_of(tensor), values.tobytes(), values.nbytes)
        return tensor


def data_of(tensor: int) -> int:
    return int(function("ggml_get_data", c_void_p, c_void_p)(tensor))


def _size_of(tensor: int) -> int:
    return int(function("ggml_nbytes", c_size_t, c_void_p)(tensor))


def _set_threads(backend: int, threads: int) -> None:
    """Through the registry, since the CPU's backend may be a library of its own."""
    device = function("ggml_backend_get_device", c_void_p, c_void_p)(backend)
    registry = function("ggml_backend_dev_backend_reg", c_void_p, c_void_p)(device)
    look_up = function("ggml_backend_reg_get_proc_address", c_void_p, c_void_p, c_char_p)
    ctypes.CFUNCTYPE(None, c_void_p, c_int)(look_up(registry, b"ggml_backend_set_n_threads"))(backend, threads)
