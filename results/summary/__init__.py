"""From stored replicates to measures, each beside its prediction."""
