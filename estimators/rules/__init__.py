"""Rules â(z) that combine the narrow and the wide estimate."""
