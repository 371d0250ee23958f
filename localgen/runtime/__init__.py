"""The only importer of llama_cpp: weights, context, KV cache, sampler chain, and the scheduler with its jobs.

Nothing is imported here, so that llama.cpp is loaded only when a model is.
"""
