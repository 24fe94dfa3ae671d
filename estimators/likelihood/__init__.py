"""Fits to samples, and expectations under a true distribution."""
