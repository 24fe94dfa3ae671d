"""Numba's options, and the cache of machine code."""
