"""Whole passes with the products, on each kind of model, against llama.cpp's own code on the same file."""

import contextlib
import ctypes
import functools
import os
import random

import llama_cpp
import numpy as np
import pytest

from localgen.kernel import runnable_products
from localgen.runtime import library
from localgen.runtime.cache import KVCache, Query
from localgen.runtime.context import Context
from localgen.runtime.passes import Outcome, StatesWanted
from localgen.runtime.weights import Weights
from tests.runtime.test_lanes import answer
from tests.runtime.test_lora import ADAPTER, weights_of
from tests.tiny_models import ARCHITECTURES, build_model, write_gguf

FASTEST = next(iter(runnable_products()), None)
WIDTH = 256  # A block of the K formats.

pytestmark = pytest.mark.skipif(not FASTEST, reason="the products are for x86 with AVX2")


def quantized(source, quantization):
    library.start()
    target, params = source.with_stem(quantization), llama_cpp.llama_model_quantize_default_params()
    params.ftype, params.nthread = getattr(llama_cpp, f"LLAMA_FTYPE_MOSTLY_{quantization}"), 1
    assert not llama_cpp.llama_model_quantize(os.fsencode(source), os.fsencode(target), ctypes.byref(params))
    return target


@pytest.fixture(scope="module")
def unquantized(tmp_path_factory):
    return functools.cache(lambda kind: build_model(tmp_path_factory.mktemp(kind) / "f32.gguf", kind, width=WIDTH))


def outputs(path, products, adapter=None):
    """Of a cancelled pass, a shallow one, and then passes of sequences of unequal lengths, whose graphs are reused."""
    chance, rows = random.Random(0), []
    sequences = [chance.choices(range(256), k=length) for length in (3, 6, 9, 20)]
    with (
        contextlib.closing(Weights(path, rearrange=False, adapter=adapter)) as weights,
        contextlib.closing(Context(weights, size=256, sequences=5, threads=2, gpu=False, products=products)) as context,
    ):
        cache = KVCache(context, rewindable=not weights.recurrent)
        cache.place([first := Query(sequences[-1], states=StatesWanted((0,)))])
        context.abort.set(True)
        assert cache.forward(cache.plan([first])) is Outcome.ABORTED
        context.abort.set(False)
        answer(cache, first)
        rows += list(first.states[:, 0])
        for more in (0, 1, 1, 2, 0):
            for index, tokens in enumerate(sequences):
                tokens += chance.choices(range(256), k=more or index + 1)
            answer(cache, *(queries := [Query(tokens) for tokens in sequences]))
            rows += [query.logits[0] for query in queries]
        assert bool(context.hook.multiplied) == bool(products)
    return rows


def farthest(found, expected):
    return max(np.linalg.norm(row - other) / np.linalg.norm(other) for row, other in zip(found, expected, strict=True))


# Q4_K_M mixes Q4_K with Q6_K. In Q4_0 only the output is Q6_K, so a graph has just one product of ours.
@pytest.mark.parametrize("quantization", ["Q8_0", "Q4_K_M", "Q4_0"])
@pytest.mark.parametrize("architecture", [*ARCHITECTURES, "experts"])
def test_passes_agree_with_llama_cpps_own(unquantized, architecture, quantization):
    path = quantized(unquantized(architecture), quantization)
    assert farthest(outputs(path, FASTEST), outputs(path, None)) < 0.1


def test_an_adapter_whose_own_matrices_are_quantized(unquantized):
    base, chance, pairs = unquantized("llama"), np.random.default_rng(0), {}
    for name, matrix in weights_of(base).items():
        if name.startswith("blk.") and matrix.ndim == 2:
            for part, shape in (("a", (32, matrix.shape[1])), ("b", (len(matrix), 32))):
                pairs[f"{name}.lora_{part}"] = 0.1 * chance.standard_normal(shape, np.float32)
    path, adapter = quantized(base, "Q8_0"), write_gguf(base.with_stem("adapter"), ADAPTER, pairs, in_q8_0=True)
    found = outputs(path, FASTEST, adapter)
    assert farthest(found, outputs(path, None, adapter)) < 0.1 < farthest(found, outputs(path, FASTEST)) / 3
