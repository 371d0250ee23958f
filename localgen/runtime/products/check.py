"""Tries the products against ggml's own before a model depends on them. It takes a few milliseconds."""

import contextlib
from collections.abc import Iterator

import numpy as np
from numpy.typing import NDArray

from localgen.kernel import runnable_products
from localgen.runtime.graph import Graph
from localgen.runtime.hook import layouts_agree, new_hook

_TOLERANCE = 0.03  # Of the results' size. ggml rounds activations more coarsely for the K formats.


def fault_of(name: str) -> str | None:
    if not layouts_agree():
        return "this llama.cpp lays out its tensors differently"
    hook = new_hook(name, threads=1)
    with contextlib.closing(Graph(1 << 20)) as graph:
        for node in _nodes(graph, runnable_products()[name]):
            expected, found = graph.run(node), graph.run(node, hook)
            if hook.multiplied + hook.attended != 1:
                return "this llama.cpp builds its graphs differently"
            if not np.linalg.norm(found - expected) < _TOLERANCE * np.linalg.norm(expected):
                return "this llama.cpp gives other results"
    return None


def _nodes(graph: Graph, types: list[int]) -> Iterator[int]:
    for kind in types:
        yield graph.node("mul_mat", graph.quantized(kind, _noise(35, 256)), graph.tensor(_noise(5, 256)))
    keys, values = (graph.tensor(each.astype(np.float16)) for each in _noise(2, 2, 7, 64))
    mask = np.triu(np.full((3, 7), -np.inf, np.float16), 5)
    for sight in (graph.tensor(mask), None):
        yield graph.attention(graph.tensor(_noise(8, 3, 64)), keys, values, sight, 0.125)


def _noise(*shape: int) -> NDArray[np.float32]:
    """Importing NumPy's random numbers would take longer than the whole check."""
    return np.sin(np.arange(np.prod(shape), dtype=np.float64) ** 2).astype(np.float32).reshape(shape)
