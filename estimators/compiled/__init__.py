"""The path from SymPy expressions to cached SIMD kernels, and the solver that calls them."""
