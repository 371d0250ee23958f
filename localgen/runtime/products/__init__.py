"""Faster matrix products for x86 processors. README.md explains them.

Nothing is imported here, since `codegen` runs before the kernel is built.
"""
