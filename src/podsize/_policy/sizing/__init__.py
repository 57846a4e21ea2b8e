"""Deciding the sizes and placement of one pod set."""
