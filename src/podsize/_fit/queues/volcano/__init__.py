"""Volcano's gangs against their Queues. docs/queues.md has the rules."""
