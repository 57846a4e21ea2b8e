"""Advice for pods under an autoscaler: its targets, and its bounds."""
