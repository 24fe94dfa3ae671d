"""Symbols, the model and its estimands, and their values in NumPy."""
