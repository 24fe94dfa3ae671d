"""A scenario's models, fitted to a user's own data."""
