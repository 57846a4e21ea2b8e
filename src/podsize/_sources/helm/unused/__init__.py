"""Sizes in a release's values that its chart does not read."""
