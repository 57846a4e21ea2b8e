"""Kueue's admission, played in the input's order. docs/reference/queues.md has the rules."""
