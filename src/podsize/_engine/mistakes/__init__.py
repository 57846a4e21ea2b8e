"""Likely mistakes that the manifests alone show."""
