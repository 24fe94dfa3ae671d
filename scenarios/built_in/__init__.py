"""One file for each example of the paper. Each offers its scenarios in SCENARIOS."""
