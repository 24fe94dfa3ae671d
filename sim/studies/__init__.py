"""A study's keys, and its plan of cells."""
