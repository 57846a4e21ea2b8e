"""Gangs and their PodGroups."""
