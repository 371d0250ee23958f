"""llama.cpp's own view of a GGUF file, with none of localgen in between."""

import ctypes
from contextlib import contextmanager

import llama_cpp
import numpy as np

from localgen.runtime import ggml


class Oracle:
    def __init__(self, model):
        self.model = model
        self.vocab = llama_cpp.llama_model_get_vocab(model)
        self.size = llama_cpp.llama_vocab_n_tokens(self.vocab)
        self.buffer = ctypes.create_string_buffer(1 << 15)

    def piece(self, token):
        length = llama_cpp.llama_token_to_piece(self.vocab, token, self.buffer, len(self.buffer), 0, False)
        return ctypes.string_at(self.buffer, length)

    def is_end(self, token):
        return llama_cpp.llama_vocab_is_eog(self.vocab, token)

    def tokenize(self, text, add_special=False):
        data = text.encode()
        tokens = (llama_cpp.llama_token * (len(data) + 8))()
        return tokens[: llama_cpp.llama_tokenize(self.vocab, data, len(data), tokens, len(tokens), add_special, True)]

    def states(self, tokens, layer):
        """The output of a layer, for each token."""
        found, name_of = [], ggml.function("ggml_get_name", ctypes.c_char_p, ctypes.c_void_p)

        def visit(node, asked, _):
            if not asked:
                data = ggml.function("ggml_get_data", ctypes.c_void_p, ctypes.c_void_p)(node)
                found.append(ctypes.string_at(data, 4 * len(tokens) * llama_cpp.llama_model_n_embd(self.model)))
            return not asked or name_of(node) == f"l_out-{layer}".encode()

        self.logits(tokens, llama_cpp.ggml_backend_sched_eval_callback(visit))
        return np.frombuffer(found[-1], np.float32).reshape(len(tokens), -1)

    def logits(self, tokens, visit=None):
        """One row for each token."""
        params = llama_cpp.llama_context_default_params()
        if visit:
            params.cb_eval = visit
        params.n_ctx, params.n_threads, params.n_threads_batch = max(256, len(tokens)), 1, 1
        context = llama_cpp.llama_init_from_model(self.model, params)
        batch = llama_cpp.llama_batch_init(len(tokens), 0, 1)
        try:
            batch.n_tokens = len(tokens)
            for index, token in enumerate(tokens):
                batch.token[index], batch.pos[index], batch.logits[index] = token, index, True
                batch.n_seq_id[index], batch.seq_id[index][0] = 1, 0
            assert llama_cpp.llama_decode(context, batch) == 0
            return np.ctypeslib.as_array(llama_cpp.llama_get_logits(context), (len(tokens), self.size)).copy()
        finally:
            llama_cpp.llama_batch_free(batch)
            llama_cpp.llama_free(context)


@contextmanager
def llama_oracle(path, *, weights=False):
    ggml.load_backends()
    llama_cpp.llama_backend_init()
    params = llama_cpp.llama_model_default_params()
    params.vocab_only, params.n_gpu_layers = not weights, 0
    model = llama_cpp.llama_model_load_from_file(str(path).encode(), params)
    assert model, f"llama.cpp cannot load {path}"
    try:
        yield Oracle(model)
    finally:
        llama_cpp.llama_model_free(model)
