"""The generated products against NumPy, on each instruction set that this machine can run."""

import contextlib
import ctypes
import multiprocessing
import threading

import gguf
import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import localgen
from localgen.kernel import TENSOR_LAYOUT, runnable_products
from localgen.runtime import hook, library
from localgen.runtime.cache import Query
from localgen.runtime.graph import Graph
from localgen.runtime.products import check, choice
from tests.llama_oracle import llama_oracle
from tests.runtime.test_lanes import answer

RUNNABLE = list(runnable_products())
TYPES = [gguf.GGMLQuantizationType[name] for name in ("Q8_0", "Q4_K", "Q6_K")]
SCALES = {"Q8_0": [0], "Q4_K": [0, 2], "Q6_K": [208]}  # Where a block has its numbers of 16 bits.
THREADS = st.sampled_from([1, 2, 3, 16])
SEEDS = st.integers(0, 2**32)

pytestmark = pytest.mark.skipif(not RUNNABLE, reason="the products are for x86 with AVX2")
some = settings(max_examples=25, deadline=None, derandomize=True, database=None)


@pytest.fixture(autouse=True, scope="module")
def _started():
    library.start()


def random_blocks(chance, kind, rows, columns, extreme):
    """Any bytes make a block, so these include what no quantizer writes, such as -128."""
    size, length = gguf.GGML_QUANT_SIZES[kind]
    bytes_ = [0x00, 0x7F, 0x80, 0xFF] if extreme else range(256)
    blocks = chance.choice(np.array(bytes_, np.uint8), (rows, columns // size, 1 if extreme else length))
    blocks = np.broadcast_to(blocks, (rows, columns // size, length)).copy()
    for offset in SCALES[kind.name]:
        scales = chance.choice([0, 6e-8, -1, 65504] if extreme else [0.01, -0.02, 0.3], (*blocks.shape[:2], 1))
        blocks[..., offset : offset + 2] = scales.astype(np.float16).view(np.uint8)
    return blocks.reshape(rows, -1)


def random_activations(chance, shape, extreme):
    if not extreme:
        return chance.standard_normal(shape, np.float32)
    levels = chance.choice([0, 1e-42, 1e-12, 1, -1, 1e20], (*shape[:-1], shape[-1] // 32))
    return levels.repeat(32, axis=-1).astype(np.float32)


def rounded(activations):
    blocks = activations.reshape(-1, 32)
    largest = np.maximum(np.abs(blocks).max(axis=1, keepdims=True), np.float32(1e-30))
    bytes_ = np.rint(blocks * (np.float32(127) / largest))
    return (bytes_ * (largest / np.float32(127)).astype(np.float64)).reshape(activations.shape)


def multiplied(name, kind, blocks, activations, threads=1):
    taker = hook.new_hook(name, threads)
    with contextlib.closing(Graph(1 << 23)) as graph:
        weights = graph.blocks(kind, (len(blocks), activations.shape[-1]), blocks)
        found = graph.run(graph.node("mul_mat", weights, graph.tensor(activations)), taker, threads)
    assert taker.multiplied == 1
    return found.reshape(*activations.shape[:-1], len(blocks))


@pytest.mark.parametrize("kind", TYPES, ids=lambda kind: kind.name)
@some
@given(
    rows=st.integers(32, 150),
    blocks=st.sampled_from([1, 2, 3, 5, 9, 35]),
    tokens=st.sampled_from([(1,), (2,), (3,), (4,), (7,), (9,), (2, 3), (2, 2, 5), (128,), (131,), (257,)]),
    threads=THREADS,
    extreme=st.booleans(),
    seed=SEEDS,
)
def test_products_equal_numpys(kind, rows, blocks, tokens, threads, extreme, seed):
    chance, size = np.random.default_rng(seed), gguf.GGML_QUANT_SIZES[kind][0]
    columns = min(blocks * size, 2304)
    data = random_blocks(chance, kind, rows, columns, extreme)
    activations = random_activations(chance, (*tokens, columns), extreme)
    weights = gguf.dequantize(data, kind).astype(np.float64)
    first, *others = (multiplied(name, kind, data, activations, threads) for name in RUNNABLE)
    # Q4_K's scale and minimum may cancel, so the bound is on the size of the terms and not of the weights.
    bound = (
        1e-5 * np.abs(activations).astype(np.float64) @ np.abs(weights).max(axis=1).repeat(columns).reshape(rows, -1).T
    )
    assert (np.abs(first - rounded(activations) @ weights.T) <= bound + 1e-25).all()
    assert all(np.array_equal(first, other) for other in others)


@pytest.mark.parametrize("name", RUNNABLE)
@pytest.mark.parametrize("kind", TYPES, ids=lambda kind: kind.name)
def test_a_tokens_product_does_not_depend_on_its_company(name, kind):
    chance = np.random.default_rng(0)
    data, activations = random_blocks(chance, kind, 75, 512, False), random_activations(chance, (139, 512), False)
    activations[5, 40], activations[6, 0] = np.nan, np.inf
    together = multiplied(name, kind, data, activations, threads=3)
    for token in (0, 4, 7, 127, 128, 138):
        assert np.array_equal(together[token], multiplied(name, kind, data, activations[token : token + 1])[0])
    assert not np.isfinite(together[5:7]).any()


@pytest.mark.parametrize("name", RUNNABLE)
@some
@given(
    tokens=st.integers(1, 9),
    streams=st.integers(1, 3),
    cells=st.integers(1, 70),
    key_heads=st.integers(1, 3),
    sharing=st.sampled_from([1, 2, 3, 4, 7, 8]),
    sizes=st.sampled_from([(64, 64), (128, 128), (192, 128)]),
    scale=st.sampled_from([0.0, 0.125, 30.0]),
    listed=st.booleans(),
    threads=THREADS,
    seed=SEEDS,
)
def test_attention_equals_numpys(name, tokens, streams, cells, key_heads, sharing, sizes, scale, listed, threads, seed):
    chance = np.random.default_rng(seed)
    queries = chance.standard_normal((streams, key_heads * sharing, tokens, sizes[0]), np.float32)
    caches = [chance.standard_normal((1 if listed else streams, key_heads, cells, size)) for size in sizes]
    keys, values = caches = [cache.astype(np.float16) for cache in caches]
    mask = chance.choice([0, 0, -1.5, -np.inf, -np.inf], (streams, 1, tokens, cells)).astype(np.float16)
    mask[0, 0, -1, : cells // 2 if seed % 2 else cells] = -np.inf
    rows = chance.integers(-1, cells, (streams, cells), np.int32)
    taker = hook.new_hook(name, threads)
    with contextlib.closing(Graph(1 << 22)) as graph:
        tensors = map(graph.tensor, (queries, keys, values, mask))
        found = graph.run(graph.attention(*tensors, scale, graph.tensor(rows) if listed else None), taker, threads)

    if listed:
        keys, values = (cache[0][:, rows].swapaxes(0, 1) for cache in caches)
        mask = np.where(rows[:, None, None] < 0, -np.inf, mask)
    keys, values = (cache.repeat(sharing, axis=1).astype(np.float64) for cache in (keys, values))
    scores = scale * queries.astype(np.float64) @ keys.swapaxes(2, 3) + mask
    weights = np.exp(scores - scores.max(axis=3, keepdims=True, initial=-1e9))
    expected = weights @ values / np.maximum(weights.sum(axis=3, keepdims=True), 1e-9)
    assert taker.attended == 1
    assert np.abs(found - expected.swapaxes(1, 2).ravel()).max() < 1e-5 * max(10 * scale, 1)


@pytest.mark.parametrize("name", RUNNABLE)
@pytest.mark.parametrize(
    ("tokens", "cells", "key_heads", "sharing", "sizes", "streams", "threads"),
    [(1, 1, 1, 1, (8, 8), 1, 1), (70, 129, 3, 1, (72, 72), 1, 3), (128, 64, 2, 2, (64, 40), 2, 2)],
)
def test_attention_with_no_mask_equals_numpys(name, tokens, cells, key_heads, sharing, sizes, streams, threads):
    chance, taker = np.random.default_rng(tokens), hook.new_hook(name, threads)
    queries = 3 * chance.standard_normal((streams, key_heads * sharing, tokens, sizes[0]), np.float32)
    caches = [chance.standard_normal((streams, key_heads, cells, size)).astype(np.float16) for size in sizes]
    with contextlib.closing(Graph(1 << 22)) as graph:
        found = graph.run(graph.attention(*map(graph.tensor, (queries, *caches)), None, 0.3), taker, threads)

    keys, values = (cache.repeat(sharing, axis=1).astype(np.float64) for cache in caches)
    weights = np.exp(0.3 * queries.astype(np.float64) @ keys.swapaxes(2, 3))
    expected = weights @ values / weights.sum(axis=3, keepdims=True)
    assert taker.attended == 1
    assert np.abs(found - expected.swapaxes(1, 2).ravel()).max() < 1e-4


def test_other_shapes_and_types_are_left_to_ggml():
    chance, taker = np.random.default_rng(0), hook.new_hook(RUNNABLE[0], 1)
    weights, activations = chance.standard_normal((2, 64, 64), np.float32)
    with contextlib.closing(Graph(1 << 20)) as graph:
        q8_0, plain = graph.quantized(TYPES[0], weights), graph.tensor(activations)
        stack = graph.node("reshape_3d", q8_0, *map(ctypes.c_int64, (64, 32, 2)))
        cube = graph.tensor(activations.reshape(2, 32, 64))
        for left, right in [
            (graph.quantized(gguf.GGMLQuantizationType.Q4_0, weights), plain),
            (graph.quantized(TYPES[0], weights[:7]), plain),
            (graph.tensor(weights), plain),
            (stack, cube),
            (q8_0, graph.node("permute", cube, *map(ctypes.c_int, (0, 2, 1, 3)))),
        ]:
            node = graph.node("mul_mat", left, right)
            assert np.array_equal(graph.run(node), graph.run(node, taker)) and not taker.multiplied


def loaded(path, monkeypatch, name, **options):
    monkeypatch.setenv("LOCALGEN_PRODUCTS", name)
    return localgen.load(path, **{"threads": 1, "context": 512, **options})


@pytest.mark.parametrize("name", RUNNABLE)
def test_a_real_model_agrees_with_llama_cpp_whatever_shares_the_pass(model_path, monkeypatch, name):
    with loaded(model_path, monkeypatch, name) as model, llama_oracle(model_path, weights=True) as oracle:
        tokens = oracle.tokenize("The invoice was paid on the third of March, a week after it was due.")
        cache = model._scheduler.backend.cache
        answer(cache, whole := Query(tokens, range(len(tokens))), Query(tokens[::-1]))
        assert (cache.context.hook.multiplied, cache.context.hook.attended) == (7 * 30 + 1, 30)
        cache.clear()
        for length in (3, 4, 5, len(tokens)):
            answer(cache, part := Query(tokens[:length]))
            assert np.array_equal(part.logits[0], whole.logits[length - 1])
        ours, theirs = (np.exp(rows - np.max(rows, 1, keepdims=True)) for rows in (whole.logits, oracle.logits(tokens)))
        ours, theirs = (each / each.sum(1, keepdims=True) for each in (ours, theirs))
        assert (theirs * np.log(theirs / ours)).sum(1).mean() < 0.01


def continued(model):
    return model.generate("One, two, three,", raw=True, temperature=0, max_tokens=4).text


def test_models_at_once_with_more_threads_than_cores(model_path, model):
    def run():
        with localgen.load(model_path, threads=5, context=256) as own:
            found.append(continued(own))

    found = []
    threads = [threading.Thread(target=run) for _ in range(2)]
    for thread in threads:
        thread.start()
    for thread in threads:
        thread.join()
    assert found == [continued(model)] * 2


def _in_child(path, answers):
    with localgen.load(path, threads=2, context=256) as model:
        answers.put((continued(model), model._scheduler.backend.cache.context.hook.multiplied > 0))


@pytest.mark.skipif("fork" not in multiprocessing.get_all_start_methods(), reason="there is no fork")
def test_a_forked_child_loads_its_own_model(model_path, model):
    expected, forking = continued(model), multiprocessing.get_context("fork")
    child = forking.Process(target=_in_child, args=(model_path, answers := forking.Queue()), daemon=True)
    child.start()
    assert answers.get(timeout=120) == (expected, True)
    child.join()


@pytest.mark.parametrize("name", ["avx512-vnni", "avx-vnni", "avx2"])
def test_a_token_has_a_cost_on_processors_other_than_this_one(monkeypatch, name):
    monkeypatch.setattr(choice, "runnable_products", lambda: {name: [TYPES[0]]})
    ours, theirs = (choice.ProductChoice(each).token_cost({TYPES[0]: 1}, gpu=False) for each in (name, None))
    assert 0 < ours < theirs


def test_the_setting(model_path, monkeypatch):
    with loaded(model_path, monkeypatch, "off") as model:
        assert continued(model) and not model.warnings
        assert not model._scheduler.backend.cache.context.hook.multiplied
    with pytest.raises(localgen.ModelError, match=r"LOCALGEN_PRODUCTS is 'sse2'; .* avx2, off"):
        loaded(model_path, monkeypatch, "sse2")


@pytest.mark.parametrize("fault", ["layout", "operation", "results"])
def test_a_different_llama_cpp_turns_them_off_with_a_warning(model_path, monkeypatch, request, fault):
    def forget():
        choice._checked.cache_clear()
        hook.layouts_agree.cache_clear()

    forget()
    request.addfinalizer(forget)
    if fault == "layout":
        monkeypatch.setitem(TENSOR_LAYOUT, "data", TENSOR_LAYOUT["data"] - 8)
    elif fault == "operation":
        number = hook._operation
        monkeypatch.setattr(hook, "_operation", lambda name: number(name.replace("MUL_MAT", "ADD")))
    else:
        run = Graph.run
        monkeypatch.setattr(
            check.Graph, "run", lambda graph, node, *ours: run(graph, node, *ours) * (1.1 if ours else 1)
        )
    with loaded(model_path, monkeypatch, "") as model:
        assert [warning for warning in model.warnings if "fast matrix products are off" in warning]
        assert continued(model) and not model._scheduler.backend.cache.context.hook.multiplied
