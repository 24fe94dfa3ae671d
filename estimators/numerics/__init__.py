"""Quadrature, root finding and other numerical tools that know nothing of the theory."""
