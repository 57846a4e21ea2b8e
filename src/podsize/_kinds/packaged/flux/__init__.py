"""Flux's kinds make no pods themselves. This folder lists where their model ends."""
