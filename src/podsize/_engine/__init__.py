"""Wires the steps together. No I/O."""
