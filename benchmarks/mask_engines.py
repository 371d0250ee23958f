"""localgen and its peers behind one interface, each called in the fastest way that it offers to Python."""

import ctypes
import json
from collections.abc import Callable
from functools import partial
from pathlib import Path
from typing import Any

import llama_cpp
import numpy as np

import localgen

# A run is (fill the mask, take a token). Compiling gives a function that starts runs.
Run = tuple[Callable[[], object], Callable[[int], object]]
Start = Callable[[], Run]


class Tokens:
    """A vocabulary, llama.cpp's tokenizer for it, and the mask that every engine writes."""

    def __init__(self, path: Path) -> None:
        self.llama = llama_cpp.Llama(str(path), vocab_only=True, verbose=False)
        self.handle = llama_cpp.llama_model_get_vocab(self.llama.model)
        self.vocabulary = localgen.Vocabulary.from_gguf(path)
        self.end = self.llama.token_eos()
        self.mask = np.zeros((len(self.vocabulary) + 31) // 32, np.uint32)

    def of(self, text: str) -> list[int]:
        tokens: list[int] = self.llama.tokenize(text.encode(errors="replace"), add_bos=False)
        return tokens

    def allowed(self, token: int) -> bool:
        return bool(self.mask[token >> 5] >> (token & 31) & 1)


class Localgen:
    def __init__(self, tokens: Tokens, key_order: str = "schema") -> None:
        self.tokens, self.key_order = tokens, key_order
        tokens.vocabulary.warmup()

    def compile(self, kind: str, source: Any) -> Start:
        options = {"whitespace": "flexible", "extra_keys": True, "key_order": self.key_order}
        constraint = getattr(localgen, kind)(source, **(options if kind == "json_schema" else {}))
        automaton = constraint.compile(self.tokens.vocabulary)

        def start() -> Run:
            matcher = automaton.matcher()
            return partial(matcher.fill_mask, self.tokens.mask), matcher.advance

        return start


class Llguidance:
    def __init__(self, tokens: Tokens) -> None:
        from llguidance.llamacpp import lltokenizer_from_vocab

        self.tokens, self.tokenizer = tokens, lltokenizer_from_vocab(tokens.handle)

    def compile(self, kind: str, source: Any) -> Start:
        import llguidance

        text = json.dumps(source) if kind == "json_schema" else source
        grammar = llguidance.grammar_from("gbnf" if kind == "grammar" else kind, text)  # type: ignore[arg-type]
        matcher = llguidance.LLMatcher(self.tokenizer, grammar, log_level=0)
        if matcher.is_error():
            raise ValueError(matcher.get_error())
        mask = self.tokens.mask

        def start() -> Run:
            matcher.reset()  # Unlike a copy, this keeps what its lexer has learned.
            return partial(matcher.unsafe_compute_mask_ptr, mask.ctypes.data, mask.nbytes), matcher.consume_token

        return start


class Xgrammar:
    def __init__(self, tokens: Tokens) -> None:
        import torch
        import xgrammar

        pieces = list(tokens.vocabulary.pieces)
        info = xgrammar.TokenizerInfo(pieces, xgrammar.VocabType.RAW, stop_token_ids=[tokens.end])
        self.compiler = xgrammar.GrammarCompiler(info, max_threads=2)
        self.mask = torch.from_numpy(tokens.mask.view(np.int32)[None])

    def compile(self, kind: str, source: Any) -> Start:
        import xgrammar

        compiled = self.compiler.compile_json_schema(json.dumps(source), strict_mode=False)

        def start() -> Run:
            matcher = xgrammar.GrammarMatcher(compiled)
            return partial(matcher.fill_next_token_bitmask, self.mask), matcher.accept_token

        return start


class LlamaGrammar:
    """llama.cpp's grammar sampler over the whole vocabulary. It leaves no bit mask, so it is only timed."""

    def __init__(self, tokens: Tokens) -> None:
        self.tokens = tokens
        self.fresh = np.zeros(len(tokens.vocabulary), [("id", "i4"), ("logit", "f4"), ("p", "f4")])
        self.fresh["id"] = np.arange(len(self.fresh))
        self.candidates = self.fresh.copy()

    def compile(self, kind: str, source: Any) -> Start:
        pointer = self.candidates.ctypes.data_as(llama_cpp.llama_token_data_p)
        array = llama_cpp.llama_token_data_array(pointer, len(self.candidates), -1, False)
        sampler = llama_cpp.llama_sampler_init_grammar(self.tokens.handle, source.encode(), b"root")

        def fill() -> None:
            self.candidates["logit"] = 0
            llama_cpp.llama_sampler_apply(sampler, ctypes.byref(array))  # type: ignore[arg-type]

        def start() -> Run:
            llama_cpp.llama_sampler_reset(sampler)
            return fill, partial(llama_cpp.llama_sampler_accept, sampler)

        return start
