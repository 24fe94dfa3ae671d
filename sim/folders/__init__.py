"""Checking a results folder, and remaking its replicates."""
