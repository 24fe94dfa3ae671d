"""Arithmetic, special functions and random streams on eight replicates at once."""
