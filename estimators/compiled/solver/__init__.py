"""The one solver, and the loops that Python calls."""
