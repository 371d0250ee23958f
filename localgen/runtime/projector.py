"""A projector, loaded by llama.cpp's mtmd. Importing this fails where llama-cpp-python was built without that."""

import contextlib
import ctypes
import logging
import os
from collections.abc import Callable, Iterator, Sequence
from pathlib import Path
from typing import TYPE_CHECKING, Any

import llama_cpp
import numpy as np
from llama_cpp import mtmd_cpp as mtmd
from numpy.typing import NDArray

from localgen.errors import GenerationError, ModelError
from localgen.runtime import ggml
from localgen.runtime.hook import new_hook
from localgen.runtime.log import LOG_CALLBACK, logged_errors
from localgen.runtime.tiles import TileShape
from localgen.runtime.weights import Weights, load_error

if TYPE_CHECKING:
    from PIL.Image import Image

Size = tuple[int, int]
Chunk = Any
"""Text tokens, or a tile."""


class Projector:
    """Any thread may lay pictures out while one other encodes."""

    def __init__(
        self,
        path: Path,
        model: Path,
        *,
        threads: int,
        gpu: bool,
        products: str | None,
        max_tokens: int | None,
        go_on: Callable[[], bool],
    ) -> None:
        """`go_on` is called about every 20 ms of an encoding, and must not raise."""
        if Path(mtmd._libmtmd_base_path).resolve() != ggml.FOLDER.resolve():
            raise ModelError(f"llama.cpp is loaded from {ggml.FOLDER}; set MTMD_CPP_LIB to the same folder")
        mtmd.mtmd_log_set(LOG_CALLBACK, ctypes.c_void_p())
        self._go_on, self._stopped = go_on, False
        self._pause = ctypes.CFUNCTYPE(ctypes.c_bool)(self._paused)
        self.hook = new_hook(products, threads)
        self.hook.pause_for(ctypes.cast(self._pause, ctypes.c_void_p).value or 0)
        params = mtmd.mtmd_context_params_default()
        params.use_gpu, params.n_threads = gpu, threads
        params.print_timings = params.warmup = False
        params.image_max_tokens = max_tokens or -1
        params.cb_eval = llama_cpp.ggml_backend_sched_eval_callback(self.hook.callback)
        params.cb_eval_user_data = self.hook.address
        # mtmd reads only the model's vocabulary and settings. With a copy of those it outlives any load of the weights.
        self._model = Weights(model, rearrange=False, header_only=True)
        self._width = llama_cpp.llama_model_n_embd_inp(self._model.handle)
        with logged_errors(loudest=logging.DEBUG) as errors:
            handle = mtmd.mtmd_init_from_file(os.fsencode(path), self._model.handle, params)
        if not handle:
            self._model.close()
            raise load_error(path, [error.replace("error: ", "", 1) for error in errors])
        self._handle = handle
        self.is_causal = not mtmd.mtmd_decode_use_non_causal(handle, None)

    def rows(self, size: Size) -> list[int]:
        """Of each tile of such a picture."""
        with self._chunks([(size, None)]) as chunks:
            return [mtmd.mtmd_input_chunk_get_n_tokens(chunk) for chunk in chunks if _is_tile(chunk)]

    def lay_out(self, sizes: Sequence[Size]) -> Iterator[list[int | TileShape]]:
        """For each picture of a prompt: its tiles, among the tokens that the family puts round them."""
        seen = 0
        for count in range(1, len(sizes) + 1):  # Some families number the pictures.
            with self._chunks([(size, None) for size in sizes[:count]]) as chunks:
                items = [item for chunk in chunks for item in ([(chunk,)] if _is_tile(chunk) else _tokens(chunk))]
                own = [self._shape(*item) if isinstance(item, tuple) else item for item in items[seen:]]
            seen = len(items)
            yield own

    @contextlib.contextmanager
    def cut(self, picture: "Image") -> Iterator[list[Chunk]]:
        """Into tiles, for `encode`."""
        with self._chunks([(picture.size, picture.tobytes())]) as chunks:
            yield list(filter(_is_tile, chunks))

    def encode(self, tile: Chunk) -> NDArray[np.float32] | None:
        """None if `go_on` has stopped it."""
        self._stopped = False
        self.hook.begin_pass()
        with logged_errors(loudest=logging.DEBUG) as errors:
            status = mtmd.mtmd_encode_chunk(self._handle, tile)
        if self._stopped:
            return None
        if status or errors:
            raise GenerationError(f"llama.cpp failed to encode the picture: {'; '.join(errors[:2]) or status}")
        shape = mtmd.mtmd_input_chunk_get_n_tokens(tile), self._width
        embeddings: Any = mtmd.mtmd_get_output_embd(self._handle)
        return np.array(np.ctypeslib.as_array(embeddings, shape), np.float32)

    def close(self) -> None:
        with logged_errors(loudest=logging.DEBUG):
            mtmd.mtmd_free(self._handle)
        self._model.close()

    def _paused(self) -> bool:
        self._stopped = self._stopped or not self._go_on()
        return not self._stopped

    @contextlib.contextmanager
    def _chunks(self, pictures: Sequence[tuple[Size, bytes | None]]) -> Iterator[list[Chunk]]:
        """mtmd is given no text, so it finds no marker in any. Without pixels it only counts."""
        with contextlib.ExitStack() as stack:
            parts = (ctypes.POINTER(mtmd.mtmd_input_part) * len(pictures))()
            for index, (size, pixels) in enumerate(pictures):
                data: Any = ctypes.cast(ctypes.c_char_p(pixels), ctypes.POINTER(ctypes.c_uint8))
                bitmap: Any = mtmd.mtmd_bitmap_init(*map(ctypes.c_uint32, size), data)
                stack.callback(mtmd.mtmd_bitmap_free, bitmap)
                parts[index] = ctypes.pointer(mtmd.mtmd_input_part(None, bitmap))
            chunks: Any = mtmd.mtmd_input_chunks_init()
            stack.callback(mtmd.mtmd_input_chunks_free, chunks)
            with logged_errors(loudest=logging.DEBUG) as errors:
                status = mtmd.mtmd_tokenize_from_parts(self._handle, chunks, parts, len(parts), False)
            if status:
                raise GenerationError(f"llama.cpp cannot prepare the picture: {'; '.join(errors[:2]) or status}")
            yield [mtmd.mtmd_input_chunks_get(chunks, index) for index in range(mtmd.mtmd_input_chunks_size(chunks))]

    def _shape(self, tile: Chunk) -> TileShape:
        rows = mtmd.mtmd_input_chunk_get_n_tokens(tile)
        image: Any = mtmd.mtmd_input_chunk_get_tokens_image(tile)

        def positions(start: int) -> NDArray[np.int32]:
            if not mtmd.mtmd_decode_use_mrope(self._handle):
                return np.arange(start, start + rows, dtype=np.int32).repeat(4).reshape(rows, 4)
            places = (mtmd.mtmd_image_tokens_get_decoder_pos(image, start, row) for row in range(rows))
            return np.array([(place.t, place.y, place.x, place.z) for place in places], np.int32)

        first = positions(0)
        return TileShape(first, positions(1) - first, mtmd.mtmd_input_chunk_get_n_pos(tile), self.is_causal)


def _is_tile(chunk: Chunk) -> bool:
    return bool(mtmd.mtmd_input_chunk_get_type(chunk) != mtmd.MTMD_INPUT_CHUNK_TYPE_TEXT)


def _tokens(chunk: Chunk) -> list[Any]:
    count = ctypes.c_size_t()
    tokens: Any = mtmd.mtmd_input_chunk_get_tokens_text(chunk, ctypes.pointer(count))
    return list(tokens[: count.value])
