"""The only importer of llama_cpp: weights, context, cache and sampler chain.

Nothing is imported here, so that llama.cpp is loaded only when a model is.
"""
