"""Kustomize overlays and functions."""
