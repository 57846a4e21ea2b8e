"""Trying candidates in a copy of the checkout, until each value arrives and nothing else moves."""
