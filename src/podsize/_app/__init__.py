"""Runs each command over environments. Only here is I/O joined to the steps. Nothing prints."""
