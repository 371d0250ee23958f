"""Chooses the instruction set of the products, or leaves them to llama.cpp."""

import functools
import os
from collections.abc import Mapping
from typing import NamedTuple

from localgen.errors import ModelError
from localgen.kernel import runnable_products
from localgen.runtime import ggml
from localgen.runtime.products.check import fault_of

SETTING = "LOCALGEN_PRODUCTS"
_OFF = ("off", "0", "false", "no")
_TOKEN_COSTS = {"avx512-vnni": 0.05, "avx-vnni": 0.05, "avx2": 0.1, None: 0.4}
_GPU_TOKEN_COST = 0.1


class ProductChoice(NamedTuple):
    name: str | None
    """Of an instruction set. None leaves the products to llama.cpp."""
    reason: str = ""
    """Why it is None."""
    is_fault: bool = False

    def serves(self, layer_bytes: Mapping[int | None, int]) -> bool:
        """Whether it multiplies most of a model's layers, given their bytes by ggml's type."""
        types = runnable_products()[self.name] if self.name else ()
        return 2 * sum(layer_bytes.get(each, 0) for each in types) > sum(layer_bytes.values())

    def token_cost(self, layer_bytes: Mapping[int | None, int], *, gpu: bool) -> float:
        """What one more token adds to a pass, as a share of its fixed cost. It is a guess, until passes are timed."""
        if gpu:
            return _GPU_TOKEN_COST
        return _TOKEN_COSTS[self.name if self.serves(layer_bytes) else None]


def choose(*, gpu: bool = False) -> ProductChoice:
    """llama.cpp must have been started."""
    runnable = list(runnable_products())
    wanted = os.environ.get(SETTING, "").strip().lower()
    if wanted in _OFF:
        return ProductChoice(None, f"{SETTING} turns localgen's off")
    if wanted and wanted not in runnable:
        raise ModelError(f"{SETTING} is {wanted!r:.40}; on this machine it can be: {', '.join([*runnable, 'off'])}")
    if not runnable:
        return ProductChoice(None, "localgen's need an x86 processor with AVX2, under Linux or Windows")
    if gpu or ggml.has_accelerator():  # Their backends would abort on a node that has been taken over.
        return ProductChoice(None, "llama.cpp uses a GPU or a BLAS library")
    return _checked(wanted or runnable[0])


@functools.cache
def _checked(name: str) -> ProductChoice:
    fault = fault_of(name)
    return ProductChoice(None, fault, is_fault=True) if fault else ProductChoice(name)
