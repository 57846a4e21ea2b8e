"""Volcano's gangs against their Queues. docs/reference/queues.md has the rules."""
