"""A llama.cpp context: forward passes, and the memory of each sequence, whose lengths count positions."""

import ctypes
import logging
from collections.abc import Sequence
from typing import Any

import llama_cpp
import numpy as np

from localgen.errors import GenerationError, ModelError
from localgen.kernel import AbortFlag
from localgen.kernel.interruption import needing_no_gil
from localgen.runtime import ggml
from localgen.runtime.hook import new_hook, read_states
from localgen.runtime.log import logged_errors
from localgen.runtime.passes import ALL_LAYERS, Logits, Outcome, Segment, SegmentOutput, States
from localgen.runtime.tiles import TileRows
from localgen.runtime.weights import NoMemoryError, Weights, tell_of_memory
from localgen.store.footprint import CPU_PASS_TOKENS, GPU_PASS_TOKENS, PICTURE_PASS_TOKENS, window_cells

# From 64 tokens on, ggml computes attention in tiles. That pays for one sequence, but a tile of several sequences
# is multiplied with the cells of them all.
_CPU_SHARED_PASS_TOKENS = 63
_PASS_ROWS = 64
_WINDOW_ONLY = llama_cpp.LLAMA_STATE_SEQ_FLAGS_PARTIAL_ONLY


class Context:
    def __init__(
        self,
        weights: Weights,
        *,
        size: int,
        sequences: int,
        threads: int,
        gpu: bool,
        products: str | None = None,
        pictures: bool = False,
    ) -> None:
        params = llama_cpp.llama_context_default_params()
        # llama.cpp wants room in a batch for a token of every sequence, and caps the batch at the context.
        params.n_ctx = max(size, CPU_PASS_TOKENS)
        usual_pass = GPU_PASS_TOKENS if gpu else CPU_PASS_TOKENS
        params.n_batch = params.n_ubatch = max(usual_pass, PICTURE_PASS_TOKENS) if pictures else usual_pass
        params.n_seq_max = sequences
        params.n_outputs_max = max(_PASS_ROWS, sequences)
        params.kv_unified = True  # One pool of cells, so that sequences can share a prefix.
        self._window = llama_cpp.llama_model_n_swa(weights.handle)
        params.swa_full = not self._window  # A few models slide without telling how far, and `remembers` must know.
        params.n_threads = params.n_threads_batch = threads
        params.offload_kqv = params.op_offload = gpu
        params.no_perf = True
        self.hook = new_hook(products, threads)
        params.cb_eval = llama_cpp.ggml_backend_sched_eval_callback(self.hook.callback)
        params.cb_eval_user_data = self.hook.address
        with logged_errors() as errors:
            handle = llama_cpp.llama_init_from_model(weights.handle, params)
        if not handle:
            reason = errors[0] if errors else "out of memory"
            kind = NoMemoryError if tell_of_memory([*errors, reason]) else ModelError
            raise kind(f"cannot make a context of {size:,} tokens; try a smaller one ({reason})")
        self._handle = handle
        memory = llama_cpp.llama_get_memory(handle)
        if not memory:
            llama_cpp.llama_free(handle)
            raise ModelError("this model keeps no state between tokens, so it cannot generate text")
        self._memory = memory
        if weights.adapter:
            adapters = (llama_cpp.llama_adapter_lora_p_ctypes * 1)(weights.adapter)
            llama_cpp.llama_set_adapters_lora(handle, adapters, 1, (ctypes.c_float * 1)(1))
        self._row_type = ctypes.c_float * weights.tokens.size
        self.sequences = sequences
        self.cells = llama_cpp.llama_n_ctx(handle)
        sliding = window_cells(self.cells, self._window, sequences, gpu=gpu) if self._window else self.cells
        self._most_pinned = sliding // 4 if sliding < self.cells else self.cells
        self._gpu = gpu
        self._is_causal = True
        self._width = weights.width
        # With several backends only one's share would end, and a recurrent model would leave states half moved.
        self._can_end_early = not (gpu or ggml.has_accelerator() or weights.recurrent)
        self._largest_pass = llama_cpp.llama_n_batch(handle)
        self.pass_tokens = min(usual_pass, self._largest_pass)
        self.shared_pass_tokens = self.pass_tokens if gpu or products else _CPU_SHARED_PASS_TOKENS
        self.pass_rows = min(params.n_outputs_max, self.pass_tokens)
        self._batch: Any = llama_cpp.llama_batch_ext_init(handle)
        self.abort = AbortFlag()
        callback = llama_cpp.llama_cpp.ggml_abort_callback(self.abort.callback)
        llama_cpp.llama_set_abort_callback(handle, callback, ctypes.c_void_p(self.abort.address))

    def forward(self, segments: Sequence[Segment]) -> Outcome | list[SegmentOutput]:
        """Reads the segments in one pass, and returns copies of what they ask for."""
        wanted = self._fill_batch(segments)
        layers = sorted({layer for segment in segments for layer in segment.layers})
        depth = max(segment.depth for segment in segments) if self._can_end_early else ALL_LAYERS
        states = np.empty((len(layers), sum(len(segment.tokens) for segment in segments), self._width), np.float32)
        is_causal = segments[0].tile is None or segments[0].tile.is_causal
        self.hook.begin_pass()
        if layers:
            read_states(self.hook, layers, states, ends_pass=depth == layers[-1] + 1)
        # llama.cpp logs a cancelled pass as an error. A real one is raised below.
        with logged_errors(loudest=logging.DEBUG) as errors:
            if is_causal != self._is_causal:
                llama_cpp.llama_set_causal_attn(self._handle, is_causal)
                self._is_causal = is_causal
            with needing_no_gil():
                status = llama_cpp.llama_process(self._handle, llama_cpp.LLAMA_PROCESS_TYPE_DECODE, self._batch)
            if not status:
                # A GPU is still at work. If Metal fails, the log is the only sign, and the logits are stale.
                llama_cpp.llama_synchronize(self._handle)
        if status in (1, 2):
            return Outcome.FULL if status == 1 else Outcome.ABORTED
        if status or errors:
            reason = "; ".join(errors[:2]) or f"status {status}"
            advice = ". If the GPU is short of memory, lower gpu_layers or the context" if self._gpu else ""
            raise GenerationError(f"llama.cpp failed to run the model: {reason}{advice}")
        if not (self._gpu or self.hook.attended):
            self.shared_pass_tokens = _CPU_SHARED_PASS_TOKENS
        readings, start = [], 0
        for segment, indices in zip(segments, wanted, strict=True):
            own: States | None = None
            if segment.layers and self.hook.states_read == len(layers):
                own = states[list(map(layers.index, segment.layers)), start : start + len(segment.tokens)].swapaxes(
                    0, 1
                )
            readings.append(SegmentOutput([self._row(index) for index in indices], own, depth))
            start += len(segment.tokens)
        return readings

    def _fill_batch(self, segments: Sequence[Segment]) -> list[list[int]]:
        # llama.cpp aborts on either excess.
        assert 0 < sum(len(segment.tokens) for segment in segments) <= self._largest_pass
        assert sum(len(segment.rows) for segment in segments) <= self.pass_rows
        llama_cpp.llama_batch_ext_clear(self._batch)
        first, wanted = 0, []
        for segment in segments:
            if segment.tile is None:
                self._add_tokens(segment)
            else:
                self._add_tile(segment.sequence, segment.tile)
            wanted.append([first + row - segment.start for row in segment.rows])
            for index in wanted[-1]:
                llama_cpp.llama_batch_ext_set_output_logits(self._batch, index, True)
            first += len(segment.tokens)
        return wanted

    def _add_tokens(self, segment: Segment) -> None:
        add, place = llama_cpp.llama_batch_ext_add_token, llama_cpp.llama_batch_ext_set_pos
        batch, sequence, position = self._batch, segment.sequence, (llama_cpp.llama_pos * 1)()
        for position[0], token in enumerate(segment.tokens, segment.start - segment.lag):
            if not place(batch, add(batch, sequence, token), position):
                raise GenerationError(f"llama.cpp refused the token {token}")

    def _add_tile(self, sequence: int, tile: TileRows) -> None:
        for embedding, position in zip(tile.embeddings, tile.positions, strict=True):
            row = llama_cpp.llama_embd(np.ctypeslib.as_ctypes(embedding), 1, len(embedding))
            index = llama_cpp.llama_batch_ext_add_embd(self._batch, sequence, row)
            if not llama_cpp.llama_batch_ext_set_pos(self._batch, index, np.ctypeslib.as_ctypes(position)):
                raise GenerationError("llama.cpp refused the picture's embeddings")

    def _row(self, index: int) -> Logits:
        pointer = llama_cpp.llama_get_logits_ith(self._handle, index)
        if not pointer:
            raise GenerationError("llama.cpp gave no logits: this is not a model that generates text")
        address = ctypes.cast(pointer, ctypes.c_void_p).value
        return np.frombuffer(self._row_type.from_address(address or 0), dtype=np.float32).copy()

    def remembers(self, sequence: int, length: int) -> bool:
        """Whether a sequence can go on from `length`. Cells behind a sliding window may have been overwritten."""
        if not self._window:
            return True
        return bool(llama_cpp.llama_memory_seq_pos_min(self._memory, sequence) <= max(length - self._window, 0))

    def trim(self, sequence: int, length: int) -> bool:
        """Forgets all but the first tokens of a sequence. A recurrent state can only be forgotten whole."""
        return bool(llama_cpp.llama_memory_seq_rm(self._memory, sequence, length, -1))

    def copy(self, source: int, target: int) -> None:
        self.trim(target, 0)
        llama_cpp.llama_memory_seq_cp(self._memory, source, target, -1, -1)

    def unpin(self, sequence: int, length: int) -> bool:
        """Called on a fresh copy of `length` tokens. False if the sequence has been lost.

        Sliding layers reuse the cells behind a window, but none that two sequences share, and so a copy of a long
        sequence would leave them no room. Saved and restored, it has cells of its own, and only for its window.
        """
        behind_window = length - self._window - llama_cpp.llama_memory_seq_pos_min(self._memory, sequence)
        if not self._window or behind_window <= self._most_pinned:
            return True
        with logged_errors(loudest=logging.DEBUG):
            size = llama_cpp.llama_state_seq_get_size_ext(self._handle, sequence, _WINDOW_ONLY)
            saved = (ctypes.c_uint8 * size)()
            llama_cpp.llama_state_seq_get_data_ext(self._handle, saved, size, sequence, _WINDOW_ONLY)
            return bool(llama_cpp.llama_state_seq_set_data_ext(self._handle, saved, size, sequence, _WINDOW_ONLY))

    def state(self, sequence: int, *, at_most: int) -> memoryview | None:
        """All that is in memory of a sequence, unless that takes more bytes than `at_most`."""
        with logged_errors(loudest=logging.DEBUG):
            size = llama_cpp.llama_state_seq_get_size(self._handle, sequence)
            if not 0 < size <= at_most:
                return None
            state = (ctypes.c_uint8 * size)()
            written = llama_cpp.llama_state_seq_get_data(self._handle, state, size, sequence)
        return memoryview(state).cast("B") if written == size else None

    def restore(self, sequence: int, state: memoryview) -> bool:
        """False if there is no room, or the state is another kind of context's. The sequence is then empty."""
        self.trim(sequence, 0)
        pointer = np.frombuffer(state, np.uint8).ctypes.data_as(ctypes.POINTER(ctypes.c_uint8))
        with logged_errors(loudest=logging.DEBUG):
            read: int = llama_cpp.llama_state_seq_set_data(self._handle, pointer, len(state), sequence)
        if read != len(state):
            self.trim(sequence, 0)
        return read == len(state)

    def clear(self) -> None:
        llama_cpp.llama_memory_clear(self._memory, False)

    def close(self) -> None:
        llama_cpp.llama_batch_ext_free(self._batch)
        with logged_errors(loudest=logging.DEBUG):  # A GPU tells of its last failure again.
            llama_cpp.llama_free(self._handle)
