"""A chart's own files, and its dependencies."""
