"""Quantities, and resource lists as integers."""
