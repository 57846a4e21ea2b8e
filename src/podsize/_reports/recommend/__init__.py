"""Advice in each format."""
