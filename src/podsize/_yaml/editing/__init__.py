"""Changing YAML and JSON text in place, so that every other byte stays."""
