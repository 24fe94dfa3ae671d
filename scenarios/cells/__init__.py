"""One cell of a study: its setting, its identity, its true values and its replicates."""
