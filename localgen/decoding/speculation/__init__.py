"""Guesses the next tokens, so that one forward pass can settle several choices.

A guess only decides which logits are computed early. Every token is still sampled from its own row, so guessing
cannot change the distribution.
"""
