"""From a formula to a compiled kernel."""
