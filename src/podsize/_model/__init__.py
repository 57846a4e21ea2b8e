"""Immutable values that every step shares."""
