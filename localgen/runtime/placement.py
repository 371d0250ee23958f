"""Decides how many layers go to the GPU, and with what context."""

from collections.abc import Sequence
from typing import NamedTuple

from rich.filesize import decimal

from localgen.runtime.ggml import Gpu
from localgen.store.footprint import Footprint

_LEAST_FITTED_CONTEXT = 2048
_RESERVE = 1 << 30  # On each GPU, for working buffers and other programs; llama.cpp's own tools leave as much.


class Placement(NamedTuple):
    gpu_layers: int
    context: int
    main_memory: int
    """The bytes that the model takes outside a GPU's own memory."""
    warnings: tuple[str, ...] = ()
    """Each goes on from the model's name."""


def place(
    footprint: Footprint, gpus: Sequence[Gpu], *, gpu_layers: int | None, context: int | None, parallel: int | None
) -> Placement:
    """What the caller chose stands. Of the rest, the context gives way if that saves every layer, else the layers."""
    wanted_context = context or footprint.default_context
    if not gpus or gpu_layers == 0:
        return Placement(0, wanted_context, footprint.total(wanted_context, parallel))
    wanted_layers = footprint.all_layers
    if gpu_layers is not None and gpu_layers > 0:
        wanted_layers = min(gpu_layers, wanted_layers)

    def placed(layers: int, size: int, *warnings: str) -> Placement:
        elsewhere = 0 if gpus[0].shares_memory else footprint.on_gpu(layers, size, parallel)
        return Placement(layers, size, max(footprint.total(size, parallel, gpu=layers > 0) - elsewhere, 0), warnings)

    room = sum(max(gpu.free - min(_RESERVE, gpu.total // 4), 0) for gpu in gpus)
    needed = footprint.on_gpu(wanted_layers, wanted_context, parallel)
    if needed <= room or not all(gpu.total for gpu in gpus):
        return placed(wanted_layers, wanted_context)
    shortage = f"needs about {decimal(needed)} on the GPU, which has room for {decimal(room)}"
    for size in range(wanted_context - 1024, _LEAST_FITTED_CONTEXT - 1, -1024) if context is None else ():
        if footprint.on_gpu(wanted_layers, size, parallel) <= room:
            choice = f"its context is {size:,} tokens rather than {wanted_context:,}; set the context to overrule that"
            return placed(wanted_layers, size, f"{shortage}, so {choice}")
    if gpu_layers is not None:
        return placed(wanted_layers, wanted_context, f"{shortage}. It may fail: lower gpu_layers, or leave it unset")
    layers = max(count for count in range(wanted_layers) if footprint.on_gpu(count, wanted_context, parallel) <= room)
    choice = f"{layers} of its {wanted_layers} layers run there and the rest on the CPU, which is slower"
    return placed(layers, wanted_context, f"{shortage}, so {choice}; set gpu_layers to overrule that")
