"""Flux, whose objects are opened in `_sources/flux`."""
