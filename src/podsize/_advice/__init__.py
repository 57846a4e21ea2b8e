"""Sizes from usage, checked against admission, autoscalers and fit."""
