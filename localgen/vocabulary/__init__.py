"""GGUF metadata in; the bytes of every token, and the end tokens, out."""

from localgen.vocabulary.gguf_file import GgufFile, read_gguf
from localgen.vocabulary.vocabulary import Vocabulary, reconcile, untokenizable

__all__ = ["GgufFile", "Vocabulary", "read_gguf", "reconcile", "untokenizable"]
