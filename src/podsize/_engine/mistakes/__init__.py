"""Likely mistakes that the manifests, or the running pods' statuses, show."""
