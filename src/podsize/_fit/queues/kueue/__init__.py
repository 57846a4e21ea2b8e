"""Kueue's admission, played in the input's order. docs/queues.md has the rules."""
