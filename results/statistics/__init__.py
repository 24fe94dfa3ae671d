"""Mergeable sums of errors, and the estimates and standard errors that they give."""
