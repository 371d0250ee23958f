"""Writes the products as LLVM's IR. It runs when localgen is built, and is not installed."""
