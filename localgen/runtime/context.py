"""A llama.cpp context: forward passes, and the memory of each sequence."""

import ctypes
import logging
from collections.abc import Sequence

import llama_cpp
import numpy as np

from localgen.errors import GenerationError, ModelError
from localgen.kernel import AbortFlag
from localgen.runtime import library
from localgen.runtime.passes import Logits, Outcome, Segment
from localgen.runtime.weights import Weights

# Larger passes gain nothing on a CPU, and would keep streams waiting behind another call's prompt.
_CPU_PASS_TOKENS = 256
_GPU_PASS_TOKENS = 512
# From 64 tokens on, the CPU computes attention in tiles. That pays for one sequence, but a tile of several sequences
# is multiplied with the cells of them all.
_CPU_SHARED_PASS_TOKENS = 63
_PASS_ROWS = 64


class Context:
    def __init__(self, weights: Weights, *, size: int, sequences: int, threads: int, gpu: bool) -> None:
        params = llama_cpp.llama_context_default_params()
        # llama.cpp wants room in a batch for a token of every sequence, and caps the batch at the context.
        params.n_ctx = max(size, _CPU_PASS_TOKENS)
        params.n_batch = params.n_ubatch = _GPU_PASS_TOKENS if gpu else _CPU_PASS_TOKENS
        params.n_seq_max = sequences
        params.n_outputs_max = max(_PASS_ROWS, sequences)
        params.kv_unified = True  # One pool of cells, so that sequences can share a prefix.
        params.swa_full = True  # Otherwise a sliding window soon forgets the cells that a rewind needs.
        params.n_threads = params.n_threads_batch = threads
        params.offload_kqv = params.op_offload = gpu
        params.no_perf = True
        with library.logged_errors() as errors:
            handle = llama_cpp.llama_init_from_model(weights.handle, params)
        if not handle:
            reason = errors[0] if errors else "out of memory"
            raise ModelError(f"cannot make a context of {size:,} tokens; try a smaller one ({reason})")
        self._handle = handle
        memory = llama_cpp.llama_get_memory(handle)
        if not memory:
            llama_cpp.llama_free(handle)
            raise ModelError("this model keeps no state between tokens, so it cannot generate text")
        self._memory = memory
        self._window = llama_cpp.llama_model_n_swa(weights.handle)
        self._row_type = ctypes.c_float * weights.tokens.size
        self.sequences = sequences
        self.cells = llama_cpp.llama_n_ctx(handle)
        self.pass_tokens = llama_cpp.llama_n_batch(handle)
        self.shared_pass_tokens = self.pass_tokens if gpu else _CPU_SHARED_PASS_TOKENS
        self.pass_rows = min(params.n_outputs_max, self.pass_tokens)
        self._batch = llama_cpp.llama_batch_init(self.pass_tokens, 0, 1)
        self.abort = AbortFlag()
        callback = llama_cpp.llama_cpp.ggml_abort_callback(self.abort.callback)
        llama_cpp.llama_set_abort_callback(handle, callback, ctypes.c_void_p(self.abort.address))

    def forward(self, segments: Sequence[Segment]) -> Outcome | list[list[Logits]]:
        """Reads the segments in one pass, and returns a copy of each row of logits that they ask for."""
        wanted = self._fill_batch(segments)
        # llama.cpp logs a cancelled pass as an error. A real one is raised below.
        with library.logged_errors(loudest=logging.DEBUG) as errors:
            status = llama_cpp.llama_decode(self._handle, self._batch)
        if status in (1, 2):
            return Outcome.FULL if status == 1 else Outcome.ABORTED
        if status:
            raise GenerationError(f"llama.cpp failed to run the model: {errors[0] if errors else f'status {status}'}")
        llama_cpp.llama_synchronize(self._handle)
        return [[self._row(index) for index in indices] for indices in wanted]

    def _fill_batch(self, segments: Sequence[Segment]) -> list[list[int]]:
        # llama.cpp aborts on either excess.
        assert 0 < sum(len(segment.tokens) for segment in segments) <= self.pass_tokens
        assert sum(len(segment.rows) for segment in segments) <= self.pass_rows
        batch, index, wanted = self._batch, 0, []
        tokens, positions, counts, sequences = batch.token, batch.pos, batch.n_seq_id, batch.seq_id
        outputs = batch.logits
        for segment in segments:
            wanted.append([index + row - segment.start for row in segment.rows])
            for position, token in enumerate(segment.tokens, segment.start):
                tokens[index], positions[index], outputs[index] = token, position, position in segment.rows
                counts[index], sequences[index][0] = 1, segment.sequence
                index += 1
        batch.n_tokens = index
        return wanted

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

    def clear(self) -> None:
        llama_cpp.llama_memory_clear(self._memory, False)

    def close(self) -> None:
        llama_cpp.llama_batch_free(self._batch)
        llama_cpp.llama_free(self._handle)
