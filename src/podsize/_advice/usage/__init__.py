"""Measured usage, and whose it is."""
