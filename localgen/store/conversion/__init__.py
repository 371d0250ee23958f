"""Converts Llama-architecture safetensors to GGUF, with numpy alone."""
