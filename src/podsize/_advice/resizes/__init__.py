"""Resizes that the history records, and whether they hurt."""
